//! The smallest parts at which a remote value differs from the wanted one, inside JSON documents too.

use std::borrow::Cow;
use std::collections::BTreeSet;

use settle_value::{Data, Path, Value};
use sha2::{Digest, Sha256};

use crate::documents::{Node, document};

/// Both parts are digests, since the keys of a document can be as secret as its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub name: String,
    pub remote: String,
    /// It is one number, word or line, so nothing else can hide in it.
    pub is_atom: bool,
}

/// The leaves within `paths`. A list that has only been reordered is one leaf, whose digest leaves the order out.
pub fn differing_leaves(remote: &Value, wanted: &Value, paths: &[Path]) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    // The paths into a reordered list change with its order, so each attribute is compared from the top.
    for step in paths.iter().filter_map(|path| path.0.first()).collect::<BTreeSet<_>>() {
        let (name, before) = (Path(vec![step.clone()]).to_string(), leaves.len());
        let (remote, wanted) = (remote.child(step), wanted.child(step));
        let wanted = wanted.map(|wanted| decided(wanted, remote));
        let (remote, wanted) = (remote.and_then(tree), wanted.as_ref().and_then(tree));
        collect(&name, remote.as_ref(), wanted.as_ref(), &mut leaves);
        if leaves.len() == before {
            // Only the spelling of a document differs.
            leaves.push(leaf(&name, remote.as_ref()));
        }
    }
    leaves
}

/// What a plan leaves open is no difference.
fn decided(wanted: &Value, remote: Option<&Value>) -> Value {
    match remote {
        _ if wanted.is_wholly_known() => wanted.clone(),
        Some(remote) if !wanted.is_known() => remote.clone(),
        _ => wanted.map_children(|step, child| decided(child, remote.and_then(|remote| remote.child(&step)))),
    }
}

/// A value in the form of a document, with the documents within it opened. Null is nothing.
pub(crate) fn tree(value: &Value) -> Option<Node<'_>> {
    let or_null = |value| tree(value).unwrap_or(Node::Word(Cow::Borrowed("null")));
    Some(match (value.data(), value.items(), value.entries()) {
        (Data::Null(_) | Data::Unknown(..), ..) => return None,
        (Data::String(text), ..) => document(text).unwrap_or_else(|| Node::String(text.to_string())),
        (_, Some(items), _) => Node::Array(items.iter().map(or_null).collect()),
        (_, _, Some(entries)) => Node::Object(entries.iter().map(|(key, it)| (key.to_string(), or_null(it))).collect()),
        _ => Node::Word(value.without_deep_marks().to_string().into()),
    })
}

fn collect(name: &str, remote: Option<&Node<'_>>, wanted: Option<&Node<'_>>, leaves: &mut Vec<Leaf>) {
    match (remote, wanted) {
        _ if remote == wanted => {}
        (Some(Node::Object(members)), None) if !members.is_empty() => {
            members.iter().for_each(|(key, member)| collect(&format!("{name}[{key:?}]"), Some(member), None, leaves));
        }
        (Some(Node::Object(ours)), Some(Node::Object(theirs))) => {
            for key in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
                collect(&format!("{name}[{key:?}]"), ours.get(key), theirs.get(key), leaves);
            }
        }
        // The order within its items may change with every read too, which the wanted list does not.
        (Some(Node::Array(ours)), Some(Node::Array(theirs))) if is_shuffled(ours, theirs) => {
            leaves.push(leaf(name, wanted));
        }
        (Some(Node::Array(ours)), Some(Node::Array(theirs)))
            if ours.len() == theirs.len() && sorted(ours) != sorted(theirs) =>
        {
            for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                collect(&format!("{name}[{index}]"), Some(ours), Some(theirs), leaves);
            }
        }
        _ => leaves.push(leaf(name, remote)),
    }
}

/// Whether a list has the other's items in another order, whatever the order within them.
fn is_shuffled(ours: &[Node<'_>], theirs: &[Node<'_>]) -> bool {
    let [ours, theirs] = [ours, theirs].map(|items| items.iter().map(without_order).collect::<Vec<_>>());
    ours != theirs && sorted(&ours) == sorted(&theirs)
}

/// Whether two values differ in nothing but the order of lists, inside JSON documents too.
pub fn differs_only_in_order(a: &Value, b: &Value) -> bool {
    let (a, b) = (tree(a), tree(b));
    a != b && a.as_ref().map(without_order) == b.as_ref().map(without_order)
}

/// The leaves that a value would have if each of its lists were read in another order.
pub fn leaves_of_order(value: &Value) -> Vec<Leaf> {
    let roots: Vec<_> =
        value.children().filter_map(|(step, it)| Some((Path(vec![step]).to_string(), tree(it)?))).collect();
    let (mut pending, mut leaves): (Vec<_>, _) =
        (roots.iter().map(|(name, it)| (name.clone(), it)).collect(), Vec::new());
    while let Some((name, node)) = pending.pop() {
        match node {
            Node::Array(items) => {
                leaves.push(leaf(&name, Some(node)));
                pending.extend(items.iter().enumerate().map(|(index, item)| (format!("{name}[{index}]"), item)));
            }
            Node::Object(members) => pending.extend(members.iter().map(|(key, it)| (format!("{name}[{key:?}]"), it))),
            Node::String(_) | Node::Word(_) => {}
        }
    }
    leaves
}

fn without_order<'a>(node: &Node<'a>) -> Node<'a> {
    match node {
        Node::Array(items) => {
            let mut items: Vec<_> = items.iter().map(without_order).collect();
            items.sort();
            Node::Array(items)
        }
        Node::Object(members) => {
            Node::Object(members.iter().map(|(key, it)| (key.clone(), without_order(it))).collect())
        }
        Node::String(_) | Node::Word(_) => node.clone(),
    }
}

fn leaf(name: &str, remote: Option<&Node<'_>>) -> Leaf {
    let is_atom = match remote {
        Some(Node::String(text)) => !text.trim_end().contains('\n'),
        Some(Node::Array(_) | Node::Object(_)) => false,
        Some(Node::Word(_)) | None => true,
    };
    let mut text = String::new();
    match remote {
        Some(Node::Array(items)) => sorted(items).into_iter().for_each(|item| spell(item, &mut text)),
        remote => remote.into_iter().for_each(|node| spell(node, &mut text)),
    }
    Leaf { name: digest(name), remote: digest(&text), is_atom }
}

fn sorted<'n, 'a>(items: &'n [Node<'a>]) -> Vec<&'n Node<'a>> {
    let mut sorted: Vec<_> = items.iter().collect();
    sorted.sort();
    sorted
}

/// States store digests of this text, so it must not change.
fn spell(node: &Node<'_>, text: &mut String) {
    let string = |string: &str, text: &mut String| text.extend([&string.len().to_string(), ":", string]);
    match node {
        Node::Word(word) => text.push_str(word),
        Node::String(content) => string(content, text),
        Node::Array(items) => {
            text.push('[');
            items.iter().for_each(|item| spell(item, text));
        }
        Node::Object(members) => {
            text.push('{');
            for (key, member) in members {
                string(key, text);
                spell(member, text);
            }
        }
    }
    text.push(';');
}

fn digest(text: &str) -> String {
    format!("{:.32x}", Sha256::digest(text))
}
