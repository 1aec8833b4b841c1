//! `settle get`, which is also the first step of `init`.

use std::cell::OnceCell;

use settle_config::{Config, Variable};
use settle_install::{CliConfig, InstallOptions, ModuleInstaller};
use settle_suite::Tests;
use settle_syntax::Diagnostics;

use crate::arguments::TestFolder;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::test;

pub fn run(context: &Context, upgrade: bool, test_folder: &TestFolder) -> CommandResult {
    let options = InstallOptions { upgrade, stop: context.root.stop.clone(), ..Default::default() };
    let settings = CliConfig::from_environment(&context.root.install_folders())?;
    let (config, tests) = install(context, &settings, &options, test_folder)?;
    context.root.install_folders().record_modules(&config, &tests.modules()?)?;
    Ok(Exit::Success)
}

/// Loads the configuration and its tests, and fetches the modules that they lack on the way.
pub fn install(
    context: &Context,
    settings: &CliConfig,
    options: &InstallOptions,
    test_folder: &TestFolder,
) -> Result<(Config, Tests), Diagnostics> {
    let (folders, heading) = (context.root.install_folders(), OnceCell::new());
    let report = |step| {
        heading.get_or_init(|| context.terminal.print("Initializing modules...\n"));
        context.terminal.print(&format!("- {step}\n"));
    };
    let assignments = context.root.assignments()?;
    let inputs = |variable: &Variable| assignments.value(variable);
    tokio::task::block_in_place(|| {
        let files = ModuleInstaller::new(&folders, settings, options, &report).into_files();
        let config = context.root.load(&files, &inputs)?;
        test::load(context, &config, &files, test_folder).map(|tests| (config, tests))
    })
}
