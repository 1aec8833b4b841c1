//! Function calls: arguments, dispatch, and errors that point at the argument.

use settle_syntax::{Call, Diagnostic, Expr, Span};
use settle_value::{Marks, Type, Value};

use crate::evaluate::value_of;
use crate::failure::{Evaluated, Failure};
use crate::functions::{self, CallError, Context};
use crate::{Scope, TypeConstraint};

pub(crate) fn evaluate_call(call: &Call, span: &Span, scope: &dyn Scope) -> Evaluated {
    let Some(environment) = scope.environment() else {
        return Err(Diagnostic::error("functions cannot be called here").at(span).help("write a fixed value").into());
    };
    let name = plain_name(call);
    match (name, &call.arguments[..]) {
        ("try", [_, ..]) if !call.expands_last => return first_success(call, span, scope),
        ("can", [expr]) => {
            return Ok(match value_of(expr, scope) {
                Ok(value) if !value.is_wholly_known() => Value::unknown(Type::Bool),
                result => Value::bool(result.is_ok()),
            });
        }
        ("convert", [value, ty]) if !call.expands_last => return convert(call, value, ty, span, scope),
        ("try" | "can" | "convert", _) => {
            let expected = match name {
                "try" => "one or more expressions",
                "can" => "one expression",
                _ => "a value and a type",
            };
            return Err(Diagnostic::error(format!("`{name}` takes {expected}"))
                .at(span)
                .help("correct the arguments")
                .into());
        }
        _ => {}
    }
    let Some(arguments) = arguments(call, scope)? else { return Ok(Value::dynamic()) };
    if name.starts_with("provider::") {
        return Ok(scope.call_provider(call, arguments)?);
    }
    let is_secret = arguments.iter().any(|argument| !argument.deep_marks().is_empty());
    match functions::call(name, arguments, &Context { environment, scope }) {
        Some(result) => result.map_err(|error| failure(call, span, error, is_secret).into()),
        None => Err(no_such_function(call, name)),
    }
}

fn plain_name(call: &Call) -> &str {
    call.name.strip_prefix("core::").unwrap_or(&call.name)
}

/// The arguments that are evaluated. In the type that `convert` takes, `string` and `list(…)` refer to nothing.
pub(crate) fn evaluated_arguments(call: &Call) -> &[Expr] {
    if plain_name(call) == "convert" { call.arguments.get(..1).unwrap_or_default() } else { &call.arguments }
}

/// As in Terraform, a mark anywhere within goes to the whole result, and an unknown value is checked once it is known.
fn convert(call: &Call, value: &Expr, ty: &Expr, span: &Span, scope: &dyn Scope) -> Evaluated {
    let constraint = TypeConstraint::parse(ty)?;
    let value = value_of(value, scope)?;
    let marks = value.deep_marks();
    if !value.is_known() {
        return Ok(Value::unknown(constraint.ty.without_optional()).with_marks(marks));
    }
    let converted = constraint.apply(value.without_deep_marks()).map_err(|error| {
        failure(call, span, CallError { argument: Some(0), message: error.to_string() }, !marks.is_empty())
    })?;
    Ok(converted.with_marks(marks))
}

fn no_such_function(call: &Call, name: &str) -> Failure {
    let error = Diagnostic::error(format!("there is no function named `{}`", call.name)).at(&call.name_span);
    let name = name.to_owned();
    Failure::elaborated(error, move |error| {
        let names = functions::names().chain(["try", "can", "convert"]);
        error.suggest(&name, names, "check the name; a provider's function is written `provider::NAME::FUNCTION`")
    })
}

/// `None` when the last argument is expanded and its length is unknown.
fn arguments(call: &Call, scope: &dyn Scope) -> Evaluated<Option<Vec<Value>>> {
    let value = |expr: &Expr| scope.remembered(expr).map_or_else(|| value_of(expr, scope), Ok);
    let mut values = call.arguments.iter().map(value).collect::<Result<Vec<_>, _>>()?;
    let Some((last, expr)) = values.pop_if(|_| call.expands_last).zip(call.arguments.last()) else {
        return Ok(Some(values));
    };
    let marks: Marks = last.marks();
    match (last.items(), last.ty()) {
        (Some(items), _) => values.extend(items.iter().map(|item| item.clone().with_marks(marks))),
        (None, Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_)) if !last.is_known() => return Ok(None),
        _ => {
            return Err(Diagnostic::error("only a list, set or tuple can be expanded with `...`")
                .at(&expr.span)
                .help("remove the `...`, or give a list that is not null")
                .into());
        }
    }
    Ok(Some(values))
}

fn first_success(call: &Call, span: &Span, scope: &dyn Scope) -> Evaluated {
    let mut failures = Vec::new();
    for expr in &call.arguments {
        match value_of(expr, scope) {
            // It might still fail once it is known.
            Ok(value) if !value.is_wholly_known() => return Ok(Value::dynamic()),
            Ok(value) => return Ok(value),
            Err(error) => failures.push(error),
        }
    }
    let error = Diagnostic::error("every expression given to `try` failed")
        .at(span)
        .help("end the arguments with a value that cannot fail");
    Err(Failure::elaborated(error, move |error| {
        let causes: Vec<String> = failures.into_iter().map(|failure| format!("- {}", failure.into_cause())).collect();
        error.detail(causes.join("\n"))
    }))
}

fn failure(call: &Call, span: &Span, error: CallError, is_secret: bool) -> Diagnostic {
    let argument = error.argument.and_then(|position| call.arguments.get(position).or(call.arguments.last()));
    let cause =
        if is_secret { "the cause is hidden, because an argument is sensitive".to_owned() } else { error.message };
    Diagnostic::error(format!("the call to `{}` failed", call.name))
        .at(argument.map_or(span, |argument| &argument.span))
        .detail(cause)
        .help("correct the arguments, or give a fallback with `try`")
}
