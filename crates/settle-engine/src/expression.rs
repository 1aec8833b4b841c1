//! The parts of an expression, and all its errors where evaluation gives only the first.

use settle_lang::{Scope, evaluate};
use settle_syntax::{Accessor, AccessorKind, BinaryOp, Diagnostic, Diagnostics, Expr, ExprKind, Span, TemplatePart};
use settle_value::Value;

/// Like [`evaluate`], but a failure comes with an error for each part that is wrong on its own.
pub(crate) fn evaluate_fully(expr: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    evaluate(expr, scope).map_err(|first| {
        let (failed, others): (Vec<_>, Vec<_>) = parts(expr).into_iter().partition(|it| lies_in(&first, &it.span));
        let suspects = match &expr.kind {
            ExprKind::For(_) => Vec::new(),
            ExprKind::Call(call) if ["try", "can"].contains(&call.name.trim_start_matches("core::")) => Vec::new(),
            ExprKind::Template(parts) if parts.iter().any(is_directive) => Vec::new(),
            // Of these, only the part that failed is sure to count.
            ExprKind::Conditional(_) => failed,
            ExprKind::Binary(_, rest) if rest.iter().any(|(op, _)| matches!(op, BinaryOp::And | BinaryOp::Or)) => {
                failed
            }
            _ => failed.into_iter().chain(others).collect(),
        };
        let mut errors: Diagnostics =
            suspects.into_iter().filter_map(|part| evaluate_fully(part, scope).err()).flatten().collect();
        if !errors.iter().any(|error| error.span() == first.span()) {
            errors.0.insert(0, first);
        }
        errors
    })
}

fn is_directive(part: &TemplatePart) -> bool {
    matches!(part, TemplatePart::If { .. } | TemplatePart::For { .. })
}

/// Whether the place of an error has anything in common with `span`.
pub(crate) fn lies_in(error: &Diagnostic, span: &Span) -> bool {
    error.span().is_some_and(|own| {
        own.file.name == span.file.name && own.range().start < span.range().end && span.range().start < own.range().end
    })
}

/// The expressions directly within one. The first name of a reference is not one of them.
pub(crate) fn parts(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Variable(_) => Vec::new(),
        ExprKind::Template(parts) => in_template(parts),
        ExprKind::Interpolation(inner) | ExprKind::Parenthesized(inner) | ExprKind::Unary(_, inner) => vec![inner],
        ExprKind::JsonString(string) => string.template.iter().collect(),
        ExprKind::Traversal(source, accessors) if matches!(source.kind, ExprKind::Variable(_)) => keys(accessors),
        ExprKind::Traversal(source, accessors) => [&**source].into_iter().chain(keys(accessors)).collect(),
        ExprKind::Tuple(items) => items.iter().collect(),
        ExprKind::Object(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        ExprKind::Call(call) => call.arguments.iter().collect(),
        ExprKind::Binary(first, rest) => [&**first].into_iter().chain(rest.iter().map(|(_, it)| it)).collect(),
        ExprKind::Conditional(parts) => parts.iter().collect(),
        ExprKind::For(each) => {
            [&each.collection, &each.value].into_iter().chain(&each.key).chain(&each.condition).collect()
        }
    }
}

fn keys(accessors: &[Accessor]) -> Vec<&Expr> {
    let within = accessors.iter().flat_map(|accessor| match &accessor.kind {
        AccessorKind::Attribute(_) => Vec::new(),
        AccessorKind::Index(key) => vec![key],
        AccessorKind::Splat(each) => keys(each),
    });
    within.collect()
}

fn in_template(parts: &[TemplatePart]) -> Vec<&Expr> {
    let within = parts.iter().flat_map(|part| match part {
        TemplatePart::Text(_) => Vec::new(),
        TemplatePart::Interpolation(expr) => vec![expr],
        TemplatePart::If { condition, then, otherwise } => {
            [vec![condition], in_template(then), in_template(otherwise)].concat()
        }
        TemplatePart::For { collection, body, .. } => [vec![collection], in_template(body)].concat(),
    });
    within.collect()
}
