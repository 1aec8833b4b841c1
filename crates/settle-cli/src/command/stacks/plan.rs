//! `settle plan -all`, and the planning that other commands begin with.

use settle_engine::PlanOptions;
use settle_stacks::{Estate, Joint, JointPlan};
use settle_syntax::Diagnostic;

use super::desk::{Terms, attended};
use crate::arguments::{PlanCommand, PlanFlags};
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::plan as single;
use crate::terminal::Format;
use crate::view::json::{self, stream};
use crate::view::review;
use crate::view::stacks::plan as view;

pub async fn plan(context: &Context, command: &PlanCommand) -> CommandResult {
    let (options, estate) = (options(&command.planning)?, super::survey(context, &command.planning.stacks)?);
    attended(context, terms(&command.planning), async |opening| {
        let joint = Joint::open(estate, opening).await?;
        let plan = joint.plan(&options).await?;
        show(context, &plan, &joint.estate, command.summary);
        report(context, &joint, &plan);
        context.check_not_interrupted()?;
        if plan.has_errors() {
            return Ok(Exit::Failure);
        }
        let exit = if command.detailed_exitcode && !plan.is_settled() { Exit::Unsettled } else { Exit::Success };
        if let Some(file) = &command.out {
            joint.save(plan, file)?;
            single::say_saved(context, file);
        }
        Ok(exit)
    })
    .await
}

pub(super) fn terms(flags: &PlanFlags) -> Terms<'static> {
    Terms { operation: "plan", converge: flags.converge, is_automatic: false, allows_rounds: false }
}

pub(super) fn options(flags: &PlanFlags) -> Result<PlanOptions, Diagnostic> {
    let options = single::options(flags)?;
    if options.is_partial() || !options.replace.is_empty() {
        let error = Diagnostic::error("-target, -exclude, -replace and -invoke name addresses within one stack");
        return Err(error.help("run that stack alone, with -chdir"));
    }
    Ok(options)
}

pub(super) fn show(context: &Context, plan: &JointPlan, estate: &Estate, is_summary: bool) {
    let (terminal, overview) = (&context.terminal, plan.overview());
    if terminal.takes_messages() {
        for (name, planned) in plan.planned() {
            stream::plan_with(&planned.plan, None)
                .into_iter()
                .for_each(|message| terminal.of_stack(name).emit(message));
        }
        json::stacks::plan_messages(plan, estate, &overview).for_each(|message| terminal.emit(message));
    }
    if terminal.format() == Format::Json {
        return;
    }
    let outline = view::outline(plan, estate);
    terminal.print_text(&match is_summary && view::is_conclusive(plan) {
        true => outline + &review::text::render(&overview, &plan.causes(estate, &overview).with_repeats_merged()),
        false => {
            view::sections(plan, &overview, context.flags.show_sensitive)
                + &outline
                + &view::closing_line(plan, &overview)
        }
    });
}

/// The errors and the warnings of planning.
pub(super) fn report(context: &Context, joint: &Joint, plan: &JointPlan) {
    joint.report(plan);
    context.report(plan.diagnostics.clone());
    context.terminal.print_text(&view::failure_line(plan));
}
