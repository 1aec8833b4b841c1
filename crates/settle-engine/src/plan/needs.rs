//! Which of the planned changes the targets need.
//!
//! A target's dependencies are planned block by block, because `count` and `for_each` in any module instance may use
//! their values. tofu then shows all of that, and skips some of it while applying. Here it leaves the plan instead.

use std::collections::HashSet;

use settle_address::{InstanceKey, ModuleInstance, ResourceInstance, TargetSet};

use super::omission::{Changes, is_removal};
use super::selection::Round;
use crate::graph::{Graph, Node, NodeId};
use crate::{Action, Change, Deferred, schedule};

/// A node in one instance of its module, or in all.
type Place = (NodeId, Option<ModuleInstance>);

pub(super) struct Needs<'e> {
    graph: &'e Graph,
    /// What is planned for its own sake.
    asked: HashSet<ResourceInstance>,
    /// The blocks that those depend on, each with a key, or with `None` for all of its instances.
    needed: HashSet<(Place, Option<InstanceKey>)>,
    /// The same without keys.
    reached: HashSet<Place>,
}

impl<'e> Needs<'e> {
    pub fn find(
        graph: &'e Graph,
        targets: &TargetSet,
        changes: &Changes,
        deferred: &[Deferred],
        round: Option<&Round>,
    ) -> Self {
        let is_asked = |change: &&Change| {
            let instance = &change.address.instance;
            // The state has made its moves already, so they must be shown.
            change.previous_address.is_some()
                || (change.has_effect() && targets.contains(instance))
                || round.is_some_and(|round| round.instances.contains(instance))
        };
        let asked = changes.values().filter(is_asked).map(|change| change.address.instance.clone()).collect();
        let is_used = used_by_values(graph);
        let start = |change: &Change| {
            let instance = &change.address.instance;
            if is_removal(change) {
                let provider = graph.id(&Node::Provider(change.provider.config.clone()));
                return provider.filter(|_| is_asked(&change)).map(|node| (node, None));
            }
            let node = graph.node_of(instance)?;
            (is_asked(&change) || (is_used[node] && targets.contains(instance)))
                .then(|| (node, Some(instance.module.clone())))
        };
        let waiting = deferred.iter().flat_map(|it| &it.waiting).filter(|block| targets.touches(block));
        let mut pending: Vec<Place> = waiting.filter_map(|it| Some((graph.resources.get(it)?.node, None))).collect();
        pending.extend(changes.values().filter_map(start));

        let writes = changes.values().filter(|change| change.action != Action::NoOp && !is_removal(change));
        let written: HashSet<(NodeId, &InstanceKey)> =
            writes.filter_map(|it| Some((graph.node_of(&it.address.instance)?, &it.address.instance.key))).collect();
        let written_blocks: HashSet<NodeId> = written.iter().map(|(node, _)| *node).collect();
        let (mut needed, mut reached, mut seen) = (HashSet::new(), HashSet::new(), HashSet::new());
        while let Some((node, module)) = pending.pop() {
            if !seen.insert((node, module.clone())) {
                continue;
            }
            let triggers = graph.triggers_of(node).filter(|_| written_blocks.contains(&node));
            pending.extend(triggers.map(|triggers| (triggers, module.clone())));
            for earlier in graph.waits_to_write(node).filter(|earlier| graph.triggers_of(*earlier) != Some(node)) {
                // Only a reference from resource to resource stays in its module instance. A local, a variable or an
                // output stands for all instances, as in tofu.
                let place = (earlier, module.clone().filter(|_| graph.resource_at(earlier).is_some()));
                // As in tofu, a key narrows a reference only if that instance is written.
                let is_written = |key: &InstanceKey| round.is_some() || written.contains(&(earlier, key));
                match graph.instances_named[node].get(&earlier).filter(|keys| keys.iter().all(is_written)) {
                    Some(keys) => needed.extend(keys.iter().map(|key| (place.clone(), Some(key.clone())))),
                    None => drop(needed.insert((place.clone(), None))),
                }
                reached.insert(place.clone());
                pending.push(place);
            }
        }
        Self { graph, asked, needed, reached }
    }

    pub fn includes(&self, change: &Change) -> bool {
        let instance = &change.address.instance;
        let Some(node) = self.graph.node_of(instance).filter(|_| !self.asked.contains(instance)) else { return true };
        [None, Some(instance.module.clone())].into_iter().any(|module| match is_removal(change) {
            true => self.reached.contains(&(node, module)),
            false => [None, Some(instance.key.clone())]
                .into_iter()
                .any(|key| self.needed.contains(&((node, module.clone()), key))),
        })
    }
}

/// Marks what the root's outputs use by way of a local or a module's output. tofu applies the dependencies of such a
/// target even if the target has no change, and skips those of any other.
fn used_by_values(graph: &Graph) -> Vec<bool> {
    let is_close = |node: NodeId| matches!(graph.nodes[node], Node::Close(_));
    let uses = |(node, waits): (NodeId, &Vec<NodeId>)| {
        // A reference to a whole module uses its outputs alone.
        let is_value = |earlier: &NodeId| !is_close(node) || matches!(graph.nodes[*earlier], Node::Output(..));
        waits.iter().copied().filter(is_value).collect()
    };
    let edges: Vec<Vec<NodeId>> = graph.waits.iter().enumerate().map(uses).collect();
    let outputs =
        graph.nodes.iter().enumerate().filter(|(_, it)| matches!(it, Node::Output(module, _) if module.is_root()));
    let values = outputs.flat_map(|(node, _)| &graph.waits[node]).filter(|node| graph.resource_at(**node).is_none());
    schedule::reachable(&edges, values.copied())
}
