//! Builds the tree of differences, led by the schema where there is one.

use settle_provider::{Attribute, Block, Nesting};
use settle_value::{Data, Marks, Path, Step, Str, Type, Value, json};

use super::align::{self, Match};
use super::tree::{Diff, InnerBlock, MappingKind, Shape, Verb};
use crate::view::literal::quoted;

pub(super) const UNKNOWN: &str = "(known after apply)";
const WRITE_ONLY: &str = "(write-only attribute)";

/// One place in both values. A side that does not have it is absent, which is not the same as null.
#[derive(Clone)]
struct Pair<'a> {
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    /// What remains, from here on, of the paths that force a replacement.
    replace_paths: Vec<&'a [Step]>,
    /// Without a declared type, maps read as objects and sets as lists, as they are written.
    is_typed: bool,
}

/// Compares two states of a resource. Null stands for no object.
pub fn compare_objects(schema: &Block, before: &Value, after: &Value, replace_paths: &[Path]) -> Diff {
    let replace_paths = replace_paths.iter().map(|path| path.0.as_slice()).collect();
    Pair { before: Some(before), after: Some(after), replace_paths, is_typed: true }.without_nulls().body(schema)
}

/// Compares values that have no schema.
pub fn compare_values(before: Option<&Value>, after: Option<&Value>) -> Diff {
    Pair { before, after, replace_paths: Vec::new(), is_typed: false }.value()
}

/// A value compared with itself, for a listing.
pub fn unchanged(value: &Value) -> Diff {
    Pair { before: Some(value), after: Some(value), replace_paths: Vec::new(), is_typed: true }.value()
}

impl<'a> Pair<'a> {
    fn sides(&self) -> impl Iterator<Item = &'a Value> {
        self.before.into_iter().chain(self.after)
    }

    fn keeping(self, test: impl Fn(&&Value) -> bool) -> Self {
        Self { before: self.before.filter(&test), after: self.after.filter(&test), ..self }
    }

    fn without_nulls(self) -> Self {
        self.keeping(|value| !value.is_null())
    }

    fn if_present(self) -> Option<Self> {
        (self.before.is_some() || self.after.is_some()).then_some(self)
    }

    fn inner(&self, step: &Step, before: Option<&'a Value>, after: Option<&'a Value>) -> Self {
        let through_step = self.replace_paths.iter().filter_map(|path| path.split_first());
        let replace_paths = through_step.filter(|(first, _)| *first == step).map(|(_, rest)| rest).collect();
        Self { before, after, replace_paths, is_typed: self.is_typed }
    }

    fn entry(&self, key: &Str) -> Self {
        let side = |value: Option<&'a Value>| value?.get(key);
        self.inner(&Step::Key(key.clone()), side(self.before), side(self.after))
    }

    fn entries(&self) -> Vec<(Str, Self)> {
        let keys = align::keys(self.before.and_then(Value::entries), self.after.and_then(Value::entries));
        keys.into_iter().map(|key| (key.clone(), self.entry(key))).collect()
    }

    fn items(&self, align: fn(&[Value], &[Value]) -> Vec<Match>) -> Vec<Self> {
        let [before, after] = [self.before, self.after].map(|side| side.and_then(Value::items).unwrap_or_default());
        let item = |(old, new): Match| {
            let step = Step::Index(new.or(old).unwrap_or_default());
            self.inner(&step, old.and_then(|old| before.get(old)), new.and_then(|new| after.get(new)))
        };
        align(before, after).into_iter().map(item).collect()
    }

    fn diff(&self, differs: bool, shape: Shape) -> Diff {
        let verb = match (self.before, self.after) {
            (None, _) => Verb::Add,
            (_, None) => Verb::Remove,
            _ if differs => Verb::Change,
            _ => Verb::Keep,
        };
        // A path can be followed no further than into a list, a mapping or a block.
        let is_passed_on =
            matches!(shape, Shape::Sequence { is_ordered: true, .. } | Shape::Mapping { .. } | Shape::Body { .. });
        let is_named = self.replace_paths.iter().any(|rest| rest.is_empty() || !is_passed_on);
        Diff { verb, forces_replacement: is_named && verb != Verb::Keep, shape }
    }

    /// A value that is not looked into, because it is marked or not known.
    fn opaque(&self) -> Option<Diff> {
        let marks = self.sides().fold(Marks::NONE, |marks, side| marks | side.marks());
        if !marks.is_empty() {
            return Some(self.hidden(if marks.contains(Marks::SENSITIVE) {
                "(sensitive value)"
            } else {
                "(ephemeral value)"
            }));
        }
        self.sides().any(|side| !side.is_known()).then(|| self.whole(|_| UNKNOWN.to_owned()))
    }

    fn hidden(&self, word: &'static str) -> Diff {
        let is_same = self.before == self.after && self.sides().all(Value::is_wholly_known);
        let note = match (self.before.map(Value::is_sensitive), self.after.map(Value::is_sensitive), is_same) {
            (Some(false), Some(true), true) => Some("becomes sensitive; the value stays the same"),
            (Some(false), Some(true), false) => Some("becomes sensitive"),
            (Some(true), Some(false), true) => Some("will no longer be sensitive; the value stays the same"),
            (Some(true), Some(false), false) => Some("will no longer be sensitive"),
            _ => None,
        };
        self.diff(!is_same || note.is_some(), Shape::Hidden { word, note })
    }

    /// Shows the two sides one after the other if they differ, and otherwise the one word for them.
    fn whole(&self, word: impl Fn(&Value) -> String) -> Diff {
        match (self.before, self.after) {
            (Some(before), Some(after)) if before != after && !(before.is_null() && after.is_null()) => {
                self.swap(Self::value)
            }
            _ => self.diff(false, Shape::Word(self.sides().next().map(word).unwrap_or_default())),
        }
    }

    fn swap(&self, compare: impl Fn(&Self) -> Diff) -> Diff {
        let alone =
            |before, after| compare(&Self { before, after, replace_paths: Vec::new(), is_typed: self.is_typed });
        self.diff(true, Shape::Swap(Box::new([alone(self.before, None), alone(None, self.after)])))
    }

    fn value(&self) -> Diff {
        if let Some(diff) = self.opaque() {
            diff
        } else if self.sides().all(|side| side.as_str().is_some()) {
            self.string()
        } else if self.sides().all(|side| side.items().is_some()) {
            let is_set = self.is_typed && self.sides().all(|side| matches!(side.data(), Data::Set(_)));
            let items = self.items(if is_set { align::sets } else { align::lists });
            self.sequence(items.iter().map(Self::value).collect(), !is_set)
        } else if self.sides().all(|side| side.entries().is_some()) {
            let is_map = self.is_typed && self.sides().all(|side| matches!(side.data(), Data::Map(_)));
            let shows_nulls = is_map || !self.is_typed;
            let entries = self.entries().into_iter().filter_map(|(key, entry)| {
                Some((key, if shows_nulls { entry } else { entry.without_nulls().if_present()? }.value()))
            });
            self.mapping(entries.collect(), if is_map { MappingKind::Map } else { MappingKind::Object })
        } else {
            self.whole(Value::to_string)
        }
    }

    fn sequence(&self, items: Vec<Diff>, is_ordered: bool) -> Diff {
        self.diff(!items.iter().all(Diff::is_kept), Shape::Sequence { items, is_ordered })
    }

    fn mapping(&self, entries: Vec<(Str, Diff)>, kind: MappingKind) -> Diff {
        self.diff(!entries.iter().all(|(_, diff)| diff.is_kept()), Shape::Mapping { entries, kind })
    }

    fn string(&self) -> Diff {
        let [before, after] = [self.before, self.after].map(|side| side.and_then(Value::as_str));
        let documents = [before, after].map(|text| text.and_then(document));
        match documents.iter().flatten().count() {
            0 => {}
            count if count < self.sides().count() => return self.swap(Self::value),
            _ => {
                let content = compare_values(documents[0].as_ref(), documents[1].as_ref());
                return self.diff(before != after, Shape::Document(Box::new(content)));
            }
        }
        if !before.iter().chain(&after).any(|text| text.contains('\n')) {
            return self.whole(|value| quoted(value.as_str().unwrap_or_default()));
        }
        let [old, new] = [before, after].map(|text| Vec::from_iter(text.unwrap_or_default().split_terminator('\n')));
        if let (Some(before), Some(after)) = (before, after)
            && before != after
            && old == new
        {
            // Only the last line break differs, which lines cannot show.
            return self.swap(|side| side.whole(|value| quoted(value.as_str().unwrap_or_default())));
        }
        let is_edit = before.is_some() && after.is_some();
        let line = |found: Match| match found {
            (Some(position), None) if is_edit => Some((Verb::Remove, old[position])),
            (None, Some(position)) if is_edit => Some((Verb::Add, new[position])),
            (Some(position), _) => Some((Verb::Keep, old[position])),
            (None, position) => position.map(|position| (Verb::Keep, new[position])),
        };
        let lines = align::in_order(&old, &new, |_, _| false).into_iter().filter_map(line);
        self.diff(before != after, Shape::Lines(lines.map(|(verb, line)| (verb, line.to_owned())).collect()))
    }

    fn body(&self, schema: &Block) -> Diff {
        if let Some(diff) = self.opaque() {
            return diff;
        }
        // The legacy SDK writes an empty string for an argument that is not set, and the reverse.
        let attributes = self.attributes(schema, |value| !value.is_null() && value.as_str() != Some(""));
        let mut blocks = Vec::new();
        for (name, nested) in &schema.blocks {
            let group = self.entry(name).without_nulls().if_present();
            let found = group.map(|group| group.blocks(nested.nesting, &nested.block)).unwrap_or_default();
            blocks.extend(found.into_iter().map(|(label, diff)| InnerBlock { name: name.clone(), label, diff }));
        }
        let mut parts = attributes.iter().map(|(_, diff)| diff).chain(blocks.iter().map(|block| &block.diff));
        self.diff(!parts.all(Diff::is_kept), Shape::Body { attributes, blocks })
    }

    /// The blocks of one name, with their labels.
    fn blocks(self, nesting: Nesting, schema: &Block) -> Vec<(Option<Str>, Diff)> {
        if self.sides().any(|side| !side.marks().is_empty()) {
            let has_blocks = self.sides().any(|side| nesting.is_single() || side.length() != Some(0));
            return Vec::from_iter(has_blocks.then(|| (None, self.body(schema))));
        }
        if self.after.is_some_and(|after| !after.is_known()) {
            let unknown = Self { before: None, ..self.clone() }.body(schema);
            let removed = Self { after: None, ..self }.if_present().map(|group| group.blocks(nesting, schema));
            return removed.into_iter().flatten().chain([(None, unknown)]).collect();
        }
        let unlabelled = |items: Vec<Self>| items.into_iter().map(|item| (None, item)).collect();
        let members: Vec<(Option<Str>, Self)> = match nesting {
            Nesting::Single | Nesting::Group => return vec![(None, self.body(schema))],
            Nesting::List => unlabelled(self.items(align::by_position)),
            Nesting::Set => unlabelled(self.items(align::sets)),
            Nesting::Map => self.entries().into_iter().map(|(label, entry)| (Some(label), entry)).collect(),
        };
        let is_group_named = self.replace_paths.iter().any(|rest| rest.is_empty() || nesting == Nesting::Set);
        let block = |(label, member): (Option<Str>, Self)| {
            let mut diff = member.body(schema);
            diff.forces_replacement |= is_group_named && !diff.is_kept();
            (label, diff)
        };
        members.into_iter().map(block).collect()
    }

    fn attributes(&self, schema: &Block, is_set: fn(&&Value) -> bool) -> Vec<(Str, Diff)> {
        let attribute = |(name, attribute): (&Str, &Attribute)| {
            // No plan says whether it is set, so every new object shows it.
            if attribute.write_only && self.before.is_none() {
                let added = Diff { verb: Verb::Add, forces_replacement: false, shape: hidden(WRITE_ONLY) };
                return Some((name.clone(), added));
            }
            Some((name.clone(), self.entry(name).keeping(is_set).if_present()?.attribute(attribute)))
        };
        schema.attributes.iter().filter_map(attribute).collect()
    }

    fn attribute(mut self, attribute: &Attribute) -> Diff {
        self.is_typed = attribute.ty != Type::Dynamic;
        match &attribute.nested {
            _ if attribute.write_only => self.diff(self.before != self.after, hidden(WRITE_ONLY)),
            _ if attribute.sensitive => {
                let differs = self.before != self.after || !self.sides().all(Value::is_wholly_known);
                self.diff(differs, hidden("(sensitive value)"))
            }
            Some((nesting, schema)) => self.nested(*nesting, schema),
            None => self.value(),
        }
    }

    fn nested(&self, nesting: Nesting, schema: &Block) -> Diff {
        let is_marked = self.sides().any(|side| !side.marks().is_empty());
        if !is_marked && self.sides().any(|side| side.is_null() || !side.is_known()) {
            let is_swap = self.sides().count() == 2 && self.before != self.after;
            return if is_swap { self.swap(|side| side.nested(nesting, schema)) } else { self.value() };
        }
        let object = |member: &Self| member.nested(Nesting::Single, schema);
        self.opaque().unwrap_or_else(|| match nesting {
            Nesting::Single | Nesting::Group => {
                self.mapping(self.attributes(schema, |value| !value.is_null()), MappingKind::NestedObject)
            }
            Nesting::List => self.sequence(self.items(align::by_position).iter().map(object).collect(), true),
            Nesting::Set => self.sequence(self.items(align::sets).iter().map(object).collect(), false),
            Nesting::Map => {
                let entries = self.entries().into_iter().map(|(key, entry)| (key, object(&entry)));
                self.mapping(entries.collect(), MappingKind::Map)
            }
        })
    }
}

fn hidden(word: &'static str) -> Shape {
    Shape::Hidden { word, note: None }
}

/// The object or array that a string holds as JSON.
fn document(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    json::from_untyped_json(&serde_json::from_str(text).ok()?).ok()
}
