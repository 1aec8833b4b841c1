//! The outputs that other stacks will read once a plan is applied.

use settle_value::Value;

use crate::{Action, Goal, Plan, Program};

impl Plan {
    /// Whether applying it may change what another stack reads, be that an output, a remote object or that there is a state.
    pub fn bears_on_others(&self) -> bool {
        self.changes.iter().any(|change| change.has_effect() && change.action != Action::Read)
            || self.outputs.values().any(|output| output.action != Action::NoOp)
            || !self.invocations.is_empty()
            || !self.deferred.is_empty()
            || self.prior.lineage.is_empty()
    }
}

impl Program {
    /// As an object, with unknown values for what the plan leaves open.
    pub fn outputs_after(&self, plan: &Plan) -> Value {
        let declared = self.config.root().outputs.values().filter(|output| !output.ephemeral);
        let values = declared.filter_map(|output| {
            let value = match plan.outputs.get(&output.name) {
                Some(change) => change.after.clone(),
                None if plan.options.goal == Goal::Normal => Value::dynamic(),
                None => plan.prior.outputs.get(&output.name)?.value.clone(),
            };
            // A state does not hold an output that is null.
            (!value.is_null()).then(|| (output.name.clone(), value))
        });
        Value::object(values)
    }
}
