//! `settle apply` and `settle destroy`.

use std::path::Path;

use settle_engine::{Applied, Engine, Goal, Plan};
use settle_project::plan_file;
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics};

use super::approval::Approval;
use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::plan;
use super::session::Session;
use crate::arguments::{ApplyFlags, PlanFlags};
use crate::terminal::Format;
use crate::view::json::stream;
use crate::view::progress::Progress;
use crate::view::{self, outcome};

pub async fn run(context: &Context, flags: &ApplyFlags) -> CommandResult {
    if flags.json && !flags.auto_approve {
        let error = Diagnostic::error("with -json, nobody can be asked to approve the plan");
        return Err(error.help("pass -auto-approve, or apply a saved plan").into());
    }
    let options = plan::options(&flags.planning)?;
    let (session, ledger) = Session::open(context, plan::needs(&flags.planning, "apply")).await?;
    let work = async |engine: &Engine, progress: &Progress| {
        let (plan, diagnostics) = plan::make(engine, progress, &ledger, options).await?;
        plan::show(context, engine, &plan);
        let plan_has_errors = diagnostics.has_errors();
        context.report(diagnostics);
        let approval = Approval {
            context,
            progress,
            catalog: engine.catalog(),
            is_automatic: flags.auto_approve,
            allows_rounds: true,
        };
        if !approval.approve_first(&plan).await? {
            return Ok(Exit::Failure);
        }
        if plan.has_effect() {
            context.terminal.print("\n");
        }
        let applied = progress.during(engine.apply(&plan, &ledger, &approval)).await;
        Ok(Ending { context, flags, session: &session, plan: &plan, ledger: &ledger }.report(applied, plan_has_errors))
    };
    session.run(context, work).await
}

pub async fn run_saved(context: &Context, flags: &ApplyFlags, file: &Path) -> CommandResult {
    let saved = plan_file::read(&context.root, file)?;
    refuse_planning_flags(&flags.planning, &saved.plan)?;
    let (mut session, ledger) = Session::resume(context, &saved).await?;
    session.converge &= flags.planning.converge;
    let work = async |engine: &Engine, progress: &Progress| {
        context.check_not_interrupted()?;
        if flags.json {
            stream::planned_changes(&saved.plan).for_each(|message| context.terminal.emit(message));
        }
        let approval =
            Approval { context, progress, catalog: engine.catalog(), is_automatic: false, allows_rounds: false };
        let applied = progress.during(engine.apply(&saved.plan, &ledger, &approval)).await;
        Ok::<_, Diagnostics>(
            Ending { context, flags, session: &session, plan: &saved.plan, ledger: &ledger }.report(applied, false),
        )
    };
    session.run(context, work).await
}

/// Pipelines often pass the same flags to plan and apply, so only those that ask for another plan are refused.
fn refuse_planning_flags(flags: &PlanFlags, saved: &Plan) -> Result<(), Diagnostic> {
    let (asked, planned) = (plan::options(flags)?, &saved.options);
    let differences = [
        ("-destroy", flags.destroy && asked.goal != planned.goal),
        ("-refresh-only", flags.refresh_only && asked.goal != planned.goal),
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
    match terminal.format() {
        Format::Json => terminal.emit(stream::outputs(outputs)),
        _ => terminal.print(&view::state::outputs_section(outputs, context.flags.show_sensitive)),
    }
}

struct Ending<'a> {
    context: &'a Context,
    flags: &'a ApplyFlags,
    session: &'a Session,
    plan: &'a Plan,
    ledger: &'a Ledger,
}

impl Ending<'_> {
    fn report(&self, Applied { counts, unsettled, diagnostics }: Applied, plan_has_errors: bool) -> Exit {
        let (terminal, options) = (&self.context.terminal, &self.plan.options);
        let has_failed = plan_has_errors || diagnostics.has_errors();
        self.context.report(diagnostics);
        if !has_failed {
            match self.flags.json {
                true => terminal.emit(stream::applied(options.goal, counts)),
                false => terminal.print(&outcome::completion(options.goal, counts)),
            }
            if options.goal != Goal::Destroy || !self.ledger.state().outputs.is_empty() {
                show_outputs(self.context, self.ledger);
            }
        }
        if self.session.converge {
            let line = outcome::closing_line(options, &unsettled, has_failed);
            match self.flags.json && (has_failed || !line.is_empty()) {
                true => terminal.emit(stream::outcome(&line, &unsettled, has_failed)),
                false => terminal.print(&line),
            }
        }
        match has_failed {
            true => Exit::Failure,
            false if self.flags.detailed_exitcode && !unsettled.is_empty() => Exit::Unsettled,
            false => Exit::Success,
        }
    }
}
