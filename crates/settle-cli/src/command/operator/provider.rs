//! The operator's one provider, installed as `init` would install it.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use settle_backend::file_error;
use settle_install::{CliConfig, InstallFolders, InstallOptions, Installed, Progress, Requirement, Requirements};
use settle_project::LocalHost;
use settle_provider::{BuiltIn, PluginFactory, ProviderFactory, SchemaCache};
use settle_syntax::{Diagnostic, Diagnostics, SourceFile, Span};

use crate::arguments::ChosenProvider;
use crate::command::context::Context;

pub struct Provider {
    pub factory: Arc<dyn ProviderFactory>,
    /// A value of `-provider` that gives this very version again.
    pub pinned: String,
}

/// `tell` gets a line for each step. What is installed is used again, for as long as the version allows it.
pub fn install(context: &Context, chosen: &ChosenProvider, tell: &dyn Fn(&str)) -> Result<Provider, Diagnostics> {
    if chosen.source.is_built_in() {
        let factory = Arc::new(BuiltIn::new(Arc::new(LocalHost)));
        return Ok(Provider { factory, pinned: chosen.text.clone() });
    }
    // A project of its own, so that the lock file of a configuration in the working folder is left alone.
    let outer = context.root.install_folders();
    let folder = outer.data_folder.join("operator").join(chosen.source.to_string());
    let folders = InstallFolders { data_folder: folder.clone(), folder, ..outer };
    let installed = tokio::task::block_in_place(|| put_in_place(context, &folders, chosen, tell));
    let installed = installed.map_err(|errors| errors.map(about_the_flag))?;
    let Installed { source, version, executable, is_dev_override, fingerprint, stamp } = installed;
    let typed_source = chosen.text.split('@').next().unwrap_or_default();
    let pinned = if is_dev_override { chosen.text.clone() } else { format!("{typed_source}@{version}") };
    if is_dev_override {
        tell(&format!("A development build stands in for {source}: {}", executable.display()));
    }
    let (version, folder) = (version.to_string(), context.root.path.clone());
    let cache = folders.cache_folder.map(|folder| SchemaCache { folder, package: fingerprint.zip(stamp) });
    let factory = PluginFactory::new(executable, &source.name, version, folder, cache);
    Ok(Provider { factory: Arc::new(factory), pinned })
}

fn put_in_place(
    context: &Context,
    folders: &InstallFolders,
    chosen: &ChosenProvider,
    tell: &dyn Fn(&str),
) -> Result<Installed, Diagnostics> {
    let flag = SourceFile::new("the command line", format!("-provider={}", chosen.text));
    let span = Span::new(&flag, 0..flag.text.len());
    let requirement = Requirement { versions: Vec::from_iter(chosen.version.clone()), span: Some(span) };
    let requirements = Requirements::from([(chosen.source.clone(), requirement)]);
    let config = CliConfig::from_environment(&context.root.install_folders())?;
    let _turn = wait_for_turn(&folders.folder)?;
    let mut installed = folders.installed_with(&config, &requirements).or_else(|_| {
        let options = InstallOptions { upgrade: true, stop: context.root.stop.clone(), ..InstallOptions::default() };
        folders.install(&config, &requirements, &options, &mut |step| match step {
            Progress::Receiving { .. } | Progress::LockFileWritten { .. } => {}
            step => tell(&step.to_string()),
        })?;
        folders.installed_with(&config, &requirements)
    })?;
    let missing = || Diagnostic::error(format!("the provider `{}` was not installed", chosen.source));
    Ok(installed.remove(&chosen.source).ok_or_else(missing)?)
}

/// The installer's advice is for a configuration, and here there is none.
fn about_the_flag(error: Diagnostic) -> Diagnostic {
    match &error.help {
        Some(help) if help.contains("required_providers") => error.help("check the source and version in `-provider`"),
        _ => error,
    }
}

/// Replicas on one machine may start in one folder at once.
fn wait_for_turn(folder: &Path) -> Result<File, Diagnostic> {
    let locked = fs::create_dir_all(folder).and_then(|()| File::open(folder)).and_then(|it| it.lock().map(|()| it));
    locked.map_err(|error| {
        file_error("install the provider in", folder, &error).help("work in a writable folder, or set TF_DATA_DIR")
    })
}
