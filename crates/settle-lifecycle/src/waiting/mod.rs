//! What each piece of work is waiting on. Work only notes where it is: the reasons are worked out when someone asks.

mod cause;
mod redaction;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use settle_address::ProviderInstance;
use settle_provider::{Logged, LoggedCall, Provider};
use settle_state::ObjectAddress;
use settle_value::Str;
use tokio::time::{Instant, sleep};

pub use self::cause::{Cause, Obstacle, Wait, Waiter};
use crate::pool::gate::{Gate, Route};
use crate::secrets::Secrets;

/// A shorter wait is not worth a word.
pub const LONG_WAIT: Duration = Duration::from_secs(10);
/// A log is read later, so it gets fewer lines than a terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Waits(Rc<Board>);

#[derive(Default)]
struct Board {
    /// Oldest first.
    notes: RefCell<BTreeMap<u64, Note>>,
    written: Cell<u64>,
    secrets: Rc<Secrets>,
}

struct Note {
    waiter: Waiter,
    since: Instant,
    stage: Stage,
}

pub(crate) enum Stage {
    Gate {
        gate: Rc<Gate>,
        route: Rc<Route>,
        provider: ProviderInstance,
        alone: bool,
    },
    Turn {
        is_create: bool,
    },
    Retry {
        attempt: usize,
        reason: &'static str,
        wait: Duration,
    },
    Call {
        logged: Option<LoggedCall>,
        id: Option<String>,
    },
    /// This and the next span other stages.
    LookUp,
    Start,
}

/// The wait ends when this is dropped.
pub(crate) struct Waiting<'a> {
    board: &'a Board,
    number: u64,
}

impl Stage {
    /// `label` is as in `id=vpc-1234`.
    pub fn call(process: &dyn Provider, type_name: &Str, label: Option<&str>) -> Self {
        let id = label.and_then(|label| label.split_once('=')).map(|(_, id)| id.to_owned());
        Stage::Call { logged: process.request_log().map(|log| log.begin(type_name)), id }
    }
}

impl Waits {
    pub(crate) fn new(secrets: Rc<Secrets>) -> Self {
        Self(Rc::new(Board { secrets, ..Board::default() }))
    }

    pub(crate) fn note(&self, waiter: Waiter, stage: Stage) -> Waiting<'_> {
        let number = self.0.written.replace(self.0.written.get() + 1);
        self.0.notes.borrow_mut().insert(number, Note { waiter, since: Instant::now(), stage });
        Waiting { board: &self.0, number }
    }

    /// What an object is waiting on now, if that is known.
    pub fn cause_of(&self, address: &ObjectAddress) -> Option<Cause> {
        self.cause_for(&Waiter::Object(address.clone()))
    }

    /// The waits that have become long, but for those of the objects that the caller reports by itself. All that
    /// is queued for one reason is one wait, and what only waits its turn under the usual limit is none.
    pub fn long(&self, is_reported: impl Fn(&ObjectAddress) -> bool) -> Vec<Wait> {
        let (notes, now) = (self.0.notes.borrow(), Instant::now());
        let is_long = |note: &Note| now - note.since >= LONG_WAIT;
        if !notes.values().next().is_some_and(is_long) {
            return Vec::new();
        }
        let (mut waits, mut queues, mut seen) = (Vec::new(), Vec::<Wait>::new(), HashSet::new());
        for note in notes.values() {
            let is_new = || !seen.contains(&note.waiter) && !note.waiter.object().is_some_and(&is_reported);
            let wait = |cause| Wait { waiter: note.waiter.clone(), others: 0, elapsed: now - note.since, cause };
            if matches!(note.stage, Stage::Gate { .. } | Stage::Turn { .. }) {
                let cause = self.explain(note, now);
                if matches!(cause, Cause::Gate(Obstacle::Usual)) || !is_new() {
                    continue;
                }
                match queues.iter_mut().find(|queue| queue.cause == cause) {
                    Some(queue) => queue.others += 1,
                    None => queues.extend(is_long(note).then(|| wait(cause))),
                }
            } else if is_long(note) && is_new() {
                let is_span = matches!(note.stage, Stage::LookUp | Stage::Start);
                waits.extend(
                    if is_span { self.cause_for(&note.waiter) } else { Some(self.explain(note, now)) }.map(wait),
                );
                seen.insert(&note.waiter);
            }
        }
        waits.into_iter().chain(queues).collect()
    }

    /// For a log: passes on the long waits from time to time. `current` gives those of the runtime that is at work.
    pub async fn keep_reporting(current: &RefCell<Waits>, report: impl Fn(Wait)) -> Infallible {
        loop {
            sleep(LOG_INTERVAL).await;
            let waits = current.borrow().long(|_| false);
            waits.into_iter().for_each(&report);
        }
    }

    /// Leaves only what is safe to show.
    pub fn redacted(&self, logged: Logged) -> Logged {
        Logged { deed: redaction::redacted(logged.deed, &self.0.secrets), ..logged }
    }

    fn cause_for(&self, waiter: &Waiter) -> Option<Cause> {
        let (notes, now) = (self.0.notes.borrow(), Instant::now());
        let mut own = notes.values().filter(|note| note.waiter == *waiter);
        let outermost = own.next()?;
        // A look-up is made of many short calls, of which only one that hangs is news.
        let is_news = |note: &&Note| !matches!(outermost.stage, Stage::LookUp) || now - note.since >= LONG_WAIT;
        Some(self.explain(own.next_back().filter(is_news).unwrap_or(outermost), now))
    }

    fn explain(&self, note: &Note, now: Instant) -> Cause {
        match &note.stage {
            Stage::Gate { gate, route, provider, alone } => Cause::Gate(gate.obstacle(route, provider, *alone, now)),
            Stage::Turn { is_create: true } => Cause::Deletion,
            Stage::Turn { is_create: false } => Cause::Creation,
            Stage::Retry { attempt, reason, wait } => {
                Cause::Retry { attempt: *attempt, reason, remaining: wait.saturating_sub(now - note.since) }
            }
            Stage::Call { logged, id } => {
                let logged = logged.as_ref().and_then(|call| call.last_logged(id.as_deref()));
                Cause::Provider(logged.map(|logged| self.redacted(logged)))
            }
            Stage::LookUp => Cause::LookUp,
            Stage::Start => Cause::Start,
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.board.notes.borrow_mut().remove(&self.number);
    }
}
