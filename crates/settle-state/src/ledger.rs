//! The state of a run in progress: every change goes to the journal first, and the state file is a checkpoint.

use std::cell::{Cell, Ref, RefCell};
use std::io;
use std::time::Duration;

use async_trait::async_trait;
use settle_address::ResourceInstance;
use settle_syntax::{Diagnostic, Diagnostics};
use tokio::sync::Mutex;

use crate::journal::{self, Replay};
use crate::{Journal, Record, State, format};

/// Where a state and its journal are kept.
#[async_trait(?Send)]
pub trait Storage {
    /// What messages call the state.
    fn name(&self) -> String;
    fn is_writable(&self) -> bool;
    /// Empty if there is no state yet.
    async fn read_state(&self) -> io::Result<Vec<u8>>;
    /// Whether the stored state should be written again even if it has not changed, as under a new key.
    fn needs_rewriting(&self) -> bool {
        false
    }
    /// Replaces the state, atomically and durably.
    async fn write_state(&self, bytes: &[u8]) -> io::Result<()>;
    /// What to keep as the backup, if the storage makes one, in place of the bytes that the first write replaces.
    fn substitute_backup(&self, _bytes: Vec<u8>) {}
    async fn read_journal(&self) -> io::Result<Option<Vec<u8>>>;
    /// Once this returns, the line survives the end of the process.
    fn append_to_journal(&self, line: &[u8]) -> io::Result<()>;
    /// Once this returns, the lines appended before the call survive a loss of power.
    async fn sync_journal(&self) -> io::Result<()>;
    fn remove_journal(&self) -> io::Result<()>;
    /// Moves the journal out of the way, and says where it is now.
    fn set_journal_aside(&self) -> io::Result<String>;
}

/// An error of a [`Storage`] that has its own cause and next step.
#[derive(Debug)]
pub struct Explained(pub Diagnostic);

impl std::fmt::Display for Explained {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n{}", self.0.summary, self.0.detail)
    }
}

impl std::error::Error for Explained {}

pub struct Ledger {
    storage: Box<dyn Storage>,
    /// The serial that the storage held before any recovery.
    found_serial: u64,
    /// What the storage holds.
    saved: RefCell<State>,
    working: RefCell<State>,
    /// The storage may hold the text of errors, which is reason enough to write it.
    holds_error_text: Cell<bool>,
    /// The lines appended since the journal was begun, which is zero while there is none.
    appended: Cell<u64>,
    /// How many of them are durable. Held during a sync, so that all who wait share the next one.
    synced: Mutex<u64>,
    /// A line may be half written, so nothing can follow it.
    is_journal_broken: Cell<bool>,
    /// Held during a checkpoint. It has the version of the last write if that failed or was cancelled, in which case
    /// the storage may hold either that or `saved`.
    unconfirmed: Mutex<Option<Version>>,
    remote: Option<Remote>,
}

#[derive(Clone)]
struct Version {
    lineage: String,
    serial: u64,
}

/// What a state needs when it is kept elsewhere than its journal, whose disk may vanish.
struct Remote {
    /// Takes the state if the storage will not.
    refuge: Box<dyn Storage>,
    /// How many creates have been announced.
    announced: Cell<usize>,
    /// The latest of them, which the storage does not know of and which are therefore not sent yet.
    waiting: RefCell<Vec<ResourceInstance>>,
    /// The creates up to this number were called off, and why.
    refusal: RefCell<Option<(usize, Diagnostic)>>,
}

const LOCAL_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(20);
const REMOTE_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

/// More names than this would bury the message.
const MOST_NAMED: usize = 50;

#[async_trait(?Send)]
impl Journal for Ledger {
    fn state(&self) -> Ref<'_, State> {
        self.state()
    }

    fn record(&self, record: Record) -> Result<(), Diagnostic> {
        self.record(record)
    }

    async fn sync(&self) -> Result<(), Diagnostic> {
        self.sync().await
    }
}

impl Ledger {
    /// Reads the state, and recovers what an interrupted run left in the journal. Warnings say so.
    pub async fn open(storage: Box<dyn Storage>, warnings: &mut Diagnostics) -> Result<Ledger, Diagnostic> {
        Self::load(storage, None, warnings).await
    }

    /// Opens a state that outlives its journal's disk. `refuge` takes it if the last write fails.
    pub async fn open_remote(
        storage: Box<dyn Storage>,
        refuge: Box<dyn Storage>,
        warnings: &mut Diagnostics,
    ) -> Result<Ledger, Diagnostic> {
        let (announced, waiting, refusal) = Default::default();
        Self::load(storage, Some(Remote { refuge, announced, waiting, refusal }), warnings).await
    }

    async fn load(
        storage: Box<dyn Storage>,
        remote: Option<Remote>,
        warnings: &mut Diagnostics,
    ) -> Result<Ledger, Diagnostic> {
        let name = storage.name();
        let help = match remote {
            Some(_) => "check the backend's settings, your credentials and the network",
            None => "check that it is a file that you may read",
        };
        let unreadable = |error: io::Error| match error.downcast() {
            Ok(Explained(diagnostic)) => diagnostic.about(&name),
            Err(error) => {
                Diagnostic::error(format!("cannot read {name} or its journal")).detail(error.to_string()).help(help)
            }
        };
        let stored = storage.read_state().await.map_err(unreadable)?;
        let saved = State::decode(&stored, &name)?;
        let found_serial = saved.serial;
        let holds_error_text = Cell::new(!saved.notes.doubts.is_empty() && format::has_first_notes(&stored));
        if holds_error_text.get() {
            storage.substitute_backup(saved.encode()?);
        }
        let journal = storage.read_journal().await.map_err(unreadable)?;
        let (working, saved) = (RefCell::new(saved.clone()), RefCell::new(saved));
        let (appended, synced, is_journal_broken, unconfirmed) = Default::default();
        let ledger = Ledger {
            storage,
            found_serial,
            saved,
            working,
            holds_error_text,
            appended,
            synced,
            is_journal_broken,
            unconfirmed,
            remote,
        };
        if let Some(journal) = journal {
            warnings.extend(ledger.recover(&journal, &stored).await?);
        }
        Ok(ledger)
    }

    async fn recover(&self, journal: &[u8], stored: &[u8]) -> Result<Option<Diagnostic>, Diagnostic> {
        let name = self.storage.name();
        let replay = journal::replay(journal, stored, &mut self.working.borrow_mut());
        let is_writable = self.storage.is_writable();
        match replay {
            Replay::Newer(version) => {
                Err(Diagnostic::error(format!("the journal of {name} has the newer format {version}"))
                    .help("use the settle that wrote it, which will recover the interrupted run"))
            }
            // Without the lock, the journal may well belong to a run that is still going.
            Replay::Done(_) if !is_writable => Ok(None),
            Replay::Done(count) => {
                // From here on the journal is ours, so that a second kill during recovery loses nothing either.
                self.appended.set(1);
                if !journal.ends_with(b"\n") && self.storage.append_to_journal(journal::CANCEL_LINE).is_err() {
                    self.is_journal_broken.set(true);
                }
                self.finish().await?;
                Ok((count > 0).then(|| {
                    Diagnostic::warning("the last apply was interrupted")
                        .detail(format!("What it did to {count} object(s) was recovered from the journal into {name}."))
                        .help("apply again to finish its work")
                }))
            }
            Replay::Unusable { cause, instances } => {
                let mut place = format!("{name}.journal");
                if is_writable {
                    self.checkpoint().await?;
                    place = self.storage.set_journal_aside().map_err(|error| self.unwritable(&error))?;
                }
                let mut names: Vec<String> = instances.iter().take(MOST_NAMED).map(|it| format!("  {it}")).collect();
                names.extend(
                    (instances.len() > MOST_NAMED).then(|| format!("  and {} more", instances.len() - MOST_NAMED)),
                );
                Ok(Some(
                    Diagnostic::warning(format!("the journal of an interrupted apply cannot be replayed: {cause}"))
                        .detail(format!("These may exist, or differ from what {name} says:\n{}", names.join("\n")))
                        .help(format!(
                            "import what is missing; the journal, with each object's attributes, is kept in {place}"
                        )),
                ))
            }
        }
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.working.borrow()
    }

    /// The serial at opening, before a recovery from the journal raised it.
    pub fn found_serial(&self) -> u64 {
        self.found_serial
    }

    /// Changes the state without a record in the journal. The next checkpoint saves it.
    pub fn edit(&self, change: impl FnOnce(&mut State)) {
        let mut working = self.working.borrow_mut();
        change(&mut working);
        let saved = self.saved.borrow();
        (working.lineage, working.serial) = (saved.lineage.clone(), saved.serial);
    }

    /// Saves the state and begins a journal on it, unless there is one.
    pub async fn begin(&self) -> Result<(), Diagnostic> {
        if self.appended.get() == 0 {
            self.checkpoint().await?;
            self.append_base(&self.saved.borrow(), None)?;
        }
        Ok(())
    }

    /// Changes the state. The change is kept in memory even if the journal cannot take it.
    pub fn record(&self, record: Record) -> Result<(), Diagnostic> {
        let appended = self.append(&record);
        if let (Some(remote), Record::Doubt { instance, doubt: Some(_) }) = (&self.remote, &record)
            && !self.working.borrow().notes.doubts.contains_key(instance)
        {
            remote.announced.update(|count| count + 1);
            remote.waiting.borrow_mut().push(instance.clone());
        }
        record.apply_to(&mut self.working.borrow_mut());
        appended
    }

    /// Waits until everything recorded so far is durable, and until a remote state has every new doubt.
    pub async fn sync(&self) -> Result<(), Diagnostic> {
        let Some(remote) = self.remote.as_ref().filter(|remote| !remote.waiting.borrow().is_empty()) else {
            return self.sync_journal().await;
        };
        let needed = remote.announced.get();
        // Creates that become ready together announce themselves meanwhile, and share the write.
        self.sync_journal().await?;
        let mut unconfirmed = self.unconfirmed.lock().await;
        if let Some((_, error)) = remote.refusal.borrow().as_ref().filter(|(last, _)| needed <= *last) {
            return Err(error.clone());
        }
        if needed <= remote.announced.get() - remote.waiting.borrow().len() {
            return Ok(());
        }
        self.save(&mut unconfirmed).await.inspect_err(|error| {
            remote.refusal.replace(Some((remote.announced.get(), error.clone())));
            for instance in remote.waiting.take() {
                // It is never sent. A journal that cannot say so leaves a needless doubt, which is safe.
                let _ = self.record(Record::Doubt { instance, doubt: None });
            }
        })
    }

    async fn sync_journal(&self) -> Result<(), Diagnostic> {
        let needed = self.appended.get();
        let mut synced = self.synced.lock().await;
        if *synced < needed {
            let covered = self.appended.get();
            self.storage.sync_journal().await.map_err(|error| self.unwritable(&error))?;
            *synced = covered;
        }
        Ok(())
    }

    /// How often a run should call `checkpoint`.
    pub fn checkpoint_interval(&self) -> Duration {
        if self.remote.is_some() { REMOTE_CHECKPOINT_INTERVAL } else { LOCAL_CHECKPOINT_INTERVAL }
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

    async fn save(&self, unconfirmed: &mut Option<Version>) -> Result<(), Diagnostic> {
        let state = self.working.borrow().clone();
        let covered = self.remote.as_ref().map_or(0, |remote| remote.waiting.borrow().len());
        let is_unsure = unconfirmed.is_some() || self.storage.needs_rewriting() || self.holds_error_text.get();
        if is_unsure || state.lineage.is_empty() || !state.has_same_content(&self.saved.borrow()) {
            let Version { lineage, serial } = self.next_version(unconfirmed);
            self.write(State { lineage, serial, ..state }, unconfirmed).await?;
        }
        if let Some(remote) = &self.remote {
            remote.waiting.borrow_mut().drain(..covered);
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

    async fn write(&self, next: State, unconfirmed: &mut Option<Version>) -> Result<(), Diagnostic> {
        let bytes = next.encode()?;
        *unconfirmed = Some(Version { lineage: next.lineage.clone(), serial: next.serial });
        self.rebase_journal(&next, &bytes).await;
        self.storage.write_state(&bytes).await.map_err(|error| self.unwritable(&error))?;
        *unconfirmed = None;
        self.holds_error_text.set(false);
        self.saved.replace(next);
        self.edit(|_| {});
        Ok(())
    }

    /// The new base goes in first, so the journal fits the state whichever side of the write a kill falls on.
    async fn rebase_journal(&self, next: &State, bytes: &[u8]) {
        // A journal that cannot take it must not keep the state from being saved.
        if self.appended.get() > 0
            && self.append_base(next, Some(journal::digest(bytes))).is_ok()
            && self.sync_journal().await.is_err()
        {
            self.is_journal_broken.set(true);
        }
    }

    /// Puts the state in the refuge, if there is one, and adds that to the error.
    async fn take_refuge(&self, error: Diagnostic) -> Diagnostic {
        let Some(Remote { refuge, .. }) = &self.remote else { return error };
        let Version { lineage, .. } = self.next_version(&*self.unconfirmed.lock().await);
        // It is just one ahead of the last write that landed, so that a push is refused if anyone has written since.
        let serial = self.saved.borrow().serial.saturating_add(1);
        let state = State { lineage, serial, ..self.working.borrow().clone() };
        let Ok(bytes) = state.encode() else { return error };
        self.rebase_journal(&state, &bytes).await;
        let name = refuge.name();
        match refuge.write_state(&bytes).await {
            Ok(()) => Diagnostic { summary: format!("{}, so it is kept in {name}", error.summary), ..error }
                .help(format!("once the backend works again, run `settle state push {name}` before anyone applies")),
            Err(cause) => {
                let detail = format!("{}\nNor can {name} be written: {cause}", error.detail);
                error.detail(detail)
            }
        }
    }

    /// Saves the state and removes the journal.
    pub async fn finish(&self) -> Result<(), Diagnostic> {
        if let Err(error) = self.checkpoint().await {
            return Err(self.take_refuge(error).await);
        }
        if self.appended.replace(0) > 0 {
            self.storage.remove_journal().map_err(|error| self.unwritable(&error))?;
            *self.synced.lock().await = 0;
            self.is_journal_broken.set(false);
        }
        Ok(())
    }

    fn append_base(&self, state: &State, digest: Option<String>) -> Result<(), Diagnostic> {
        self.append(&Record::Base {
            version: journal::FORMAT_VERSION,
            lineage: state.lineage.clone(),
            serial: state.serial,
            digest,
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
        if self.remote.is_some() {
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
