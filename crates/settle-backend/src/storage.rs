//! A remote state under its lock, with a journal in the data folder.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use async_trait::async_trait;
use settle_state::{Access, JournalFile, LockInfo, Storage};
use settle_syntax::Diagnostic;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::Opening;
use crate::backend::{REMOTE_HELP, interrupted};
use crate::outage::Outage;
use crate::remote::{Attempt, Remote};

const LOCK_POLL: Duration = Duration::from_secs(1);

pub(crate) struct RemoteStorage {
    remote: Arc<dyn Remote>,
    workspace: String,
    /// It is opened once the lock is ours, and let go before the lock is.
    journal: Option<JournalFile>,
    lock: Option<LockInfo>,
    /// Held by the write that is under way.
    writing: Arc<Mutex<()>>,
    outage: Outage,
    runtime: Handle,
    on_stuck_lock: Box<dyn Fn(Diagnostic)>,
}

impl RemoteStorage {
    pub async fn open(remote: Arc<dyn Remote>, opening: Opening<'_>) -> Result<Self, Diagnostic> {
        let Opening { workspace, access, data_folder, stop, on_stuck_lock, on_wait, .. } = opening;
        let access = if matches!(access, Access::Plan { .. }) && !remote.has_locks() { Access::Read } else { access };
        let name = remote.locate(workspace);
        let (workspace, runtime) = (workspace.to_owned(), Handle::current());
        let (journal, lock, writing) = Default::default();
        let outage = Outage::new(&name, stop.clone(), on_wait);
        let mut storage = Self { remote, workspace, journal, lock, writing, outage, runtime, on_stuck_lock };
        if let Some((operation, timeout)) = access.lock() {
            storage.lock = Some(storage.take_lock(operation, timeout, stop).await?);
        }
        let path = data_folder.join("journals").join(format!("{:.16x}.tfstate.journal", Sha256::digest(&name)));
        let journal = stop.run_until_cancelled(JournalFile::open(path, &name, access)).await;
        storage.journal = Some(journal.ok_or_else(interrupted)??);
        Ok(storage)
    }

    fn journal(&self) -> io::Result<&JournalFile> {
        Ok(self.journal.as_ref().ok_or(io::ErrorKind::NotFound)?)
    }

    /// Only the pauses can be interrupted: an abandoned request might take the lock for nobody.
    async fn take_lock(
        &self,
        operation: &str,
        timeout: Duration,
        stop: &CancellationToken,
    ) -> Result<LockInfo, Diagnostic> {
        let started = Instant::now();
        loop {
            let lock = LockInfo::new(operation, &self.name());
            let attempt = self.remote.try_lock(&self.workspace, &lock).await.map_err(|error| {
                let summary = format!("cannot lock the state in {}", self.name());
                Diagnostic::error(summary).detail(error.to_string()).help(REMOTE_HELP)
            })?;
            match attempt {
                Attempt::Taken => return Ok(lock),
                Attempt::TakenAs(id) => return Ok(LockInfo { id, ..lock }),
                Attempt::HeldBy(holder) if started.elapsed() >= timeout => return Err(self.refusal(&holder)),
                Attempt::HeldBy(_) => stop.run_until_cancelled(sleep(LOCK_POLL)).await.ok_or_else(interrupted)?,
            }
        }
    }

    /// The write runs to its end even if the caller gives up, so that it cannot land on top of a later one.
    async fn write_once(&self, bytes: &[u8]) -> io::Result<()> {
        let turn = self.writing.clone().lock_owned().await;
        let (remote, workspace, bytes) = (self.remote.clone(), self.workspace.clone(), bytes.to_vec());
        let write = async move {
            let _turn = turn;
            remote.write(&workspace, &bytes).await
        };
        self.runtime.spawn(write).await?
    }

    fn refusal(&self, holder: &LockInfo) -> Diagnostic {
        let way_out = match self.remote.why_no_forced_unlock() {
            Some(reason) => reason.to_owned(),
            None if holder.id.is_empty() => "the lock has no ID, so it can only be lifted at the backend".to_owned(),
            None => format!("if it is dead, run `settle force-unlock {}`", holder.id),
        };
        LockInfo::refusal(&self.name())
            .detail(holder.describe())
            .help(format!("wait for that run, or pass -lock-timeout=5m; {way_out}"))
    }
}

#[async_trait(?Send)]
impl Storage for RemoteStorage {
    fn name(&self) -> String {
        self.remote.locate(&self.workspace)
    }

    fn is_writable(&self) -> bool {
        self.journal().is_ok_and(JournalFile::is_writable)
    }

    async fn read_state(&self) -> io::Result<Vec<u8>> {
        self.remote.read(&self.workspace).await
    }

    async fn write_state(&self, bytes: &[u8]) -> io::Result<()> {
        self.outage.outlast("save the state", || self.write_once(bytes), || self.remote.probe(&self.workspace)).await
    }

    async fn read_journal(&self) -> io::Result<Option<Vec<u8>>> {
        self.journal()?.read()
    }

    fn append_to_journal(&self, line: &[u8]) -> io::Result<()> {
        self.journal()?.append(line)
    }

    async fn sync_journal(&self) -> io::Result<()> {
        self.journal()?.sync().await
    }

    fn remove_journal(&self) -> io::Result<()> {
        self.journal()?.remove()
    }

    fn set_journal_aside(&self) -> io::Result<String> {
        self.journal()?.set_aside()
    }
}

impl Drop for RemoteStorage {
    /// Unlocking here covers every way out of a command, errors and panics too.
    fn drop(&mut self) {
        self.journal.take();
        let Some(lock) = self.lock.take() else { return };
        let Self { remote, workspace, writing, outage, runtime, .. } = &*self;
        let unlock = || async {
            let _turn = writing.lock().await;
            let call = || remote.unlock(workspace, &lock);
            if remote.may_unlock_late() {
                outage.outlast("release the lock", call, || remote.probe(workspace)).await
            } else {
                call().await
            }
        };
        // A thread that is within the runtime may not block on it.
        let outcome = thread::scope(|scope| {
            let helper = thread::Builder::new().spawn_scoped(scope, || runtime.block_on(unlock()))?;
            helper.join().unwrap_or_else(|_| Err(io::Error::other("the request was cut short")))
        });
        if let Err(error) = outcome {
            (self.on_stuck_lock)(
                Diagnostic::error(format!("the lock on {} could not be released", self.name()))
                    .detail(error.to_string())
                    .help(format!("once the backend works again, run `settle force-unlock {}`", lock.id)),
            );
        }
    }
}
