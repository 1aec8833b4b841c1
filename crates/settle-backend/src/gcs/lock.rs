//! The lock is an object that only one run can create.
//!
//! As in tofu, its ID is the object's generation. The ID that is written in it only lets a run know its own lock when
//! the answer with the generation was lost.

use std::io;

use settle_state::LockInfo;

use super::Gcs;
use crate::remote::{Attempt, other_lock};

/// A lock can change hands between any two requests.
const MOST_LOOKS: usize = 3;

struct Holder {
    generation: u64,
    written: LockInfo,
}

impl Holder {
    fn shown(self) -> LockInfo {
        LockInfo { id: self.generation.to_string(), ..self.written }
    }
}

impl Gcs {
    /// Any write but a plain success is judged by the lock that is there: it may have landed whatever the answer was.
    pub(super) async fn take_lock(&self, name: &str, lock: &LockInfo) -> io::Result<Attempt> {
        let text = LockInfo { path: format!("gs://{}/{name}", self.bucket_name), ..lock.clone() }.encode();
        for _ in 0..MOST_LOOKS {
            let holder = match self.bucket.create(name, text.as_bytes()).await {
                Ok(Some(generation)) => return Ok(Attempt::TakenAs(generation.to_string())),
                Ok(None) => self.holder(name).await?,
                Err(error) => Some(self.holder(name).await.ok().flatten().ok_or(error)?),
            };
            match holder {
                Some(holder) if holder.written.id == lock.id => return Ok(Attempt::TakenAs(holder.shown().id)),
                Some(holder) => return Ok(Attempt::HeldBy(Box::new(holder.shown()))),
                None => {}
            }
        }
        Ok(Attempt::HeldBy(Box::default()))
    }

    pub(super) async fn lift_lock(&self, name: &str, id: &str) -> io::Result<bool> {
        match self.holder(name).await? {
            None => Ok(false),
            Some(holder) if holder.generation.to_string() != id => Err(other_lock(&holder.shown())),
            Some(holder) => self.bucket.delete(name, Some(holder.generation)).await.map(|()| true),
        }
    }

    async fn holder(&self, name: &str) -> io::Result<Option<Holder>> {
        for _ in 0..MOST_LOOKS {
            let Some(generation) = self.bucket.generation(name).await? else { return Ok(None) };
            if let Some(bytes) = self.bucket.read_generation(name, generation).await? {
                return Ok(Some(Holder { generation, written: LockInfo::decode(&bytes) }));
            }
        }
        Err(io::Error::other("the lock is there, but the server answers 404 Not Found for its contents"))
    }
}
