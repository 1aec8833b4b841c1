//! Binds a resource's block to its schema, and collects its edges.

use settle_address::{ModulePath, ResourcePath};
use settle_config::{IgnoreChanges, Import, ImportId, Module, ProviderKey, Repetition, ResourceBlock};
use settle_lang::references;
use settle_provider::ResourceType;
use settle_syntax::{Diagnostic, Expr, ExprKind};

use super::build::Builder;
use super::links::{Links, missing_attribute};
use super::referent::Referent;
use super::{BoundResource, Node, NodeId};
use crate::body::BoundBody;
use crate::provisioner;

impl<'a> Builder<'a> {
    pub(super) fn link_resource(
        &mut self,
        id: NodeId,
        path: &ResourcePath,
        block: &'a ResourceBlock,
        links: &mut Links<'a>,
    ) {
        let lifecycle = &block.lifecycle;
        links.check = block.check.clone();
        let mut instance_errors = links.errors_of(|links| links.repetition(&block.repetition));
        // tofu's validation does not look at `enabled`, the triggers or the provider's key.
        if !matches!(block.repetition, Repetition::Enabled(_)) {
            links.errors.extend(std::mem::take(&mut instance_errors));
        }
        links.conditions(lifecycle.preconditions.iter().chain(&lifecycle.postconditions));
        let mut trigger_errors = Vec::new();
        instance_errors.extend(links.errors_of(|links| {
            trigger_errors.extend(lifecycle.replace_triggered_by.iter().map(|trigger| links.trigger(trigger)));
        }));
        let without_protectors = links.waits.len();
        lifecycle.prevent_destroy.iter().for_each(|expr| drop(links.expression(expr)));
        let protectors = links.waits[without_protectors..].to_vec();

        // From here on, naming the resource itself makes no cycle: a provisioner runs once its object exists,
        // `depends_on` has no effect, and an argument is an error only in an instance.
        let strict_waits = links.waits.len();
        let mut named = links.depends_on(&block.depends_on);
        named.retain(|other| *other != id);
        self.explicit_waits.insert(id, named);
        let provisioners: Vec<_> =
            block.provisioners.iter().filter_map(|it| links.errors.take(provisioner::bind(it))).collect();
        provisioners.iter().for_each(|it| drop(links.body(&it.body)));
        links.connections(block);
        let bound = self.types.get(path).map(|ty| {
            let body = BoundBody::bind_partly(&block.body, &block.header, ty.block());
            links.errors.extend(body.misfits().into_iter().chain(unknown_ignored_paths(block, ty)));
            (ty.clone(), links.body(&body), body)
        });
        let others = links.waits.split_off(strict_waits);
        links.waits.extend(others.into_iter().filter(|other| *other != id));

        links.wait_for(&Node::Provider(block.provider.config.clone()));
        instance_errors.extend(links.errors_of(|links| match &block.provider.key {
            Some(ProviderKey::Own(key)) => drop(links.expression(key)),
            Some(ProviderKey::Passed(module, key)) => {
                links.scope = module.parent().map(|(parent, _)| parent).unwrap_or_default();
                links.expression(key);
            }
            None => {}
        }));
        let Some((ty, reads, body)) = bound else { return };
        if reads.values().flatten().any(|read| read.node == id) {
            instance_errors.extend(self_references(path, &body));
        }
        links.scope = ModulePath::default();
        let without_imports = links.waits.len();
        for import in self.config.root().imports.iter().filter(|import| import.resource == *path) {
            link_import(import, links);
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
            instance_errors,
            trigger_errors,
            ignored: match &lifecycle.ignore_changes {
                IgnoreChanges::All => vec![Default::default()],
                IgnoreChanges::Paths(paths) => paths.iter().map(|(path, _)| path.clone()).collect(),
            },
        };
        self.resources.insert(path.clone(), resource);
    }
}

pub(super) fn link_triggers(path: &ResourcePath, module: &Module, links: &mut Links<'_>) {
    links.wait_for(&Node::Resource(path.clone()));
    for trigger in &module.resources[&path.resource].lifecycle.action_triggers {
        trigger.condition.iter().for_each(|expr| drop(links.expression(expr)));
        for (action, address) in &trigger.actions {
            index_keys(address).for_each(|key| drop(links.expression(key)));
            let node = Node::Resource(ResourcePath { module: path.module.clone(), resource: action.clone() });
            if links.wait_for(&node).is_none() {
                let error = Diagnostic::error(format!("this module declares no `{action}`")).at(&address.span);
                let declared = module.resources.keys().map(ToString::to_string);
                links.errors.push(error.suggest(&action.to_string(), declared, "declare it, or correct the reference"));
            }
        }
    }
}

fn link_import(import: &Import, links: &mut Links<'_>) {
    import.for_each.iter().for_each(|expr| drop(links.expression(expr)));
    let (ImportId::Text(key) | ImportId::Identity(key)) = &import.id;
    let errors = links.errors_of(|links| index_keys(&import.to).chain([key]).for_each(|it| drop(links.expression(it))));
    // A `for_each` may have no elements. If it has, evaluation finds these.
    if import.for_each.is_none() {
        links.errors.extend(errors);
    }
}

fn index_keys(address: &Expr) -> impl Iterator<Item = &Expr> {
    let accessors = if let ExprKind::Traversal(_, accessors) = &address.kind { &accessors[..] } else { &[] };
    accessors
        .iter()
        .filter_map(|it| if let settle_syntax::AccessorKind::Index(key) = &it.kind { Some(key) } else { None })
}

fn self_references(path: &ResourcePath, body: &BoundBody) -> Vec<Diagnostic> {
    let used = body.sites().into_iter().flat_map(|site| references(site.expr));
    let own =
        used.filter(|it| matches!(Referent::parse(it), Ok((Referent::Resource(named), _)) if named == path.resource));
    let help = "remove the reference; postconditions and provisioners can use `self`";
    own.map(|used| Diagnostic::error(format!("{path} refers to itself")).at(used.span).help(help)).collect()
}

fn unknown_ignored_paths(block: &ResourceBlock, ty: &ResourceType) -> Vec<Diagnostic> {
    let IgnoreChanges::Paths(paths) = &block.lifecycle.ignore_changes else { return Vec::new() };
    let errors = paths.iter().filter_map(|(path, span)| {
        let names: Vec<_> = path.0.iter().map(|step| step.name()).collect();
        Some(missing_attribute(ty.block().ty(), &names, &ty.name, " to ignore")?.at(span))
    });
    errors.collect()
}
