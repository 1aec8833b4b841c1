//! One pass over one object: look at it, do what is allowed, and report.

mod connection;
mod converge;
mod events;
mod observe;
mod peers;
mod release;
mod speech;
mod status;
mod wish;
mod write;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use settle_lifecycle::single::Instance;
use settle_reconcile::{backoff, jittered};
use tracing::Instrument;

use self::speech::{Progress, SpecDialect};
use self::status::Findings;
use super::context::Context;
use super::conventions::{FINALIZER, Reason};
use super::dossier::Dossier;
use super::estate::{Finish, Recall};
use super::handle::Handle;
use super::journal::ClusterJournal;
use super::managed::{Key, Managed, Policies};
use super::outcome::{Attempt, Outcome};
use super::sites::Station;

/// A short interval must not turn the backoff off.
const LEAST_LONGEST_BACKOFF: Duration = Duration::from_secs(5);

struct Visit<'p> {
    context: &'p Context,
    handle: &'p Handle<'p>,
    recall: RefCell<Recall>,
    findings: RefCell<Findings>,
    progress: Rc<Progress>,
    is_released: Cell<bool>,
}

/// What a pass needs to reach the external object.
struct Reach<'p> {
    journal: &'p ClusterJournal<'p>,
    policies: Policies,
    station: Station,
    instance: Instance,
}

pub async fn run(context: &Context, key: Key, object: Rc<Managed>, recall: Recall) -> Finish {
    let span = tracing::info_span!("pass", object = context.title(&key));
    let handle = Handle::new(context, key, object);
    let (findings, progress, is_released) = Default::default();
    let pass = Visit { context, handle: &handle, recall: RefCell::new(recall), findings, progress, is_released };
    let wait = pass.act_and_report().instrument(span).await;
    Finish { handled: handle.view(), recall: pass.recall.take(), wait }
}

impl<'p> Visit<'p> {
    /// Returns the wait before the next pass.
    async fn act_and_report(&self) -> Duration {
        let view = self.handle.view();
        if view.is_deleted && !view.has_finalizer(FINALIZER) {
            return self.context.interval;
        }
        let mut outcome = self.act().await.err().unwrap_or_else(Outcome::success);
        let was_cut_short = outcome.reason == Reason::Error && self.context.halt.is_cancelled();
        if !self.is_released.get() && !self.handle.is_stale.get() && !was_cut_short {
            if let Err(failure) = self.report(&outcome).await {
                tracing::warn!(error = failure.message, "the status is out of date");
                outcome = failure;
            }
            self.context.metrics.count_pass(self.handle.kind, outcome.reason);
            self.recall.borrow_mut().reason = Some(outcome.reason);
        }
        self.wait_after(&outcome)
    }

    async fn act(&self) -> Attempt<()> {
        let view = self.handle.view();
        let policies = view.policies()?;
        let kept = self.recall.borrow().dossier.clone();
        let dossier = match kept {
            Some(dossier) => dossier,
            None => Rc::new(Dossier::load(&self.context.cluster, &self.handle.kind.resource, &view).await?),
        };
        let journal = ClusterJournal { handle: self.handle, dossier: &dossier };
        journal.recover();
        // What an earlier pass could not store comes first.
        let mut result = journal.publish().await;
        if result.is_ok() {
            result = match view.is_deleted {
                true => Box::pin(self.release(&journal, policies)).await,
                false => Box::pin(self.converge(&journal, policies)).await,
            };
            if !self.is_released.get() {
                result = journal.publish().await.and(result);
            }
        }
        self.recall.borrow_mut().dossier = dossier.may_be_kept().then(|| dossier.clone());
        result
    }

    async fn reach<'r>(&self, journal: &'r ClusterJournal<'r>, policies: Policies) -> Attempt<Reach<'r>> {
        let station = self.context.station(&self.handle.view()).await?;
        let instance = self.instance(&station, self.progress.clone());
        Ok(Reach { journal, policies, station, instance })
    }

    fn instance(&self, station: &Station, progress: Rc<Progress>) -> Instance {
        let ty = &self.handle.kind.ty;
        station.site.instance(ty.clone(), Box::new(SpecDialect(ty.clone())), progress, &self.context.halt)
    }

    fn wait_after(&self, outcome: &Outcome) -> Duration {
        let (interval, mut recall) = (self.context.interval, self.recall.borrow_mut());
        let is_setback = matches!(outcome.reason, Reason::Error | Reason::Waiting | Reason::Pending | Reason::InDoubt)
            || (outcome.reason == Reason::OverBudget && outcome.until.is_none());
        recall.failures = if is_setback { recall.failures.saturating_add(1) } else { 0 };
        let wait = match is_setback {
            true => backoff(recall.failures, fastrand::f64())
                .min(jittered(interval.max(LEAST_LONGEST_BACKOFF), fastrand::f64())),
            false => jittered(interval, fastrand::f64()),
        };
        let allowed = outcome.until.map(|until| until.duration_since(Timestamp::now()).try_into().unwrap_or_default());
        allowed.map_or(wait, |allowed| wait.min(allowed))
    }
}
