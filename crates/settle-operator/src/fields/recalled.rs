//! An object's state, put together again from its status, its connection Secret and its spec.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use settle_provider::Block;
use settle_value::{Marks, Step, Str, Value};

use super::decode::{absent, untyped};
use super::observe::longer_key;
use super::secrets::one_or_many;
use super::shape::{Field, Form, Shape};
use crate::naming::is_same_name;

pub struct Recollection<'a> {
    pub at_provider: &'a Json,
    pub connection_details: &'a BTreeMap<String, Vec<u8>>,
    /// It stands in for the sensitive arguments, and for those that a status has no field for.
    pub config: &'a Value,
    /// Whether a status can show this top-level argument.
    pub is_shown: &'a dyn Fn(&str) -> bool,
}

/// What does not fit the schema is left out, since a read follows.
pub fn recalled(block: &Block, known: &Recollection<'_>) -> Value {
    let value = known.value(Shape::Body(block), known.at_provider, Some(known.config), "attribute");
    value.map_children(|step, value| {
        let hidden = step.name().filter(|name| !(known.is_shown)(name) && value.length().unwrap_or(0) == 0);
        let given =
            hidden.and_then(|name| known.config.get(name)).filter(|_| value.is_null() || value.items().is_some());
        given.unwrap_or(value).clone()
    })
}

impl Recollection<'_> {
    fn value(&self, shape: Shape<'_>, json: &Json, given: Option<&Value>, key: &str) -> Value {
        let child = |element, step: Step, json| {
            let given = given.and_then(|given| given.children().find(|(other, _)| *other == step));
            self.value(element, json, given.map(|(_, given)| given), &longer_key(key, &step))
        };
        let collected = |items: Vec<(Str, Value)>, is_map: bool| match shape {
            Shape::Blocks(nested) => Some(nested.collect(items)),
            _ if is_map => Value::object(items).convert(&shape.ty()).ok(),
            _ => Value::tuple(items.into_iter().map(|(_, item)| item)).convert(&shape.ty()).ok(),
        };
        let items = one_or_many(json).iter().filter(|item| !item.is_null());
        let value = match shape.form() {
            _ if json.is_null() => None,
            Form::Primitive(_) | Form::Free => untyped(json, &shape.ty()),
            Form::Object(fields) => items.take(1).next().map(|object| {
                Value::object(fields.iter().map(|it| (it.argument.clone(), self.field(it, object, given, key))))
            }),
            Form::Map(element) => json.as_object().and_then(|entries| {
                let entry = |(name, json): (&String, _)| {
                    let name = Str::from(name.as_str());
                    (name.clone(), child(element, Step::Key(name), json))
                };
                collected(entries.iter().map(entry).collect(), true)
            }),
            Form::Lone(body) => {
                let key = longer_key(key, &Step::Index(0));
                collected(items.take(1).map(|it| (Str::default(), self.value(body, it, given, &key))).collect(), false)
            }
            Form::List(element) | Form::Set(element) => {
                let item = |(index, json)| (Str::default(), child(element, Step::Index(index), json));
                collected(items.enumerate().map(item).collect(), false)
            }
        };
        value.unwrap_or_else(|| absent(shape))
    }

    fn field(&self, field: &Field<'_>, object: &Json, given: Option<&Value>, key: &str) -> Value {
        let key = longer_key(key, &Step::Attribute(field.argument.clone()));
        let given = given.and_then(|given| given.get(field.argument));
        let mut entries = object.as_object().into_iter().flatten();
        match entries.find(|(name, _)| is_same_name(name, field.argument)) {
            _ if field.attribute.is_some_and(|attribute| attribute.write_only) => absent(field.shape),
            Some((_, json)) => self.value(field.shape, json, given, &key),
            None if field.is_secret() || given.is_some_and(Value::is_sensitive) => {
                let text = self.connection_details.get(&key).and_then(|bytes| str::from_utf8(bytes).ok());
                let published = text.and_then(|text| Value::string(text).convert(&field.shape.ty()).ok());
                let published = published.map(|value| value.with_marks(Marks::SENSITIVE));
                published.or_else(|| given.cloned()).unwrap_or_else(|| absent(field.shape))
            }
            None => absent(field.shape),
        }
    }
}
