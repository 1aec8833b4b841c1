//! Which parts of a suggested configuration may be defaults, and what a provider's plans say about them.

use settle_provider::{Block, Nesting};
use settle_value::{Path, Str, Value};

use super::suggested::is_zero;
use super::{map_fields, map_objects};

/// How many different values of one argument are tried.
const MOST_VALUES: usize = 8;

/// An argument with one value, or blocks with nothing in them, in all blocks of a kind alike.
///
/// It has no positions, because the elements of a set change places when something is taken out of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    names: Vec<Str>,
    value: Value,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Optional,
    /// If it is not set, the provider keeps whatever the object has.
    Computed,
    /// Blocks or nested attributes in which nothing is set.
    Shell,
}

/// What is optional in `config`. Secrets are not tried, since a gap in the result would tell their value.
pub fn candidates(schema: &Block, config: &Value) -> Vec<Candidate> {
    let mut found = Vec::new();
    collect(schema, config, &[], &mut found);
    found
}

fn collect(schema: &Block, object: &Value, outer: &[Str], found: &mut Vec<Candidate>) {
    for (name, value) in object.entries().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let (attribute, names) = (schema.attributes.get(name), [outer, std::slice::from_ref(name)].concat());
        let is_optional = match schema.blocks.get(name) {
            Some(nested) => nested.min_items == 0 && *value != nested.collect(Vec::new()),
            None => attribute.is_some_and(|it| it.optional),
        };
        let kind = match schema.inner(name) {
            _ if attribute.is_some_and(|it| it.sensitive) => continue,
            Some((nesting, inner)) if objects(nesting, value).any(|object| !is_bare(inner, object)) => {
                objects(nesting, value).for_each(|object| collect(inner, object, &names, found));
                continue;
            }
            Some(_) => Kind::Shell,
            None if attribute.is_some_and(|it| it.computed) => Kind::Computed,
            None => Kind::Optional,
        };
        let candidate = Candidate { names, value: value.clone(), kind };
        // The values of a long list of blocks are mostly real settings, and each would be compared with all others.
        let alike = found.iter().filter(|it| it.names == candidate.names).count();
        if is_optional && (alike < MOST_VALUES || is_zero(value.clone())) && !found.contains(&candidate) {
            found.push(candidate);
        }
    }
}

pub fn without(schema: &Block, config: &Value, dropped: &[Candidate]) -> Value {
    without_below(schema, config, 0, &dropped.iter().collect::<Vec<_>>())
}

fn without_below(schema: &Block, object: &Value, depth: usize, dropped: &[&Candidate]) -> Value {
    map_fields(object, |name, field| {
        let here = dropped.iter().copied().filter(|it| &*it.names[depth] == name);
        let (own, deeper): (Vec<_>, Vec<_>) = here.partition(|it| it.names.len() == depth + 1);
        match (schema.attributes.get(name), schema.blocks.get(name), own.iter().any(|it| it.value == *field)) {
            (Some(attribute), _, true) => Value::null(attribute.ty.clone()),
            (_, Some(nested), true) => nested.collect(Vec::new()),
            _ => match schema.inner(name).filter(|_| !deeper.is_empty()) {
                Some((nesting, inner)) => {
                    map_objects(nesting, field, |_, it| without_below(inner, it, depth + 1, &deeper))
                }
                None => field.clone(),
            },
        }
    })
}

impl Candidate {
    /// Whether a new object would have what the `whole` configuration says here. `created` is its plan without this.
    ///
    /// The plan of the existing object cannot tell, as a provider keeps a computed value and may ignore any other.
    /// Where the provider plans no new object at all, only what is unset in effect can go.
    pub fn is_implied(&self, schema: &Block, whole: &Value, created: Option<&Value>) -> bool {
        let given = values_at(schema, whole, &self.names);
        let made = created.map(|created| values_at(schema, created, &self.names)).unwrap_or_default();
        let is_unset = match self.kind {
            Kind::Optional => is_empty(&self.value) || is_zero(self.value.clone()),
            Kind::Computed => is_empty(&self.value),
            // The object that a new one would get in its place may well have other values.
            Kind::Shell => given.iter().all(|it| is_blank(it)),
        };
        let is_default = self.kind != Kind::Shell && self.count(&made) >= self.count(&given);
        is_default || (is_unset && made.iter().all(|it| is_blank(it) || given.contains(it)))
    }

    /// Whether a plan has another known value in its place than the `expected` one.
    pub fn differs(&self, schema: &Block, expected: &Value, planned: &Value) -> bool {
        let [expected, planned] = [expected, planned].map(|it| values_at(schema, it, &self.names));
        planned.iter().all(|it| it.is_known()) && self.count(&planned) < self.count(&expected)
    }

    pub fn may_be_derived(&self) -> bool {
        self.kind == Kind::Computed && !self.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        is_empty(&self.value)
    }

    pub fn is_at(&self, path: &Path) -> bool {
        path.0.iter().filter_map(|step| step.name()).eq(&self.names)
    }

    fn count(&self, values: &[&Value]) -> usize {
        values.iter().filter(|value| ***value == self.value).count()
    }
}

fn objects(nesting: Nesting, value: &Value) -> impl Iterator<Item = &Value> {
    let many = value.children().filter(move |_| !nesting.is_single()).map(|(_, object)| object);
    many.chain(nesting.is_single().then_some(value))
}

fn values_at<'v>(schema: &Block, object: &'v Value, names: &[Str]) -> Vec<&'v Value> {
    let Some((name, rest)) = names.split_first() else { return Vec::new() };
    match (object.get(name), schema.inner(name)) {
        (field, _) if rest.is_empty() => field.into_iter().collect(),
        (Some(field), Some((nesting, inner))) => {
            objects(nesting, field).flat_map(|it| values_at(inner, it, rest)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether nothing is set in an object.
fn is_bare(schema: &Block, object: &Value) -> bool {
    object.entries().into_iter().flatten().all(|(name, field)| {
        field.is_null() || schema.blocks.get(name).is_some_and(|nested| *field == nested.collect(Vec::new()))
    })
}

fn is_empty(value: &Value) -> bool {
    value.as_str() == Some("") || value.length() == Some(0)
}

/// Whether it holds nothing but what is null, unknown, empty, zero or false.
fn is_blank(value: &Value) -> bool {
    match value.length() {
        Some(_) => value.children().all(|(_, child)| is_blank(child)),
        None => value.is_null() || !value.is_known() || is_empty(value) || is_zero(value.clone()),
    }
}

#[cfg(test)]
mod tests {
    use settle_provider::{Attribute, NestedBlock};
    use settle_value::Type;

    use super::*;

    #[test]
    fn a_value_goes_only_if_a_new_object_would_have_it_too() {
        let (unknown, null) = (Value::dynamic, || Value::null(Type::Dynamic));
        let (text, no_tags) =
            (|text: &str| Value::string(text), || Value::map(Type::String, Vec::<(Str, Value)>::new()));
        let cases = [
            // Computed, the object's value, that of a new one, and whether it can go.
            (false, text("a"), Some(text("a")), true),
            (false, text("a"), Some(null()), false),
            (false, text("a"), None, false),
            (false, Value::bool(false), Some(null()), true),
            (false, Value::bool(false), Some(Value::bool(true)), false),
            (true, text("a"), Some(text("a")), true),
            (true, text("a"), Some(unknown()), false),
            (true, Value::bool(false), Some(unknown()), false),
            (true, no_tags(), Some(unknown()), true),
            (true, no_tags(), None, true),
            (true, text(""), Some(text("a")), false),
        ];
        for (computed, given, made, expected) in cases {
            let schema = Block::of_attributes([("x", Attribute { computed, ..Attribute::optional(given.ty()) })]);
            let (whole, created) = (Value::object([("x", given)]), made.map(|made| Value::object([("x", made)])));
            let is_implied = candidates(&schema, &whole)[0].is_implied(&schema, &whole, created.as_ref());
            assert_eq!(is_implied, expected, "{computed} {whole} {created:?}");
        }
    }

    #[test]
    fn blocks_go_once_nothing_is_left_in_them_and_secrets_stay() {
        let block = Block::of_attributes([("on", Attribute::optional(Type::Bool))]);
        let nested = NestedBlock { nesting: Nesting::Set, block, min_items: 0, max_items: 0 };
        let secret = Attribute { sensitive: true, ..Attribute::optional(Type::Bool) };
        let schema = Block::new([("key".into(), secret)].into(), [("log".into(), nested.clone())].into());
        for on in [false, true] {
            let logs = nested.collect(vec![("".into(), Value::object([("on", Value::bool(on))]))]);
            let whole = Value::object([("key", Value::bool(false)), ("log", logs)]);
            let emptied = without(&schema, &whole, &candidates(&schema, &whole));
            let shells = candidates(&schema, &emptied);
            let rest = without(&schema, &emptied, &shells);

            assert_eq!(rest, Value::object([("key", Value::bool(false)), ("log", nested.collect(Vec::new()))]));
            assert_eq!(shells[0].is_implied(&schema, &whole, Some(&rest)), !on);
        }
    }
}
