//! What each node depends on, however indirectly, and the `dependencies` that the state stores for each block.

use settle_address::{BlockTable, Positions};

use super::{Graph, NodeId};

impl Graph {
    /// In `order`, each node comes after those that it waits for.
    pub(super) fn derive_dependencies(&mut self, order: &[NodeId]) {
        let nodes = || 0..self.nodes.len();
        let table = BlockTable::new(nodes().filter_map(|node| self.resource_at(node)));
        let in_graph: Vec<_> = nodes().map(|node| self.resource_at(node).map(|_| node)).collect();
        let in_table: Vec<_> = nodes().map(|node| table.position(self.resource_at(node)?)).collect();
        let waits = |node: NodeId| self.waits[node].iter().copied();
        let upstream = resources_before(order, &in_graph, waits);
        let planned = resources_before(order, &in_table, waits);
        let has_import_waits = self.resources.values().any(|resource| !resource.import_waits.is_empty());
        let written = has_import_waits.then(|| resources_before(order, &in_table, |node| self.waits_to_write(node)));
        for resource in self.resources.values_mut() {
            resource.dependencies = table.pick(planned[resource.node].clone());
            resource.written_dependencies = table.pick(written.as_ref().unwrap_or(&planned)[resource.node].clone());
        }
        self.upstream = upstream;
    }
}

/// For each node, the resources that `waits` leads to. `positions` says what stands for each resource node.
fn resources_before<I: Iterator<Item = NodeId>>(
    order: &[NodeId],
    positions: &[Option<usize>],
    waits: impl Fn(NodeId) -> I,
) -> Vec<Positions> {
    let mut before = vec![Positions::default(); positions.len()];
    for node in order {
        let direct = waits(*node).filter_map(|earlier| positions[earlier]);
        before[*node] = Positions::union(waits(*node).map(|earlier| &before[earlier]), direct);
    }
    before
}
