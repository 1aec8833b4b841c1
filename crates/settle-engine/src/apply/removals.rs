//! The task that deletes an object, or forgets it.

use settle_address::Mode;
use settle_lifecycle::Subject;
use settle_provider::Object;
use settle_state::{ObjectAddress, Record};
use settle_value::Value;

use super::deletions::Lingering;
use super::execution::Execution;
use crate::plan::leftovers::removal;
use crate::walk::expansion::Repeat;
use crate::walk::frame::Frame;
use crate::{Action, Activity, Event, Fallible, Halt};

impl<'e> Execution<'e> {
    pub(super) async fn delete(&self, position: usize) -> Fallible<()> {
        let change = &self.plan.changes[position];
        let deposed = self.deposed.borrow().get(&position).cloned().or(change.address.deposed.clone());
        let address = ObjectAddress { instance: change.address.instance.clone(), deposed };
        if change.action == Action::Forget {
            return self.forget(address);
        }
        let mut subject = self.walk.stored_subject(&address, &change.provider)?;
        subject.deleted_dependants = self.relieved.borrow().get(&address.instance.path()).cloned().unwrap_or_default();
        subject.follows_change = !subject.deleted_dependants.is_empty();
        let prior = Object { private: change.private.clone(), ..self.prior_object(&subject, change) };
        let stored = self.plan.prior.objects.get(&change.address).ok_or_else(Halt::impossible)?;
        let (mut writes_before, mut acts_before) = (0, 0);
        let deletion = async || {
            writes_before = self.written.borrow().len();
            let keeper = Box::pin(self.keeper_of(&subject, change, &prior)).await?;
            if keeper.is_none() {
                if !stored.tainted && address.deposed.is_none() {
                    Box::pin(self.provision_before_deletion(&subject, &prior.value)).await?;
                }
                acts_before = self.acts.get();
                subject.send_deletion(self.ledger, &prior).await?;
            }
            Ok(keeper)
        };
        let keeper = subject.delete_in_turn(&prior.value, deletion).await;
        self.note_act_of(change);
        if let Some(keeper) = subject.announced(Activity::Delete, keeper, |_| None)? {
            self.report_sparing(&subject, change, &keeper);
            return self.forget(address);
        }
        self.count(|counts| counts.destroyed += 1);
        for dependency in stored.dependencies.iter() {
            self.relieved.borrow_mut().entry(dependency.clone()).or_default().insert(subject.ty.name.to_string());
        }
        // Now, since what the read needs may be deleted next.
        if Box::pin(subject.lingers(&prior)).await {
            self.lingering.borrow_mut().push(Lingering { subject, change, object: prior, writes_before, acts_before });
        }
        Ok(())
    }

    fn forget(&self, address: ObjectAddress) -> Fallible<()> {
        self.ledger.record(Record::Remove { address: address.clone() })?;
        let (activity, elapsed) = (Activity::Forget, Default::default());
        self.run.runtime.notify(Event::Finished { address, activity, id: None, elapsed });
        self.count(|counts| counts.forgotten += 1);
        Ok(())
    }

    /// These see only the object and its key, so they need no module instance that still exists.
    async fn provision_before_deletion(&self, subject: &Subject<'e>, value: &Value) -> Fallible<()> {
        let (config, instance) = (&self.run.program.config, &subject.address.instance);
        let block = instance.path();
        let declared = config
            .resource(&block)
            .filter(|it| it.resource.mode == Mode::Managed)
            .zip(config.modules.get(&block.module));
        let declared = declared.map(|(block, module)| (module, &block.provisioners));
        let removed = || removal(config, &block).map(|(module, removed)| (module, &removed.provisioners));
        let Some((module, provisioners)) = declared.or_else(removed) else { return Ok(()) };
        let (frame, repeat) =
            (Frame::new(instance.module.clone(), module, Repeat::default()), Repeat::of_key(&instance.key));
        for provisioner in provisioners.iter().filter(|provisioner| provisioner.on_destroy) {
            self.provision(subject, provisioner, &self.walk.scope(&frame).within(&repeat, Some(value))).await?;
        }
        Ok(())
    }
}
