//! Builds the graph: a node for each declaration, and edges from its references.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{Mode, ModulePath, ProviderConfig, ResourcePath};
use settle_config::{Config, ResourceBlock};
use settle_provider::ResourceType;
use settle_syntax::Diagnostics;

use super::cycles::{Tangle, cycle_error};
use super::functions::wait_for_providers;
use super::links::{Declarations, Links};
use super::resource::link_triggers;
use super::{BoundResource, Graph, Node, NodeId, ProviderMetas, Read};
use crate::body::BoundBody;
use crate::{Catalog, schedule};

impl Graph {
    /// Only a cycle leaves no graph. Other errors are kept in it.
    pub fn build(config: &Config, catalog: &Catalog) -> Result<Graph, Tangle> {
        let nodes = declared_nodes(config);
        let mut errors: BTreeMap<NodeId, Diagnostics> = BTreeMap::new();
        // The first node is the root module's own, which takes what belongs to no other.
        let general = errors.entry(0).or_default();
        general.extend(config.modules.values().flat_map(|module| module.late_errors.validation.clone()));
        let provider_metas = ProviderMetas::evaluate(config, catalog, general);
        let mut types = BTreeMap::new();
        for (id, node) in nodes.iter().enumerate() {
            let Some((path, block)) = resource_block(config, node) else { continue };
            let source = &block.provider.config.source;
            let provider_meta = provider_metas.get(&path.module, source);
            match catalog.resource_type(source, &path.resource) {
                Ok(ty) => drop(types.insert(path.clone(), ResourceType { provider_meta, ..ty })),
                Err(error) => errors.entry(id).or_default().push(error.at(&block.header)),
            }
        }
        let declared = Declarations { config, nodes: &nodes, types: &types };
        let (resources, provider_bodies, explicit_waits) = Default::default();
        let mut builder = Builder { config, catalog, types: &types, resources, provider_bodies, explicit_waits };
        let (mut waits, mut reads, mut deprecated_uses) = (Vec::new(), Vec::new(), Vec::new());
        let mut function_callers: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
        let mut instances_named = Vec::new();
        for (id, node) in nodes.iter().enumerate() {
            let mut links = Links::new(&declared, node.module());
            reads.push(builder.link(id, node, &mut links));
            instances_named.push(links.instances_named());
            if !links.errors.is_empty() {
                errors.entry(id).or_default().extend(links.errors);
            }
            deprecated_uses.extend(links.deprecated_uses);
            links
                .function_providers
                .iter()
                .for_each(|provider| function_callers.entry(*provider).or_default().push(id));
            links.waits.sort_unstable();
            links.waits.dedup();
            waits.push(links.waits);
        }
        let idle_providers = idle_providers(config, &nodes, waits.iter().flatten().chain(function_callers.keys()));
        for (id, node) in nodes.iter().enumerate() {
            let enclosing = match node {
                // Checks run last, so nothing may wait for them. Nor does a state record a dependency on an action.
                Node::Check(..) | Node::Triggers(_) => None,
                Node::Resource(path) if path.resource.mode == Mode::Action => None,
                Node::Provider(_) if idle_providers.contains(&id) => None,
                _ if resource_block(config, node).is_some_and(|(_, block)| block.check.is_some()) => None,
                Node::Close(module) => module.parent().map(|(parent, _)| parent),
                _ => Some(node.module().clone()),
            };
            if let Some(close) = enclosing.and_then(|module| nodes.binary_search(&Node::Close(module)).ok()) {
                waits[close].push(id);
            }
        }
        wait_for_providers(&mut waits, function_callers);
        let order = match schedule::sorted(&waits) {
            Ok(order) => order,
            Err(cycle) => {
                let cycle = cycle_error(config, cycle.iter().map(|id| &nodes[*id]));
                return Err(Tangle { errors: errors.into_values().flatten().chain([cycle]).collect(), nodes, waits });
            }
        };
        let Builder { resources, provider_bodies, explicit_waits, .. } = builder;
        let followers = schedule::reversed(&waits);
        let mut graph = Graph {
            nodes,
            waits,
            followers,
            reads,
            instances_named,
            resources,
            provider_bodies,
            provider_metas,
            deprecated_uses,
            errors,
            idle_providers,
            upstream: Vec::new(),
        };
        graph.derive_dependencies(&order);
        graph.derive_lifecycles(config, &explicit_waits);
        Ok(graph)
    }

    /// Fills in what each resource takes from its place in the graph.
    fn derive_lifecycles(&mut self, config: &Config, explicit_waits: &BTreeMap<NodeId, Vec<NodeId>>) {
        let blocks =
            || self.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, resource_block(config, node)?.1)));
        let replaced_early =
            self.ancestors(blocks().filter(|(_, it)| it.lifecycle.create_before_destroy).map(|(id, _)| id));
        let mut resources = std::mem::take(&mut self.resources);
        for (path, resource) in &mut resources {
            let (id, Some(block)) = (resource.node, config.resource(path)) else { continue };
            resource.creates_before_destroy = replaced_early[id];
            if path.resource.mode != Mode::Managed {
                resource.reads_after = self.awaited_by_read(id, block, &path.module, explicit_waits);
            }
        }
        self.resources = resources;
    }

    /// A read waits for what it names directly and for `depends_on`, its modules' included. With conditions, for all.
    fn awaited_by_read(
        &self,
        id: NodeId,
        block: &ResourceBlock,
        module: &ModulePath,
        explicit_waits: &BTreeMap<NodeId, Vec<NodeId>>,
    ) -> Vec<NodeId> {
        let mut awaited = self.waits[id].clone();
        if !block.lifecycle.preconditions.is_empty() || !block.lifecycle.postconditions.is_empty() {
            awaited.extend(self.upstream(id).iter());
        }
        let modules = std::iter::successors(Some(module.clone()), |module| module.parent().map(|(parent, _)| parent));
        for holder in modules.filter_map(|module| self.id(&Node::Expand(module))).chain([id]) {
            for named in explicit_waits.get(&holder).into_iter().flatten() {
                match self.resource_at(*named) {
                    Some(_) => awaited.push(*named),
                    None => awaited.extend(self.upstream(*named).iter()),
                }
            }
        }
        awaited.retain(|node| self.is_managed(*node));
        awaited
    }
}

fn declared_nodes(config: &Config) -> Vec<Node> {
    let mut nodes = BTreeSet::new();
    for (path, module) in &config.modules {
        nodes.extend([Node::Expand(path.clone()), Node::Close(path.clone())]);
        nodes.extend(module.variables.keys().map(|name| Node::Variable(path.clone(), name.clone())));
        nodes.extend(module.locals.keys().map(|name| Node::Local(path.clone(), name.clone())));
        nodes.extend(module.outputs.keys().map(|name| Node::Output(path.clone(), name.clone())));
        nodes.extend(module.checks.keys().map(|name| Node::Check(path.clone(), name.clone())));
        nodes.extend(module.providers.iter().map(|block| Node::Provider(block.address.clone())));
        for (resource, block) in &module.resources {
            nodes.insert(Node::Provider(block.provider.config.clone()));
            let path = ResourcePath { module: path.clone(), resource: resource.clone() };
            nodes.extend((!block.lifecycle.action_triggers.is_empty()).then(|| Node::Triggers(path.clone())));
            nodes.insert(Node::Resource(path));
        }
    }
    nodes.into_iter().collect()
}

fn idle_providers<'a>(config: &Config, nodes: &[Node], awaited: impl Iterator<Item = &'a NodeId>) -> BTreeSet<NodeId> {
    let is_imported_with =
        |address: &ProviderConfig| config.root().imports.iter().any(|import| import.provider.config == *address);
    let mut idle: BTreeSet<NodeId> = (nodes.iter().enumerate())
        .filter_map(|(id, node)| matches!(node, Node::Provider(address) if !is_imported_with(address)).then_some(id))
        .collect();
    for node in awaited {
        idle.remove(node);
    }
    idle
}

fn resource_block<'a>(config: &'a Config, node: &'a Node) -> Option<(&'a ResourcePath, &'a ResourceBlock)> {
    if let Node::Resource(path) = node { Some((path, config.resource(path)?)) } else { None }
}

pub(super) struct Builder<'a> {
    pub config: &'a Config,
    catalog: &'a Catalog,
    pub types: &'a BTreeMap<ResourcePath, ResourceType>,
    pub resources: BTreeMap<ResourcePath, BoundResource>,
    provider_bodies: BTreeMap<ProviderConfig, BoundBody>,
    /// What each `depends_on` names.
    pub explicit_waits: BTreeMap<NodeId, Vec<NodeId>>,
}

impl<'a> Builder<'a> {
    /// Collects a node's edges, and returns what its value is computed from.
    fn link(&mut self, id: NodeId, node: &Node, links: &mut Links<'a>) -> Vec<Read> {
        let path = node.module();
        let module = &self.config.modules[path];
        let caller = path.parent().map(|(parent, _)| parent).zip(self.config.call(path));
        if !matches!(node, Node::Expand(_)) {
            links.wait_for(&Node::Expand(path.clone()));
        }
        match (node, caller) {
            (Node::Expand(_), Some((parent, call))) => {
                links.wait_for(&Node::Expand(parent.clone()));
                links.scope = parent;
                links.repetition(&call.repetition);
                self.explicit_waits.insert(id, links.depends_on(&call.depends_on));
            }
            (Node::Variable(_, name), caller) => {
                links.conditions(&module.variables[name].validations);
                links.waits.retain(|other| *other != id);
                if let Some((parent, call)) = caller
                    && let Some(argument) = call.arguments.get(name)
                {
                    links.scope = parent;
                    links.repetition(&call.repetition);
                    return links.expression(&argument.value);
                }
            }
            (Node::Local(_, name), _) => return links.expression(&module.locals[name].value),
            (Node::Output(_, name), _) => {
                let output = &module.outputs[name];
                links.conditions(&output.preconditions);
                links.depends_on(&output.depends_on);
                if path.is_root() {
                    links.stored_whole(&output.value);
                }
                return links.expression(&output.value);
            }
            (Node::Check(_, name), _) => {
                links.check = Some(name.clone());
                links.conditions(&module.checks[name].assertions);
            }
            (Node::Provider(address), _) => self.link_provider(address, links),
            (Node::Resource(path), _) => self.link_resource(id, path, &module.resources[&path.resource], links),
            (Node::Triggers(path), _) => link_triggers(path, module, links),
            (Node::Expand(_) | Node::Close(_), _) => {}
        }
        Vec::new()
    }

    fn link_provider(&mut self, address: &ProviderConfig, links: &mut Links<'_>) {
        let Some(block) = self.config.provider(address) else { return };
        let errors = links.errors_of(|links| block.for_each.iter().for_each(|expr| drop(links.expression(expr))));
        links.errors.extend(errors.into_iter().filter(|_| !block.is_from_test));
        if !block.body.attributes.is_empty() || !block.body.blocks.is_empty() {
            let schemas = self.catalog.schemas(&address.source).map_err(|error| error.at(&block.header));
            let Some(schemas) = links.errors.take(schemas) else { return };
            let body = BoundBody::bind_partly(&block.body, &block.header, schemas.provider());
            links.body(&body);
            // What the module does not declare, the test file may.
            if block.is_from_test {
                links.errors = Diagnostics::default();
                body.sites().iter().filter_map(|site| site.stale_names).for_each(|errors| drop(errors.take()));
            }
            links.errors.extend(body.misfits());
            self.provider_bodies.insert(address.clone(), body);
        }
    }
}
