//! Destroying what a file's runs have made, and naming what is left.

use std::cmp::Reverse;
use std::rc::Rc;

use futures::future::LocalBoxFuture;
use settle_address::{ResourceInstance, Selector};
use settle_config::Reading;
use settle_engine::{Action, Goal, PlanOptions};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};

use crate::course::{Course, Slot};
use crate::report::CleanUp;
use crate::stage::{Prepared, Stage};
use crate::suite::Suite;

impl Suite<'_> {
    /// The states that suites which were killed have left in this folder. They are saved, and not destroyed.
    pub async fn recover(&self) -> Vec<CleanUp> {
        self.keeper.recover().await
    }

    /// Goes through the states in the reverse order of the runs that last wrote them.
    pub fn clean_up(&self, course: Course) -> LocalBoxFuture<'_, Vec<CleanUp>> {
        Box::pin(async move {
            let slots = course.slots.into_inner().into_values();
            let mut slots: Vec<_> = slots.filter_map(|slot| Some((slot.writer.clone()?, slot))).collect();
            slots.sort_by_key(|(writer, _)| Reverse(writer.position));
            let mut all = Vec::new();
            for (writer, mut slot) in slots {
                let mut diagnostics = Box::pin(self.destroy(&writer, &mut slot)).await;
                let left = left_in(&slot, diagnostics.has_errors());
                let closed = self.keeper.close(slot.kept.and_then(Rc::into_inner), &left);
                diagnostics.extend(closed.diagnostics);
                all.push(CleanUp { run: Some(writer.run().name.clone()), diagnostics, ..closed });
            }
            all
        })
    }

    async fn destroy(&self, writer: &Rc<Prepared>, slot: &mut Slot) -> Diagnostics {
        let blocks = writer.program.config.modules.values().flat_map(|module| module.resources.values());
        let provisions = blocks.flat_map(|block| &block.provisioners).any(|provisioner| provisioner.on_destroy);
        if slot.real.is_empty() && !provisions {
            return Diagnostics::default();
        }
        let is_for_tofu = writer.names.file.reading == Some(Reading::OpenTofu);
        let disposable = if is_for_tofu { Default::default() } else { slot.created.clone() };
        let stage = Rc::new(Stage { disposable, ..Stage::new(writer, false) });
        let options = |skip_refresh| PlanOptions { goal: Goal::Destroy, skip_refresh, ..PlanOptions::default() };
        let (mut plan, mut diagnostics) = self.plan(&stage, &slot.state, options(false)).await;
        // An object that cannot be read must not keep all the others alive.
        if plan.is_none() {
            (plan, diagnostics) = self.plan(&stage, &slot.state, options(true)).await;
        }
        // Nor must one that is protected.
        let is_protected = |instance: &&ResourceInstance| {
            let block = writer.program.config.resource(&instance.path());
            block.is_some_and(|it| it.lifecycle.prevent_destroy.is_some()) && !stage.disposable.contains(instance)
        };
        let protected = slot.state.objects.keys().map(|address| &address.instance).filter(is_protected);
        let excludes: Vec<Selector> = protected.cloned().map(Selector::from).collect();
        if plan.is_none() && !excludes.is_empty() {
            (plan, _) = self.plan(&stage, &slot.state, PlanOptions { excludes, ..options(true) }).await;
        }
        if let Some(plan) = plan {
            let forgotten = plan.changes.iter().filter(|change| change.action == Action::Forget);
            let spared: Vec<_> = forgotten.filter_map(|change| slot.real.remove_entry(&change.address)).collect();
            diagnostics.extend(self.apply(&stage, plan, slot).await);
            slot.real.extend(spared);
        }
        // The runs have given the warnings.
        diagnostics.into_iter().filter(Diagnostic::is_error).collect()
    }
}

/// The state of the real objects. One that a double has hidden from the clean-up counts if it is anywhere.
fn left_in(slot: &Slot, has_failed: bool) -> State {
    let left = slot.real.iter().filter(|(address, object)| {
        !object.provider.config.source.is_logical() || (has_failed && slot.state.objects.contains_key(address))
    });
    State { objects: left.map(|(address, object)| (address.clone(), object.clone())).collect(), ..slot.state.clone() }
}
