//! Holding the plan that follows other stacks' changes to the preview that was approved.

use std::collections::{BTreeSet, HashMap};

use settle_converge::conflicts;
use settle_state::ObjectAddress;

use crate::{Action, Change, Invocation, Plan, Remark};

impl Plan {
    /// The objects and the actions for which it does more than its preview showed.
    pub fn excess_over(&self, preview: &Plan) -> BTreeSet<ObjectAddress> {
        let shown: HashMap<_, _> = preview.changes.iter().map(|change| (&change.address, change)).collect();
        let writes = self.changes.iter().filter(|change| change.has_effect() && change.action != Action::Read);
        let unshown = writes.filter(|change| !shown.get(&change.address).is_some_and(|shown| covers(shown, change)));
        let invoked: BTreeSet<_> = preview.invocations.iter().map(Invocation::identity).collect();
        let invocations = self.invocations.iter().filter(|it| !invoked.contains(&it.identity()));
        unshown.map(|change| change.address.clone()).chain(invocations.map(|it| it.action.clone().into())).collect()
    }

    /// Spares the objects that the preview left to other stacks.
    pub fn keep_as(&mut self, preview: &Plan) {
        let remarks = preview.changes.iter().flat_map(|change| change.remarks.iter().map(|it| (&change.address, it)));
        let kept: HashMap<_, _> = remarks.filter(|(_, remark)| matches!(remark, Remark::KeptElsewhere(_))).collect();
        for change in self.changes.iter_mut().filter(|change| change.action.deletes()) {
            kept.get(&change.address).into_iter().for_each(|remark| change.give_up_object((*remark).clone()));
        }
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
