//! `settle show`

use std::fs;

use settle_backend::file_error;
use settle_config::Config;
use settle_engine::{Catalog, Run, SavedPlan};
use settle_project::providers::Providers;
use settle_project::{plan_file, planned_config};
use settle_state::State;
use settle_syntax::Diagnostics;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use super::{plan, state_edits};
use crate::arguments::ShowCommand;
use crate::view::progress::Progress;
use crate::view::{self, json};

pub async fn run(context: &Context, command: &ShowCommand) -> CommandResult {
    if command.module.is_some() {
        context.terminal.print_data(format!("{}\n", json::lone_module(&context.root.lone_module()?)))?;
        return Ok(Exit::Success);
    }
    if command.config {
        return show_config(context).await;
    }
    if let Some(file) = &command.plan {
        return show_plan(context, &plan_file::read(&context.root, file)?, command.json).await;
    }
    let Some(file) = &command.file else {
        let config = context.root.config()?;
        return show_state(context, &config, &context.read_state(&config).await?, command.json).await;
    };
    let bytes = fs::read(file).map_err(|error| file_error("read", file, &error))?;
    // A state is JSON from its first byte, and a plan is not. Encrypted, both are, but only a state has a serial.
    let has_serial = || serde_json::from_slice::<serde_json::Value>(&bytes).is_ok_and(|it| it.get("serial").is_some());
    let is_json = bytes.trim_ascii_start().starts_with(b"{");
    if !is_json || (settle_encryption::is_encrypted(&bytes) && !has_serial()) {
        return show_plan(context, &plan_file::read(&context.root, file)?, command.json).await;
    }
    let config = context.root.config()?;
    show_state(context, &config, &state_edits::decode(context, &config, &bytes, file)?, command.json).await
}

async fn show_state(context: &Context, config: &Config, state: &State, as_json: bool) -> CommandResult {
    let catalog = if state.objects.is_empty() { Catalog::default() } else { catalog(context, config, state).await? };
    if context.wants_document(as_json) {
        context.terminal.print_document(&format!("{}\n", json::state(state, &catalog)?))?;
    }
    if !as_json {
        context.terminal.print(&view::state::render(state, context.lens(&catalog))?);
    }
    Ok(Exit::Success)
}

async fn show_plan(context: &Context, saved: &SavedPlan, as_json: bool) -> CommandResult {
    let session = Session::inspect(context, planned_config(&context.root, saved)?, &saved.plan.prior)?;
    let work = async |run: &Run, _: &Progress| {
        if context.wants_document(as_json) {
            let origins = run.program.attributes_behind(&saved.plan);
            let document = json::plan(&saved.plan, &session.project.config, &run.program.catalog, &origins)?;
            context.terminal.print_document(&format!("{document}\n"))?;
        }
        if !as_json {
            plan::show(context, run, &saved.plan);
        }
        Ok(Exit::Success)
    };
    session.run(context, work).await
}

async fn show_config(context: &Context) -> CommandResult {
    let config = context.root.config()?;
    let catalog = catalog(context, &config, &State::default()).await?;
    context.terminal.print_data(format!("{}\n", json::configuration(&config, &catalog)))?;
    Ok(Exit::Success)
}

pub async fn catalog(context: &Context, config: &Config, state: &State) -> Result<Catalog, Diagnostics> {
    Ok(Providers::installed(&context.root, config, state, Some(context))?.catalog().await?)
}
