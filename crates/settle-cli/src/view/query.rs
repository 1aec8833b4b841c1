//! What a query has found: a table for a person, or messages for a program.

use std::fmt::Write;

use serde_json::{Value as Json, json};
use settle_address::ResourceInstance;
use settle_engine::{Hit, Listing};
use settle_value::{Marks, Path, Step, Value};

use super::json::members::{sparse, unless_empty};
use super::json::plain;
use super::literal::printable;
use crate::message::Message;

/// A line for each object with its list, its identity and its name, and an empty line after each list.
pub fn table(listings: &[Listing]) -> String {
    let mut text = String::new();
    for Listing { address, hits, .. } in listings.iter().filter(|listing| !listing.hits.is_empty()) {
        let identities: Vec<String> = hits.iter().map(|hit| identity(&hit.found.identity)).collect();
        let width = identities.iter().map(|identity| identity.chars().count()).max().unwrap_or_default();
        for (hit, identity) in hits.iter().zip(identities) {
            let padding = " ".repeat(width - identity.chars().count());
            let _ = writeln!(text, "{address}   {identity}{padding}   {}", printable(&hit.found.display_name));
        }
        text.push('\n');
    }
    text
}

fn identity(identity: &Value) -> String {
    let parts = identity.entries().into_iter().flatten().map(|(name, part)| format!("{name}={}", bare(part)));
    printable(&parts.collect::<Vec<_>>().join(",")).into_owned()
}

fn bare(value: &Value) -> String {
    match (value.as_str(), value.items()) {
        _ if value.is_null() => "<null>".to_owned(),
        (Some(text), _) => text.to_owned(),
        (_, Some(items)) => format!("[{}]", items.iter().map(bare).collect::<Vec<_>>().join(",")),
        _ => value.to_string(),
    }
}

pub fn start(address: &ResourceInstance, config: &Value, shows_sensitive: bool) -> Message {
    let members =
        [("input_config", shown(config, shows_sensitive)), ("sensitive_attribute_paths", secret_paths(config))];
    message("list_start", "Starting query...", address, sparse(members))
}

pub fn messages(listing: &Listing, shows_sensitive: bool) -> impl Iterator<Item = Message> {
    let address = &listing.address;
    let found = listing.hits.iter().map(move |Hit { found, adoption }| {
        let members = [
            ("display_name", Some(json!(found.display_name))),
            ("identity", Some(plain(&found.identity))),
            ("identity_version", Some(json!(listing.identity_version()))),
            ("resource_object", shown(&found.value, shows_sensitive)),
            ("sensitive_attribute_paths", secret_paths(&found.value)),
            ("config", adoption.as_ref().map(|blocks| json!(blocks.resource.trim_end()))),
            ("import_config", adoption.as_ref().map(|blocks| json!(blocks.import.trim_end()))),
        ];
        message("list_resource_found", "Result found", address, sparse(members))
    });
    found.chain([message("list_complete", "List complete", address, json!({ "total": listing.hits.len() }))])
}

fn message(kind: &str, text: &str, address: &ResourceInstance, mut body: Json) -> Message {
    body["address"] = json!(address.to_string());
    body["resource_type"] = json!(&*address.resource.type_name);
    Message::new(kind, format!("{address}: {text}")).with(kind, body)
}

fn shown(object: &Value, shows_sensitive: bool) -> Option<Json> {
    let secret = if shows_sensitive { &[Marks::EPHEMERAL][..] } else { &[Marks::EPHEMERAL, Marks::SENSITIVE] };
    (!object.is_null()).then(|| without(secret, object))
}

/// With null for each part that has one of the marks.
fn without(marks: &[Marks], value: &Value) -> Json {
    match (value.items(), value.entries()) {
        _ if marks.iter().any(|mark| value.marks().contains(*mark)) => Json::Null,
        (Some(items), _) => items.iter().map(|item| without(marks, item)).collect(),
        (_, Some(entries)) => entries.iter().map(|(key, entry)| (&**key, without(marks, entry))).collect(),
        _ => plain(value),
    }
}

/// As in `.filter[0].values`.
fn secret_paths(object: &Value) -> Option<Json> {
    let spelt = |path: &Path| {
        let dot = if matches!(path.0.first(), Some(Step::Attribute(_))) { "." } else { "" };
        format!("{dot}{path}")
    };
    unless_empty(object.paths_marked(Marks::SENSITIVE).iter().map(spelt).collect::<Vec<_>>())
}
