//! Sends a write within its budgets, stores the result, and reads the object back.

use std::time::Duration;

use jiff::Timestamp;
use settle_lifecycle::Decision;
use settle_lifecycle::single::{Proposal, Verified};
use settle_provider::Object;
use settle_reconcile::{IntendedWrite, Refusal};
use settle_state::Journal;
use tokio_util::sync::CancellationToken;

use super::speech::{field_paths, listed};
use super::{Reach, Visit};
use crate::controller::conventions::{RETRY, Readiness, Reason};
use crate::controller::dossier::Dossier;
use crate::controller::memory::FailedWrite;
use crate::controller::outcome::{Attempt, Outcome, sentence};

/// Only a write that takes longer is worth a status of its own.
const SLOW_WRITE: Duration = Duration::from_secs(2);

impl Visit<'_> {
    pub(super) async fn write(&self, reach: &Reach<'_>, proposal: &Proposal) -> Attempt<()> {
        let Reach { journal, instance, .. } = reach;
        let paths = field_paths(reach.kind, &proposal.paths);
        let (action, reason, note) = match proposal.decision {
            Decision::Create => ("create", "CreatedExternalResource", "Created the external object".to_owned()),
            Decision::Update => ("update", "UpdatedExternalResource", format!("Updated {}", listed(&paths))),
            _ => ("replace", "ReplacedExternalResource", "Deleted the external object and created another".to_owned()),
        };
        let foreseen = || match proposal.decision {
            Decision::Update => format!("it would update {}", listed(&paths)),
            _ => format!("it would {action} the external object"),
        };
        if self.only_foresees(Some(action), foreseen) {
            return Ok(());
        }
        if proposal.decision != Decision::Update {
            self.move_in(reach);
        }
        let intended = IntendedWrite { wish: proposal.digest.clone(), paths };
        let meanwhile = (proposal.decision != Decision::Update).then_some(Readiness::Creating);
        let sending = async {
            let written = instance.write(*journal, proposal).await;
            // A create that fails may still leave an object.
            if journal.dossier.has_unsaved_create.get()
                && let Some(stored) = instance.stored_value(*journal)
            {
                journal.begin_incarnation(instance, &stored);
            }
            if journal.dossier.has_object() {
                self.take_charge(reach, proposal);
            }
            Ok(written?)
        };
        let written = self.within_budget(reach, action, &intended, self.showing_if_slow(meanwhile, sending)).await;
        let published = journal.publish().await;
        self.pass_on_warnings(reach).await;
        let written = written.map_err(|outcome| self.after_failure(reach, outcome))?;
        self.note_presence(reach, Some(&written.value));
        published?;
        self.event(reason, &note).await;
        journal.follow_id(instance, &written.value).await?;
        self.verify(reach, proposal, &written).await
    }

    pub(super) async fn within_budget<T>(
        &self,
        Reach { journal, kind, station, .. }: &Reach<'_>,
        action: &str,
        write: &IntendedWrite,
        sending: impl Future<Output = Attempt<T>>,
    ) -> Attempt<T> {
        let (limits, memory) = (&self.context.settings.loops, &journal.dossier.memory);
        let failure = self.last_failure(journal.dossier);
        let is_repeat = memory.borrow().failed_write.as_ref().is_some_and(|failed| failed.wish == write.wish);
        if let Some(failure) = failure.as_ref().filter(|_| is_repeat && self.context.settings.acts(&kind.ty.name)) {
            let advice = format!("change the spec, or the annotation {RETRY}");
            return Err(Outcome::error(format!(
                "{failure}\nIt may have had its effect, so it is not repeated: {advice}"
            )));
        }
        let permitted = memory.borrow().history.permit(write, &station.budget.borrow(), limits, Timestamp::now());
        permitted.map_err(|refusal| refused(&refusal, write, failure.as_deref()))?;
        // Other passes ask for the same budget while this write is under way.
        memory.borrow().history.charge(&mut station.budget.borrow_mut(), limits, Timestamp::now());
        let result = sending.await;
        if self.progress.has_sent_write.get() {
            let mut memory = memory.borrow_mut();
            memory.history.record(write, limits, Timestamp::now(), result.is_ok());
            memory.failed_write =
                result.is_err().then(|| FailedWrite { at: Timestamp::now(), wish: write.wish.clone() });
            self.recall.borrow_mut().write_error =
                result.as_ref().err().map(|outcome| super::status::shortened(&outcome.message));
            self.context.metrics.count_write(&self.handle.key.kind, action, result.is_ok());
        }
        result
    }

    /// Why the last write failed, if it did. After a restart only the time is known.
    pub(super) fn last_failure(&self, dossier: &Dossier) -> Option<String> {
        let at = dossier.memory.borrow().failed_write.as_ref()?.at;
        Some(self.recall.borrow().write_error.clone().unwrap_or_else(|| format!("the last write failed at {at:.0}")))
    }

    pub(super) async fn showing_if_slow<T>(&self, readiness: Option<Readiness>, sending: impl Future<Output = T>) -> T {
        let done = CancellationToken::new();
        let sending = async {
            let _ends_the_wait = done.drop_guard_ref();
            sending.await
        };
        let showing = async {
            let is_slow = async {
                self.progress.write_sent.notified().await;
                tokio::time::sleep(SLOW_WRITE).await;
            };
            if let Some(readiness) = done.run_until_cancelled(is_slow).await.and(readiness) {
                self.report_meanwhile(readiness).await;
            }
        };
        tokio::join!(sending, showing).0
    }

    fn after_failure(&self, reach: &Reach<'_>, outcome: Outcome) -> Outcome {
        let state = reach.journal.state();
        match state.objects.values().next().map(|stored| stored.tainted) {
            None => self.note_presence(reach, None),
            Some(true) => self.findings.borrow_mut().readiness = Some(Readiness::Unavailable),
            Some(false) => {}
        }
        let reason = if state.notes.doubts.is_empty() { outcome.reason } else { Reason::InDoubt };
        Outcome { reason, ..outcome }
    }

    /// Only a pass that writes does this, or a deprecated argument would be an event at each interval.
    async fn pass_on_warnings(&self, reach: &Reach<'_>) {
        for warning in reach.instance.take_warnings().into_iter().filter(|_| self.progress.has_sent_write.get()) {
            self.warn("ProviderWarning", &sentence(&warning)).await;
        }
    }

    async fn verify(&self, reach: &Reach<'_>, proposal: &Proposal, written: &Object) -> Attempt<()> {
        let Reach { journal, instance, .. } = reach;
        let verified = instance.verify(*journal, proposal, written).await;
        let remember = |difference| {
            let differences = &mut journal.dossier.state.borrow_mut().notes.differences;
            differences.clear();
            differences.extend(Option::map(difference, |difference| (journal.instance(), difference)));
        };
        match verified {
            Verified::Settled(value) => {
                self.note_rest(reach);
                remember(None);
                self.note_presence(reach, Some(&value));
                Ok(())
            }
            Verified::Differs(value, survivor) => {
                remember(Some(survivor.difference.clone()));
                self.note_presence(reach, Some(&value));
                self.judge_survivor(reach, &survivor)
            }
            Verified::Gone => {
                self.note_presence(reach, None);
                let cause =
                    "it was written, and now reads as gone: the API has lost it, or another writer has deleted it";
                Err(Outcome::new(Reason::Pending, cause))
            }
            Verified::Unread(errors) => Err(Outcome::error(format!(
                "it was written, but cannot be read back: {}",
                Outcome::from(errors).message
            ))),
        }
    }
}

fn refused(refusal: &Refusal, write: &IntendedWrite, failure: Option<&str>) -> Outcome {
    let until = refusal.until();
    let outcome = match (refusal, failure) {
        (Refusal::Breaker { paths, .. }, _) => {
            let undone = match paths.is_empty() {
                true => "deleting the external object".to_owned(),
                false => format!("changing {} (to leave it to them, move it to spec.initProvider)", listed(paths)),
            };
            let advice = format!("to write now, change the annotation {RETRY}");
            Outcome::new(
                Reason::BreakerOpen,
                format!("another writer keeps {undone}. The next write is at {until:.0}; {advice}"),
            )
        }
        // Its objects share the next write, so a time would wake them all at once, and change every status.
        (Refusal::ProviderBudget { .. }, _) => {
            let spent = format!("the ProviderConfig has spent its write budget, so {} waits", listed(&write.paths));
            return failure.map_or(Outcome::new(Reason::OverBudget, spent), Outcome::error);
        }
        // The budget would hide the cause.
        (_, Some(failure)) => Outcome::error(format!("{failure}\nThe next attempt is at {until:.0}")),
        (_, None) => {
            let waiting = listed(&write.paths);
            Outcome::new(
                Reason::OverBudget,
                format!("this object has spent its write budget, so {waiting} waits until {until:.0}"),
            )
        }
    };
    Outcome { until: Some(until), ..outcome }
}
