//! Logging in to Google Cloud, and the calls to its services.

mod credentials;
mod federation;
mod files;
mod impersonation;
mod key;
mod kms;
mod login;
mod metadata;
mod refresh;
mod storage;
mod token;
mod web;

pub use kms::KmsKey;
pub use login::{Login, LoginSettings};
pub use storage::{Bucket, Encryption, Endpoint};
