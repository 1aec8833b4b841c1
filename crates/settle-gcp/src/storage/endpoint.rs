//! Where Cloud Storage is.

use reqwest::Url;
use settle_net::variable;

use crate::Login;
use crate::login::PUBLIC_UNIVERSE;

const API_PATH: &str = "/storage/v1/";

pub struct Endpoint {
    /// Of the JSON API. Addresses are resolved against it, so what follows its last slash does not count.
    pub(super) url: Url,
    /// An emulator gets no login.
    pub(super) is_emulator: bool,
}

impl Endpoint {
    /// `custom` is an address, or only a host. `None` if what is given makes no address.
    pub fn new(custom: Option<&str>, login: &Login) -> Option<Self> {
        let emulator = variable("STORAGE_EMULATOR_HOST");
        let mut usual = match &emulator {
            Some(host) if host.contains("://") => Url::parse(host),
            Some(host) => Url::parse(&format!("http://{host}")),
            None => Url::parse(&format!("https://storage.{}", login.universe)),
        }
        .ok()?;
        usual.set_path(API_PATH);
        let url = match custom {
            Some(address) if address.contains("://") => Url::parse(address).ok()?,
            Some(host) => Url::parse(&format!("{}://{host}{API_PATH}", usual.scheme())).ok()?,
            None => usual,
        };
        matches!(url.scheme(), "http" | "https").then_some(Self { url, is_emulator: emulator.is_some() })
    }

    /// What tells its buckets from Google's. A private endpoint of Google's has the same ones as the public.
    pub fn foreign_origin(&self) -> Option<String> {
        let is_googles = self.url.host_str()?.strip_suffix(PUBLIC_UNIVERSE).is_some_and(|rest| rest.ends_with('.'));
        (!is_googles).then(|| self.url.origin().ascii_serialization())
    }
}
