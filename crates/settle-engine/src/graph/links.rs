//! Turns the references of expressions into edges, and reports those that name nothing.

use std::collections::BTreeMap;

use settle_address::{InstanceKey, ModulePath, Resource, ResourcePath};
use settle_config::{Condition, Config, Module, ProviderKey, Repetition, ResourceBlock};
use settle_lang::{Reference, Use, references, uses};
use settle_provider::ResourceType;
use settle_syntax::{Accessor, AccessorKind, Call, Diagnostic, Diagnostics, Expr};
use settle_value::{Str, Type};

use super::deprecated::Search;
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
    repeated_by: Option<&'a Repetition>,
    /// The `check` block whose own data source may be named.
    pub check: Option<Str>,
    /// The provider configurations whose functions are called.
    pub function_providers: Vec<NodeId>,
    pub deprecated_uses: Vec<DeprecatedUse>,
    pub errors: Diagnostics,
}

impl<'a> Links<'a> {
    pub fn new(declared: &'a Declarations<'a>, scope: &ModulePath) -> Self {
        let (waits, keyed, repetition, function_providers, deprecated_uses, errors) = Default::default();
        let (scope, repeated_by, check) = (scope.clone(), None, None);
        Self {
            declared,
            scope,
            waits,
            keyed,
            repetition,
            repeated_by,
            check,
            function_providers,
            deprecated_uses,
            errors,
        }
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

    /// Collects edges as usual, and hands back the errors instead of keeping them.
    pub fn errors_of(&mut self, link: impl FnOnce(&mut Self)) -> Diagnostics {
        let earlier = std::mem::take(&mut self.errors);
        link(self);
        std::mem::replace(&mut self.errors, earlier)
    }

    /// For the value of an output of the root module, which is stored with all that is in it.
    pub fn stored_whole(&mut self, expr: &Expr) {
        self.warn_of(Search::new(self.declared, &self.scope, None).within_module(expr));
    }

    fn warn_of(&mut self, deprecations: Vec<Diagnostic>) {
        let uses = deprecations.into_iter().map(|warning| DeprecatedUse { module: self.scope.clone(), warning });
        self.deprecated_uses.extend(uses);
    }

    pub fn repetition(&mut self, repetition: &'a Repetition) {
        self.repetition = repetition.expression().map(|expr| self.expression(expr)).unwrap_or_default();
        self.repeated_by = Some(repetition);
    }

    pub fn conditions<'c>(&mut self, conditions: impl IntoIterator<Item = &'c Condition>) {
        for Condition { condition, error_message, .. } in conditions {
            self.expression(condition);
            self.expression(error_message);
        }
    }

    pub fn body(&mut self, body: &BoundBody) -> BTreeMap<Str, Vec<Read>> {
        let mut reads: BTreeMap<Str, Vec<Read>> = BTreeMap::new();
        for Site { argument, expr, iterators, stale_names } in body.sites() {
            let reads = reads.entry(argument.clone()).or_default();
            let errors = self.errors_of(|links| reads.extend(links.expression_within(expr, &iterators)));
            match stale_names {
                Some(kept) => kept.borrow_mut().extend(errors),
                None => self.errors.extend(errors),
            }
        }
        reads
    }

    /// What a `connection` refers to is a dependency, even where no provisioner makes use of it.
    pub fn connections(&mut self, block: &ResourceBlock) {
        let shared = block.connection.as_ref().map_or(&[][..], |body| &body.attributes);
        let merged = block.provisioners.iter().flat_map(|it| &it.connection).flat_map(|it| &it.body.attributes);
        let own = merged.filter(|argument| !shared.iter().any(|it| it.name_span == argument.name_span));
        let errors = self.errors_of(|links| shared.iter().chain(own).for_each(|it| drop(links.expression(&it.value))));
        // As in tofu, a connection that no provisioner uses is not checked.
        if !block.provisioners.is_empty() {
            self.errors.extend(errors);
        }
    }

    /// An item of `replace_triggered_by`. It returns the error for an attribute that the resource does not have.
    pub fn trigger(&mut self, expr: &Expr) -> Option<Diagnostic> {
        let reference = *references(expr).first()?;
        let (Referent::Resource(resource), taken) = Referent::parse(&reference).ok()? else { return None };
        let (named, rest) = reference.accessors.split_at_checked(taken)?;
        let path = ResourcePath { module: self.scope.clone(), resource };
        let ty = self.declared.types.get(&path).map(|ty| ty.block().ty());
        let has_key = matches!(rest.first(), Some(Accessor { kind: AccessorKind::Index(_), .. }));
        let names: Vec<_> = (usize::from(has_key)..rest.len()).map(|at| attribute(&reference, taken + at)).collect();
        let missing = ty.and_then(|ty| missing_attribute(ty, &names, &path.resource.type_name, " to trigger on"));
        let accessors = if missing.is_some() { named } else { reference.accessors };
        let found = self.reference(&Reference { accessors, ..reference });
        self.errors.take(found);
        missing.map(|error| error.at(&expr.span))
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
        let (mut reads, mut deprecations) = (Vec::new(), Vec::new());
        Search::new(self.declared, &self.scope, self.repeated_by).warnings(expr, &mut deprecations);
        self.warn_of(deprecations);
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
        if let Some(check) = block.check.as_ref().filter(|check| self.check.as_ref() != Some(check)) {
            let error = Diagnostic::error(format!("`{resource}` belongs to check `{check}`, and only that can use it"));
            return Err(error.at(reference.span).help("move the data source out of the check"));
        }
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
        // As in tofu, a reference is checked before it is evaluated only as far as it is written out.
        let is_static = |at: &usize| attribute(reference, *at).is_some() || literal_key(reference, *at).is_some();
        let written = (taken..reference.accessors.len()).take_while(is_static).skip(usize::from(is_repeated));
        let names: Vec<_> = written.map(|at| attribute(reference, at)).collect();
        let ty = self.declared.types.get(&path).map(|ty| ty.block().ty());
        if let Some(error) = ty.and_then(|ty| missing_attribute(ty, &names, &resource.type_name, "")) {
            return Err(error.at(reference.span));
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

/// The error for the first of `names` that is not an attribute where it stands. An index has no name.
pub(super) fn missing_attribute(
    ty: &Type,
    names: &[Option<&Str>],
    type_name: &str,
    purpose: &str,
) -> Option<Diagnostic> {
    let (first, rest) = names.split_first()?;
    let Some((name, attributes)) = first.zip(ty.attributes()) else {
        return missing_attribute(ty.element()?, rest, type_name, purpose);
    };
    let Some(inner) = attributes.get(name) else {
        let error = Diagnostic::error(format!("`{type_name}` has no attribute named `{name}`{purpose}"));
        return Some(error.suggest(name, attributes.keys(), "check the provider's documentation for its attributes"));
    };
    missing_attribute(inner, rest, type_name, purpose)
}
