//! The graph of a plan's causes, as data. Nothing in it shows a secret: values carry their marks.

use std::rc::Rc;

use settle_address::{ModulePath, ResourceInstance};
use settle_value::{Path, Str, Value};

#[derive(Default)]
pub struct Causes {
    pub first: Vec<FirstCause>,
    pub readings: Vec<Reading>,
    /// One for each of the plan's changes, in their order. It is empty where there is no action.
    pub accounts: Vec<Account>,
}

/// What no other change of the plan brings about.
pub struct FirstCause {
    pub kind: CauseKind,
    /// Where it is written. Several are candidates, the likeliest first.
    pub places: Vec<Place>,
    pub is_sure: bool,
    /// How many other lines have the same edit.
    pub more_lines: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CauseKind {
    /// A line, a variable's value or a data source gives something new.
    Edit,
    /// A call such as `timestamp()`, which differs in every run.
    Volatile,
    /// The blocks of one file that have no object yet.
    NewBlocks,
    NewModule(ModulePath),
    RemovedBlocks(ModulePath),
    RemovedModule(ModulePath),
    /// A `removed` block.
    Removal,
    EmptyState,
    /// This attribute was changed outside.
    Drift(Str),
    DeletedOutside,
    /// The last apply wrote this attribute, and the object did not keep it.
    NotKept(Str),
    /// The provider plans it for this type, where the configuration says nothing.
    Provider(Str),
    Sensitivity,
    Tainted,
    Requested,
    Destroy,
    Deposed,
    Check,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// A file, or how else a variable was given, as in `-var`.
    pub source: String,
    pub line: Option<usize>,
    /// What stands there, without any literal that could be a secret.
    pub text: String,
}

/// The changes that an expression sees in one instance, or in a whole block.
pub struct Reading {
    /// Without a key if it is the whole block.
    pub address: ResourceInstance,
    pub attribute: Option<Str>,
    /// Positions among the plan's changes.
    pub changes: Vec<usize>,
}

#[derive(Default)]
pub struct Account {
    pub links: Vec<Link>,
    /// The first causes, its own and up to eight that it inherits.
    pub first: Vec<usize>,
    /// Those of them that lead to its being replaced.
    pub forcing: Vec<usize>,
}

/// One reason for a change.
#[derive(Clone)]
pub struct Link {
    /// Absent if it is about the whole object.
    pub difference: Option<Difference>,
    pub forces_replacement: bool,
    pub upstream: Upstream,
    pub(super) trail: Option<Rc<Hop>>,
    /// Where this link alone leads. Several are candidates.
    pub places: Vec<Rc<Place>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upstream {
    First(usize),
    Reading(usize),
}

/// A leaf that changes. An element that comes or goes has the path of its collection, and null on one side.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: Path,
    pub before: Value,
    pub after: Value,
}

/// An argument, variable, local value or output that a value passes through.
pub struct Hop {
    pub name: Rc<str>,
    pub file: Rc<str>,
    pub line: usize,
    pub(super) identity: super::leads::Identity,
    pub(super) next: Option<Rc<Hop>>,
}

impl CauseKind {
    pub fn is_drift(&self) -> bool {
        matches!(self, CauseKind::Drift(_) | CauseKind::DeletedOutside)
    }
}

impl Link {
    /// From the object towards the cause.
    pub fn hops(&self) -> impl Iterator<Item = &Hop> {
        Hop::all(self.trail.as_deref())
    }
}

impl Hop {
    pub(super) fn all(first: Option<&Hop>) -> impl Iterator<Item = &Hop> {
        std::iter::successors(first, |hop| hop.next.as_deref())
    }
}

impl Causes {
    /// The changes that these follow from, however indirectly, and then these. Each comes after its causes.
    pub fn behind(&self, changes: &[usize]) -> Vec<usize> {
        let (mut seen, mut read) = (vec![false; self.accounts.len()], vec![false; self.readings.len()]);
        let mut pending: Vec<(usize, bool)> = changes.iter().rev().map(|change| (*change, false)).collect();
        let mut order = Vec::new();
        while let Some((change, is_explained)) = pending.pop() {
            if is_explained {
                order.push(change);
            } else if !std::mem::replace(&mut seen[change], true) {
                pending.push((change, true));
                for link in self.accounts[change].links.iter().rev() {
                    if let Upstream::Reading(reading) = link.upstream
                        && !std::mem::replace(&mut read[reading], true)
                    {
                        pending.extend(self.readings[reading].changes.iter().rev().map(|earlier| (*earlier, false)));
                    }
                }
            }
        }
        order
    }
}
