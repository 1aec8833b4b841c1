//! Finds the plain addresses that the globs of `-target` and `-exclude` stand for.
//!
//! A selection decides block by block what to plan, before any key is known. A block that a glob names, but none of
//! whose keys it matches, must not count as named: as a dependency of a target it would be passed over, and as an
//! exclusion it would take its dependants along.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use settle_address::{Glob, InstanceKey, ModuleInstance, ResourceInstance, ResourcePath, Selector, Target};
use settle_config::{Config, Repetition};
use settle_state::State;

use super::Planner;
use super::moves::Moves;
use crate::graph::{Graph, Node, NodeId};
use crate::walk::{Phase, Walk};
use crate::{Fallible, Halt, Plan, PlanOptions, Run, schedule};

/// The instances of each block and call, under its address without keys.
type Instances = BTreeMap<Target, BTreeSet<Target>>;

/// What a walk has found of the configuration's instances.
pub(super) struct Census<'a, 'e> {
    config: &'a Config,
    walk: &'a Walk<'e>,
    resources: Instances,
}

impl Run {
    /// Where a glob's keys depend on what a provider says, only the plan tells whether a block has one. The plan
    /// supposes so, and starts over without the blocks for which that proves wrong.
    pub(super) async fn plan_selection(&self, state: &State, mut options: PlanOptions) -> Fallible<Plan> {
        let time = options.time.unwrap_or_else(|| self.runtime.now());
        options.glob_matches = self.match_globs(state, &options, time).await;
        loop {
            let planner = Planner::new(self, state, &options, time, self.inputs.variables.clone(), None);
            let walked = planner.plan_nodes().await;
            let corrected = without_wrong_guesses(&self.program.config, &planner.walk, &options);
            if corrected == options.glob_matches || self.runtime.is_stopping() {
                walked?;
                return planner.conclude().await;
            }
            drop(planner);
            options.glob_matches = corrected;
        }
    }

    async fn match_globs(&self, state: &State, options: &PlanOptions, time: Timestamp) -> BTreeMap<Glob, Vec<Target>> {
        let globs: BTreeSet<&Glob> =
            options.targets.iter().chain(&options.excludes).filter_map(Selector::glob).collect();
        if globs.is_empty() {
            return BTreeMap::new();
        }
        let mut prior = state.clone();
        Moves::apply(self, &mut prior);
        let stored = by_block(prior.objects.keys().flat_map(|address| with_modules(&address.instance)));
        let declared: BTreeSet<Target> = declared(&self.program.config).collect();
        let keyed = declared.iter().filter(|it| globs.iter().any(|glob| glob.has_keys() && glob.names(it)));
        let walk = self.survey(keyed, time).await;
        let census = Census::of(&self.program.config, &walk);

        let matches_in = |glob: &Glob, block: &Target| {
            if !glob.has_keys() {
                return vec![block.clone()];
            }
            let mut found: BTreeSet<Target> =
                stored.get(block).into_iter().flatten().filter(|it| glob.matches(it)).cloned().collect();
            match census.matches(glob, block) {
                Some(configured) => found.extend(configured),
                None if found.is_empty() => return vec![block.clone()],
                None => {}
            }
            found.into_iter().collect()
        };
        let blocks: BTreeSet<&Target> = declared.iter().chain(stored.keys()).collect();
        let matches = |glob: &Glob| {
            blocks.iter().filter(|block| glob.names(block)).flat_map(|block| matches_in(glob, block)).collect()
        };
        globs.into_iter().map(|glob| (glob.clone(), matches(glob))).collect()
    }

    /// Expands blocks and calls as far as that goes without planning or reading any object.
    async fn survey<'a>(&self, blocks: impl Iterator<Item = &'a Target>, time: Timestamp) -> Walk<'_> {
        let graph = &self.program.graph;
        let needed = graph.ancestors(blocks.filter_map(|block| expansion_node(graph, block)));
        let mut walk = Walk::new(self, Phase::Plan, Some(time), self.inputs.variables.clone());
        walk.is_lenient = true;
        let visit = async |id: NodeId| match &graph.nodes[id] {
            _ if !needed[id] => Ok(()),
            Node::Provider(_) | Node::Check(..) => Ok(()),
            Node::Resource(path) => {
                let declared = self.program.declared(path).ok_or_else(Halt::impossible)?;
                walk.frames(&path.module).iter().try_for_each(|frame| walk.expand(frame, declared).map(drop))
            }
            node => walk.evaluate(node).map(drop),
        };
        // What fails leaves keys unknown. If it matters, the plan meets the same error and reports it.
        let _ = schedule::run_all(&graph.waits, visit).await;
        walk
    }
}

fn without_wrong_guesses(config: &Config, walk: &Walk<'_>, options: &PlanOptions) -> BTreeMap<Glob, Vec<Target>> {
    let census = std::cell::LazyCell::new(|| Census::of(config, walk));
    let mut corrected = options.glob_matches.clone();
    for (glob, found) in corrected.iter_mut().filter(|(glob, _)| glob.has_keys()) {
        found.retain(|it| it.has_keys() || census.matches(glob, it).is_none_or(|instances| !instances.is_empty()));
    }
    corrected
}

impl<'a, 'e> Census<'a, 'e> {
    pub fn of(config: &'a Config, walk: &'a Walk<'e>) -> Self {
        Self { config, walk, resources: by_block(walk.addresses().into_iter().map(Target::Resource)) }
    }

    /// The instances of a block or a call that a glob matches. `None` if there are none so far, but might be.
    pub fn matches(&self, glob: &Glob, block: &Target) -> Option<Vec<Target>> {
        let mut found: Vec<Target> = match block {
            Target::Module(call) => {
                self.walk.frames(&call.path()).iter().map(|frame| Target::Module(frame.address.clone())).collect()
            }
            Target::Resource(_) => self.resources.get(block).into_iter().flatten().cloned().collect(),
        };
        found.retain(|instance| glob.matches(instance));
        (!found.is_empty() || !self.may_yet_match(glob, block)).then_some(found)
    }

    /// Whether some call on the way, or the block, has keys that are not known and could lead to a match.
    fn may_yet_match(&self, glob: &Glob, block: &Target) -> bool {
        let Some(sample) = sample(self.config, block) else { return false };
        let calls = &sample.module().0;
        (0..sample.keys().count()).any(|depth| {
            self.walk.frames(&sample.module().ancestor(depth).path()).iter().any(|frame| {
                let count = match (calls.get(depth), &sample) {
                    (Some((name, _)), _) => frame.call_count(name),
                    (None, Target::Resource(instance)) => frame.resource_count(&instance.resource),
                    (None, Target::Module(_)) => None,
                };
                let module = || ModuleInstance(frame.address.0.iter().chain(&calls[depth..]).cloned().collect());
                count.is_none() && glob.could_match(&sample.in_module(module()), depth)
            })
        })
    }
}

/// An instance of a declared block or call, with keys of the right kinds.
fn sample(config: &Config, block: &Target) -> Option<Target> {
    let key = |repetition: &Repetition| match repetition {
        Repetition::Single | Repetition::Enabled(_) => InstanceKey::Single,
        Repetition::Count(_) => InstanceKey::Index(0),
        Repetition::ForEach(_) => InstanceKey::Key("".into()),
    };
    let module = block.module().0.iter().try_fold(ModuleInstance::default(), |caller, (name, _)| {
        Some(caller.child(name, key(&config.call(&caller.path().child(name))?.repetition)))
    })?;
    Some(match block {
        Target::Module(_) => Target::Module(module),
        Target::Resource(it) => {
            let key = key(&config.resource(&it.path())?.repetition);
            Target::Resource(ResourceInstance { module, resource: it.resource.clone(), key })
        }
    })
}

/// Every block and call, without keys.
pub(super) fn declared(config: &Config) -> impl Iterator<Item = Target> {
    config.modules.iter().flat_map(|(path, module)| {
        let blocks = module.resources.keys().map(|it| ResourcePath { module: path.clone(), resource: it.clone() });
        let call = (!path.is_root()).then(|| Target::Module(path.keyless()));
        blocks.map(|block| Target::Resource(block.keyless())).chain(call)
    })
}

/// The node that gives a block or a call its keys.
pub(super) fn expansion_node(graph: &Graph, block: &Target) -> Option<NodeId> {
    match block {
        Target::Module(call) => graph.id(&Node::Expand(call.path())),
        Target::Resource(instance) => graph.node_of(instance),
    }
}

/// An instance, and the module instances that it lies within.
fn with_modules(instance: &ResourceInstance) -> impl Iterator<Item = Target> {
    let modules = (1..=instance.module.0.len()).map(|depth| Target::Module(instance.module.ancestor(depth)));
    modules.chain([Target::Resource(instance.clone())])
}

fn by_block(instances: impl Iterator<Item = Target>) -> Instances {
    let mut blocks = Instances::new();
    for instance in instances {
        blocks.entry(instance.keyless()).or_default().insert(instance);
    }
    blocks
}
