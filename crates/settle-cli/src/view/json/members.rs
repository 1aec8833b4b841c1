//! Putting JSON objects together.

use serde_json::Value as Json;

/// An object of the members that have something to say.
pub fn sparse<const N: usize>(members: [(&str, Option<Json>); N]) -> Json {
    members.into_iter().filter_map(|(name, member)| Some((name, member?))).collect()
}

/// Nothing in place of an empty string, array or object.
pub fn unless_empty(json: impl Into<Json>) -> Option<Json> {
    Some(json.into()).filter(|json| match json {
        Json::String(text) => !text.is_empty(),
        Json::Array(items) => !items.is_empty(),
        Json::Object(members) => !members.is_empty(),
        _ => true,
    })
}

/// The members of two objects in one.
pub fn merged(mut first: Json, second: Json) -> Json {
    if let (Json::Object(members), Json::Object(more)) = (&mut first, second) {
        members.extend(more);
    }
    first
}
