//! Evaluates the arguments of a key provider or a method to JSON.

use serde_json::{Map, Value as Json};
use settle_lang::{Scope, evaluate};
use settle_syntax::{Diagnostic, Span};
use settle_value::{Type, Value, json};

use crate::declarations::Declaration;

/// The arguments that are in `schema`, without those that are null.
pub(crate) fn of(declaration: &Declaration, schema: &Type, scope: &dyn Scope) -> Result<Map<String, Json>, Diagnostic> {
    let mut values = Map::new();
    for (name, ty) in schema.attributes().into_iter().flatten() {
        let Some(expr) = declaration.arguments.get(name) else { continue };
        let value = known(evaluate(expr, scope)?, name, &expr.span)?;
        // The line of the argument may hold a secret.
        let json = convert(name, &value, ty).map_err(|error| error.at(&declaration.header))?;
        values.extend((!json.is_null()).then(|| (name.to_string(), json)));
    }
    Ok(values)
}

pub(crate) fn known(value: Value, name: &str, span: &Span) -> Result<Value, Diagnostic> {
    if !value.is_wholly_known() {
        return Err(Diagnostic::error(format!("`{name}` is not known before the state is read"))
            .at(span)
            .help("use a value that is the same in every run"));
    }
    Ok(value)
}

/// An object may leave out attributes, but may have no others.
fn convert(name: &str, value: &Value, ty: &Type) -> Result<Json, Diagnostic> {
    if let (Some(attributes), Some(entries)) = (ty.attributes(), value.entries()) {
        let fields = entries.iter().map(|(key, entry)| {
            let ty = attributes.get(key).ok_or_else(|| {
                let error = Diagnostic::error(format!("unexpected argument `{name}.{key}`"));
                error.suggest(key, attributes.keys(), "remove it")
            })?;
            Ok((key.to_string(), convert(&format!("{name}.{key}"), entry, ty)?))
        });
        return fields.collect();
    }
    let text = value.convert(ty).and_then(|value| json::encode(&value, ty)).ok();
    text.and_then(|text| serde_json::from_str(&text).ok()).ok_or_else(|| {
        Diagnostic::error(format!("`{name}` has the wrong type")).help(format!("give a value of type {ty}"))
    })
}
