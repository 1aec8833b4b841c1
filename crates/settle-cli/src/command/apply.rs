//! `settle apply` and `settle destroy`.

use std::path::Path;
use std::time::Duration;

use settle_engine::{Applied, Counts, Goal, Plan, PlanOptions, Run};
use settle_project::plan_file;
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics};

use super::approval::Approval;
use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use super::{plan, stacks};
use crate::arguments::{ApplyFlags, PlanFlags};
use crate::view::json::stream;
use crate::view::progress::Progress;
use crate::view::wording::counted;
use crate::view::{self, verdict};

pub async fn run(context: &Context, flags: &ApplyFlags) -> CommandResult {
    if flags.json && !flags.auto_approve {
        let error = Diagnostic::error("with -json, nobody can be asked to approve the plan");
        return Err(error.help("pass -auto-approve, or apply a saved plan").into());
    }
    if flags.planning.stacks.are_given() {
        return stacks::apply(context, flags).await;
    }
    let options = plan::options(&flags.planning)?;
    let (session, ledger) = Session::open(context, plan::needs(&flags.planning, "apply")).await?;
    let work = async |run: &Run, progress: &Progress| {
        let (mut plan, diagnostics) = plan::make(run, progress, &ledger, options).await?;
        plan::show(context, run, &plan, flags.summary.then_some(&session.project.given));
        context.report(diagnostics);
        let approval = Approval {
            context,
            progress,
            catalog: &run.program.catalog,
            is_automatic: flags.auto_approve,
            allows_rounds: true,
        };
        if !approval.approve_first(&plan).await? {
            return Ok(Exit::Failure);
        }
        if approval.asks_about(&plan) {
            // A person has seen the doubts, and a provider's token may have expired while they looked.
            plan.options.retry_doubts = true;
            run.runtime.pool.renew(Duration::ZERO).await;
        }
        if plan.has_effect() {
            context.terminal.print("\n");
        }
        let applied = progress.during(run.apply(&plan, &ledger, &approval)).await;
        Ok(Ending { context, flags, session: &session, plan: &plan, ledger: &ledger }.report(applied))
    };
    session.run(context, work).await
}

pub async fn run_saved(context: &Context, flags: &ApplyFlags, file: &Path) -> CommandResult {
    let mut saved = plan_file::read(&context.root, file)?;
    saved.plan.options.retry_doubts |= flags.planning.retry_doubts;
    refuse_planning_flags(&flags.planning, &saved.plan.options)?;
    stacks::refuse_for_one(&flags.planning.stacks, file)?;
    let (mut session, ledger) = Session::resume(context, &saved).await?;
    plan_file::follow_recovery(&mut saved, &ledger);
    session.converge &= flags.planning.converge;
    let work = async |run: &Run, progress: &Progress| {
        context.check_not_interrupted()?;
        if context.terminal.takes_messages() {
            stream::planned_changes(&saved.plan).for_each(|message| context.terminal.emit(message));
        }
        if flags.summary {
            context.terminal.print_text(&view::review::text::render(
                &saved.plan,
                &run.causes(&saved.plan, &saved.given).with_repeats_merged(),
            ));
        }
        let approval =
            Approval { context, progress, catalog: &run.program.catalog, is_automatic: false, allows_rounds: false };
        let applied = progress.during(run.apply(&saved.plan, &ledger, &approval)).await;
        Ok::<_, Diagnostics>(
            Ending { context, flags, session: &session, plan: &saved.plan, ledger: &ledger }.report(applied),
        )
    };
    session.run(context, work).await
}

/// Pipelines often pass the same flags to plan and apply, so only those that ask for another plan are refused.
pub fn refuse_planning_flags(flags: &PlanFlags, planned: &PlanOptions) -> Result<(), Diagnostic> {
    let asked = plan::options(flags)?;
    let differences = [
        ("-destroy", flags.destroy && asked.goal != planned.goal),
        ("-refresh-only", flags.refresh_only && asked.goal != planned.goal),
        ("-invoke", asked.invoke.is_some() && asked.invoke != planned.invoke),
        ("-target", !asked.targets.is_empty() && asked.targets != planned.targets),
        ("-exclude", !asked.excludes.is_empty() && asked.excludes != planned.excludes),
        ("-replace", !asked.replace.is_empty() && asked.replace != planned.replace),
        ("-retry-held", asked.retry_held && !planned.retry_held),
    ];
    match differences.iter().find(|(_, differs)| *differs) {
        Some((flag, _)) => Err(Diagnostic::error(format!("{flag} cannot change a saved plan"))
            .help(format!("make a new plan with {flag}"))),
        None => Ok(()),
    }
}

pub fn show_outputs(context: &Context, ledger: &Ledger) {
    let (terminal, outputs) = (&context.terminal, &ledger.state().outputs);
    if terminal.takes_messages() {
        terminal.emit(stream::outputs(outputs));
    }
    terminal.print_text(&view::state::outputs_section(outputs, context.flags.show_sensitive));
}

pub fn check_nothing_forgotten(
    goal: Goal,
    Counts { forgotten, .. }: Counts,
    flags: &ApplyFlags,
) -> Result<(), Diagnostic> {
    if goal != Goal::Destroy || forgotten == 0 || flags.suppress_forget_errors {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the destroy has left {} in place", counted(forgotten, "object")))
        .detail("What has `destroy = false` was only removed from the state. The plan above names it.")
        .help("pass -suppress-forget-errors where that is meant"))
}

struct Ending<'a> {
    context: &'a Context,
    flags: &'a ApplyFlags,
    session: &'a Session,
    plan: &'a Plan,
    ledger: &'a Ledger,
}

impl Ending<'_> {
    fn report(&self, Applied { standing, diagnostics }: Applied) -> Exit {
        let (terminal, options) = (&self.context.terminal, &self.plan.options);
        self.context.report(diagnostics);
        if standing.has_failed() {
            terminal.print_text(&verdict::failure(options.goal, &standing));
        } else {
            terminal.emit(stream::applied(options.goal, standing.counts));
            terminal.print_text(&verdict::completion(options.goal, standing.counts));
        }
        if !standing.has_failed() && (options.goal != Goal::Destroy || !self.ledger.state().outputs.is_empty()) {
            show_outputs(self.context, self.ledger);
        }
        let line = verdict::closing_line(options, &standing, self.session.converge);
        if !line.is_empty() {
            terminal.emit(stream::outcome(&line, &standing));
        }
        terminal.print_text(&line);
        if let Err(error) = check_nothing_forgotten(options.goal, standing.counts, self.flags) {
            self.context.report(error.into());
            return Exit::Failure;
        }
        match standing.has_failed() {
            true => Exit::Failure,
            false if self.flags.detailed_exitcode && !standing.is_settled() => Exit::Unsettled,
            false => Exit::Success,
        }
    }
}
