//! Plans one instance of a `resource` block.

use std::sync::Arc;

use settle_address::Mode;
use settle_lifecycle::rules::marks;
use settle_lifecycle::{Assessment, Circumstances, Decision, Drift, Subject};
use settle_provider::Object;
use settle_state::{ObjectAddress, StoredObject};
use settle_syntax::Diagnostic;
use settle_value::Value;

use super::Planner;
use super::tentative::may_turn_out_same;
use crate::graph::{NodeId, Read};
use crate::walk::Wanted;
use crate::{Action, Activity, Change, Fallible, Goal, Halt, Reason, Remark};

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
        if prior.is_none() && self.search.is_some() {
            prior = Box::pin(self.find_existing(wanted, &subject)).await;
        }
        self.plan_from(wanted, &subject, prior, importing).await
    }

    pub(super) async fn plan_from(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        prior: Option<Object>,
        importing: Option<Value>,
    ) -> Fallible<()> {
        let change = match (self.options.goal, prior) {
            (Goal::Normal, prior) => self.plan_write(wanted, subject, prior).await?,
            (_, None) => return Ok(()),
            (Goal::RefreshOnly, Some(prior)) => unchanged(subject, prior.value),
            (Goal::Destroy, Some(prior)) => {
                wanted.publish(prior.value.clone());
                return self.plan_removal(subject, prior, None).await;
            }
        };
        let value = change.after.clone();
        if change.action.creates() {
            self.walk.check_connection_types(wanted, &value).map_err(|error| error.about(&wanted.address))?;
        }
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
            let age = self
                .prior
                .borrow()
                .notes
                .created
                .get(&address.instance)
                .map(|created| self.run.runtime.age_of(*created));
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
        // An identity that no read has confirmed could fail a plan that tofu, which sends none, would make.
        Ok(Some(Object { identity: current.identity.filter(|_| !self.options.skip_refresh), ..current }))
    }

    /// Whether an argument of some resource names this attribute of a block.
    fn is_used(&self, node: NodeId, attribute: &str) -> bool {
        let graph = &self.run.program.graph;
        let managed = || graph.resources.iter().filter(|(block, _)| block.resource.mode == Mode::Managed);
        let reads = || graph.origins(managed().flat_map(|(_, bound)| bound.reads.values().flatten()));
        self.used.get_or_init(reads).contains(&Read { node, attribute: Some(attribute.into()) })
    }

    fn take_second_read(&self, subject: &Subject<'e>, read: &Object) -> Fallible<()> {
        let (address, mut drift) = (&subject.address, self.drift.borrow_mut());
        let stored = self.prior.borrow().objects.get(address).cloned().ok_or_else(Halt::impossible)?;
        self.put(address, subject.restored(read, &stored)?);
        let earlier = drift.remove(address).filter(|earlier| earlier.before != read.value);
        drift.extend(earlier.map(|earlier| (address.clone(), Change { after: read.value.clone(), ..earlier })));
        Ok(())
    }

    pub(super) fn put(&self, address: &ObjectAddress, object: Arc<StoredObject>) {
        self.prior.borrow_mut().objects.insert(address.clone(), object);
    }

    async fn plan_write(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        mut prior: Option<Object>,
    ) -> Fallible<Change> {
        let config = self.walk.arguments(wanted)?;
        let mut assessment =
            subject.assess(prior.as_ref(), &config, self.circumstances(wanted, prior.is_some())?).await?;
        let drifted = self.drift.borrow().get(&subject.address).map(|drift| drift.before.clone());
        let (stored, mut disputed) = (drifted.filter(|_| !self.options.retry_held), Vec::new());
        let is_used = &|attribute: &str| self.is_used(wanted.declared.bound.node, attribute);
        if let Some((stored, read)) = stored.as_ref().zip(prior.as_ref())
            && let Some(second) =
                Box::pin(subject.second_read(Drift { stored, read, is_used }, &assessment, &config)).await
        {
            self.take_second_read(subject, &second.object)?;
            assessment =
                Box::pin(subject.assess(Some(&second.object), &config, self.circumstances(wanted, true)?)).await?;
            (prior, disputed) = (Some(second.object), second.disputed);
        }
        let mut change = match prior {
            Some(prior) => self.change_of_existing(wanted, subject, prior, assessment, &config).await?,
            None => {
                // A provider may consult its API for a plan, where a change upstream can alter the answer.
                if !self.follows_change(wanted) {
                    self.run.planned_creates.keep(subject, &config, &assessment.planned);
                }
                let after = assessment.planned.object.value;
                Change { action: Action::Create, after, ..unchanged(subject, subject.ty.null()) }
            }
        };
        change.remarks.extend((!disputed.is_empty()).then_some(Remark::Disputed(disputed)));
        change.config_digest = marks::config_digest(subject.ty.block(), &config);
        self.drop_doubt_of_kept_object(subject, &change);
        if change.action != Action::NoOp {
            self.look_into_doubt(subject, &mut change).await?;
        }
        self.note_dependencies(wanted, change.action);
        Ok(change)
    }

    fn circumstances(&self, wanted: &Wanted<'e>, exists: bool) -> Fallible<Circumstances> {
        let (prior, address) = (self.prior.borrow(), &wanted.address);
        let is_tainted = prior.current(address).is_some_and(|stored| stored.tainted);
        let demands = [
            (exists && !is_tainted && self.is_triggered(wanted)?, Reason::ReplaceByTriggers),
            (self.options.replace.contains(address), Reason::ReplaceByRequest),
        ];
        Ok(Circumstances {
            is_tainted,
            demand: demands.into_iter().find_map(|(applies, reason)| applies.then_some(reason)),
            recorded: prior.notes.differences.get(address).filter(|_| !self.options.retry_held).cloned(),
        })
    }

    async fn change_of_existing(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        prior: Object,
        Assessment { decision, planned, held }: Assessment,
        config: &Value,
    ) -> Fallible<Change> {
        let change = unchanged(subject, prior.value.clone());
        let reason = match decision {
            Decision::Replace(reason) => reason,
            Decision::Hold { is_accepted } => {
                let mismatch = held.ok_or_else(Halt::impossible)?;
                if !is_accepted {
                    self.run.runtime.report(subject.mismatch_warning(&mismatch, true));
                }
                self.held_wishes.borrow_mut().insert(subject.address.clone(), planned.object.value);
                return Ok(Change {
                    remarks: vec![Remark::Held { paths: mismatch.paths, accepted: is_accepted }],
                    ..change
                });
            }
            Decision::Create | Decision::Keep | Decision::Update => {
                // Without a read, as in a further round, this may be just what the write echoed.
                if planned.object.value == prior.value && !self.options.skip_refresh {
                    let differences = &mut self.prior.borrow_mut().notes.differences;
                    if !differences
                        .get(&wanted.address)
                        .is_some_and(|it| subject.still_remembers(it, &prior.value, config))
                    {
                        differences.remove(&wanted.address);
                    }
                }
                let remarks =
                    planned.equal_documents.into_iter().map(|name| self.equal_document(subject, name)).collect();
                return Ok(Change { action: planned.action, after: planned.object.value, remarks, ..change });
            }
        };
        let action = match wanted.declared.bound.creates_before_destroy {
            _ if subject.skips_destroy => Action::ForgetThenCreate,
            true => Action::CreateThenDelete,
            false => Action::DeleteThenCreate,
        };
        let remark = match reason {
            Reason::ReplaceBecauseCannotUpdate if self.run.runtime.policy.rounds => {
                may_turn_out_same(&prior.value, &planned, config).then_some(Remark::Tentative)
            }
            Reason::ReplaceBecauseTainted => {
                Box::pin(self.seems_whole(wanted, subject, &prior, config)).await.then_some(Remark::SeemsWhole)
            }
            _ => None,
        };
        let after = match planned.action {
            Action::Create => planned.object.value,
            _ => Box::pin(subject.plan_create(config, planned.object.private)).await?.object.value,
        };
        Ok(Change {
            action,
            reason: Some(reason),
            replace_paths: planned.replace_paths,
            after,
            private: prior.private,
            remarks: remark.into_iter().collect(),
            ..change
        })
    }

    /// No read shows what a provisioner or a job has left undone.
    async fn seems_whole(&self, wanted: &Wanted<'e>, subject: &Subject<'e>, prior: &Object, config: &Value) -> bool {
        let runtime = &self.run.runtime;
        let is_telling =
            runtime.policy.verifies && !self.options.skip_refresh && !runtime.settings.acts(&subject.ty.name);
        is_telling
            && !wanted.declared.runs_more_than_writes()
            && !self.options.replace.contains(&wanted.address)
            && subject.plan_update(prior, config).await.is_ok_and(|planned| planned.action == Action::NoOp)
    }

    fn equal_document(&self, subject: &Subject<'e>, name: settle_value::Str) -> Remark {
        let notice = Diagnostic::warning(format!(
            "{} is not replaced: `{name}` differs only in its JSON formatting",
            subject.address
        ))
        .help("nothing is needed; pass -replace to write the new text");
        self.run.runtime.report(subject.place(notice, &settle_value::Path::attribute(name.clone())));
        Remark::EqualDocument(name)
    }

    /// An object that stays as it is takes its block's dependencies now. One that changes keeps the old ones too, as
    /// they order its deletion.
    fn note_dependencies(&self, wanted: &Wanted<'e>, action: Action) {
        let bound = wanted.declared.bound;
        let mut prior = self.prior.borrow_mut();
        let Some(stored) = prior.objects.get_mut(&wanted.address.clone().into()) else { return };
        let stored = Arc::make_mut(stored);
        stored.create_before_destroy = bound.creates_before_destroy;
        stored.skip_destroy = wanted.declared.block.lifecycle.skips_destroy;
        if action == Action::NoOp || stored.dependencies == bound.dependencies {
            stored.dependencies = bound.dependencies.clone();
            return;
        }
        stored.dependencies = stored.dependencies.union(&bound.dependencies);
    }
}

pub(super) fn unchanged(subject: &Subject<'_>, value: Value) -> Change {
    Change::new(subject.address.clone(), subject.connection.address.clone(), Action::NoOp, value.clone(), value)
}
