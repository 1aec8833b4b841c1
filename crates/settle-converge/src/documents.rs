//! Whether two strings are the same JSON document, written differently.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Bounds the recursion. Deeper documents count as different, which only leaves a change in the plan.
const MAX_DEPTH: usize = 128;

/// Whether both are JSON objects or arrays that differ at most in spacing, key order and string escapes.
///
/// Numbers are compared as text, and a repeated key makes a document equal to nothing: readers disagree about both.
pub fn equal_documents(a: &str, b: &str) -> bool {
    document(a).is_some_and(|a| document(b) == Some(a))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Node<'a> {
    Object(BTreeMap<String, Node<'a>>),
    Array(Vec<Node<'a>>),
    String(String),
    /// A number, a bool or null, as written.
    Word(Cow<'a, str>),
}

pub(crate) fn document(text: &str) -> Option<Node<'_>> {
    node(serde_json::from_str(text).ok()?, 0).filter(|node| matches!(node, Node::Object(_) | Node::Array(_)))
}

fn node(raw: &RawValue, depth: usize) -> Option<Node<'_>> {
    let text = raw.get();
    match text.bytes().next()? {
        _ if depth > MAX_DEPTH => None,
        b'{' => {
            let members = serde_json::Deserializer::from_str(text).deserialize_map(DistinctMembers).ok()?;
            let members = members.into_iter().map(|(key, value)| Some((key, node(value, depth + 1)?)));
            members.collect::<Option<_>>().map(Node::Object)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            items.into_iter().map(|item| node(item, depth + 1)).collect::<Option<_>>().map(Node::Array)
        }
        b'"' => serde_json::from_str(text).ok().map(Node::String),
        _ => Some(Node::Word(text.into())),
    }
}

/// Reads an object, and fails on a repeated key where serde's maps would keep the last.
struct DistinctMembers;

impl<'de> Visitor<'de> for DistinctMembers {
    type Value = BTreeMap<String, &'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = BTreeMap::new();
        while let Some((key, value)) = map.next_entry()? {
            if members.insert(key, value).is_some() {
                return Err(A::Error::custom("repeated key"));
            }
        }
        Ok(members)
    }
}
