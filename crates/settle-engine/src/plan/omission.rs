//! Takes planned changes out of a partial plan again.

use std::collections::BTreeMap;

use settle_state::{ObjectAddress, State};
use settle_value::Value;

use crate::graph::Graph;
use crate::{Action, Change, Remark};

pub(super) type Changes = BTreeMap<ObjectAddress, Change>;

/// Leaves the objects whose changes are not `wanted` as they are.
pub(super) fn leave_out(graph: &Graph, changes: &mut Changes, prior: &mut State, wanted: impl Fn(&Change) -> bool) {
    changes.retain(|_, change| !is_removal(change) || wanted(change));
    let mut rest: Vec<&mut Change> =
        changes.values_mut().filter(|change| !change.is_out_of_scope() && !wanted(change)).collect();
    let node_of = |change: &Change| graph.node_of(&change.address.instance);
    // What has no change may owe that to a value which is now not going to be written.
    let follows = graph.after(rest.iter().filter(|it| it.action != Action::NoOp).filter_map(|it| node_of(it)));
    rest.retain(|change| change.action != Action::NoOp || node_of(change).is_some_and(|node| follows[node]));
    for change in rest {
        if change.importing.is_some() {
            prior.objects.remove(&change.address);
        }
        let is_stored = !change.before.is_null() && change.importing.is_none();
        let value = if is_stored { change.before.clone() } else { Value::unknown(change.after.ty()) };
        let nothing = Value::null(change.after.ty());
        let kept = Change::new(change.address.clone(), change.provider.clone(), Action::NoOp, nothing, value);
        *change = Change { remarks: vec![Remark::OutOfScope], ..kept };
    }
}

pub(super) fn is_removal(change: &Change) -> bool {
    matches!(change.action, Action::Delete | Action::Forget)
}
