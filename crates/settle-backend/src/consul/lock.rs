//! The lock on a state: a session that holds `PATH/.lock`, and a note in `PATH/.lockinfo`. Its ID is the session's.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use settle_state::LockInfo;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::agent::{Agent, Outcome, operation};
use crate::remote::other_lock;

/// Consul's Go client refuses a lock whose key lacks these flags.
const LOCK_FLAGS: u64 = 0x2ddc_cbc0_58a5_0c18;
const LIFETIME: &str = "15s";
const RENEWAL_INTERVAL: Duration = Duration::from_secs(5);
/// For this long after a session has ended without unlocking, Consul gives its lock to nobody.
const LOCK_DELAY: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Lock {
    agent: Arc<Agent>,
    state_key: String,
}

/// A lock that is renewed until it is released or dropped.
pub(super) struct Held {
    pub claim: Arc<Claim>,
    renewal: DropGuard,
}

pub(super) struct Claim {
    lock: Lock,
    info: LockInfo,
    /// The latest one. None once the lock is released.
    session: Mutex<Option<String>>,
}

impl Lock {
    pub fn new(agent: Arc<Agent>, state_key: String) -> Self {
        Self { agent, state_key }
    }

    fn key(&self) -> String {
        format!("{}/.lock", self.state_key.trim_end_matches('/'))
    }

    fn note_key(&self) -> String {
        self.key() + "info"
    }

    /// Makes a transaction depend on the lock.
    fn check(&self, session: &str) -> Json {
        operation("check-session", &self.key(), &[], json!({ "Session": session }))
    }

    async fn holder(&self) -> io::Result<Option<LockInfo>> {
        let Some(id) = self.agent.get(&self.key()).await?.and_then(|entry| entry.session) else { return Ok(None) };
        // tofu writes its note after it has locked, so this may still be that of a dead run.
        let note = self.agent.get(&self.note_key()).await?.map(|entry| LockInfo::decode(&entry.value));
        Ok(Some(note.filter(|note| note.id == id).unwrap_or(LockInfo { id, ..LockInfo::default() })))
    }

    /// The session that now holds the lock, or else who does.
    async fn acquire(&self, info: &LockInfo) -> io::Result<Result<String, LockInfo>> {
        if let Some(holder) = self.holder().await? {
            return Ok(Err(holder));
        }
        let delay = format!("{}s", LOCK_DELAY.as_secs());
        let settings = json!({ "Name": "Consul API Lock", "TTL": LIFETIME, "LockDelay": delay });
        let session = self.agent.create_session(&settings).await?;
        let rival = self.contend(&session, info).await;
        if !matches!(rival, Ok(None)) {
            // A try may have landed unanswered. If this fails too, the session runs out.
            self.release(&session).await.ok();
        }
        Ok(rival?.map_or(Ok(session), Err))
    }

    /// Who was faster, if anyone. A session may lock what it already holds, so a repeat does no harm.
    async fn contend(&self, session: &str, info: &LockInfo) -> io::Result<Option<LockInfo>> {
        let note = LockInfo { id: session.to_owned(), path: self.state_key.clone(), ..info.clone() };
        let operations = [
            operation("lock", &self.key(), &[], json!({ "Session": session, "Flags": LOCK_FLAGS })),
            operation("set", &self.note_key(), note.encode().as_bytes(), json!({})),
        ];
        let deadline = Instant::now() + 2 * LOCK_DELAY;
        while !matches!(self.agent.transact(&operations).await?, Outcome::Done) {
            match self.holder().await? {
                Some(holder) => return Ok(Some(holder)),
                None if Instant::now() < deadline => sleep(POLL).await,
                None => return Err(io::Error::other("Consul does not give out the lock, although nobody holds it")),
            }
        }
        Ok(None)
    }

    /// Leaves the lock of any other session alone.
    async fn release(&self, session: &str) -> io::Result<()> {
        let delete = |key: String| operation("delete", &key, &[], json!({}));
        let freed = self.agent.transact(&[self.check(session), delete(self.note_key()), delete(self.key())]).await;
        // Either is enough, but the end of the session alone brings the delay.
        self.agent.destroy_session(session).await.or_else(|error| freed.map(drop).map_err(|_| error))
    }

    /// With the ID that it got.
    pub async fn take(self, info: &LockInfo) -> io::Result<Result<(String, Held), LockInfo>> {
        Ok(self.acquire(info).await?.map(|session| {
            let claim = Arc::new(Claim { lock: self, info: info.clone(), session: Mutex::new(Some(session.clone())) });
            let end = CancellationToken::new();
            tokio::spawn(claim.clone().keep(end.clone()));
            (session, Held { claim, renewal: end.drop_guard() })
        }))
    }

    /// Of another run. `false` if there is none.
    pub async fn lift(&self, id: &str) -> io::Result<bool> {
        match self.holder().await? {
            None => Ok(false),
            Some(holder) if holder.id != id => Err(other_lock(&holder)),
            Some(_) => self.release(id).await.map(|()| true),
        }
    }
}

impl Held {
    pub async fn release(self) -> io::Result<()> {
        drop(self.renewal);
        let session = self.claim.session.lock().await.take();
        match session {
            Some(session) => self.claim.lock.release(&session).await,
            None => Ok(()),
        }
    }
}

impl Claim {
    /// A failure here is tried again in the next round, and reported by the next write.
    async fn keep(self: Arc<Self>, end: CancellationToken) {
        while end.run_until_cancelled(sleep(RENEWAL_INTERVAL)).await.is_some() {
            let Some(session) = self.session.lock().await.clone() else { return };
            if let Ok(false) = self.lock.agent.renew_session(&session).await {
                self.regain().await.ok();
            }
        }
    }

    /// Makes a transaction depend on the lock.
    pub async fn check(&self) -> Json {
        self.lock.check(self.session.lock().await.as_deref().unwrap_or_default())
    }

    /// Takes the lock again, if it was lost to an outage or a failed health check.
    pub async fn regain(&self) -> io::Result<()> {
        let mut session = self.session.lock().await;
        let Some(last) = session.as_mut() else { return Ok(()) };
        match self.lock.acquire(&self.info).await? {
            Ok(next) => *last = next,
            Err(holder) if holder.id == *last => {}
            Err(holder) => {
                return Err(io::Error::other(format!("the lock was lost to another run: {}", holder.describe())));
            }
        }
        Ok(())
    }
}
