//! The engine's journal, kept in the cluster: a create's intent on the object, and results in its state Secret.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use async_trait::async_trait;
use jiff::Timestamp;
use settle_address::ResourceInstance;
use settle_lifecycle::single::Instance;
use settle_state::{Doubt, DoubtCause, Journal, Record, State};
use settle_syntax::Diagnostic;
use settle_value::Value;

use super::conventions::*;
use super::dossier::Dossier;
use super::handle::{Edit, Handle};
use super::outcome::Attempt;
use crate::installed::Binding;

/// The id of every `random_password`. Importing it would make that word the password.
pub const PLACEHOLDER_ID: &str = "none";

pub struct ClusterJournal<'p> {
    pub handle: &'p Handle<'p>,
    pub kind: &'p Rc<Binding>,
    pub dossier: &'p Dossier,
    /// The doubt that the latest record has replaced.
    pub replaced_doubt: RefCell<Option<Doubt>>,
}

/// Records in memory only, for a look at another object.
pub struct Scratch<'p>(pub &'p Dossier);

impl ClusterJournal<'_> {
    pub fn instance(&self) -> ResourceInstance {
        Instance::address_of(&self.kind.ty).instance
    }

    pub fn doubt(&self) -> Option<Doubt> {
        self.dossier.state.borrow().notes.doubts.values().next().cloned()
    }

    /// Takes the doubt from the annotations, since a person ends one there.
    pub fn recover(&self) {
        let view = self.handle.view();
        let has_lost_state = !self.dossier.is_stored() && view.annotation(EXTERNAL_NAME).is_none();
        let doubt = match view.annotation(CREATE_PENDING) {
            _ if self.dossier.has_object() => None,
            Some(_) if view.has_open_create() => Some(DoubtCause::Unanswered),
            Some(_) if has_lost_state && view.annotation(CREATE_SUCCEEDED).is_some() => Some(DoubtCause::StateLost),
            _ => None,
        };
        let since = view.moment(CREATE_PENDING).unwrap_or(Timestamp::UNIX_EPOCH);
        let doubt = doubt.map(|cause| Doubt { since, cause, id: view.annotation(PENDING_ID).map(str::to_owned) });
        Record::Doubt { instance: self.instance(), doubt }.apply_to(&mut self.dossier.state.borrow_mut());
    }

    /// Notes that the state has another external object than before.
    pub fn begin_incarnation(&self, instance: &Instance, value: &Value) {
        let (mut memory, view) = (self.dossier.memory.borrow_mut(), self.handle.view());
        let annotated = view.annotation(EXTERNAL_NAME);
        if annotated.is_some() && annotated != memory.external_name.as_deref() {
            memory.given_name = annotated.map(str::to_owned);
        }
        memory.external_name = self.external_name(instance, value);
        let name = self.kind.name_argument.as_deref().and_then(|argument| value.get(argument));
        memory.name = name.and_then(|name| name.as_str()).map(str::to_owned);
        memory.incarnation += 1;
    }

    /// An update can change the id, and the old one may come to name another's object.
    pub async fn follow_id(&self, instance: &Instance, value: &Value) -> Attempt<()> {
        let (before, name) = (self.dossier.memory.borrow().external_name.clone(), self.external_name(instance, value));
        if name == before {
            return Ok(());
        }
        // It goes first, since an annotation that the memory does not know is taken for a wish to adopt.
        if before.is_some() && self.handle.view().annotation(EXTERNAL_NAME) == before.as_deref() {
            self.handle.edit(Edit { annotations: vec![(EXTERNAL_NAME, None)], finalizer: None }).await?;
        }
        self.dossier.memory.borrow_mut().external_name = name;
        self.publish().await
    }

    /// Stores what has changed, and then brings the object's annotations and finalizer in line with that.
    pub async fn publish(&self) -> Attempt<()> {
        if let Err(failure) = self.dossier.save(&self.handle.context.cluster).await {
            return self.name_unsaved_create().await.and(Err(failure));
        }
        let (view, mut edit) = (self.handle.view(), Edit::default());
        let now = Timestamp::now().max(view.moment(CREATE_PENDING).unwrap_or_default());
        let (has_object, is_open) = (self.dossier.has_object(), view.has_open_create());
        if is_open && (has_object || self.doubt().is_none()) {
            edit.annotations.push((if has_object { CREATE_SUCCEEDED } else { CREATE_FAILED }, Some(stamp(now))));
            edit.annotations.push((PENDING_ID, None));
        }
        // A name that a person or a tool sets again is left alone, or the two would write in turn for ever.
        if has_object && view.annotation(EXTERNAL_NAME).is_none_or(|name| is_open && !self.still_names_object(name)) {
            let name = self.dossier.memory.borrow().external_name.clone();
            edit.annotations.extend(name.map(|name| (EXTERNAL_NAME, Some(name))));
        }
        edit.finalizer = (has_object && !view.has_finalizer(FINALIZER) && !view.is_deleted).then_some(true);
        match edit.annotations.is_empty() && edit.finalizer.is_none() {
            true => Ok(()),
            false => self.handle.edit(edit).await,
        }
    }

    fn still_names_object(&self, annotated: &str) -> bool {
        let memory = self.dossier.memory.borrow();
        let id = memory.external_name.as_deref().map(|id| self.kind.without_region(id));
        id == Some(self.kind.without_region(annotated)) || memory.name == Some(self.kind.name_from(annotated))
    }

    /// Crossplane has to find the object under it again, where the CRD is Crossplane's.
    fn external_name(&self, instance: &Instance, value: &Value) -> Option<String> {
        let name = if self.kind.definition.is_own() { instance.import_id(value) } else { None };
        name.or_else(|| self.kind.crossplanes_name(value)).filter(|name| name != PLACEHOLDER_ID)
    }

    /// If the state is never stored, the external name is all that leads to the new object.
    async fn name_unsaved_create(&self) -> Attempt<()> {
        let name = self.dossier.memory.borrow().external_name.clone().filter(|_| self.dossier.has_unsaved_create.get());
        match name.is_some() && self.handle.view().annotation(EXTERNAL_NAME).is_none() {
            true => self.handle.edit(Edit { annotations: vec![(EXTERNAL_NAME, name)], finalizer: None }).await,
            false => Ok(()),
        }
    }

    /// The edit is conditional, so of two controllers that think they lead, only one sends the create.
    async fn announce_create(&self, doubt: &Doubt) -> Attempt<()> {
        let annotations = vec![
            (CREATE_PENDING, Some(stamp(doubt.since))),
            (PENDING_ID, doubt.id.clone()),
            (CREATE_SUCCEEDED, None),
            (CREATE_FAILED, None),
        ];
        self.handle.edit(Edit { annotations, finalizer: Some(true) }).await
    }

    async fn make_durable(&self) -> Attempt<()> {
        self.dossier.save(&self.handle.context.cluster).await?;
        match self.doubt() {
            Some(doubt) => self.announce_create(&doubt).await,
            None => Ok(()),
        }
    }
}

#[async_trait(?Send)]
impl Journal for ClusterJournal<'_> {
    fn state(&self) -> Ref<'_, State> {
        self.dossier.state.borrow()
    }

    fn record(&self, record: Record) -> Result<(), Diagnostic> {
        self.replaced_doubt.replace(self.doubt());
        let is_create = matches!(record, Record::Created { .. });
        self.dossier.has_unsaved_create.update(|has_one| has_one || is_create);
        Scratch(self.dossier).record(record)
    }

    async fn sync(&self) -> Result<(), Diagnostic> {
        self.make_durable().await.map_err(|outcome| {
            // This create will not be sent. One before it may have been, unless it was refused.
            let doubt = self.replaced_doubt.take();
            Record::Doubt { instance: self.instance(), doubt }.apply_to(&mut self.dossier.state.borrow_mut());
            Diagnostic::error(outcome.message)
        })
    }
}

#[async_trait(?Send)]
impl Journal for Scratch<'_> {
    fn state(&self) -> Ref<'_, State> {
        self.0.state.borrow()
    }

    fn record(&self, record: Record) -> Result<(), Diagnostic> {
        record.apply_to(&mut self.0.state.borrow_mut());
        Ok(())
    }

    async fn sync(&self) -> Result<(), Diagnostic> {
        Err(Diagnostic::error("another object may only be read"))
    }
}

fn stamp(moment: Timestamp) -> String {
    format!("{moment:.3}")
}
