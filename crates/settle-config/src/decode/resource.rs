//! `resource`, `data` and `ephemeral` blocks.

use settle_syntax::{Block, Diagnostic, Diagnostics};
use settle_value::Str;

use super::{lifecycle, provider, provisioner, reference};
use crate::content::{Content, Decoded, Schema, check_name, entries};
use crate::{Module, ResourceBlock};
use settle_address::{Mode, Resource};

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
    warnings: &mut Diagnostics,
) -> Decoded<ResourceBlock> {
    content.refuse_reserved(&["locals"])?;
    let (repetition, lifecycle) = lifecycle::of_resource(resource.mode, &mut content, warnings)?;
    let provider_argument =
        content.optional("provider").map(|expr| provider::reference(&expr, warnings)).transpose()?;
    let depends_on = reference::depends_on(&mut content, warnings)?;
    let (provisioners, connection) = provisioner::decode_all(&mut content, warnings)?;
    Ok(ResourceBlock {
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
    })
}

/// The data source within the check named `check`.
pub(super) fn decode_scoped(
    check: Str,
    block: Block,
    module: &Module,
    warnings: &mut Diagnostics,
) -> Decoded<ResourceBlock> {
    block.labels.iter().try_for_each(check_name)?;
    let [type_name, name] =
        [0, 1].map(|position| block.labels.get(position).map(|label| label.text.clone()).unwrap_or_default());
    let content = UNMANAGED.read_block(block)?;
    if let Some((name, span)) =
        entries(&content.known).find(|(name, _)| ["count", "for_each", "lifecycle"].contains(name))
    {
        let error = Diagnostic::error(format!("a data source within a check cannot have `{name}`")).at(span);
        return Err(error.help("move the data source out of the check").into());
    }
    let resource = Resource { mode: Mode::Data, type_name, name };
    Ok(ResourceBlock { check: Some(check), ..decode(resource, content, module, warnings)? })
}
