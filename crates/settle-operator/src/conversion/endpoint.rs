//! Where the API server finds the webhook.

use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::Uri;
use serde_json::{Value as Json, json};

/// The name of the CRD follows, since a review does not give it.
pub const PATH: &str = "/settle/convert/";

#[derive(Clone, Debug)]
pub enum Endpoint {
    /// A Service in the operator's namespace.
    Service(String),
    Url(WebhookUrl),
}

/// `https://HOST[:PORT]`
#[derive(Clone, Debug)]
pub struct WebhookUrl {
    host: String,
    origin: String,
}

impl FromStr for WebhookUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.parse::<Uri>().ok().and_then(|url| {
            let host = url.host().filter(|host| !host.is_empty())?;
            let origin = format!("https://{host}{}", url.port().map(|port| format!(":{port}")).unwrap_or_default());
            let is_all = text.strip_suffix('/').unwrap_or(text) == origin;
            is_all.then(|| Self { host: host.trim_matches(['[', ']']).to_owned(), origin })
        });
        parsed.ok_or("give https://HOST or https://HOST:PORT, with no path")
    }
}

impl Endpoint {
    pub(crate) const SERVICE_PORT: u16 = 443;

    /// The name that the API server expects in the certificate.
    pub(super) fn host(&self, namespace: &str) -> String {
        match self {
            Endpoint::Service(name) => format!("{name}.{namespace}.svc"),
            Endpoint::Url(url) => url.host.clone(),
        }
    }

    /// A `spec.conversion`, with every default given, so that it reads back the same.
    pub(super) fn conversion(&self, namespace: &str, crd: &str, certificate: &[u8]) -> Json {
        let path = format!("{PATH}{crd}");
        let mut client = match self {
            Endpoint::Service(name) => {
                json!({"service": {"namespace": namespace, "name": name, "port": Self::SERVICE_PORT, "path": path}})
            }
            Endpoint::Url(url) => json!({"url": format!("{}{path}", url.origin)}),
        };
        client["caBundle"] = BASE64_STANDARD.encode(certificate).into();
        json!({"strategy": "Webhook", "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]}})
    }
}

/// Whether a `spec.conversion` names this or any other operator of settle's.
pub fn is_settles(conversion: &Json) -> bool {
    let client = &conversion["webhook"]["clientConfig"];
    client["url"].as_str().or(client["service"]["path"].as_str()).is_some_and(|address| address.contains(PATH))
}
