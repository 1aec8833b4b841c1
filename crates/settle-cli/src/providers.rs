//! The providers of a run: the built-in one, and the plugins that `init` has put in place.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use settle_address::ProviderSource;
use settle_config::Config;
use settle_engine::Catalog;
use settle_install::{InstallFolders, Installed, Requirements};
use settle_provider::{BuiltIn, PluginFactory, ProviderFactory};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics, Severity};

use crate::host::LocalHost;
use crate::terminal::Terminal;
use crate::view::diagnostic;

pub type Factories = BTreeMap<ProviderSource, Arc<dyn ProviderFactory>>;

/// Objects whose blocks are gone still need their providers, to be destroyed.
pub fn requirements(config: &Config, state: &State) -> Requirements {
    let mut all: Requirements =
        config.provider_requirements().into_iter().map(|(source, it)| (source, it.into())).collect();
    for source in state.provider_sources() {
        all.entry(source).or_default();
    }
    all
}

pub fn installed(folders: &InstallFolders, config: &Config, state: &State) -> Result<Factories, Diagnostics> {
    let installed = folders.installed(&requirements(config, state))?;
    // These go to standard error at once, since they bear on whatever the command prints after them.
    for warning in installed.values().filter_map(override_warning) {
        Terminal::new(false).print_error(&diagnostic::of_severity(&warning.into(), Severity::Warning, false));
    }
    Ok(factories(folders, installed))
}

pub fn factories(folders: &InstallFolders, installed: BTreeMap<ProviderSource, Installed>) -> Factories {
    let mut factories = Factories::new();
    factories.insert(ProviderSource::built_in(), Arc::new(BuiltIn::new(Arc::new(LocalHost))));
    for Installed { source, version, executable, .. } in installed.into_values() {
        let (folder, cache) = (folders.folder.clone(), folders.cache_folder.clone());
        let plugin = PluginFactory::new(executable, &source.name, version.to_string(), folder, cache);
        factories.insert(source, Arc::new(plugin));
    }
    factories
}

pub fn override_warning(Installed { source, executable, is_dev_override, .. }: &Installed) -> Option<Diagnostic> {
    is_dev_override.then(|| {
        Diagnostic::warning(format!("a development build stands in for `{source}`"))
            .detail(format!(
                "`dev_overrides` leads to `{}`, which is not checked against the lock file.",
                executable.display()
            ))
            .help("remove the override from the CLI configuration before you work on a state that others use")
    })
}

/// The schemas alone, for showing values without an engine.
pub async fn catalog(factories: &Factories) -> Result<Catalog, Diagnostic> {
    let mut catalog = Catalog::default();
    for (source, factory) in factories {
        let schemas = factory.schemas().await.map_err(|problem| {
            Diagnostic::error(problem.summary).detail(problem.detail).about(source).help("run `settle init` again")
        })?;
        catalog.0.insert(source.clone(), schemas);
    }
    Ok(catalog)
}

/// Where checksums and schemas are remembered.
pub fn cache_folder() -> Option<PathBuf> {
    let configured = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(configured.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("settle"))
}
