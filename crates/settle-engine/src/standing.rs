//! Where each object stands after an apply. Every round writes it. The last line, the exit code, the JSON and the loop
//! only read it.

use std::collections::BTreeMap;
use std::fmt;

use settle_state::ObjectAddress;

#[derive(Debug, Default)]
pub struct Standing {
    /// Every change that was shown, and every other object that is known not to be at its fixed point.
    pub objects: BTreeMap<ObjectAddress, Status>,
    /// What was done, over all rounds.
    pub counts: Counts,
    /// Not every error is about an object.
    pub(crate) has_errors: bool,
    /// What reads have found of objects that are still owed a change, in case that lapses.
    pub(crate) observed: BTreeMap<ObjectAddress, Status>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    Failed,
    /// Its change was shown and not made.
    Skipped {
        cause: Cause,
    },
    /// The next plan has a change for it. A deferred block is named without a key.
    Pending,
    /// Writing does not help. A hold that `settle.hcl` accepts is left out.
    Held,
    /// It may exist although the state does not have it.
    InDoubt,
    /// It could not be read back.
    Unverified,
    /// Another address wants other values for its remote object.
    Rival,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Object(ObjectAddress),
    /// A provider, a variable, a block's `count`, or the like.
    Declaration(String),
    /// The run was stopped, or could not go on.
    Interruption,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub imported: usize,
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
    pub forgotten: usize,
    pub invoked: usize,
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            imported: a.imported + b.imported,
            added: a.added + b.added,
            changed: a.changed + b.changed,
            destroyed: a.destroyed + b.destroyed,
            forgotten: a.forgotten + b.forgotten,
            invoked: a.invoked + b.invoked,
        })
    }
}

impl Standing {
    pub fn has_failed(&self) -> bool {
        self.has_errors || self.objects.values().any(Status::is_failure)
    }

    /// Every change that was shown has happened, and nothing that was read back has another to come.
    pub fn is_settled(&self) -> bool {
        !self.has_errors && self.objects.values().all(|status| *status == Status::Done)
    }

    pub fn with_status<'a>(&'a self, status: &'a Status) -> impl Iterator<Item = &'a ObjectAddress> {
        self.objects.iter().filter(move |(_, it)| *it == status).map(|(address, _)| address)
    }

    pub fn skipped(&self) -> impl Iterator<Item = (&ObjectAddress, &Cause)> {
        self.objects.iter().filter_map(|(address, status)| match status {
            Status::Skipped { cause } => Some((address, cause)),
            _ => None,
        })
    }

    pub(crate) fn set(&mut self, address: impl Into<ObjectAddress>, status: Status) {
        let address = address.into();
        self.observed.remove(&address);
        self.objects.insert(address, status);
    }

    /// For what a read finds, which never makes up for a failure.
    pub(crate) fn observe(&mut self, address: &ObjectAddress, status: Status) {
        match self.objects.get(address).is_some_and(Status::is_failure) {
            true => drop(self.observed.insert(address.clone(), status)),
            false => self.set(address.clone(), status),
        }
    }
}

impl Status {
    pub fn is_failure(&self) -> bool {
        matches!(self, Status::Failed | Status::Skipped { .. } | Status::Rival)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Object(address) => address.fmt(f),
            Cause::Declaration(name) => name.fmt(f),
            Cause::Interruption => f.write_str("the run"),
        }
    }
}
