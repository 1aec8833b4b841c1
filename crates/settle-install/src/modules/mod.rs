//! Modules from elsewhere: installing them while the configuration is loaded, and finding them afterwards.

mod archive_checksum;
mod bucket;
mod fetch;
mod manifest;
mod referral;
mod registry;
mod repository;
mod source;
mod starter;
mod subfolder;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use settle_config::{Files, Folder, LooseConstraint, LooseVersion, ModuleRequest};
use settle_syntax::{Diagnostic, SourceFile};

use self::fetch::Place;
use self::manifest::{Manifest, Record};
use self::registry::Release;
use self::source::{Package, RegistryModule, Source};
use crate::hosts::Network;
use crate::package::Staged;
use crate::tree::copy_tree;
use crate::{CliConfig, InstallFolders, InstallOptions, Progress, file_error};

impl InstallFolders {
    /// The files of the root module, and of the modules that are installed for it.
    pub fn files(&self) -> impl Files + use<> {
        let (folders, manifest) = (self.clone(), OnceCell::new());
        let locate =
            move |request: &ModuleRequest| manifest.get_or_init(|| Manifest::read(&folders)).folder(&folders, request);
        WithModules { folder: Folder(self.folder.clone()), locate }
    }
}

struct WithModules<F> {
    folder: Folder,
    locate: F,
}

impl<F: Fn(&ModuleRequest) -> Result<String, Diagnostic>> Files for WithModules<F> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.folder.list(folder)
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        self.folder.read(path)
    }

    fn installed_module(&self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        (self.locate)(request)
    }

    fn root(&self) -> PathBuf {
        self.folder.root()
    }
}

/// Only a loaded module tells what it calls, so modules are installed as the loader asks for them.
pub struct ModuleInstaller<'a> {
    folders: &'a InstallFolders,
    network: Network<'a>,
    upgrade: bool,
    report: &'a dyn Fn(Progress),
    manifest: Manifest,
    /// By module address.
    releases: BTreeMap<String, Vec<Release>>,
    /// Each package is fetched once in a run, and copied for further calls.
    fetched: Vec<(Place, PathBuf)>,
}

impl<'a> ModuleInstaller<'a> {
    pub fn new(
        folders: &'a InstallFolders,
        config: &'a CliConfig,
        options: &InstallOptions,
        report: &'a dyn Fn(Progress),
    ) -> Self {
        let (network, manifest) = (Network::new(config, &options.stop), Manifest::read(folders));
        Self {
            folders,
            network,
            upgrade: options.upgrade,
            report,
            manifest,
            releases: BTreeMap::new(),
            fetched: Vec::new(),
        }
    }

    /// Load the configuration from these, and then call [`InstallFolders::record_modules`].
    pub fn into_files(self) -> impl Files + use<'a> {
        let (folder, installer) = (Folder(self.folders.folder.clone()), RefCell::new(self));
        WithModules { folder, locate: move |request: &ModuleRequest| installer.borrow_mut().provide(request) }
    }

    fn provide(&mut self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        if let Some(folder) = self.manifest.folder(self.folders, request).ok().filter(|_| !self.upgrade) {
            return Ok(folder);
        }
        let source = Source::parse(request.source)?;
        let (place, base, version) = match &source.package {
            Package::Registry(module) => self.ask_registry(module, request.version)?,
            Package::Remote(remote) if request.version.is_none() => {
                (Place::Source(remote.clone()), String::new(), None)
            }
            Package::Remote(_) => {
                let error = Diagnostic::error("only a module from a registry has versions");
                return Err(error.help("remove `version`; in a git source, name a tag with `?ref=`"));
            }
        };
        let (path, key) = (request.path.clone(), manifest::key(request.path));
        (self.report)(Progress::FetchingModule { path, source: source.shown(), version: version.clone() });
        let target = self.folders.data_folder.join("modules").join(&key);
        let staged = self.stage(&place, &target)?;
        let within = subfolder::find(&staged.folder(), &format!("{base}/{}", source.within))?;

        // If the run dies from here on, no record may describe the folder wrongly.
        if self.manifest.forget(&key) {
            self.manifest.write()?;
        }
        staged.put_in_place().map_err(file_error("write", &target))?;
        let folder: PathBuf =
            target.strip_prefix(&self.folders.folder).unwrap_or(&target).join(within).components().collect();
        let (dir, version) = (settle_sys::paths::slashed(&folder), version.map(|version| version.to_string()));
        self.manifest
            .records
            .insert(key.clone(), Record { key, source: source.to_string(), version, dir: dir.clone() });
        self.manifest.write()?;
        self.fetched.push((place, target));
        Ok(dir)
    }

    fn ask_registry(
        &mut self,
        module: &RegistryModule,
        wanted: Option<&LooseConstraint>,
    ) -> Result<(Place, String, Option<LooseVersion>), Diagnostic> {
        let address = module.to_string();
        if !self.releases.contains_key(&address) {
            self.releases.insert(address.clone(), registry::releases(&self.network, module)?);
        }
        let wanted = wanted.cloned().unwrap_or_default();
        let release = registry::newest(&self.releases[&address], module, &wanted)?;
        let (place, within) = registry::locate(&self.network, module, &release)?;
        Ok((place, within, Some(release.version)))
    }

    fn stage(&self, place: &Place, target: &Path) -> Result<Staged, Diagnostic> {
        let staged = Staged::beside(target).map_err(file_error("write", target))?;
        // A link may be a junction, which cannot be copied.
        match self.fetched.iter().find(|(fetched, copy)| fetched == place && !copy.is_symlink()) {
            Some((_, copy)) => copy_tree(copy, &staged.folder()).map_err(file_error("copy", copy))?,
            None => fetch::package(&self.network, place, &self.folders.folder, &staged)?,
        }
        Ok(staged)
    }
}
