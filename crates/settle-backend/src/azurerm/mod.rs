//! The `azurerm` backend: a blob for each workspace, locked by its lease.

#[cfg(feature = "azure")]
mod blobs;
mod schema;

#[cfg(feature = "azure")]
pub(crate) use blobs::Azurerm;
pub(crate) use schema::{foreign_arguments, schema};
