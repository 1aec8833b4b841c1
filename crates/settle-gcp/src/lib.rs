//! Logging in to Google Cloud, and the calls to its services.
