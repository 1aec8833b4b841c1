//! The `source` of a module that is not at a local path, read into one form whatever shorthand it uses.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use settle_address::ProviderSource;
use settle_net::clean_path;
use settle_syntax::Diagnostic;
use settle_sys::paths::NATIVE;
use url::{Url, form_urlencoded};

use super::subfolder;
use crate::{hosts, http};

const GIT_HOSTS: [&str; 2] = ["github.com", "bitbucket.org"];
/// git's ways to run a command or to use an open file, which no module's address may choose.
const GIT_ESCAPES: [&str; 2] = ["ext", "fd"];
/// What is escaped when `git@host:path` becomes a URL, so that the server sees the path as it was written.
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub package: Package,
    /// What follows `//`, cleaned. It never leads up.
    pub within: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Package {
    Registry(RegistryModule),
    Remote(Remote),
}

#[derive(Clone, Debug)]
pub struct RegistryModule {
    pub host: String,
    /// Namespace, name and target system.
    pub path: [String; 3],
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub kind: Kind,
    pub url: Url,
    /// As the other engines record it, with any `git::` and without the sub-folder.
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Git,
    Mercurial,
    Http,
    /// A folder or an archive at an absolute path.
    File,
    Bucket(Cloud),
    Oci,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cloud {
    Aws,
    Google,
}

/// As for providers, the two public registries count as one.
impl PartialEq for RegistryModule {
    fn eq(&self, other: &Self) -> bool {
        let is_public = |host: &str| ProviderSource::PUBLIC_HOSTS.contains(&host);
        self.path == other.path && (self.host == other.host || is_public(&self.host) && is_public(&other.host))
    }
}

impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.url) == (other.kind, &other.url)
    }
}

impl Source {
    /// Whether `recorded` names the same folder of the same package, however it spells that.
    pub fn is_recorded_as(&self, recorded: &str) -> bool {
        let folder = |source: &Self| clean_path(source.within.trim_start_matches('/'));
        Self::parse(recorded).is_ok_and(|other| other.package == self.package && folder(&other) == folder(self))
    }

    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (package, within) = subfolder::split(text);
        match RegistryModule::parse(&package) {
            Some(module) => Ok(Self { package: Package::Registry(module), within: subfolder::clean(within)? }),
            None => Remote::parse(text).map(|(remote, within)| Self { package: Package::Remote(remote), within }),
        }
    }

    /// Without the parts that may be secret.
    pub fn shown(&self) -> String {
        match &self.package {
            Package::Registry(module) => module.to_string(),
            Package::Remote(remote) => http::shown(&remote.url),
        }
    }
}

impl RegistryModule {
    fn parse(text: &str) -> Option<Self> {
        let (host, path) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name, system] => (ProviderSource::PUBLIC_HOSTS[0], [namespace, name, system]),
            [host, namespace, name, system] => (host, [namespace, name, system]),
            _ => return None,
        };
        let is_made_of = |part: &str, others: &str| {
            part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || others.contains(c))
        };
        let is_host =
            is_made_of(host, "-.:") && host.contains('.') && !host.contains("::") && !GIT_HOSTS.contains(&host);
        (is_host && path.iter().all(|part| is_made_of(part, "-_")))
            .then(|| Self { host: hosts::normal(host), path: path.map(String::from) })
    }
}

impl Remote {
    /// Also returns the sub-folder.
    pub fn parse(text: &str) -> Result<(Self, String), Diagnostic> {
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let (forced, rest) = match text.split_once("::") {
            Some((forced, rest)) if is_word(forced) => (Some(forced), rest),
            _ => (None, text),
        };
        let (address, within) = subfolder::split(rest);
        let (implied, address, more_within) = expand_shorthand(&address)?;
        let url = Url::parse(&address).map_err(|_| unrecognised())?;
        let forced = forced.or(implied);
        let kind = match (forced.unwrap_or(url.scheme()), url.scheme()) {
            ("git", scheme) if !GIT_ESCAPES.contains(&scheme) => Kind::Git,
            ("hg", _) => Kind::Mercurial,
            ("http" | "https", "http" | "https") => Kind::Http,
            ("file", "file") => Kind::File,
            ("s3", _) => Kind::Bucket(Cloud::Aws),
            ("gcs", _) => Kind::Bucket(Cloud::Google),
            ("oci", "oci") => Kind::Oci,
            ("git" | "oci", _) => return Err(unrecognised()),
            (kind, _) => return Err(unsupported(&format!("`{kind}`"))),
        };
        let within = Vec::from_iter([&more_within, within].into_iter().filter(|part| !part.is_empty())).join("/");
        let text = forced.map_or_else(|| address.clone(), |forced| format!("{forced}::{address}"));
        Ok((Self { kind, url, text }, subfolder::clean(&within)?))
    }

    /// The address with another query. Unlike `url`, it keeps the spelling that the user's git settings may match.
    pub fn written_with(&self, query: Option<&str>) -> String {
        let address = ["git::", "hg::"].iter().find_map(|kind| self.text.strip_prefix(kind)).unwrap_or(&self.text);
        let address = address.split('?').next().unwrap_or_default().replace(' ', "%20");
        query.map_or_else(|| address.clone(), |query| format!("{address}?{query}"))
    }
}

/// Gives the kind that a shorthand implies, its URL, and any sub-folder that it names.
fn expand_shorthand(address: &str) -> Result<(Option<&'static str>, String, String), Diagnostic> {
    let (path, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    // A drive's letter would pass for a scheme. tofu records it after two slashes, where a share has its host.
    if NATIVE.is_absolute(path) && !path.starts_with('/') {
        let path = NATIVE.with_slashes(path);
        return Ok((None, format!("file://{}{query}", path.trim_start_matches('/')), String::new()));
    }
    // To git, `host:path` is an address too.
    if path.contains("://") || Url::parse(path).is_ok() {
        return Ok((None, address.into(), String::new()));
    }
    if path.starts_with('/') {
        return Ok((None, format!("file://{address}"), String::new()));
    }
    if let Some((login, repository)) =
        path.split_once(':').filter(|(login, _)| login.contains('@') && !login.contains('/'))
    {
        let mut pairs: Vec<_> = form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).collect();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let separator = if query.is_empty() { "" } else { "?" };
        let repository = utf8_percent_encode(repository.strip_prefix('/').unwrap_or(repository), ESCAPED_IN_PATH);
        let url = format!("ssh://{login}/{repository}{separator}{query}");
        return Ok((Some("git"), url, String::new()));
    }
    match path.split('/').collect::<Vec<_>>()[..] {
        [host, owner, name, ref within @ ..] if GIT_HOSTS.contains(&host) => {
            let name = name.strip_suffix(".git").unwrap_or(name);
            Ok((Some("git"), format!("https://{host}/{owner}/{name}.git{query}"), within.join("/")))
        }
        [host, ref rest @ ..] if let Some(labels) = host.strip_suffix(".amazonaws.com") => {
            let start = match labels.split('.').collect::<Vec<_>>()[..] {
                [_] | ["s3", _] => host.to_owned(),
                [bucket, service] => format!("{service}.amazonaws.com/{bucket}"),
                [bucket, "s3", region] => format!("s3.{region}.amazonaws.com/{bucket}"),
                _ => return Err(unrecognised()),
            };
            Ok((Some("s3"), format!("https://{start}/{}{query}", escaped_path(rest)), String::new()))
        }
        [host, _, version, ref rest @ ..] if host.ends_with(".googleapis.com") && rest.len() > 1 => {
            let url = format!("https://www.googleapis.com/storage/{version}/{}{query}", escaped_path(rest));
            Ok((Some("gcs"), url, String::new()))
        }
        _ => Err(unrecognised()),
    }
}

/// As the other engines record the path of a bucket's shorthand.
fn escaped_path(parts: &[&str]) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'{').add(b'}').add(b'|');
    utf8_percent_encode(&parts.join("/"), ESCAPED).to_string()
}

/// Removes a parameter, and gives its first value unless that is empty.
/// The rest of the query stays byte for byte, since it may be signed.
pub fn take_parameter(url: &mut Url, name: &str) -> Option<String> {
    let value = url.query_pairs().find(|(key, _)| key == name)?.1.into_owned();
    let is_kept = |pair: &&str| !pair.is_empty() && pair.split('=').next() != Some(name);
    let others = Vec::from_iter(url.query()?.split('&').filter(is_kept)).join("&");
    url.set_query(Some(others.as_str()).filter(|query| !query.is_empty()));
    Some(value).filter(|value| !value.is_empty())
}

pub fn decoded_path(url: &Url) -> String {
    percent_decode_str(url.path()).decode_utf8_lossy().into_owned()
}

fn unsupported(kind: &str) -> Diagnostic {
    Diagnostic::error(format!("settle does not install modules from {kind} sources"))
        .help("use a registry, `git::`, `hg::`, `s3::`, `gcs::`, `oci://` or an archive over HTTPS")
}

fn unrecognised() -> Diagnostic {
    Diagnostic::error("this is not the address of a module")
        .help("start a local path with `./` or `../`; or write `namespace/name/system`, `git::URL` or an archive's URL")
}

impl fmt::Display for RegistryModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path.join("/"))
    }
}

/// The form in `modules.json`, which the other engines compare as text.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let package = match &self.package {
            Package::Registry(module) => module.to_string(),
            Package::Remote(remote) => remote.text.clone(),
        };
        let (path, query) = package.split_at(package.find('?').unwrap_or(package.len()));
        let separator = if self.within.is_empty() { "" } else { "//" };
        write!(f, "{path}{separator}{}{query}", self.within)
    }
}
