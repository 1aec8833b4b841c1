//! `provisioner` and `connection` blocks.

use settle_lang::{Reference, references};
use settle_syntax::{Block, Body, Diagnostic, Diagnostics};

use super::reference::{bare, is_own_key};
use crate::content::{Content, Decoded, Schema};
use crate::{Provisioner, ProvisionerKind};

const SCHEMA: Schema = Schema {
    attributes: &["when", "on_failure"],
    blocks: &[("connection", 0), ("lifecycle", 0), ("_", 0)],
    is_open: true,
};

/// The provisioners of a block, and the `connection` that they share.
pub(super) fn decode_all(owner: &mut Content, warnings: &mut Diagnostics) -> Decoded<(Vec<Provisioner>, Option<Body>)> {
    let shared = owner.block("connection")?;
    let blocks = owner.blocks("provisioner").into_iter();
    let provisioners: Vec<_> = blocks.map(|block| decode(block, shared.as_ref(), warnings)).collect::<Decoded<_>>()?;
    if let Some(shared) = shared.as_ref().filter(|_| provisioners.iter().any(|it| it.on_destroy)) {
        check_self_contained(&shared.body)?;
    }
    Ok((provisioners, shared.map(|block| block.body)))
}

fn decode(block: Block, shared: Option<&Block>, warnings: &mut Diagnostics) -> Decoded<Provisioner> {
    let kind = kind(&block)?;
    let mut content = SCHEMA.read_block(block)?;
    content.refuse_reserved(&["lifecycle"])?;
    let on_destroy = is_switched(&mut content, "when", ["create", "destroy"], warnings)?;
    let continues_on_failure = is_switched(&mut content, "on_failure", ["fail", "continue"], warnings)?;
    let own = content.block("connection")?;
    if on_destroy {
        check_self_contained(&content.rest)?;
        own.iter().try_for_each(|own| check_self_contained(&own.body))?;
    }
    let overriding = own.iter().filter(|_| shared.is_some()).flat_map(|own| &own.body.attributes);
    let overriding = overriding.map(|argument| argument.name.clone()).collect();
    let (header, body, connection) = (content.header, content.rest, merged(own, shared));
    Ok(Provisioner { kind, header, body, connection, overriding, on_destroy, continues_on_failure })
}

fn kind(block: &Block) -> Result<ProvisionerKind, Diagnostic> {
    let name = block.labels.first().map_or("", |label| &label.text);
    ProvisionerKind::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| {
        let names = ProvisionerKind::ALL.map(ProvisionerKind::name);
        let error = Diagnostic::error(format!("there is no provisioner named `{name}`")).at(&block.header);
        error.suggest(name, names, format!("use one of `{}`", names.join("`, `")))
    })
}

/// An argument of the provisioner's own connection hides the shared one, even if it is null.
fn merged(own: Option<Block>, shared: Option<&Block>) -> Option<Block> {
    let Some(mut own) = own else { return shared.cloned() };
    if let Some(Block { body, .. }) = shared {
        let inherited: Vec<_> = body.attributes.iter().filter(|it| own.body.attribute(&it.name).is_none()).collect();
        own.body.attributes.extend(inherited.into_iter().cloned());
        own.body.blocks.extend(body.blocks.iter().cloned());
    }
    Some(own)
}

/// Whether an argument holds the second of its two keywords. The first is the default.
fn is_switched(
    content: &mut Content,
    name: &str,
    [default, other]: [&str; 2],
    warnings: &mut Diagnostics,
) -> Result<bool, Diagnostic> {
    let Some(expr) = content.optional(name) else { return Ok(false) };
    match bare(&expr, warnings)?.keyword() {
        Some(word) if word == default || word == other => Ok(word == other),
        _ => Err(Diagnostic::error(format!("`{name}` takes a keyword"))
            .at(&expr.span)
            .help(format!("write `{default}` or `{other}`"))),
    }
}

/// By the time of a destroy, anything but the object itself may be gone.
fn check_self_contained(body: &Body) -> Decoded<()> {
    let is_allowed =
        |used: &Reference| ["self", "path", "terraform", "tofu"].contains(&&**used.root) || is_own_key(used);
    let names = body.attributes.iter().flat_map(|attribute| references(&attribute.value));
    let errors = names.filter(|used| !is_allowed(used)).map(|used| {
        Diagnostic::error(
            "a destroy provisioner may refer only to `self`, `count.index`, `each.key`, `path` and `terraform`",
        )
        .at(used.span)
        .help("keep the value in an argument of the resource, and read it through `self`")
    });
    errors.collect::<Diagnostics>().into_result(())
}
