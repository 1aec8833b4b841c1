//! Attributes, indexes and splats.

use settle_syntax::{Accessor, AccessorKind, Diagnostic, Span};
use settle_value::{Data, Refinement, Type, Value};

use crate::Scope;
use crate::evaluate::{required, value_of};
use crate::failure::{Evaluated, Failure};
use crate::involved::brief;

pub(crate) fn follow(value: Value, accessors: &[Accessor], scope: &dyn Scope) -> Evaluated {
    accessors.iter().try_fold(value, |value, Accessor { kind, span }| {
        let reached = match kind {
            AccessorKind::Attribute(name) => attribute(&value, name, span),
            AccessorKind::Index(key) => index(&value, &value_of(key, scope)?, span),
            AccessorKind::Splat(each) => splat(&value, each, span, scope),
        };
        // A hint would name a key of the secret, or tell its length.
        let is_secret = !value.marks().is_empty();
        let reached = reached.map_err(|failure| if is_secret { failure.without_elaboration() } else { failure })?;
        Ok(reached.with_marks(value.marks()))
    })
}

fn on_null(span: &Span) -> Failure {
    Diagnostic::error("cannot reach into a null value")
        .label(span, "the value before this is null")
        .help("test for null first, or give a fallback with `try`")
        .into()
}

fn missing_name(value: &Value, name: &str, span: &Span) -> Failure {
    const NEXT_STEP: &str = "check the name, or give a fallback with `try`";
    let error = Diagnostic::error(format!("there is no attribute or key named `{name}`")).at(span).help(NEXT_STEP);
    let (value, name) = (value.clone(), name.to_owned());
    Failure::elaborated(error, move |error| match value.entries() {
        Some(entries) => error.suggest(&name, entries.keys(), NEXT_STEP),
        None => error.suggest(&name, value.ty().attributes().into_iter().flat_map(|types| types.keys()), NEXT_STEP),
    })
}

fn attribute(value: &Value, name: &str, span: &Span) -> Evaluated {
    let missing = || missing_name(value, name, span);
    match value.data() {
        Data::Null(_) => Err(on_null(span)),
        Data::Map(entries) | Data::Object(entries) => entries.get(name).cloned().ok_or_else(missing),
        Data::Unknown(Type::Dynamic, _) => Ok(Value::dynamic()),
        Data::Unknown(Type::Map(element), _) => Ok(Value::unknown((**element).clone())),
        Data::Unknown(Type::Object(object), _) => {
            object.attributes.get(name).cloned().map(Value::unknown).ok_or_else(missing)
        }
        _ => {
            let ty = value.ty();
            let help = match ty.is_primitive() {
                true => format!("remove `.{name}`"),
                false => format!("pick one element first, as in `[0].{name}`, or take it from all with `[*].{name}`"),
            };
            Err(Diagnostic::error(format!("a value of type {ty} has no attributes")).at(span).help(help).into())
        }
    }
}

fn index(value: &Value, key: &Value, span: &Span) -> Evaluated {
    if value.is_null() {
        return Err(on_null(span));
    }
    let element = match value.data() {
        _ if matches!(key.data(), Data::Unknown(Type::Dynamic, _)) => return Ok(Value::dynamic()),
        Data::Unknown(Type::Dynamic, _) if !key.is_null() => Value::dynamic(),
        Data::Unknown(Type::Object(_), _) => required(key, &Type::String, "the key", span).map(|_| Value::dynamic())?,
        Data::Map(_) | Data::Object(_) | Data::Unknown(Type::Map(_) | Type::Dynamic, _) => {
            named_element(value, &required(key, &Type::String, "the key", span)?, span)?
        }
        Data::List(_) | Data::Tuple(_) | Data::Unknown(Type::List(_) | Type::Tuple(_), _) => {
            numbered_element(value, &required(key, &Type::Number, "the index", span)?, span)?
        }
        _ => {
            let is_set = matches!(value.ty(), Type::Set(_));
            return Err(Diagnostic::error(format!("a value of type {} cannot be indexed", value.ty()))
                .at(span)
                .help(if is_set { "a set has no order: use `for`, `one` or `tolist`" } else { "remove the index" })
                .into());
        }
    };
    // In tofu a sensitive key does not make an object's attribute sensitive, and outputs rely on that.
    let takes_marks = key.is_known()
        && matches!(value.data(), Data::Map(_) | Data::List(_) | Data::Tuple(_) | Data::Unknown(Type::Tuple(_), _));
    Ok(if takes_marks { element.with_marks(key.marks()) } else { element })
}

fn any_element(collection: &Value) -> Value {
    match collection.data() {
        Data::Object(_) | Data::Tuple(_) => Value::dynamic(),
        _ => Value::unknown(collection.ty().element().cloned().unwrap_or(Type::Dynamic)),
    }
}

fn named_element(value: &Value, key: &Value, span: &Span) -> Evaluated {
    let Some(name) = key.as_str() else { return Ok(any_element(value)) };
    attribute(value, name, span).map_err(|error| {
        if key.marks().is_empty() {
            return error;
        }
        Diagnostic::error("there is no element with this sensitive key")
            .at(span)
            .help("give a fallback with `try`")
            .into()
    })
}

fn numbered_element(value: &Value, key: &Value, span: &Span) -> Evaluated {
    let Some(number) = key.as_number() else { return Ok(any_element(value)) };
    let position = number.to_i64().and_then(|position| usize::try_from(position).ok());
    let (found, length) = match value.data() {
        Data::Unknown(Type::Tuple(types), _) => {
            (position.and_then(|position| types.get(position)).cloned().map(Value::unknown), types.len())
        }
        Data::List(items) | Data::Tuple(items) => {
            (position.and_then(|position| items.get(position)).cloned(), items.len())
        }
        _ => return Ok(any_element(value)),
    };
    found.ok_or_else(|| {
        let error = Diagnostic::error(format!("there is no element at index {}", brief(key)))
            .at(span)
            .help("use a whole number from 0 to one less than the length, or give a fallback with `try`");
        Failure::elaborated(error, move |mut error| {
            error.labels[0].1 = format!("the collection has {length} element(s)");
            error
        })
    })
}

fn splat(value: &Value, each: &[Accessor], span: &Span, scope: &dyn Scope) -> Evaluated {
    let of = |item: Value| follow(item, each, scope);
    let type_of = |ty: &Type| of(Value::unknown(ty.clone())).map(|result| result.ty());
    let all = |items: &[Value]| items.iter().cloned().map(of).collect::<Result<Vec<_>, _>>();
    match value.data() {
        Data::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => Err(on_null(span)),
        Data::Null(_) => Ok(Value::tuple([])),
        Data::Tuple(items) => Ok(Value::tuple(all(items)?)),
        Data::List(items) | Data::Set(items) => {
            let results = all(items)?;
            let element = match results.first() {
                Some(first) => first.ty(),
                None => type_of(value.ty().element().unwrap_or(&Type::Dynamic))?,
            };
            let is_uniform = results.iter().all(|result| result.ty() == element);
            Ok(if is_uniform { Value::list(element, results) } else { Value::tuple(results) })
        }
        Data::Unknown(Type::List(element) | Type::Set(element), _) => {
            Ok(Value::refined(Type::list(type_of(element)?), Refinement { not_null: true, ..value.range() }))
        }
        Data::Unknown(Type::Tuple(types), _) => {
            Ok(Value::unknown_not_null(Type::Tuple(types.iter().map(type_of).collect::<Result<_, _>>()?)))
        }
        // It may yet be null, and the result empty.
        Data::Unknown(..) if !value.range().not_null => of(value.clone()).map(|_| Value::dynamic()),
        _ => Ok(Value::tuple([of(value.clone())?])),
    }
}
