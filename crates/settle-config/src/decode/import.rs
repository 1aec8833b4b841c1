//! `import` blocks.

use std::collections::BTreeMap;

use settle_address::{InstanceKey, Mode, ResourcePath, Target};
use settle_syntax::{Block, Diagnostic, Diagnostics, Expr};

use super::provider;
use crate::content::{Content, Schema};
use crate::{Import, ImportId, Module, ProviderReference};

const SCHEMA: Schema =
    Schema { attributes: &["to", "id", "identity", "for_each", "provider"], blocks: &[], is_open: false };

pub(super) fn decode(block: Block, module: &Module, found: &mut Diagnostics) -> Option<Import> {
    let mut content = SCHEMA.read_partly(block.body, block.header, found)?;
    let (destination, id) = (found.take(destination(&mut content)), found.take(id(&mut content)));
    let reference = content.optional("provider").map(|expr| provider::reference(&expr, found));
    let reference = reference.and_then(|reference| found.take(reference));
    let (to, resource) = destination?;
    found.extend(reference.iter().filter_map(|reference| check_provider(reference, &resource, module).err()));
    let provider = provider::choice(module, &resource.resource, reference);
    Some(Import { to, resource, id: id?, for_each: content.optional("for_each"), provider, header: content.header })
}

fn destination(content: &mut Content) -> Result<(Expr, ResourcePath), Diagnostic> {
    let to = content.required("to")?.to_native()?;
    match Target::from_expr_with(&to, &mut |_| Ok(InstanceKey::Single))? {
        Target::Resource(instance) if instance.resource.mode == Mode::Managed => Ok((to, instance.path())),
        other => Err(Diagnostic::error(format!("`{other}` is not a managed resource"))
            .at(&to.span)
            .help("import into the address of a `resource` block")),
    }
}

fn id(content: &mut Content) -> Result<ImportId, Diagnostic> {
    match (content.optional("identity"), content.known.attribute("id")) {
        (Some(identity), Some(_)) => Err(Diagnostic::error("`id` and `identity` cannot be used together")
            .at(&identity.span)
            .help("keep one of them")),
        (Some(identity), None) => Ok(ImportId::Identity(identity)),
        (None, _) => content.required("id").map(ImportId::Text),
    }
}

/// An import may name a provider only to generate a block with it, or to repeat what the block says.
fn check_provider(reference: &ProviderReference, path: &ResourcePath, module: &Module) -> Result<(), Diagnostic> {
    let is_same = |own: &ProviderReference| own.local_name == reference.local_name && own.alias == reference.alias;
    let block = module.resources.get(&path.resource);
    if path.module.is_root() && block.is_none_or(|block| block.provider_argument.as_ref().is_some_and(is_same)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the provider of `{path}` is not for an import to choose"))
        .at(&reference.span)
        .help("remove this; the resource's own `provider`, or its module's `providers`, decides"))
}

/// Addresses with computed keys can be compared only in a plan.
pub(super) fn duplicates(imports: &[Import]) -> Vec<Diagnostic> {
    let mut firsts = BTreeMap::new();
    let repeated = imports.iter().filter(|import| import.for_each.is_none()).filter_map(|import| {
        let first = firsts.insert(Target::from_expr(&import.to).ok()?, &import.header)?;
        let error = Diagnostic::error(format!("`{}` is imported twice", import.to.span.text())).at(&import.header);
        Some(error.label(first, "also imported here").help("remove one of the two"))
    });
    repeated.collect()
}
