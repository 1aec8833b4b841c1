//! The provider network mirror protocol, which is a tree of static files.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use settle_address::ProviderSource;
use settle_config::Version;
use settle_syntax::Diagnostic;
use url::Url;

use crate::checksum::is_known_kind;
use crate::download::Download;
use crate::hosts::{Network, host_of};
use crate::http::Answer;
use crate::{Trust, http};

#[derive(Deserialize)]
struct Index {
    versions: Option<BTreeMap<String, IgnoredAny>>,
}

/// The file `VERSION.json`.
#[derive(Default, Deserialize, Serialize)]
pub struct Release {
    /// By platform.
    #[serde(default)]
    pub archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize, Serialize)]
pub struct Archive {
    #[serde(alias = "Hashes")]
    pub hashes: Option<Vec<String>>,
    pub url: String,
}

pub fn base_url(text: &str) -> Result<Url, Diagnostic> {
    Url::parse(text).ok().filter(|url| url.scheme() == "https").ok_or_else(|| {
        Diagnostic::error("the address of a network mirror must be an `https:` URL")
            .help("write it like `https://mirror.example.com/providers/`")
    })
}

pub fn versions(network: &Network, base: &Url, source: &ProviderSource) -> Result<Vec<Version>, Diagnostic> {
    let Some(answer) = get(network, base, source, "index.json")? else { return Ok(Vec::new()) };
    Ok(answer.json::<Index>()?.versions.unwrap_or_default().keys().filter_map(|version| version.parse().ok()).collect())
}

pub fn package(
    network: &Network,
    base: &Url,
    source: &ProviderSource,
    version: &Version,
    platform: &str,
    trusts_all_hashes: bool,
) -> Result<Option<Download>, Diagnostic> {
    let Some(answer) = get(network, base, source, &format!("{version}.json"))? else { return Ok(None) };
    let archives = answer.json::<Release>()?.archives;
    let Some(archive) = archives.get(platform) else { return Ok(None) };
    let expected = archive.hashes.clone().unwrap_or_default();
    let trusted = archives.values().filter(|_| trusts_all_hashes).flat_map(|archive| &archive.hashes).flatten();
    let vouched = trusted.filter(|hash| is_known_kind(hash)).cloned().collect();
    let trust = if expected.is_empty() { Trust::Unchecked } else { Trust::Checksum };
    let url = http::resolve(&answer.url, &archive.url)?;
    Ok(Some(Download { url, repository: None, expected, size: None, vouched, trust }))
}

/// The token is that of the mirror's host, not that of the provider's. It is not sent with archives.
/// A user and password in `base` stay with every address that is relative to it.
fn get(network: &Network, base: &Url, source: &ProviderSource, file: &str) -> Result<Option<Answer>, Diagnostic> {
    let url = http::below(&http::folder_of(base), &[source.host_name(), &source.namespace, &source.name, file]);
    network.get_as_user_of(&host_of(base), &url)
}
