//! Planning ahead of other stacks. What cannot be known until they are applied is left for the plan that follows them.

use std::sync::Arc;

use settle_address::{Mode, ProviderConfig, ResourcePath, Target};
use settle_lang::functions::is_missing_file;
use settle_state::StoredObject;
use settle_syntax::Diagnostic;

use super::Planner;
use crate::graph::{Node, NodeId};
use crate::walk::Wanted;
use crate::{Action, Change, Fallible, Halt, Preview};

/// How an error ends that a known value may cure.
pub(crate) const MUST_BE_KNOWN: &str = "must be known while planning, and not sensitive";

const UNKNOWN_PROVIDER: &str = "its provider's settings are not known until another stack is applied";
const REFUSING_PROVIDER: &str = "its provider cannot be configured until another stack is applied";
const UNKNOWN_VALUE: &str = "it needs a value that is not known until another stack is applied";
const MISSING_FILE: &str = "it needs a file that another stack may have yet to write";

/// Lets a cautious preview past a validation that has only missed files.
pub(super) fn excuse(halt: Halt, preview: Option<Preview>) -> Fallible<()> {
    if preview.is_some_and(|preview| preview.is_cautious) && halt.fails_only(is_missing_file) {
        Ok(())
    } else {
        Err(halt)
    }
}

impl Planner<'_> {
    pub(super) async fn preview_node(&self, id: NodeId) -> Fallible<()> {
        let (program, visited) = (&self.run.program, self.visit(id).await);
        let (node, path) = (&program.graph.nodes[id], program.graph.resource_at(id));
        let halt = match (visited, node) {
            (Ok(()), Node::Provider(config)) => return self.preview_provider(id, config),
            (Ok(()), _) => return Ok(()),
            (Err(halt), _) => halt,
        };
        let provider = path.and_then(|path| program.config.resource(path)).map(|block| &block.provider.config);
        let reason = match &halt {
            _ if !self.follows_other_stack(id) => return Err(halt),
            Halt::Refused(_) | Halt::Failed(_) if provider.is_some_and(|it| !self.has_known_settings(it)) => {
                UNKNOWN_PROVIDER
            }
            Halt::Refused(_) if self.is_cautious_with(id) => REFUSING_PROVIDER,
            _ if halt.fails_only(|error| error.summary.ends_with(MUST_BE_KNOWN)) => UNKNOWN_VALUE,
            _ if self.is_cautious_with(id) && halt.fails_only(is_missing_file) => MISSING_FILE,
            _ => return Err(halt),
        };
        match path {
            Some(path) => self.leave_for_later(id, path, reason),
            None => self.defer(id, Target::Module(node.module().keyless()), Diagnostic::error(reason)),
        }
    }

    /// With settings that are not known, a provider would look for its objects in the wrong place, and find them gone.
    fn preview_provider(&self, id: NodeId, config: &ProviderConfig) -> Fallible<()> {
        if self.has_known_settings(config) || !self.follows_other_stack(id) {
            return Ok(());
        }
        let stored = self.prior.borrow().objects.iter().find_map(|(address, object)| {
            let is_own = address.instance.resource.mode == Mode::Managed && object.provider.config == *config;
            is_own.then(|| address.instance.path())
        });
        stored.map_or(Ok(()), |block| self.leave_for_later(id, &block, UNKNOWN_PROVIDER))
    }

    /// Whether a data source or an ephemeral resource is left unread, since it may not find what it is to find.
    pub(super) fn awaits_other_stack(&self, wanted: &Wanted<'_>) -> bool {
        let (block, id) = (wanted.declared.block, wanted.declared.bound.node);
        self.options.preview.is_some()
            && !block.reads_state()
            && (self.is_cautious_with(id)
                || (self.follows_other_stack(id) && !self.has_known_settings(&block.provider.config)))
    }

    /// What a data source gave in the plan whose reads are kept. Another stack's outputs are always read anew.
    pub(super) fn earlier_read(
        &self,
        wanted: &Wanted<'_>,
        digest: impl FnOnce() -> Option<String>,
    ) -> Option<(&Change, &Arc<StoredObject>)> {
        let earlier = self.options.reads_of.as_ref().filter(|_| !wanted.declared.block.reads_state())?;
        let change = &earlier.changes[earlier.position_of(&wanted.address)?];
        let is_same =
            change.action == Action::NoOp && change.config_digest.is_some() && change.config_digest == digest();
        Some((change, earlier.prior.objects.get(&change.address).filter(|_| is_same)?))
    }

    fn is_cautious_with(&self, id: NodeId) -> bool {
        self.options.preview.is_some_and(|preview| preview.is_cautious) && self.follows_other_stack(id)
    }

    fn follows_other_stack(&self, id: NodeId) -> bool {
        let (config, graph) = (&self.run.program.config, &self.run.program.graph);
        let reads_state = |node: NodeId| {
            graph.resource_at(node).and_then(|it| config.resource(it)).is_some_and(|it| it.reads_state())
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
