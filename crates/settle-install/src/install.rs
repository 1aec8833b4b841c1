//! `init`: choosing a version of each provider, putting it in place, and locking it.

use std::cell::Cell;
use std::path::PathBuf;

use settle_address::ProviderSource;
use settle_config::{Version, VersionConstraint};
use settle_syntax::{Diagnostic, Diagnostics};

use crate::checksum::Checksums;
use crate::download::Download;
use crate::lock_file::{Entry, LockFile};
use crate::methods::{Method, Origin};
use crate::package::{Package, require_executable, unpacked_in};
use crate::parallel::{self, Reporter};
use crate::plugin_cache::Slot;
use crate::sources::{Offer, Sources};
use crate::{CliConfig, InstallFolders, InstallOptions, LOCK_FILE_NAME, Progress, Requirements};
use crate::{addresses, file_error, http, platform, plugins};

const HOW_TO_UPDATE: &str = "run `settle init` without `-lockfile=readonly`, and commit the lock file";

impl InstallFolders {
    /// Installs from the sources that the user's CLI configuration names.
    /// The lock file is written only if every provider could be installed.
    pub fn install(
        &self,
        config: &CliConfig,
        requirements: &Requirements,
        options: &InstallOptions,
        report: &mut dyn FnMut(Progress),
    ) -> Result<(), Diagnostics> {
        if options.upgrade && options.lock_is_read_only {
            let error = Diagnostic::error("`-upgrade` has to change the lock file, which is read-only");
            return Err(error.help("leave out `-upgrade` or `-lockfile=readonly`").into());
        }
        let plugin_dirs = options.plugin_dirs.iter().map(|folder| Origin::Folder(self.folder.join(folder)));
        let plugin_dirs: Vec<_> = plugin_dirs.map(Method::for_all).collect();
        let lock = &LockFile::read(&self.folder)?;
        let sources = &Sources::new(config, &plugin_dirs, &options.stop).preferring_folders(requirements, lock);
        let outcomes =
            parallel::map(&Vec::from_iter(plugins(requirements)), report, |(source, requirement), report| {
                let installer = Installer { folders: self, config, sources, lock, options, report };
                let outcome = installer.provider(&requirement.origin(source), &requirement.constraint());
                outcome.map_err(|error| requirement.explain(error))
            });
        let mut errors = Diagnostics::default();
        let updated: LockFile = outcomes.into_iter().filter_map(|outcome| errors.take(outcome)).flatten().collect();
        let is_unchanged = errors.into_result(&updated)?.pins_the_same_as(lock);
        let needs_tidying = || {
            (lock.has_untidy_hashes || names_terraforms_builds(requirements)) && !updated.is_written_in(&self.folder)
        };
        if is_unchanged && (options.lock_is_read_only || !needs_tidying()) {
            return Ok(());
        }
        if !options.lock_is_read_only {
            return Ok(self.save_lock_file(&updated, report)?);
        }
        if let Some(unused) = lock.missing_from(&updated) {
            let error =
                Diagnostic::error(format!("the lock file is read-only and has `{unused}`, which nothing needs"));
            return Err(error.help(HOW_TO_UPDATE).into());
        }
        report(Progress::LockFileOutdated);
        Ok(())
    }

    pub(crate) fn save_lock_file(&self, lock: &LockFile, report: &mut dyn FnMut(Progress)) -> Result<(), Diagnostic> {
        let is_new = !self.folder.join(LOCK_FILE_NAME).exists();
        lock.write(&self.folder)?;
        report(Progress::LockFileWritten { is_new });
        Ok(())
    }

    pub(crate) fn checksums(&self) -> Checksums<'_> {
        Checksums {
            cache_folder: self.cache_folder.as_deref(),
            data_folder: Some(&self.data_folder),
            is_installing: false,
        }
    }
}

/// OpenTofu then rewrites the lock file on every `init`, as it tries to move such an entry to its own host.
fn names_terraforms_builds(requirements: &Requirements) -> bool {
    let mut sources = requirements.iter().map(|(source, requirement)| requirement.origin(source));
    sources.any(|source| source.host_name() == ProviderSource::PUBLIC_HOSTS[1] && &*source.namespace == "hashicorp")
}

/// Reports a download once for each MiB.
pub fn meter<'a>(source: &'a ProviderSource, report: Reporter<'a>) -> impl Fn(u64, Option<u64>) + 'a {
    let reported = Cell::new(None);
    move |bytes, total| {
        if reported.replace(Some(bytes >> 20)) != Some(bytes >> 20) {
            report(Progress::Receiving { source: source.clone(), bytes, total });
        }
    }
}

struct Installer<'a> {
    folders: &'a InstallFolders,
    config: &'a CliConfig,
    sources: &'a Sources<'a>,
    lock: &'a LockFile,
    options: &'a InstallOptions,
    report: Reporter<'a>,
}

impl Installer<'_> {
    /// Installs a provider under the first of its addresses that has a package, and returns its lock entries.
    ///
    /// An entry under its other address is kept, and installed too if that can be done: the other engines
    /// want a package for every entry of the lock file.
    fn provider(
        &self,
        source: &ProviderSource,
        constraint: &VersionConstraint,
    ) -> Result<Vec<(ProviderSource, Entry)>, Diagnostic> {
        if let Some(folder) = self.config.dev_override(source) {
            (self.report)(Progress::Overridden { source: source.clone(), folder: folder.into() });
            let locked = |address| self.lock.get(&address).cloned().map(|entry| (address, entry));
            return Ok(addresses(source).into_iter().filter_map(locked).collect());
        }
        if self.options.lock_is_read_only && self.lock.pin(source).is_none() {
            return Err(not_locked(source));
        }
        let chosen = self.sources.choose(source, constraint, Some(self.lock).filter(|_| !self.options.upgrade))?;
        let (mut entries, mut is_installed) = (Vec::new(), false);
        for address in addresses(source) {
            let locked = self.lock.get(&address);
            if locked.is_none() && (is_installed || self.options.lock_is_read_only) {
                continue;
            }
            let kept = locked.filter(|_| is_installed && !self.options.upgrade);
            let version = kept.map_or(&chosen, |entry| &entry.version);
            let known_hashes = locked.filter(|entry| entry.version == *version).map(|entry| entry.hashes.clone());
            let constraints = constraint.to_string();
            let mut entry = Entry { version: version.clone(), constraints, hashes: known_hashes.unwrap_or_default() };
            if self.provide(source, &address, &mut entry)? {
                if locked.is_none() {
                    self.report_separate_entry(&address, version);
                }
                entries.push((address, entry));
                is_installed = true;
            } else if let Some(locked) = locked.filter(|it| is_installed || it.version == chosen) {
                entries.push((address, locked.clone()));
            }
        }
        match is_installed {
            true => Ok(entries),
            false if self.options.lock_is_read_only && self.lock.get(source).is_none() => Err(not_locked(source)),
            false => Err(self.sources.not_found(source, &format!(" in version {chosen} for {}", platform()))),
        }
    }

    /// Sees to it that a package which the entry accepts is in place, and adds its checksums. False if none is on offer.
    fn provide(
        &self,
        source: &ProviderSource,
        address: &ProviderSource,
        entry: &mut Entry,
    ) -> Result<bool, Diagnostic> {
        let version = entry.version.clone();
        if self.is_locked(&self.target(address, entry), entry) {
            (self.report)(Progress::AlreadyInstalled { source: address.clone(), version });
            return Ok(true);
        }
        let cached = self.sources.plugin_cache.map(|cache| unpacked_in(cache, address, &version));
        let is_usable = |folder: &&PathBuf| self.config.trusts_plugin_cache || self.is_locked(folder, entry);
        if let Some(folder) = cached.as_ref().filter(|folder| folder.is_dir()).filter(is_usable)
            && self.install_local(&Package::Folder(folder.clone()), address, entry)?
        {
            return Ok(true);
        }
        // Each place is asked only once those before it have failed. The cache knows the fewest checksums.
        let cache = self.sources.plugin_cache.map(|cache| Origin::Folder(cache.into()));
        let mut rejected = None;
        for origin in self.sources.origins(source, address).into_iter().chain(&cache) {
            for offer in self.sources.offers(origin, address, &version, &platform())? {
                let (is_installed, place) = match &offer {
                    Offer::Local(it) => (self.install_local(it, address, entry)?, it.path().display().to_string()),
                    Offer::Remote(it) => (self.install_remote(it, address, entry)?, http::shown(&it.url)),
                };
                if is_installed {
                    return Ok(true);
                }
                rejected.get_or_insert(place);
            }
        }
        rejected.map_or(Ok(false), |place| Err(mismatch(address, &version, &place)))
    }

    /// False if the lock file does not accept the package.
    fn install_local(
        &self,
        package: &Package,
        address: &ProviderSource,
        entry: &mut Entry,
    ) -> Result<bool, Diagnostic> {
        let (checksums, target) = (self.checksums(), self.target(address, entry));
        let staged = package.stage(&target).map_err(file_error("install", package.path()))?;
        let of_files = checksums.of_staged(&staged).map_err(file_error("read", package.path()))?;
        let of_zip = || if let Package::Zip(zip) = package { checksums.of_zip(zip).ok() } else { None };
        if !entry.accepts(&of_files) && !of_zip().is_some_and(|hash| entry.accepts(&hash)) {
            return Ok(false);
        }
        require_executable(&staged.folder(), &address.name, &package.path().display().to_string())?;
        staged.put_in_place().map_err(file_error("write", &target))?;
        entry.hashes.insert(of_files);
        let (source, version) = (address.clone(), entry.version.clone());
        (self.report)(Progress::Installed { source, version, from: package.path().into() });
        Ok(true)
    }

    /// False if the lock file does not accept the package.
    fn install_remote(
        &self,
        download: &Download,
        address: &ProviderSource,
        entry: &mut Entry,
    ) -> Result<bool, Diagnostic> {
        let (http, target) = (&self.sources.network.http, self.target(address, entry));
        let slot =
            self.sources.plugin_cache.map(|cache| Slot::claim(cache, address, &entry.version, http)).transpose()?;
        let place = slot.as_ref().map_or(&target, |slot| &slot.folder);
        // Another run may have fetched it while this one waited.
        if slot.is_some() && self.is_locked(place, entry) {
            return self.install_local(&Package::Folder(place.clone()), address, entry);
        }
        let checksums = self.checksums();
        let fetched = download.fetch(&self.sources.network, address, place, checksums, &meter(address, self.report))?;
        if !entry.accepts(&fetched.of_files) && !entry.accepts(&fetched.of_zip) {
            return Ok(false);
        }
        // Other projects may be running a cached copy, so a good one stays.
        if !checksums.of_folder(place).is_ok_and(|hash| hash == fetched.of_files) {
            fetched.staged.put_in_place().map_err(file_error("write", place))?;
        }
        if slot.is_some() {
            let link = Package::Folder(place.clone()).stage(&target);
            link.and_then(|link| link.put_in_place()).map_err(file_error("write", &target))?;
        }
        entry.hashes.extend(fetched.hashes);
        let (source, version, trust) = (address.clone(), entry.version.clone(), download.trust.clone());
        (self.report)(Progress::Downloaded { source, version, platform: platform(), trust });
        Ok(true)
    }

    fn is_locked(&self, folder: &std::path::Path, entry: &Entry) -> bool {
        !entry.hashes.is_empty() && self.checksums().of_folder(folder).is_ok_and(|it| entry.hashes.contains(&it))
    }

    fn checksums(&self) -> Checksums<'_> {
        Checksums { is_installing: true, ..self.folders.checksums() }
    }

    fn target(&self, address: &ProviderSource, entry: &Entry) -> PathBuf {
        self.folders.package_folder(address, &entry.version)
    }

    fn report_separate_entry(&self, address: &ProviderSource, version: &Version) {
        if let Some(beside) = addresses(address).into_iter().find(|other| self.lock.get(other).is_some()) {
            (self.report)(Progress::LockEntryAdded { source: address.clone(), version: version.clone(), beside });
        }
    }
}

fn not_locked(source: &ProviderSource) -> Diagnostic {
    Diagnostic::error(format!("the lock file is read-only and has no entry for `{source}`")).help(HOW_TO_UPDATE)
}

fn mismatch(address: &ProviderSource, version: &Version, place: &str) -> Diagnostic {
    let platform = platform();
    Diagnostic::error(format!("the package of `{address}` {version} matches no checksum in the lock file"))
        .detail(format!(
            "`{place}` has been altered, or the lock file has no checksum for {platform} in a form that fits it."
        ))
        .help(format!("if you trust the provider's source, run `settle providers lock -platform={platform}`"))
}
