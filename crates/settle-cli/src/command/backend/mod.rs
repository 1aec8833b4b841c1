//! The commands that concern the backend, and its part of `settle init`.

mod confirmation;
mod migration;
mod selection;
mod workspace;

use settle_backend::BackendRecord;
use settle_config::Config;
use settle_project::backend;
use settle_syntax::{Diagnostic, Diagnostics};

pub use self::confirmation::confirm;
use self::migration::Migration;
use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::stacks;
use crate::arguments::{BackendCommand, BackendFlags};

/// The record is written last, so that a folder whose state has not moved keeps pointing at it.
pub async fn init(context: &Context, config: &Config, flags: &BackendFlags) -> Result<(), Diagnostics> {
    if !flags.backend {
        return Ok(());
    }
    let (data_folder, overrides) = (context.root.data_folder(), &flags.backend_config);
    let block = backend::declared(&context.root, config)?;
    let record = if flags.reconfigure { None } else { BackendRecord::read(&data_folder)? };
    let wanted = match (&block, &record) {
        (Some(block), Some(record)) if overrides.is_empty() && record.fits(block) => Some(record.settings()?),
        (Some(block), _) => Some(backend::with_overrides(&context.root, config, block.clone(), overrides)?),
        (None, _) => None,
    };
    match &wanted {
        Some(settings) => context.terminal.print(&format!("Initializing the {} backend...\n", settings.kind())),
        None if overrides.is_empty() => {}
        None => context.check(
            Diagnostic::warning("-backend-config has no effect without a `backend` block")
                .help("add one, such as `backend \"s3\" {}`; until then the state is local"),
        )?,
    }
    let destination = backend::configured(&context.root, wanted.as_ref());
    let destination = destination.map_err(|error| backend::at_block(error, config))?;
    let source = match &record {
        Some(record) if wanted.as_ref().is_some_and(|wanted| record.has(wanted)) => None,
        Some(record) if flags.migrate_state || flags.force_copy => {
            Some(backend::configured(&context.root, Some(&record.settings()?))?)
        }
        Some(record) => return Err(backend::at_block(backend::changed(wanted.as_ref(), record), config).into()),
        None => wanted.is_some().then(|| backend::configured(&context.root, None)).transpose()?,
    };
    let is_first = record.is_none();
    let migration = source.map(|source| Migration { context, config, source, destination: &destination, is_first });
    if let Some(migration) = &migration {
        migration.run(flags.force_copy).await?;
    }
    let checked = selection::check(context, &destination, block.is_some()).await;
    checked.map_err(|errors| errors.map(|error| backend::at_block(error, config)))?;
    let Some((block, wanted)) = block.zip(wanted) else { return Ok(BackendRecord::remove(&data_folder)?) };
    // Settings that do not work are not recorded, so that correcting them needs no migration.
    destination.read(&context.root.workspace()?).await.map_err(|error| backend::at_block(error, config))?;
    if let Some(migration) = migration.filter(|_| is_first) {
        migration.retire_source().await?;
    }
    // The engine that wrote the record may not be able to read another form of it.
    if record.is_some_and(|record| record.is_up_to_date(&block, &wanted)) {
        return Ok(());
    }
    Ok(BackendRecord::new(&block, &wanted).write(&data_folder)?)
}

pub async fn run(context: &Context, command: BackendCommand) -> CommandResult {
    match command {
        BackendCommand::Workspace(command) => workspace::run(context, &command).await,
        BackendCommand::ForceUnlock { force, id, all: true } => stacks::force_unlock(context, &id, force).await,
        BackendCommand::ForceUnlock { force, id, all: false } => force_unlock(context, &id, force).await,
    }
}

async fn force_unlock(context: &Context, id: &str, is_forced: bool) -> CommandResult {
    let (backend, workspace) =
        (backend::of_state(&context.root, &context.root.root_config()?)?, context.root.workspace()?);
    let name = backend.locate(&workspace);
    let question = format!("Lift the lock on {name}? If its run is still going, two may then write the state.");
    if backend.is_remote() && !is_forced && !confirm(context, &question, "-force").await? {
        context.terminal.print("The lock stays.\n");
        return Ok(Exit::Failure);
    }
    backend.force_unlock(&workspace, id).await?;
    context.terminal.print(&format!("The state in {name} has been unlocked.\n"));
    Ok(Exit::Success)
}
