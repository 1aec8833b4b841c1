//! Turns the references of expressions into edges, and reports those that name nothing.

use std::collections::BTreeMap;

use settle_address::{InstanceKey, ModulePath, Resource, ResourcePath};
use settle_config::{Condition, Config, Module, ProviderKey, Repetition, ResourceBlock};
use settle_lang::{Reference, Use, uses};
use settle_provider::ResourceType;
use settle_syntax::{AccessorKind, Call, Diagnostic, Diagnostics, Expr};
use settle_value::Str;

use super::functions::FunctionName;
use super::referent::{Referent, attribute, literal_key};
use super::{Node, NodeId, Read};
use crate::body::{BoundBody, Site};
use crate::deprecations::DeprecatedUse;

/// What there is to refer to.
pub(super) struct Declarations<'a> {
    pub config: &'a Config,
    /// Sorted.
    pub nodes: &'a [Node],
    pub types: &'a BTreeMap<ResourcePath, ResourceType>,
}

/// The edges of one node, as they are collected.
pub(super) struct Links<'a> {
    declared: &'a Declarations<'a>,
    /// The module in which names are looked up.
    pub scope: ModulePath,
    pub waits: Vec<NodeId>,
    /// The resources that were named with a key that is written out, once for each such reference.
    keyed: Vec<(NodeId, InstanceKey)>,
    /// What `each` and `count` stand for.
    repetition: Vec<Read>,
    /// The provider configurations whose functions are called.
    pub function_providers: Vec<NodeId>,
    pub deprecated_uses: Vec<DeprecatedUse>,
    pub errors: Diagnostics,
}

impl<'a> Links<'a> {
    pub fn new(declared: &'a Declarations<'a>, scope: &ModulePath) -> Self {
        let (waits, keyed, repetition, function_providers, deprecated_uses, errors) = Default::default();
        Self { declared, scope: scope.clone(), waits, keyed, repetition, function_providers, deprecated_uses, errors }
    }

    fn module(&self) -> &'a Module {
        &self.declared.config.modules[&self.scope]
    }

    pub fn wait_for(&mut self, node: &Node) -> Option<NodeId> {
        let id = self.declared.nodes.binary_search(node).ok()?;
        self.waits.push(id);
        Some(id)
    }

    pub fn expression(&mut self, expr: &Expr) -> Vec<Read> {
        self.expression_within(expr, &[])
    }

    pub fn repetition(&mut self, repetition: &Repetition) {
        self.repetition = repetition.expression().map(|expr| self.expression(expr)).unwrap_or_default();
    }

    pub fn conditions<'c>(&mut self, conditions: impl IntoIterator<Item = &'c Condition>) {
        for Condition { condition, error_message, .. } in conditions {
            self.expression(condition);
            self.expression(error_message);
        }
    }

    pub fn body(&mut self, body: &BoundBody) -> BTreeMap<Str, Vec<Read>> {
        let mut reads: BTreeMap<Str, Vec<Read>> = BTreeMap::new();
        for Site { argument, expr, iterators } in body.sites() {
            reads.entry(argument.clone()).or_default().extend(self.expression_within(expr, &iterators));
        }
        reads
    }

    /// What a `connection` refers to is a dependency, even where no provisioner makes use of it.
    pub fn connections(&mut self, block: &ResourceBlock) {
        let earlier_errors = std::mem::take(&mut self.errors);
        let shared = block.connection.as_ref().map_or(&[][..], |body| &body.attributes);
        let merged = block.provisioners.iter().flat_map(|it| &it.connection).flat_map(|it| &it.body.attributes);
        let own = merged.filter(|argument| !shared.iter().any(|it| it.name_span == argument.name_span));
        for argument in shared.iter().chain(own) {
            self.expression(&argument.value);
        }
        let errors = std::mem::replace(&mut self.errors, earlier_errors);
        // As in tofu, a connection that no provisioner uses is not checked.
        if !block.provisioners.is_empty() {
            self.errors.extend(errors);
        }
    }

    /// The nodes that a `depends_on` names.
    pub fn depends_on(&mut self, exprs: &[Expr]) -> Vec<NodeId> {
        let first = self.waits.len();
        for expr in exprs {
            if self.expression(expr).iter().any(|read| read.attribute.is_some()) {
                let error = Diagnostic::error("`depends_on` takes whole objects, not their attributes");
                self.errors.push(error.at(&expr.span).help("remove the attribute"));
            }
        }
        self.waits[first..].to_vec()
    }

    fn expression_within(&mut self, expr: &Expr, iterators: &[&Str]) -> Vec<Read> {
        let mut reads = Vec::new();
        for used in uses(expr) {
            match used {
                Use::Call(call) => self.function(call),
                Use::Reference(reference) if iterators.contains(&reference.root) => {}
                Use::Reference(reference) => {
                    let found = self.reference(&reference);
                    reads.extend(self.errors.take(found).unwrap_or_default());
                }
            }
        }
        reads
    }

    fn function(&mut self, call: &Call) {
        let name = FunctionName::parse(&call.name, self.module());
        let Some(choice) = name.and_then(|name| name.choice(self.declared.config, &self.scope)) else { return };
        self.function_providers.extend(self.declared.nodes.binary_search(&Node::Provider(choice.config)).ok());
        if let Some(ProviderKey::Passed(module, key)) = choice.key {
            let caller = module.parent().map(|(parent, _)| parent).unwrap_or_default();
            let scope = std::mem::replace(&mut self.scope, caller);
            self.expression(&key);
            self.scope = scope;
        }
    }

    fn reference(&mut self, reference: &Reference<'_>) -> Result<Vec<Read>, Diagnostic> {
        let (referent, taken) = Referent::parse(reference)?;
        referent.check_declared(self.module(), reference)?;
        let named = match referent {
            Referent::Variable(name) => Node::Variable(self.scope.clone(), name.clone()),
            Referent::Local(name) => Node::Local(self.scope.clone(), name.clone()),
            Referent::Call(name) => return Ok(self.call(name, reference)),
            Referent::Resource(resource) => return self.resource(resource, reference, taken),
            Referent::Repetition(_) => return Ok(self.repetition.clone()),
            Referent::Surroundings(_) | Referent::This => return Ok(Vec::new()),
        };
        Ok(self.wait_for(&named).map(|node| Read { node, attribute: None }).into_iter().collect())
    }

    /// A reference to one output waits for that output alone. Any other waits for the whole module.
    fn call(&mut self, name: &Str, reference: &Reference<'_>) -> Vec<Read> {
        let child = self.scope.child(name);
        self.deprecated_uses.extend(self.deprecated_use(name, reference));
        let position = if literal_key(reference, 1).is_some() { 2 } else { 1 };
        let named =
            attribute(reference, position).and_then(|name| self.wait_for(&Node::Output(child.clone(), name.clone())));
        let outputs = named.map(|node| vec![node]).unwrap_or_else(|| {
            self.wait_for(&Node::Close(child.clone()));
            let names = self.declared.config.modules[&child].outputs.keys();
            names
                .filter_map(|name| self.declared.nodes.binary_search(&Node::Output(child.clone(), name.clone())).ok())
                .collect()
        });
        outputs.into_iter().map(|node| Read { node, attribute: None }).collect()
    }

    fn deprecated_use(&self, call: &Str, reference: &Reference<'_>) -> Option<DeprecatedUse> {
        let repetition = &self.module().calls.get(call)?.repetition;
        let is_repeated = matches!(repetition, Repetition::Count(_) | Repetition::ForEach(_));
        let (rest, position) = match reference.accessors.get(1).map(|accessor| &accessor.kind) {
            Some(AccessorKind::Splat(accessors)) => (Reference { accessors, ..*reference }, 0),
            _ => (Reference { ..*reference }, 1 + usize::from(is_repeated)),
        };
        let name = attribute(&rest, position).map(|name| &**name).or_else(|| literal_key(&rest, position)?.as_str())?;
        let notice = self.declared.config.modules[&self.scope.child(call)].outputs.get(name)?.deprecated.as_ref()?;
        let warning = Diagnostic::warning(format!("the output `{name}` of `module.{call}` is deprecated"));
        Some(DeprecatedUse { module: self.scope.clone(), warning: warning.detail(notice).at(reference.span) })
    }

    fn resource(
        &mut self,
        resource: Resource,
        reference: &Reference<'_>,
        taken: usize,
    ) -> Result<Vec<Read>, Diagnostic> {
        let resources = &self.module().resources;
        let path = ResourcePath { module: self.scope.clone(), resource };
        let resource = &path.resource;
        let Some((node, block)) = self.wait_for(&Node::Resource(path.clone())).zip(resources.get(resource)) else {
            return Ok(Vec::new());
        };
        let is_repeated = matches!(block.repetition, Repetition::Count(_) | Repetition::ForEach(_));
        if let Some(name) = attribute(reference, taken).filter(|_| is_repeated) {
            return Err(Diagnostic::error(format!("`{resource}` has `count` or `for_each`, so it needs a key"))
                .at(reference.span)
                .help(format!("pick an instance, as in `{resource}[KEY].{name}`")));
        }
        let name = match reference.accessors.get(taken).map(|accessor| &accessor.kind) {
            Some(AccessorKind::Splat(accessors)) => attribute(&Reference { accessors, ..*reference }, 0),
            _ => attribute(reference, taken + usize::from(is_repeated)),
        };
        // As in tofu, only a reference that is written out in full is checked before it is evaluated.
        let is_static = attribute(reference, taken).is_some() || literal_key(reference, taken).is_some();
        let names = self.declared.types.get(&path).and_then(|ty| ty.block().ty().attributes());
        if let Some((name, names)) = name.zip(names).filter(|(name, names)| is_static && !names.contains_key(*name)) {
            return Err(Diagnostic::error(format!("`{}` has no attribute named `{name}`", resource.type_name))
                .at(reference.span)
                .suggest(name, names.keys(), "check the provider's documentation for its attributes"));
        }
        self.keyed.extend(literal_key(reference, taken).and_then(InstanceKey::from_value).map(|key| (node, key)));
        Ok(vec![Read { node, attribute: name.cloned() }])
    }

    /// The resources of which only particular instances were named.
    pub fn instances_named(&self) -> BTreeMap<NodeId, Vec<InstanceKey>> {
        let mut named: BTreeMap<NodeId, Vec<InstanceKey>> = BTreeMap::new();
        self.keyed.iter().for_each(|(node, key)| named.entry(*node).or_default().push(key.clone()));
        named.retain(|node, keys| self.waits.iter().filter(|other| *other == node).count() == keys.len());
        named
    }
}
