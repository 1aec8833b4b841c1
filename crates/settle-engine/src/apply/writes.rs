//! The task that carries out all of a change but its deletion. It never does more than the plan has shown.

use std::sync::Arc;

use settle_config::Provisioner;
use settle_lang::Scope;
use settle_lifecycle::Creation;
use settle_lifecycle::Subject;
use settle_provider::Object;
use settle_state::Record;
use settle_syntax::Diagnostic;
use settle_value::{Str, Value};

use super::execution::Execution;
use super::verification::Written;
use crate::plan::data::stored_data;
use crate::walk::Wanted;
use crate::{Action, Activity, Change, Fallible, Goal, Halt};

impl<'e> Execution<'e> {
    pub(super) async fn write(&self, position: usize) -> Fallible<()> {
        let change = &self.plan.changes[position];
        let instance = &change.address.instance;
        if let Some([rival, ..]) = change.rivals() {
            return Err(Halt::Blocked { by: Box::new(rival.clone()) });
        }
        let wanted = self.walk.instance(instance);
        let exists = change.after.is_known();
        if change.is_out_of_scope() && wanted.is_some() != exists && self.selection.passes_over(instance) {
            let (frame, value) = (self.walk.frame(&instance.module), exists.then(|| change.after.clone()));
            frame.into_iter().for_each(|it| it.set_exception(&instance.resource, instance.key.clone(), value.clone()));
        }
        let Some(wanted) = wanted else {
            if self.plan.options.goal != Goal::Normal || change.is_out_of_scope() {
                return Ok(());
            }
            self.keys_changed(instance)?;
            return if change.action == Action::NoOp { Ok(()) } else { self.postpone(instance) };
        };
        if change.is_out_of_scope() || self.plan.options.goal == Goal::Destroy {
            wanted.publish(change.after.clone());
            return Ok(());
        }
        wanted.blame(self.walk.check_preconditions(&wanted))?;
        let value = match change.action {
            Action::NoOp => {
                self.check_still_unchanged(&wanted, change);
                Ok(Some(change.after.clone()))
            }
            Action::Read => Box::pin(self.read(&wanted, change)).await,
            _ => Box::pin(self.write_managed(&wanted, position)).await.map(Some),
        };
        self.note_act_of(change);
        wanted.blame(value.and_then(|value| value.map_or(Ok(()), |value| self.walk.conclude(&wanted, value))))
    }

    pub(super) fn note_act_of(&self, change: &Change) {
        let type_name = &change.address.instance.resource.type_name;
        if change.action != Action::NoOp && self.run.runtime.settings.acts(type_name) {
            self.acts.update(|acts| acts + 1);
        }
    }

    pub(super) async fn provision(
        &self,
        subject: &Subject<'e>,
        provisioner: &Provisioner,
        scope: &dyn Scope,
    ) -> Fallible<()> {
        let result = Box::pin(self.run.provision(subject, provisioner, scope)).await;
        self.acts.update(|acts| acts + 1);
        result
    }

    fn subject(&self, wanted: &Wanted<'e>) -> Fallible<Subject<'e>> {
        let mut subject = self.walk.subject(wanted)?;
        subject.creates_before_destroy = self.creates_before_destroy[wanted.declared.bound.node];
        let created = self.created.borrow();
        subject.follows_change =
            self.run.program.graph.upstream(wanted.declared.bound.node).iter().any(|node| created.contains(&node));
        Ok(subject)
    }

    pub(super) fn known_arguments(&self, wanted: &Wanted<'e>) -> Fallible<Value> {
        let config = self.walk.arguments(wanted)?;
        if config.is_wholly_known() {
            return Ok(config);
        }
        let error =
            Diagnostic::error("its arguments are still unknown, because they use something that this apply leaves out");
        Err(error.help("add what it depends on to -target, or apply without -target and -exclude").into())
    }

    async fn read(&self, wanted: &Wanted<'e>, change: &Change) -> Fallible<Option<Value>> {
        let (subject, config) = (self.subject(wanted)?, self.known_arguments(wanted)?);
        let read = self.walk.read_data(wanted, &subject, &config).await?;
        // A check's data source that cannot be read is stored with its arguments alone.
        let stored = Arc::new(stored_data(&subject, read.as_ref().unwrap_or(&Object::new(config)))?);
        subject.record(self.ledger, Record::Put { address: change.address.clone(), object: stored, deposing: None })?;
        Ok(read.map(|object| object.value).inspect(|value| self.note_surprises(wanted, change, value, false)))
    }

    /// The object as the plan left it, with the provider's notes and its identity from the state.
    pub(super) fn prior_object(&self, subject: &Subject<'e>, change: &Change) -> Object {
        match self.plan.prior.objects.get(&change.address) {
            // Without a refresh it is as old as the state, and could fail a write that tofu, which sends none, would make.
            Some(stored) => subject.recall(stored, change.before.clone(), !self.plan.options.skip_refresh),
            None => Object::new(change.before.clone()),
        }
    }

    /// Plans again with the values that are known by now, checks that against what was shown, and writes.
    async fn write_managed(&self, wanted: &Wanted<'e>, position: usize) -> Fallible<Value> {
        let change = &self.plan.changes[position];
        let (subject, config) = (self.subject(wanted)?, self.known_arguments(wanted)?);
        if change.config_digest.is_none() {
            subject.validate(&config).await?;
        }
        let prior = self.prior_object(&subject, change);
        let kept = match change.is_tentative() {
            true => Box::pin(self.reprieve(wanted, &subject, position, &config)).await?,
            false => None,
        };
        let (action, planned) = match kept {
            Some(planned) => (planned.action, planned),
            None => {
                let planned = match (change.action, self.run.planned_creates.take(&subject, &config)) {
                    (Action::Update, _) => subject.plan_update(&prior, &config).await?,
                    (Action::Create, Some(planned)) if planned.object.value == change.after => planned,
                    _ => subject.plan_create(&config, Vec::new()).await?,
                };
                self.check_against_shown(wanted, &subject, change, &planned, &config)?;
                (change.action, planned)
            }
        };
        let wish = planned.object.value.clone();
        let object = match action {
            Action::NoOp => {
                subject.store(self.ledger, &prior, false)?;
                self.keepers.note_write(change, &prior, &config);
                prior
            }
            Action::Update => {
                let clear_way = async || Box::pin(self.clear_way_for_update(change)).await;
                let object = Box::pin(subject.update(self.ledger, &prior, planned, &config, clear_way)).await?;
                self.keepers.note_write(change, &object, &config);
                self.count(|counts| counts.changed += 1);
                object
            }
            _ => Box::pin(self.create(wanted, &subject, position, &planned.object, &config)).await?,
        };
        self.note_surprises(wanted, change, &object.value, action != change.action);
        let value = object.value.clone();
        if action != Action::NoOp && self.run.runtime.policy.verifies && subject.connection.build.original.is_none() {
            self.written.borrow_mut().push(Written { subject, change, config, wish, object });
        }
        Ok(value)
    }

    async fn create(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        position: usize,
        planned: &Object,
        config: &Value,
    ) -> Fallible<Object> {
        let (change, ledger) = (&self.plan.changes[position], self.ledger);
        Box::pin(self.clear_name(position, &planned.value)).await?;
        let provisioners: Vec<&Provisioner> =
            wanted.declared.block.provisioners.iter().filter(|it| !it.on_destroy).collect();
        let deposing = (change.action == Action::CreateThenDelete).then(|| self.new_deposed_key());
        self.deposed.borrow_mut().extend(deposing.clone().map(|key| (position, key)));
        let awaits_provisioners = !provisioners.is_empty();
        if ledger.is_remote() && subject.connection.build.is_remote() {
            ledger.advance_create(&change.address.instance, subject.sure_id(&planned.value));
        }
        let created = async {
            let creation = Creation {
                journal: ledger,
                config,
                planned,
                predecessor: &change.before,
                deposing,
                awaits_provisioners,
            };
            let object = subject.create(&creation).await?;
            self.keepers.note_write(change, &object, config);
            self.created.borrow_mut().insert(wanted.declared.bound.node);
            if awaits_provisioners {
                wanted.publish(object.value.clone());
                for provisioner in provisioners {
                    self.provision(subject, provisioner, &self.walk.instance_scope(wanted, Some(&object.value)))
                        .await?;
                }
                subject.store(ledger, &object, false)?;
            }
            self.count(|counts| counts.added += 1);
            // Its successor has taken its place in the state.
            self.count(|counts| counts.forgotten += usize::from(change.action.forgets()));
            Ok(object)
        };
        subject.announced(Activity::Create, created.await, |object| settle_lifecycle::label_of(&object.value))
    }

    pub(super) fn new_deposed_key(&self) -> Str {
        format!("{:08x}", self.run.runtime.random.borrow_mut().u32(..)).into()
    }
}
