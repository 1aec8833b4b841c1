//! Deletions, and finding out whether one that was reported as done has happened.

use std::time::Duration;

use settle_converge::{ErrorClass, Operation, Response};
use settle_provider::{ApplyRequest, Object, Provider, Reply, Written};
use settle_state::{Journal, Record};
use settle_syntax::Diagnostic;
use settle_value::{Path, Value};
use tokio::time::Instant;

use super::write::Write;
use super::{Subject, id_of};
use crate::pool::gate::Traffic;
use crate::{Activity, Event, Fallible};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(4);

impl Subject<'_> {
    pub async fn delete(&self, journal: &dyn Journal, prior: &Object) -> Fallible<()> {
        self.delete_in_turn(&prior.value, async || self.try_delete(journal, prior).await).await
    }

    async fn try_delete(&self, journal: &dyn Journal, prior: &Object) -> Fallible<()> {
        let mut retries = self.retries(Operation::Delete);
        let nothing = prior.with_value(self.ty.null());
        loop {
            let request = ApplyRequest { prior: &prior.value, planned: &nothing, config: &nothing.value };
            let intent = Record::Intent { address: self.address.clone() };
            let (reply, passage) =
                self.send(journal, Write { activity: Activity::Delete, intent, request, alone: retries.alone }).await?;
            if !reply.has_errors() {
                retries.succeeded(&passage);
                self.accept(Reply { value: Some(()), problems: reply.problems })?;
                let Written::Nothing = reply.written else {
                    let fault = "reported a deletion as done, but returned an object";
                    return Err(self.provider_fault(fault, &Path::default()).into());
                };
                return self.record(journal, Record::Remove { address: self.address.clone() });
            }
            if retries.failed(&reply.problems, &passage).await == Response::Fail {
                return Err(self.give_up(reply.problems, &retries));
            }
        }
    }

    /// Whether a deleted object reads back unchanged. One read is no more than a suspicion, since deletions lag.
    pub async fn lingers(&self, deleted: &Object) -> bool {
        let (settings, name) = (&self.runtime.settings, &self.ty.name);
        let is_exempt = || settings.outlives_delete(name) || settings.acts(name);
        if !self.runtime.policy.verifies || !self.connection.build.is_remote() || is_exempt() {
            return false;
        }
        let anonymous = Object { identity: None, ..deleted.clone() };
        let read = async |provider: &dyn Provider| provider.read(&self.ty, &anonymous).await;
        let mut retries = self.retries(Operation::Read);
        loop {
            let Ok(permit) = self.admitted(Traffic::Read, false).await else { return false };
            let Ok((reply, passage)) = self.call(permit, &read).await else { return false };
            if !reply.has_errors() {
                return reply.value.is_some_and(|read| self.received(read, deleted).value == deleted.value);
            }
            // Many providers call a missing object an error, so only a throttle is surely not about the object.
            let is_throttled = retries.classify(&reply.problems).class == ErrorClass::Throttle;
            if !is_throttled || retries.failed(&reply.problems, &passage).await == Response::Fail {
                return false;
            }
        }
    }

    /// Whether a write of `other`, of any type, may be why this deleted object can be read. Deleting it again would
    /// then undo that write.
    pub fn may_live_on_in(&self, deleted: &Value, other_type: &str, other: &Value) -> bool {
        let (attributes, settings) = (&self.ty.block().attributes, &self.runtime.settings);
        let mut naming = attributes.iter().filter(|(_, attribute)| attribute.required).map(|(name, _)| name);
        if other_type != &*self.ty.name {
            let mut names = naming.filter_map(|name| deleted.get(name)?.as_str()).chain(id_of(deleted));
            return names.any(|name| other.children().any(|(_, value)| value.as_str() == Some(name)));
        }
        let is_same = |id: Option<String>| id.is_some() && id == settings.sure_id(other_type, other);
        id_of(deleted) == id_of(other)
            || is_same(settings.sure_id(other_type, deleted))
            || naming.all(|name| deleted.get(name) == other.get(name))
    }

    /// For an object that lingers. Fails only if a repeated delete succeeds and later reads still find it unchanged.
    pub async fn confirm_deletion(&self, journal: &dyn Journal, deleted: &Object) -> Fallible<()> {
        self.runtime.pause(FIRST_WAIT).await?;
        if !self.lingers(deleted).await {
            return Ok(());
        }
        let reason = "it still reads back after its deletion".to_owned();
        self.runtime.notify(Event::Retrying { address: self.address.clone(), reason, wait: Some(Duration::ZERO) });
        // It is no new activity.
        let earlier = self.started.replace(Some(Instant::now()));
        let is_accepted = self.delete_again(journal, deleted).await;
        self.started.set(earlier);
        if !is_accepted? {
            return Ok(());
        }
        let (repeated, mut wait) = (Instant::now(), FIRST_WAIT);
        while self.lingers(deleted).await {
            let remaining = self.runtime.settings.budgets.look_up.saturating_sub(repeated.elapsed());
            if remaining.is_zero() {
                return Err(self.not_deleted().into());
            }
            self.runtime.pause(wait.min(remaining)).await?;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
        Ok(())
    }

    /// False if the API refuses the repeat, and so has noticed the first. A throttle or a timeout says no such thing.
    async fn delete_again(&self, journal: &dyn Journal, deleted: &Object) -> Fallible<bool> {
        let (nothing, mut retries) = (deleted.with_value(self.ty.null()), self.retries(Operation::Delete));
        loop {
            let request = ApplyRequest { prior: &deleted.value, planned: &nothing, config: &nothing.value };
            let intent = Record::Intent { address: self.address.clone() };
            let (reply, passage) =
                self.send(journal, Write { activity: Activity::Delete, intent, request, alone: false }).await?;
            let is_passing =
                |class| matches!(class, ErrorClass::Throttle | ErrorClass::Unavailable | ErrorClass::UnknownOutcome);
            if !reply.has_errors() || !is_passing(retries.classify(&reply.problems).class) {
                return Ok(!reply.has_errors());
            }
            if retries.failed(&reply.problems, &passage).await == Response::Fail {
                return Err(self.give_up(reply.problems, &retries));
            }
        }
    }

    fn not_deleted(&self) -> Diagnostic {
        self.error("its deletion was reported as done twice, and it still reads back unchanged")
            .detail("It stays in the state.")
            .help(format!(
                "find out why the API keeps it. If this type deletes nothing by design, say so in settle.hcl: \
                 `type \"{}\" {{ outlives_delete = true }}`",
                self.ty.name
            ))
    }
}
