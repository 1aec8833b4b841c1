//! The contract between engine and provider, as pure functions of a schema and values.

pub(crate) mod defaults;
pub(crate) mod ignore;
pub mod marks;
pub mod proposed;
pub(crate) mod suggested;
pub(crate) mod validity;

use settle_provider::{Block, Nesting};
use settle_value::{Step, Value};

/// Changes each object that `value` holds under `nesting`. Null and unknown values stay as they are.
fn map_objects(nesting: Nesting, value: &Value, mut change: impl FnMut(Option<Step>, &Value) -> Value) -> Value {
    match nesting.is_single() {
        true if value.entries().is_some() => change(None, value),
        true => value.clone(),
        false => value.map_children(|step, object| change(Some(step), object)),
    }
}

/// Changes the fields of an object, given the name of each.
fn map_fields(object: &Value, mut change: impl FnMut(&str, &Value) -> Value) -> Value {
    object.map_children(|step, field| change(step.name().map_or("", |name| name), field))
}

/// Nulls the attributes that pass `test`, however deep.
pub fn without_attributes(schema: &Block, value: &Value, test: fn(&settle_provider::Attribute) -> bool) -> Value {
    if !schema.has_attribute(test) {
        return value.clone();
    }
    map_fields(value, |name, field| match (schema.attributes.get(name), schema.inner(name)) {
        (Some(attribute), _) if test(attribute) => Value::null(attribute.ty.clone()),
        (_, Some((nesting, inner))) => map_objects(nesting, field, |_, object| without_attributes(inner, object, test)),
        _ => field.clone(),
    })
}

/// The legacy SDK returns null where there are no blocks, and the language expects an empty collection.
pub fn with_empty_blocks(schema: &Block, value: &Value) -> Value {
    if schema.blocks.is_empty() {
        return value.clone();
    }
    map_fields(value, |name, field| match schema.blocks.get(name) {
        Some(nested) if field.is_null() => nested.collect(Vec::new()),
        Some(nested) => map_objects(nested.nesting, field, |_, object| with_empty_blocks(&nested.block, object)),
        None => field.clone(),
    })
}
