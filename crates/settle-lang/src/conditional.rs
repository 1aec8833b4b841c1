//! `condition ? a : b`, whose type comes from both results.

use settle_syntax::{BinaryOp, Diagnostic, Expr, ExprKind, Span, UnaryOp};
use settle_value::{Bound, Refinement, Type, Value, unify};

use crate::Scope;
use crate::evaluate::{converted, known_value_as, value_of};
use crate::failure::Evaluated;
use crate::iteration::comprehend;

pub(crate) fn choose([condition, if_true, if_false]: &[Expr; 3], span: &Span, scope: &dyn Scope) -> Evaluated {
    let condition = known_value_as(condition, &Type::Bool, "the condition", scope)?;
    // A result that is not chosen may fail, but what is known of its type still counts.
    let branch = |expr: &Expr, when: bool| match value_of(expr, scope) {
        Err(_) if condition.as_bool() != Some(when) => Ok(stand_in(expr, scope)),
        result => result,
    };
    let (yes, no) = (branch(if_true, true)?, branch(if_false, false)?);
    let marks = condition.marks() | yes.marks() | no.marks();
    let ty = common_type(&yes, &no).ok_or_else(|| {
        Diagnostic::error("the two results of this condition have no common type")
            .at(span)
            .label(&if_true.span, yes.ty().to_string())
            .label(&if_false.span, no.ty().to_string())
            .help("give both results the same shape, or make one of them null")
    })?;
    let result = match condition.as_bool() {
        Some(true) => converted(&yes, &ty, "the result", &if_true.span)?,
        Some(false) => converted(&no, &ty, "the result", &if_false.span)?,
        None => either(&yes, &no, ty),
    };
    Ok(result.with_marks(marks))
}

fn common_type(yes: &Value, no: &Value) -> Option<Type> {
    match (yes.ty(), no.ty()) {
        (Type::Dynamic, other) if yes.is_null() && yes.marks().is_empty() => Some(other),
        (other, Type::Dynamic) if no.is_null() && no.marks().is_empty() => Some(other),
        (Type::Dynamic, _) | (_, Type::Dynamic) => Some(Type::Dynamic),
        (yes, no) => unify(&[yes, no]),
    }
}

/// An unknown value with as much of the type of a failed expression as its form shows.
fn stand_in(expr: &Expr, scope: &dyn Scope) -> Value {
    let part = |expr: &Expr| value_of(expr, scope).unwrap_or_else(|_| stand_in(expr, scope));
    match &expr.kind {
        ExprKind::Template(_) => Value::unknown_not_null(Type::String),
        ExprKind::Parenthesized(inner) | ExprKind::Interpolation(inner) => stand_in(inner, scope),
        ExprKind::Unary(UnaryOp::Not, _) => Value::unknown(Type::Bool),
        ExprKind::Unary(UnaryOp::Negate, _) => Value::unknown(Type::Number),
        ExprKind::Binary(_, rest) => {
            use BinaryOp::{Add, Divide, Modulo, Multiply, Subtract};
            let is_arithmetic = matches!(rest.last(), Some((Add | Subtract | Multiply | Divide | Modulo, _)));
            Value::unknown(if is_arithmetic { Type::Number } else { Type::Bool })
        }
        ExprKind::Tuple(items) => Value::tuple(items.iter().map(part)),
        ExprKind::Object(entries) => {
            let named = entries.iter().map(|(key, value)| Some((part(key).as_str()?.to_owned(), part(value))));
            named.collect::<Option<Vec<_>>>().map_or_else(Value::dynamic, Value::object)
        }
        ExprKind::For(each) => {
            let element = |expr: &Expr, scope: &dyn Scope| value_of(expr, scope).or_else(|_| Ok(stand_in(expr, scope)));
            comprehend(each, scope, &element).unwrap_or_else(|_| Value::dynamic())
        }
        _ => Value::dynamic(),
    }
}

/// The unknown value that covers both results.
fn either(yes: &Value, no: &Value, ty: Type) -> Value {
    if yes.is_null() && no.is_null() {
        return Value::null(ty);
    }
    let (a, b) = (yes.range(), no.range());
    let mut refinement = Refinement { not_null: a.not_null && b.not_null, ..Refinement::default() };
    if yes.ty() == no.ty() && ty == Type::Number {
        let outer = |a: Option<Bound>, b: Option<Bound>, lowest: bool| {
            let (a, b) = a.zip(b)?;
            let prefers_a = if a.number == b.number { a.inclusive } else { (a.number < b.number) == lowest };
            Some(if prefers_a { a } else { b })
        };
        refinement.minimum = outer(a.minimum, b.minimum, true);
        refinement.maximum = outer(a.maximum, b.maximum, false);
    } else if yes.ty() == no.ty() && ty.element().is_some() {
        refinement.min_length = a.min_length.min(b.min_length);
        refinement.max_length = a.max_length.zip(b.max_length).map(|(a, b)| a.max(b));
    }
    Value::refined(ty, refinement)
}
