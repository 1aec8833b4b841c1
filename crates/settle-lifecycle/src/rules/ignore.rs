//! `ignore_changes`: the configuration as if it asked for what the object already has. An empty path is `all`.

use std::collections::BTreeMap;

use settle_provider::Block;
use settle_value::{Data, Path, Step, Type, Value};

use super::without_attributes;

/// A configuration with prior values at the ignored paths.
pub fn in_config(ignored: &[Path], schema: &Block, prior: &Value, config: &Value) -> Value {
    without_attributes(schema, &in_plan(ignored, prior, config), |attribute| !attribute.is_configurable())
}

/// A planned value with prior values at the ignored paths. The legacy SDK may plan changes there regardless.
pub fn in_plan(ignored: &[Path], prior: &Value, planned: &Value) -> Value {
    ignored.iter().fold(planned.clone(), |value, path| keep_prior(&path.0, prior, &value))
}

pub fn keep_prior(path: &[Step], prior: &Value, wanted: &Value) -> Value {
    let Some((step, rest)) = path.split_first() else { return prior.clone() };
    match (step.name(), wanted.ty()) {
        // As in tofu, `.name` reaches only into an object: the key of a map is written `["key"]`.
        (Some(_), Type::Map(_)) if matches!(step, Step::Attribute(_)) => wanted.clone(),
        // One key of a map is ignored even where only one side has it.
        (Some(key), Type::Map(element)) if rest.is_empty() && wanted.is_known() && prior.ty() == wanted.ty() => {
            let mut entries = BTreeMap::from_iter(wanted.entries().cloned().unwrap_or_default());
            entries.remove(key);
            entries.extend(prior.get(key).map(|value| (key.clone(), value.clone())));
            if entries.is_empty() && wanted.is_null() {
                return wanted.clone();
            }
            Value::map((*element).clone(), entries).with_marks(wanted.marks())
        }
        _ if matches!(wanted.data(), Data::Set(_)) => wanted.clone(),
        _ => wanted.map_children(|position, child| match prior.child(step).filter(|_| position == *step) {
            Some(before) => keep_prior(rest, before, child),
            None => child.clone(),
        }),
    }
}
