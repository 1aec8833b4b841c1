//! How a block in an override file changes the block of the same name.

use std::collections::HashSet;

use settle_syntax::{Block, Body, Diagnostic, Diagnostics, ExprKind, Span};
use settle_value::Str;

use crate::content::{Content, Decoded, entries};

const CONDITIONS: [&str; 3] = ["validation", "precondition", "postcondition"];

/// Arguments replace their namesakes, and blocks all of their kind. Only `lifecycle` is merged more finely.
pub(crate) fn apply(base: &mut Content, mut changes: Content) -> Decoded<()> {
    let mut errors: Diagnostics = conditions(&changes.known).collect();
    drop_empty_list(&mut changes.known, "depends_on");
    if let Some(depends_on) = changes.optional("depends_on") {
        errors.push(not_overridable("depends_on", &depends_on.span));
    }
    if let Some(mut lifecycle) = changes.first_block("lifecycle", &mut errors) {
        errors.extend(conditions(&lifecycle.body));
        drop_empty_list(&mut lifecycle.body, "ignore_changes");
        match base.known.blocks.iter_mut().find(|block| &*block.kind == "lifecycle") {
            Some(original) => replace(&mut original.body, lifecycle.body),
            None => base.known.blocks.push(lifecycle),
        }
    }
    replace(&mut base.known, changes.known);
    if entries(&changes.rest).next().is_some() {
        errors.take(resolve_dynamic_blocks(&mut base.rest));
        errors.take(resolve_dynamic_blocks(&mut changes.rest));
        replace(&mut base.rest, changes.rest);
    }
    errors.into_result(())
}

/// Within `encryption`, a block is merged into the one of the same kind and labels, at every depth.
pub(crate) fn merge_encryption(base: &mut Body, changes: Body) -> Decoded<()> {
    let label_count = |kind: &str| match kind {
        "key_provider" | "method" => Some(2),
        "state" | "plan" | "remote_state_data_sources" => Some(0),
        _ => None,
    };
    *base = base.clone().resolve_json_blocks(label_count)?;
    merge_deeply(base, changes.resolve_json_blocks(label_count)?);
    Ok(())
}

fn merge_deeply(base: &mut Body, changes: Body) {
    base.attributes.retain(|attribute| changes.attribute(&attribute.name).is_none());
    base.attributes.extend(changes.attributes);
    let labels = |block: &Block| block.labels.iter().map(|label| label.text.clone()).collect::<Vec<_>>();
    for block in changes.blocks {
        match base.blocks.iter_mut().find(|original| original.kind == block.kind && labels(original) == labels(&block))
        {
            Some(original) => merge_deeply(&mut original.body, block.body),
            None => base.blocks.push(block),
        }
    }
}

/// An error for each condition, since none can be overridden.
pub(crate) fn conditions(changes: &Body) -> impl Iterator<Item = Diagnostic> {
    entries(changes).filter(|(name, _)| CONDITIONS.contains(name)).map(|(name, span)| not_overridable(name, span))
}

pub(crate) fn not_overridable(name: &str, span: &Span) -> Diagnostic {
    Diagnostic::error(format!("`{name}` cannot stand in an override file")).at(span).help("move it to an ordinary file")
}

pub(crate) fn missing_base(what: &str, span: &Span) -> Diagnostic {
    Diagnostic::error(format!("there is no {what} to override"))
        .at(span)
        .help("declare it in an ordinary file first, or give this file a name that does not end in `override`")
}

/// An empty list overrides nothing, as in tofu.
fn drop_empty_list(body: &mut Body, name: &str) {
    body.attributes.retain(|attribute| {
        &*attribute.name != name || !matches!(&attribute.value.kind, ExprKind::Tuple(items) if items.is_empty())
    });
}

/// A name is replaced whether it is an argument or a block, since in JSON the two look alike.
fn replace(base: &mut Body, changes: Body) {
    let attribute_names = changes.attributes.iter().map(|attribute| &attribute.name);
    let replaced: HashSet<&Str> = attribute_names.chain(changes.blocks.iter().map(generated_kind)).collect();
    base.attributes.retain(|attribute| !replaced.contains(&attribute.name));
    base.blocks.retain(|block| !replaced.contains(generated_kind(block)));
    base.attributes.extend(changes.attributes);
    base.blocks.extend(changes.blocks);
}

fn generated_kind(block: &Block) -> &Str {
    block.labels.first().filter(|_| &*block.kind == "dynamic").map_or(&block.kind, |label| &label.text)
}

/// Brings out the labels of `dynamic` in JSON, which say what it replaces.
fn resolve_dynamic_blocks(body: &mut Body) -> Decoded<()> {
    let mut dynamic = Body::empty(&body.span);
    dynamic.attributes =
        body.attributes.extract_if(.., |attribute| attribute.from_json && &*attribute.name == "dynamic").collect();
    body.blocks.extend(dynamic.resolve_json_blocks(|_| Some(1))?.blocks);
    Ok(())
}
