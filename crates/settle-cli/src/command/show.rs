//! `settle show`

use std::fs;

use settle_backend::file_error;
use settle_config::Config;
use settle_engine::{Catalog, SavedPlan};
use settle_project::plan_file;
use settle_project::providers::Providers;
use settle_stacks::SavedStacks;
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use super::{plan, stacks, state_edits};
use crate::arguments::ShowCommand;
use crate::view::{self, json, review};

pub async fn run(context: &Context, command: &ShowCommand) -> CommandResult {
    if command.module.is_some() || command.config {
        refuse_summary_of_state(command)?;
    }
    if command.module.is_some() {
        context.terminal.print_data(format!("{}\n", json::lone_module(&context.root.lone_module()?)))?;
        return Ok(Exit::Success);
    }
    if command.config {
        return show_config(context).await;
    }
    if let Some(file) = command.plan.iter().chain(&command.file).find(|file| SavedStacks::is_in(file)) {
        return stacks::show(context, command, file).await;
    }
    if let Some(file) = &command.plan {
        return show_plan(context, &plan_file::read(&context.root, file)?, command).await;
    }
    let Some(file) = &command.file else {
        refuse_summary_of_state(command)?;
        let config = context.root.config()?;
        return show_state(context, &config, &context.read_state(&config).await?, command.json).await;
    };
    let bytes = fs::read(file).map_err(|error| file_error("read", file, &error))?;
    // A state is JSON from its first byte, and a plan is not. Encrypted, both are, but only a state has a serial.
    let has_serial = || serde_json::from_slice::<serde_json::Value>(&bytes).is_ok_and(|it| it.get("serial").is_some());
    let is_json = bytes.trim_ascii_start().starts_with(b"{");
    if !is_json || (settle_encryption::is_encrypted(&bytes) && !has_serial()) {
        return show_plan(context, &plan_file::read(&context.root, file)?, command).await;
    }
    refuse_summary_of_state(command)?;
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

async fn show_plan(context: &Context, saved: &SavedPlan, command: &ShowCommand) -> CommandResult {
    let run = &Session::review(context, saved).await?;
    let (plan, program, terminal) = (&saved.plan, &run.program, &context.terminal);
    if context.wants_document(command.json) {
        let document = json::plan(plan, &program.config, &program.catalog, &program.attributes_behind(plan))?;
        terminal.print_document(&format!("{document}\n"))?;
    }
    let causes = || run.causes(plan, &saved.given).with_repeats_merged();
    if command.markdown {
        terminal.print_data(review::markdown::render(plan, &causes()))?;
    } else if command.html {
        terminal.print_data(review::html::render(plan, &causes(), |_| &program.catalog))?;
    } else if !command.json {
        plan::show(context, run, plan, command.summary.then_some(&saved.given));
    }
    Ok(Exit::Success)
}

fn refuse_summary_of_state(command: &ShowCommand) -> Result<(), Diagnostic> {
    let flags = [("-summary", command.summary), ("-markdown", command.markdown), ("-html", command.html)];
    let Some((flag, _)) = flags.into_iter().find(|(_, is_given)| *is_given) else { return Ok(()) };
    Err(Diagnostic::error(format!("{flag} is for a saved plan, not for a state"))
        .help(format!("run `settle plan -out=FILE`, and then `settle show {flag} FILE`")))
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
