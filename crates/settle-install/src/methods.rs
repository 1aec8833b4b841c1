//! The ways to install providers that the CLI configuration names, and the providers that each is for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use settle_address::ProviderSource;
use settle_syntax::Diagnostic;
use url::Url;

use crate::cli_syntax::{Item, Node, invalid, text};
use crate::oci::OciMirror;
use crate::{hosts, network_mirror};

/// A block within `provider_installation`.
pub struct Method {
    pub origin: Origin,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

pub enum Origin {
    Folder(PathBuf),
    Registry,
    NetworkMirror {
        base: Url,
        /// Its hashes for other platforms go into the lock file too.
        trusts_all_hashes: bool,
    },
    OciMirror(OciMirror),
}

/// A provider's address in which a part may be `*`.
struct Pattern {
    /// Absent for either public host.
    host: Option<String>,
    namespace: String,
    name: String,
}

impl Method {
    pub fn read(block: &Item, body: &Node, folder: &Path) -> Result<Self, Diagnostic> {
        let required = |name: &str| {
            let item =
                body.get(name).ok_or_else(|| invalid(&block.span, &format!("`{}` has no `{name}`", block.name)))?;
            Ok::<_, Diagnostic>((text(item, &item.value)?, &item.span))
        };
        let patterns = |name| body.get(name).map_or(Ok(Vec::new()), Pattern::list);
        let include = patterns("include")?;
        let origin = match block.name.as_str() {
            "direct" => Origin::Registry,
            "filesystem_mirror" => Origin::Folder(folder.join(required("path")?.0)),
            "network_mirror" => {
                let (url, span) = required("url")?;
                Origin::NetworkMirror {
                    base: network_mirror::base_url(url).map_err(|error| invalid(span, &error.summary))?,
                    trusts_all_hashes: body.get("trust_all_hashes").is_some_and(|it| it.value.text() == Some("true")),
                }
            }
            "oci_mirror" => {
                let (template, span) = required("repository_template")?;
                let mirror = OciMirror::new(template, Pattern::fixed_parts(&include));
                Origin::OciMirror(mirror.map_err(|error| invalid(span, &error.summary))?)
            }
            other => {
                let error = invalid(&block.span, &format!("`{other}` is not a way to install providers"));
                let known = ["direct", "filesystem_mirror", "network_mirror", "oci_mirror"];
                return Err(error.suggest(other, known, "use `filesystem_mirror`"));
            }
        };
        Ok(Self { origin, include, exclude: patterns("exclude")? })
    }

    pub fn for_all(origin: Origin) -> Self {
        Self { origin, include: Vec::new(), exclude: Vec::new() }
    }

    pub fn admits(&self, source: &ProviderSource) -> bool {
        let any_matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(source));
        (self.include.is_empty() || any_matches(&self.include)) && !any_matches(&self.exclude)
    }
}

impl Pattern {
    fn list(item: &Item) -> Result<Vec<Self>, Diagnostic> {
        let pattern = |node| {
            let written = text(item, node)?.to_lowercase();
            let (host, namespace, name) = match written.split('/').collect::<Vec<_>>()[..] {
                [namespace, name] => (None, namespace, name),
                [host, namespace, name] => (Some(hosts::normal(host)), namespace, name),
                _ => {
                    let error = invalid(&item.span, &format!("`{written}` is not a pattern of providers"));
                    return Err(error.help("write it like `hashicorp/*` or `example.com/*/*`"));
                }
            };
            Ok(Self { host, namespace: namespace.into(), name: name.into() })
        };
        item.value.elements().iter().map(pattern).collect()
    }

    /// For the host, the namespace and the name: whether the patterns spell out exactly one.
    fn fixed_parts(patterns: &[Self]) -> [bool; 3] {
        let parts = |it: &Self| {
            [it.host.as_deref().unwrap_or(ProviderSource::PUBLIC_HOSTS[0]), &it.namespace, &it.name].map(String::from)
        };
        let named = |position: usize| patterns.iter().map(move |it| parts(it)[position].clone()).filter(|it| it != "*");
        [0, 1, 2].map(|position| BTreeSet::from_iter(named(position)).len() == 1)
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        self.host.as_ref().map_or(source.is_public(), |host| fits(host, &hosts::normal(source.host_name())))
            && fits(&self.namespace, &source.namespace)
            && fits(&self.name, &source.name)
    }
}
