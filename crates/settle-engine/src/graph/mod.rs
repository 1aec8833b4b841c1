//! The configuration as a graph of declarations, whatever their instances. Every phase walks this one graph.

mod build;
mod cycles;
mod dependencies;
mod deprecated;
pub(crate) mod functions;
mod links;
mod provider_metas;
pub(crate) mod referent;
mod resource;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use settle_address::{
    Dependencies, InstanceKey, Mode, ModulePath, Positions, ProviderConfig, ResourceInstance, ResourcePath, TargetSet,
};
use settle_provider::ResourceType;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Path, Str};

use self::provider_metas::ProviderMetas;
use crate::body::BoundBody;
use crate::deprecations::DeprecatedUse;
use crate::provisioner::BoundProvisioner;
use crate::schedule;

pub(crate) type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Node {
    /// Finds the instances of a module. Everything in the module waits for it.
    Expand(ModulePath),
    Variable(ModulePath, Str),
    Local(ModulePath, Str),
    Provider(ProviderConfig),
    Resource(ResourcePath),
    /// What the `action_trigger` blocks of a resource use. The resource does not wait for it, so that may be itself.
    Triggers(ResourcePath),
    Output(ModulePath, Str),
    Check(ModulePath, Str),
    /// Waits for everything in a module.
    Close(ModulePath),
}

/// A value that an expression reads. For a resource, `attribute` narrows that where the reference does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    pub node: NodeId,
    pub attribute: Option<Str>,
}

pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub waits: Vec<Vec<NodeId>>,
    pub followers: Vec<Vec<NodeId>>,
    /// What each variable, local and output is computed from.
    reads: Vec<Vec<Read>>,
    /// For each node, the blocks of which it refers to particular instances only, and so need not wait for the rest.
    pub instances_named: Vec<BTreeMap<NodeId, Vec<InstanceKey>>>,
    pub resources: BTreeMap<ResourcePath, BoundResource>,
    /// Absent where the provider has no block, or an empty one.
    pub provider_bodies: BTreeMap<ProviderConfig, BoundBody>,
    pub provider_metas: ProviderMetas,
    pub deprecated_uses: Vec<DeprecatedUse>,
    /// What is wrong with each node, whatever the values. The node is still there, so that validation can go on.
    pub errors: BTreeMap<NodeId, Diagnostics>,
    /// The provider configurations that nothing declared uses. Their errors count only if the state needs them.
    pub idle_providers: BTreeSet<NodeId>,
    /// The resource nodes that each node waits for, however indirectly.
    upstream: Vec<Positions>,
}

pub(crate) struct BoundResource {
    pub node: NodeId,
    pub ty: ResourceType,
    pub body: BoundBody,
    pub provisioners: Vec<BoundProvisioner>,
    /// What each top-level argument is computed from.
    pub reads: BTreeMap<Str, Vec<Read>>,
    /// What its `prevent_destroy` refers to.
    pub protectors: Vec<NodeId>,
    /// What it waits for only because an `import` block refers to it.
    import_waits: Vec<NodeId>,
    /// The managed blocks whose pending changes keep this one from being read while planning.
    pub reads_after: Vec<NodeId>,
    /// As a plan stores them.
    pub dependencies: Dependencies,
    /// As a write stores them. As in tofu, that is without what only `import` blocks refer to.
    pub written_dependencies: Dependencies,
    /// Its own setting, or that of something that depends on it.
    pub creates_before_destroy: bool,
    /// The paths of `ignore_changes`. An empty one stands for `all`.
    pub ignored: Vec<Path>,
    /// What is wrong only if the block has an instance to plan.
    pub instance_errors: Diagnostics,
    /// For each item of `replace_triggered_by`, the error if it names an attribute that does not exist.
    pub trigger_errors: Vec<Option<Diagnostic>>,
}

impl Graph {
    pub fn id(&self, node: &Node) -> Option<NodeId> {
        self.nodes.binary_search(node).ok()
    }

    /// The errors that keep the configuration from being planned.
    pub fn errors_in_force(&self) -> Diagnostics {
        let in_use = self.errors.iter().filter(|(node, _)| !self.idle_providers.contains(node));
        in_use.flat_map(|(_, errors)| errors.clone()).collect()
    }

    pub fn resource_at(&self, node: NodeId) -> Option<&ResourcePath> {
        if let Node::Resource(path) = &self.nodes[node] { Some(path) } else { None }
    }

    /// The node of an instance's block, if that is declared.
    pub fn node_of(&self, instance: &ResourceInstance) -> Option<NodeId> {
        self.resources.get(&instance.path()).map(|resource| resource.node)
    }

    pub fn touched_by(&self, targets: &TargetSet) -> impl Iterator<Item = NodeId> {
        self.resources.iter().filter(|(path, _)| targets.touches(path)).map(|(_, resource)| resource.node)
    }

    /// What a node waits for when imports are behind it.
    pub fn waits_to_write(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let resource = self.resource_at(node).and_then(|path| self.resources.get(path));
        let import_waits = resource.map_or(&[][..], |resource| &resource.import_waits);
        self.waits[node].iter().copied().filter(|earlier| !import_waits.contains(earlier))
    }

    pub fn upstream(&self, node: NodeId) -> &Positions {
        &self.upstream[node]
    }

    pub fn upstream_of_provider(&self, provider: &ProviderConfig) -> BTreeSet<&ResourcePath> {
        let node = self.id(&Node::Provider(provider.clone()));
        node.iter().flat_map(|node| self.upstream(*node).iter()).filter_map(|node| self.resource_at(node)).collect()
    }

    pub fn ancestors(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        schedule::reachable(&self.waits, nodes)
    }

    pub fn descendants(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        schedule::reachable(&self.followers, nodes)
    }

    /// Marks what `nodes` wait for, however indirectly.
    pub fn before(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        let distinct: BTreeSet<NodeId> = nodes.into_iter().collect();
        self.ancestors(distinct.into_iter().flat_map(|node| &self.waits[node]).copied())
    }

    /// The node that stands for the actions which a resource's changes invoke.
    pub fn triggers_of(&self, node: NodeId) -> Option<NodeId> {
        self.id(&Node::Triggers(self.resource_at(node)?.clone()))
    }

    /// `nodes`, and the triggers of all that is evaluated for them and for those triggers.
    pub fn with_triggers(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut nodes: Vec<NodeId> = nodes.into_iter().collect();
        let (mut pending, mut seen) = (nodes.clone(), vec![false; self.nodes.len()]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                let triggers = self.triggers_of(node);
                nodes.extend(triggers);
                pending.extend(self.waits[node].iter().copied().chain(triggers));
            }
        }
        nodes
    }

    /// Marks what waits for `nodes`, however indirectly.
    pub fn after(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        let distinct: BTreeSet<NodeId> = nodes.into_iter().collect();
        self.descendants(distinct.into_iter().flat_map(|node| &self.followers[node]).copied())
    }

    /// The reads of resources that `reads` come down to, through variables, locals and outputs.
    pub fn origins<'a>(&'a self, reads: impl IntoIterator<Item = &'a Read>) -> BTreeSet<&'a Read> {
        let mut pending: Vec<&Read> = reads.into_iter().collect();
        let mut seen = BTreeSet::new();
        while let Some(read) = pending.pop() {
            if seen.insert(read) {
                pending.extend(&self.reads[read.node]);
            }
        }
        seen.retain(|read| self.resource_at(read.node).is_some());
        seen
    }

    fn is_managed(&self, node: NodeId) -> bool {
        self.resource_at(node).is_some_and(|path| path.resource.mode == Mode::Managed)
    }
}

impl Node {
    /// The module whose instances it is evaluated for.
    pub fn module(&self) -> &ModulePath {
        match self {
            Node::Expand(module) | Node::Close(module) => module,
            Node::Variable(module, _) | Node::Local(module, _) | Node::Output(module, _) | Node::Check(module, _) => {
                module
            }
            Node::Provider(config) => &config.module,
            Node::Resource(path) | Node::Triggers(path) => &path.module,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (keyword, name) = match self {
            Node::Expand(module) | Node::Close(module) => return module.fmt(f),
            Node::Provider(config) => return config.fmt(f),
            Node::Resource(path) | Node::Triggers(path) => return path.fmt(f),
            Node::Variable(_, name) => ("var", name),
            Node::Local(_, name) => ("local", name),
            Node::Output(_, name) => ("output", name),
            Node::Check(_, name) => ("check", name),
        };
        let module = self.module();
        write!(f, "{module}{}{keyword}.{name}", if module.is_root() { "" } else { "." })
    }
}
