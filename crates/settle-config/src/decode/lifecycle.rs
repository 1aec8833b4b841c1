//! `lifecycle` blocks, and the three ways to repeat a block, one of which stands there.

use settle_address::{InstanceKey, Mode};
use settle_lang::references;
use settle_syntax::{Accessor, AccessorKind, Diagnostic, Diagnostics, Expr, ExprKind, Span};
use settle_value::{Path, Step};

use super::reference::{bare, is_own_key, not_static, read_items, split};
use super::{action, condition};
use crate::content::{Content, Schema};
use crate::{IgnoreChanges, Lifecycle, Repetition};

const MANAGED: Schema = Schema {
    attributes: &[
        "create_before_destroy",
        "prevent_destroy",
        "destroy",
        "ignore_changes",
        "replace_triggered_by",
        "enabled",
    ],
    blocks: &[("precondition", 0), ("postcondition", 0), ("action_trigger", 0)],
    is_open: false,
};

const UNMANAGED: Schema =
    Schema { attributes: &["enabled"], blocks: &[("precondition", 0), ("postcondition", 0)], is_open: false };

const CALL: Schema = Schema { blocks: &[], ..UNMANAGED };

/// The first names of references to anything but a managed resource.
const OTHER_ROOTS: [&str; 11] =
    ["var", "local", "module", "data", "ephemeral", "count", "each", "self", "path", "terraform", "tofu"];

pub(super) fn of_resource(mode: Mode, owner: &mut Content, found: &mut Diagnostics) -> (Repetition, Lifecycle) {
    let Some(mut content) = read(if mode == Mode::Managed { &MANAGED } else { &UNMANAGED }, owner, found) else {
        return (repetition(owner, None, found), Lifecycle::default());
    };
    let lifecycle = Lifecycle {
        create_before_destroy: found.take(content.flag("create_before_destroy")).flatten().unwrap_or(false),
        prevent_destroy: content.optional("prevent_destroy"),
        skips_destroy: found.take(content.flag("destroy")).flatten() == Some(false),
        action_triggers: (content.blocks("action_trigger").into_iter())
            .filter_map(|block| found.take(action::decode_trigger(block)))
            .collect(),
        ignore_changes: ignore_changes(&mut content, found),
        replace_triggered_by: read_items(&mut content, "replace_triggered_by", found, |item, _| trigger(item)),
        preconditions: condition::decode_all(&mut content, "precondition", found),
        postconditions: condition::decode_all(&mut content, "postcondition", found),
    };
    (repetition(owner, content.optional("enabled"), found), lifecycle)
}

pub(super) fn of_call(owner: &mut Content, errors: &mut Diagnostics) -> Repetition {
    let enabled = read(&CALL, owner, errors).and_then(|mut content| content.optional("enabled"));
    repetition(owner, enabled, errors)
}

fn read(schema: &Schema, owner: &mut Content, errors: &mut Diagnostics) -> Option<Content> {
    let block = owner.first_block("lifecycle", errors)?;
    schema.read_partly(block.body, block.header, errors)
}

pub(super) fn repetition(owner: &mut Content, enabled: Option<Expr>, errors: &mut Diagnostics) -> Repetition {
    let candidates = [
        owner.optional("count").map(|expr| ("count", expr.span.clone(), Repetition::Count(expr))),
        owner.optional("for_each").map(|expr| ("for_each", expr.span.clone(), Repetition::ForEach(expr))),
        enabled.map(|expr| ("enabled", expr.span.clone(), Repetition::Enabled(expr))),
    ];
    let mut given: Vec<_> = candidates.into_iter().flatten().collect();
    given.sort_by_key(|(_, span, _)| span.range().start);
    if let [(one, first, _), (other, second, _), ..] = given.as_slice() {
        errors.push(
            Diagnostic::error(format!("`{one}` and `{other}` cannot be used together"))
                .at(first)
                .label(second, "this also decides which instances exist")
                .help("keep one of them"),
        );
    }
    given.pop().map_or(Repetition::Single, |(_, _, repetition)| repetition)
}

fn ignore_changes(content: &mut Content, found: &mut Diagnostics) -> IgnoreChanges {
    if content.known.attribute("ignore_changes").is_some_and(|argument| argument.value.keyword() == Some("all")) {
        return IgnoreChanges::All;
    }
    IgnoreChanges::Paths(read_items(content, "ignore_changes", found, ignored_path))
}

fn ignored_path(item: &Expr, warnings: &mut Diagnostics) -> Result<(Path, Span), Diagnostic> {
    if item.span.text() == "\"*\"" {
        let error = Diagnostic::error("`\"*\"` no longer stands for every attribute").at(&item.span);
        return Err(error.help("write `ignore_changes = all`"));
    }
    let item = bare(item, warnings)?;
    let steps = split(&item).and_then(|(root, accessors)| {
        [Some(Step::Attribute(root.into()))].into_iter().chain(accessors.iter().map(step)).collect()
    });
    steps.map(|steps| (Path(steps), item.span.clone())).ok_or_else(|| not_static("ignore_changes", &item.span))
}

fn step(accessor: &Accessor) -> Option<Step> {
    match &accessor.kind {
        AccessorKind::Attribute(name) => Some(Step::Attribute(name.clone())),
        AccessorKind::Index(Expr { kind: ExprKind::Literal(key), .. }) => match InstanceKey::from_value(key)? {
            InstanceKey::Key(key) => Some(Step::Key(key)),
            InstanceKey::Index(index) => index.try_into().ok().map(Step::Index),
            InstanceKey::Single => None,
        },
        _ => None,
    }
}

fn trigger(item: &Expr) -> Result<Expr, Diagnostic> {
    let item = item.to_native()?;
    let accessors = match split(&item) {
        Some((root, accessors @ [Accessor { kind: AccessorKind::Attribute(_), .. }, ..]))
            if !OTHER_ROOTS.contains(&root) =>
        {
            accessors
        }
        _ => {
            return Err(Diagnostic::error("`replace_triggered_by` takes only managed resources and their attributes")
                .at(&item.span)
                .help("put the value in the `input` of a `terraform_data` resource, and name that"));
        }
    };
    let is_allowed = |accessor: &&Accessor| match &accessor.kind {
        AccessorKind::Attribute(_) => true,
        AccessorKind::Index(key) => references(key).iter().all(is_own_key),
        AccessorKind::Splat(_) => false,
    };
    match accessors.iter().find(|accessor| !is_allowed(accessor)) {
        Some(accessor) => {
            Err(Diagnostic::error("a key in `replace_triggered_by` may use only `count.index` and `each.key`")
                .at(&accessor.span)
                .help("leave the key out to follow every instance"))
        }
        None => Ok(item),
    }
}
