//! Which certificates are trusted, which proxies are used and how servers are spoken to, by the rules that OpenTofu has from Go.

mod habits;
mod proxy;
mod tls;

pub use habits::{is_end_by_closing, parse_as_written};
pub use proxy::Proxies;
pub use tls::{Check, Tls};

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}
