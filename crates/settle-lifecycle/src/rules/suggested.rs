//! The configuration to suggest for an existing object.

use settle_provider::{Attribute, Block};
use settle_value::{Path, Step, Value};

use super::{map_fields, map_objects};

/// An object's value with null for each attribute that is not worth writing, and without deprecated blocks.
pub fn arguments(schema: &Block, value: &Value) -> Value {
    map_fields(value, |name, field| match (schema.attributes.get(name), schema.blocks.get(name), schema.inner(name)) {
        (Some(attribute), ..) if !is_worth_writing(name, attribute, field) => Value::null(attribute.ty.clone()),
        // A deprecated block tends to claim what other resources manage now, as `inline_policy` does.
        (_, Some(nested), _) if nested.block.deprecated && nested.min_items == 0 => nested.collect(Vec::new()),
        (_, Some(nested), _) => map_objects(nested.nesting, field, |_, block| arguments(&nested.block, block)),
        (.., Some((nesting, inner))) => map_objects(nesting, field, |_, object| nested_arguments(inner, object)),
        _ => field.clone(),
    })
}

/// The legacy SDK offers `id` as an argument, and reports what is not set as an empty string.
fn is_worth_writing(name: &str, attribute: &Attribute, value: &Value) -> bool {
    let is_own_id = name == "id" && attribute.computed;
    attribute.required || (attribute.optional && !attribute.deprecated && value.as_str() != Some("") && !is_own_id)
}

/// The legacy SDK has no nested attributes, so here an empty string means what it says.
fn nested_arguments(schema: &Block, object: &Value) -> Value {
    super::without_attributes(schema, object, |it| !it.required && (!it.optional || it.deprecated))
}

/// The next configuration to try, after a provider has refused the arguments at `refused`.
///
/// The legacy SDK reports what is not set as zero, and fills in both of two arguments that exclude each other. Only
/// those two kinds are left out: the plan would change the object for want of any other.
pub fn without_refused(schema: &Block, config: &Value, refused: &[Path]) -> Option<Value> {
    let is_set = |path: &&Path| refused.contains(path) && config.at(path).is_some_and(|value| !value.is_null());
    let optional = schema.paths_where(config, |attribute| attribute.optional);
    let zeros: Vec<&Path> = optional.iter().filter(is_set).filter(|it| config.at(it).is_some_and(is_zero)).collect();
    if !zeros.is_empty() {
        return Some(zeros.into_iter().fold(config.clone(), |config, path| with_null_at(&config, &path.0)));
    }
    // Of `name` and `name_prefix`, or of a zone and its id, the longer name goes.
    let computed = schema.paths_where(config, |attribute| attribute.optional && attribute.computed);
    computed.iter().filter(is_set).max().map(|path| with_null_at(config, &path.0))
}

pub(super) fn is_zero(value: Value) -> bool {
    value.as_bool() == Some(false) || value.as_number().is_some_and(|it| it.is_zero()) || value.length() == Some(0)
}

fn with_null_at(value: &Value, path: &[Step]) -> Value {
    let Some((first, rest)) = path.split_first() else { return Value::null(value.ty()) };
    value.map_children(|step, child| if step == *first { with_null_at(child, rest) } else { child.clone() })
}

#[cfg(test)]
mod tests {
    use settle_value::Type;

    use super::*;

    #[test]
    fn only_zeros_and_computed_arguments_give_way_to_a_refusal() {
        let filled_in = || Attribute { computed: true, ..Attribute::optional(Type::String) };
        let schema = Block::of_attributes([
            ("index", Attribute::optional(Type::Number)),
            ("size", Attribute::optional(Type::Number)),
            ("zone", filled_in()),
            ("zone_id", filled_in()),
        ]);
        let values = [Value::number(0_u64), Value::number(7_u64), Value::string("a"), Value::string("a1")];
        let config = Value::object(schema.attributes.keys().cloned().zip(values));
        let next = |refused: &[&str]| {
            let refused: Vec<Path> = refused.iter().map(|name| Path::attribute(*name)).collect();
            let next = without_refused(&schema, &config, &refused)?;
            Some(next.children().filter(|(_, it)| it.is_null()).map(|(step, _)| Path(vec![step]).to_string()).collect())
        };
        assert_eq!(next(&["index", "zone", "zone_id"]), Some("index".to_owned()));
        assert_eq!(next(&["zone", "zone_id"]), Some("zone_id".to_owned()));
        assert_eq!(next(&["size"]), None);
    }
}
