//! Function calls: arguments, dispatch, and errors that point at the argument.

use settle_syntax::{Call, Diagnostic, Span};
use settle_value::{Marks, Type, Value};

use crate::Scope;
use crate::evaluate::value_of;
use crate::failure::{Evaluated, Failure};
use crate::functions::{self, CallError, Context};

pub(crate) fn evaluate_call(call: &Call, span: &Span, scope: &dyn Scope) -> Evaluated {
    let Some(environment) = scope.environment() else {
        return Err(Diagnostic::error("functions cannot be called here").at(span).help("write a fixed value").into());
    };
    let name = call.name.strip_prefix("core::").unwrap_or(&call.name);
    match (name, &call.arguments[..]) {
        ("try", [_, ..]) if !call.expands_last => return first_success(call, span, scope),
        ("can", [expr]) => {
            return Ok(match value_of(expr, scope) {
                Ok(value) if !value.is_wholly_known() => Value::unknown(Type::Bool),
                result => Value::bool(result.is_ok()),
            });
        }
        ("try" | "can", _) => {
            let expected = if name == "try" { "one or more expressions" } else { "one expression" };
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

fn no_such_function(call: &Call, name: &str) -> Failure {
    let error = Diagnostic::error(format!("there is no function named `{}`", call.name)).at(&call.name_span);
    let name = name.to_owned();
    Failure::elaborated(error, move |error| {
        let names = functions::names().chain(["try", "can"]);
        error.suggest(&name, names, "check the name; a provider's function is written `provider::NAME::FUNCTION`")
    })
}

/// `None` when the last argument is expanded and its length is unknown.
fn arguments(call: &Call, scope: &dyn Scope) -> Evaluated<Option<Vec<Value>>> {
    let mut values = call.arguments.iter().map(|expr| value_of(expr, scope)).collect::<Result<Vec<_>, _>>()?;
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
