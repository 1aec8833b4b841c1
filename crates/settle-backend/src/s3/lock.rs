//! The two kinds of lock: an object beside the state, and an item in the table.

use std::io;

use settle_state::LockInfo;

use super::S3;
use crate::remote::{Attempt, other_lock};

const FIELD: &str = "Info";
/// What Go's JSON escapes and serde's does not.
const GO_ESCAPES: [char; 5] = ['&', '<', '>', '\u{2028}', '\u{2029}'];

impl S3 {
    fn lock_key(&self, workspace: &str) -> String {
        self.layout.state_key(workspace) + ".tflock"
    }

    /// tofu deletes an item only if it reads exactly as tofu would write it again.
    fn lock_text(&self, workspace: &str, lock: &LockInfo) -> String {
        let text = LockInfo { path: self.lock_id(workspace), ..lock.clone() }.encode();
        GO_ESCAPES.into_iter().fold(text, |text, it| text.replace(it, &format!("\\u{:04x}", u32::from(it))))
    }

    pub(super) async fn lock_file(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        if !self.uses_lock_file {
            return Ok(Attempt::Taken);
        }
        let (key, text) = (self.lock_key(workspace), self.lock_text(workspace, lock));
        let outcome = self.bucket.put_if_absent(&key, text.as_bytes(), &self.lock_tags).await;
        judge(outcome, self.bucket.get(&key), lock).await
    }

    pub(super) async fn lock_item(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        let (Some(table), id) = (&self.table, self.lock_id(workspace)) else { return Ok(Attempt::Taken) };
        let outcome = table.put_if_absent(&id, FIELD, &self.lock_text(workspace, lock)).await;
        judge(outcome, async { Ok(table.get(&id, FIELD).await?.map(String::into_bytes)) }, lock).await
    }

    pub(super) async fn unlock_file(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        if !self.uses_lock_file {
            return Ok(false);
        }
        let key = self.lock_key(workspace);
        let Some(bytes) = self.bucket.get(&key).await? else { return Ok(false) };
        match LockInfo::decode(&bytes) {
            holder if holder.id != lock.id => Err(other_lock(&holder)),
            _ => self.bucket.delete_if_unchanged(&key, &bytes).await.map(|()| true),
        }
    }

    pub(super) async fn unlock_item(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        let (Some(table), id) = (&self.table, self.lock_id(workspace)) else { return Ok(false) };
        let Some(text) = table.get(&id, FIELD).await? else { return Ok(false) };
        match LockInfo::decode(text.as_bytes()) {
            holder if holder.id != lock.id => Err(other_lock(&holder)),
            _ => table.delete_if_unchanged(&id, FIELD, &text).await.map(|()| true),
        }
    }
}

/// Any write but a plain success is judged by the lock that is there: a write may land although its answer is an
/// error, and not every store words a conflict as AWS does.
async fn judge(
    was_written: io::Result<bool>,
    holder: impl Future<Output = io::Result<Option<Vec<u8>>>>,
    ours: &LockInfo,
) -> io::Result<Attempt> {
    let holder = match was_written {
        Ok(true) => return Ok(Attempt::Taken),
        Ok(false) => holder.await?.unwrap_or_default(),
        Err(error) => holder.await.ok().flatten().ok_or(error)?,
    };
    Ok(Attempt::against(LockInfo::decode(&holder), ours))
}
