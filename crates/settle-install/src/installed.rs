//! Every command but `init`: finding the providers that are in place, and checking them against the lock file.

use std::collections::BTreeMap;
use std::path::Path;

use settle_address::ProviderSource;
use settle_config::VersionConstraint;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_sys::Stamp;

use crate::lock_file::LockFile;
use crate::package::executable_in;
use crate::{CliConfig, InstallFolders, Installed, Requirements, addresses, file_error, parallel, plugins};

impl InstallFolders {
    /// Leaves out the built-in provider, and reads nothing if no other is required.
    pub fn installed(&self, requirements: &Requirements) -> Result<BTreeMap<ProviderSource, Installed>, Diagnostics> {
        if plugins(requirements).next().is_none() {
            return Ok(BTreeMap::new());
        }
        self.installed_with(&CliConfig::from_environment(self)?, requirements)
    }

    pub fn installed_with(
        &self,
        config: &CliConfig,
        requirements: &Requirements,
    ) -> Result<BTreeMap<ProviderSource, Installed>, Diagnostics> {
        let lock = LockFile::read(&self.folder)?;
        let (mut found, mut errors) = (BTreeMap::new(), Diagnostics::default());
        let wanted = Vec::from_iter(plugins(requirements));
        let results = parallel::map(&wanted, &mut drop, |(source, requirement), _| match config.dev_override(source) {
            Some(folder) => overridden(source, folder),
            None => self.find(source, &requirement.constraint(), &lock),
        });
        for ((source, requirement), result) in wanted.into_iter().zip(results) {
            let installed = errors.take(result.map_err(|error| requirement.explain(error)));
            found.extend(installed.map(|installed| (source.clone(), installed)));
        }
        errors.into_result(found)
    }

    fn find(
        &self,
        source: &ProviderSource,
        constraint: &VersionConstraint,
        lock: &LockFile,
    ) -> Result<Installed, Diagnostic> {
        let needs_init = |summary: String| Diagnostic::error(summary).help("run `settle init`");
        let pin = lock.pin(source).ok_or_else(|| needs_init(format!("the provider `{source}` is not installed")))?;
        pin.check_against(source, constraint)?;
        let version = pin.version.clone();
        for address in addresses(source) {
            let folder = self.package_folder(&address, &version);
            let entry = lock.get(&address).filter(|entry| entry.version == version);
            let Some((entry, executable)) = entry.zip(executable_in(&folder, &source.name)) else { continue };
            let stamp = Stamp::of(&executable).ok();
            let checksum = self.checksums().of_folder(&folder).map_err(file_error("read", &folder))?;
            if !entry.accepts(&checksum) {
                let summary = format!("the installed `{address}` {version} matches no checksum in the lock file");
                let error = Diagnostic::error(summary).detail(format!("It is in `{}`.", folder.display()));
                return Err(error.help("run `settle init`, without `-lockfile=readonly`"));
            }
            let fingerprint = Some(checksum);
            return Ok(Installed { source: address, version, executable, is_dev_override: false, fingerprint, stamp });
        }
        Err(needs_init(format!("version {version} of the provider `{source}` is not installed")))
    }
}

fn overridden(source: &ProviderSource, folder: &Path) -> Result<Installed, Diagnostic> {
    let executable = executable_in(folder, &source.name).ok_or_else(|| {
        Diagnostic::error(format!("`{}` holds no `terraform-provider-{}`", folder.display(), source.name))
            .detail(format!("`dev_overrides` in the CLI configuration names that folder for `{source}`."))
            .help("build the provider there, or remove the override")
    })?;
    let version = "0.0.0".parse()?;
    Ok(Installed { source: source.clone(), version, executable, is_dev_override: true, fingerprint: None, stamp: None })
}
