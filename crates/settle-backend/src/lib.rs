//! Where states are kept: in local files or with a service, laid out and locked as tofu does.

#[cfg(feature = "azure")]
mod azurerm;
mod backend;
mod consul;
#[cfg(feature = "gcp")]
mod gcs;
mod gzip;
mod http;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod local;
mod outage;
mod overrides;
mod pg;
mod record;
mod remote;
#[cfg(feature = "aws")]
mod s3;
mod schema;
mod site;
mod storage;

pub use backend::{Backend, DEFAULT_WORKSPACE, Opening, file_error, starts_empty};
pub use outage::{BackendWait, OnBackendWait};
pub use record::BackendRecord;
pub use schema::{BackendSettings, check_kind};
