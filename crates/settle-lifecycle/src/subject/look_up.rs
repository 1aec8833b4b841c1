//! Looks for the object of a create that returned none, by importing under ids derived from the plan.

use std::time::Duration;

use settle_converge::{ErrorClass, Operation, guess_ids};
use settle_provider::{Block, ImportKey, Object, Provider, Reply};
use settle_value::{Str, Value, json};
use tokio::time::Instant;

use super::create::Creation;
use super::{Subject, id_of};
use crate::pool::gate::Traffic;
use crate::waiting::Stage;
use crate::{Action, Fallible, Runtime};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const MOST_SIBLINGS: usize = 5;

pub(super) enum Finding {
    /// It plans to no change, and nothing in the state is the same object.
    Match(String, Object),
    /// An object that cannot be told to be the one.
    Something(String),
    /// A read under a sure id found nothing.
    Absent,
    Nothing,
}

pub(super) enum Probe {
    Found(Object),
    Null,
    Failed,
    /// Asking again is of no use: the id crashed the provider, or the type has no importer.
    Futile,
}

impl Runtime {
    /// The id under which an object of this type and with these values would be, if it existed.
    pub fn sure_id(&self, type_name: &str, planned: &Value) -> Option<String> {
        let planned_id =
            || id_of(planned).filter(|_| planned.get("id").is_some_and(|id| id.marks().is_empty())).map(str::to_owned);
        self.settings.sure_id(type_name, planned).or_else(planned_id)
    }
}

impl Subject<'_> {
    /// The import id that the rules or the provider's plan give for an object.
    pub fn sure_id(&self, planned: &Value) -> Option<String> {
        self.runtime.sure_id(&self.ty.name, planned)
    }

    /// Probes the ids over and over, until `judge` calls a finding final or patience ends. The last round decides,
    /// but absence takes two in a row, like any other "gone".
    pub(super) async fn look_up(
        &self,
        mut ids: Vec<String>,
        patience: Duration,
        judge: impl AsyncFn(&str, Probe) -> (Finding, bool),
    ) -> Fallible<Finding> {
        let (started, mut wait) = (Instant::now(), FIRST_WAIT);
        let mut was_absent = false;
        let _waiting = self.waiting(Stage::LookUp);
        loop {
            let mut finding = Finding::Nothing;
            for id in ids.clone() {
                let probe = self.probe(&id).await?;
                ids.retain(|other| *other != id || !matches!(probe, Probe::Futile));
                match judge(&id, probe).await {
                    (conclusive, true) => return Ok(conclusive),
                    (Finding::Nothing, false) => {}
                    (so_far, false) => finding = so_far,
                }
            }
            let remaining = patience.saturating_sub(started.elapsed());
            let is_absent = matches!(finding, Finding::Absent);
            if (remaining.is_zero() && (was_absent || !is_absent)) || ids.is_empty() {
                return Ok(finding);
            }
            was_absent = is_absent;
            self.runtime.pause(if remaining.is_zero() { FIRST_WAIT } else { wait.min(remaining) }).await?;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
    }

    /// For a create that was reported as done. Guesses ids where there is no sure one.
    pub(super) async fn look_for_lost(&self, creation: &Creation<'_>) -> Fallible<Finding> {
        let sure = self.sure_id(&creation.planned.value);
        let judge = async |id: &str, probe: Probe| {
            let finding = match probe {
                Probe::Found(object) => self.judge(creation, id, object).await,
                Probe::Null if sure.is_some() => Finding::Absent,
                Probe::Null | Probe::Failed | Probe::Futile => Finding::Nothing,
            };
            let is_final = matches!(finding, Finding::Match(..));
            (finding, is_final)
        };
        let ids = sure.clone().map_or_else(|| self.guesses(creation), |id| vec![id]);
        self.look_up(ids, self.runtime.settings.budgets.look_up, judge).await
    }

    /// The object under an id that may be wrong, with the marks of the one that is `planned`.
    pub async fn look_once(&self, id: &str, planned: &Value) -> Option<Object> {
        let may_look = self.connection.has_known_config() && !self.runtime.settings.acts(&self.ty.name);
        let Probe::Found(object) = may_look.then(|| self.probe(id))?.await.ok()? else { return None };
        Some(self.received(object, &Object::new(planned.clone())))
    }

    /// The object with its configuration's marks, if it plans to no change.
    pub(super) async fn if_complete(&self, object: &Object, config: &Value) -> Option<Object> {
        let planned = self.plan_update(object, config).await.ok()?;
        let is_complete = planned.action != Action::DeleteThenCreate && planned.object.value == object.value;
        is_complete.then(|| object.with_value(planned.object.value))
    }

    async fn judge(&self, creation: &Creation<'_>, id: &str, object: Object) -> Finding {
        let object = self.received(object, creation.planned);
        let complete = self.if_complete(&object, creation.config).await;
        // Nothing is awaited from here until an adoption is recorded, so two addresses cannot adopt one object.
        let is_same = |other: &Value| match id_of(&object.value) {
            Some(id) => id_of(other) == Some(id),
            None => *other == object.value,
        };
        let owner = self.siblings(creation).find(|(_, sibling)| is_same(sibling)).map(|(is_own, _)| is_own);
        let is_guess = self.sure_id(&creation.planned.value).is_none();
        match (complete, owner) {
            (_, Some(false)) if is_guess => Finding::Nothing,
            (Some(complete), None) if !is_same(creation.predecessor) => Finding::Match(id.to_owned(), complete),
            _ => Finding::Something(id.to_owned()),
        }
    }

    /// The stored objects of this type and provider, each with whether it is under this very address.
    fn siblings(&self, creation: &Creation<'_>) -> impl Iterator<Item = (bool, Value)> {
        let state = creation.journal.state();
        let alike = state.objects.iter().filter(|(address, object)| {
            let resource = &address.instance.resource;
            (resource.mode, &resource.type_name) == (self.address.instance.resource.mode, &self.ty.name)
                && object.provider.config.source == self.connection.address.config.source
        });
        let stored: Vec<_> =
            alike.map(|(address, object)| (address.instance == self.address.instance, object.clone())).collect();
        stored.into_iter().filter_map(|(is_own, object)| {
            let json = serde_json::from_str(&object.attributes).ok()?;
            Some((
                is_own,
                json::from_json(&json, self.ty.block().ty()).or_else(|_| json::from_untyped_json(&json)).ok()?,
            ))
        })
    }

    fn guesses(&self, creation: &Creation<'_>) -> Vec<String> {
        let required = |block: &Block| -> Vec<Str> {
            block.attributes.iter().filter(|(_, attribute)| attribute.required).map(|(name, _)| name.clone()).collect()
        };
        let identity =
            self.ty.schema.identity.as_ref().map(|identity| required(&identity.attributes)).unwrap_or_default();
        let siblings: Vec<Value> = self.siblings(creation).map(|(_, value)| value).take(MOST_SIBLINGS).collect();
        guess_ids(&creation.planned.value, &identity, &required(self.ty.block()), &siblings)
    }

    /// A wrong id can crash a provider, so this runs in a process of its own, one id at a time.
    async fn probe(&self, id: &str) -> Fallible<Probe> {
        let _turn = self.connection.prober().turn.lock().await;
        let subject = self.apart();
        self.runtime.process(&subject.connection).await?;
        let import_and_read = async |provider: &dyn Provider| {
            let imported = provider.import(&self.ty, ImportKey::Id(id)).await;
            match imported.value.as_deref() {
                Some([object]) if !object.value.is_null() => provider.read(&self.ty, object).await.map(Some),
                _ => Reply { value: Some(None), problems: imported.problems },
            }
        };
        let (reply, _) = subject.call(subject.admitted(Traffic::Read, false).await?, &import_and_read).await?;
        let is_futile = reply.problems.iter().any(|problem| problem.is_crash)
            || (reply.has_errors()
                && self.retries(Operation::Read).classify(&reply.problems).class == ErrorClass::Permanent);
        Ok(match reply.value.clone().flatten() {
            _ if is_futile => Probe::Futile,
            _ if reply.has_errors() => Probe::Failed,
            Some(object) if object.value.is_null() => Probe::Null,
            Some(object) => Probe::Found(object),
            None => Probe::Failed,
        })
    }
}
