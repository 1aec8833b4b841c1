//! Arguments that are read as names rather than evaluated.

use settle_lang::Reference;
use settle_syntax::{Accessor, AccessorKind, Diagnostic, Diagnostics, Expr, ExprKind, Span};

use crate::content::Content;

pub(super) fn starts_with(reference: &Reference, root: &str, name: &str) -> bool {
    &**reference.root == root && reference.name(0).is_some_and(|first| &**first == name)
}

pub(super) fn is_own_key(reference: &Reference) -> bool {
    starts_with(reference, "count", "index") || starts_with(reference, "each", "key")
}

/// The first name of a reference, and what follows it.
pub(super) fn split(expr: &Expr) -> Option<(&str, &[Accessor])> {
    match &expr.kind {
        ExprKind::Variable(root) => Some((root, &[])),
        // A provider or an attribute may be named `null`, which is parsed as the literal.
        ExprKind::Literal(value) if value.is_null() => Some(("null", &[])),
        ExprKind::Traversal(value, accessors) => split(value).map(|(root, _)| (root, accessors.as_slice())),
        _ => None,
    }
}

/// Native syntax for a name that may be a JSON string, or stand in quotes as it had to before Terraform 0.12.
pub(super) fn bare(expr: &Expr, warnings: &mut Diagnostics) -> Result<Expr, Diagnostic> {
    let Some(inner) = expr.unquoted() else { return expr.to_native() };
    warnings.push(
        Diagnostic::warning("quotes around a reference or a keyword are deprecated")
            .at(&expr.span)
            .help("remove the quotes"),
    );
    Ok(inner)
}

/// The items of a list that is written out in place.
pub(super) fn items<'a>(list: &'a Expr, argument: &str) -> Result<&'a [Expr], Diagnostic> {
    match &list.kind {
        ExprKind::Tuple(items) => Ok(items),
        _ => Err(Diagnostic::error(format!("`{argument}` must be a list that is written out"))
            .at(&list.span)
            .help("name each item between `[` and `]`; they are read before anything is evaluated")),
    }
}

/// The items of an argument's list that `read` accepts. Every other one adds an error.
pub(super) fn read_items<T>(
    content: &mut Content,
    argument: &str,
    found: &mut Diagnostics,
    read: impl Fn(&Expr, &mut Diagnostics) -> Result<T, Diagnostic>,
) -> Vec<T> {
    let Some(list) = content.optional(argument) else { return Vec::new() };
    let items = found.take(items(&list, argument)).unwrap_or_default();
    items.iter().filter_map(|item| read(item, found).map_err(|error| found.push(error)).ok()).collect()
}

pub(super) fn not_static(argument: &str, span: &Span) -> Diagnostic {
    Diagnostic::error(format!("an item of `{argument}` must be a plain reference"))
        .at(span)
        .help("use only names and literal keys, without calls, splats or templates")
}

pub(super) fn depends_on(content: &mut Content, found: &mut Diagnostics) -> Vec<Expr> {
    let is_static = |accessor: &Accessor| {
        matches!(
            accessor.kind,
            AccessorKind::Attribute(_) | AccessorKind::Index(Expr { kind: ExprKind::Literal(_), .. })
        )
    };
    read_items(content, "depends_on", found, |item, warnings| {
        let item = bare(item, warnings)?;
        match split(&item) {
            Some((_, accessors)) if accessors.iter().all(is_static) => Ok(item),
            _ => Err(not_static("depends_on", &item.span)),
        }
    })
}
