//! Finding out whether a deletion that was reported as done has happened.

use std::time::Duration;

use settle_converge::{ErrorClass, Operation, Response};
use settle_provider::{ApplyRequest, Object, Provider};
use settle_state::{Journal, Record};
use settle_syntax::Diagnostic;
use settle_value::{Path, Step, Value};
use tokio::time::Instant;

use super::write::Write;
use super::{Subject, id_of, label_of};
use crate::pool::gate::Traffic;
use crate::{Activity, Event, Fallible};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(4);
/// Added to an id, it gives one that no object has. Digits fit the most formats.
const DECOY_SUFFIX: &str = "90817263";

impl Subject<'_> {
    /// Whether a deleted object reads back unchanged. One read is no more than a suspicion, since deletions lag.
    pub async fn lingers(&self, deleted: &Object) -> bool {
        let (settings, name) = (&self.runtime.settings, &self.ty.name);
        let is_exempt = || settings.outlives_delete(name, &deleted.value) || settings.acts(name);
        self.runtime.policy.verifies
            && self.connection.build.is_remote()
            && !is_exempt()
            && self.peek(deleted).await.is_some_and(|read| read == deleted.value)
    }

    /// Whether a read tells that this very object exists. Some types' reads only echo the state, or ask for a parent,
    /// and then an id that no object has reads back as well.
    async fn is_read_by_its_id(&self, object: &Object) -> bool {
        let Some(id) = id_of(&object.value) else { return false };
        let decoy = object.value.map_children(|step, child| match step {
            Step::Attribute(name) if &*name == "id" => Value::string(format!("{id}{DECOY_SUFFIX}")),
            _ => child.clone(),
        });
        self.peek(&object.with_value(decoy)).await.is_none_or(|read| id_of(&read).is_none())
    }

    /// A read of what may not exist, whose errors are no news.
    async fn peek(&self, object: &Object) -> Option<Value> {
        let anonymous = Object { identity: None, ..object.clone() };
        let read = async |provider: &dyn Provider| provider.read(&self.ty, &anonymous).await;
        let mut retries = self.retries(Operation::Read);
        loop {
            let permit = self.admitted(Traffic::Read, false).await.ok()?;
            let (reply, passage) = self.call(permit, &read).await.ok()?;
            if !reply.has_errors() {
                return reply.value.map(|read| self.received(read, object).value);
            }
            // Many providers call a missing object an error, so only a throttle is surely not about the object.
            let is_throttled = retries.classify(&reply.problems).class == ErrorClass::Throttle;
            if !is_throttled || retries.failed(&reply.problems, &passage).await == Response::Fail {
                return None;
            }
        }
    }

    /// Whether a write of `other`, of any type, looks like the reason why this deleted object can be read.
    pub fn may_live_on_in(&self, deleted: &Value, other_type: &str, other: &Value) -> bool {
        let attributes = &self.ty.block().attributes;
        let naming: Vec<_> = attributes.iter().filter(|(_, it)| it.required).map(|(name, _)| name).collect();
        if other_type != &*self.ty.name {
            let values = naming.iter().filter_map(|name| deleted.get(name)).chain(deleted.get("id"));
            let theirs = texts(other);
            return values.flat_map(texts).any(|name| theirs.contains(&name));
        }
        id_of(deleted) == id_of(other)
            || self.has_same_template_id(deleted, other) == Some(true)
            || (!naming.is_empty() && naming.iter().all(|name| deleted.get(name) == other.get(name)))
    }

    /// Whether two objects of this type are known to be two. Memberships under two ids can have one member.
    pub fn tells_apart(&self, a: &Value, b: &Value) -> bool {
        let shares_member = |(step, ours): (Step, &Value)| {
            let theirs = b.child(&step).and_then(Value::items).unwrap_or_default();
            ours.items().is_some_and(|ours| ours.iter().any(|member| theirs.contains(member)))
        };
        let has_two_ids = || id_of(a).zip(id_of(b)).is_some_and(|(a, b)| a != b);
        self.has_same_template_id(a, b).map_or_else(|| has_two_ids() && !a.children().any(shares_member), |same| !same)
    }

    fn has_same_template_id(&self, a: &Value, b: &Value) -> Option<bool> {
        let id = |object| self.runtime.settings.sure_id(&self.ty.name, object);
        Some(id(a)? == id(b)?)
    }

    /// Whether an object that lingers still does once a deletion has had time to show.
    pub async fn outlasts_wait(&self, deleted: &Object) -> Fallible<bool> {
        let (started, mut wait) = (Instant::now(), FIRST_WAIT);
        while self.lingers(deleted).await {
            let remaining = self.runtime.settings.budgets.look_up.saturating_sub(started.elapsed());
            if remaining.is_zero() {
                return Ok(true);
            }
            self.runtime.pause(wait.min(remaining)).await?;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
        Ok(false)
    }

    /// For an object that lingers. True if it goes after all, and false if its reads prove nothing. Fails only if a
    /// repeated delete succeeds and later reads still find it unchanged.
    pub async fn confirm_deletion(&self, journal: &dyn Journal, deleted: &Object, is_setting: bool) -> Fallible<bool> {
        self.runtime.pause(FIRST_WAIT).await?;
        if !self.lingers(deleted).await {
            return Ok(true);
        }
        let reason = "it still reads back after its deletion".to_owned();
        self.runtime.notify(Event::Retrying { address: self.address.clone(), reason, wait: Some(Duration::ZERO) });
        // It is no new activity.
        let earlier = self.started.replace(Some(Instant::now()));
        let is_accepted = self.delete_again(journal, deleted).await;
        self.started.set(earlier);
        if !is_accepted? || !self.outlasts_wait(deleted).await? {
            return Ok(true);
        }
        if is_setting || !self.is_read_by_its_id(deleted).await { Ok(false) } else { Err(self.not_deleted().into()) }
    }

    /// The object has left the state, so this is the last that anybody hears of it.
    pub fn warn_of_unverified_deletion(&self, deleted: &Object) {
        let label = label_of(&deleted.value).unwrap_or("the object".into());
        let warning = Diagnostic::warning(format!("{} is unverified: it may not be deleted", self.address))
            .detail(format!("After its deletion {label} still read back, maybe by design or because of a later write."))
            .help("it is no longer in the state: see whether it is gone, and delete it by hand if not");
        self.runtime.report(self.place(warning, &Path::default()));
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

/// The strings within a value that are not empty.
fn texts(value: &Value) -> Vec<&str> {
    match value.as_str() {
        Some(text) => Vec::from_iter(Some(text).filter(|text| !text.is_empty())),
        None => value.children().flat_map(|(_, child)| texts(child)).collect(),
    }
}
