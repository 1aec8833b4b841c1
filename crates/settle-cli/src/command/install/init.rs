//! `settle init`

use settle_install::{CliConfig, InstallOptions, ModuleInstaller};
use settle_project::providers;
use settle_state::State;
use settle_syntax::Diagnostics;

use super::{modules, progress};
use crate::arguments::InitFlags;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::{backend, test};
use crate::style::{GREEN, paint};

pub async fn run(context: &Context, flags: &InitFlags) -> CommandResult {
    let folders = context.root.install_folders();
    let settings = CliConfig::from_environment(&folders)?;
    let options = InstallOptions {
        plugin_dirs: flags.plugin_dir.clone(),
        upgrade: flags.upgrade,
        lock_is_read_only: flags.lockfile.is_some(),
        stop: context.root.stop.clone(),
    };
    let starter = flags.from_module.as_deref().filter(|source| !source.is_empty());
    if let Some(source) = starter {
        let report = |step| context.terminal.print(&format!("{step}...\n"));
        tokio::task::block_in_place(|| {
            ModuleInstaller::new(&folders, &settings, &options, &report).copy_into_root(source)
        })?;
    }
    // As in OpenTofu, a copy comes with its modules even under `-get=false`.
    let (config, tests) = match flags.get || starter.is_some() {
        true => modules::install(context, &settings, &options, &flags.test_folder)?,
        false => test::with_config(context, &flags.test_folder)?,
    };
    folders.record_modules(&config, &tests.modules()?)?;
    backend::init(context, &config, &flags.backend).await?;
    let state = if flags.backend.backend { context.read_state(&config).await? } else { State::default() };
    if config.files.is_empty() && tests.files().len() == 0 && state.objects.is_empty() {
        context.terminal.print("This folder has no configuration files, so there is nothing to install.\n");
        return Ok(Exit::Success);
    }
    context.terminal.print("Initializing providers...\n");
    let requirements = providers::requirements(tests.configs().chain([&config]), &state);
    progress::shown(&context.terminal, |report| folders.install(&settings, &requirements, &options, report))?;
    context.report(Diagnostics::default());
    context.terminal.print(&format!("\n{}\n", paint(GREEN.bold(), "settle has been successfully initialized!")));
    Ok(Exit::Success)
}
