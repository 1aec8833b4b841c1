//! The configuration evaluated over the stored state, for `settle console`. No provider is configured.

use settle_address::{Mode, ModuleInstance, ResourcePath};
use settle_lang::Scope;
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics, Severity};
use settle_value::{Marks, Value};

use super::{Phase, Walk, Wanted};
use crate::graph::Node;
use crate::plan::data::stored_value;
use crate::{Fallible, Halt, Input, Plan, Run, schedule};

impl Run {
    /// Gives `session` the root module's scope. What has no value yet, or fails to evaluate, is unknown.
    /// With a plan, objects have the values that it expects.
    pub async fn console(
        &self,
        state: &State,
        plan: Option<&Plan>,
        session: impl AsyncFnOnce(&dyn Scope),
    ) -> Diagnostics {
        let mut inputs = self.inputs.variables.clone();
        for variable in self.program.config.root().variables.values().filter(|variable| variable.default.is_none()) {
            inputs.entry(variable.name.clone()).or_insert(Input { value: Value::dynamic(), span: None });
        }
        let mut walk = Walk::new(self, Phase::Plan, None, inputs);
        walk.is_lenient = true;
        walk.environment.is_applying = true;
        for id in schedule::sorted(&self.program.graph.waits).unwrap_or_default() {
            let evaluated = match &self.program.graph.nodes[id] {
                Node::Resource(path) => walk.publish_known(path, state, plan).map(drop),
                Node::Provider(_) | Node::Check(..) => Ok(()),
                node => walk.evaluate(node).map(drop),
            };
            let errors = evaluated.err().map(Halt::into_errors).unwrap_or_default();
            self.runtime.report(errors.map(|error| Diagnostic { severity: Severity::Warning, ..error }));
        }
        if let Some(root) = walk.frame(&ModuleInstance::default()) {
            session(&walk.scope(&root)).await;
        }
        self.runtime.take_reported()
    }
}

impl<'e> Walk<'e> {
    /// Returns the instances that the state does not have, which are unknown.
    pub(super) fn publish_stored(&self, path: &ResourcePath, state: &State) -> Fallible<Vec<Wanted<'e>>> {
        self.publish_known(path, state, None)
    }

    pub(super) fn publish_known(
        &self,
        path: &ResourcePath,
        state: &State,
        plan: Option<&Plan>,
    ) -> Fallible<Vec<Wanted<'e>>> {
        let mut missing = Vec::new();
        let Some(declared) = self.run.program.declared(path) else { return Ok(missing) };
        for frame in self.frames(&path.module) {
            for wanted in self.expand(&frame, declared)?.into_iter().flatten() {
                let planned =
                    plan.and_then(|plan| Some(plan.changes[plan.position_of(&wanted.address)?].after.clone()));
                let stored = planned.or_else(|| stored_value(&declared.bound.ty, state.current(&wanted.address)?));
                let marks = if path.resource.mode == Mode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
                let unknown = || Value::unknown(declared.bound.ty.block().ty().clone()).with_marks(marks);
                wanted.publish(stored.clone().unwrap_or_else(unknown));
                missing.extend(stored.is_none().then_some(wanted));
            }
        }
        Ok(missing)
    }
}
