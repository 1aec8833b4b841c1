//! Planning ahead of other stacks. What cannot be known until they are applied is left for the plan that follows them.

use settle_address::{Mode, ProviderConfig, ResourcePath, Target};
use settle_syntax::Diagnostic;

use super::Planner;
use crate::graph::NodeId;
use crate::walk::Wanted;
use crate::{Fallible, Halt};

const UNKNOWN_PROVIDER: &str = "its provider's settings are not known until another stack is applied";
const REFUSING_PROVIDER: &str = "its provider cannot be configured until another stack is applied";

impl Planner<'_> {
    /// With settings that are not known, a provider would look for its objects in the wrong place, and find them gone.
    pub(super) fn preview_provider(&self, id: NodeId, config: &ProviderConfig) -> Fallible<()> {
        if self.has_known_settings(config) || !self.follows_other_stack(id) {
            return Ok(());
        }
        let stored = self.prior.borrow().objects.iter().find_map(|(address, object)| {
            let is_own = address.instance.resource.mode == Mode::Managed && object.provider.config == *config;
            is_own.then(|| address.instance.path())
        });
        stored.map_or(Ok(()), |block| self.leave_for_later(id, &block, UNKNOWN_PROVIDER))
    }

    pub(super) async fn preview_block(&self, id: NodeId, path: &ResourcePath) -> Fallible<()> {
        let planned = self.plan_block(path).await;
        let provider = self.run.program.config.resource(path).map(|block| &block.provider.config);
        match planned {
            Err(Halt::Refused(_) | Halt::Failed(_))
                if self.follows_other_stack(id) && provider.is_some_and(|it| !self.has_known_settings(it)) =>
            {
                self.leave_for_later(id, path, UNKNOWN_PROVIDER)
            }
            Err(Halt::Refused(_)) if self.is_cautious_with(id) => self.leave_for_later(id, path, REFUSING_PROVIDER),
            planned => planned,
        }
    }

    /// Whether a data source or an ephemeral resource is left unread, since it may not find what it is to find.
    pub(super) fn awaits_other_stack(&self, wanted: &Wanted<'_>) -> bool {
        let (block, id) = (wanted.declared.block, wanted.declared.bound.node);
        self.options.preview.is_some()
            && !block.reads_state()
            && (self.is_cautious_with(id)
                || (self.follows_other_stack(id) && !self.has_known_settings(&block.provider.config)))
    }

    fn is_cautious_with(&self, id: NodeId) -> bool {
        self.options.preview.is_some_and(|preview| preview.is_cautious) && self.follows_other_stack(id)
    }

    fn follows_other_stack(&self, id: NodeId) -> bool {
        let (config, graph) = (&self.run.program.config, &self.run.program.graph);
        let reads_state = |node: &NodeId| {
            graph.resource_at(*node).and_then(|it| config.resource(it)).is_some_and(|it| it.reads_state())
        };
        self.options.preview.is_some_and(|preview| preview.is_total) || graph.upstream(id).iter().any(reads_state)
    }

    fn has_known_settings(&self, config: &ProviderConfig) -> bool {
        self.walk.connections().iter().all(|it| it.address.config != *config || it.has_known_config())
    }

    fn leave_for_later(&self, id: NodeId, block: &ResourcePath, reason: &str) -> Fallible<()> {
        self.defer(id, Target::Resource(block.keyless()), Diagnostic::error(reason))
    }
}
