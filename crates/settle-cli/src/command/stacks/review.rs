//! `settle show` and `settle why` for a plan of several stacks.

use std::path::Path;

use settle_address::{ModuleInstance, ResourceInstance, Target};
use settle_engine::{Catalog, SavedPlan};
use settle_stacks::{Estate, Joint, JointPlan, Stack};
use settle_syntax::{Diagnostic, Diagnostics};

use super::desk::attended;
use super::plan;
use crate::arguments::{ShowCommand, WhyCommand};
use crate::command::apply::refuse_planning_flags;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::session::Session;
use crate::command::why as single;
use crate::view::why::Answer;
use crate::view::{json, review};

pub async fn show(context: &Context, command: &ShowCommand, file: &Path) -> CommandResult {
    let (terminal, (estate, plan)) = (&context.terminal, open(context, file).await?);
    if context.wants_document(command.json) {
        terminal.print_document(&format!("{}\n", json::stacks::plan(&plan)?))?;
    }
    if command.markdown || command.html {
        let (overview, empty) = (plan.overview(), Catalog::default());
        let causes = plan.causes(&estate, &overview).with_repeats_merged();
        let catalog_of = |address: &ResourceInstance| {
            let planned = address.module.stack().and_then(|name| plan.stacks.get(name)?.planned());
            planned.map_or(&empty, |planned| &planned.run.program.catalog)
        };
        terminal.print_data(match command.markdown {
            true => review::markdown::render(&overview, &causes),
            false => review::html::render(&overview, &causes, catalog_of),
        })?;
    } else if !command.json {
        plan::show(context, &plan, &estate, command.summary);
    }
    Ok(Exit::Success)
}

async fn open(context: &Context, file: &Path) -> Result<(Estate, JointPlan), Diagnostics> {
    let start = async |name: &str, stack: &Stack, saved: &SavedPlan| {
        Session::review(&context.of_stack(name, &stack.root), saved).await
    };
    super::read_saved(context, file)?.review(start).await
}

pub async fn why(context: &Context, command: &WhyCommand, address: &str, file: Option<&Path>) -> CommandResult {
    let answer = |estate: &Estate, plan: &JointPlan, target: &Target| {
        let overview = plan.overview();
        single::print(context, command, &Answer::new(&overview, &plan.causes(estate, &overview), target)?)
    };
    if let Some(file) = file {
        let (estate, plan) = open(context, file).await?;
        plan.plans().try_for_each(|plan| refuse_planning_flags(&command.planning, &plan.options))?;
        return answer(&estate, &plan, &target(&estate, address)?.1);
    }
    let (options, mut estate) = (plan::options(&command.planning)?, super::survey(context, &command.planning.stacks)?);
    let (stack, target) = target(&estate, address)?;
    estate.keep_what_leads_to(stack);
    attended(context, plan::terms(&command.planning), async |opening| {
        let joint = Joint::open(estate, opening).await?;
        let plan = joint.plan(&options).await?;
        if plan.stacks.get(stack).is_some_and(|planning| planning.planned().is_some()) {
            return answer(&joint.estate, &plan, &target);
        }
        plan::report(context, &joint, &plan);
        Ok(Exit::Failure)
    })
    .await
}

/// `STACK:ADDRESS`, or a stack alone for all that it has. The names of folders and keys may have colons too.
fn target<'a>(estate: &Estate, text: &'a str) -> Result<(&'a str, Target), Diagnostic> {
    let splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..])).chain([(text, "")]);
    let Some((stack, address)) = splits.clone().rfind(|(stack, _)| estate.stacks.contains_key(*stack)) else {
        let name = splits.map(|(stack, _)| stack).next().unwrap_or(text);
        let error = Diagnostic::error(format!("the plan has no stack `{name}`"));
        return Err(error.suggest(name, estate.stacks.keys(), "put the stack's folder first, as in STACK:ADDRESS"));
    };
    let target = if address.is_empty() { Target::Module(ModuleInstance::default()) } else { single::target(address)? };
    Ok((stack, target.in_stack(stack)))
}
