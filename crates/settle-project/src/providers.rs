//! The providers of a run: the built-in one, and the plugins that `init` has put in place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use settle_address::ProviderSource;
use settle_config::{Config, is_query_file, provider_requirements};
use settle_engine::Catalog;
use settle_install::{InstallFolders, Installed, Requirements};
use settle_provider::{BuiltIn, PluginFactory, ProviderFactory, SchemaCache};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};

use crate::attendant::Attendant;
use crate::host::LocalHost;
use crate::root_folder::RootFolder;

pub type Factories = BTreeMap<ProviderSource, Arc<dyn ProviderFactory>>;

#[derive(Clone)]
pub struct Providers {
    pub factories: Factories,
    builds: Builds,
    installed: BTreeMap<ProviderSource, Installed>,
    cache_folder: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
struct Builds {
    working_folder: PathBuf,
    /// Each with the time at which it was written.
    executables: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Providers {
    /// Starts no process.
    pub fn installed(
        root: &RootFolder,
        config: &Config,
        state: &State,
        attendant: Option<&dyn Attendant>,
    ) -> Result<Self, Diagnostics> {
        Self::meeting(root, &requirements([config], state), attendant).map_err(|errors| errors.map(with_query_advice))
    }

    pub fn meeting(
        root: &RootFolder,
        requirements: &Requirements,
        attendant: Option<&dyn Attendant>,
    ) -> Result<Self, Diagnostics> {
        let folders = root.install_folders();
        let installed = folders.installed(requirements)?;
        for warning in installed.values().filter_map(override_warning) {
            match attendant {
                Some(attendant) => attendant.warn_at_once(warning),
                None => root.warnings.push(warning),
            }
        }
        let written = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let executables = installed.values().map(|it| (it.executable.clone(), written(&it.executable))).collect();
        let builds = Builds { working_folder: folders.folder.clone(), executables };
        Ok(Self { factories: factories(&folders, &installed), builds, installed, cache_folder: folders.cache_folder })
    }

    /// It is equal for two folders that have the same verified package, with the same leave to run it.
    pub fn fingerprint(&self, source: &ProviderSource) -> Option<String> {
        let Installed { fingerprint, executable, .. } = self.installed.get(source)?;
        let execute_bits = settle_sys::mode_of(&executable.metadata().ok()?) & 0o111;
        Some(format!("{} {execute_bits:o}", fingerprint.as_ref()?))
    }

    /// The same plugin, for processes that run in another folder.
    pub fn running_in(&self, source: &ProviderSource, folder: &Path) -> Option<Arc<dyn ProviderFactory>> {
        Some(plugin(self.installed.get(source)?, folder, self.cache_folder.as_deref()))
    }

    /// Whether both start the same programs in the same folder, so that either can stand in for the other.
    pub fn has_same_builds(&self, other: &Self) -> bool {
        self.builds == other.builds
    }

    /// The schemas alone, for showing values without an engine.
    pub async fn catalog(&self) -> Result<Catalog, Diagnostic> {
        let mut catalog = Catalog::default();
        for (source, factory) in &self.factories {
            let schemas = factory.schemas().await.map_err(|problem| {
                Diagnostic::error(problem.summary).detail(problem.detail).about(source).help("run `settle init` again")
            })?;
            catalog.0.insert(source.clone(), schemas);
        }
        Ok(catalog)
    }
}

/// Objects whose blocks are gone still need their providers, to be destroyed.
pub fn requirements<'a>(configs: impl IntoIterator<Item = &'a Config>, state: &State) -> Requirements {
    let mut all: Requirements =
        provider_requirements(configs).into_iter().map(|(source, it)| (source, it.into())).collect();
    for source in state.provider_sources() {
        all.entry(source).or_default();
    }
    all
}

/// `init` does not read query files, so it would not install what only they ask for.
fn with_query_advice(error: Diagnostic) -> Diagnostic {
    match error.span().is_some_and(|span| is_query_file(&span.file.name)) {
        true => error.help("add it to `required_providers` in a .tf file, and run `settle init`"),
        false => error,
    }
}

fn factories(folders: &InstallFolders, installed: &BTreeMap<ProviderSource, Installed>) -> Factories {
    let mut factories = Factories::new();
    factories.insert(ProviderSource::built_in(), Arc::new(BuiltIn::new(Arc::new(LocalHost))));
    for installed in installed.values() {
        factories.insert(installed.source.clone(), plugin(installed, &folders.folder, folders.cache_folder.as_deref()));
    }
    factories
}

fn plugin(installed: &Installed, folder: &Path, cache: Option<&Path>) -> Arc<dyn ProviderFactory> {
    let Installed { source, version, executable, fingerprint, stamp, is_dev_override, .. } = installed;
    let cache = cache.map(|folder| SchemaCache { folder: folder.to_owned(), package: fingerprint.clone().zip(*stamp) });
    let plugin = PluginFactory::new(executable.clone(), &source.name, version.to_string(), folder.to_owned(), cache);
    Arc::new(plugin.stateless(source.is_logical() && !is_dev_override))
}

fn override_warning(Installed { source, executable, is_dev_override, .. }: &Installed) -> Option<Diagnostic> {
    is_dev_override.then(|| {
        Diagnostic::warning(format!("a development build stands in for `{source}`"))
            .detail(format!(
                "`dev_overrides` leads to `{}`, which is not checked against the lock file.",
                executable.display()
            ))
            .help("remove the override from the CLI configuration before you work on a state that others use")
    })
}
