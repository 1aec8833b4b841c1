//! The values that a double gives to the attributes that a provider would compute.

use std::hash::{DefaultHasher, Hash, Hasher};

use settle_config::Reading;
use settle_provider::{Attribute, Block};
use settle_value::{Path, Step, Type, Value, ValueError};

pub(crate) struct Maker<'a> {
    pub reading: Reading,
    /// Equal seeds give equal strings.
    pub seed: &'a str,
    /// Whether a computed attribute is still to be given a value.
    pub is_open: fn(&Attribute, &Value) -> bool,
    /// It is made unknown, and not made up.
    pub postpones: bool,
}

impl Maker<'_> {
    /// `object` with its open attributes from `given`, or else made up. What is given for a block counts for each.
    pub fn complete(
        &self,
        schema: &Block,
        object: &Value,
        given: Option<&Value>,
        at: &Path,
    ) -> Result<Value, ValueError> {
        let Some(fields) = object.entries() else { return Ok(object.clone()) };
        if self.reading == Reading::OpenTofu {
            given.iter().flat_map(|it| it.entries()).flatten().try_for_each(|(name, value)| {
                refuse_as_tofu(schema, name, object.get(name), value).map_err(|error| error.within(step(name)))
            })?;
        }
        let complete = |(name, field): (&settle_value::Str, &Value)| {
            let (given, at) = (given.and_then(|given| given.get(name)), at.join(step(name)));
            let value = match (schema.attributes.get(name), schema.inner(name)) {
                (Some(attribute), _) if attribute.computed && (self.is_open)(attribute, field) => {
                    self.computed(attribute, given, &at)
                }
                (_, Some((nesting, inner))) if nesting.is_single() => self.complete(inner, field, given, &at),
                (_, Some((_, inner))) => try_map_children(field, |position, object| {
                    // An element of a set is named by its value, which changes as it becomes known.
                    let at = if matches!(field.ty(), Type::Set(_)) { at.clone() } else { at.join(position) };
                    self.complete(inner, object, given, &at)
                }),
                _ => Ok(field.clone()),
            };
            Ok((name.clone(), value.map_err(|error| error.within(step(name)))?))
        };
        Ok(Value::object(fields.iter().map(complete).collect::<Result<Vec<_>, ValueError>>()?))
    }

    fn computed(&self, attribute: &Attribute, given: Option<&Value>, at: &Path) -> Result<Value, ValueError> {
        let is_collection = attribute.nested.as_ref().is_some_and(|(nesting, _)| !nesting.is_single());
        match given {
            _ if self.postpones => Ok(Value::unknown(attribute.ty.clone())),
            Some(given) if self.reading == Reading::OpenTofu => given.convert(&attribute.ty),
            // Terraform takes an object as the values of each element, of which there are none.
            Some(given) if !(is_collection && given.entries().is_some()) => self.filled(given, &attribute.ty, at),
            _ => Ok(self.of_type(&attribute.ty, at)),
        }
    }

    /// Converts, and makes up the attributes that objects lack.
    fn filled(&self, given: &Value, ty: &Type, at: &Path) -> Result<Value, ValueError> {
        let value = match (ty.attributes(), ty.element()) {
            (Some(attributes), _) if given.entries().is_some() => {
                let field = |(name, ty): (&settle_value::Str, &Type)| {
                    let at = at.join(step(name));
                    let value =
                        given.get(name).map_or_else(|| Ok(self.of_type(ty, &at)), |it| self.filled(it, ty, &at));
                    Ok((name.clone(), value.map_err(|error| error.within(step(name)))?))
                };
                Value::object(attributes.iter().map(field).collect::<Result<Vec<_>, ValueError>>()?)
            }
            (_, Some(element)) if element.attributes().is_some() => {
                let fill = |(position, item): (Step, &Value)| self.filled(item, element, &at.join(position));
                let items = given.children().map(fill).collect::<Result<Vec<_>, _>>()?;
                match given.entries() {
                    Some(entries) => Value::object(entries.keys().cloned().zip(items)),
                    None if given.items().is_some() => Value::tuple(items),
                    None => given.clone(),
                }
            }
            _ => given.clone(),
        };
        value.convert(ty)
    }

    fn of_type(&self, ty: &Type, at: &Path) -> Value {
        match ty {
            Type::Dynamic => Value::null(Type::Dynamic),
            Type::Bool => Value::bool(false),
            Type::Number => Value::number(0_i64),
            Type::String => Value::string(self.text(at)),
            Type::List(element) => Value::list((**element).clone(), []),
            Type::Set(element) => Value::set((**element).clone(), []),
            Type::Map(element) => Value::map::<&str>((**element).clone(), []),
            Type::Tuple(types) => Value::tuple(types.iter().map(|ty| self.of_type(ty, at))),
            Type::Object(object) => Value::object(
                object.attributes.iter().map(|(name, ty)| (name.clone(), self.of_type(ty, &at.join(step(name))))),
            ),
        }
    }

    /// Eight small letters, which most rules for names allow.
    fn text(&self, at: &Path) -> String {
        let mut hasher = DefaultHasher::new();
        (self.seed, at.to_string()).hash(&mut hasher);
        let mut random = fastrand::Rng::with_seed(hasher.finish());
        std::iter::repeat_with(|| random.lowercase()).take(8).collect()
    }
}

/// Terraform passes over what it cannot use.
fn refuse_as_tofu(schema: &Block, name: &str, configured: Option<&Value>, given: &Value) -> Result<(), ValueError> {
    let is_configured = configured.is_some_and(|value| !value.is_null());
    let fault = match (schema.attributes.get(name), schema.blocks.contains_key(name)) {
        (Some(attribute), _) if !attribute.computed => "the provider does not compute this",
        (Some(attribute), _) if attribute.optional && is_configured => "the configuration sets this",
        (None, false) => "there is no such attribute",
        (None, true) if given.entries().is_none() => "the values for a block are one object",
        (None, true) if !is_configured || configured.and_then(Value::length) == Some(0) => {
            "the configuration has no such block"
        }
        _ => return Ok(()),
    };
    Err(ValueError::new(fault))
}

fn step(name: &settle_value::Str) -> Step {
    Step::Attribute(name.clone())
}

fn try_map_children(
    value: &Value,
    change: impl Fn(Step, &Value) -> Result<Value, ValueError>,
) -> Result<Value, ValueError> {
    let changed = value.children().map(|(step, child)| change(step, child)).collect::<Result<Vec<_>, _>>()?;
    let mut changed = changed.into_iter();
    Ok(value.map_children(|_, child| changed.next().unwrap_or_else(|| child.clone())))
}
