//! JSON to the value that a body of HCL would evaluate to.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use settle_provider::Block;
use settle_syntax::did_you_mean;
use settle_value::json::from_untyped_json;
use settle_value::{Marks, Path, Step, Str, Type, Value, ValueError};

use super::field_name;
use super::path::written;
use super::secrets::{SecretKeyRef, one_or_many};
use super::shape::{Field, Form, Shape};

#[derive(Clone, Debug)]
pub struct Arguments {
    /// What came from a Secret is marked as sensitive.
    pub config: Value,
    /// What only `initProvider` sets.
    pub initial: Vec<Path>,
    /// `forProvider`, with what `initProvider` adds.
    pub given: Json,
}

/// A required argument that is missing is left for the provider to report: an object that is only observed needs none.
pub fn arguments(block: &Block, spec: &Json, secrets: &BTreeMap<SecretKeyRef, Vec<u8>>) -> Result<Arguments, String> {
    let shape = Shape::Body(block);
    let read = |part: &str, json: &Json| {
        let value = if json.is_null() { Ok(block.empty_value()) } else { Source::Spec(secrets).value(shape, json) };
        value.map_err(|error| format!("`{}` {}", written(&format!("spec.{part}"), &error.path), error.message))
    };
    let (lasting, first) = (&spec["forProvider"], &spec["initProvider"]);
    if first.is_null() {
        return Ok(Arguments { config: read("forProvider", lasting)?, initial: Vec::new(), given: lasting.clone() });
    }
    // Read alone first, so that a mistake is named in the part that holds it.
    read("initProvider", first)?;
    let mut merged = if lasting.is_null() { Json::Object(Default::default()) } else { lasting.clone() };
    let mut initial = Vec::new();
    fill(shape, &mut merged, first, Path::default(), &mut initial);
    Ok(Arguments { config: read("forProvider", &merged)?, initial, given: merged })
}

/// A credentials Secret's JSON as the provider's configuration. Its names are those of a `provider` block.
pub fn provider_arguments(block: &Block, json: &[u8]) -> Result<Value, String> {
    let json: Json = serde_json::from_slice(json).map_err(|error| format!("the credentials are not JSON: {error}"))?;
    if !json.is_object() {
        return Err("the credentials must be a JSON object of the provider's arguments".into());
    }
    let value = Source::Secret.value(Shape::Body(block), &json);
    value.map_err(|error| format!("in the credentials, `{}` {}", error.path, error.message))
}

/// Adds to `lasting` what only `first` has. Lists of objects merge by position; other lists and sets do not merge.
fn fill(shape: Shape<'_>, lasting: &mut Json, first: &Json, path: Path, initial: &mut Vec<Path>) {
    if first.is_null() {
        return;
    }
    if lasting.is_null() {
        *lasting = first.clone();
        return initial.push(path);
    }
    match (shape.form(), lasting) {
        (Form::Object(fields), lasting @ Json::Object(_)) => {
            for field in fields {
                let (name, is_secret) = field.key_in(first);
                let Some(given) = first.get(&name) else { continue };
                let shape = if is_secret { Shape::Typed(&Type::Dynamic) } else { field.shape };
                fill(shape, &mut lasting[name], given, path.join(Step::Attribute(field.argument.clone())), initial);
            }
        }
        (Form::Map(element), lasting @ Json::Object(_)) => {
            for (key, given) in first.as_object().into_iter().flatten() {
                fill(element, &mut lasting[key], given, path.join(Step::Key(key.as_str().into())), initial);
            }
        }
        (form @ (Form::List(element) | Form::Lone(element)), Json::Array(items)) if is_object(element) => {
            let given = one_or_many(first);
            items.resize(items.len().max(given.len()), Json::Null);
            for (index, (item, given)) in items.iter_mut().zip(given).enumerate() {
                let path = if matches!(form, Form::Lone(_)) { path.clone() } else { path.join(Step::Index(index)) };
                fill(element, item, given, path, initial);
            }
        }
        _ => {}
    }
}

pub(super) fn is_object(shape: Shape<'_>) -> bool {
    matches!(shape, Shape::Body(_) | Shape::Typed(Type::Object(_)))
}

/// Where the JSON is from. An error's path is into that JSON, and its message goes on from the field's name.
#[derive(Clone, Copy)]
enum Source<'a> {
    /// With the contents of the Secrets that it names.
    Spec(&'a BTreeMap<SecretKeyRef, Vec<u8>>),
    /// The provider's own names, with sensitive values in place.
    Secret,
}

impl Source<'_> {
    fn value(self, shape: Shape<'_>, json: &Json) -> Result<Value, ValueError> {
        match (shape.form(), json) {
            (_, Json::Null) => Ok(absent(shape)),
            (Form::Free, _) => untyped(json, &shape.ty()).ok_or_else(|| must_be(&format!("of type {}", shape.ty()))),
            (Form::Primitive(ty), _) => untyped(json, ty).ok_or_else(|| must_be(&format!("a {ty}"))),
            (Form::Object(fields), Json::Object(_)) => self.object(&fields, json),
            (Form::Map(element), Json::Object(entries)) => {
                let entries = entries.iter().map(|(key, json)| {
                    let key = Str::from(key.as_str());
                    Ok((key.clone(), self.element(element, json).map_err(|error| error.within(Step::Key(key)))?))
                });
                let entries = entries.collect::<Result<Vec<_>, ValueError>>()?;
                match shape {
                    Shape::Blocks(nested) => Ok(nested.collect(entries)),
                    _ => uniform(Value::object(entries), shape),
                }
            }
            (Form::Object(_) | Form::Map(_), _) => Err(must_be("an object")),
            (Form::List(element) | Form::Set(element) | Form::Lone(element), _) => self.sequence(shape, element, json),
        }
    }

    fn sequence(self, shape: Shape<'_>, element: Shape<'_>, json: &Json) -> Result<Value, ValueError> {
        let items = match json {
            Json::Array(items) => {
                let item = |(index, item)| self.element(element, item).map_err(|it| it.within(Step::Index(index)));
                items.iter().enumerate().map(item).collect::<Result<_, _>>()?
            }
            Json::Object(_) if is_object(element) => vec![self.value(element, json)?],
            _ => return Err(must_be("a list")),
        };
        let Shape::Blocks(nested) = shape else { return uniform(Value::tuple(items), shape) };
        let most = if nested.nesting.is_single() { 1 } else { nested.max_items };
        if most > 0 && items.len() > most {
            return Err(ValueError::new(format!("has {} items, and takes at most {most}", items.len())));
        }
        Ok(nested.collect(items.into_iter().map(|item| (Str::default(), item)).collect()))
    }

    /// Providers do not expect a null block.
    fn element(self, shape: Shape<'_>, json: &Json) -> Result<Value, ValueError> {
        if json.is_null() && is_object(shape) { Err(must_be("an object")) } else { self.value(shape, json) }
    }

    fn object(self, fields: &[Field<'_>], object: &Json) -> Result<Value, ValueError> {
        let (names, in_secrets): (Vec<String>, Vec<bool>) = fields.iter().map(|field| self.key(field, object)).unzip();
        let mut keys = object.as_object().into_iter().flat_map(|entries| entries.keys());
        if let Some(unknown) = keys.find(|key| !names.contains(key)) {
            let same = fields.iter().position(|field| field_name(field.argument) == field_name(unknown));
            let meant = same.map(|index| names[index].clone()).or_else(|| did_you_mean(unknown, &names));
            let hint = meant.map(|name| format!(": did you mean `{name}`?")).unwrap_or_default();
            let error = ValueError::new(format!("is not an argument{hint}"));
            return Err(error.within(Step::Attribute(unknown.as_str().into())));
        }
        let values = fields.iter().zip(&names).zip(in_secrets).map(|((field, name), is_secret)| {
            let value = match (object.get(name), self) {
                (None | Some(Json::Null), _) => Ok(absent(field.shape)),
                _ if !field.is_input() => Err(ValueError::new("cannot be set: the provider decides its value")),
                (Some(json), Source::Spec(secrets)) if is_secret => {
                    from_secrets(field.shape, json, secrets).map(|value| value.with_marks(Marks::SENSITIVE))
                }
                (Some(json), _) => self.value(field.shape, json),
            };
            Ok((field.argument.clone(), value.map_err(|error| error.within(Step::Attribute(name.as_str().into())))?))
        });
        Ok(Value::object(values.collect::<Result<Vec<_>, ValueError>>()?))
    }

    fn key(self, field: &Field<'_>, object: &Json) -> (String, bool) {
        match self {
            Source::Spec(_) => field.key_in(object),
            Source::Secret => (field.argument.to_string(), false),
        }
    }
}

/// A key holds a primitive as text, and anything else as JSON. A list may name one key for each item.
fn from_secrets(shape: Shape<'_>, json: &Json, secrets: &BTreeMap<SecretKeyRef, Vec<u8>>) -> Result<Value, ValueError> {
    let form = shape.form();
    if let (Form::List(element) | Form::Set(element), Json::Array(items)) = (&form, json) {
        let item = |(index, item)| from_secrets(*element, item, secrets).map_err(|it| it.within(Step::Index(index)));
        return uniform(Value::tuple(items.iter().enumerate().map(item).collect::<Result<Vec<_>, _>>()?), shape);
    }
    let reference = SecretKeyRef::deserialize(json)
        .ok()
        .filter(|reference| !reference.key.is_empty() || matches!(form, Form::Map(_)))
        .ok_or_else(|| must_be("a Secret's `name` and `namespace`, and a `key`"))?;
    let fault = |what: &str| {
        let SecretKeyRef { name, namespace, key } = &reference;
        let part = if key.is_empty() { String::new() } else { format!("the key `{key}` of ") };
        ValueError::new(format!("names {part}the Secret {namespace}/{name}, which {what}"))
    };
    let bytes = secrets.get(&reference).ok_or_else(|| fault("does not exist"))?;
    let text = str::from_utf8(bytes).map_err(|_| fault("is not UTF-8 text"))?;
    // The cause is dropped, since a path into the content would show its keys.
    let value = match shape {
        Shape::Typed(ty @ (Type::String | Type::Dynamic)) => Value::string(text).convert(ty).ok(),
        _ => serde_json::from_str(text).ok().and_then(|json| Source::Secret.value(shape, &json).ok()),
    };
    value.ok_or_else(|| fault(&format!("does not hold JSON of type {}", shape.ty())))
}

pub(super) fn absent(shape: Shape<'_>) -> Value {
    match shape {
        Shape::Blocks(nested) => nested.collect(Vec::new()),
        _ => Value::null(shape.ty()),
    }
}

pub(super) fn untyped(json: &Json, ty: &Type) -> Option<Value> {
    from_untyped_json(json).ok()?.convert(ty).ok()
}

fn uniform(items: Value, shape: Shape<'_>) -> Result<Value, ValueError> {
    items.convert(&shape.ty()).map_err(|_| ValueError::new("must hold items of one type"))
}

fn must_be(what: &str) -> ValueError {
    ValueError::new(format!("must be {what}"))
}
