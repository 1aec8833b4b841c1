//! The proposed new state: the configuration, with prior values wherever the provider decides.

use settle_provider::{Attribute, Block, Nesting};
use settle_value::{Data, Value};

use super::{map_fields, map_objects};

/// Neither value has marks. An unknown `prior` makes every computed attribute unknown, as a deferred read needs.
pub fn proposed(schema: &Block, prior: &Value, config: &Value) -> Value {
    if prior.is_null() {
        return config.clone();
    }
    map_fields(config, |name, configured| {
        let before = || prior.get(name).cloned().unwrap_or_else(|| Value::unknown(configured.ty()));
        match (schema.attributes.get(name), schema.inner(name)) {
            (Some(attribute), _) if attribute.computed && configured.is_null() => {
                Some(before()).filter(|before| !was_configured(attribute, before)).unwrap_or_else(|| configured.clone())
            }
            (_, Some((nesting, inner))) => proposed_nested(nesting, inner, &before(), configured),
            _ => configured.clone(),
        }
    })
}

fn proposed_nested(nesting: Nesting, schema: &Block, prior: &Value, config: &Value) -> Value {
    let mut unmatched: Vec<&Value> = prior.items().into_iter().flatten().collect();
    map_objects(nesting, config, |step, configured| {
        let before = match step {
            None => Some(prior.clone()),
            _ if nesting == Nesting::Set => {
                let found = unmatched.iter().position(|before| could_come_from(schema, before, configured));
                found.map(|position| unmatched.remove(position).clone())
            }
            _ if !prior.is_known() => Some(Value::unknown(configured.ty())),
            Some(step) => prior.child(&step).cloned(),
        };
        before.map_or_else(|| configured.clone(), |before| proposed(schema, &before, configured))
    })
}

/// Whether nested attributes hold a value that only a configuration can have given, which has now been removed.
fn was_configured(attribute: &Attribute, prior: &Value) -> bool {
    let has_given = |block: &Block, object: &Value| {
        let paths = block.paths_where(object, |inner| !inner.computed);
        paths.iter().any(|path| object.at(path).is_some_and(|value| !value.is_null()))
    };
    attribute.optional
        && attribute.nested.as_ref().is_some_and(|(nesting, block)| match nesting.is_single() {
            true => has_given(block, prior),
            false => prior.children().any(|(_, object)| has_given(block, object)),
        })
}

/// Elements of a set have no keys, so a prior one is matched by differing only where the provider decides.
fn could_come_from(schema: &Block, prior: &Value, config: &Value) -> bool {
    let (Some(before), Some(configured)) = (prior.entries(), config.entries()) else { return prior == config };
    before.iter().zip(configured.values()).all(|((name, before), configured)| {
        let is_left_open = configured.is_null() && schema.attributes.get(name).is_some_and(|it| it.computed);
        match schema.inner(name) {
            _ if before == configured => true,
            _ if matches!(before.data(), Data::Set(_)) => false,
            Some((nesting, inner)) if nesting.is_single() => could_come_from(inner, before, configured),
            Some((_, inner)) => before.children().all(|(step, object)| {
                configured.child(&step).is_some_and(|other| could_come_from(inner, object, other))
            }),
            None => is_left_open,
        }
    })
}
