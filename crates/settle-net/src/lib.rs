//! Which certificates are trusted, which proxies are used and how servers are spoken to, by the rules that OpenTofu has from Go.

mod habits;
mod path;
mod proxy;
mod tls;

pub use habits::{is_end_by_closing, parse_as_written};
pub use path::clean_path;
pub use proxy::Proxies;
pub use tls::{Check, Tls};

/// An empty variable counts as unset, as in Go.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}
