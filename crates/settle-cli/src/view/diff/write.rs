//! Writes a tree of differences: four columns for each level, and before each line a sign for what happens to it.

use std::fmt::Write;

use anstyle::Style;
use settle_syntax::is_identifier;
use settle_value::{Str, quote};

use super::compare::UNKNOWN;
use super::tree::{Diff, InnerBlock, MappingKind, Shape, Verb};
use crate::style::{GREEN, GREY, PLAIN, RED, YELLOW};
use crate::view::literal::printable;
use crate::view::wording::counted;

/// These tell the reader which object this is, so they are shown even if they stay as they are.
const LANDMARKS: [&str; 3] = ["id", "name", "tags"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// What changes, and a count of the rest.
    Changes,
    /// What stays as it is, too.
    Everything,
    /// A value by itself, without the column for signs.
    Listing,
}

/// Appends the braces of a resource and what is between them.
pub fn write_body(text: &mut String, diff: &Diff, layout: Layout) {
    Writer { text, layout, level: 0 }.block(diff);
    text.push('\n');
}

pub fn write_outputs(text: &mut String, outputs: &[(&Str, Diff)]) {
    let width = outputs.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
    let mut writer = Writer { text, layout: Layout::Changes, level: 0 };
    for (name, diff) in outputs {
        writer.assignment(name, width, diff, true);
    }
    text.push('\n');
}

/// Appends a line break and `name = value`.
pub fn write_listed(text: &mut String, name: &str, diff: &Diff) {
    Writer { text, layout: Layout::Listing, level: 0 }.assignment(name, 0, diff, false);
}

struct Writer<'a> {
    text: &'a mut String,
    layout: Layout,
    level: usize,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn paint(&mut self, style: Style, text: &str) {
        let _ = write!(self.text, "{style}{text}{style:#}");
    }

    fn new_line(&mut self, verb: Verb) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n("    ", self.level));
        if self.layout != Layout::Listing {
            let (style, sign) = match verb {
                Verb::Keep => (PLAIN, " "),
                Verb::Add => (GREEN, "+"),
                Verb::Remove => (RED, "-"),
                Verb::Change => (YELLOW, "~"),
            };
            let _ = write!(self.text, "  {style}{sign}{style:#} ");
        }
    }

    /// Writes lines one level further in, and then begins the line that closes them.
    fn indented(&mut self, lines: impl FnOnce(&mut Self)) {
        self.level += 1;
        lines(self);
        self.level -= 1;
        self.new_line(Verb::Keep);
    }

    fn comment(&mut self, comment: &str) {
        self.new_line(Verb::Keep);
        self.paint(GREY, &format!("# ({comment})"));
    }

    fn count_hidden(&mut self, count: usize, noun: &str) {
        if count > 0 {
            self.comment(&format!("{} hidden", counted(count, &format!("unchanged {noun}"))));
        }
    }

    fn flag_replacement(&mut self, diff: &Diff) {
        if diff.forces_replacement {
            self.paint(RED, " # forces replacement");
        }
    }

    fn hides(&self, diff: &Diff) -> bool {
        diff.is_kept() && self.layout == Layout::Changes
    }

    fn begin(&mut self, diff: &Diff) {
        if let Shape::Hidden { note: Some(note), .. } = diff.shape {
            self.comment(note);
        }
        self.new_line(diff.verb);
    }

    fn assignment(&mut self, key: &str, width: usize, diff: &Diff, says_null: bool) {
        self.begin(diff);
        self.put(key);
        self.text.extend(std::iter::repeat_n(' ', width.saturating_sub(key.chars().count())));
        self.put(" = ");
        self.value(diff, says_null);
    }

    /// `says_null` ends a value that is removed with `-> null`.
    fn value(&mut self, diff: &Diff, says_null: bool) {
        let layout = self.layout;
        // Something unchanged is here for context, and would give none if its content were hidden.
        if self.hides(diff) {
            self.layout = Layout::Everything;
        }
        let is_flagged = self.shape(diff);
        self.layout = layout;
        if says_null && diff.verb == Verb::Remove {
            self.paint(GREY, " -> null");
        }
        if !is_flagged {
            self.flag_replacement(diff);
        }
    }

    /// Returns whether it has dealt with `# forces replacement`, which goes on the first of several lines.
    fn shape(&mut self, diff: &Diff) -> bool {
        match &diff.shape {
            Shape::Word(word) => self.put(word),
            Shape::Hidden { word, .. } => self.put(word),
            Shape::Swap(sides) => {
                let [before, after] = &**sides;
                let is_unknown = matches!(&after.shape, Shape::Word(word) if word == UNKNOWN);
                self.value(before, false);
                self.paint(if is_unknown { PLAIN } else { YELLOW }, " -> ");
                self.value(after, false);
            }
            Shape::Sequence { items, .. } if items.is_empty() => self.put("[]"),
            Shape::Mapping { entries, .. } if entries.is_empty() => self.put("{}"),
            Shape::Document(content) => return self.document(diff, content),
            Shape::Body { .. } => {
                self.block(diff);
                return true;
            }
            Shape::Lines(lines) => return self.enclosed(diff, ["<<-EOT", "EOT"], |writer| writer.lines(lines)),
            Shape::Sequence { items, is_ordered } => {
                return self.enclosed(diff, ["[", "]"], |writer| writer.items(items, *is_ordered));
            }
            Shape::Mapping { entries, kind } => {
                let says_null = match kind {
                    MappingKind::Map => diff.verb != Verb::Remove,
                    kind => *kind == MappingKind::NestedObject,
                };
                return self.enclosed(diff, ["{", "}"], |writer| writer.entries(entries, *kind, says_null));
            }
        }
        false
    }

    fn enclosed(&mut self, diff: &Diff, [open, close]: [&str; 2], content: impl FnOnce(&mut Self)) -> bool {
        self.put(open);
        self.flag_replacement(diff);
        self.indented(content);
        self.put(close);
        true
    }

    fn lines(&mut self, lines: &[(Verb, String)]) {
        for (verb, line) in lines {
            self.new_line(*verb);
            self.put(&printable(line));
        }
    }

    fn document(&mut self, diff: &Diff, content: &Diff) -> bool {
        let is_formatting = diff.verb == Verb::Change && content.is_kept();
        let is_empty = match &content.shape {
            Shape::Sequence { items, .. } => items.is_empty(),
            Shape::Mapping { entries, .. } => entries.is_empty(),
            _ => false,
        };
        self.put("jsonencode(");
        if is_empty {
            self.value(content, false);
            self.put(")");
        }
        match (is_formatting, diff.forces_replacement) {
            (true, true) => self.paint(RED, " # whitespace changes force replacement"),
            (true, false) => self.put(" # whitespace changes"),
            (false, _) if is_empty => return false,
            (false, _) => {}
        }
        if !is_empty {
            self.indented(|writer| {
                writer.new_line(if content.verb == Verb::Change { Verb::Change } else { Verb::Keep });
                writer.value(content, false);
                if !is_formatting {
                    writer.flag_replacement(diff);
                }
            });
            self.put(")");
        }
        true
    }

    fn items(&mut self, items: &[Diff], is_ordered: bool) {
        let changes_at =
            |position: Option<usize>| position.and_then(|at| items.get(at)).is_some_and(|it| !it.is_kept());
        let mut hidden = 0;
        for (position, item) in items.iter().enumerate() {
            let is_context = is_ordered && (changes_at(position.checked_sub(1)) || changes_at(Some(position + 1)));
            if self.hides(item) && !is_context {
                hidden += 1;
                continue;
            }
            if is_ordered {
                self.count_hidden(std::mem::take(&mut hidden), "element");
            }
            self.begin(item);
            self.value(item, false);
            self.put(",");
        }
        self.count_hidden(hidden, "element");
    }

    fn entries(&mut self, entries: &[(Str, Diff)], kind: MappingKind, says_null: bool) {
        let is_map = kind == MappingKind::Map;
        let written = |key: &Str| if is_map || !is_identifier(key) { quote(key) } else { key.to_string() };
        let keys: Vec<String> = entries.iter().map(|(key, _)| written(key)).collect();
        let width = keys.iter().map(|key| key.chars().count()).max().unwrap_or_default();
        let mut hidden = 0;
        for (key, (_, diff)) in keys.iter().zip(entries) {
            if self.hides(diff) && !LANDMARKS.contains(&key.as_str()) {
                hidden += 1;
            } else {
                self.assignment(key, width, diff, says_null);
            }
        }
        self.count_hidden(hidden, if is_map { "element" } else { "attribute" });
    }

    fn block(&mut self, diff: &Diff) {
        match &diff.shape {
            Shape::Body { attributes, blocks } if attributes.is_empty() && blocks.is_empty() => {
                self.put("{}");
                self.flag_replacement(diff);
            }
            Shape::Body { attributes, blocks } => {
                self.enclosed(diff, ["{", "}"], |writer| {
                    writer.entries(attributes, MappingKind::NestedObject, true);
                    writer.inner_blocks(blocks, !attributes.is_empty());
                });
            }
            Shape::Hidden { .. } => {
                self.enclosed(diff, ["{", "}"], |writer| writer.comment("not shown, as something in it is sensitive"));
            }
            _ => self.value(diff, false),
        }
    }

    fn inner_blocks(&mut self, blocks: &[InnerBlock], follow_attributes: bool) {
        let (mut hidden, mut previous_name) = (0, None);
        for InnerBlock { name, label, diff } in blocks {
            if self.hides(diff) {
                hidden += 1;
                continue;
            }
            if previous_name.replace(name) != Some(name) && follow_attributes {
                self.put("\n");
            }
            self.begin(diff);
            self.put(&label.as_ref().map_or_else(|| format!("{name} "), |label| format!("{name} {} ", quote(label))));
            self.block(diff);
        }
        if hidden > 0 {
            self.put("\n");
            self.count_hidden(hidden, "block");
        }
    }
}
