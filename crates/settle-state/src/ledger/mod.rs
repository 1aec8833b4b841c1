//! The state of a run in progress: every change goes to the journal first, and the state file is a checkpoint.

mod input;
mod notices;
mod recovery;
mod refuge;

use std::cell::{Cell, Ref, RefCell};
use std::convert::Infallible;
use std::io;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use settle_address::ResourceInstance;
use settle_syntax::Diagnostic;
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, sleep_until};

pub use self::input::Input;
use self::notices::Notices;
pub use self::recovery::Found;
use crate::{Explained, Journal, Record, State, Storage, journal};

/// As in tofu.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(20);
/// A remote state is saved more often, as far as it is small enough for this many bytes a second.
const REMOTE_CHECKPOINT_RATE: u32 = 20_000;
const SHORTEST_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Keeping {
    /// The state is elsewhere than its journal, whose disk may vanish.
    pub is_remote: bool,
    /// The service takes about one write a second, however small.
    pub is_rationed: bool,
    /// Takes the state if the last write fails.
    pub refuge: Option<Box<dyn Storage>>,
    /// What to begin with, in place of what the storage holds.
    pub input: Option<Input>,
}

pub struct Ledger {
    storage: Box<dyn Storage>,
    refuge: Option<Box<dyn Storage>>,
    found: Option<Found>,
    /// What the journal calls the [`Input`].
    input: Option<String>,
    /// What the storage holds, but for the creates that are named ahead.
    saved: RefCell<State>,
    /// Of that, in bytes.
    size: Cell<usize>,
    last_checkpoint: Cell<Instant>,
    working: RefCell<State>,
    /// The storage may hold the text of errors, which is reason enough to write it.
    holds_error_text: Cell<bool>,
    /// See [`Self::store_anew`].
    is_due_anew: Cell<bool>,
    has_records: Cell<bool>,
    recorded: Notify,
    /// The lines appended since the journal was begun, which is zero while there is none.
    appended: Cell<u64>,
    /// How many of them are durable. Held during a sync, so that all who wait share the next one.
    synced: Mutex<u64>,
    /// A line may be half written, so nothing can follow it.
    is_journal_broken: Cell<bool>,
    /// Held during a checkpoint. It has the version of the last write if that failed or was cancelled, in which case
    /// the storage may hold either that or `saved`.
    unconfirmed: Mutex<Option<Version>>,
    /// Only a remote state has them.
    notices: Option<RefCell<Notices>>,
    /// How many writes for a notice have failed, and why the latest did.
    refusal: RefCell<(usize, Option<Diagnostic>)>,
}

#[derive(Clone)]
struct Version {
    lineage: String,
    serial: u64,
}

#[async_trait(?Send)]
impl Journal for Ledger {
    fn state(&self) -> Ref<'_, State> {
        self.state()
    }

    fn record(&self, record: Record) -> Result<(), Diagnostic> {
        self.record(record)
    }

    async fn sync(&self) -> Result<(), Diagnostic> {
        let needed = self.appended.get();
        let mut synced = self.synced.lock().await;
        if *synced < needed {
            let covered = self.appended.get();
            self.storage.sync_journal().await.map_err(|error| self.unwritable(&error))?;
            *synced = covered;
        }
        Ok(())
    }

    /// Creates that wait together share one write, and its failure.
    async fn announce(&self, instance: &ResourceInstance) -> Result<bool, Diagnostic> {
        let Some(notices) = &self.notices else { return Ok(false) };
        let is_named = || self.state().notes.doubts.get(instance).is_none_or(|it| notices.borrow().names(instance, it));
        if is_named() {
            return Ok(false);
        }
        let failures_before = self.refusal.borrow().0;
        let mut unconfirmed = self.unconfirmed.lock().await;
        if is_named() {
            return Ok(true);
        }
        if let (failures, Some(error)) = &*self.refusal.borrow()
            && *failures > failures_before
        {
            return Err(error.clone());
        }
        notices.borrow_mut().charge(self.size.get());
        self.save(&mut unconfirmed).await.map(|()| true).inspect_err(|error| {
            self.refusal.replace_with(|(failures, _)| (*failures + 1, Some(error.clone())));
        })
    }
}

impl Ledger {
    pub fn state(&self) -> Ref<'_, State> {
        self.working.borrow()
    }

    pub fn is_remote(&self) -> bool {
        self.notices.is_some()
    }

    /// Changes the state without a record in the journal. The next checkpoint saves it.
    pub fn edit(&self, change: impl FnOnce(&mut State)) {
        let mut working = self.working.borrow_mut();
        change(&mut working);
        let saved = self.saved.borrow();
        (working.lineage, working.serial) = (saved.lineage.clone(), saved.serial);
    }

    /// Has [`Self::finish`] store the state again even if it stays as it is, serial and all.
    pub fn store_anew(&self) {
        self.is_due_anew.set(true);
    }

    /// Saves the state and begins a journal on it, unless there is one.
    pub async fn begin(&self) -> Result<(), Diagnostic> {
        // With an input, the journal of an interrupted run goes on, and its last base lacks what was edited since.
        if self.appended.get() == 0 || self.input.is_some() {
            self.checkpoint().await?;
        }
        if self.appended.get() == 0 {
            self.append_base(&self.saved.borrow(), None, None)?;
        }
        Ok(())
    }

    /// Changes the state. The change is kept in memory even if the journal cannot take it.
    pub fn record(&self, record: Record) -> Result<(), Diagnostic> {
        let appended = self.append(&record);
        if let Record::Created { instance, .. } = &record {
            self.unqueue_create(instance);
        }
        self.has_records.set(true);
        self.recorded.notify_waiters();
        record.apply_to(&mut self.working.borrow_mut());
        appended
    }

    /// Replaces the queue of creates that may be announced: with their sure ids, and in their likely order.
    pub fn queue_creates(&self, creates: impl IntoIterator<Item = (ResourceInstance, Option<String>)>) {
        self.with_notices(|notices| {
            notices.clear();
            creates.into_iter().for_each(|(instance, id)| notices.plan(instance, id));
        });
    }

    /// Moves a create that waits only for its turn ahead of those that wait for others.
    pub fn advance_create(&self, instance: &ResourceInstance, id: Option<String>) {
        self.with_notices(|notices| notices.ready(instance.clone(), id));
    }

    /// It will not be sent, or not again.
    pub fn unqueue_create(&self, instance: &ResourceInstance) {
        self.with_notices(|notices| notices.remove(instance));
    }

    fn with_notices<T: Default>(&self, work: impl FnOnce(&mut Notices) -> T) -> T {
        self.notices.as_ref().map(|notices| work(&mut notices.borrow_mut())).unwrap_or_default()
    }

    /// The journal is what survives a kill. A checkpoint is for other engines, and for when this disk is lost.
    /// Once a run is told to `stop`, a kill may follow, and so every result is saved as it comes.
    pub async fn keep_saving(&self, stop: impl Future<Output = ()>) -> Infallible {
        tokio::select! {
            biased;
            () = stop => self.queue_creates([]),
            never = self.checkpoint_regularly() => match never {},
        }
        loop {
            let next_record = self.recorded.notified();
            let _ = self.checkpoint().await;
            next_record.await;
        }
    }

    async fn checkpoint_regularly(&self) -> Infallible {
        let due = || {
            let affordable = Duration::from_secs(self.size.get() as u64) / REMOTE_CHECKPOINT_RATE;
            let shortest = if self.is_remote() { SHORTEST_CHECKPOINT_INTERVAL } else { CHECKPOINT_INTERVAL };
            self.last_checkpoint.get() + affordable.clamp(shortest, CHECKPOINT_INTERVAL)
        };
        self.last_checkpoint.set(Instant::now());
        loop {
            sleep_until(due()).await;
            if due() <= Instant::now() {
                // The journal has everything, and the last checkpoint reports a failure that lasts.
                let _ = self.checkpoint().await;
                self.last_checkpoint.set(Instant::now());
            }
        }
    }

    /// Saves the state under the next serial, if it has changed or was never saved. Calls may overlap or be cancelled.
    pub async fn checkpoint(&self) -> Result<(), Diagnostic> {
        self.save(&mut *self.unconfirmed.lock().await).await
    }

    /// Saves another state in place of this one, with its own lineage, and with its own serial if that is ahead.
    pub async fn overwrite(&self, mut state: State) -> Result<(), Diagnostic> {
        let mut unconfirmed = self.unconfirmed.lock().await;
        let next = self.next_version(&unconfirmed);
        if state.lineage.is_empty() || state.lineage == next.lineage {
            (state.lineage, state.serial) = (next.lineage, state.serial.max(next.serial));
        }
        self.write(state.clone(), &mut unconfirmed).await?;
        self.working.replace(state);
        Ok(())
    }

    /// Leaves no state in the storage. One that keeps a backup has it there.
    pub async fn erase(self) -> Result<(), Diagnostic> {
        self.storage.write_state(&[]).await.map_err(|error| self.unwritable(&error))
    }

    async fn save(&self, unconfirmed: &mut Option<Version>) -> Result<(), Diagnostic> {
        let state = self.working.borrow().clone();
        let is_unsure = unconfirmed.is_some() || self.storage.needs_rewriting() || self.holds_error_text.get();
        let is_outdated = self.with_notices(|it| it.has_leftovers()) || !state.has_same_content(&self.saved.borrow());
        if is_unsure || is_outdated || state.lineage.is_empty() {
            let Version { lineage, serial } = self.next_version(unconfirmed);
            self.write(State { lineage, serial, ..state }, unconfirmed).await?;
        }
        Ok(())
    }

    /// A serial is never used twice, since the journal tells by it which write has landed.
    fn next_version(&self, unconfirmed: &Option<Version>) -> Version {
        let saved = self.saved.borrow();
        let (lineage, serial) =
            unconfirmed.as_ref().map_or((&saved.lineage, saved.serial), |it| (&it.lineage, it.serial));
        let lineage = if lineage.is_empty() { uuid::Uuid::new_v4().to_string() } else { lineage.clone() };
        Version { lineage, serial: serial.saturating_add(1) }
    }

    async fn write(&self, mut next: State, unconfirmed: &mut Option<Version>) -> Result<(), Diagnostic> {
        let (recorded, now) = (next.notes.doubts.clone(), Timestamp::now());
        let batch = self.with_notices(|notices| notices.next_batch(&recorded, now));
        let queued = (!batch.is_empty()).then_some(now);
        next.notes.doubts.extend(batch);
        let bytes = if self.storage.is_read_by_people() { next.encode_indented()? } else { next.encode()? };
        *unconfirmed = Some(Version { lineage: next.lineage.clone(), serial: next.serial });
        self.with_notices(|notices| notices.narrow_to(&next.notes.doubts));
        self.rebase_journal(&next, &bytes, queued).await;
        self.storage.write_state(&bytes).await.map_err(|error| self.unwritable(&error))?;
        *unconfirmed = None;
        self.with_notices(|notices| notices.confirm(&next.notes.doubts, queued.is_some()));
        next.notes.doubts = recorded;
        self.holds_error_text.set(false);
        self.is_due_anew.set(false);
        self.size.set(bytes.len());
        self.last_checkpoint.set(Instant::now());
        self.saved.replace(next);
        self.edit(|_| {});
        Ok(())
    }

    /// The new base goes in first, so the journal fits the state whichever side of the write a kill falls on.
    async fn rebase_journal(&self, next: &State, bytes: &[u8], queued: Option<Timestamp>) {
        // A journal that cannot take it must not keep the state from being saved.
        if self.appended.get() > 0
            && self.append_base(next, Some(journal::digest(bytes)), queued).is_ok()
            && self.sync().await.is_err()
        {
            self.is_journal_broken.set(true);
        }
    }

    /// Saves the state and removes the journal.
    pub async fn finish(&self) -> Result<(), Diagnostic> {
        self.queue_creates([]);
        if let Err(error) = self.checkpoint().await {
            return Err(self.take_refuge(error).await);
        }
        if self.is_due_anew.get() {
            let state = self.saved.borrow().clone();
            self.storage.keep_backup();
            self.write(state, &mut *self.unconfirmed.lock().await).await?;
        }
        if self.appended.replace(0) > 0 {
            self.storage.remove_journal().map_err(|error| self.unwritable(&error))?;
            *self.synced.lock().await = 0;
            self.is_journal_broken.set(false);
        }
        Ok(())
    }

    fn append_base(&self, state: &State, digest: Option<String>, queued: Option<Timestamp>) -> Result<(), Diagnostic> {
        self.append(&Record::Base {
            version: journal::FORMAT_VERSION,
            lineage: state.lineage.clone(),
            serial: state.serial,
            digest,
            queued,
            input: self.input.clone(),
        })
    }

    fn append(&self, record: &Record) -> Result<(), Diagnostic> {
        let write = || {
            if self.is_journal_broken.replace(true) {
                return Err(io::Error::other("an earlier write to the journal failed"));
            }
            let mut line = serde_json::to_vec(record)?;
            line.push(b'\n');
            self.storage.append_to_journal(&line)
        };
        write().map_err(|error| self.unwritable(&error))?;
        self.is_journal_broken.set(false);
        self.appended.set(self.appended.get() + 1);
        Ok(())
    }

    fn unwritable(&self, error: &io::Error) -> Diagnostic {
        if let Some(Explained(diagnostic)) = error.get_ref().and_then(|cause| cause.downcast_ref()) {
            return diagnostic.clone().about(self.storage.name());
        }
        if self.is_remote() {
            return Diagnostic::error(format!("cannot save the state to {}", self.storage.name()))
                .detail(error.to_string())
                .help("once the backend works again, run settle in this folder: it recovers what the journal holds");
        }
        Diagnostic::error(format!("cannot write {} or its journal", self.storage.name()))
            .detail(error.to_string())
            .help(
                "free some space or correct the permissions, and run settle again: it recovers what the journal holds",
            )
    }
}
