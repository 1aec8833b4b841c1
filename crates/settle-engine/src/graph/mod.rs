//! The configuration as a graph of declarations, whatever their instances. Every phase walks this one graph.

mod build;
pub(crate) mod functions;
mod links;
mod provider_metas;
pub(crate) mod referent;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use settle_address::{InstanceKey, Mode, ModulePath, ProviderConfig, ResourcePath};
use settle_provider::ResourceType;
use settle_value::{Path, Str};

use self::provider_metas::ProviderMetas;
use crate::body::BoundBody;
use crate::deprecations::DeprecatedUse;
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
    pub resources: BTreeMap<ResourcePath, BoundResource>,
    /// Absent where the provider has no block, or an empty one.
    pub provider_bodies: BTreeMap<ProviderConfig, BoundBody>,
    pub provider_metas: ProviderMetas,
    pub deprecated_uses: Vec<DeprecatedUse>,
    /// The resource nodes that each node waits for, however indirectly.
    upstream: Vec<Arc<[NodeId]>>,
}

pub(crate) struct BoundResource {
    pub node: NodeId,
    pub ty: ResourceType,
    pub body: BoundBody,
    pub provisioners: Vec<BoundBody>,
    /// What each top-level argument is computed from.
    pub reads: BTreeMap<Str, Vec<Read>>,
    /// The blocks of which it refers to particular instances only, and so need not wait for the rest.
    pub instances_named: BTreeMap<NodeId, Vec<InstanceKey>>,
    /// The managed blocks whose pending changes keep this one from being read while planning.
    pub reads_after: Vec<NodeId>,
    /// As the state stores them.
    pub dependencies: Arc<[ResourcePath]>,
    /// Its own setting, or that of something that depends on it.
    pub creates_before_destroy: bool,
    /// The paths of `ignore_changes`. An empty one stands for `all`.
    pub ignored: Vec<Path>,
}

impl Graph {
    pub fn id(&self, node: &Node) -> Option<NodeId> {
        self.nodes.binary_search(node).ok()
    }

    pub fn resource_at(&self, node: NodeId) -> Option<&ResourcePath> {
        if let Node::Resource(path) = &self.nodes[node] { Some(path) } else { None }
    }

    pub fn upstream(&self, node: NodeId) -> &[NodeId] {
        &self.upstream[node]
    }

    pub fn upstream_of_provider(&self, provider: &ProviderConfig) -> BTreeSet<&ResourcePath> {
        let node = self.id(&Node::Provider(provider.clone()));
        node.iter().flat_map(|node| self.upstream(*node)).filter_map(|node| self.resource_at(*node)).collect()
    }

    pub fn ancestors(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        schedule::reachable(&self.waits, nodes)
    }

    pub fn descendants(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        schedule::reachable(&self.followers, nodes)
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
            Node::Resource(path) => &path.module,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (keyword, name) = match self {
            Node::Expand(module) | Node::Close(module) => return module.fmt(f),
            Node::Provider(config) => return config.fmt(f),
            Node::Resource(path) => return path.fmt(f),
            Node::Variable(_, name) => ("var", name),
            Node::Local(_, name) => ("local", name),
            Node::Output(_, name) => ("output", name),
            Node::Check(_, name) => ("check", name),
        };
        let module = self.module();
        write!(f, "{module}{}{keyword}.{name}", if module.is_root() { "" } else { "." })
    }
}
