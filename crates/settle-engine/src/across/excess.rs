//! Holding the plan that follows other stacks' changes to the preview that was approved.

use std::collections::{BTreeSet, HashMap};

use settle_converge::conflicts;
use settle_state::ObjectAddress;

use crate::{Action, Change, Invocation, Plan};

/// What a plan does that its preview did not show.
#[derive(Debug, Default)]
pub struct Excess {
    pub addresses: BTreeSet<ObjectAddress>,
    /// It only creates and updates in place, so that `-auto-approve` covers it.
    pub is_routine: bool,
}

impl Plan {
    pub fn excess_over(&self, preview: &Plan) -> Option<Excess> {
        let shown: HashMap<_, _> = preview.changes.iter().map(|change| (&change.address, change)).collect();
        let writes = self.changes.iter().filter(|change| change.has_effect() && change.action != Action::Read);
        let unshown: Vec<&Change> =
            writes.filter(|change| !shown.get(&change.address).is_some_and(|shown| covers(shown, change))).collect();
        let invoked: BTreeSet<_> = preview.invocations.iter().map(Invocation::identity).collect();
        let invocations: Vec<_> = self.invocations.iter().filter(|it| !invoked.contains(&it.identity())).collect();

        let is_deferred = |change: &Change| {
            let block = change.address.instance.path();
            preview.deferred.iter().any(|deferred| deferred.waiting.contains(&block))
        };
        // A deletion that was shown is no surprise, whatever takes the object's place.
        let loses_no_more = |change: &&Change| {
            !(change.action.deletes() || change.action.forgets())
                || shown.get(&change.address).is_some_and(|shown| shown.action == change.action)
        };
        let comes_with_block = |invocation: &&Invocation| {
            let trigger = invocation.trigger.as_ref().and_then(|it| self.position_of(&it.resource));
            trigger.is_some_and(|position| is_deferred(&self.changes[position]))
        };
        let is_routine = unshown.iter().all(loses_no_more) && invocations.iter().all(comes_with_block);
        let actions = invocations.iter().map(|invocation| invocation.action.clone().into());
        let addresses: BTreeSet<_> = unshown.iter().map(|change| change.address.clone()).chain(actions).collect();
        (!addresses.is_empty()).then_some(Excess { addresses, is_routine })
    }
}

/// Whether `change` does no more than `shown`, and writes no other values than those that were known.
fn covers(shown: &Change, change: &Change) -> bool {
    let is_less = change.action == Action::NoOp
        || (shown.action.is_replace() && matches!(change.action, Action::Update | Action::Create))
        || (shown.action == Action::Delete && change.action == Action::Forget);
    let mut written =
        change.after.entries().into_iter().flatten().filter(|(name, it)| change.before.get(name) != Some(it));
    (shown.action == change.action || is_less)
        && (change.importing.is_none() || change.importing == shown.importing)
        && (change.previous_address.is_none() || change.previous_address == shown.previous_address)
        && written.all(|(name, value)| shown.after.get(name).is_none_or(|promised| !conflicts(promised, value)))
}
