//! `settle apply -all`, `settle destroy -all`, and the apply of their saved plan.

use std::path::Path;

use settle_engine::Goal;
use settle_stacks::{Ending, Joint, JointPlan};

use super::desk::{Terms, attended};
use super::plan;
use crate::arguments::ApplyFlags;
use crate::command::apply::{check_nothing_forgotten, refuse_planning_flags};
use crate::command::approval::ask_for_plan;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::view::json::{self, stream};
use crate::view::review;
use crate::view::stacks::verdict;
use crate::view::wording::counted;

pub async fn apply(context: &Context, flags: &ApplyFlags) -> CommandResult {
    let (options, estate) = (plan::options(&flags.planning)?, super::survey(context, &flags.planning.stacks)?);
    attended(context, terms(flags, true), async |opening| {
        let joint = Joint::open(estate, opening).await?;
        let plan = joint.plan(&options).await?;
        plan::show(context, &plan, &joint.estate, flags.summary);
        plan::report(context, &joint, &plan);
        context.check_not_interrupted()?;
        let changing = plan.plans().filter(|plan| plan.has_effect()).count();
        let asks = changing > 0 && !flags.auto_approve;
        if asks && !ask_for_plan(context, &options, &format!(" in {}", counted(changing, "stack"))).await? {
            return Ok(Exit::Failure);
        }
        if changing > 0 {
            context.terminal.print("\n");
        }
        carry_out(context, flags, &joint, plan, asks).await
    })
    .await
}

pub async fn apply_saved(context: &Context, flags: &ApplyFlags, file: &Path) -> CommandResult {
    let mut saved = super::read_saved(context, file)?;
    for stack in saved.plans.values_mut() {
        refuse_planning_flags(&flags.planning, &stack.plan.options)?;
        stack.plan.options.retry_doubts |= flags.planning.retry_doubts;
    }
    attended(context, terms(flags, false), async |opening| {
        let (joint, plan) = Joint::resume(saved, opening).await?;
        context.check_not_interrupted()?;
        for (name, planned) in plan.planned().filter(|_| context.terminal.takes_messages()) {
            stream::planned_changes(&planned.plan).for_each(|message| context.terminal.of_stack(name).emit(message));
        }
        if flags.summary {
            let overview = plan.overview();
            let causes = plan.causes(&joint.estate, &overview).with_repeats_merged();
            context.terminal.print_text(&review::text::render(&overview, &causes));
        }
        carry_out(context, flags, &joint, plan, false).await
    })
    .await
}

fn terms(flags: &ApplyFlags, allows_rounds: bool) -> Terms<'static> {
    Terms { operation: "apply", converge: flags.planning.converge, is_automatic: flags.auto_approve, allows_rounds }
}

async fn carry_out(
    context: &Context,
    flags: &ApplyFlags,
    joint: &Joint,
    plan: JointPlan,
    is_seen: bool,
) -> CommandResult {
    let (terminal, goal) = (&context.terminal, plan.goal);
    let verdict = joint.apply(plan, is_seen).await;
    if !verdict.has_failed() {
        terminal.emit(stream::applied(goal, verdict.counts()));
    }
    for (name, ending) in verdict.stacks.iter().filter(|_| terminal.takes_messages()) {
        if let Ending::Applied { standing, outputs, .. } = ending
            && !standing.has_failed()
            && (goal != Goal::Destroy || !outputs.is_empty())
        {
            terminal.of_stack(name).emit(stream::outputs(outputs));
        }
    }
    let verifies = joint.verifies() && goal != Goal::RefreshOnly;
    let line = verdict::closing_line(&verdict, verifies);
    terminal.print_text(&(verdict::render(goal, &verdict, verifies, context.flags.show_sensitive) + &line));
    if !line.is_empty() {
        terminal.emit(json::stacks::outcome(&line, &verdict));
    }
    check_nothing_forgotten(goal, verdict.counts(), flags)?;
    Ok(match verdict.has_failed() {
        true => Exit::Failure,
        false if flags.detailed_exitcode && !verdict.is_settled() => Exit::Unsettled,
        false => Exit::Success,
    })
}
