//! Logging in to Azure, and the calls to its services.
