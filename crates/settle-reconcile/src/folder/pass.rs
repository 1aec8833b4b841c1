//! One pass: open the folder, plan, leave out what must wait, and apply the rest.

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use jiff::Timestamp;
use settle_address::ProviderSource;
use settle_engine::{Applied, Approver, Engine, Plan, PlanOptions, Processes};
use settle_state::{Ledger, LockInfo};
use settle_syntax::{Diagnostic, Diagnostics};
use tokio_util::sync::CancellationToken;

use super::activity::Recorder;
use super::allowance::Waits;
use super::narrowing::{is_worth_applying, narrow};
use super::standing::Standing;
use super::{Folder, Opened, Policy, Request, Watch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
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
    pub outcome: Outcome,
    /// Absent if the pass did not get as far as a plan that it could use.
    pub standing: Option<Standing>,
    pub diagnostics: Diagnostics,
}

pub(super) struct Pass<'a> {
    pub policy: Policy,
    pub watch: &'a Watch,
    pub processes: &'a Rc<Processes>,
    pub recorder: &'a Rc<Recorder>,
    pub stop: &'a CancellationToken,
    /// The workspace in which an earlier pass has found or left objects.
    pub inhabited: &'a RefCell<Option<String>>,
}

/// Holds further rounds to the rules of the first plan, and keeps those that it refuses.
struct Rounds<'a> {
    pass: &'a Pass<'a>,
    refused: RefCell<Vec<(Plan, Waits)>>,
}

impl Outcome {
    pub const ALL: [Outcome; 5] =
        [Outcome::Settled, Outcome::Unsettled, Outcome::Failed, Outcome::Locked, Outcome::Abandoned];

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Settled => "settled",
            Outcome::Unsettled => "unsettled",
            Outcome::Failed => "failed",
            Outcome::Locked => "locked",
            Outcome::Abandoned => "abandoned",
        }
    }
}

impl Report {
    fn new(standing: Standing, diagnostics: Diagnostics) -> Self {
        let outcome = match diagnostics.has_errors() {
            true => Outcome::Failed,
            false if standing.is_settled() => Outcome::Settled,
            false => Outcome::Unsettled,
        };
        Self { outcome, standing: Some(standing), diagnostics }
    }

    fn abandoned() -> Self {
        Self { outcome: Outcome::Abandoned, standing: None, diagnostics: Diagnostics::default() }
    }
}

impl Pass<'_> {
    /// The lock has been given up when this returns.
    pub async fn run(&self, folder: &mut impl Folder) -> Report {
        let diagnostics = match self.open_and_reconcile(folder).await {
            Ok(report) => return report,
            Err(diagnostics) => diagnostics,
        };
        if diagnostics.iter().any(LockInfo::is_refusal) {
            return Report { outcome: Outcome::Locked, standing: None, diagnostics };
        }
        // A file that was read halfway through its save is nobody's mistake.
        match self.is_overtaken().await {
            true => Report::abandoned(),
            false => Report { outcome: Outcome::Failed, standing: None, diagnostics },
        }
    }

    /// An error means that nothing was written.
    async fn open_and_reconcile(&self, folder: &mut impl Folder) -> Result<Report, Diagnostics> {
        let request = Request {
            watch: self.watch,
            only_observes: self.policy.only_observes,
            observer: self.recorder.clone(),
            stop: self.stop.clone(),
        };
        let Opened { setup, ledger, has_other_providers } = folder.open(request).await?;
        if has_other_providers {
            self.processes.shut_down().await;
        }
        // It has the keys to other states, which come from the configuration, and costs nothing to start.
        self.processes.let_go_of(&ProviderSource::built_in());
        self.processes.tidy().await;
        self.recorder.allowance.borrow_mut().limits = setup.settings.loops;
        let workspace = setup.workspace.clone();
        self.check_state_is_there(&workspace, &ledger)?;

        let engine = Engine::with_processes(setup, self.processes.clone()).await?;
        let (stored, mut diagnostics) = (ledger.state().clone(), Diagnostics::default());
        let Some(whole) = engine.plan(&stored, PlanOptions::default(), &mut diagnostics).await else {
            return Err(diagnostics);
        };
        self.watch.note_files_read(&whole);
        if self.policy.only_observes {
            let mut standing = Standing::new(&whole, &Default::default(), &stored, |_| false);
            standing.note_differences(&whole);
            let is_overtaken = !standing.is_settled() && self.is_overtaken().await;
            return Ok(if is_overtaken { Report::abandoned() } else { Report::new(standing, diagnostics) });
        }
        let report = self.carry_out(&engine, &whole, &ledger, diagnostics).await;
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
        engine: &Engine,
        whole: &Plan,
        ledger: &Ledger,
        mut diagnostics: Diagnostics,
    ) -> Result<Report, Diagnostics> {
        let mut waits = self.refusals(whole);
        let mut plan = None;
        if is_worth_applying(whole, &ledger.state(), &waits) {
            let rest = narrow(engine, whole, &mut waits, |plan| self.refusals(plan)).await?;
            plan = Some(rest).filter(|rest| is_worth_applying(rest, &ledger.state(), &waits));
        }
        if (plan.is_some() || !waits.is_empty()) && self.is_overtaken().await {
            return Ok(Report::abandoned());
        }

        let (rounds, mut applied) = (Rounds { pass: self, refused: RefCell::default() }, Applied::default());
        if let Some(plan) = &plan {
            self.recorder.expect(plan);
            applied = engine.apply(plan, ledger, &rounds).await;
            self.recorder.note_state_changes(whole);
        }
        diagnostics.extend(applied.diagnostics);
        let mut standing =
            Standing::new(whole, &applied.unsettled, &ledger.state(), |it| self.recorder.has_written(it));
        standing.note_waits(whole, &waits);
        rounds.refused.take().iter().for_each(|(round, waits)| standing.note_waits(round, waits));
        Ok(Report::new(standing, diagnostics))
    }

    fn refusals(&self, plan: &Plan) -> Waits {
        self.recorder.allowance.borrow().refusals(plan, self.policy.allows_destroy, Timestamp::now())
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
