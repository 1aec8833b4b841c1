//! Signing a request with a storage account's key.

use std::collections::BTreeMap;
use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use ring::hmac;

use crate::login::decode_base64;

const STANDARD_HEADERS: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];

#[derive(Clone)]
pub(super) struct SharedKey {
    account: String,
    key: hmac::Key,
}

impl SharedKey {
    pub fn new(account: &str, key: &str) -> io::Result<Self> {
        let key = decode_base64(key).ok_or_else(|| io::Error::other("the key is not base64"))?;
        Ok(Self { account: account.to_owned(), key: hmac::Key::new(hmac::HMAC_SHA256, &key) })
    }

    pub fn authorization(&self, method: &Method, url: &Url, headers: &HeaderMap) -> String {
        let signature = hmac::sign(&self.key, self.signed_text(method, url, headers).as_bytes());
        format!("SharedKey {}:{}", self.account, BASE64_STANDARD.encode(signature))
    }

    fn signed_text(&self, method: &Method, url: &Url, headers: &HeaderMap) -> String {
        let value = |name: &str| headers.get(name).map(|it| String::from_utf8_lossy(it.as_bytes())).unwrap_or_default();
        let standard = STANDARD_HEADERS.map(|name| match value(name) {
            length if name == "content-length" && length == "0" => String::new(),
            text => text.into_owned(),
        });
        let mut own: Vec<_> =
            headers.keys().map(|name| name.as_str()).filter(|name| name.starts_with("x-ms-")).collect();
        // The service sorts as .NET does: it passes over hyphens, and has `_` before the digits.
        own.sort_by_key(|name| name.replace('-', "").replace('_', " "));
        let query: BTreeMap<_, _> = url.query_pairs().collect();

        let mut lines = vec![method.to_string()];
        lines.extend(standard);
        lines.extend(own.into_iter().map(|name| format!("{name}:{}", value(name))));
        lines.push(format!("/{}{}", self.account, url.path()));
        lines.extend(query.into_iter().map(|(name, value)| format!("{name}:{value}")));
        lines.join("\n")
    }
}
