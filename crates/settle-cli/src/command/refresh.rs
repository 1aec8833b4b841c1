//! `settle refresh`: a refresh-only apply that shows no plan and asks nothing.

use settle_engine::{Goal, PlanOptions, Run};
use settle_syntax::Diagnostic;

use super::approval::Approval;
use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::{Needs, Session};
use super::{apply, plan};
use crate::arguments::RefreshFlags;
use crate::view::progress::Progress;

pub async fn run(context: &Context, flags: &RefreshFlags) -> CommandResult {
    let (targets, excludes) = plan::selection(&flags.selection)?;
    let options = PlanOptions { goal: Goal::RefreshOnly, targets, excludes, ..PlanOptions::default() };
    let needs = Needs { operation: "refresh", allows_empty_folder: true, converge: true };
    let (session, ledger) = Session::open(context, needs).await?;
    if ledger.state().objects.is_empty() {
        context.check(Diagnostic::warning("the state has no objects to refresh").help("run `settle apply` first"))?;
    }
    let work = async |run: &Run, progress: &Progress| {
        let (plan, diagnostics) = plan::make(run, progress, &ledger, options).await?;
        context.check(diagnostics)?;
        context.check_not_interrupted()?;
        let approval =
            Approval { context, progress, catalog: &run.program.catalog, is_automatic: true, allows_rounds: false };
        context.check(progress.during(run.apply(&plan, &ledger, &approval)).await.diagnostics)
    };
    session.run(context, work).await?;
    apply::show_outputs(context, &ledger);
    Ok(Exit::Success)
}
