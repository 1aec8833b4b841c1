//! Replacements that only unknown values force. The apply asks again once it knows them.

use std::collections::{BTreeSet, HashSet};

use settle_address::Mode;
use settle_converge::broken_promises;
use settle_lifecycle::Planned;
use settle_state::ObjectAddress;
use settle_value::{Path, Value};

use super::Planner;
use crate::graph::NodeId;
use crate::groups::Group;
use crate::{Action, Change, Remark};

/// Whether all that forces a replacement is an argument that may yet turn out as it is.
pub(super) fn may_turn_out_same(before: &Value, planned: &Planned, config: &Value) -> bool {
    let is_open = |path: &Path| {
        let argument = path.0.first().and_then(|step| config.child(step));
        let values = planned.object.value.at(path).zip(before.at(path));
        argument.is_some_and(|argument| !argument.is_wholly_known())
            && values.is_none_or(|(after, before)| {
                !after.is_known() || before.length().is_some() || broken_promises(&after, &before).is_empty()
            })
    };
    !planned.replace_paths.is_empty() && planned.replace_paths.iter().all(is_open)
}

/// What the changes that are certain do, block by block.
#[derive(Default)]
struct Certain {
    /// Where an object is deleted that something may be in the way of.
    deleting: HashSet<Group>,
    creating_remotely: BTreeSet<NodeId>,
    writing: BTreeSet<NodeId>,
}

impl Planner<'_> {
    /// Leaves tentative only those replacements that no other change of the plan needs.
    pub(super) fn review_tentative(&self) {
        let mut changes = self.changes.borrow_mut();
        if !changes.values().any(Change::is_tentative) {
            return;
        }
        let succeeded = changes.values().flat_map(|it| it.predecessors().map(move |old| [old, &it.address.instance]));
        let handing_over: BTreeSet<_> = succeeded.flatten().cloned().collect();
        let mut certain = Certain::default();
        changes.values().filter(|it| !it.is_tentative()).for_each(|change| self.note_certain(change, &mut certain));
        // Each comes after all that it depends on.
        let mut tentative: Vec<ObjectAddress> =
            changes.values().filter(|it| it.is_tentative()).map(|it| it.address.clone()).collect();
        let graph = &self.run.program.graph;
        tentative.sort_by_cached_key(|it| graph.node_of(&it.instance).map(|node| graph.upstream(node).len()));
        for address in tentative {
            let Some(change) = changes.get_mut(&address) else { continue };
            if !change.action.deletes() || handing_over.contains(&address.instance) || self.is_needed(change, &certain)
            {
                change.remarks.retain(|remark| !matches!(remark, Remark::Tentative));
                self.note_certain(change, &mut certain);
            }
        }
    }

    pub(super) fn is_remote(&self, change: &Change) -> bool {
        self.run.program.builds.get(&change.provider.config.source).is_some_and(|build| build.is_remote())
    }

    /// A block that is gone may have left provisioners in a `removed` block.
    pub(super) fn runs_more_than_writes(&self, change: &Change) -> bool {
        self.run.program.declared(&change.address.instance.path()).is_none_or(|it| it.runs_more_than_writes())
    }

    fn note_certain(&self, change: &Change, certain: &mut Certain) {
        let instance = &change.address.instance;
        if change.action == Action::NoOp || instance.resource.mode != Mode::Managed {
            return;
        }
        let declared = self.run.program.declared(&instance.path());
        if change.action.deletes() && (self.is_remote(change) || self.runs_more_than_writes(change)) {
            certain.deleting.extend(change.groups());
        }
        let node = declared.map(|declared| declared.bound.node);
        certain.writing.extend(node);
        certain.creating_remotely.extend(node.filter(|_| change.action.creates() && self.is_remote(change)));
    }

    /// An equal value does not tell that a parent is the same one, nor that nobody wanted a trigger to fire.
    fn is_needed(&self, change: &Change, certain: &Certain) -> bool {
        let (instance, graph) = (&change.address.instance, &self.run.program.graph);
        let Some(declared) = self.run.program.declared(&instance.path()) else { return true };
        let prior = self.prior.borrow();
        let dependencies = prior.objects.get(&change.address).into_iter().flat_map(|it| it.dependencies.iter());
        let is_forced = |argument: &str| {
            let origins = graph.origins(declared.bound.reads.get(argument).into_iter().flatten());
            let is_trigger = !self.is_remote(change) || ["trigger", "keeper"].iter().any(|it| argument.contains(it));
            let forcing = if is_trigger { &certain.writing } else { &certain.creating_remotely };
            let is_changing = |node: &NodeId| self.changing.borrow().contains_key(node);
            // Without one that changes, the value is that of a function such as `timestamp()`.
            origins.iter().any(|read| forcing.contains(&read.node))
                || !origins.iter().any(|read| is_changing(&read.node))
        };
        let providers = graph.upstream_of_provider(&change.provider.config);
        declared.runs_more_than_writes()
            || change.doubt().is_some()
            || self.run.runtime.settings.acts(&instance.resource.type_name)
            || providers.iter().any(|block| certain.deleting.contains(&((*block).clone(), None)))
            || dependencies.flat_map(|block| change.groups_for(block)).any(|it| certain.deleting.contains(&it))
            || change.replace_paths.iter().filter_map(|path| path.0.first()?.name()).any(|name| is_forced(name))
    }
}
