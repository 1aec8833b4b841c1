//! Which certificates are trusted and which proxies are used, by the rules that OpenTofu has from Go.

mod proxy;
mod tls;

pub use proxy::Proxies;
pub use tls::{Check, Tls};

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}
