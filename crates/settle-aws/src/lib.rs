//! Logging in to AWS, and the calls to its services.

mod address;
mod bucket;
mod chain;
mod container;
mod identity;
mod ini;
mod instance;
mod kms;
mod login;
mod network;
mod process;
mod profiles;
mod role;
mod service;
mod sso;
mod table;

pub use bucket::Bucket;
pub use identity::Identity;
pub use kms::Kms;
pub use network::Network;
pub use table::Table;
