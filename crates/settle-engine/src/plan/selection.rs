//! Which part of the configuration a plan covers: all of it, what `-target` and `-exclude` leave, or a further round.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{Mode, ProviderConfig, ResourceInstance, ResourcePath, Selector, Target, TargetSet};
use settle_state::{ObjectAddress, State};

use super::needs::Needs;
use super::omission::{Changes, leave_out};
use super::teardown::Teardown;
use super::unmatched::Unstored;
use crate::graph::{Graph, Node, NodeId};
use crate::walk::Walk;
use crate::{Action, Change, Deferred, Goal, Plan, PlanOptions};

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
    graph: &'e Graph,
    options: &'e PlanOptions,
    pub round: Option<&'e Round>,
    targets: TargetSet,
    excludes: TargetSet,
    extent: Extent,
    evaluated: Vec<bool>,
    pub(super) unstored: Unstored,
    /// While applying, the nodes that may compute other values than in the plan, as a change upstream is left out.
    unsteady: Vec<bool>,
}

/// What the targets bring with them, and what the exclusions take away.
enum Extent {
    /// Planning follows the configuration, block by block. [`Selection::trim`] narrows that afterwards.
    Blocks { brought: Vec<bool>, taken: Vec<bool> },
    /// A destroy follows the state, and goes the other way: a target takes its dependants along, and an exclusion
    /// keeps its dependencies.
    Objects { brought: BTreeSet<ResourceInstance>, taken: BTreeSet<ResourceInstance> },
}

/// What is written may invoke actions, which need values of their own.
fn with_actions(graph: &Graph, options: &PlanOptions, nodes: Vec<NodeId>) -> Vec<NodeId> {
    if options.goal == Goal::Normal { graph.with_triggers(nodes) } else { nodes }
}

impl<'e> Selection<'e> {
    pub fn new(graph: &'e Graph, options: &'e PlanOptions, state: &State, round: Option<&'e Round>) -> Self {
        let mut selection = Self::of_options(graph, options, state);
        selection.round = round;
        // A further round finds the state changed by the first, which has checked the addresses.
        if round.is_none() {
            selection.unstored = Unstored::find(options, state);
        }
        let stored = state
            .objects
            .iter()
            .filter(|(address, object)| selection.covers(&address.instance, object.dependencies.iter()));
        let mut roots = provider_nodes(graph, stored.map(|(_, object)| &object.provider.config));
        if options.goal == Goal::Destroy {
            roots.extend(selection.unstored.expansions(graph));
            for (address, object) in
                state.objects.iter().filter(|(address, _)| selection.covers(&address.instance, &[]))
            {
                let Some(block) = graph.resources.get(&address.instance.path()) else { continue };
                roots.extend(&block.protectors);
                // Whether its block still asks for it decides whether it is still spared.
                roots.extend(object.skip_destroy.then_some(block.node));
            }
        }
        selection.evaluate_from(roots, state);
        selection
    }

    /// The selection under which a plan is applied.
    pub fn of_plan(graph: &'e Graph, plan: &'e Plan) -> Self {
        let mut selection = Self::of_options(graph, &plan.options, &plan.prior);
        let objects = plan.prior.objects.iter();
        let stored =
            objects.filter(|(address, object)| selection.covers(&address.instance, object.dependencies.iter()));
        let deleted = plan.changes.iter().filter(|change| change.action == Action::Delete);
        let providers = stored.map(|(_, it)| &it.provider.config).chain(deleted.map(|it| &it.provider.config));
        selection.evaluate_from(provider_nodes(graph, providers), &plan.prior);
        if plan.options.is_partial() {
            let left_out = plan.changes.iter().filter(|change| change.is_out_of_scope());
            selection.unsteady = graph.after(left_out.filter_map(|change| graph.node_of(&change.address.instance)));
        }
        selection
    }

    fn of_options(graph: &'e Graph, options: &'e PlanOptions, state: &State) -> Self {
        let (targets, excludes) = (options.set_of(&options.targets), options.set_of(&options.excludes));
        let extent = if options.goal == Goal::Destroy {
            let teardown = Teardown { graph, state, refreshes: !options.skip_refresh };
            let stored = state.objects.keys().map(|address| &address.instance);
            let brought = teardown.with_dependants(stored.filter(|instance| targets.contains(instance)), &targets);
            Extent::Objects { brought, taken: teardown.kept_by(|instance| excludes.contains(instance)) }
        } else {
            let mut brought = graph.before(with_actions(graph, options, graph.touched_by(&targets).collect()));
            // Of a block that a target names, only the named instances are planned.
            graph.touched_by(&targets).for_each(|node| brought[node] = false);
            Extent::Blocks { brought, taken: graph.after(graph.touched_by(&excludes)) }
        };
        let (evaluated, unstored, unsteady) = Default::default();
        Self { graph, options, round: None, targets, excludes, extent, evaluated, unstored, unsteady }
    }

    /// Evaluates `roots`, what the options ask for, and all that these wait for.
    fn evaluate_from(&mut self, mut roots: Vec<NodeId>, state: &State) {
        let (graph, options) = (self.graph, self.options);
        let wholly_excluded = options.set_of(options.excludes.iter().filter(|it| !it.has_keys()));
        let is_unstored = |it: &&Target| matches!(it, Target::Resource(it) if state.current(it).is_none());
        let unstored: TargetSet =
            options.excludes.iter().flat_map(|it| options.addresses(it)).filter(is_unstored).collect();
        let is_targeted = |node: &NodeId| graph.resource_at(*node).is_some_and(|path| self.targets.touches(path));
        roots.extend((0..graph.nodes.len()).filter(|id| match (&graph.nodes[*id], &self.extent) {
            (Node::Variable(module, _), _) if module.is_root() && graph.upstream(*id).is_empty() => true,
            (Node::Provider(_) | Node::Close(_) | Node::Triggers(_), _) | (_, Extent::Objects { .. }) => false,
            (Node::Resource(path), _) if wholly_excluded.touches(path) => false,
            (Node::Output(module, _), _)
                if module.is_root() && options.is_partial() && graph.upstream(*id).is_empty() =>
            {
                false
            }
            (Node::Output(module, _), Extent::Blocks { taken, .. }) if module.is_root() && self.targets.is_empty() => {
                let has_value = |path: &ResourcePath| !wholly_excluded.touches(path) && !unstored.touches(path);
                graph.upstream(*id).iter().all(|node| !taken[node] && graph.resource_at(node).is_some_and(has_value))
            }
            (_, Extent::Blocks { taken, .. }) if self.targets.is_empty() => !taken[*id],
            (Node::Output(module, _), Extent::Blocks { brought, .. }) if module.is_root() => {
                graph.upstream(*id).iter().all(|node| brought[node] || is_targeted(&node))
            }
            _ => is_targeted(id),
        }));
        self.evaluated = graph.ancestors(with_actions(graph, options, roots));
    }

    pub fn evaluates(&self, node: NodeId) -> bool {
        self.evaluated[node]
    }

    /// Whether a block must have the same keys while applying as it had in the plan.
    pub fn keeps_keys(&self, node: NodeId) -> bool {
        self.unsteady.get(node) != Some(&true)
    }

    /// Whether an instance is planned for its own sake, and not for that of a target, so that no trimming drops it.
    pub fn names(&self, instance: &ResourceInstance) -> bool {
        self.targets.is_empty() || self.targets.contains(instance)
    }

    pub fn excludes(&self, instance: &ResourceInstance) -> bool {
        self.excludes.contains(instance)
    }

    /// Whether the options leave an instance in. `dependencies` are those stored for it.
    pub fn covers<'d>(
        &self,
        instance: &ResourceInstance,
        dependencies: impl IntoIterator<Item = &'d ResourcePath>,
    ) -> bool {
        if !self.options.is_partial() {
            return true;
        }
        let (is_brought, is_taken) = match &self.extent {
            Extent::Objects { brought, taken } => (brought.contains(instance), taken.contains(instance)),
            Extent::Blocks { brought, taken } => {
                let node = self.graph.node_of(instance);
                let is_taken = node.is_some_and(|node| taken[node])
                    || dependencies.into_iter().any(|block| self.excludes.touches(block));
                (node.is_some_and(|node| brought[node]), is_taken)
            }
        };
        (self.targets.is_empty() || is_brought || self.targets.contains(instance))
            && !is_taken
            && !self.excludes(instance)
    }

    /// Whether the targets pass an instance over, so that expressions see it as the state has it: there or not.
    pub fn passes_over(&self, instance: &ResourceInstance) -> bool {
        self.options.goal == Goal::Normal && !self.targets.is_empty() && !self.covers(instance, &[])
    }

    /// Narrows the changes by what only the finished walk can tell.
    pub fn trim(&self, walk: &Walk<'_>, changes: &mut Changes, prior: &mut State, deferred: &[Deferred]) {
        match &self.extent {
            _ if !self.options.is_partial() => {}
            Extent::Objects { brought, .. } => self.spare_dependants_of_the_gone(brought, changes, prior),
            Extent::Blocks { .. } if self.targets.is_empty() => self.spare_what_orphans_use(walk, changes, prior),
            Extent::Blocks { .. } => {
                let needs = Needs::find(self.graph, &self.targets, changes, deferred, self.round);
                leave_out(self.graph, changes, prior, |change| needs.includes(change));
            }
        }
    }

    /// A target that the refresh found gone takes nothing along.
    fn spare_dependants_of_the_gone(&self, brought: &BTreeSet<ResourceInstance>, changes: &mut Changes, prior: &State) {
        if self.targets.is_empty() || self.round.is_some() {
            return;
        }
        // Data sources have left `prior` by now.
        let exists = |it: &ResourceInstance| it.resource.mode != Mode::Managed || prior.current(it).is_some();
        let targeted = brought.iter().filter(|instance| self.targets.contains(instance) && exists(instance));
        let teardown = Teardown { graph: self.graph, state: prior, refreshes: !self.options.skip_refresh };
        let doomed = teardown.with_dependants(targeted, &self.targets);
        changes.retain(|ObjectAddress { instance, .. }, change| {
            change.action != Action::Delete || doomed.contains(instance) || self.targets.contains(instance)
        });
    }

    /// As in tofu, an excluded object of a module instance that is gone keeps its dependencies from being deleted.
    fn spare_what_orphans_use(&self, walk: &Walk<'_>, changes: &mut Changes, prior: &mut State) {
        let is_orphan = |it: &ResourceInstance| self.excludes(it) && walk.frame(&it.module).is_none();
        let in_use = Teardown { graph: self.graph, state: prior, refreshes: false }.kept_by(is_orphan);
        let is_spared = |change: &Change| change.action.deletes() && in_use.contains(&change.address.instance);
        let node_of = |change: &Change| self.graph.node_of(&change.address.instance);
        let unreplaced = changes.values().filter(|change| change.action.is_replace() && is_spared(change));
        let follows = self.graph.after(unreplaced.filter_map(node_of));
        leave_out(self.graph, changes, prior, |change| {
            change.previous_address.is_some() || !(is_spared(change) || node_of(change).is_some_and(|it| follows[it]))
        });
    }

    /// Whether an instance is planned. `follows_change` tells whether something that it depends on has a change.
    pub fn includes<'d>(
        &self,
        instance: &ResourceInstance,
        dependencies: impl IntoIterator<Item = &'d ResourcePath>,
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

impl PlanOptions {
    /// The plain addresses that a selector stands for.
    pub(super) fn addresses<'a>(&'a self, selector: &'a Selector) -> &'a [Target] {
        match selector {
            Selector::Address(target) => std::slice::from_ref(target),
            Selector::Glob(glob) => self.glob_matches.get(glob).map_or(&[], Vec::as_slice),
        }
    }

    fn set_of<'a>(&self, selectors: impl IntoIterator<Item = &'a Selector>) -> TargetSet {
        let mut set = TargetSet::default();
        for selector in selectors {
            match selector {
                Selector::Address(target) => set.add(target),
                Selector::Glob(glob) => set.add_glob(glob, self.addresses(selector)),
            }
        }
        set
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

fn provider_nodes<'a>(graph: &Graph, providers: impl Iterator<Item = &'a ProviderConfig>) -> Vec<NodeId> {
    let distinct: BTreeSet<&ProviderConfig> = providers.collect();
    distinct.into_iter().filter_map(|config| graph.id(&Node::Provider(config.clone()))).collect()
}
