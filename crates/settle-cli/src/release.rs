//! The version of settle itself, as opposed to that of the language.

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
