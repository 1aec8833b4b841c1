//! What each node depends on, however indirectly, and the `dependencies` that the state stores for each block.

use std::sync::Arc;

use settle_address::ResourcePath;

use super::{Graph, NodeId};

impl Graph {
    /// In `order`, each node comes after those that it waits for.
    pub(super) fn derive_dependencies(&mut self, order: &[NodeId]) {
        self.upstream = self.resources_before(order, |node| self.waits[node].iter().copied());
        let written = match self.resources.values().all(|resource| resource.import_waits.is_empty()) {
            true => self.upstream.clone(),
            false => self.resources_before(order, |node| self.waits_to_write(node)),
        };
        let mut resources = std::mem::take(&mut self.resources);
        for resource in resources.values_mut() {
            let (planned, written) = (&self.upstream[resource.node], &written[resource.node]);
            resource.dependencies = self.as_stored(planned);
            resource.written_dependencies =
                if written == planned { resource.dependencies.clone() } else { self.as_stored(written) };
        }
        self.resources = resources;
    }

    /// For each node, the resource nodes that `waits` leads to.
    fn resources_before<I: Iterator<Item = NodeId>>(
        &self,
        order: &[NodeId],
        waits: impl Fn(NodeId) -> I,
    ) -> Vec<Arc<[NodeId]>> {
        let mut before: Vec<Arc<[NodeId]>> = vec![Arc::default(); self.nodes.len()];
        for node in order {
            let mut all: Vec<NodeId> = Vec::new();
            for earlier in waits(*node) {
                all.extend(&*before[earlier]);
                all.extend(self.resource_at(earlier).map(|_| earlier));
            }
            all.sort_unstable();
            all.dedup();
            before[*node] = all.into();
        }
        before
    }

    fn as_stored(&self, nodes: &[NodeId]) -> Arc<[ResourcePath]> {
        let mut blocks: Vec<ResourcePath> = nodes.iter().filter_map(|node| self.resource_at(*node)).cloned().collect();
        blocks.sort_by_cached_key(ResourcePath::to_string);
        blocks.into()
    }
}
