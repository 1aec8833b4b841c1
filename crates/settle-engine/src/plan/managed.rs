//! Plans one instance of a `resource` block.

use std::sync::Arc;

use settle_address::{ResourceInstance, ResourcePath};
use settle_converge::HoldPolicy;
use settle_provider::Object;
use settle_state::{ObjectAddress, StoredObject};
use settle_syntax::Diagnostic;
use settle_value::Value;

use super::Planner;
use crate::lifecycle::Subject;
use crate::lifecycle::plan::Planned;
use crate::lifecycle::verify::Mismatch;
use crate::rules::marks;
use crate::walk::Wanted;
use crate::{Action, Activity, Change, Fallible, Goal, Reason, Remark};

impl<'e> Planner<'e> {
    pub(super) async fn plan_managed(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        if self.options.goal != Goal::Destroy {
            self.walk.check_preconditions(wanted)?;
        }
        let subject = self.walk.subject(wanted)?;
        // A block that stays after its import is done has no effect, even once the object is gone.
        let is_stored = self.prior.borrow().current(&wanted.address).is_some();
        let request = self.imports.borrow_mut().remove(&wanted.address).filter(|_| !is_stored);
        let (mut prior, mut importing) = (self.refreshed(&subject).await?, None);
        if let Some(request) = request {
            prior = Some(Box::pin(self.import(&subject, &request)).await?);
            importing = Some(request.key);
        }
        let change = match (self.options.goal, prior) {
            (Goal::Normal, prior) => self.plan_write(wanted, &subject, prior).await?,
            (_, None) => return Ok(()),
            (Goal::RefreshOnly, Some(prior)) => unchanged(&subject, prior.value),
            (Goal::Destroy, Some(prior)) => {
                wanted.publish(prior.value.clone());
                return self.plan_deletion(&subject, prior, None).await;
            }
        };
        let value = change.after.clone();
        self.add(Change { importing, ..change });
        self.walk.conclude(wanted, value)
    }

    /// The stored object as it is now, which also goes into the prior state. `None` if there is none.
    pub(super) async fn refreshed(&self, subject: &Subject<'e>) -> Fallible<Option<Object>> {
        let address = &subject.address;
        let Some(stored) = self.prior.borrow().objects.get(address).cloned() else { return Ok(None) };
        let origin = self.moves.origin(&address.instance);
        let loaded = subject.load(&stored, origin).await?;
        let current = if self.options.skip_refresh {
            loaded.clone()
        } else {
            let age =
                self.prior.borrow().notes.created.get(&address.instance).map(|created| self.engine.age_of(*created));
            let read = subject.refresh(&loaded, age, Some(Activity::Refresh)).await;
            subject.announced(Activity::Refresh, read, |_| None)?
        };
        let is_gone = current.value.is_null();
        if address.deposed.is_none() && (current.value != loaded.value || origin.is_some()) {
            let action = if is_gone {
                Action::Delete
            } else if current.value == loaded.value {
                Action::NoOp
            } else {
                Action::Update
            };
            let drift = Change::new(
                address.clone(),
                subject.connection.address.clone(),
                action,
                loaded.value,
                current.value.clone(),
            );
            self.drift.borrow_mut().insert(address.clone(), Change { previous_address: origin.cloned(), ..drift });
        }
        if is_gone {
            self.prior.borrow_mut().objects.remove(address);
            return Ok(None);
        }
        self.put(address, subject.restored(&current, &stored)?);
        Ok(Some(current))
    }

    pub(super) fn put(&self, address: &ObjectAddress, object: Arc<StoredObject>) {
        self.prior.borrow_mut().objects.insert(address.clone(), object);
    }

    async fn plan_write(&self, wanted: &Wanted<'e>, subject: &Subject<'e>, prior: Option<Object>) -> Fallible<Change> {
        let config = self.walk.arguments(wanted)?;
        subject.validate(&config).await?;
        let mut change = match prior {
            Some(prior) => self.plan_existing(wanted, subject, prior, &config).await?,
            None => {
                let planned = subject.plan_create(&config, Vec::new()).await?;
                // A provider may consult its API for a plan, where a change upstream can alter the answer.
                if !self.follows_change(wanted) {
                    subject.keep_planned_create(&config, &planned);
                }
                Change { action: Action::Create, after: planned.object.value, ..unchanged(subject, subject.ty.null()) }
            }
        };
        change.config_digest = marks::config_digest(subject.ty.block(), &config);
        let doubt = self.prior.borrow().notes.doubts.get(&wanted.address).cloned();
        change.remarks.extend(doubt.filter(|_| change.action.creates()).map(Remark::InDoubt));
        self.note_dependencies(wanted, change.action);
        Ok(change)
    }

    async fn plan_existing(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        prior: Object,
        config: &Value,
    ) -> Fallible<Change> {
        let is_tainted = self.prior.borrow().current(&wanted.address).is_some_and(|stored| stored.tainted);
        let mut change = unchanged(subject, prior.value.clone());
        let mut private = Vec::new();
        if is_tainted {
            change.reason = Some(Reason::ReplaceBecauseTainted);
        } else {
            let planned = subject.plan_update(&prior, config).await?;
            let is_requested = self.options.replace.contains(&wanted.address);
            let demand =
                [(self.is_triggered(wanted)?, Reason::ReplaceByTriggers), (is_requested, Reason::ReplaceByRequest)];
            change.reason = demand.into_iter().find_map(|(applies, reason)| applies.then_some(reason));
            if let Some(hold) =
                change.reason.is_none().then(|| self.hold(subject, &prior.value, &planned, config)).flatten()
            {
                return Ok(Change { remarks: vec![hold], ..change });
            }
            if change.reason.is_none() && planned.action != Action::DeleteThenCreate {
                let remarks =
                    planned.equal_documents.into_iter().map(|name| self.equal_document(subject, name)).collect();
                return Ok(Change { action: planned.action, after: planned.object.value, remarks, ..change });
            }
            change.reason.get_or_insert(Reason::ReplaceBecauseCannotUpdate);
            (change.replace_paths, private) = (planned.replace_paths, planned.object.private);
        }
        self.refuse_if_protected(&wanted.address, "replace")?;
        let action = if wanted.declared.bound.creates_before_destroy {
            Action::CreateThenDelete
        } else {
            Action::DeleteThenCreate
        };
        let after = Box::pin(subject.plan_create(config, private)).await?.object.value;
        Ok(Change { action, after, private: prior.private, ..change })
    }

    fn equal_document(&self, subject: &Subject<'e>, name: settle_value::Str) -> Remark {
        let notice = Diagnostic::warning(format!(
            "{} is not replaced: `{name}` differs only in its JSON formatting",
            subject.address
        ))
        .help("nothing is needed; pass -replace to write the new text");
        self.engine.report(subject.place(notice, &settle_value::Path::attribute(name.clone())));
        Remark::EqualDocument(name)
    }

    /// The remark for an object that stays held. A difference that has gone is forgotten.
    fn hold(&self, subject: &Subject<'e>, remote: &Value, planned: &Planned, config: &Value) -> Option<Remark> {
        let instance = &subject.address.instance;
        let recorded = self.prior.borrow().notes.differences.get(instance).cloned()?;
        if planned.object.value == *remote {
            // Without a read, as in a further round, this may be just what the write echoed.
            if !self.options.skip_refresh {
                self.prior.borrow_mut().notes.differences.remove(instance);
            }
            return None;
        }
        let mismatch = Mismatch::new(remote, planned.clone());
        if self.options.retry_held || !self.engine.setup.converge || !subject.is_held(&recorded, &mismatch, config) {
            return None;
        }
        let accepted = subject.hold_policy() == HoldPolicy::Accept;
        if !accepted {
            self.engine.report(subject.mismatch_warning(&mismatch, true));
        }
        self.held_wishes.borrow_mut().insert(subject.address.clone(), planned.object.value.clone());
        Some(Remark::Held { paths: mismatch.paths, accepted })
    }

    pub(super) fn refuse_if_protected(&self, instance: &ResourceInstance, verb: &str) -> Fallible<()> {
        match self.engine.declared(&instance.path()).filter(|declared| declared.block.lifecycle.prevent_destroy) {
            Some(declared) => {
                Err(Diagnostic::error(format!("the plan would {verb} {instance}, which has `prevent_destroy`"))
                    .at(&declared.block.header)
                    .help("undo the change that leads to this, or remove `prevent_destroy` if it is meant")
                    .into())
            }
            None => Ok(()),
        }
    }

    /// An object that stays as it is takes its block's dependencies now. One that changes keeps the old ones too, as
    /// they order its deletion.
    fn note_dependencies(&self, wanted: &Wanted<'e>, action: Action) {
        let bound = wanted.declared.bound;
        let mut prior = self.prior.borrow_mut();
        let Some(stored) = prior.objects.get_mut(&wanted.address.clone().into()) else { return };
        let stored = Arc::make_mut(stored);
        stored.create_before_destroy = bound.creates_before_destroy;
        if action == Action::NoOp || stored.dependencies == bound.dependencies {
            stored.dependencies = bound.dependencies.clone();
            return;
        }
        let mut merged: Vec<ResourcePath> = stored.dependencies.iter().chain(&*bound.dependencies).cloned().collect();
        merged.sort_by_cached_key(ResourcePath::to_string);
        merged.dedup();
        stored.dependencies = merged.into();
    }
}

pub(super) fn unchanged(subject: &Subject<'_>, value: Value) -> Change {
    Change::new(subject.address.clone(), subject.connection.address.clone(), Action::NoOp, value.clone(), value)
}
