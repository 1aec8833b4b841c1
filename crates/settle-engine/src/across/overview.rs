//! The plans of several stacks as one, to be looked at. It cannot be applied.

use settle_address::{ModulePath, Trigger};
use settle_state::{CheckResult, ObjectAddress};

use super::in_stack;
use crate::{Change, Deferred, Goal, Invocation, Plan, PlanOptions};

impl Plan {
    /// Each address begins with its stack.
    pub fn overview<'a>(goal: Goal, stacks: impl Iterator<Item = (&'a str, &'a Plan)>) -> Self {
        let mut all = Plan { options: PlanOptions { goal, ..PlanOptions::default() }, ..Plan::default() };
        let mut stacks: Vec<_> = stacks.collect();
        stacks.sort_by_cached_key(|(stack, _)| ModulePath::default().in_stack(stack));
        for (stack, plan) in stacks {
            let moved = |change: &Change| Change {
                address: ObjectAddress { instance: change.address.instance.in_stack(stack), ..change.address.clone() },
                previous_address: change.previous_address.as_ref().map(|address| address.in_stack(stack)),
                ..change.clone()
            };
            all.time = all.time.max(plan.time);
            all.changes.extend(plan.changes.iter().map(moved));
            all.drift.extend(plan.drift.iter().map(moved));
            all.invocations.extend(plan.invocations.iter().map(|invocation| Invocation {
                action: invocation.action.in_stack(stack),
                trigger: invocation.trigger.clone().map(|it| Trigger { resource: it.resource.in_stack(stack), ..it }),
                ..invocation.clone()
            }));
            all.outputs
                .extend(plan.outputs.iter().map(|(name, output)| (in_stack(stack, name).into(), output.clone())));
            let checks = plan.checks.iter().cloned();
            all.checks.extend(checks.map(|it| CheckResult { config_addr: in_stack(stack, &it.config_addr), ..it }));
            all.deferred.extend(plan.deferred.iter().map(|Deferred { block, reason, waiting }| Deferred {
                block: block.in_stack(stack),
                reason: reason.clone(),
                waiting: waiting.iter().map(|block| block.in_stack(stack)).collect(),
            }));
            let doubts = plan.prior.notes.doubts.iter();
            all.prior.notes.doubts.extend(doubts.map(|(address, doubt)| (address.in_stack(stack), doubt.clone())));
        }
        all
    }
}
