//! The provider registry protocol.

use std::collections::BTreeMap;

use serde::Deserialize;
use settle_address::ProviderSource;
use settle_config::Version;
use settle_syntax::Diagnostic;

use crate::checksum::is_known_kind;
use crate::download::Download;
use crate::hosts::{Network, Service};
use crate::http::Request;
use crate::signature::{self, SignaturePolicy};
use crate::{Trust, http};

#[derive(Deserialize)]
struct Listing {
    versions: Option<Vec<Listed>>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
}

#[derive(Deserialize)]
struct Release {
    protocols: Option<Vec<String>>,
    os: String,
    arch: String,
    filename: String,
    download_url: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    shasum: String,
    signing_keys: Option<SigningKeys>,
    /// By platform. No signature covers them.
    packages: Option<BTreeMap<String, Described>>,
}

#[derive(Deserialize)]
struct Described {
    hashes: Option<Vec<String>>,
    #[serde(default)]
    package_size: u64,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    #[serde(default)]
    ascii_armor: String,
}

pub fn versions(network: &Network, source: &ProviderSource) -> Result<Vec<Version>, Diagnostic> {
    let Some(answer) =
        network.ask(source.host_name(), Service::Providers, &[&source.namespace, &source.name, "versions"])?
    else {
        return Ok(Vec::new());
    };
    Ok(answer.json::<Listing>()?.versions.iter().flatten().filter_map(|it| it.version.parse().ok()).collect())
}

/// A package whose checksum is in a list that the provider's author has signed.
pub fn package(
    network: &Network,
    source: &ProviderSource,
    version: &Version,
    platform: &str,
    policy: SignaturePolicy,
) -> Result<Option<Download>, Diagnostic> {
    let (system, processor) = platform.split_once('_').unwrap_or((platform, ""));
    let path = [&*source.namespace, &source.name, &version.to_string(), "download", system, processor];
    let Some(answer) = network.ask(source.host_name(), Service::Providers, &path)? else { return Ok(None) };
    let release: Release = answer.json()?;
    check_protocols(source, version, release.protocols.as_deref().unwrap_or_default())?;
    let fetch = |address: &str| {
        network.http.require(Request::to(&http::resolve(&answer.url, address)?)).map(|answer| answer.body)
    };
    let distrust = |cause: String| {
        Diagnostic::error(format!("the release of `{source}` {version} cannot be verified"))
            .detail(cause)
            .help("do not use this release; tell the provider's author, or whoever runs the registry")
    };

    if (&*release.os, &*release.arch) != (system, processor) {
        return Err(distrust(format!("The registry gives a package for another platform than {platform}.")));
    }
    let list = fetch(&release.shasums_url)?;
    let keys = release.signing_keys.and_then(|keys| keys.gpg_public_keys).unwrap_or_default();
    let needs_signature = source.host_name() != ProviderSource::PUBLIC_HOSTS[0] || policy.requires_key;
    let trust = if !keys.is_empty() {
        let signature = fetch(&release.shasums_signature_url.ok_or_else(|| distrust("It has no signature.".into()))?)?;
        let armors = keys.iter().map(|key| key.ascii_armor.as_str());
        signature::verify(&list, &signature, armors, policy).map_err(distrust)?
    } else if !needs_signature {
        Trust::Unsigned
    } else {
        return Err(distrust("The registry gives no signing key for it.".into()));
    };

    let list = String::from_utf8_lossy(&list);
    let listed: Vec<_> = list.lines().filter_map(checksum_line).collect();
    let own = format!("zh:{}", release.shasum.to_lowercase());
    if listed.iter().find(|(_, name)| *name == release.filename).is_none_or(|(hash, _)| *hash != own) {
        return Err(distrust(format!("Its list of checksums does not have the one given for `{}`.", release.filename)));
    }
    // OpenTofu records the others only from a list that holds nothing else.
    let is_plain = listed.len() == list.lines().filter(|line| !line.trim().is_empty()).count();
    let mut vouched = Vec::from_iter(listed.into_iter().filter(|_| is_plain).map(|(hash, _)| hash));
    let packages = release.packages.unwrap_or_default();
    let size = (!packages.is_empty()).then(|| size_of(packages.get(platform), &own)).transpose().map_err(distrust)?;
    // Where a signature is needed, the registry's word alone puts no hash into the lock file.
    let reported = packages.into_values().filter(|_| !needs_signature).flat_map(|package| package.hashes).flatten();
    vouched.extend(reported.filter(|hash| is_known_kind(hash)));
    let url = http::resolve(&answer.url, &release.download_url)?;
    Ok(Some(Download { url, repository: None, expected: vec![own], size, vouched, trust }))
}

/// The size in this platform's entry of `packages`, which must describe the zip whose hash is `own`.
fn size_of(package: Option<&Described>, own: &str) -> Result<u64, String> {
    let package = package.ok_or("The registry's `packages` lacks this platform.")?;
    let mut of_zip = package.hashes.iter().flatten().filter(|hash| hash.starts_with("zh:")).peekable();
    if of_zip.peek().is_none() || of_zip.any(|hash| !hash.eq_ignore_ascii_case(own)) {
        return Err("The registry's `packages` does not have the checksum that it gives for this platform.".into());
    }
    Ok(package.package_size)
}

/// A line as `sha256sum` prints it, to a `zh:` hash and a file name.
fn checksum_line(line: &str) -> Option<(String, &str)> {
    let (digest, name) = line.trim().split_once(char::is_whitespace)?;
    let is_digest = digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest.then(|| (format!("zh:{}", digest.to_lowercase()), name.trim_start_matches([' ', '\t', '*'])))
}

fn check_protocols(source: &ProviderSource, version: &Version, protocols: &[String]) -> Result<(), Diagnostic> {
    if protocols.is_empty() || protocols.iter().any(|protocol| matches!(protocol.split('.').next(), Some("5" | "6"))) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{source}` {version} speaks only plugin protocol {}", protocols.join(" and ")))
        .help("ask for a version that speaks protocol 5 or 6"))
}
