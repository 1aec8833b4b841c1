//! ProviderConfigs to the arguments of providers.
#![allow(clippy::unwrap_used)]

mod aws;
mod azure;
mod crds;
mod endpoints;
mod github;
mod google;
mod harness;
mod regions;
#[allow(dead_code)]
#[path = "../schema/samples.rs"]
mod samples;
mod schemas;
mod sources;
mod tenants;
