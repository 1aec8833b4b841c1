//! `settle providers lock` and `settle providers mirror`

use std::path::Path;

use settle_address::ProviderSource;
use settle_install::{CliConfig, PlatformOptions, Requirements};
use settle_project::providers;
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};

use super::progress;
use crate::arguments::{LockFlags, TestFolder};
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::test;

pub fn lock(context: &Context, flags: LockFlags) -> CommandResult {
    let (settings, mut requirements) =
        (CliConfig::from_environment(&context.root.install_folders())?, requirements(context, &flags.test_folder)?);
    let chosen: Vec<ProviderSource> = flags.providers.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
    if let Some(unused) = chosen.iter().find(|source| !requirements.contains_key(source)) {
        let error = Diagnostic::error(format!("the configuration does not use the provider `{unused}`"));
        return Err(error.help("run `settle providers` to see those that it uses").into());
    }
    requirements.retain(|source, _| chosen.is_empty() || chosen.contains(source));
    let options = PlatformOptions {
        platforms: flags.platform,
        folder_mirror: flags.fs_mirror,
        network_mirror: flags.net_mirror,
        ignores_lock_file: false,
        stop: context.root.stop.clone(),
    };
    let folders = context.root.install_folders();
    progress::shown(&context.terminal, |report| folders.lock_providers(&settings, &requirements, &options, report))?;
    Ok(Exit::Success)
}

pub fn mirror(
    context: &Context,
    platforms: Vec<String>,
    uses_lock_file: bool,
    folder: &Path,
    test_folder: &TestFolder,
) -> CommandResult {
    let (settings, requirements) =
        (CliConfig::from_environment(&context.root.install_folders())?, requirements(context, test_folder)?);
    let options = PlatformOptions {
        platforms,
        ignores_lock_file: !uses_lock_file,
        stop: context.root.stop.clone(),
        ..Default::default()
    };
    progress::shown(&context.terminal, |report| {
        context.root.install_folders().mirror_providers(&settings, &requirements, &options, folder, report)
    })?;
    Ok(Exit::Success)
}

/// The state is left out, so that these commands need no access to the backend.
fn requirements(context: &Context, test_folder: &TestFolder) -> Result<Requirements, Diagnostics> {
    let (config, tests) = test::with_config(context, test_folder)?;
    Ok(providers::requirements(tests.configs().chain([&config]), &State::default()))
}
