//! The module registry protocol.

use serde::Deserialize;
use settle_config::{LooseConstraint, LooseVersion};
use settle_syntax::Diagnostic;

use super::referral::referred_to;
use super::source::{RegistryModule, Remote};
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

#[derive(Deserialize)]
struct Location {
    location: Option<String>,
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
pub fn locate(network: &Network, module: &RegistryModule, release: &Release) -> Result<(Remote, String), Diagnostic> {
    let [namespace, name, system] = &module.path;
    let ask =
        |version: &str| network.ask(&module.host, Service::Modules, &[namespace, name, system, version, "download"]);
    let usual_name = release.version.to_string();
    let answer = match ask(&usual_name) {
        Ok(None) | Err(_) if release.name != usual_name => ask(&release.name)?,
        answer => answer?,
    };
    let answer = answer.ok_or_else(|| missing(module, &format!(" in version {}", release.version)))?;
    let in_body = answer.json::<Location>().ok().and_then(|body| body.location).filter(|it| !it.is_empty());
    let location = in_body.or_else(|| answer.module_location.clone());
    referred_to(&answer.asked, &location.ok_or_else(|| http::malformed(&answer.url, "It names no location."))?)
}

fn missing(module: &RegistryModule, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("the registry has no module `{module}`{wanted}"))
        .help("check `source` and `version`; a private module also needs a token for its host")
}
