//! Logs in to a host over SSH, uploads files and runs commands. It needs no `ssh` program, and knows nothing of plans.
//!
//! No error names a host or a user, or quotes a credential: only the caller knows what may be shown.

mod agent;
mod client;
mod command;
mod dial;
mod error;
mod keys;
mod lines;
mod login;
mod platform;
mod proxy;
mod route;
mod scp;
mod trust;

pub use agent::Agent;
pub use client::Client;
pub use command::Exit;
pub use error::Error;
pub use keys::{Identity, KeyError};
pub use platform::Platform;
pub use proxy::{Proxy, ProxyProtocol};
pub use route::{Address, Host, Route};
pub use trust::TrustedKeys;
