//! ProviderConfigs to the arguments of providers.

mod aws;
mod azure;
mod crds;
mod endpoints;
mod github;
mod google;
mod harness;
mod regions;
mod schemas;
mod sources;
mod tenants;
