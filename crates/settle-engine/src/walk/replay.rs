//! The configuration evaluated again over the values of a finished plan. No provider is called.

use std::collections::{BTreeSet, HashMap};

use settle_address::{InstanceKey, ModuleInstance, ModulePath};
use settle_value::Value;

use super::expansion::Repeat;
use super::frame::Frame;
use super::{Phase, Walk};
use crate::graph::Node;
use crate::{Input, Plan, Run, schedule};

impl<'e> Walk<'e> {
    /// What cannot be evaluated is unknown: a provider's function, an ephemeral value, or a file that is gone.
    pub fn replay(run: &'e Run, plan: &Plan) -> Self {
        let inputs = run.program.config.root().variables.keys().map(|name| {
            let value = plan.variables.get(name).cloned().unwrap_or_else(Value::dynamic);
            (name.clone(), Input { value, span: None })
        });
        let mut walk = Walk::new(run, Phase::Plan, Some(plan.time), inputs.collect());
        (walk.is_lenient, walk.is_replay) = (true, true);
        let earlier = run.runtime.take_reported();
        let modules = planned_modules(plan);
        for id in schedule::sorted(&run.program.graph.waits).unwrap_or_default() {
            let _ = match &run.program.graph.nodes[id] {
                Node::Resource(path) => walk.publish_known(path, &plan.prior, Some(plan)).map(drop),
                Node::Provider(_) | Node::Check(..) => Ok(()),
                node => walk.evaluate(node).map(drop),
            };
            if let Node::Expand(path) = &run.program.graph.nodes[id] {
                modules.get(path).into_iter().flatten().for_each(|address| walk.restore(address));
            }
        }
        // The plan has said all this before.
        run.runtime.take_reported();
        run.runtime.report(earlier);
        walk
    }

    /// Adds a module instance whose key the plan knows, if its call's keys could not be evaluated again.
    fn restore(&self, address: &ModuleInstance) {
        let module = self.run.program.config.modules.get(&address.path()).filter(|_| self.frame(address).is_none());
        if let Some((module, (_, key))) = module.zip(address.0.last()) {
            self.add_frame(Frame::new(address.clone(), module, Repeat::of_lost_key(key)));
        }
    }
}

impl Repeat {
    pub fn of_lost_key(key: &InstanceKey) -> Self {
        Self { value: matches!(key, InstanceKey::Key(_)).then(Value::dynamic), ..Self::of_key(key) }
    }
}

fn planned_modules(plan: &Plan) -> HashMap<ModulePath, BTreeSet<ModuleInstance>> {
    let mut modules: HashMap<_, BTreeSet<_>> = HashMap::new();
    for change in plan.changes.iter().filter(|change| !change.after.is_null() && !change.is_out_of_scope()) {
        let module = &change.address.instance.module;
        for instance in (1..=module.0.len()).map(|depth| module.ancestor(depth)) {
            modules.entry(instance.path()).or_default().insert(instance);
        }
    }
    modules
}
