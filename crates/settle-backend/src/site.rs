//! A server that its users run themselves, and the way to it: a proxy, a socket, or another name in its certificate.

use std::io;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{HOST, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Proxy, RequestBuilder, Url};
use settle_net::{Proxies, Tls};
use settle_service::explain;
use tokio::net::lookup_host;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Default)]
pub(crate) struct Route {
    /// What the certificate must name, if not the host.
    pub server_name: Option<String>,
    /// In place of the environment's.
    pub proxy: Option<String>,
    /// The path of a Unix socket, in place of the host.
    pub socket: Option<String>,
}

/// It follows no redirect, since the headers hold the login.
#[derive(Clone)]
pub(crate) struct Site {
    client: Client,
    base: String,
}

pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn encode_pairs(pairs: &[(&str, &str)]) -> String {
    pairs.iter().map(|(name, value)| format!("{name}={}", encode(value))).collect::<Vec<_>>().join("&")
}

/// The address without a login or a query, for messages.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// The value is left out of the error, as it may be a secret.
pub(crate) fn header_value(what: &str, text: &str) -> io::Result<HeaderValue> {
    HeaderValue::try_from(text).map_err(|_| io::Error::other(format!("{what} has a character that a header cannot")))
}

impl Site {
    pub fn new(url: &Url, tls: &Tls, route: &Route, mut headers: HeaderMap) -> io::Result<Self> {
        let config = match &route.server_name {
            Some(name) => tls.config_for(name)?,
            None => tls.config()?,
        };
        let proxy = match &route.proxy {
            Some(text) => Some(Proxies::parse(text).ok_or_else(|| io::Error::other("the proxy is not an address"))?),
            None => Proxies::from_environment().choose(url),
        };
        let mut builder = settle_service::client(config).no_proxy().redirect(Policy::none());
        let mut url = url.clone();
        if let Some(path) = &route.socket {
            builder = settle_service::through_socket(builder, path.as_ref())?;
        } else if let Some(proxy) = proxy {
            builder = builder.proxy(Proxy::all(proxy).map_err(|error| explain(&error.without_url()))?);
        } else if let Some(name) = route.server_name.as_ref().filter(|_| url.scheme() == "https") {
            // A gateway may route by the name in the handshake, which reqwest takes from the address.
            let mut renamed = url.clone();
            if renamed.set_host(Some(name)).is_ok() && renamed.domain().is_some() {
                let host = url.host_str().unwrap_or_default();
                let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
                headers.insert(HOST, header_value("the host", &format!("{host}{port}"))?);
                builder = builder.dns_resolver(Arc::new(OnlyHost(host.trim_matches(['[', ']']).to_owned())));
                url = renamed;
            }
        }
        url.set_query(None);
        url.set_fragment(None);
        let client = builder.default_headers(headers).build().map_err(|error| explain(&error))?;
        Ok(Self { client, base: url.as_str().trim_end_matches('/').to_owned() })
    }

    /// `path` starts with a slash, and is already encoded.
    pub fn request(&self, method: Method, path: &str, query: &[(&str, &str)]) -> RequestBuilder {
        let mark = if query.is_empty() { "" } else { "?" };
        self.client.request(method, format!("{}{path}{mark}{}", self.base, encode_pairs(query)))
    }
}

/// Answers every name with the addresses of one host.
struct OnlyHost(String);

impl Resolve for OnlyHost {
    fn resolve(&self, _name: Name) -> Resolving {
        let host = self.0.clone();
        Box::pin(async move { Ok(Box::new(lookup_host((host, 0)).await?) as Addrs) })
    }
}
