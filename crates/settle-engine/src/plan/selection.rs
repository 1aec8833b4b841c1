//! Which part of the configuration a plan covers: all of it, what `-target` and `-exclude` leave, or a further round.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{InstanceKey, ResourceInstance, ResourcePath, Target};
use settle_state::{ObjectAddress, State};

use crate::graph::{Graph, Node, NodeId};
use crate::{Change, Goal, PlanOptions, Run};

/// What a further round plans, together with whatever follows from that.
#[derive(Clone, Debug, Default)]
pub(crate) struct Round {
    pub instances: BTreeSet<ResourceInstance>,
    pub blocks: BTreeSet<ResourcePath>,
    /// Changes that were shown, and not carried out because of a surprise.
    pub postponed: BTreeSet<ResourceInstance>,
    /// The updates and replacements of earlier rounds, which may yet have to trigger what is owed.
    pub earlier: BTreeMap<ObjectAddress, Change>,
    /// These need an approval that was not given.
    pub barred: BTreeSet<ResourceInstance>,
}

pub(crate) struct Selection<'e> {
    options: &'e PlanOptions,
    pub round: Option<&'e Round>,
    evaluated: Vec<bool>,
    /// The blocks that the targets bring with them, and those that the exclusions take away.
    brought: BTreeSet<ResourcePath>,
    taken: BTreeSet<ResourcePath>,
}

impl<'e> Selection<'e> {
    pub fn new(run: &Run, options: &'e PlanOptions, state: &State, round: Option<&'e Round>) -> Self {
        let graph = &run.program.graph;
        let (targeted, excluded) = (touched(graph, &options.targets), touched(graph, &options.excludes));
        let earlier = |nodes: &[NodeId]| graph.ancestors(nodes.iter().flat_map(|node| &graph.waits[*node]).copied());
        let later =
            |nodes: &[NodeId]| graph.descendants(nodes.iter().flat_map(|node| &graph.followers[*node]).copied());
        let blocks = |marked: &[bool]| -> BTreeSet<ResourcePath> {
            graph.resources.iter().filter(|(_, it)| marked[it.node]).map(|(path, _)| path.clone()).collect()
        };
        // A destroy goes the other way: a target takes its dependants along, and an exclusion keeps its dependencies.
        let is_destroy = options.goal == Goal::Destroy;
        let (brought, taken) =
            if is_destroy { (later(&targeted), earlier(&excluded)) } else { (earlier(&targeted), later(&excluded)) };
        let mut selection =
            Self { options, round, evaluated: Vec::new(), brought: blocks(&brought), taken: blocks(&taken) };
        if is_destroy {
            let kept = state.objects.iter().filter(|(address, _)| contains(&options.excludes, &address.instance));
            selection.taken.extend(kept.flat_map(|(_, object)| object.dependencies.iter().cloned()));
        } else {
            selection.brought.retain(|block| !options.targets.iter().any(|target| target.touches(block)));
        }

        let stored =
            state.objects.iter().filter(|(address, object)| selection.covers(&address.instance, &object.dependencies));
        let providers: BTreeSet<_> = stored.map(|(_, object)| &object.provider.config).collect();
        let mut roots: Vec<NodeId> =
            providers.into_iter().filter_map(|config| graph.id(&Node::Provider(config.clone()))).collect();
        let is_targeted = |node: &NodeId| brought[*node] || targeted.contains(node);
        roots.extend((0..graph.nodes.len()).filter(|id| match &graph.nodes[*id] {
            Node::Variable(module, _) if module.is_root() && graph.upstream(*id).is_empty() => true,
            Node::Provider(_) | Node::Close(_) => false,
            _ if is_destroy => false,
            Node::Resource(path) if options.excludes.iter().any(|it| is_whole(it) && it.touches(path)) => false,
            Node::Output(module, _) if module.is_root() && options.is_partial() && graph.upstream(*id).is_empty() => {
                false
            }
            _ if options.targets.is_empty() => !taken[*id],
            Node::Output(module, _) if module.is_root() => graph.upstream(*id).iter().all(is_targeted),
            _ => targeted.contains(id),
        }));
        selection.evaluated = graph.ancestors(roots);
        selection
    }

    pub fn evaluates(&self, node: NodeId) -> bool {
        self.evaluated[node]
    }

    /// Whether the options leave an instance in. `dependencies` are those stored for it.
    pub fn covers(&self, instance: &ResourceInstance, dependencies: &[ResourcePath]) -> bool {
        let PlanOptions { targets, excludes, goal, .. } = self.options;
        if !self.options.is_partial() {
            return true;
        }
        let block = instance.path();
        let depends_on = |named: &[Target]| dependencies.iter().any(|block| named.iter().any(|it| it.touches(block)));
        let is_destroy = *goal == Goal::Destroy;
        let is_targeted = targets.is_empty()
            || contains(targets, instance)
            || self.brought.contains(&block)
            || (is_destroy && depends_on(targets));
        is_targeted
            && !contains(excludes, instance)
            && !self.taken.contains(&block)
            && (is_destroy || !depends_on(excludes))
    }

    /// Whether an instance is planned. `follows_change` tells whether something that it depends on has a change.
    pub fn includes(
        &self,
        instance: &ResourceInstance,
        dependencies: &[ResourcePath],
        follows_change: impl Fn() -> bool,
    ) -> bool {
        self.covers(instance, dependencies)
            && self.round.is_none_or(|round| {
                !round.barred.contains(instance)
                    && (round.instances.contains(instance)
                        || round.blocks.contains(&instance.path())
                        || follows_change())
            })
    }
}

impl Round {
    /// Whether no round has dealt with an instance yet, so that `-replace` and earlier triggers still apply to it.
    pub fn owes(&self, instance: &ResourceInstance) -> bool {
        self.postponed.contains(instance) || self.blocks.contains(&instance.path())
    }

    pub fn is_empty(&self) -> bool {
        self.instances.is_empty() && self.blocks.is_empty()
    }
}

fn touched(graph: &Graph, targets: &[Target]) -> Vec<NodeId> {
    let blocks = graph.resources.iter().filter(|(path, _)| targets.iter().any(|target| target.touches(path)));
    blocks.map(|(_, resource)| resource.node).collect()
}

fn contains(targets: &[Target], instance: &ResourceInstance) -> bool {
    targets.iter().any(|target| target.contains(instance))
}

/// Whether a target covers every instance of the blocks that it touches.
fn is_whole(target: &Target) -> bool {
    let (module, key) = match target {
        Target::Module(module) => (module, &InstanceKey::Single),
        Target::Resource(instance) => (&instance.module, &instance.key),
    };
    module.0.iter().map(|(_, key)| key).chain([key]).all(|key| *key == InstanceKey::Single)
}
