//! `for` expressions, and the walk over a collection that they share with templates and dynamic blocks.

use std::collections::BTreeMap;

use settle_syntax::{Diagnostic, Expr, ForExpr, Span};
use settle_value::{Data, Marks, Str, Type, Value};

use crate::evaluate::{check_element_count, value_as, value_of};
use crate::failure::{Evaluated, Failure};
use crate::involved::brief;
use crate::{Bindings, Scope};

/// The keys and values of a collection, without its own marks. `None` while it is unknown.
pub fn elements(collection: &Value, span: &Span) -> Result<Option<Vec<(Value, Value)>>, Diagnostic> {
    let pairs = match collection.data() {
        Data::List(items) | Data::Tuple(items) => {
            items.iter().enumerate().map(|(index, item)| (Value::number(index), item.clone())).collect()
        }
        Data::Set(items) => items.iter().map(|item| (item.clone(), item.clone())).collect(),
        Data::Map(entries) | Data::Object(entries) => {
            entries.iter().map(|(key, value)| (Value::string(key.clone()), value.clone())).collect()
        }
        Data::Unknown(ty, _) if !ty.is_primitive() => return Ok(None),
        _ => {
            let found = if collection.is_null() { "null".to_owned() } else { format!("a {}", collection.ty()) };
            return Err(Diagnostic::error(format!("cannot loop over {found}"))
                .at(span)
                .help("give a list, set, map, tuple or object; use `[]` for none"));
        }
    };
    Ok(Some(pairs))
}

/// Runs `body` for each element with the loop's names bound. Returns whether the collection was known.
pub(crate) fn for_each_element(
    collection: &Value,
    span: &Span,
    (key_name, value_name): (&Option<Str>, &Str),
    outer: &dyn Scope,
    mut body: impl FnMut(&dyn Scope) -> Evaluated<()>,
) -> Evaluated<bool> {
    let Some(pairs) = elements(collection, span)? else { return Ok(false) };
    for (key, value) in pairs {
        let values = [(&**value_name, value), (key_name.as_deref().unwrap_or_default(), key)];
        body(&Bindings { outer, values: &values }).map_err(|failure| match collection.marks().is_empty() {
            true => failure.focused(None).within_loop(&values),
            false => without_values(&failure, span),
        })?;
    }
    Ok(true)
}

/// The elements of a marked collection are not marked themselves, so an error could quote one.
fn without_values(failure: &Failure, collection: &Span) -> Failure {
    let error = Diagnostic::error("this failed for an element of a sensitive value")
        .at(failure.span().unwrap_or(collection))
        .help("to see the cause, wrap the collection in `nonsensitive` for a moment");
    Failure::from(error).focused(Some(collection))
}

/// `element` evaluates the expression for each resulting value.
pub(crate) fn comprehend(
    expr: &ForExpr,
    scope: &dyn Scope,
    element: &dyn Fn(&Expr, &dyn Scope) -> Evaluated,
) -> Evaluated {
    let collection = value_of(&expr.collection, scope)?;
    let mut marks: Marks = collection.marks();
    let mut is_decided = true;
    let mut items = Vec::new();
    let mut groups: BTreeMap<Str, Vec<Value>> = BTreeMap::new();
    // Counted as they come, since the memory may not last until the result is checked.
    let mut count: u64 = 0;
    let mut next_element = |scope: &dyn Scope| {
        let value = element(&expr.value, scope)?;
        count = count.saturating_add(value.extent().elements).saturating_add(1);
        check_element_count(count, &expr.value.span).map(|()| value)
    };
    let names = (&expr.key_name, &expr.value_name);
    let is_known = for_each_element(&collection, &expr.collection.span, names, scope, |scope| {
        if let Some(condition) = &expr.condition {
            let condition = value_as(condition, &Type::Bool, "the condition", scope)?;
            marks |= condition.marks();
            is_decided &= condition.is_known();
            if condition.as_bool() != Some(true) {
                return Ok(());
            }
        }
        let Some(key_expr) = &expr.key else {
            items.push(next_element(scope)?);
            return Ok(());
        };
        let key = value_as(key_expr, &Type::String, "the key", scope)?;
        marks |= key.marks();
        let Some(name) = key.as_str() else {
            is_decided = false;
            return Ok(());
        };
        let group = groups.entry(name.into()).or_default();
        if !group.is_empty() && !expr.groups {
            return Err(Diagnostic::error(format!("two elements have the key {}", brief(&key)))
                .at(&key_expr.span)
                .help("make the keys unique, or put `...` after the value to group them")
                .into());
        }
        group.push(next_element(scope)?);
        Ok(())
    })?;
    let result = match &expr.key {
        _ if !is_known || !is_decided => Value::dynamic(),
        None => Value::tuple(items),
        Some(_) if expr.groups => Value::object(groups.into_iter().map(|(key, group)| (key, Value::tuple(group)))),
        Some(_) => Value::object(groups.into_iter().filter_map(|(key, mut group)| Some((key, group.pop()?)))),
    };
    Ok(result.with_marks(marks))
}
