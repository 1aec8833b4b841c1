//! `settle get`, which is also the first step of `init`.

use std::cell::OnceCell;

use settle_config::{Config, Variable};
use settle_install::{CliConfig, InstallOptions, ModuleInstaller};
use settle_syntax::Diagnostics;

use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};

pub fn run(context: &Context, upgrade: bool) -> CommandResult {
    let options = InstallOptions { upgrade, stop: context.root.stop.clone(), ..Default::default() };
    let config = install(context, &CliConfig::from_environment(&context.root.install_folders())?, &options)?;
    context.root.install_folders().record_modules(&config)?;
    Ok(Exit::Success)
}

/// Loads the configuration, and fetches the modules that it lacks on the way.
pub fn install(context: &Context, settings: &CliConfig, options: &InstallOptions) -> Result<Config, Diagnostics> {
    let (folders, heading) = (context.root.install_folders(), OnceCell::new());
    let report = |step| {
        heading.get_or_init(|| context.terminal.print("Initializing modules...\n"));
        context.terminal.print(&format!("- {step}\n"));
    };
    let assignments = context.root.assignments()?;
    let inputs = |variable: &Variable| assignments.value(variable);
    tokio::task::block_in_place(|| {
        context.root.load(&ModuleInstaller::new(&folders, settings, options, &report).into_files(), &inputs)
    })
}
