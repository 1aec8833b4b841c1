//! What following a value backwards finds, and how findings combine.

use std::collections::HashSet;
use std::rc::Rc;

use settle_syntax::{Expr, Span};
use settle_value::{Path, Str, Value};

use super::model::{CauseKind, Hop};
use super::question::nothing;

/// More candidates than this say less than the expression that has them all.
const MOST_CANDIDATES: usize = 32;

/// A part of the syntax tree by its address, and what is meant of it.
pub(super) type Identity = (usize, String);

pub(super) fn address_of<T>(part: &T) -> usize {
    std::ptr::from_ref(part).addr()
}

#[derive(Clone)]
pub(super) enum Origin<'e> {
    /// `holder` is the nearest `name = value` around it.
    Written {
        expr: &'e Expr,
        holder: Option<(Str, &'e Expr)>,
    },
    /// A part of a root variable's value.
    Given {
        name: Str,
        path: Path,
    },
    /// `finding` completes a sentence about the block.
    Block {
        header: &'e Span,
        finding: String,
    },
    Reading(usize),
    Nowhere,
}

#[derive(Clone)]
pub(super) struct Lead<'e> {
    pub kind: CauseKind,
    pub origin: Origin<'e>,
    pub trail: Option<Rc<Hop>>,
    /// The last name on the trail.
    pub owner: Option<Rc<str>>,
    /// What stands at the origin now.
    pub value: Value,
    /// The list that it is an element of. If that has grown or shrunk, the element may only have moved.
    pub list: Option<Identity>,
    /// It is about which keys or elements a collection has.
    pub is_about_keys: bool,
    /// The part of a default that it would bring into use. That one part is as before says nothing of the others.
    pub exposes: Option<Identity>,
    /// It could be the edit, but what it refers to is the likelier one.
    pub is_long_shot: bool,
    pub is_in_root: bool,
    pub is_secret: bool,
    pub is_sure: bool,
}

/// Empty where nothing has changed.
#[derive(Clone, Default)]
pub(super) struct Trace<'e> {
    /// The plan itself shows that each of these gives something new.
    pub certain: Vec<Lead<'e>>,
    /// Of each of these, one at least has changed.
    pub choices: Vec<Vec<Lead<'e>>>,
}

impl<'e> Lead<'e> {
    pub fn new(kind: CauseKind, origin: Origin<'e>) -> Self {
        Self {
            kind,
            origin,
            trail: None,
            owner: None,
            value: nothing(),
            list: None,
            is_about_keys: false,
            exposes: None,
            is_long_shot: false,
            is_in_root: true,
            is_secret: false,
            is_sure: true,
        }
    }

    pub fn identity(&self) -> Identity {
        let (address, detail) = match &self.origin {
            Origin::Written { expr, .. } => (address_of(*expr), String::new()),
            Origin::Given { name, path } => (0, format!("{name} {path}")),
            Origin::Block { header, finding } => (address_of(*header), format!("{finding} {:?}", self.exposes)),
            Origin::Reading(reading) => (1, reading.to_string()),
            Origin::Nowhere => (2, format!("{:?}", self.kind)),
        };
        (address, if self.is_about_keys { detail + "#" } else { detail })
    }

    /// The identity that it would have as a collection whose keys change.
    pub fn as_collection(&self) -> Identity {
        Self { is_about_keys: true, ..self.clone() }.identity()
    }
}

fn distinct(mut leads: Vec<Lead<'_>>) -> Vec<Lead<'_>> {
    if leads.len() > 1 {
        let secrets: HashSet<Identity> = leads.iter().filter(|lead| lead.is_secret).map(Lead::identity).collect();
        let mut seen = HashSet::new();
        leads.retain_mut(|lead| {
            let identity = lead.identity();
            lead.is_secret = secrets.contains(&identity);
            seen.insert(identity)
        });
    }
    leads
}

impl<'e> Trace<'e> {
    pub fn of(lead: Lead<'e>) -> Self {
        Self { certain: Vec::new(), choices: vec![vec![lead]] }
    }

    pub fn certainly(lead: Lead<'e>) -> Self {
        Self { certain: vec![lead], choices: Vec::new() }
    }

    pub fn stated(kind: CauseKind) -> Self {
        Self::certainly(Lead::new(kind, Origin::Nowhere))
    }

    pub fn is_empty(&self) -> bool {
        self.certain.is_empty() && self.choices.is_empty()
    }

    /// Each of them has changed.
    pub fn all(traces: impl IntoIterator<Item = Self>) -> Self {
        let (mut certain, mut choices, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for trace in traces {
            certain.extend(trace.certain);
            let is_new = |choice: &Vec<Lead>| seen.insert(choice.iter().map(Lead::identity).collect::<Vec<_>>());
            choices.extend(trace.choices.into_iter().filter(is_new));
        }
        Self { certain: distinct(certain), choices }
    }

    /// One of them has changed. What is certain leaves no grounds to suspect the rest.
    pub fn either(traces: impl IntoIterator<Item = Self>, whole: impl FnOnce() -> Lead<'e>) -> Self {
        let mut traces: Vec<Self> = traces.into_iter().filter(|trace| !trace.is_empty()).collect();
        if traces.len() <= 1 {
            return traces.pop().unwrap_or_default();
        }
        let Self { certain, choices } = Self::all(traces);
        if !certain.is_empty() {
            return Self { certain, choices: Vec::new() };
        }
        let candidates = distinct(choices.into_iter().flatten().collect());
        match candidates.len() > MOST_CANDIDATES {
            true => Self::of(whole()).unsure(),
            false => Self { certain, choices: vec![candidates] },
        }
    }

    /// It has suspects, and nothing that is certain.
    pub fn is_open(&self) -> bool {
        self.certain.is_empty() && !self.choices.is_empty()
    }

    /// Adds a candidate to each choice.
    pub fn or_less_likely(mut self, lead: Lead<'e>) -> Self {
        let lead = Lead { is_long_shot: true, ..lead };
        for choice in self.choices.iter_mut().filter(|choice| choice.len() < MOST_CANDIDATES) {
            if choice.iter().all(|other| other.identity() != lead.identity()) {
                choice.push(lead.clone());
            }
        }
        self
    }

    pub fn only_certain(self) -> Self {
        Self { choices: Vec::new(), ..self }
    }

    pub fn each(mut self, change: impl FnMut(&mut Lead<'e>)) -> Self {
        self.certain.iter_mut().chain(self.choices.iter_mut().flatten()).for_each(change);
        self
    }

    pub fn unsure(self) -> Self {
        self.each(|lead| lead.is_sure = false)
    }

    pub fn secret(self) -> Self {
        self.each(|lead| lead.is_secret = true)
    }

    pub fn held_by(self, name: &Str, value: &'e Expr) -> Self {
        self.each(|lead| {
            if let Origin::Written { holder: holder @ None, .. } = &mut lead.origin {
                *holder = Some((name.clone(), value));
            }
        })
    }
}
