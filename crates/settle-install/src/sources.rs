//! The places that may have a provider's packages, taken together.

use std::collections::BTreeSet;
use std::path::Path;

use settle_address::ProviderSource;
use settle_config::{Version, VersionConstraint};
use settle_syntax::Diagnostic;
use tokio_util::sync::CancellationToken;

use crate::cli_config::CliConfig;
use crate::download::Download;
use crate::hosts::Network;
use crate::lock_file::LockFile;
use crate::methods::{Method, Origin};
use crate::package::{Package, platform};
use crate::signature::SignaturePolicy;
use crate::{Requirements, addresses, http, mirror, network_mirror, registry};

pub struct Sources<'a> {
    pub network: Network<'a>,
    pub plugin_cache: Option<&'a Path>,
    methods: &'a [Method],
    /// Without a `provider_installation` block, a provider that is in a local folder is never looked up elsewhere.
    prefers_folders: bool,
    /// The providers for which that is so.
    kept_to_folders: BTreeSet<ProviderSource>,
    signature_policy: SignaturePolicy,
}

pub enum Offer {
    Local(Package),
    Remote(Download),
}

impl<'a> Sources<'a> {
    /// `only`, if it has any methods, stands in place of the configuration's methods and plugin cache.
    pub fn new(config: &'a CliConfig, only: &'a [Method], stop: &CancellationToken) -> Self {
        Self {
            network: Network::new(config, stop),
            plugin_cache: config.plugin_cache.as_deref().filter(|_| only.is_empty()),
            methods: if only.is_empty() { &config.methods } else { only },
            prefers_folders: only.is_empty() && !config.has_installation_block,
            kept_to_folders: BTreeSet::new(),
            signature_policy: config.signature_policy,
        }
    }

    /// Finds the providers whose registry is not to be asked.
    ///
    /// OpenTofu does not see a package under the other public host, so that counts only if it can serve.
    pub fn preferring_folders(mut self, requirements: &Requirements, lock: &LockFile) -> Self {
        let methods = self.methods.iter().filter(|_| self.prefers_folders);
        let folders =
            methods.filter_map(|it| if let Origin::Folder(folder) = &it.origin { Some(folder) } else { None });
        for (source, requirement) in requirements {
            let (source, constraint) = (requirement.origin(source), requirement.constraint());
            let fits =
                |version: &Version| lock.pin(&source).map_or(constraint.allows(version), |it| it.version == *version);
            let can_serve = |folder: &Path| {
                let mut versions = addresses(&source).into_iter().flat_map(|it| versions_in(folder, &it)).flatten();
                lock.get(&source).is_none() && versions.any(|version| fits(&version))
            };
            if folders.clone().any(|folder| mirror::has_provider(folder, &source) || can_serve(folder)) {
                self.kept_to_folders.insert(source);
            }
        }
        self
    }

    /// The version in the lock file, if `lock` is given and has one.
    pub fn choose(
        &self,
        source: &ProviderSource,
        constraint: &VersionConstraint,
        lock: Option<&LockFile>,
    ) -> Result<Version, Diagnostic> {
        match lock.and_then(|lock| lock.pin(source)) {
            Some(entry) => entry.check_against(source, constraint).map(|()| entry.version.clone()),
            None => self.newest(source, constraint),
        }
    }

    /// The newest version that is allowed, under the first address that has any.
    fn newest(&self, source: &ProviderSource, constraint: &VersionConstraint) -> Result<Version, Diagnostic> {
        let addresses = addresses(source);
        let offered = addresses.iter().map(|address| self.versions(source, address));
        // What happens to be cached does not outbid what is on offer.
        let cached = self.plugin_cache.iter().flat_map(|cache| addresses.iter().map(|it| versions_in(cache, it)));
        let mut seen = BTreeSet::new();
        for versions in offered.chain(cached) {
            seen.extend(versions?);
            if let Some(newest) = seen.iter().rfind(|version| constraint.allows(version)) {
                return Ok(newest.clone());
            }
        }
        let wanted =
            if constraint.is_empty() { String::new() } else { format!(" in a version that fits `{constraint}`") };
        let mut error = self.not_found(source, &wanted);
        if !seen.is_empty() {
            let latest: Vec<_> = seen.iter().skip(seen.len().saturating_sub(10)).map(Version::to_string).collect();
            error.detail += &format!("\nThe latest versions there are {}.", latest.join(", "));
        }
        Err(error)
    }

    fn versions(&self, source: &ProviderSource, address: &ProviderSource) -> Result<Vec<Version>, Diagnostic> {
        let mut versions = Vec::new();
        for origin in self.origins(source, address) {
            versions.extend(match origin {
                Origin::Folder(folder) => versions_in(folder, address)?,
                Origin::Registry => registry::versions(&self.network, address)?,
                Origin::NetworkMirror { base, .. } => network_mirror::versions(&self.network, base, address)?,
                Origin::OciMirror(mirror) => mirror.versions(&self.network, address)?,
            });
        }
        Ok(versions)
    }

    /// The places to ask for `source` under one of its addresses, the most preferred first.
    ///
    /// The registry of the other public host is not among them: its builds are for the other engine. Nor is an OCI
    /// mirror asked for that host, as it may have one repository for both.
    pub fn origins(&self, source: &ProviderSource, address: &ProviderSource) -> Vec<&Origin> {
        let origins = self.methods.iter().filter(|method| method.admits(address)).map(|method| &method.origin);
        let is_own_host = address.host_name() == source.host_name();
        let is_asked = |origin: &&Origin| match origin {
            Origin::Registry => is_own_host && !self.kept_to_folders.contains(source),
            Origin::OciMirror(_) => is_own_host,
            Origin::Folder(_) | Origin::NetworkMirror { .. } => true,
        };
        origins.filter(is_asked).collect()
    }

    /// What one place has of one version for one platform, the most preferred first.
    pub fn offers(
        &self,
        origin: &Origin,
        address: &ProviderSource,
        version: &Version,
        platform: &str,
    ) -> Result<Vec<Offer>, Diagnostic> {
        let download = match origin {
            Origin::Folder(folder) => {
                let packages = mirror::packages(folder, address, platform)?.into_iter();
                return Ok(packages
                    .filter(|(it, _)| it == version)
                    .map(|(_, package)| Offer::Local(package))
                    .collect());
            }
            Origin::Registry => registry::package(&self.network, address, version, platform, self.signature_policy),
            Origin::NetworkMirror { base, trusts_all_hashes } => {
                network_mirror::package(&self.network, base, address, version, platform, *trusts_all_hashes)
            }
            Origin::OciMirror(mirror) => mirror.package(&self.network, address, version, platform),
        };
        Ok(download?.map(Offer::Remote).into_iter().collect())
    }

    /// `wanted` goes on from the provider's name, to say which packages would do.
    pub fn not_found(&self, source: &ProviderSource, wanted: &str) -> Diagnostic {
        let places = addresses(source).into_iter().flat_map(|address| self.origins(source, &address));
        let places = places.map(|origin| match origin {
            Origin::Folder(folder) => folder.display().to_string(),
            Origin::Registry => format!("the registry at {}", source.host_name()),
            Origin::NetworkMirror { base, .. } => http::shown(base),
            Origin::OciMirror(mirror) => {
                mirror.repository_of(source).map_or_else(|it| it.summary, |it| format!("oci://{it}"))
            }
        });
        let searched: BTreeSet<_> = places.map(|place| format!("\n  {place}")).collect();
        let detail = match searched.is_empty() {
            true => "No method in `provider_installation` of the CLI configuration includes this provider.".into(),
            false => format!("settle looked in:{}", String::from_iter(searched)),
        };
        Diagnostic::error(format!("no source has the provider `{source}`{wanted}"))
            .detail(detail)
            .help("check `source` and `version` in `required_providers`, in every module that uses the provider")
    }
}

fn versions_in(folder: &Path, address: &ProviderSource) -> Result<Vec<Version>, Diagnostic> {
    Ok(mirror::packages(folder, address, &platform())?.into_iter().map(|(version, _)| version).collect())
}
