//! Whether a provider's plan respects the configuration. Providers on the legacy SDK are not held to this.

use settle_provider::{Block, Nesting};
use settle_value::{Path, Step, Value};

/// The first path at which `planned` is neither what was configured, nor what was there, nor the provider's to decide.
pub fn first_violation(schema: &Block, prior: &Value, config: &Value, planned: &Value) -> Option<Path> {
    if planned.entries().is_none() {
        return Some(Path::default());
    }
    config.entries()?.iter().find_map(|(name, configured)| {
        let absent = Value::null(configured.ty());
        let (before, after) = (prior.get(name).unwrap_or(&absent), planned.get(name)?);
        let attribute = schema.attributes.get(name);
        let is_free = attribute.is_some_and(|it| it.write_only || (it.computed && configured.is_null()));
        let keeps_prior = after == before && !before.is_null() && !configured.is_null() && attribute.is_some();
        let inner = match schema.inner(name) {
            _ if is_free || keeps_prior || after == configured => None,
            _ if !configured.is_known() && !after.is_known() => None,
            Some((nesting, inner)) if configured.is_known() && !configured.is_null() => {
                nested_violation(nesting, inner, before, configured, after)
            }
            _ => Some(Path::default()),
        };
        inner.map(|path| path.within(Step::Attribute(name.clone())))
    })
}

fn nested_violation(nesting: Nesting, schema: &Block, prior: &Value, config: &Value, planned: &Value) -> Option<Path> {
    if nesting.is_single() {
        return first_violation(schema, prior, config, planned);
    }
    // Elements of a set cannot be paired up, and unknown ones may turn out equal.
    if nesting == Nesting::Set {
        let lengths = config.length().zip(planned.length());
        return lengths.is_some_and(|(configured, planned)| configured != planned).then(Path::default);
    }
    if config.length() != planned.length() {
        return Some(Path::default());
    }
    config.children().filter(|(_, configured)| configured.entries().is_some()).find_map(|(step, configured)| {
        let absent = Value::null(configured.ty());
        let (before, after) = (prior.child(&step).unwrap_or(&absent), planned.child(&step).unwrap_or(&absent));
        first_violation(schema, before, configured, after).map(|path| path.within(step))
    })
}
