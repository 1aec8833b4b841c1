//! `*SecretRef` fields: which Secrets a spec names.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use settle_provider::Block;

use super::shape::{Form, Shape};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SecretKeyRef {
    pub name: String,
    pub namespace: String,
    /// Empty for the whole Secret, which is how a sensitive map is given.
    #[serde(default)]
    pub key: String,
}

impl SecretKeyRef {
    /// The bytes at the key, or a whole Secret as a JSON object. An error goes on from the Secret's name.
    pub fn content(&self, data: &BTreeMap<String, Vec<u8>>) -> Result<Vec<u8>, String> {
        if !self.key.is_empty() {
            return data.get(&self.key).cloned().ok_or_else(|| format!("has no key `{}`", self.key));
        }
        let entries = data.iter().map(|(key, bytes)| Some((key, str::from_utf8(bytes).ok()?)));
        let object: Option<Json> = entries.collect();
        Ok(object.ok_or("has a value that is not UTF-8 text")?.to_string().into_bytes())
    }
}

/// Every `*SecretRef` in a spec's `forProvider` and `initProvider`, each once.
pub fn secret_refs(block: &Block, spec: &Json) -> Vec<SecretKeyRef> {
    let mut found = Vec::new();
    for part in ["forProvider", "initProvider"] {
        collect(Shape::Body(block), &spec[part], &mut found);
    }
    found.sort();
    found.dedup();
    found
}

fn collect(shape: Shape<'_>, json: &Json, found: &mut Vec<SecretKeyRef>) {
    if json.is_null() || matches!(shape, Shape::Typed(_)) {
        return;
    }
    match shape.form() {
        Form::Primitive(_) | Form::Free => {}
        Form::Object(fields) => {
            for field in fields {
                let (key, is_secret) = field.key_in(json);
                let given = &json[key];
                match is_secret {
                    true => found.extend(one_or_many(given).iter().filter_map(|it| SecretKeyRef::deserialize(it).ok())),
                    false => collect(field.shape, given, found),
                }
            }
        }
        Form::Map(element) => json.as_object().into_iter().flatten().for_each(|(_, it)| collect(element, it, found)),
        Form::List(element) | Form::Set(element) | Form::Lone(element) => {
            one_or_many(json).iter().for_each(|item| collect(element, item, found));
        }
    }
}

pub(crate) fn one_or_many(json: &Json) -> &[Json] {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice)
}
