//! The value of an expression in a scope.

use settle_syntax::{Accessor, Diagnostic, Expr, ExprKind, Span};
use settle_value::{MAX_DEPTH, MAX_ELEMENTS, Marks, Type, Value};

use crate::failure::{Evaluated, Failure};
use crate::{Reference, Scope, Variables, access, call, conditional, iteration, operators, template};

/// An error shows the values involved.
pub fn evaluate(expr: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostic> {
    value_of(expr, scope).map_err(|failure| failure.explain(expr, scope))
}

/// Evaluates to a value of type `ty` that is not null. `role` names it in errors, as in "the condition".
pub fn evaluate_as(expr: &Expr, ty: &Type, role: &str, scope: &dyn Scope) -> Result<Value, Diagnostic> {
    value_as(expr, ty, role, scope).map_err(|failure| failure.explain(expr, scope))
}

/// The value of an expression that may use no names and no functions. Strings in JSON files are plain text.
pub fn constant(expr: &Expr) -> Result<Value, Diagnostic> {
    constant_value(expr).map_err(Failure::into_cause)
}

pub(crate) fn value_of(expr: &Expr, scope: &dyn Scope) -> Evaluated {
    // Any argument, or any step on the way, may be the reason why a call or a traversal fails.
    let whole = matches!(expr.kind, ExprKind::Call(_) | ExprKind::Traversal(..)).then_some(&expr.span);
    within_limits(expr, unchecked_value(expr, scope).map_err(|failure| failure.focused(whole))?)
}

fn unchecked_value(expr: &Expr, scope: &dyn Scope) -> Evaluated {
    match &expr.kind {
        ExprKind::Literal(value) => Ok(value.clone()),
        ExprKind::Template(parts) => template::render(parts, scope).map_err(|failure| failure.or_at(&expr.span)),
        ExprKind::Interpolation(inner) | ExprKind::Parenthesized(inner) => value_of(inner, scope),
        ExprKind::JsonString(string) => value_of(string.template.as_ref().map_err(Clone::clone)?, scope),
        ExprKind::Variable(_) => traverse(expr, &[], &expr.span, scope),
        ExprKind::Traversal(source, accessors) => traverse(source, accessors, &expr.span, scope),
        ExprKind::Tuple(items) => tuple(items, &|item| value_of(item, scope)),
        ExprKind::Object(entries) => object(entries, &|item| value_of(item, scope)),
        ExprKind::Call(call) => call::evaluate_call(call, &expr.span, scope),
        ExprKind::Unary(operator, operand) => operators::unary(*operator, operand, scope),
        ExprKind::Binary(first, rest) => operators::chain(first, rest, scope),
        ExprKind::Conditional(parts) => conditional::choose(parts, &expr.span, scope),
        ExprKind::For(comprehension) => iteration::comprehend(comprehension, scope, &value_of),
    }
}

fn constant_value(expr: &Expr) -> Evaluated {
    match &expr.kind {
        ExprKind::JsonString(string) => Ok(Value::string(string.text.clone())),
        ExprKind::Tuple(items) => within_limits(expr, tuple(items, &constant_value)?),
        ExprKind::Object(entries) => within_limits(expr, object(entries, &constant_value)?),
        _ => value_of(expr, &Variables::default()),
    }
}

/// Checks what an expression builds. A mere reference may be to a resource, whose size is its provider's business.
fn within_limits(expr: &Expr, value: Value) -> Evaluated {
    if !matches!(expr.kind, ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::Call(_) | ExprKind::For(_)) {
        return Ok(value);
    }
    let extent = value.extent();
    if extent.depth > MAX_DEPTH {
        return Err(Diagnostic::error(format!("this value is nested more than {MAX_DEPTH} levels deep"))
            .at(&expr.span)
            .help("flatten it, or keep the inner part as text; a deeper value could not be read back from the state")
            .into());
    }
    check_element_count(extent.elements, &expr.span)?;
    Ok(value)
}

pub(crate) fn check_element_count(elements: u64, span: &Span) -> Evaluated<()> {
    if elements > MAX_ELEMENTS {
        return Err(Diagnostic::error(format!("this value has more than {MAX_ELEMENTS} elements in all"))
            .at(span)
            .help("look for a value that is repeated within itself, as in `[local.a, local.a]`, step after step")
            .into());
    }
    Ok(())
}

pub(crate) fn value_as(expr: &Expr, ty: &Type, role: &str, scope: &dyn Scope) -> Evaluated {
    required(&value_of(expr, scope)?, ty, role, &expr.span)
}

/// Like [`value_as`], but an unknown value of any type passes. Only validation may ever reach the expression.
pub(crate) fn known_value_as(expr: &Expr, ty: &Type, role: &str, scope: &dyn Scope) -> Evaluated {
    let value = value_of(expr, scope)?;
    if value.is_known() { required(&value, ty, role, &expr.span) } else { Ok(value) }
}

pub(crate) fn required(value: &Value, ty: &Type, role: &str, span: &Span) -> Evaluated {
    if value.is_null() {
        let error = Diagnostic::error(format!("{role} is null")).label(span, format!("expected {ty}"));
        return Err(error.help("give it a value, or handle the null first with a condition or `coalesce`").into());
    }
    converted(value, ty, role, span)
}

pub(crate) fn converted(value: &Value, ty: &Type, role: &str, span: &Span) -> Evaluated {
    value.convert(ty).map_err(|error| {
        // The path may hold the keys of a secret.
        let cause = if value.deep_marks().is_empty() { error.to_string() } else { error.message };
        let error = Diagnostic::error(format!("{role} has the wrong type")).label(span, cause);
        error.help(format!("give a value of type {ty}")).into()
    })
}

fn traverse(source: &Expr, accessors: &[Accessor], span: &Span, scope: &dyn Scope) -> Evaluated {
    let (value, taken) = match &source.kind {
        ExprKind::Variable(root) => scope.resolve(&Reference { root, accessors, span }).map_err(Failure::of_scope)?,
        _ => (value_of(source, scope)?, 0),
    };
    access::follow(value, accessors.get(taken..).unwrap_or_default(), scope)
}

fn tuple(items: &[Expr], evaluate: &dyn Fn(&Expr) -> Evaluated) -> Evaluated {
    Ok(Value::tuple(items.iter().map(evaluate).collect::<Result<Vec<_>, _>>()?))
}

fn object(entries: &[(Expr, Expr)], evaluate: &dyn Fn(&Expr) -> Evaluated) -> Evaluated {
    let mut marks = Marks::NONE;
    let mut attributes = Vec::with_capacity(entries.len());
    for (key, value) in entries {
        let name = required(&evaluate(key)?, &Type::String, "the key", &key.span)?;
        let value = evaluate(value)?;
        marks |= name.marks();
        attributes.push(name.as_str().map(|name| (settle_value::Str::from(name), value)));
    }
    let attributes: Option<Vec<_>> = attributes.into_iter().collect();
    Ok(attributes.map_or_else(Value::dynamic, Value::object).with_marks(marks))
}
