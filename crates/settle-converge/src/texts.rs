//! The strings and numbers within a value, inside its JSON documents too.

use std::collections::BTreeSet;

use settle_value::Value;

use crate::documents::Node;
use crate::leaves::tree;

/// Without the empty string and what is unknown.
pub fn texts_in(value: &Value) -> BTreeSet<String> {
    tree(value).as_ref().map(texts_of).unwrap_or_default()
}

pub(crate) fn texts_of(node: &Node<'_>) -> BTreeSet<String> {
    let (mut texts, mut pending) = (BTreeSet::new(), vec![node]);
    while let Some(node) = pending.pop() {
        match node {
            Node::Object(members) => pending.extend(members.values()),
            Node::Array(items) => pending.extend(items),
            Node::String(text) if !text.is_empty() => drop(texts.insert(text.clone())),
            Node::Word(word) if !matches!(&**word, "null" | "true" | "false") => drop(texts.insert(word.to_string())),
            Node::String(_) | Node::Word(_) => {}
        }
    }
    texts
}

/// Whether a text has a name as a whole, and not as a part of a longer one.
pub fn mentions(text: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name))
}
