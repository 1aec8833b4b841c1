//! Crossplane's `…Ref`, `…Refs` and `…Selector` fields: where a spec has them, and what they take from a target.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};
use settle_value::{Path, Step, Type};

use super::binding::Binding;
use super::definition::{Definition, KindName};
use super::dialect::{PARTS, Secrecy};
use super::layout::Layout;
use crate::fields::{self, one_or_many, written};
use crate::naming::{is_same_name, letters};

const EXTERNAL_NAME: &str = "external_name";

/// One field that takes its value from other objects.
#[derive(Debug)]
pub struct Pointer {
    /// `forProvider` or `initProvider`.
    pub part: &'static str,
    /// Within that part.
    pub path: Path,
    pub kind: KindName,
    pub is_list: bool,
    /// What the spec itself has in the field, as Crossplane leaves it after resolving.
    pub value: Option<Json>,
    pub named: Vec<Named>,
    pub selector: Option<Selector>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
    pub namespace: Option<String>,
    #[serde(default)]
    pub policy: Policy,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    pub match_labels: BTreeMap<String, String>,
    pub match_controller_ref: bool,
    pub namespace: Option<String>,
    pub policy: Policy,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    resolution: Option<String>,
    resolve: Option<String>,
}

impl Policy {
    pub fn is_optional(&self) -> bool {
        self.resolution.as_deref() == Some("Optional")
    }

    pub fn is_always(&self) -> bool {
        self.resolve.as_deref() == Some("Always")
    }
}

impl Pointer {
    /// As in `forProvider.vpcConfig.subnetIds`.
    pub fn field(&self) -> String {
        written(self.part, &self.path)
    }

    /// The selector, unless a `…Ref` has settled its choice.
    pub fn active_selector(&self) -> Option<&Selector> {
        self.selector.as_ref().filter(|selector| self.named.is_empty() || selector.policy.is_always())
    }

    pub fn is_always_resolved(&self) -> bool {
        let mut policies = self.named.iter().map(|it| &it.policy).chain(self.selector.iter().map(|it| &it.policy));
        policies.any(Policy::is_always)
    }
}

impl Definition {
    pub fn pointers(&self, spec: &Json) -> Result<Vec<Pointer>, String> {
        let mut found = Vec::new();
        for part in PARTS {
            gather(part, &self.for_provider, &spec[part], &Path::default(), &mut found)?;
        }
        Ok(found)
    }
}

fn gather(part: &'static str, layout: &Layout, json: &Json, at: &Path, found: &mut Vec<Pointer>) -> Result<(), String> {
    match json {
        _ if layout.fields().is_empty() => Ok(()),
        Json::Array(items) => {
            let mut items = items.iter().enumerate();
            items.try_for_each(|(index, item)| gather(part, layout, item, &at.join(Step::Index(index)), found))
        }
        Json::Object(entries) => entries.iter().filter(|it| !it.1.is_null()).try_for_each(|(key, json)| {
            let path = at.join(Step::Attribute(key.as_str().into()));
            match layout.field(key) {
                Layout::Pointer(_) => note(part, layout, entries, key, at, found)
                    .map_err(|cause| format!("`{}` {cause}", written(&format!("spec.{part}"), &path))),
                inner => gather(part, inner, json, &path, found),
            }
        }),
        _ => Ok(()),
    }
}

/// Adds the field `key` of `object` to the pointer that it belongs to.
fn note(
    part: &'static str,
    layout: &Layout,
    object: &Map<String, Json>,
    key: &str,
    at: &Path,
    found: &mut Vec<Pointer>,
) -> Result<(), String> {
    let (Layout::Pointer(Some(target)), Some(json)) = (layout.field(key), object.get(key)) else {
        return Err("is not understood, since the CRD does not name its target: give the value itself".to_owned());
    };
    let path = at.join(Step::Attribute(target.field.as_ref().into()));
    let is_set = |value: &&Json| !value.is_null() && *value != "" && !one_or_many(value).is_empty();
    let mut pointer = match found.iter().position(|it| it.part == part && it.path == path) {
        Some(position) => found.remove(position),
        None => Pointer {
            part,
            path,
            kind: target.kind.clone(),
            is_list: matches!(layout.field(&target.field), Layout::List(_)),
            value: object.get(&*target.field).filter(is_set).cloned(),
            named: Vec::new(),
            selector: None,
        },
    };
    let read = match key.ends_with("Selector") {
        true => Selector::deserialize(json).map(|selector| pointer.selector = Some(selector)),
        false => {
            one_or_many(json).iter().map(Named::deserialize).collect::<Result<_, _>>().map(|it| pointer.named = it)
        }
    };
    found.push(pointer);
    read.map_err(|error| format!("is not understood: {error}"))
}

impl Binding {
    /// The attribute of `target` that a pointer of this kind means, or none for its external name.
    pub fn meant_attribute(&self, pointer: &Pointer, target: &Binding) -> Option<String> {
        let names: Vec<&str> = pointer.path.0.iter().filter_map(|step| step.name().map(|name| &**name)).collect();
        let outline = names.join(".");
        if let Some((_, Some(known))) = self.rule.references.iter().find(|(path, _)| is_same_name(path, &outline)) {
            return Some(known.clone()).filter(|known| known != EXTERNAL_NAME);
        }
        let field = names.last()?;
        let has_ending = |ending: &str| {
            let singular = field.strip_suffix('s').unwrap_or(field);
            singular == ending || singular.ends_with(&fields::field_name(&format!("_{ending}")))
        };
        let ending = ["arn", "id", "name"].into_iter().find(|ending| has_ending(ending));
        let singular = letters(field.strip_suffix('s').filter(|_| ending.is_some()).unwrap_or(field));
        let attribute = |name: &str| {
            let mut attributes = target.block().attributes.iter();
            let (name, found) = attributes.find(|(other, _)| is_same_name(other, name))?;
            (matches!(found.ty, Type::String | Type::Number) && !found.sensitive).then(|| name.to_string())
        };
        attribute(&singular).or_else(|| attribute(ending?))
    }

    /// Whether the provider has the argument that a pointer fills.
    pub fn takes(&self, pointer: &Pointer) -> bool {
        let filled =
            pointer.path.0.iter().rev().filter_map(Step::name).fold(Json::from(""), |it, name| json!({&**name: it}));
        self.translated(&json!({pointer.part: filled}), Secrecy::Dropped).is_ok()
    }

    /// Whether an object of this kind shows what [`Binding::meant_attribute`] names.
    pub fn can_give(&self, attribute: &str) -> bool {
        let name = attribute.rsplit('/').next().and_then(|path| path.split(['.', '[']).next()).unwrap_or_default();
        self.shows(name) || self.name_argument.as_deref() == Some(name)
    }

    /// A value of an object of this kind, as [`Binding::meant_attribute`] names it.
    pub fn value_of(&self, attribute: Option<&str>, at_provider: &Json, external_name: Option<&str>) -> Option<Json> {
        let shown = |attribute: &str| {
            let found = fields::steps(attribute).ok()?.iter().try_fold(at_provider, |json, step| match step {
                Step::Index(index) => one_or_many(json).get(*index),
                Step::Attribute(name) | Step::Key(name) => {
                    let entries = one_or_many(json).first()?.as_object()?;
                    entries.iter().find(|(key, _)| is_same_name(key, name)).map(|(_, json)| json)
                }
            });
            found.filter(|json| !json.is_null() && *json != "").cloned()
        };
        match attribute {
            Some(attribute) if self.name_argument.as_deref() == Some(attribute) => {
                shown(attribute).or_else(|| Some(self.name_from(external_name?).into()))
            }
            Some(attribute) => match attribute.rsplit_once('/') {
                Some((before, attribute)) => Some(format!("{before}/{}", shown(attribute)?.as_str()?).into()),
                None => shown(attribute),
            },
            None if self.definition.is_own() => shown(self.name_argument.as_deref().unwrap_or("id")),
            None if self.name_argument.is_some() => external_name.map(Json::from),
            None => shown("id").or_else(|| external_name.map(Json::from)),
        }
    }
}
