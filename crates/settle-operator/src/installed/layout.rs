//! The fields that a CRD gives `forProvider` or `atProvider`, and their forms.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::definition::KindName;
use crate::fields::one_or_many;
use crate::fields::shape::SECRET_SUFFIX;
use crate::naming::is_same_name;

/// The parts of an OpenAPI schema that matter here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Schema<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    #[serde(borrow)]
    pub description: Cow<'a, str>,
    #[serde(borrow)]
    pub properties: BTreeMap<Box<str>, Schema<'a>>,
    items: Option<Box<Schema<'a>>>,
    /// A schema, or a bool.
    #[serde(borrow)]
    additional_properties: Option<&'a RawValue>,
}

#[derive(Debug)]
pub(super) enum Layout {
    Free,
    Text,
    Number,
    Bool,
    List(Box<Layout>),
    Map(Box<Layout>),
    Object(Box<[(Box<str>, Layout)]>),
    /// A `…Ref`, `…Refs` or `…Selector`, with its target if the CRD names that.
    Pointer(Option<Box<Target>>),
}

#[derive(Debug)]
pub(super) struct Target {
    pub kind: KindName,
    /// The field beside it that gets the value.
    pub field: Box<str>,
}

impl Layout {
    /// `group_of` gives the group for a first label, or without one that of this CRD.
    pub fn of(schema: &Schema<'_>, group_of: &dyn Fn(Option<&str>) -> String) -> Layout {
        let policy = schema.items.as_deref().unwrap_or(schema).properties.get("policy");
        if policy.is_some_and(|policy| policy.properties.contains_key("resolution")) {
            return Layout::Pointer(Target::described(&schema.description, group_of).map(Box::new));
        }
        let element = schema.additional_properties.and_then(|raw| serde_json::from_str(raw.get()).ok());
        match (&*schema.r#type, &schema.items, element) {
            ("string", ..) => Layout::Text,
            ("number" | "integer", ..) => Layout::Number,
            ("boolean", ..) => Layout::Bool,
            ("array", Some(item), _) => Layout::List(Box::new(Layout::of(item, group_of))),
            ("object", _, Some(element)) => Layout::Map(Box::new(Layout::of(&element, group_of))),
            ("object", ..) => {
                Layout::Object(schema.properties.iter().map(|it| (it.0.clone(), Layout::of(it.1, group_of))).collect())
            }
            _ => Layout::Free,
        }
    }

    /// Those of the object, or of each object of the list.
    pub fn fields(&self) -> &[(Box<str>, Layout)] {
        match self {
            Layout::Object(fields) => fields,
            Layout::List(item) => item.fields(),
            _ => &[],
        }
    }

    pub fn field(&self, name: &str) -> &Layout {
        self.fields().iter().find(|(key, _)| **key == *name).map_or(&Layout::Free, |(_, layout)| layout)
    }

    /// The names of the fields that stand for the provider's attributes.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        let values = self.fields().iter().filter(|(_, layout)| !matches!(layout, Layout::Pointer(_)));
        values.map(|(name, _)| name.strip_suffix(SECRET_SUFFIX).unwrap_or(name))
    }

    pub fn has(&self, attribute: &str) -> bool {
        self.attributes().any(|name| is_same_name(name, attribute))
    }

    pub fn points_to(&self, kind: &str) -> bool {
        match self {
            Layout::Pointer(target) => target.as_ref().is_some_and(|target| *target.kind == *kind),
            _ => self.fields().iter().any(|(_, layout)| layout.points_to(kind)),
        }
    }

    /// `json` in these forms, without what has no place. The API server refuses a whole status for one wrong type.
    pub fn fitted(&self, json: &Json) -> Option<Json> {
        match (self, json) {
            (Layout::Free, _)
            | (Layout::Text, Json::String(_))
            | (Layout::Number, Json::Number(_))
            | (Layout::Bool, Json::Bool(_)) => Some(json.clone()),
            (Layout::Text, Json::Number(_) | Json::Bool(_)) => Some(json.to_string().into()),
            (Layout::Number, Json::String(text)) => text.parse().ok().map(Json::Number),
            (Layout::Bool, Json::String(text)) => text.parse().ok().map(Json::Bool),
            (Layout::List(item), _) => {
                let items: Vec<Json> = one_or_many(json).iter().filter_map(|it| item.fitted(it)).collect();
                (!items.is_empty()).then_some(Json::Array(items))
            }
            (Layout::Map(element), Json::Object(entries)) => {
                Some(entries.iter().filter_map(|(key, it)| Some((key, element.fitted(it)?))).collect())
            }
            (Layout::Object(_), Json::Array(items)) => self.fitted(items.first()?),
            (Layout::Object(fields), Json::Object(entries)) => {
                let entry = |(key, json): (&String, _)| {
                    let (name, layout) = fields.iter().find(|(name, _)| is_same_name(name, key))?;
                    Some((&**name, layout.fitted(json)?))
                };
                Some(entries.iter().filter_map(entry).collect())
            }
            _ => None,
        }
    }
}

impl Target {
    /// From "Selector for a VPC in ec2 to populate vpcId.", or "Reference to a Cluster to populate clusterName."
    fn described(description: &str, group_of: &dyn Fn(Option<&str>) -> String) -> Option<Target> {
        let words: Vec<&str> = description.split_whitespace().collect();
        let (before, after) = words.split_at(words.windows(2).position(|pair| pair == ["to", "populate"])?);
        let (kind, label) = match before {
            [.., kind, "in", label] => (kind, Some(*label)),
            _ => (before.last()?, None),
        };
        let field = after.get(2)?.trim_end_matches('.').into();
        Some(Target { kind: format!("{kind}.{}", group_of(label)).into(), field })
    }
}
