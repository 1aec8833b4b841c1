//! `provisioner` and `connection` blocks.

use settle_lang::{Reference, references};
use settle_syntax::{Block, Body, Diagnostic, Diagnostics};

use super::reference::{bare, is_own_key};
use crate::Provisioner;
use crate::content::{Content, Decoded, Schema, unsupported};

const SCHEMA: Schema = Schema {
    attributes: &["when", "on_failure"],
    blocks: &[("connection", 0), ("lifecycle", 0), ("_", 0)],
    is_open: true,
};

/// The provisioners of a block, and the `connection` that they share.
pub(super) fn decode_all(owner: &mut Content, warnings: &mut Diagnostics) -> Decoded<(Vec<Provisioner>, Option<Body>)> {
    let connection = owner.block("connection")?.map(|block| block.body);
    let provisioners: Vec<_> =
        owner.blocks("provisioner").into_iter().map(|block| decode(block, warnings)).collect::<Decoded<_>>()?;
    if let Some(connection) = connection.as_ref().filter(|_| provisioners.iter().any(|it| it.on_destroy)) {
        check_self_contained(connection)?;
    }
    Ok((provisioners, connection))
}

fn decode(block: Block, warnings: &mut Diagnostics) -> Decoded<Provisioner> {
    if let Some(kind) = block.labels.first().filter(|label| &*label.text != "local-exec") {
        let help = "use `local-exec`, which can run `ssh` or `scp`";
        return Err(unsupported(&format!("the `{}` provisioner", kind.text), &block.header, help).into());
    }
    let mut content = SCHEMA.read_block(block)?;
    content.refuse_reserved(&["lifecycle"])?;
    let on_destroy = is_switched(&mut content, "when", ["create", "destroy"], warnings)?;
    let continues_on_failure = is_switched(&mut content, "on_failure", ["fail", "continue"], warnings)?;
    let connection = content.block("connection")?.map(|block| block.body);
    if on_destroy {
        check_self_contained(&content.rest)?;
        connection.iter().try_for_each(check_self_contained)?;
    }
    Ok(Provisioner { header: content.header, body: content.rest, connection, on_destroy, continues_on_failure })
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
