//! The tree of a difference.

use settle_value::Str;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Keep,
    Add,
    Remove,
    Change,
}

pub struct Diff {
    pub(super) verb: Verb,
    pub(super) forces_replacement: bool,
    pub(super) shape: Shape,
}

pub(super) enum Shape {
    /// Anything that fits one line.
    Word(String),
    /// A value that is never shown. `note` says so if it is about to become, or cease to be, sensitive.
    Hidden {
        word: &'static str,
        note: Option<&'static str>,
    },
    /// One value gives way to another that has nothing in common with it.
    Swap(Box<[Diff; 2]>),
    Lines(Vec<(Verb, String)>),
    /// A string that holds JSON.
    Document(Box<Diff>),
    Sequence {
        items: Vec<Diff>,
        is_ordered: bool,
    },
    Mapping {
        entries: Vec<(Str, Diff)>,
        kind: MappingKind,
    },
    Body {
        attributes: Vec<(Str, Diff)>,
        blocks: Vec<InnerBlock>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MappingKind {
    Map,
    Object,
    /// An object whose attributes the schema describes one by one.
    NestedObject,
}

pub(super) struct InnerBlock {
    pub(super) name: Str,
    pub(super) label: Option<Str>,
    pub(super) diff: Diff,
}

impl Diff {
    pub fn is_kept(&self) -> bool {
        self.verb == Verb::Keep
    }
}
