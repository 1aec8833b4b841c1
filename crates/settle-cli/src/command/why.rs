//! `settle why`

use std::collections::BTreeMap;
use std::path::Path;

use settle_address::Target;
use settle_engine::{Given, Plan, Run};
use settle_project::plan_file;
use settle_stacks::SavedStacks;
use settle_syntax::Diagnostic;
use settle_value::Str;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use super::{apply, plan, stacks};
use crate::arguments::WhyCommand;
use crate::view::json;
use crate::view::progress::Progress;
use crate::view::why::Answer;

pub async fn run(context: &Context, command: &WhyCommand) -> CommandResult {
    let (address, file) = address_and_plan(command);
    if file.map_or(command.planning.stacks.are_given(), SavedStacks::is_in) {
        return stacks::why(context, command, address, file).await;
    }
    let target = target(address)?;
    let answer = |run: &Run, plan: &Plan, given: &BTreeMap<Str, Given>| {
        print(context, command, &Answer::new(plan, &run.causes(plan, given), &target)?)
    };
    if let Some(file) = file {
        let saved = plan_file::read(&context.root, file)?;
        apply::refuse_planning_flags(&command.planning, &saved.plan.options)?;
        stacks::refuse_for_one(&command.planning.stacks, file)?;
        return answer(&Session::review(context, &saved).await?, &saved.plan, &saved.given);
    }
    let options = plan::options(&command.planning)?;
    let (session, ledger) = Session::open(context, plan::needs(&command.planning, "plan")).await?;
    let work = async |run: &Run, progress: &Progress| {
        // The plan's own remarks, on every object, would bury the answer about this one.
        let (plan, _) = plan::make(run, progress, &ledger, options).await?;
        answer(run, &plan, &session.project.given)
    };
    session.run(context, work).await
}

pub fn print(context: &Context, command: &WhyCommand, answer: &Answer<'_>) -> CommandResult {
    if context.wants_document(command.json) {
        context.terminal.print_document(&format!("{}\n", json::why(answer)))?;
    }
    if !command.json {
        context.terminal.print(&answer.render());
    }
    Ok(Exit::Success)
}

/// The two may come in either order. A name such as `saved.plan` reads as an address too, so the files decide.
fn address_and_plan(command: &WhyCommand) -> (&str, Option<&Path>) {
    let is_file = |word: &str| Path::new(word).is_file();
    match &command.file {
        Some(second) if is_file(&command.address) && !is_file(second) => (second, Some(Path::new(&command.address))),
        Some(second) => (&command.address, Some(Path::new(second))),
        None => (&command.address, command.plan.as_deref()),
    }
}

pub fn target(address: &str) -> Result<Target, Diagnostic> {
    crate::arguments::address(address).map_err(|cause| {
        Diagnostic::error(cause).help("name an instance, a block or a module, as in `settle why module.NAME [PLAN]`")
    })
}
