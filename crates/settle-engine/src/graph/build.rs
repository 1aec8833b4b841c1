//! Builds the graph: a node for each declaration, and edges from its references.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{Mode, ModulePath, ProviderConfig, ResourcePath};
use settle_config::{Config, IgnoreChanges, ImportId, Module, ProviderKey};
use settle_config::{Provisioner, ResourceBlock};
use settle_provider::ResourceType;
use settle_syntax::{Diagnostic, Diagnostics, Expr, ExprKind, Span};

use super::functions::wait_for_providers;
use super::links::{Declarations, Links};
use super::{BoundResource, Graph, Node, NodeId, ProviderMetas, Read};
use crate::body::BoundBody;
use crate::{Catalog, provisioner, schedule};

impl Graph {
    pub fn build(config: &Config, catalog: &Catalog) -> Result<Graph, Diagnostics> {
        let nodes = declared_nodes(config);
        let mut errors = Diagnostics::default();
        let provider_metas = ProviderMetas::evaluate(config, catalog, &mut errors);
        let mut types = BTreeMap::new();
        for (path, block) in nodes.iter().filter_map(|node| resource_block(config, node)) {
            let source = &block.provider.config.source;
            let provider_meta = provider_metas.get(&path.module, source);
            let ty = catalog.resource_type(source, &path.resource).map(|ty| ResourceType { provider_meta, ..ty });
            types.extend(errors.take(ty.map_err(|error| error.at(&block.header))).map(|ty| (path.clone(), ty)));
        }
        let declared = Declarations { config, nodes: &nodes, types: &types };
        let (resources, provider_bodies, explicit_waits) = Default::default();
        let mut builder = Builder { config, catalog, types: &types, resources, provider_bodies, explicit_waits };
        let (mut waits, mut reads, mut deprecated_uses) = (Vec::new(), Vec::new(), Vec::new());
        let mut function_callers: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
        let mut instances_named = Vec::new();
        for (id, node) in nodes.iter().enumerate() {
            let mut links = Links::new(&declared, node.module());
            let found = builder.link(id, node, &mut links);
            reads.push(errors.take(found).unwrap_or_default());
            instances_named.push(links.instances_named());
            errors.extend(links.errors);
            deprecated_uses.extend(links.deprecated_uses);
            links
                .function_providers
                .iter()
                .for_each(|provider| function_callers.entry(*provider).or_default().push(id));
            links.waits.sort_unstable();
            links.waits.dedup();
            waits.push(links.waits);
        }
        for (id, node) in nodes.iter().enumerate() {
            let enclosing = match node {
                // Checks run last, so nothing may wait for them. Nor does a state record a dependency on an action.
                Node::Check(..) | Node::Triggers(_) => None,
                Node::Resource(path) if path.resource.mode == Mode::Action => None,
                _ if resource_block(config, node).is_some_and(|(_, block)| block.check.is_some()) => None,
                Node::Close(module) => module.parent().map(|(parent, _)| parent),
                _ => Some(node.module().clone()),
            };
            if let Some(close) = enclosing.and_then(|module| nodes.binary_search(&Node::Close(module)).ok()) {
                waits[close].push(id);
            }
        }
        errors.into_result(())?;
        wait_for_providers(&mut waits, function_callers);
        let order =
            schedule::sorted(&waits).map_err(|cycle| cycle_error(config, cycle.iter().map(|id| &nodes[*id])))?;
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
        for ((path, resource), (id, block)) in resources.iter_mut().zip(blocks()) {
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
            awaited.extend(self.upstream(id));
        }
        let modules = std::iter::successors(Some(module.clone()), |module| module.parent().map(|(parent, _)| parent));
        for holder in modules.filter_map(|module| self.id(&Node::Expand(module))).chain([id]) {
            for named in explicit_waits.get(&holder).into_iter().flatten() {
                awaited.extend(if self.resource_at(*named).is_some() {
                    std::slice::from_ref(named)
                } else {
                    self.upstream(*named)
                });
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

fn resource_block<'a>(config: &'a Config, node: &'a Node) -> Option<(&'a ResourcePath, &'a ResourceBlock)> {
    if let Node::Resource(path) = node { Some((path, config.resource(path)?)) } else { None }
}

struct Builder<'a> {
    config: &'a Config,
    catalog: &'a Catalog,
    types: &'a BTreeMap<ResourcePath, ResourceType>,
    resources: BTreeMap<ResourcePath, BoundResource>,
    provider_bodies: BTreeMap<ProviderConfig, BoundBody>,
    /// What each `depends_on` names.
    explicit_waits: BTreeMap<NodeId, Vec<NodeId>>,
}

impl Builder<'_> {
    /// Collects a node's edges, and returns what its value is computed from.
    fn link(&mut self, id: NodeId, node: &Node, links: &mut Links<'_>) -> Result<Vec<Read>, Diagnostics> {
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
                    return Ok(links.expression(&argument.value));
                }
            }
            (Node::Local(_, name), _) => return Ok(links.expression(&module.locals[name].value)),
            (Node::Output(_, name), _) => {
                let output = &module.outputs[name];
                links.conditions(&output.preconditions);
                links.depends_on(&output.depends_on);
                return Ok(links.expression(&output.value));
            }
            (Node::Check(_, name), _) => links.conditions(&module.checks[name].assertions),
            (Node::Provider(address), _) => self.link_provider(address, links)?,
            (Node::Resource(path), _) => self.link_resource(id, path, &module.resources[&path.resource], links)?,
            (Node::Triggers(path), _) => link_triggers(path, module, links)?,
            (Node::Expand(_) | Node::Close(_), _) => {}
        }
        Ok(Vec::new())
    }

    fn link_provider(&mut self, address: &ProviderConfig, links: &mut Links<'_>) -> Result<(), Diagnostics> {
        let Some(block) = self.config.provider(address) else { return Ok(()) };
        block.for_each.iter().for_each(|expr| drop(links.expression(expr)));
        if !block.body.attributes.is_empty() || !block.body.blocks.is_empty() {
            let schemas = self.catalog.schemas(&address.source).map_err(|error| error.at(&block.header))?;
            let body = BoundBody::bind(&block.body, &block.header, schemas.provider())?;
            links.body(&body);
            self.provider_bodies.insert(address.clone(), body);
        }
        // What the module does not declare, the test file may.
        if block.is_from_test {
            links.errors = Diagnostics::default();
        }
        Ok(())
    }

    fn link_resource(
        &mut self,
        id: NodeId,
        path: &ResourcePath,
        block: &ResourceBlock,
        links: &mut Links<'_>,
    ) -> Result<(), Diagnostics> {
        let Some(ty) = self.types.get(path).cloned() else { return Ok(()) };
        let body = BoundBody::bind(&block.body, &block.header, ty.block())?;
        check_ignored_paths(block, &ty)?;
        links.repetition(&block.repetition);
        let provisioners = block.provisioners.iter().map(|it: &Provisioner| provisioner::bind(it));
        let provisioners = provisioners.collect::<Result<Vec<_>, _>>()?;
        // A provisioner runs once its object exists, so it may name its own resource.
        let without_provisioners = links.waits.len();
        provisioners.iter().for_each(|it| drop(links.body(&it.body)));
        links.connections(block);
        let named_by_provisioners = links.waits.split_off(without_provisioners);
        links.waits.extend(named_by_provisioners.into_iter().filter(|other| *other != id));

        let reads = links.body(&body);
        let lifecycle = &block.lifecycle;
        links.conditions(lifecycle.preconditions.iter().chain(&lifecycle.postconditions));
        lifecycle.replace_triggered_by.iter().for_each(|trigger| drop(links.expression(trigger)));
        let without_protectors = links.waits.len();
        lifecycle.prevent_destroy.iter().for_each(|expr| drop(links.expression(expr)));
        let protectors = links.waits[without_protectors..].to_vec();
        self.explicit_waits.insert(id, links.depends_on(&block.depends_on));
        links.wait_for(&Node::Provider(block.provider.config.clone()));
        match &block.provider.key {
            Some(ProviderKey::Own(key)) => drop(links.expression(key)),
            Some(ProviderKey::Passed(module, key)) => {
                links.scope = module.parent().map(|(parent, _)| parent).unwrap_or_default();
                links.expression(key);
            }
            None => {}
        }
        links.scope = ModulePath::default();
        let without_imports = links.waits.len();
        for import in self.config.root().imports.iter().filter(|import| import.resource == *path) {
            let (ImportId::Text(key) | ImportId::Identity(key)) = &import.id;
            for expr in import.for_each.iter().chain([key]).chain(index_keys(&import.to)) {
                links.expression(expr);
            }
        }
        let (own_waits, import_waits) = links.waits.split_at(without_imports);
        let import_waits = import_waits.iter().filter(|node| !own_waits.contains(node)).copied().collect();
        let (reads_after, dependencies, written_dependencies, creates_before_destroy) = Default::default();
        let resource = BoundResource {
            node: id,
            ty,
            body,
            provisioners,
            reads,
            protectors,
            import_waits,
            reads_after,
            dependencies,
            written_dependencies,
            creates_before_destroy,
            ignored: match &lifecycle.ignore_changes {
                IgnoreChanges::All => vec![Default::default()],
                IgnoreChanges::Paths(paths) => paths.iter().map(|(path, _)| path.clone()).collect(),
            },
        };
        self.resources.insert(path.clone(), resource);
        Ok(())
    }
}

fn link_triggers(path: &ResourcePath, module: &Module, links: &mut Links<'_>) -> Result<(), Diagnostic> {
    links.wait_for(&Node::Resource(path.clone()));
    for trigger in &module.resources[&path.resource].lifecycle.action_triggers {
        trigger.condition.iter().for_each(|expr| drop(links.expression(expr)));
        for (action, address) in &trigger.actions {
            index_keys(address).for_each(|key| drop(links.expression(key)));
            let node = Node::Resource(ResourcePath { module: path.module.clone(), resource: action.clone() });
            links.wait_for(&node).ok_or_else(|| {
                let error = Diagnostic::error(format!("this module declares no `{action}`")).at(&address.span);
                let declared = module.resources.keys().map(ToString::to_string);
                error.suggest(&action.to_string(), declared, "declare it, or correct the reference")
            })?;
        }
    }
    Ok(())
}

fn index_keys(address: &Expr) -> impl Iterator<Item = &Expr> {
    let accessors = if let ExprKind::Traversal(_, accessors) = &address.kind { &accessors[..] } else { &[] };
    accessors
        .iter()
        .filter_map(|it| if let settle_syntax::AccessorKind::Index(key) = &it.kind { Some(key) } else { None })
}

fn check_ignored_paths(block: &ResourceBlock, ty: &ResourceType) -> Result<(), Diagnostic> {
    let (IgnoreChanges::Paths(paths), Some(names)) = (&block.lifecycle.ignore_changes, ty.block().ty().attributes())
    else {
        return Ok(());
    };
    let first_names = paths.iter().filter_map(|(path, span)| Some((path.0.first()?.name()?, span)));
    first_names.filter(|(name, _)| !names.contains_key(*name)).try_for_each(|(name, span)| {
        Err(Diagnostic::error(format!("`{}` has no attribute named `{name}` to ignore", ty.name)).at(span).suggest(
            name,
            names.keys(),
            "remove it from `ignore_changes`",
        ))
    })
}

fn cycle_error<'a>(config: &Config, cycle: impl Iterator<Item = &'a Node>) -> Diagnostic {
    let cycle: Vec<&Node> = cycle.collect();
    let mut names: Vec<String> = cycle.iter().chain(cycle.first()).map(ToString::to_string).collect();
    names.dedup();
    if let [node] = cycle[..] {
        let error = Diagnostic::error(format!("{node} refers to itself"));
        let help = "remove the reference; postconditions and provisioners can use `self`";
        return declaration(config, node).into_iter().fold(error, Diagnostic::at).help(help);
    }
    // No one place is at fault, so the places are listed and none is pointed at.
    let place = |node: &&Node| {
        let span = declaration(config, node)?;
        Some(format!("\n  {node} is on line {} of {}", span.line(), span.file.name))
    };
    Diagnostic::error("these depend on each other in a cycle")
        .detail(names.join(" -> ") + &cycle.iter().filter_map(place).collect::<String>())
        .help("remove one of the references, or move the shared value into a local that uses none of them")
}

fn declaration<'a>(config: &'a Config, node: &Node) -> Option<&'a Span> {
    let module = config.modules.get(node.module())?;
    match node {
        Node::Expand(path) => Some(&config.call(path)?.header),
        Node::Variable(path, name) => match config.call(path).and_then(|call| call.arguments.get(name)) {
            Some(argument) => Some(&argument.name_span),
            None => Some(&module.variables.get(name)?.header),
        },
        Node::Local(_, name) => Some(&module.locals.get(name)?.name_span),
        Node::Output(_, name) => Some(&module.outputs.get(name)?.header),
        Node::Provider(address) => Some(&config.provider(address)?.header),
        Node::Resource(path) | Node::Triggers(path) => Some(&config.resource(path)?.header),
        Node::Check(..) | Node::Close(_) => None,
    }
}
