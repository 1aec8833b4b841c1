//! One pass over one object: look at it, do what is allowed, and report.

mod adopt;
mod connection;
mod converge;
mod events;
mod keep;
mod observe;
mod peers;
mod place;
mod release;
mod removal;
mod search;
mod speech;
mod status;
mod unread;
mod write;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use settle_lifecycle::single::Instance;
use settle_reconcile::{backoff, jittered};
use tracing::Instrument;

use self::keep::Outlines;
use self::speech::SpecDialect;
pub use self::speech::{Progress, Unplaced};
use self::status::Findings;
use super::context::Context;
use super::conventions::{FINALIZER, POLL_INTERVAL, Reason};
use super::dossier::Dossier;
use super::dry_run::Forecast;
use super::estate::{Finish, Recall};
use super::handle::Handle;
use super::journal::ClusterJournal;
use super::managed::{Key, Managed, Policies};
use super::outcome::{Attempt, Outcome};
use super::request::understood_spec;
use super::sites::Station;
use super::whereabouts::Whereabouts;
use crate::installed::Binding;

/// A short interval must not turn the backoff off.
const LEAST_LONGEST_BACKOFF: Duration = Duration::from_secs(5);
const LONGEST_POLL: Duration = Duration::from_secs(7 * 24 * 3600);
const SHORTEST_POLL: Duration = Duration::from_secs(1);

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
    kind: &'p Rc<Binding>,
    policies: Policies,
    station: Station,
    whereabouts: Whereabouts,
    instance: Instance,
    /// Of the last proposal.
    outlines: Outlines,
}

pub async fn run(context: &Context, key: Key, object: Rc<Managed>, recall: Recall) -> (Finish, Forecast) {
    let span = tracing::info_span!("pass", object = key.title());
    let mut forecast =
        Forecast { object: key.full_title(), action: "keep", reason: Reason::Success.name(), notes: Vec::new() };
    let definition = context.catalog.definition(&key.kind);
    let Some(definition) = definition.filter(|_| !object.is_deleted || object.has_finalizer(FINALIZER)) else {
        return (Finish { handled: object, recall, wait: context.interval }, forecast);
    };
    let handle = Handle::new(context, key, definition, object);
    let (findings, progress, is_released) = Default::default();
    let pass = Visit { context, handle: &handle, recall: RefCell::new(recall), findings, progress, is_released };
    let outcome = pass.progress.logging_waits(Box::pin(pass.act_and_report())).instrument(span).await;
    let (wait, Findings { action, notes, .. }) = (pass.wait_after(&outcome), pass.findings.take());
    forecast.action = match outcome.reason {
        Reason::Success => action.unwrap_or("keep"),
        Reason::Paused => "keep",
        Reason::Waiting => "wait",
        _ => "stop",
    };
    forecast.reason = outcome.reason.name();
    forecast.notes = notes.into_iter().chain(Some(outcome.message).filter(|it| !it.is_empty())).collect();
    (Finish { handled: handle.view(), recall: pass.recall.take(), wait }, forecast)
}

impl<'p> Visit<'p> {
    async fn act_and_report(&self) -> Outcome {
        let mut outcome = self.act().await.err().unwrap_or_else(Outcome::success);
        if self.context.cluster.is_dry {
            return outcome;
        }
        let was_cut_short = outcome.reason == Reason::Error && self.context.halt.is_cancelled();
        if !self.is_released.get() && !self.handle.is_stale.get() && !was_cut_short {
            if let Err(failure) = self.report(&outcome).await {
                tracing::warn!(error = failure.message, "the status is out of date");
                outcome = failure;
            }
            self.context.metrics.count_pass(&self.handle.key.kind, outcome.reason);
            self.recall.borrow_mut().reason = Some(outcome.reason);
        }
        outcome
    }

    /// In a dry run, notes what would be done, and returns true.
    fn only_foresees(&self, action: Option<&'static str>, note: impl FnOnce() -> String) -> bool {
        if self.context.cluster.is_dry {
            let mut findings = self.findings.borrow_mut();
            findings.action = action.or(findings.action);
            findings.notes.push(note());
        }
        self.context.cluster.is_dry
    }

    async fn act(&self) -> Attempt<()> {
        let view = self.handle.view();
        let policies = view.policies()?;
        let kind = self.context.catalog.binding(&self.handle.key.kind).map_err(Outcome::error)?;
        // A field that is not understood may be one that steers the deletion.
        if !view.is_deleted || policies.delete {
            understood_spec(&kind, &view)?;
        }
        let kept = self.recall.borrow().dossier.clone();
        let dossier = match kept {
            Some(dossier) => dossier,
            None => Rc::new(Dossier::load(&self.context.cluster, &self.handle.key, &view).await?),
        };
        let journal =
            ClusterJournal { handle: self.handle, kind: &kind, dossier: &dossier, replaced_doubt: RefCell::default() };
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
        let (kind, station) = (journal.kind, self.context.station(&self.handle.view(), journal.kind).await?);
        let whereabouts = self.context.whereabouts(&station).await?;
        let instance = self.instance(kind, &station, self.progress.clone());
        Ok(Reach { journal, kind, policies, station, whereabouts, instance, outlines: Outlines::default() })
    }

    fn instance(&self, kind: &Rc<Binding>, station: &Station, progress: Rc<Progress>) -> Instance {
        station.site.instance(kind.ty.clone(), Box::new(SpecDialect(kind.clone())), progress, &self.context.halt)
    }

    fn wait_after(&self, outcome: &Outcome) -> Duration {
        let own = self.handle.view().annotation(POLL_INTERVAL).and_then(|it| it.parse::<SignedDuration>().ok());
        let own = own.and_then(|own| Duration::try_from(own).ok()).map(|own| own.clamp(SHORTEST_POLL, LONGEST_POLL));
        let (interval, mut recall) = (own.unwrap_or(self.context.interval), self.recall.borrow_mut());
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
