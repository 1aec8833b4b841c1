//! The remote objects that a plan is going to create, which a remote state names ahead of their turn.

use settle_address::ResourceInstance;

use super::execution::Execution;
use super::order::{Task, Tasks};
use crate::{Change, schedule};

impl Execution<'_> {
    /// With their sure ids, and those first that have the fewest writes to wait for.
    pub(super) fn remote_creates(&self, order: &Tasks) -> Vec<(ResourceInstance, Option<String>)> {
        let (mut depths, mut creates) = (vec![0_usize; order.tasks.len()], Vec::new());
        for position in schedule::sorted(&order.waits).unwrap_or_default() {
            depths[position] = order.waits[position].iter().map(|earlier| depths[*earlier]).max().unwrap_or_default();
            if let Task::Write(change) | Task::Delete(change) = order.tasks[position] {
                let change = &self.plan.changes[change];
                depths[position] += usize::from(change.has_effect());
                if matches!(order.tasks[position], Task::Write(_)) && self.creates_remotely(change) {
                    creates.push((depths[position], change));
                }
            }
        }
        creates.sort_by_key(|(depth, _)| *depth);
        let named = |(_, Change { address, after, .. }): (_, &Change)| {
            (address.instance.clone(), self.run.runtime.sure_id(&address.instance.resource.type_name, after))
        };
        creates.into_iter().map(named).collect()
    }

    fn creates_remotely(&self, change: &Change) -> bool {
        let build = self.run.program.builds.get(&change.provider.config.source);
        change.action.creates() && build.is_some_and(|build| build.is_remote())
    }
}
