//! A provider's object, parted into what a status may show and what goes into a Secret.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use settle_provider::Block;
use settle_value::{Data, Number, Step, Type, Value};

use super::shape::{Form, Shape};

const LONGEST_SECRET_KEY: usize = 253;

/// `status.atProvider`: no nulls, nothing that the schema or a mark calls sensitive, and nothing write-only.
pub fn observed(block: &Block, value: &Value) -> Json {
    shown(Shape::Body(block), value).unwrap_or_else(|| Json::Object(Default::default()))
}

pub(super) fn shown(shape: Shape<'_>, value: &Value) -> Option<Json> {
    if !value.marks().is_empty() {
        return None;
    }
    let form = shape.form();
    let element = match form {
        Form::Map(element) | Form::List(element) | Form::Set(element) => element,
        _ => Shape::Typed(&Type::Dynamic),
    };
    match (value.data(), form) {
        (Data::Null(_) | Data::Unknown(..), _) => None,
        (Data::Bool(value), _) => Some(Json::Bool(*value)),
        (Data::Number(number), _) => as_stored(number),
        (Data::String(text), _) => Some(Json::from(&**text)),
        (_, Form::Lone(body)) => Some(shown(body, value).into_iter().collect()),
        (_, Form::Object(fields)) => {
            let public = fields.iter().filter(|field| !field.is_secret());
            Some(public.filter_map(|it| Some((it.name(), shown(it.shape, value.get(it.argument)?)?))).collect())
        }
        (Data::Map(entries) | Data::Object(entries), _) => {
            Some(entries.iter().filter_map(|(key, value)| Some((&**key, shown(element, value)?))).collect())
        }
        (Data::List(items) | Data::Set(items) | Data::Tuple(items), _) => {
            Some(items.iter().filter_map(|item| shown(element, item)).collect())
        }
    }
}

/// The API server keeps an `int64` or a `float64`, and prints it as Go does. Numbers compare as text here, so any
/// other spelling would make a status differ from its stored copy at every pass.
fn as_stored(number: &Number) -> Option<Json> {
    if let Some(integer) = number.to_i64() {
        return Some(integer.into());
    }
    let text = match number.to_f64() {
        float if float.abs() >= 1e21 => format!("{float:e}").replace('e', "e+"),
        float if float.abs() >= 1e-6 => float.to_string(),
        0.0 => "0".into(),
        float => format!("{float:e}"),
    };
    text.parse().ok().map(Json::Number)
}

/// Each sensitive value, under keys such as `attribute.user.0.password`.
pub fn connection_details(block: &Block, value: &Value) -> BTreeMap<String, Vec<u8>> {
    let mut details = BTreeMap::new();
    gather(Shape::Body(block), value, "attribute", false, &mut details);
    details
}

fn gather(shape: Shape<'_>, value: &Value, key: &str, is_secret: bool, details: &mut BTreeMap<String, Vec<u8>>) {
    let is_secret = is_secret || value.is_sensitive();
    let element = match shape.form() {
        Form::Object(fields) => {
            for field in fields.iter().filter(|field| field.attribute.is_none_or(|it| !it.write_only)) {
                let Some(child) = value.get(field.argument) else { continue };
                let key = longer_key(key, &Step::Attribute(field.argument.clone()));
                gather(field.shape, child, &key, is_secret || field.is_secret(), details);
            }
            return;
        }
        Form::Lone(body) => return gather(body, value, &longer_key(key, &Step::Index(0)), is_secret, details),
        Form::Map(element) | Form::List(element) | Form::Set(element) => element,
        Form::Primitive(_) | Form::Free => shape,
    };
    if is_secret && let Some(text) = text_of(value) {
        details.insert(unused_key(key, details), text.into_bytes());
    }
    for (step, child) in value.children() {
        gather(element, child, &longer_key(key, &step), is_secret, details);
    }
}

pub(crate) fn text_of(value: &Value) -> Option<String> {
    match value.data() {
        Data::Bool(value) => Some(value.to_string()),
        Data::Number(number) => Some(number.to_string()),
        Data::String(text) => Some(text.to_string()),
        _ => None,
    }
}

/// A Secret's keys take only ASCII letters, digits and `-._`.
pub(super) fn longer_key(key: &str, step: &Step) -> String {
    match step {
        Step::Index(index) => format!("{key}.{index}"),
        Step::Attribute(name) | Step::Key(name) => {
            format!("{key}.{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_"))
        }
    }
}

/// Two keys of a map may have become one, by their characters or their length.
fn unused_key(key: &str, details: &BTreeMap<String, Vec<u8>>) -> String {
    let with = |suffix: &str| format!("{}{suffix}", &key[..key.len().min(LONGEST_SECRET_KEY - suffix.len())]);
    let mut candidates = std::iter::once(with("")).chain((2..).map(|count| with(&format!("-{count}"))));
    candidates.find(|candidate| !details.contains_key(candidate)).unwrap_or_default()
}
