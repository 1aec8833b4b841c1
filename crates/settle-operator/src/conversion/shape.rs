//! As much of a version's OpenAPI schema as decides where a value fits.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::path::{Path, Step};

#[derive(Debug, Deserialize, PartialEq)]
#[serde(from = "Schema")]
pub enum Shape {
    Any,
    String,
    Integer,
    Number,
    Boolean,
    List(Box<Shape>),
    /// `others` is the shape of the keys that are not named, as in a map.
    Object {
        fields: Box<[(Box<str>, Shape)]>,
        others: Option<Box<Shape>>,
    },
}

impl Shape {
    pub fn field(&self, name: &str) -> Option<&Shape> {
        match self {
            Shape::Any => Some(self),
            Shape::Object { fields, others } => {
                fields.iter().find(|(known, _)| **known == *name).map(|(_, shape)| shape).or(others.as_deref())
            }
            _ => None,
        }
    }

    /// A block and a list of one block are the same place.
    pub fn at(&self, path: &Path) -> Option<&Shape> {
        path.steps().iter().try_fold(self, |shape, step| match (shape, step) {
            (Shape::List(item), Step::Key(name)) => item.field(name),
            (_, Step::Key(name)) => shape.field(name),
            (Shape::List(item), Step::Index(_)) => Some(&**item),
            (Shape::Any, _) | (Shape::Object { .. }, Step::Index(0)) => Some(shape),
            _ => None,
        })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.at(path).is_some()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Schema {
    #[serde(rename = "type", default)]
    ty: String,
    #[serde(default)]
    properties: BTreeMap<Box<str>, Shape>,
    items: Option<Box<Shape>>,
    additional_properties: Option<Additional>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields", default)]
    keeps_unknown: bool,
    #[serde(rename = "x-kubernetes-embedded-resource", default)]
    is_resource: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Additional {
    Allowed(bool),
    Shaped(Box<Shape>),
}

impl From<Schema> for Shape {
    fn from(schema: Schema) -> Self {
        match schema.ty.as_str() {
            "string" => Shape::String,
            "integer" => Shape::Integer,
            "number" => Shape::Number,
            "boolean" => Shape::Boolean,
            "array" => Shape::List(schema.items.unwrap_or_else(|| Box::new(Shape::Any))),
            "object" if !schema.is_resource => {
                let others = match schema.additional_properties {
                    Some(Additional::Shaped(shape)) => Some(shape),
                    Some(Additional::Allowed(true)) => Some(Box::new(Shape::Any)),
                    _ => schema.keeps_unknown.then(|| Box::new(Shape::Any)),
                };
                Shape::Object { fields: schema.properties.into_iter().collect(), others }
            }
            _ => Shape::Any,
        }
    }
}
