//! `entry` blocks: types whose objects are items of a list that another type can claim as a whole.

use std::collections::{BTreeMap, BTreeSet};

use settle_syntax::{Block, Diagnostic, Diagnostics, Expr};
use settle_value::{Type, Value};

use super::pattern::Pattern;
use super::reader::{self, Reader};
use crate::documents::Node;
use crate::leaves::tree;
use crate::texts::{texts_in, texts_of};

#[derive(Debug)]
pub struct EntryRule {
    types: Pattern,
    pub(super) holder: String,
    /// The holder's argument.
    pub list: String,
    /// By an argument of the entry, the attribute of its holder that has the same value.
    link: BTreeMap<String, String>,
    /// The arguments whose values the entry's item has.
    key: Vec<String>,
    when: BTreeMap<String, String>,
}

/// What an entry and its holder have in common.
pub type Link = Vec<BTreeSet<String>>;

impl EntryRule {
    pub(super) fn read(block: &Block, mistakes: &mut Diagnostics) -> Option<EntryRule> {
        let types = mistakes.take(reader::pattern_label(block, "aws_route"));
        let names = ["holder", "list", "link", "key"];
        for missing in names.iter().filter(|name| block.body.attribute(name).is_none()) {
            let mistake = Diagnostic::error(format!("this `entry` block has no `{missing}`")).at(&block.header);
            mistakes.push(mistake.help("set `holder`, `list`, `link` and `key`"));
        }
        let mut body = Reader::new(&block.body, mistakes);
        let texts = |expr: &Expr| reader::entries(expr, reader::text);
        let (holder, list) = (body.argument("holder", reader::text), body.argument("list", reader::text));
        let (link, key) = (body.argument("link", texts), body.list("key", reader::text));
        let when = body.argument("when", texts).unwrap_or_default();
        body.finish();
        Some(EntryRule { types: types?, holder: holder?, list: list?, link: link?, key, when })
    }

    /// `None` if the rule is not about this object.
    pub fn link_of_entry(&self, resource_type: &str, entry: &Value) -> Option<Link> {
        let has = |(name, text): (&String, &String)| {
            let value = entry.get(name).and_then(|value| value.convert(&Type::String).ok());
            value.as_ref().and_then(Value::as_str) == Some(text)
        };
        (self.types.matches(resource_type) && self.when.iter().all(has)).then(|| link(entry, self.link.keys()))?
    }

    pub fn link_of_holder(&self, holder: &Value) -> Option<Link> {
        link(holder, self.link.values())
    }

    /// A test of whether a write of the holder takes an entry's item out of its list.
    pub fn removal(&self, before: &Value, after: &Value) -> Option<impl Fn(&Value) -> bool> {
        let (before, after) = (before.get(&self.list)?, after.get(&self.list)?);
        let (before, after) = (before != after && after.is_wholly_known()).then(|| (items(before), items(after)))?;
        Some(move |entry: &Value| {
            let texts = |name: &String| entry.get(name).map(texts_in).unwrap_or_default();
            // An item does not name its own holder, as a rule does that allows its own group.
            let holder: BTreeSet<String> = self.link.keys().flat_map(texts).collect();
            let mut key: BTreeSet<String> = self.key.iter().flat_map(texts).collect();
            key.extend(self.key.iter().filter(|name| entry.get(name).and_then(Value::as_bool) == Some(true)).cloned());
            if !key.is_subset(&holder) {
                key.retain(|text| !holder.contains(text));
            }
            // An API may merge items, so one can have more than the key, and several can have all of it.
            let count = |items: &[BTreeSet<String>]| items.iter().filter(|item| key.is_subset(item)).count();
            !key.is_empty() && count(&after) < count(&before)
        })
    }
}

fn link<'a>(object: &Value, names: impl Iterator<Item = &'a String>) -> Option<Link> {
    let values = names.map(|name| object.get(name).filter(|value| value.is_wholly_known()).map(texts_in));
    values.collect::<Option<Link>>().filter(|link| link.iter().any(|texts| !texts.is_empty()))
}

/// The texts of each item of a list, or of the outermost lists of a document.
fn items(list: &Value) -> Vec<BTreeSet<String>> {
    let (root, mut items) = (tree(list), Vec::new());
    let mut pending: Vec<&Node<'_>> = root.iter().collect();
    while let Some(node) = pending.pop() {
        match node {
            Node::Array(elements) => {
                items.extend(elements.iter().map(|item| texts_of(item).into_iter().chain(switches(item)).collect()))
            }
            Node::Object(members) => pending.extend(members.values()),
            Node::String(_) | Node::Word(_) => {}
        }
    }
    items
}

/// The names of an item's fields that are `true`.
fn switches(item: &Node<'_>) -> Vec<String> {
    let Node::Object(fields) = item else { return Vec::new() };
    fields
        .iter()
        .filter(|(_, it)| matches!(it, Node::Word(word) if word == "true"))
        .map(|(name, _)| name.clone())
        .collect()
}
