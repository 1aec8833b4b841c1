//! One pass: open the folder, plan, leave out what must wait, and apply the rest.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use async_trait::async_trait;
use jiff::Timestamp;
use settle_engine::{Applied, Approver, Plan, PlanOptions, Run};
use settle_lifecycle::ProviderPool;
use settle_state::{Ledger, LockInfo};
use settle_syntax::{Diagnostic, Diagnostics};
use tokio_util::sync::CancellationToken;

use super::activity::Recorder;
use super::allowance::{Wait, Waits};
use super::narrowing::{is_worth_applying, narrow};
use super::remainder::Remainder;
use super::{Fellows, Folder, LoopOptions, Opened, Request, Watch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Settled,
    /// Nothing failed, but something waits, or is held, pending or in doubt.
    Unsettled,
    Failed,
    /// Another run has the state.
    Locked,
    /// The files changed under it, or the loop was stopped.
    Abandoned,
}

pub(super) struct Report {
    pub outcome: Ending,
    /// Absent if the pass did not get as far as a plan that it could use.
    pub remainder: Option<Remainder>,
    pub diagnostics: Diagnostics,
}

pub(super) struct Pass<'a> {
    pub options: LoopOptions,
    pub watch: &'a Watch,
    pub pool: &'a Rc<ProviderPool>,
    pub recorder: &'a Rc<Recorder>,
    pub stop: &'a CancellationToken,
    /// The workspace in which an earlier pass has found or left objects.
    pub inhabited: &'a RefCell<Option<String>>,
    pub fellows: &'a dyn Fellows,
    pub has_applied: &'a Cell<bool>,
}

/// Holds further rounds to the rules of the first plan, and keeps those that it refuses.
struct Rounds<'a> {
    pass: &'a Pass<'a>,
    refused: RefCell<Vec<(Plan, Waits)>>,
}

impl Ending {
    pub const ALL: [Ending; 5] =
        [Ending::Settled, Ending::Unsettled, Ending::Failed, Ending::Locked, Ending::Abandoned];

    pub fn name(self) -> &'static str {
        match self {
            Ending::Settled => "settled",
            Ending::Unsettled => "unsettled",
            Ending::Failed => "failed",
            Ending::Locked => "locked",
            Ending::Abandoned => "abandoned",
        }
    }
}

impl Report {
    fn new(remainder: Remainder, diagnostics: Diagnostics) -> Self {
        let outcome = match diagnostics.has_errors() {
            true => Ending::Failed,
            false if remainder.is_settled() => Ending::Settled,
            false => Ending::Unsettled,
        };
        Self { outcome, remainder: Some(remainder), diagnostics }
    }

    fn abandoned() -> Self {
        Self { outcome: Ending::Abandoned, remainder: None, diagnostics: Diagnostics::default() }
    }
}

impl Pass<'_> {
    /// The lock has been given up when this returns.
    pub async fn run(&self, folder: &mut impl Folder) -> Report {
        let diagnostics = match self.recorder.logging_waits(Box::pin(self.open_and_reconcile(folder))).await {
            Ok(report) => return report,
            Err(diagnostics) => diagnostics,
        };
        if diagnostics.iter().any(LockInfo::is_refusal) {
            return Report { outcome: Ending::Locked, remainder: None, diagnostics };
        }
        // A file that was read halfway through its save is nobody's mistake.
        match self.is_overtaken().await {
            true => Report::abandoned(),
            false => Report { outcome: Ending::Failed, remainder: None, diagnostics },
        }
    }

    /// An error means that nothing was written.
    async fn open_and_reconcile(&self, folder: &mut impl Folder) -> Result<Report, Diagnostics> {
        let request = Request {
            watch: self.watch,
            only_observes: self.options.only_observes,
            pool: self.pool.clone(),
            observer: self.recorder.clone(),
            stop: self.stop.clone(),
        };
        let Opened { run, ledger } = folder.open(request).await?;
        let run = Rc::new(run);
        self.pool.keep_builds(run.program.builds.values());
        self.pool.tidy().await;
        let workspace = run.workspace().to_owned();
        self.check_state_is_there(&workspace, &ledger)?;

        let (stored, mut diagnostics) = (ledger.state().clone(), Diagnostics::default());
        let Some(mut whole) = run.plan(&stored, PlanOptions::default(), &mut diagnostics).await else {
            return Err(diagnostics);
        };
        diagnostics.extend(self.fellows.judge(&run, &mut whole));
        self.watch.note_files_read(&whole);
        self.recorder.allowance.borrow_mut().prepare(&run.runtime.settings, &whole);
        if self.options.only_observes {
            let mut remainder = Remainder::new(&whole, &Default::default(), &stored);
            remainder.note_differences(&whole);
            let is_overtaken = !remainder.is_settled() && self.is_overtaken().await;
            return Ok(if is_overtaken { Report::abandoned() } else { Report::new(remainder, diagnostics) });
        }
        let report = self.carry_out(&run, &whole, &ledger, diagnostics).await;
        self.inhabited.replace((!ledger.state().objects.is_empty()).then_some(workspace));
        report
    }

    /// With its state lost, as to a clean checkout, a loop would create every object a second time.
    fn check_state_is_there(&self, workspace: &str, ledger: &Ledger) -> Result<(), Diagnostic> {
        if !ledger.state().lineage.is_empty() || self.inhabited.borrow().as_deref() != Some(workspace) {
            return Ok(());
        }
        Err(Diagnostic::error("the state is gone, although it had objects in the last pass")
            .help("put it back; to create everything anew, restart the loop"))
    }

    async fn carry_out(
        &self,
        run: &Run,
        whole: &Plan,
        ledger: &Ledger,
        mut diagnostics: Diagnostics,
    ) -> Result<Report, Diagnostics> {
        let mut waits = self.refusals(whole);
        let mut plan = None;
        if is_worth_applying(whole, &ledger.state(), &waits) {
            let rest = narrow(run, whole, &mut waits, |plan| self.refusals(plan)).await?;
            plan = Some(rest).filter(|rest| is_worth_applying(rest, &ledger.state(), &waits));
        }
        if (plan.is_some() || !waits.is_empty()) && self.is_overtaken().await {
            return Ok(Report::abandoned());
        }

        let (rounds, mut applied) = (Rounds { pass: self, refused: RefCell::default() }, Applied::default());
        if let Some(plan) = &plan {
            self.recorder.expect(plan);
            self.has_applied.set(true);
            applied = run.apply(plan, ledger, &rounds).await;
            self.recorder.note_state_changes(whole);
        }
        diagnostics.extend(applied.diagnostics);
        let mut remainder = Remainder::new(whole, &applied.standing, &ledger.state());
        remainder.note_waits(whole, &waits);
        rounds.refused.take().iter().for_each(|(round, waits)| remainder.note_waits(round, waits));
        Ok(Report::new(remainder, diagnostics))
    }

    fn refusals(&self, plan: &Plan) -> Waits {
        let mut waits = self.recorder.allowance.borrow().refusals(plan, self.options.allows_destroy, Timestamp::now());
        for change in plan.changes.iter().filter(|change| self.fellows.holds_back(change)) {
            waits.entry(change.address.clone()).or_insert(Wait::Behind(None));
        }
        waits
    }

    async fn is_overtaken(&self) -> bool {
        self.stop.run_until_cancelled(self.watch.is_outdated()).await.unwrap_or(true)
    }
}

#[async_trait(?Send)]
impl Approver for Rounds<'_> {
    fn allows_rounds(&self) -> bool {
        true
    }

    /// After a refusal the engine offers the round again with only its updates in place.
    async fn approve_round(&self, _number: usize, plan: &Plan, _is_routine: bool) -> bool {
        let waits = self.pass.refusals(plan);
        let is_approved = waits.is_empty();
        match is_approved {
            true => self.pass.recorder.expect(plan),
            false => self.refused.borrow_mut().push((plan.clone(), waits)),
        }
        is_approved
    }
}
