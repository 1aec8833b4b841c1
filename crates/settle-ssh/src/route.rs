//! Where a connection goes, and with which credentials. Nothing that holds one is `Debug`.

use std::fmt;
use std::time::Duration;

use crate::{Agent, Identity, Platform, Proxy, TrustedKeys};

pub struct Route {
    pub target: Host,
    pub bastion: Option<Host>,
    /// It leads to the bastion, if there is one.
    pub proxy: Option<Proxy>,
    /// It signs for both hosts, and is forwarded to the target.
    pub agent: Option<Agent>,
    pub platform: Platform,
    /// For how long connecting and logging in are tried.
    pub timeout: Duration,
}

pub struct Host {
    pub address: Address,
    pub user: String,
    pub password: Option<String>,
    pub identity: Option<Identity>,
    /// Without these, any host key is accepted.
    pub trusted: Option<TrustedKeys>,
}

pub struct Address {
    pub(crate) name: String,
    pub(crate) port: u16,
}

impl Address {
    /// An IPv6 address may be in brackets.
    pub fn new(name: &str, port: u16) -> Self {
        let bare = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        Self { name: bare.unwrap_or(name).to_owned(), port }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port } = self;
        if name.contains(':') { write!(f, "[{name}]:{port}") } else { write!(f, "{name}:{port}") }
    }
}
