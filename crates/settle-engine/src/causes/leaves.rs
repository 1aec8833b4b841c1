//! The leaves at which two values differ, each as a question to ask of the expression that gives the new one.

use std::collections::{BTreeSet, HashSet};

use settle_value::{Data, Path, Step, Value};

use super::model::Difference;
use super::question::{Pick, Was, document, gist, is_alike, nothing};

pub(super) struct Leaf {
    pub difference: Difference,
    pub picks: Vec<Pick>,
    pub was: Was,
}

impl Leaf {
    pub fn is_secret(&self) -> bool {
        !(self.difference.before.deep_marks() | self.difference.after.deep_marks()).is_empty()
    }
}

/// `path` is where the two values stand in their object.
pub(super) fn differing(path: &Path, before: &Value, after: &Value) -> Vec<Leaf> {
    let mut found = Vec::new();
    compare(&mut found, path, &[], before, after);
    found
}

/// The strings, numbers and bools that are in both values, and not secret.
pub(super) fn unchanged(picks: &[Pick], before: &Value, after: &Value, found: &mut Vec<Vec<Pick>>) {
    if !(before.marks() | after.marks()).is_empty() || after.is_null() {
        return;
    }
    let further = |pick: Pick| [picks, &[pick]].concat();
    match after.data() {
        Data::Set(items) if is_alike(before, after) => {
            found.extend(items.iter().map(|item| further(Pick::Member(item.clone()))));
        }
        Data::Set(_) => {}
        _ if after.length().is_some() => {
            for (step, child) in after.children() {
                before.child(&step).into_iter().for_each(|old| unchanged(&further(pick_of(&step)), old, child, found));
            }
        }
        _ if is_alike(before, after) => found.push(picks.to_vec()),
        _ => {}
    }
}

fn pick_of(step: &Step) -> Pick {
    match step {
        Step::Index(index) => Pick::Index(*index),
        Step::Attribute(name) | Step::Key(name) => Pick::Name(name.clone()),
    }
}

fn leaf(path: &Path, picks: Vec<Pick>, before: &Value, after: &Value, was: Was) -> Leaf {
    // What is secret on one side may well be the same secret on the other.
    let marks = before.deep_marks() | after.deep_marks();
    let [before, after] =
        [before, after].map(|it| if it.is_null() { it.clone() } else { it.clone().with_marks(marks) });
    let was = if marks.is_empty() { was } else { Was::Unknown };
    Leaf { difference: Difference { path: path.clone(), before, after }, picks, was }
}

fn compare(found: &mut Vec<Leaf>, path: &Path, picks: &[Pick], before: &Value, after: &Value) {
    if before.is_wholly_known() && before == after {
        return;
    }
    let further = |pick: Pick| [picks, &[pick]].concat();
    let is_open = (before.marks() | after.marks()).is_empty();
    let both = |test: fn(&Value) -> bool| is_open && [before, after].iter().all(|side| side.is_null() || test(side));
    if both(|side| side.entries().is_some()) {
        let steps: BTreeSet<Step> = before.children().chain(after.children()).map(|(step, _)| step).collect();
        for step in steps {
            let (old, inner) = (before.child(&step).cloned().unwrap_or_else(nothing), path.join(step.clone()));
            match (after.child(&step), step.name()) {
                (Some(new), _) => compare(found, &inner, &further(pick_of(&step)), &old, new),
                (None, Some(name)) if !old.is_null() => {
                    let question = further(Pick::Has(Value::string(name.clone())));
                    found.push(leaf(&inner, question, &old, &nothing(), Was::flag(true)));
                }
                _ => {}
            }
        }
    } else if both(|side| side.items().is_some()) {
        compare_sequences(found, path, picks, before, after);
    } else if let Some((old, new)) = document(before).zip(document(after)).filter(|_| is_open) {
        let known = found.len();
        compare(found, path, &further(Pick::Decoded), &old, &new);
        if found.len() == known {
            found.push(leaf(path, picks.to_vec(), before, after, Was::Value(before.clone())));
        }
    } else if !is_alike(before, after) {
        found.push(leaf(path, picks.to_vec(), before, after, Was::Value(before.clone())));
    }
}

fn compare_sequences(found: &mut Vec<Leaf>, path: &Path, picks: &[Pick], before: &Value, after: &Value) {
    let further = |pick: Pick| [picks, &[pick]].concat();
    let [old, new] = [before, after].map(|side| side.items().unwrap_or_default());
    if old.len() == new.len() && !matches!(after.data(), Data::Set(_)) {
        for (index, (old, new)) in old.iter().zip(new).enumerate() {
            compare(found, &path.join(Step::Index(index)), &further(Pick::Index(index)), old, new);
        }
        return;
    }
    let only_in = |these: &[Value], those: &[Value]| -> Vec<Value> {
        let others: HashSet<String> = those.iter().map(gist).collect();
        these.iter().filter(|item| !others.contains(&gist(item))).cloned().collect()
    };
    let is_comparable = (before.deep_marks() | after.deep_marks()).is_empty() && after.is_wholly_known();
    let (gone, added) = if is_comparable { (only_in(old, new), only_in(new, old)) } else { Default::default() };
    match (&gone[..], &added[..]) {
        ([], []) if old.is_empty() && new.is_empty() => {}
        ([], []) => found.push(leaf(path, picks.to_vec(), before, after, Was::Value(before.clone()))),
        ([old], [new]) => compare(found, path, &further(Pick::Member(new.clone())), old, new),
        _ => {
            let asking = |item: &Value| further(Pick::Has(item.clone()));
            found.extend(gone.iter().map(|item| leaf(path, asking(item), item, &nothing(), Was::flag(true))));
            found.extend(added.iter().map(|item| leaf(path, asking(item), &nothing(), item, Was::flag(false))));
        }
    }
}
