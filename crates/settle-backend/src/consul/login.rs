//! Where the agent is and how to log in to it, from the arguments and Consul's own variables.

use std::fs;
use std::io;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap};
use settle_net::{Check, Tls, variable};
use settle_service::{Arguments, parse_url};
use settle_syntax::Diagnostic;

use crate::site::{Route, Site, header_value, shown};

/// The agent, and its address for messages.
pub(super) fn site(arguments: Arguments) -> Result<(Site, String), Diagnostic> {
    let (url, socket) = address(arguments)?;
    let name = socket.as_ref().map_or_else(|| shown(&url), |path| format!("unix://{path}"));
    let route = Route { server_name: variable("CONSUL_TLS_SERVER_NAME").map(without_port), socket, proxy: None };
    let build = || Site::new(&url, &tls(arguments)?, &route, headers(arguments)?);
    let site = build().map_err(|error| {
        Diagnostic::error("the `consul` backend cannot use its token or certificates")
            .detail(error.to_string())
            .help("check `access_token`, `ca_file`, `cert_file`, `key_file` and the CONSUL_* variables")
    })?;
    Ok((site, name))
}

fn switch(name: &str) -> Option<bool> {
    match &*variable(name)?.to_lowercase() {
        "1" | "t" | "true" => Some(true),
        "0" | "f" | "false" => Some(false),
        _ => None,
    }
}

/// With the path of its socket, if it is one.
fn address(arguments: Arguments) -> Result<(Url, Option<String>), Diagnostic> {
    let text = arguments.text_or("address", &["CONSUL_HTTP_ADDR"]).unwrap_or("127.0.0.1:8500".to_owned());
    let usual_scheme = if switch("CONSUL_HTTP_SSL") == Some(true) { "https" } else { "http" };
    let scheme = arguments.text("scheme").unwrap_or(usual_scheme.to_owned()).to_lowercase();
    if !matches!(&*scheme, "http" | "https") {
        return Err(arguments.invalid("scheme", "give `http` or `https`"));
    }
    // An address can ask for TLS, but cannot turn it off.
    let (full, socket) = match text.split_once("://").unwrap_or(("http", &text)) {
        ("http", rest) => (format!("{scheme}://{rest}"), None),
        ("unix", path) => (format!("{scheme}://localhost"), Some(path.to_owned())),
        _ => (text.clone(), None),
    };
    let invalid = || arguments.invalid("address", "give HOST:PORT, or an http://, https:// or unix:// address");
    Ok((parse_url(&full).ok_or_else(invalid)?, socket))
}

fn without_port(name: String) -> String {
    match name.rsplit_once(':') {
        Some((host, _)) if host.ends_with(']') || !host.contains(':') => host.trim_matches(['[', ']']).to_owned(),
        _ => name,
    }
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| match path.to_string_lossy().contains("-----BEGIN") {
        true => io::Error::other("a certificate or a key stands where the path of its file belongs"),
        false => io::Error::other(format!("cannot read `{}`: {error}", path.display())),
    }
}

fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    fs::read(&path).map_err(unreadable(path.as_ref()))
}

fn read_all_below(folder: &Path) -> io::Result<Vec<u8>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            texts.push(read_all_below(&entry.path())?);
        } else if entry.path().is_file() {
            texts.push(read(entry.path())?);
        }
    }
    Ok(texts.join(&b'\n'))
}

fn tls(arguments: Arguments) -> io::Result<Tls> {
    let file = |name, variable| arguments.text_or(name, &[variable]).map(read).transpose();
    let roots = match file("ca_file", "CONSUL_CACERT")? {
        None => variable("CONSUL_CAPATH").map(|folder| read_all_below(Path::new(&folder))).transpose()?,
        given => given,
    };
    let identity = match (file("cert_file", "CONSUL_CLIENT_CERT")?, file("key_file", "CONSUL_CLIENT_KEY")?) {
        (Some(_), None) | (None, Some(_)) => return Err(io::Error::other("`cert_file` and `key_file` go together")),
        (certificate, key) => certificate.zip(key),
    };
    let check = if switch("CONSUL_HTTP_SSL_VERIFY") == Some(false) { Check::Nothing } else { Check::IssuerAndName };
    Ok(Tls { check, roots, identity })
}

fn token(arguments: Arguments) -> io::Result<Option<String>> {
    if let Some(token) = arguments.text("access_token") {
        return Ok(Some(token));
    }
    let stored = variable("CONSUL_HTTP_TOKEN_FILE").map(read).transpose()?.unwrap_or_default();
    let stored = String::from_utf8_lossy(&stored).trim_start_matches('\u{feff}').trim().to_owned();
    Ok(Some(stored).filter(|token| !token.is_empty()).or_else(|| variable("CONSUL_HTTP_TOKEN")))
}

fn headers(arguments: Arguments) -> io::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if let Some(token) = token(arguments)? {
        headers.insert("x-consul-token", header_value("the token", &token)?);
    }
    if let Some(login) = arguments.text_or("http_auth", &["CONSUL_HTTP_AUTH"]) {
        let login = BASE64_STANDARD.encode(if login.contains(':') { login } else { login + ":" });
        headers.insert(AUTHORIZATION, header_value("the login", &format!("Basic {login}"))?);
    }
    Ok(headers)
}
