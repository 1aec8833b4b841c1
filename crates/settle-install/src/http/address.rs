//! Making addresses of others, and showing them.

use settle_syntax::Diagnostic;
use url::Url;

use super::malformed;

/// An address that a server gave. It keeps the user and password of `base` only if it names no host.
pub fn resolve(base: &Url, reference: &str) -> Result<Url, Diagnostic> {
    let url = base.join(reference).map_err(|error| malformed(base, format!("An address in it is wrong: {error}.")))?;
    match url.scheme() {
        "https" | "http" => Ok(url),
        _ => Err(malformed(base, format!("It leads to `{}`, which is neither HTTPS nor HTTP.", shown(&url)))),
    }
}

/// Where addresses that are relative to `url` start: after its last `/`.
pub fn folder_of(url: &Url) -> Url {
    url.join("./").unwrap_or_else(|_| url.clone())
}

pub fn without_login(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL that cannot have a login.
    let _ = url.set_password(None).and(url.set_username(""));
    url
}

/// `base` with further parts of a path, each of which stays one part whatever it holds.
pub fn below(base: &Url, parts: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(parts);
    }
    url
}

/// Without the parts that may be secret.
pub fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
}
