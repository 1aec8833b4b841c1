//! Gives a value the shape that another version has for it.

use serde_json::{Map, Number, Value as Json};

use super::path::{Path, Step};
use super::shape::Shape;

/// The fields that have no place, with their values as they were.
pub type Leftovers = Vec<(Path, Json)>;

/// `None` if the value as a whole does not fit. Fields within it that do not are added to `left`.
pub fn fit(value: &Json, shape: &Shape, path: &Path, left: &mut Leftovers) -> Option<Json> {
    match (value, shape) {
        (Json::Null, _)
        | (_, Shape::Any)
        | (Json::String(_), Shape::String)
        | (Json::Number(_), Shape::Number)
        | (Json::Bool(_), Shape::Boolean) => Some(value.clone()),
        (Json::Object(fields), Shape::Object { .. }) => Some(fit_fields(fields, shape, path, left).into()),
        (Json::Object(_), Shape::List(item)) => Some(vec![fit(value, item, path, left)?].into()),
        (Json::Array(items), Shape::Object { .. }) => match &items[..] {
            [Json::Null] => Some(Map::new().into()),
            [only] => fit(only, shape, path, left),
            _ => None,
        },
        (Json::Array(items), Shape::List(shape)) => {
            let mut within = Leftovers::new();
            let fit_item = |(index, item)| fit(item, shape, &path.then(Step::Index(index)), &mut within);
            let items = items.iter().enumerate().map(fit_item).collect::<Option<Json>>()?;
            left.append(&mut within);
            Some(items)
        }
        (Json::Number(number), Shape::Integer) => number.is_i64().then(|| value.clone()),
        (Json::Number(_) | Json::Bool(_), Shape::String) => Some(value.to_string().into()),
        (Json::String(text), Shape::Boolean) => text.parse().ok().map(Json::Bool),
        (Json::String(text), Shape::Integer) => exactly::<i64>(text),
        (Json::String(text), Shape::Number) => exactly::<i64>(text).or_else(|| exactly::<f64>(text)),
        _ => None,
    }
}

/// The value in that shape, if all of it fits.
pub fn fit_whole(value: &Json, shape: &Shape) -> Option<Json> {
    let mut left = Leftovers::new();
    fit(value, shape, &Path::default(), &mut left).filter(|_| left.is_empty())
}

pub fn fit_fields(fields: &Map<String, Json>, shape: &Shape, path: &Path, left: &mut Leftovers) -> Map<String, Json> {
    let mut fitted = Map::new();
    for (name, value) in fields {
        let (path, place) = (path.then(Step::Key(name.clone())), shape.field(name));
        match place.and_then(|place| fit(value, place, &path, left)) {
            Some(value) => drop(fitted.insert(name.clone(), value)),
            None if value.is_null() || place.is_some_and(|_| is_absent_block(value)) => {}
            None => left.push((path, value.clone())),
        }
    }
    fitted
}

/// `[]` where a block is wanted, or the `[{}]` that upjet shows for a block that has since become a scalar.
fn is_absent_block(value: &Json) -> bool {
    match value.as_array().map(Vec::as_slice) {
        Some([]) => true,
        Some([Json::Object(only)]) => only.is_empty(),
        _ => false,
    }
}

/// Only a number that is written the same on the way back: `007` is not one.
fn exactly<T: std::str::FromStr + ToString>(text: &str) -> Option<Json> {
    text.parse::<T>().ok().filter(|number| number.to_string() == text)?;
    text.parse::<Number>().ok().map(Json::Number)
}
