//! One pass over an object that stands alone. The caller decides which of the steps are allowed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use settle_address::{InstanceKey, Mode, ModuleInstance, Resource, ResourceInstance};
use settle_converge::{Claim, HoldPolicy, contested_arguments};
use settle_provider::{Object, ResourceType};
use settle_state::{Difference, Journal, ObjectAddress, Record};
use settle_syntax::Diagnostics;
use settle_value::{Path, Str, Value, json};

use crate::rules::marks;
use crate::{
    Circumstances, Connection, Creation, Decision, Dialect, Drift, Fallible, Halt, Mismatch, Planned, Presence,
    ReadBack, Reread, Runtime, Subject, is_essential,
};

pub struct Instance {
    runtime: Runtime,
    connection: Rc<Connection>,
    ty: ResourceType,
    dialect: Box<dyn Dialect>,
    pub address: ObjectAddress,
    /// Something that it depends on has just been created, so an API that does not see that yet is waited for.
    pub has_fresh_dependency: bool,
    /// The stored object, until a proposal has seen whether its drift would be written.
    before_refresh: RefCell<Option<Value>>,
}

#[derive(Clone)]
pub struct Wish {
    pub config: Value,
    /// The paths that count only at creation.
    pub initial: Vec<Path>,
    /// The digest of the last wish that was written.
    pub fulfilled: Option<String>,
}

/// What it takes to give an object its wish.
pub struct Proposal {
    pub decision: Decision,
    /// What an update changes, or what forces a replacement. A tainted object is replaced without any.
    pub paths: Vec<Path>,
    /// Writing has been found not to help.
    pub hold: Option<Survivor>,
    /// A digest of the wish.
    pub digest: String,
    pub claim: Claim,
    /// The arguments that differ from its wish although it was last written with that wish.
    undone: Vec<Str>,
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
    Unread(Halt),
}

impl Proposal {
    pub fn planned(&self) -> &Value {
        &self.planned.object.value
    }

    fn wish(&self) -> settle_converge::Wish<'_> {
        settle_converge::Wish { config: &self.config, planned: &self.planned.object.value, ignored: &self.initial }
    }
}

impl Instance {
    pub(super) fn new(
        runtime: Runtime,
        connection: Rc<Connection>,
        ty: ResourceType,
        dialect: Box<dyn Dialect>,
    ) -> Self {
        Self {
            runtime,
            connection,
            address: Self::address_of(&ty),
            ty,
            dialect,
            has_fresh_dependency: false,
            before_refresh: RefCell::default(),
        }
    }

    /// Where the object is in its own state.
    pub fn address_of(ty: &ResourceType) -> ObjectAddress {
        let resource = Resource { mode: Mode::Managed, type_name: ty.name.clone(), name: "this".into() };
        ResourceInstance { module: ModuleInstance::default(), resource, key: InstanceKey::Single }.into()
    }

    fn subject<'a>(&'a self, initial: &'a [Path]) -> Subject<'a> {
        let (connection, address) = (self.connection.clone(), self.address.clone());
        let mut subject = Subject::new(&self.runtime, &*self.dialect, connection, self.ty.clone(), address);
        (subject.ignored, subject.follows_change) = (initial, self.has_fresh_dependency);
        subject
    }

    /// The first argument over which two owners of one object fight. That is shown if it is essential, or if both read
    /// one value for it although one of them has just written another.
    pub fn contested_argument<'a>(&self, mine: &'a Proposal, theirs: &Proposal) -> Option<&'a str> {
        let is_shown = |name: &&str| {
            is_essential(&self.ty, name) || [mine, theirs].iter().any(|it| it.undone.iter().any(|it| **it == **name))
        };
        contested_arguments(mine.wish(), theirs.wish()).into_iter().find(is_shown)
    }

    pub fn take_warnings(&self) -> Diagnostics {
        self.runtime.take_reported()
    }

    /// Whether another instance can have the same object.
    pub fn may_share_object(&self) -> bool {
        self.runtime.may_share_objects(&self.connection.build, &self.ty.name)
    }

    /// The id under which an object can be imported, unless that is sensitive.
    pub fn import_id(&self, value: &Value) -> Option<String> {
        self.subject(&[]).sure_id(value)
    }

    pub fn claim(&self, value: &Value) -> Claim {
        Claim { sure_id: self.runtime.settings.sure_id(&self.ty.name, value), read: Some(value.clone()) }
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
        let loaded = subject.load(&stored, None).await?;
        let current = subject.refresh(&loaded, self.age(journal), None).await?;
        self.before_refresh.replace(Some(loaded.value));
        let address = self.address.clone();
        if current.value.is_null() {
            return subject.record(journal, Record::Remove { address }).map(|()| None);
        }
        subject
            .record(journal, Record::Put { address, object: subject.restored(&current, &stored)?, deposing: None })?;
        Ok(Some(current))
    }

    fn age(&self, journal: &dyn Journal) -> Option<std::time::Duration> {
        journal.state().notes.created.get(&self.address.instance).map(|at| self.runtime.age_of(*at))
    }

    /// A wrong id can crash a provider, so a process apart is asked about a guess.
    fn asker(&self, is_guess: bool) -> Subject<'_> {
        if is_guess { self.subject(&[]).apart() } else { self.subject(&[]) }
    }

    /// The object that an import id stands for.
    pub async fn import(&self, id: &str) -> Fallible<Option<Object>> {
        self.asker(true).find(&Value::string(id)).await
    }

    /// Reads an object from what is known of it, and records nothing.
    pub async fn read(&self, known: Object, is_guess: bool) -> Fallible<Option<Object>> {
        let subject = self.asker(is_guess);
        let known = known.with_value(marks::like(self.ty.block(), &known.value, &known.value));
        self.runtime.secrets.learn(&known.value);
        let read = subject.read(&known, None).await?;
        Ok(Some(read).filter(|read| !read.value.is_null()))
    }

    /// A configuration with the provider's defaults. It is not validated, since a look-up needs only some arguments.
    pub async fn with_defaults(&self, config: &Value, is_guess: bool) -> Fallible<Value> {
        let config = marks::like(self.ty.block(), config, config);
        self.runtime.secrets.learn(&config);
        Ok(self.asker(is_guess).plan_create(&config, Vec::new()).await?.object.value.unknown_as_null())
    }

    /// Reads this instance as a data source without arguments.
    pub async fn read_data(&self) -> Fallible<Value> {
        Ok(self.subject(&[]).read_data(&self.ty.block().empty_value()).await?.value)
    }

    /// Stores an object that exists already.
    pub fn adopt(&self, journal: &dyn Journal, object: &Object) -> Fallible<()> {
        let subject = self.subject(&[]);
        let (instance, stored) = (self.address.instance.clone(), Arc::new(subject.storable(object, false)?));
        subject.record(journal, Record::Created { instance, object: stored, deposing: None, at: None })
    }

    pub async fn propose(&self, journal: &dyn Journal, mut current: Option<Object>, wish: Wish) -> Fallible<Proposal> {
        let (block, Wish { config, initial, fulfilled }) = (self.ty.block(), wish);
        let config = marks::like(block, &config, &config);
        self.runtime.secrets.learn(&config);
        let subject = self.subject(&initial);
        let known = || Circumstances {
            is_tainted: journal.state().objects.get(&self.address).is_some_and(|stored| stored.tainted),
            demand: None,
            recorded: journal.state().notes.differences.get(&self.address.instance).cloned(),
        };
        let recorded = known().recorded;
        let mut assessment = subject.assess(current.as_ref(), &config, known()).await?;
        if let Some((stored, read)) = self.before_refresh.take().as_ref().zip(current.as_ref())
            && let drift = (Drift { stored, read, is_used: &|_| false })
            && let Some(Reread { object: second, .. }) =
                Box::pin(subject.second_read(drift, &assessment, &config)).await
        {
            subject.store(journal, &second, false)?;
            assessment = Box::pin(subject.assess(Some(&second), &config, known())).await?;
            current = Some(second);
        }
        let paths = current.as_ref().map(|current| assessment.paths(&current.value)).unwrap_or_default();
        let hold = assessment.held.zip(recorded).map(|(mismatch, recorded)| survivor(&subject, &mismatch, recorded));
        let (decision, planned) = (assessment.decision, assessment.planned);
        let claim = match &current {
            Some(current) => self.claim(&current.value),
            None => Claim { read: None, ..self.claim(&planned.object.value) },
        };
        let digest = marks::config_digest(block, &config).unwrap_or_default();
        let undone = paths.iter().filter(|_| fulfilled.as_ref() == Some(&digest));
        let undone = undone.filter_map(|path| path.0.first()?.name().cloned()).collect();
        Ok(Proposal { decision, paths, hold, digest, claim, undone, current, planned, config, initial })
    }

    /// Looks for the object of a create that was never answered. A proved absence ends the doubt.
    pub async fn look_into_doubt(&self, journal: &dyn Journal, proposal: Option<&Proposal>) -> Fallible<Presence> {
        let Some(doubt) = journal.state().notes.doubts.get(&self.address.instance).cloned() else {
            return Ok(Presence::Absent);
        };
        let (subject, nothing) = (self.subject(&[]), self.ty.null());
        let presence = match subject.is_blocked_by(&doubt) {
            true => subject.look_into_doubt(&doubt, proposal.map_or(&nothing, |it| &it.planned.object.value)).await?,
            false => Presence::Absent,
        };
        if matches!(presence, Presence::Absent) {
            subject.record(journal, subject.doubt_record(None))?;
        }
        Ok(presence)
    }

    /// Carries out a proposal, and returns the object that the provider then describes.
    pub async fn write(&self, journal: &dyn Journal, proposal: &Proposal) -> Fallible<Object> {
        let (subject, Proposal { planned, config, .. }) = (self.subject(&proposal.initial), proposal);
        match (&proposal.current, proposal.decision) {
            (None, _) => subject.create(&creation(journal, proposal, &planned.object, &self.ty.null())).await,
            (Some(current), Decision::Replace(_)) => {
                // A successor that cannot even be planned must not cost the object.
                let successor = subject.plan_create(config, Vec::new()).await?.object;
                self.delete(journal, current).await?;
                subject.create(&creation(journal, proposal, &successor, &current.value)).await
            }
            (Some(current), _) => subject.update(journal, current, planned.clone(), config, async || Ok(false)).await,
        }
    }

    /// Reads a written object back.
    pub async fn verify(&self, journal: &dyn Journal, proposal: &Proposal, written: &Object) -> Verified {
        let subject = self.subject(&proposal.initial);
        self.runtime.begin_phase();
        match subject.verify(written, &proposal.config, self.age(journal)).await {
            Err(halt) => Verified::Unread(halt),
            Ok(ReadBack::Gone) => Verified::Gone,
            // Stored now, so that the next read of an unchanged object has nothing to record.
            Ok(ReadBack::Settled(value)) => match subject.store(journal, &written.with_value(value.clone()), false) {
                Ok(()) => Verified::Settled(value),
                Err(halt) => Verified::Unread(halt),
            },
            Ok(ReadBack::Differs(mismatch)) => {
                let earlier = journal.state().notes.differences.get(&self.address.instance).cloned();
                let difference = subject.survived(&mismatch, &proposal.config, earlier.as_ref());
                Verified::Differs(mismatch.remote.clone(), Box::new(survivor(&subject, &mismatch, difference)))
            }
        }
    }

    /// An object that outlasts its deletion stays in the state.
    pub async fn delete(&self, journal: &dyn Journal, current: &Object) -> Fallible<()> {
        let subject = self.subject(&[]);
        let stored = journal.state().objects.get(&self.address).cloned();
        let doomed = Object { private: subject.plan_delete(current).await?, ..current.clone() };
        subject.delete(journal, &doomed).await?;
        if !subject.lingers(&doomed).await {
            return Ok(());
        }
        let put_back = stored.map(|object| Record::Put { address: self.address.clone(), object, deposing: None });
        match subject.confirm_deletion(journal, &doomed, false).await {
            Ok(true) => {}
            Ok(false) => subject.warn_of_unverified_deletion(&doomed),
            Err(halt) => put_back.into_iter().try_for_each(|record| subject.record(journal, record)).and(Err(halt))?,
        }
        Ok(())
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
