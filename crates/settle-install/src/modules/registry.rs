//! The module registry protocol.

use serde::Deserialize;
use settle_config::{LooseConstraint, LooseVersion};
use settle_syntax::Diagnostic;

use super::fetch::Place;
use super::referral::referred_to;
use super::source::RegistryModule;
use crate::hosts::{Network, Service};
use crate::http;

#[derive(Deserialize)]
struct Listing {
    modules: Vec<Versions>,
}

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Listed>>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
}

#[derive(Default, Deserialize)]
struct Location {
    location: Option<String>,
    /// With either value, `location` is the plain URL of an archive.
    use_registry_credentials: Option<serde_json::Value>,
}

/// A version, and its name in the registry, which may start with `v`.
#[derive(Clone)]
pub struct Release {
    pub version: LooseVersion,
    name: String,
}

pub fn releases(network: &Network, module: &RegistryModule) -> Result<Vec<Release>, Diagnostic> {
    let [namespace, name, system] = &module.path;
    let answer = network.ask(&module.host, Service::Modules, &[namespace, name, system, "versions"])?;
    let listing: Listing = answer.ok_or_else(|| missing(module, ""))?.json()?;
    let listed = listing.modules.into_iter().take(1).flat_map(|module| module.versions).flatten();
    let release = |it: Listed| Some(Release { version: it.version.parse().ok()?, name: it.version });
    Ok(listed.filter_map(release).collect())
}

pub fn newest(releases: &[Release], module: &RegistryModule, wanted: &LooseConstraint) -> Result<Release, Diagnostic> {
    // Of versions that differ only in their build, the first in the list is taken.
    let by_version = |a: &&Release, b: &&Release| a.version.compare(&b.version);
    releases.iter().rev().filter(|release| wanted.selects(&release.version)).max_by(by_version).cloned().ok_or_else(
        || {
            let latest =
                releases.iter().max_by(by_version).map(|release| format!("The newest is {}.", release.version));
            let fit = if wanted.is_empty() {
                " in a stable version".into()
            } else {
                format!(" in a version that fits `{wanted}`")
            };
            missing(module, &fit).detail(latest.unwrap_or_default())
        },
    )
}

/// Where the package of a release is, and the module's folder within it.
pub fn locate(network: &Network, module: &RegistryModule, release: &Release) -> Result<(Place, String), Diagnostic> {
    let [namespace, name, system] = &module.path;
    let ask =
        |version: &str| network.ask(&module.host, Service::Modules, &[namespace, name, system, version, "download"]);
    let usual_name = release.version.to_string();
    let answer = match ask(&usual_name) {
        Ok(None) | Err(_) if release.name != usual_name => ask(&release.name)?,
        answer => answer?,
    };
    let answer = answer.ok_or_else(|| missing(module, &format!(" in version {}", release.version)))?;
    let body = answer.json::<Location>().unwrap_or_default();
    let location = body.location.filter(|it| !it.is_empty()).or_else(|| answer.module_location());
    let location = location.ok_or_else(|| http::malformed(&answer.url, "It names no location."))?;
    let Some(wish) = body.use_registry_credentials else {
        return referred_to(&answer.asked, &location).map(|(remote, within)| (Place::Source(remote), within));
    };
    let malformed = || http::malformed(&answer.url, "Its `use_registry_credentials` is not a bool.");
    let wants_token = wish.as_bool().ok_or_else(malformed)?;
    let url = http::resolve(&answer.asked, &location)?;
    Ok((Place::Hosted { url, token_of: wants_token.then(|| module.host.clone()) }, String::new()))
}

fn missing(module: &RegistryModule, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("the registry has no module `{module}`{wanted}"))
        .help("check `source` and `version`; a private module also needs a token for its host")
}
