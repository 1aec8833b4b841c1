//! One pass over an object that stands alone. The caller decides which of the steps are allowed.

use std::rc::Rc;
use std::sync::Arc;

use settle_address::{InstanceKey, Mode, ModuleInstance, Resource, ResourceInstance};
use settle_converge::{Claim, HoldPolicy, contested_argument};
use settle_provider::{Object, ResourceType};
use settle_state::{Difference, Journal, ObjectAddress, Record};
use settle_syntax::Diagnostics;
use settle_value::{Path, Value, json};

use super::Dialect;
use crate::lifecycle::Subject;
use crate::lifecycle::create::Creation;
use crate::lifecycle::look_up::Finding;
use crate::lifecycle::plan::Planned;
use crate::lifecycle::verify::{Mismatch, Verdict};
use crate::providers::connection::Connection;
use crate::rules::ignore::Ignored;
use crate::rules::marks;
use crate::{Action, Engine, Fallible};

pub struct Instance {
    engine: Engine,
    connection: Rc<Connection>,
    ty: ResourceType,
    dialect: Box<dyn Dialect>,
    pub address: ObjectAddress,
    /// Something that it depends on has just been created, so an API that does not see that yet is waited for.
    pub has_fresh_dependency: bool,
}

pub struct Wish {
    pub config: Value,
    /// The paths that count only at creation.
    pub initial: Vec<Path>,
}

/// What it takes to give an object its wish.
pub struct Proposal {
    /// `Create`, `NoOp`, `Update` or `DeleteThenCreate`.
    pub action: Action,
    /// What an update changes, or what forces a replacement. A tainted object is replaced without any.
    pub paths: Vec<Path>,
    /// Writing has been found not to help.
    pub hold: Option<Survivor>,
    /// A digest of the wish.
    pub digest: String,
    pub claim: Claim,
    /// The import id that the object will have, if that is known beforehand.
    pub planned_id: Option<String>,
    current: Option<Object>,
    planned: Planned,
    config: Value,
    initial: Vec<Path>,
}

/// A difference that has survived a write.
pub struct Survivor {
    pub paths: Vec<Path>,
    /// The values that were sent and returned, without the sensitive ones.
    pub values: String,
    /// `settle.hcl` accepts its hold.
    pub is_accepted: bool,
    pub difference: Difference,
}

pub enum Verified {
    Settled(Value),
    Gone,
    Differs(Value, Box<Survivor>),
    Unread(Diagnostics),
}

/// What a look-up says of a create that is in doubt.
pub enum Presence {
    Absent,
    Found { id: String },
    Unknown,
}

impl Proposal {
    /// The first argument on which two owners of one object differ.
    pub fn contested_argument(&self, other: &Proposal) -> Option<&str> {
        contested_argument(self.wish(), other.wish())
    }

    fn wish(&self) -> settle_converge::Wish<'_> {
        settle_converge::Wish { config: &self.config, planned: &self.planned.object.value }
    }
}

impl Instance {
    pub(super) fn new(engine: Engine, connection: Rc<Connection>, ty: ResourceType, dialect: Box<dyn Dialect>) -> Self {
        Self { engine, connection, address: Self::address_of(&ty), ty, dialect, has_fresh_dependency: false }
    }

    /// Where the object is in its own state.
    pub fn address_of(ty: &ResourceType) -> ObjectAddress {
        let resource = Resource { mode: Mode::Managed, type_name: ty.name.clone(), name: "this".into() };
        ResourceInstance { module: ModuleInstance::default(), resource, key: InstanceKey::Single }.into()
    }

    fn subject<'a>(&'a self, initial: &'a [Path]) -> Subject<'a> {
        let mut subject = Subject::new(&self.engine, self.connection.clone(), self.ty.clone(), self.address.clone());
        subject.ignored = Ignored { all: false, paths: initial.iter().collect() };
        subject.has_fresh_dependency = self.has_fresh_dependency;
        subject.dialect = Some(&*self.dialect);
        subject
    }

    pub fn take_warnings(&self) -> Diagnostics {
        self.engine.take_reported()
    }

    /// Whether another instance can have the same object.
    pub fn may_share_object(&self) -> bool {
        self.engine.may_share_objects(&self.address, &self.connection.address)
    }

    /// The id under which an object can be imported, unless that is sensitive.
    pub fn import_id(&self, value: &Value) -> Option<String> {
        self.subject(&[]).sure_id(value)
    }

    pub fn claim(&self, value: &Value) -> Claim {
        Claim { sure_id: self.engine.setup.settings.sure_id(&self.ty.name, value), read: Some(value.clone()) }
    }

    /// The object that this pass has stored, without a call.
    pub fn stored_value(&self, journal: &dyn Journal) -> Option<Value> {
        let (stored, block) = (journal.state().objects.get(&self.address).cloned()?, self.ty.block());
        Some(marks::with_sensitive(block, &json::decode(&stored.attributes, block.ty()).ok()?, &stored.sensitive))
    }

    /// Reads the stored object, and records what it is now. `None` if none is stored, or it is gone.
    pub async fn refresh(&self, journal: &dyn Journal) -> Fallible<Option<Object>> {
        let Some(stored) = journal.state().objects.get(&self.address).cloned() else { return Ok(None) };
        let subject = self.subject(&[]);
        let current = subject.refresh(&subject.load(&stored, None).await?, self.age(journal), None).await?;
        let address = self.address.clone();
        if current.value.is_null() {
            return subject.record(journal, Record::Remove { address }).map(|()| None);
        }
        subject
            .record(journal, Record::Put { address, object: subject.restored(&current, &stored)?, deposing: None })?;
        Ok(Some(current))
    }

    fn age(&self, journal: &dyn Journal) -> Option<std::time::Duration> {
        journal.state().notes.created.get(&self.address.instance).map(|at| self.engine.age_of(*at))
    }

    /// Stores the object that `id` stands for, if there is one. A wrong id can crash a provider, so a process apart asks.
    pub async fn adopt(&self, journal: &dyn Journal, id: &str) -> Fallible<Option<Object>> {
        let connection = self.connection.prober().connection.clone();
        let subject = Subject::new(&self.engine, connection, self.ty.clone(), self.address.clone());
        let Some(object) = subject.find(&Value::string(id)).await? else { return Ok(None) };
        let (instance, stored) = (self.address.instance.clone(), Arc::new(subject.storable(&object, false)?));
        subject.record(journal, Record::Created { instance, object: stored, deposing: None, at: None })?;
        Ok(Some(object))
    }

    pub async fn propose(&self, journal: &dyn Journal, current: Option<Object>, wish: Wish) -> Fallible<Proposal> {
        let (block, Wish { config, initial }) = (self.ty.block(), wish);
        let config = marks::like(block, &config, &config);
        self.engine.secrets.learn(&config);
        let subject = self.subject(&initial);
        subject.validate(&config).await?;
        let is_tainted = journal.state().objects.get(&self.address).is_some_and(|stored| stored.tainted);
        let (mut paths, mut hold) = (Vec::new(), None);
        let planned = match &current {
            Some(current) if !is_tainted => {
                let planned = subject.plan_update(current, &config).await?;
                if planned.object.value != current.value {
                    let mismatch = Mismatch::new(&current.value, planned.clone());
                    let recorded = journal.state().notes.differences.get(&self.address.instance).cloned();
                    let held = recorded.filter(|recorded| subject.is_held(recorded, &mismatch, &config));
                    hold = held.map(|difference| survivor(&subject, &mismatch, difference));
                    paths = mismatch.paths;
                }
                if planned.action == Action::DeleteThenCreate {
                    paths.clone_from(&planned.replace_paths);
                }
                planned
            }
            _ => subject.plan_create(&config, Vec::new()).await?,
        };
        let action = if is_tainted { Action::DeleteThenCreate } else { planned.action };
        let claim = match &current {
            Some(current) => self.claim(&current.value),
            None => Claim { read: None, ..self.claim(&planned.object.value) },
        };
        let digest = marks::config_digest(block, &config).unwrap_or_default();
        let planned_id = subject.sure_id(&planned.object.value);
        Ok(Proposal { action, paths, hold, digest, claim, planned_id, current, planned, config, initial })
    }

    /// Looks for the object of a create that was never answered. A proved absence ends the doubt.
    pub async fn look_up_doubt(&self, journal: &dyn Journal, proposal: &Proposal) -> Fallible<Presence> {
        let instance = self.address.instance.clone();
        let Some(doubt) = journal.state().notes.doubts.get(&instance).cloned() else { return Ok(Presence::Absent) };
        let (subject, nothing) = (self.subject(&[]), self.ty.null());
        let creation = creation(journal, proposal, &proposal.planned.object, &nothing);
        Ok(match subject.look_up_doubt(&creation, &doubt).await? {
            Finding::Match(id, _) | Finding::Something(id) => Presence::Found { id },
            Finding::Nothing => Presence::Unknown,
            Finding::Absent => {
                subject.record(journal, Record::Doubt { instance, doubt: None })?;
                Presence::Absent
            }
        })
    }

    /// Carries out a proposal, and returns the object that the provider then describes.
    pub async fn write(&self, journal: &dyn Journal, proposal: &Proposal) -> Fallible<Object> {
        let (subject, Proposal { planned, config, .. }) = (self.subject(&proposal.initial), proposal);
        match (&proposal.current, proposal.action) {
            (None, _) => subject.create(&creation(journal, proposal, &planned.object, &self.ty.null())).await,
            (Some(current), Action::DeleteThenCreate) => {
                // A successor that cannot even be planned must not cost the object.
                let successor = subject.plan_create(config, Vec::new()).await?.object;
                self.delete(journal, current).await?;
                subject.create(&creation(journal, proposal, &successor, &current.value)).await
            }
            (Some(current), _) => subject.update(journal, current, planned.clone(), config).await,
        }
    }

    /// Reads a written object back.
    pub async fn verify(&self, journal: &dyn Journal, proposal: &Proposal, written: &Object) -> Verified {
        let subject = self.subject(&proposal.initial);
        match subject.verify(written, &proposal.config, self.age(journal)).await {
            Err(errors) => Verified::Unread(errors),
            Ok(Verdict::Gone) => Verified::Gone,
            // Stored now, so that the next read of an unchanged object has nothing to record.
            Ok(Verdict::Settled(value)) => match subject.store(journal, &written.with_value(value.clone()), false) {
                Ok(()) => Verified::Settled(value),
                Err(errors) => Verified::Unread(errors),
            },
            Ok(Verdict::Differs(mismatch)) => {
                let earlier = journal.state().notes.differences.get(&self.address.instance).cloned();
                let difference = subject.survived(&mismatch, &proposal.config, earlier.as_ref());
                Verified::Differs(mismatch.remote.clone(), Box::new(survivor(&subject, &mismatch, difference)))
            }
        }
    }

    pub async fn delete(&self, journal: &dyn Journal, current: &Object) -> Fallible<()> {
        let subject = self.subject(&[]);
        let private = subject.plan_delete(current).await?;
        subject.delete(journal, &Object { private, ..current.clone() }).await
    }
}

fn creation<'a>(
    journal: &'a dyn Journal,
    proposal: &'a Proposal,
    planned: &'a Object,
    predecessor: &'a Value,
) -> Creation<'a> {
    Creation { journal, config: &proposal.config, planned, predecessor, deposing: None, awaits_provisioners: false }
}

fn survivor(subject: &Subject<'_>, mismatch: &Mismatch, difference: Difference) -> Survivor {
    let is_accepted = difference.held && subject.hold_policy() == HoldPolicy::Accept;
    Survivor { paths: mismatch.paths.clone(), values: subject.sent_and_returned(mismatch), is_accepted, difference }
}
