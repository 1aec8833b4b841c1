//! Which changes follow from each replacement, as far as references tell while the plan is made.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{ResourceInstance, ResourcePath};
use settle_converge::differing_paths;
use settle_state::ObjectAddress;
use settle_value::Str;

use super::Planner;
use crate::{Action, Change, Program, Reason, Remark};

/// The changes that do something, by block.
struct Changes<'a>(BTreeMap<ResourcePath, Vec<&'a Change>>);

impl<'a> Changes<'a> {
    fn of(all: impl Iterator<Item = &'a Change>) -> Self {
        let mut by_block: BTreeMap<ResourcePath, Vec<&Change>> = BTreeMap::new();
        for change in all.filter(|change| change.action != Action::NoOp && !change.after.is_null()) {
            by_block.entry(change.address.instance.path()).or_default().push(change);
        }
        Self(by_block)
    }

    /// The change in a block that is most likely the one that `reader` refers to: the same module instance and key.
    fn nearest(&self, block: &ResourcePath, reader: &ResourceInstance) -> Option<&'a Change> {
        let changes = self.0.get(block)?;
        let find = |module: &settle_address::ModuleInstance, key: &settle_address::InstanceKey| {
            let position =
                changes.partition_point(|it| (&it.address.instance.module, &it.address.instance.key) < (module, key));
            changes.get(position).filter(|it| it.address.instance.module == *module)
        };
        let same_key = find(&reader.module, &reader.key).filter(|it| it.address.instance.key == reader.key);
        same_key.or_else(|| find(&reader.module, &settle_address::InstanceKey::Single)).or(changes.first()).copied()
    }
}

/// The top-level attributes behind a change: those that force a replacement, or else all that differ.
fn moving_attributes(change: &Change) -> Vec<Str> {
    let paths = if change.replace_paths.is_empty() {
        differing_paths(&change.before, &change.after)
    } else {
        change.replace_paths.clone()
    };
    let mut names: Vec<Str> = paths.iter().filter_map(|path| path.0.first()?.name().cloned()).collect();
    names.dedup();
    names
}

impl Program {
    /// The change that an argument's new value comes from, with the attribute that is read.
    fn source_of<'a>(
        &self,
        changes: &Changes<'a>,
        change: &Change,
        argument: &str,
    ) -> Option<(&'a Change, Option<Str>)> {
        let instance = &change.address.instance;
        let reads = self.graph.resources.get(&instance.path())?.reads.get(argument)?;
        self.graph.origins(reads).into_iter().find_map(|read| {
            let source = changes.nearest(self.graph.resource_at(read.node)?, instance)?;
            let differs = read.attribute.as_ref().is_none_or(|name| source.before.get(name) != source.after.get(name));
            differs.then(|| (source, read.attribute.clone()))
        })
    }

    fn changed_dependency<'a>(&self, changes: &Changes<'a>, instance: &ResourceInstance) -> Option<&'a Change> {
        let declared = self.declared(&instance.path())?;
        let triggers = declared.block.lifecycle.replace_triggered_by.iter().flat_map(settle_lang::references);
        let mut blocks: Vec<ResourcePath> = triggers
            .filter_map(|reference| match crate::graph::referent::Referent::parse(&reference).ok()? {
                (crate::graph::referent::Referent::Resource(resource), _) => {
                    Some(ResourcePath { module: instance.module.path(), resource })
                }
                _ => None,
            })
            .collect();
        blocks.extend(declared.bound.reads_after.iter().filter_map(|node| self.graph.resource_at(*node).cloned()));
        blocks.iter().find_map(|block| changes.nearest(block, instance))
    }
}

impl Planner<'_> {
    /// Tells each replacement which other changes follow from it.
    pub(super) fn note_followers(&self) {
        let mut followers: BTreeMap<ObjectAddress, BTreeSet<ResourceInstance>> = BTreeMap::new();
        let mut all = self.changes.borrow_mut();
        if !all.values().any(|change| change.action.is_replace()) {
            return;
        }
        let changes = Changes::of(all.values());
        for change in all.values().filter(|change| change.action == Action::Update || change.action.is_replace()) {
            let instance = &change.address.instance;
            let triggered = (change.reason == Some(Reason::ReplaceByTriggers))
                .then(|| self.run.program.changed_dependency(&changes, instance));
            let read = moving_attributes(change)
                .into_iter()
                .filter_map(|name| Some(self.run.program.source_of(&changes, change, &name)?.0));
            for source in read.chain(triggered.flatten()).filter(|source| source.action.is_replace()) {
                followers.entry(source.address.clone()).or_default().insert(instance.clone());
            }
        }
        for (address, instances) in followers {
            all.get_mut(&address)
                .into_iter()
                .for_each(|it| it.remarks.push(Remark::FollowedBy(instances.iter().cloned().collect())));
        }
    }
}
