//! `resource`, `data` and `ephemeral` blocks.

use settle_address::{Mode, Resource};
use settle_lang::references;
use settle_syntax::{Block, Diagnostic, Diagnostics};
use settle_value::Str;

use super::{lifecycle, provider, provisioner, reference};
use crate::content::{Content, Schema, check_name, entries};
use crate::{Lifecycle, Module, ResourceBlock};

const MANAGED: Schema = Schema {
    attributes: &["count", "for_each", "provider", "depends_on"],
    blocks: &[("lifecycle", 0), ("provisioner", 1), ("connection", 0), ("locals", 0), ("_", 0)],
    is_open: true,
};

const UNMANAGED: Schema = Schema { blocks: &[("lifecycle", 0), ("locals", 0), ("_", 0)], ..MANAGED };

pub(super) fn schema(mode: Mode) -> &'static Schema {
    match mode {
        Mode::Managed => &MANAGED,
        Mode::Action => &super::action::SCHEMA,
        _ => &UNMANAGED,
    }
}

pub(crate) fn decode(
    resource: Resource,
    mut content: Content,
    module: &Module,
    found: &mut Diagnostics,
) -> ResourceBlock {
    found.take(content.refuse_reserved(&["locals"]));
    let (repetition, lifecycle) = lifecycle::of_resource(resource.mode, &mut content, found);
    found.extend(self_references(&resource, &lifecycle));
    if content.known.attribute("provider").is_none() {
        found.take(provider::check_local_name(&provider::implied_name(&resource), &content.header));
    }
    let provider_argument = content.optional("provider").map(|expr| provider::reference(&expr, found));
    let provider_argument = provider_argument.and_then(|reference| found.take(reference));
    let depends_on = reference::depends_on(&mut content, found);
    let provisioners = provisioner::decode_all(&mut content, found);
    let (provisioners, connection) = found.take(provisioners).unwrap_or_default();
    ResourceBlock {
        provider: provider::choice(module, &resource, provider_argument.clone()),
        provider_argument,
        resource,
        repetition,
        lifecycle,
        depends_on,
        provisioners,
        connection,
        check: None,
        header: content.header,
        body: content.rest,
    }
}

fn self_references(resource: &Resource, lifecycle: &Lifecycle) -> Vec<Diagnostic> {
    let conditions = lifecycle.preconditions.iter().chain(&lifecycle.postconditions);
    let used = conditions.flat_map(|it| [&it.condition, &it.error_message]).flat_map(references);
    let own = used.filter(|used| match resource.mode {
        Mode::Managed => reference::starts_with(used, &resource.type_name, &resource.name),
        mode => {
            reference::starts_with(used, mode.keyword(), &resource.type_name) && used.name(1) == Some(&resource.name)
        }
    });
    let help = "in a postcondition write `self`; a precondition comes before the object";
    own.map(|used| Diagnostic::error(format!("a condition of `{resource}` names it")).at(used.span).help(help))
        .collect()
}

/// The data source within the check named `check`.
pub(super) fn decode_scoped(
    check: Str,
    block: Block,
    module: &Module,
    found: &mut Diagnostics,
) -> Option<ResourceBlock> {
    found.extend(block.labels.iter().filter_map(|label| check_name(label).err()));
    let [type_name, name] =
        [0, 1].map(|position| block.labels.get(position).map(|label| label.text.clone()).unwrap_or_default());
    let content = UNMANAGED.read_partly(block.body, block.header, found)?;
    for (name, span) in entries(&content.known).filter(|(name, _)| ["count", "for_each", "lifecycle"].contains(name)) {
        let error = Diagnostic::error(format!("a data source within a check cannot have `{name}`")).at(span);
        found.push(error.help("move the data source out of the check"));
    }
    let resource = Resource { mode: Mode::Data, type_name, name };
    Some(ResourceBlock { check: Some(check), ..decode(resource, content, module, found) })
}
