//! Arithmetic, comparison and logic.

use std::cmp::Ordering;

use settle_syntax::{BinaryOp, Diagnostic, Expr, Span, UnaryOp};
use settle_value::{Bound, Marks, Number, Type, Value};

use crate::Scope;
use crate::evaluate::{converted, required, value_as, value_of};
use crate::failure::Evaluated;

pub(crate) fn unary(operator: UnaryOp, operand: &Expr, scope: &dyn Scope) -> Evaluated {
    let ty = if operator == UnaryOp::Not { Type::Bool } else { Type::Number };
    let value = value_as(operand, &ty, "the operand", scope)?;
    let result = match (value.as_bool(), value.as_number()) {
        (Some(truth), _) => Value::bool(!truth),
        (_, Some(number)) => Value::number(number.negate()),
        _ => return Ok(Value::unknown_not_null(ty)),
    };
    Ok(result.with_marks(value.marks()))
}

pub(crate) fn chain(first: &Expr, rest: &[(BinaryOp, Expr)], scope: &dyn Scope) -> Evaluated {
    let mut result = value_of(first, scope);
    let mut left_span = first.span.clone();
    for (operator, operand) in rest {
        let spans = [&left_span, &operand.span];
        result = match operator {
            BinaryOp::And | BinaryOp::Or => logic(*operator == BinaryOp::Or, [result, value_of(operand, scope)], spans),
            _ => result.and_then(|left| binary(*operator, &left, &value_of(operand, scope)?, spans)),
        };
        left_span = first.span.to(&operand.span);
    }
    result
}

/// An operand equal to `decisive` settles the result, and then a failure of the other one does not count.
fn logic(decisive: bool, [left, right]: [Evaluated; 2], spans: [&Span; 2]) -> Evaluated {
    let as_bool = |operand: Evaluated, span: &Span| match operand {
        Ok(value) => converted(&value, &Type::Bool, "the operand", span).map(Ok),
        Err(error) => Ok(Err(error)),
    };
    let (left, right) = (as_bool(left, spans[0])?, as_bool(right, spans[1])?);
    let operands = || [&left, &right].into_iter().flatten();
    let marks = operands().fold(Marks::NONE, |marks, operand| marks | operand.marks());
    if operands().any(|operand| operand.as_bool().or(operand.is_null().then_some(false)) == Some(decisive)) {
        return Ok(Value::bool(decisive).with_marks(marks));
    }
    let left = left?;
    if !left.is_known() || right.as_ref().is_ok_and(|right| !right.is_known()) {
        return Ok(Value::unknown_not_null(Type::Bool).with_marks(marks));
    }
    let right = right?;
    required(&left, &Type::Bool, "the operand", spans[0])?;
    required(&right, &Type::Bool, "the operand", spans[1])?;
    Ok(Value::bool(!decisive).with_marks(marks))
}

fn truth(answer: Option<bool>) -> Value {
    answer.map_or_else(|| Value::unknown_not_null(Type::Bool), Value::bool)
}

fn binary(operator: BinaryOp, left: &Value, right: &Value, spans: [&Span; 2]) -> Evaluated {
    // Whether a value is null tells nothing of the secrets within it.
    let marks_of = if left.is_null() || right.is_null() { Value::marks } else { Value::deep_marks };
    let marks = marks_of(left) | marks_of(right);
    if matches!(operator, BinaryOp::Equal | BinaryOp::NotEqual) {
        return Ok(truth(left.equals(right).map(|equal| equal == (operator == BinaryOp::Equal))).with_marks(marks));
    }
    let left = required(left, &Type::Number, "the operand", spans[0])?;
    let right = required(right, &Type::Number, "the operand", spans[1])?;
    let arithmetic = |operation: fn(&Number, &Number) -> Option<Number>| match left.as_number().zip(right.as_number()) {
        Some((a, b)) => operation(a, b).map(Value::number).ok_or_else(|| {
            Diagnostic::error("the result is not a number")
                .at(&spans[0].to(spans[1]))
                .help("avoid dividing zero by zero, and arithmetic on infinities")
        }),
        None => Ok(Value::unknown_not_null(Type::Number)),
    };
    let result = match operator {
        BinaryOp::Add => arithmetic(Number::checked_add)?,
        BinaryOp::Subtract => arithmetic(Number::checked_sub)?,
        BinaryOp::Multiply => arithmetic(Number::checked_mul)?,
        BinaryOp::Divide => arithmetic(Number::checked_div)?,
        BinaryOp::Modulo => arithmetic(Number::checked_rem)?,
        _ => truth(order(&left, &right).map(|order| match operator {
            BinaryOp::Less => order.is_lt(),
            BinaryOp::LessOrEqual => order.is_le(),
            BinaryOp::Greater => order.is_gt(),
            _ => order.is_ge(),
        })),
    };
    Ok(result.with_marks(marks))
}

/// The order of two numbers, which for unknown ones is certain only if their ranges lie apart.
fn order(left: &Value, right: &Value) -> Option<Ordering> {
    if let Some((a, b)) = left.as_number().zip(right.as_number()) {
        return Some(a.cmp(b));
    }
    let (left, right) = (left.range(), right.range());
    let below = |most: &Option<Bound>, least: &Option<Bound>| {
        most.as_ref().zip(least.as_ref()).is_some_and(|(most, least)| most.number < least.number)
    };
    match (below(&left.maximum, &right.minimum), below(&right.maximum, &left.minimum)) {
        (true, _) => Some(Ordering::Less),
        (_, true) => Some(Ordering::Greater),
        _ => None,
    }
}
