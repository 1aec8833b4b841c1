//! Which objects go or stay with those that a partial destroy names. The stored dependencies decide, as in tofu.

use std::collections::{BTreeSet, HashMap};

use settle_address::{Mode, ResourceInstance, TargetSet};
use settle_state::{ObjectAddress, State, StoredObject};

use crate::graph::Graph;
use crate::groups::{Group, group_for, groups_of};

pub(super) struct Teardown<'a> {
    pub graph: &'a Graph,
    pub state: &'a State,
    /// tofu's refresh before a destroy gives the objects that it reads the dependencies of their blocks.
    pub refreshes: bool,
}

impl Teardown<'_> {
    /// The `targeted` instances, and all that depend on them.
    pub fn with_dependants<'i>(
        &self,
        targeted: impl Iterator<Item = &'i ResourceInstance>,
        targets: &TargetSet,
    ) -> BTreeSet<ResourceInstance> {
        let mut pending: Vec<&ResourceInstance> = targeted.collect();
        if pending.is_empty() {
            return BTreeSet::new();
        }
        let is_read = self.graph.before(self.graph.touched_by(targets));
        let mut dependants: HashMap<Group, Vec<&ResourceInstance>> = HashMap::new();
        let is_current =
            |address: &ObjectAddress| address.deposed.is_none() && address.instance.resource.mode == Mode::Managed;
        for (address, object) in self.state.objects.iter().filter(|(address, _)| is_current(address)) {
            let (instance, block) = (&address.instance, address.instance.path());
            let declared = self.graph.resources.get(&block);
            let refreshed = declared.filter(|it| self.refreshes && is_read[it.node] && !targets.touches(&block));
            for dependency in refreshed.map_or(&object.dependencies, |it| &it.dependencies).iter() {
                dependants.entry(group_for(instance, dependency)).or_default().push(instance);
            }
        }
        let mut found = BTreeSet::new();
        while let Some(instance) = pending.pop() {
            if found.insert(instance.clone()) {
                pending.extend(groups_of(instance).iter().filter_map(|group| dependants.remove(group)).flatten());
            }
        }
        found
    }

    /// The excluded instances, and all that they depend on.
    pub fn kept_by(&self, is_excluded: impl Fn(&ResourceInstance) -> bool) -> BTreeSet<ResourceInstance> {
        let objects = || self.state.objects.iter().map(|(address, object)| (address, &**object));
        let mut pending: Vec<_> = objects().filter(|(address, _)| is_excluded(&address.instance)).collect();
        if pending.is_empty() {
            return BTreeSet::new();
        }
        let mut members: HashMap<Group, Vec<(&ObjectAddress, &StoredObject)>> = HashMap::new();
        for (address, object) in objects() {
            for group in groups_of(&address.instance) {
                members.entry(group).or_default().push((address, object));
            }
        }
        let mut found = BTreeSet::new();
        while let Some((ObjectAddress { instance, .. }, object)) = pending.pop() {
            found.insert(instance.clone());
            let declared = self.graph.resources.get(&instance.path());
            let refreshed = declared.filter(|_| self.refreshes && !is_excluded(instance));
            for dependency in object.dependencies.iter().chain(refreshed.iter().flat_map(|it| it.dependencies.iter())) {
                pending.extend(members.remove(&group_for(instance, dependency)).unwrap_or_default());
            }
        }
        found
    }
}
