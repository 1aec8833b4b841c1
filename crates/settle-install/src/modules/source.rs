//! The `source` of a module that is not at a local path, read into one form whatever shorthand it uses.

use std::fmt;

use settle_address::ProviderSource;
use settle_syntax::Diagnostic;
use url::{Url, form_urlencoded};

use crate::{hosts, http};

const GIT_HOSTS: [&str; 2] = ["github.com", "bitbucket.org"];

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub package: Package,
    /// What follows `//`, cleaned. It is empty or leads straight down.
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
    Http,
    /// A folder or an archive at an absolute path.
    File,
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
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (package, within) = split_folder(text);
        match RegistryModule::parse(&package) {
            Some(module) => Ok(Self { package: Package::Registry(module), within: clean_folder(within)? }),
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
        let (address, within) = split_folder(rest);
        let (implied, address, more_within) = expand_shorthand(&address)?;
        let url = Url::parse(&address).map_err(|_| unrecognised())?;
        let forced = forced.or(implied);
        let kind = match (forced.unwrap_or(url.scheme()), url.scheme()) {
            ("git", "https" | "http" | "ssh" | "git" | "file") => Kind::Git,
            ("http" | "https", "http" | "https") => Kind::Http,
            ("file", "file") => Kind::File,
            ("git", scheme) => return Err(unsupported(&format!("git over `{scheme}`"))),
            (kind, _) => return Err(unsupported(&format!("`{kind}`"))),
        };
        let text = forced.map_or_else(|| address.clone(), |forced| format!("{forced}::{address}"));
        Ok((Self { kind, url, text }, clean_folder(&format!("{more_within}/{within}"))?))
    }
}

/// Gives the kind that a shorthand implies, its URL, and any sub-folder that it names.
fn expand_shorthand(address: &str) -> Result<(Option<&'static str>, String, String), Diagnostic> {
    let (path, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    if path.contains("://") {
        return Ok((None, address.into(), String::new()));
    }
    if path.starts_with('/') {
        return Ok((None, format!("file://{address}"), String::new()));
    }
    if let Some((login, repository)) =
        path.split_once(':').filter(|(login, _)| login.contains('@') && !login.contains('/'))
    {
        let mut pairs: Vec<_> = form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).collect();
        pairs.sort();
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let separator = if query.is_empty() { "" } else { "?" };
        let url = format!("ssh://{login}/{}{separator}{query}", repository.trim_start_matches('/'));
        return Ok((Some("git"), url, String::new()));
    }
    match path.split('/').collect::<Vec<_>>()[..] {
        [host, owner, name, ref within @ ..] if GIT_HOSTS.contains(&host) => {
            let name = name.strip_suffix(".git").unwrap_or(name);
            Ok((Some("git"), format!("https://{host}/{owner}/{name}.git{query}"), within.join("/")))
        }
        [host, _, ..] if host.ends_with(".amazonaws.com") => Err(unsupported("`s3`")),
        [host, _, ..] if host.ends_with(".googleapis.com") => Err(unsupported("`gcs`")),
        _ => Err(unrecognised()),
    }
}

/// `a://b//c?d` is the folder `c` within `a://b?d`.
fn split_folder(text: &str) -> (String, &str) {
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let start = path.find("://").map_or(0, |position| position + 3);
    match path[start..].split_once("//") {
        Some((before, within)) => (format!("{}{before}{query}", &path[..start]), within),
        None => (text.into(), ""),
    }
}

fn clean_folder(within: &str) -> Result<String, Diagnostic> {
    let clean = super::manifest::clean_path(within);
    if clean.split('/').next() == Some("..") {
        let error = Diagnostic::error("the folder after `//` leads outside the module's package");
        return Err(error.help("name a folder within the package"));
    }
    Ok(clean)
}

fn unsupported(kind: &str) -> Diagnostic {
    Diagnostic::error(format!("settle does not install modules from {kind} sources yet")).help(
        "use a registry, git or an archive over HTTPS; or run `tofu get` here, and settle will use what it installs",
    )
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
