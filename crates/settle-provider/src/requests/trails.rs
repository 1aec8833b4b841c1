//! The last few things that a provider logged for each of its calls, in bounded memory.

use std::collections::HashMap;

use tokio::time::Instant;

use super::Deed;
use super::line::{Entry, News};

const MOST_TRAILS: usize = 1024;
/// A provider that polls may take turns with a few requests.
const MOST_STEPS: usize = 4;

#[derive(Default)]
pub(super) struct Trails(HashMap<Key, Trail>);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Call(String),
    /// Lines that name no call have only their content to go by.
    Deed(Deed),
}

pub(super) struct Trail {
    /// Empty if its lines name none.
    pub type_name: String,
    pub began: Instant,
    pub latest: Step,
    /// Oldest first.
    earlier: Vec<Step>,
}

/// One deed, with its repeats.
#[derive(Clone)]
pub(super) struct Step {
    pub deed: Deed,
    pub began: Instant,
    pub last_logged: Instant,
    /// Of the last answer.
    pub status: Option<u16>,
    pub is_answered: bool,
    exchange: String,
    /// Some clients log each start, and some only the first start and each failure.
    starts: u32,
    ends: u32,
}

impl Step {
    fn new(deed: Deed, now: Instant) -> Self {
        let (status, is_answered, exchange, starts, ends) = Default::default();
        Self { deed, began: now, last_logged: now, status, is_answered, exchange, starts, ends }
    }

    pub fn times(&self) -> u32 {
        self.starts.max(self.ends)
    }

    pub fn has_succeeded(&self) -> bool {
        self.is_answered && self.status.is_some_and(|status| status < 400)
    }

    fn end(&mut self, status: Option<u16>, now: Instant) {
        (self.status, self.is_answered, self.last_logged) = (status.or(self.status), status.is_some(), now);
        self.ends = self.ends.saturating_add(1);
    }
}

impl Trail {
    fn turn_to(&mut self, deed: Deed, now: Instant) -> &mut Step {
        if self.latest.deed != deed {
            let known = self.earlier.iter().position(|step| step.deed == deed).map(|at| self.earlier.remove(at));
            self.earlier.push(std::mem::replace(&mut self.latest, known.unwrap_or_else(|| Step::new(deed, now))));
            self.earlier.drain(..self.earlier.len().saturating_sub(MOST_STEPS - 1));
        }
        &mut self.latest
    }
}

impl Trails {
    pub fn iter(&self) -> impl Iterator<Item = &Trail> {
        self.0.values()
    }

    /// What lines that name no call say of a deed.
    pub fn unowned(&self, deed: &Deed) -> Option<&Step> {
        self.0.get(&Key::Deed(deed.clone())).map(|trail| &trail.latest)
    }

    pub fn add(&mut self, entry: Entry, now: Instant) {
        let Entry { call, type_name, exchange, news } = entry;
        match news {
            News::Began(deed) => {
                if !call.is_empty() {
                    // What other lines have said of it was about an earlier request.
                    self.0.remove(&Key::Deed(deed.clone()));
                }
                let step = self.step(call, type_name, deed, now);
                (step.exchange, step.is_answered, step.last_logged) = (exchange, false, now);
                step.starts = step.starts.saturating_add(1);
            }
            News::Ended(request, status) => self.step(call, type_name, Deed::Request(request), now).end(status, now),
            News::Status(status) => {
                let Some(Trail { latest, earlier, .. }) = self.0.get_mut(&Key::Call(call)) else { return };
                let mut steps = std::iter::once(latest).chain(earlier.iter_mut().rev());
                if let Some(step) =
                    steps.find(|step| step.exchange == exchange && matches!(step.deed, Deed::Request(_)))
                {
                    step.end(Some(status), now);
                }
            }
        }
    }

    fn step(&mut self, call: String, type_name: String, deed: Deed, now: Instant) -> &mut Step {
        if self.0.len() >= MOST_TRAILS {
            self.forget_half();
        }
        let (key, type_name) =
            if call.is_empty() { (Key::Deed(deed.clone()), String::new()) } else { (Key::Call(call), type_name) };
        let new = || Trail { type_name, began: now, latest: Step::new(deed.clone(), now), earlier: Vec::new() };
        self.0.entry(key).or_insert_with(new).turn_to(deed, now)
    }

    /// A request that hangs is the oldest of all, and the one worth keeping.
    fn forget_half(&mut self) {
        let mut all: Vec<_> = self.0.drain().collect();
        all.sort_unstable_by_key(|(_, Trail { latest, .. })| (!latest.has_succeeded(), latest.last_logged));
        self.0.extend(all.drain(MOST_TRAILS / 2..));
    }
}
