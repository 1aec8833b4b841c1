//! Logging in to Azure, and the calls to its services.

mod cloud;
mod login;
mod storage;
mod vault;
mod web;

pub use storage::{Blob, Container, Leasing, Metadata, Properties, Release};
pub use vault::{Sealed, VaultKey};
