//! Fetching providers for any platform without installing them: to lock their checksums, or to fill a mirror.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use settle_address::ProviderSource;
use settle_config::Version;
use settle_syntax::{Diagnostic, Diagnostics};
use tokio_util::sync::CancellationToken;

use crate::checksum::Checksums;
use crate::download::{Download, Fetched};
use crate::install::meter;
use crate::lock_file::{Entry, LockFile};
use crate::methods::{Method, Origin};
use crate::network_mirror::{self, Archive, Release};
use crate::package::EXECUTABLE_PREFIX;
use crate::parallel::{self, Reporter};
use crate::sources::{Offer, Sources};
use crate::{
    CliConfig, InstallFolders, Progress, Requirement, Requirements, file_error, platform, plugins, write_atomically,
};

/// Packages come from each provider's own registry unless a mirror is given here, whatever the CLI configuration says.
#[derive(Clone, Debug, Default)]
pub struct PlatformOptions {
    /// Such as `linux_amd64`. With none, this machine's.
    pub platforms: Vec<String>,
    pub folder_mirror: Option<PathBuf>,
    pub network_mirror: Option<String>,
    /// Takes the newest versions allowed, whatever the lock file says.
    pub ignores_lock_file: bool,
    pub stop: CancellationToken,
}

impl InstallFolders {
    /// Adds checksums to the lock file, and leaves the entries of other providers alone.
    pub fn lock_providers(
        &self,
        config: &CliConfig,
        requirements: &Requirements,
        options: &PlatformOptions,
        report: &mut dyn FnMut(Progress),
    ) -> Result<(), Diagnostics> {
        let before = LockFile::read(&self.folder)?;
        let entries = self.for_each_provider(config, requirements, options, report, |job| {
            let scratch = tempfile::tempdir().map_err(file_error("write", &std::env::temp_dir()))?;
            let hashes = before.get(&job.source).map(|entry| entry.hashes.clone()).unwrap_or_default();
            let constraints = job.requirement.constraint().to_string();
            let mut entry = Entry { version: job.version.clone(), constraints, hashes };
            for platform in job.platforms {
                let target = scratch.path().join(platform);
                match job.offer(platform)? {
                    Offer::Remote(download) => entry.hashes.extend(job.fetch(&download, platform, &target)?.hashes),
                    Offer::Local(package) => {
                        let hash = package.stage(&target).and_then(|it| self.checksums().of_staged(&it));
                        entry.hashes.insert(hash.map_err(file_error("read", package.path()))?);
                    }
                }
            }
            Ok((job.source.clone(), entry))
        })?;
        let mut after = before.clone();
        entries.into_iter().for_each(|(address, entry)| after.insert(&address, entry));
        if !after.is_written_in(&self.folder) {
            self.save_lock_file(&after, report)?;
        }
        Ok(())
    }

    /// Fills a folder that serves as a filesystem mirror, and behind a web server as a network mirror.
    pub fn mirror_providers(
        &self,
        config: &CliConfig,
        requirements: &Requirements,
        options: &PlatformOptions,
        mirror: &Path,
        report: &mut dyn FnMut(Progress),
    ) -> Result<(), Diagnostics> {
        let copy = |job: &Job| {
            let folder = self.folder.join(mirror).join(job.source.to_string());
            let listing = folder.join(format!("{}.json", job.version));
            let known = fs::read(&listing).ok().and_then(|json| serde_json::from_slice(&json).ok());
            let mut release: Release = known.unwrap_or_default();
            for platform in job.platforms {
                let Offer::Remote(download) = job.offer(platform)? else { continue };
                let name = format!("{EXECUTABLE_PREFIX}{}_{}_{platform}.zip", job.source.name, job.version);
                let path = folder.join(&name);
                let fetched = job.fetch(&download, platform, &path)?;
                settle_sys::rename_new(&fetched.staged.archive(), &path).map_err(file_error("write", &path))?;
                release.archives.insert(platform.clone(), Archive { hashes: Some(vec![fetched.of_files]), url: name });
            }
            write_json(&listing, &json!(release))?;
            write_index(&folder)
        };
        self.for_each_provider(config, requirements, options, report, copy).map(drop)
    }

    fn for_each_provider<T: Send + Sync>(
        &self,
        config: &CliConfig,
        requirements: &Requirements,
        options: &PlatformOptions,
        report: &mut dyn FnMut(Progress),
        work: impl Fn(&Job) -> Result<T, Diagnostic> + Sync,
    ) -> Result<Vec<T>, Diagnostics> {
        let origin = match (&options.folder_mirror, &options.network_mirror) {
            (Some(folder), _) => Origin::Folder(self.folder.join(folder)),
            (_, Some(url)) => Origin::NetworkMirror { base: network_mirror::base_url(url)?, trusts_all_hashes: false },
            _ => Origin::Registry,
        };
        options.platforms.iter().try_for_each(|platform| check_platform(platform))?;
        let platforms = &if options.platforms.is_empty() { vec![platform()] } else { options.platforms.clone() };
        let methods = [Method::for_all(origin)];
        let lock = (!options.ignores_lock_file).then(|| LockFile::read(&self.folder)).transpose()?;
        let (sources, origin) = (&Sources::new(config, &methods, &options.stop), &methods[0].origin);
        let outcomes =
            parallel::map(&Vec::from_iter(plugins(requirements)), report, |(source, requirement), report| {
                let source = requirement.origin(source);
                let version = sources.choose(&source, &requirement.constraint(), lock.as_ref());
                version
                    .and_then(|version| work(&Job { source, requirement, version, platforms, sources, origin, report }))
                    .map_err(|error| requirement.explain(error))
            });
        let mut errors = Diagnostics::default();
        let results = outcomes.into_iter().filter_map(|outcome| errors.take(outcome)).collect();
        errors.into_result(results)
    }
}

/// The work on one provider.
struct Job<'a> {
    source: ProviderSource,
    requirement: &'a Requirement,
    version: Version,
    platforms: &'a [String],
    sources: &'a Sources<'a>,
    origin: &'a Origin,
    report: Reporter<'a>,
}

impl Job<'_> {
    fn offer(&self, platform: &str) -> Result<Offer, Diagnostic> {
        let offer = self.sources.offers(self.origin, &self.source, &self.version, platform)?.into_iter().next();
        offer.ok_or_else(|| {
            self.sources.not_found(&self.source, &format!(" in version {} for {platform}", self.version))
        })
    }

    fn fetch(&self, download: &Download, platform: &str, target: &Path) -> Result<Fetched, Diagnostic> {
        let meter = meter(&self.source, self.report);
        let fetched = download.fetch(&self.sources.network, &self.source, target, Checksums::default(), &meter)?;
        let (source, version, trust) = (self.source.clone(), self.version.clone(), download.trust.clone());
        (self.report)(Progress::Downloaded { source, version, platform: platform.into(), trust });
        Ok(fetched)
    }
}

fn check_platform(platform: &str) -> Result<(), Diagnostic> {
    let is_word = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if platform.split_once('_').is_some_and(|(system, processor)| is_word(system) && is_word(processor)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{platform}` is not a platform")).help("write it like `linux_amd64`"))
}

/// Lists every version that the folder describes, including those of earlier runs.
fn write_index(folder: &Path) -> Result<(), Diagnostic> {
    let names = folder.read_dir().map_err(file_error("list", folder))?.flatten().map(|entry| entry.file_name());
    let versions = names.filter_map(|name| name.to_str()?.strip_suffix(".json")?.parse::<Version>().ok());
    let versions: BTreeMap<_, _> = versions.map(|version| (version.to_string(), json!({}))).collect();
    write_json(&folder.join("index.json"), &json!({ "versions": versions }))
}

fn write_json(path: &Path, document: &serde_json::Value) -> Result<(), Diagnostic> {
    write_atomically(path, format!("{document:#}").as_bytes()).map_err(file_error("write", path))
}
