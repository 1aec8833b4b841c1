//! The `s3` backend: an object for each workspace, locked by an object beside it, by a DynamoDB item, or by both.

mod bucket;
mod chain;
mod identity;
mod network;
mod service;
mod table;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use md5::{Digest, Md5};
use settle_state::LockInfo;
use settle_syntax::Diagnostic;
use tokio::time::sleep;

use self::bucket::Bucket;
use self::identity::Identity;
use self::network::Network;
use self::table::Table;
use crate::DEFAULT_WORKSPACE;
use crate::arguments::Arguments;
use crate::remote::{Attempt, Remote, other_lock};
use crate::web::parse_url;

const LOCK_FIELD: &str = "Info";
const DIGEST_FIELD: &str = "Digest";
/// A reader without the lock can fall between a write and its digest.
const DIGEST_WAITS: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];

pub(crate) struct S3 {
    bucket: Bucket,
    table: Option<Table>,
    key: String,
    /// What precedes the name of a workspace: nothing, or text that ends with a slash.
    prefix: String,
    /// Buckets of one name at two endpoints are not the same.
    custom_origin: Option<String>,
    uses_lock_file: bool,
    state_tags: Vec<(String, String)>,
    lock_tags: Vec<(String, String)>,
}

/// URLs drop `.` and `..`, so a key with them would name another object.
fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Md5::digest(bytes))
}

impl S3 {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        const PATH_HELP: &str = "give a path that has no slash at either end, and no `//`, `.` or `..` in it";
        arguments.required("bucket", &[])?;
        let key = arguments.required("key", &[])?;
        if !is_plain_path(&key) {
            return Err(arguments.invalid("key", PATH_HELP));
        }
        let prefix = match arguments.values.get("workspace_key_prefix").and_then(|it| it.as_str()).unwrap_or("env:") {
            "" => String::new(),
            prefix if is_plain_path(prefix) => format!("{prefix}/"),
            _ => return Err(arguments.invalid("workspace_key_prefix", PATH_HELP)),
        };
        let network = Network::new(arguments)?;
        let identity = Arc::new(Identity::new(arguments, &network)?);
        let table = match arguments.text("dynamodb_table") {
            Some(name) => Some(Table { name, service: network.service("dynamodb")?, identity: identity.clone() }),
            None => None,
        };
        let endpoint = network.custom_endpoint("s3")?.and_then(|text| parse_url(&text));
        Ok(Self {
            bucket: Bucket::new(arguments, &network, identity)?,
            table,
            key,
            prefix,
            custom_origin: endpoint.map(|url| url.origin().ascii_serialization()),
            uses_lock_file: arguments.flag("use_lockfile", &[]),
            state_tags: arguments.pairs("state_tags"),
            lock_tags: arguments.pairs("lock_tags"),
        })
    }

    fn state_key(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}{workspace}/{}", self.prefix, self.key),
        }
    }

    fn lock_key(&self, workspace: &str) -> String {
        self.state_key(workspace) + ".tflock"
    }

    fn lock_id(&self, workspace: &str) -> String {
        format!("{}/{}", self.bucket.name, self.state_key(workspace))
    }

    fn digest_id(&self, workspace: &str) -> String {
        self.lock_id(workspace) + "-md5"
    }

    async fn lock_file(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        let key = self.lock_key(workspace);
        if !self.uses_lock_file || self.bucket.put_if_absent(&key, lock.encode().as_bytes(), &self.lock_tags).await? {
            return Ok(Attempt::Taken);
        }
        Ok(Attempt::against(LockInfo::decode(&self.bucket.get(&key).await?.unwrap_or_default()), lock))
    }

    async fn lock_item(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        let (Some(table), id) = (&self.table, self.lock_id(workspace)) else { return Ok(Attempt::Taken) };
        if table.put_if_absent(&id, LOCK_FIELD, &lock.encode()).await? {
            return Ok(Attempt::Taken);
        }
        let holder = table.get(&id, LOCK_FIELD).await?.unwrap_or_default();
        Ok(Attempt::against(LockInfo::decode(holder.as_bytes()), lock))
    }

    async fn unlock_file(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        if !self.uses_lock_file {
            return Ok(false);
        }
        let key = self.lock_key(workspace);
        match self.bucket.get(&key).await?.map(|bytes| LockInfo::decode(&bytes)) {
            None => Ok(false),
            Some(holder) if holder.id != lock.id => Err(other_lock(&holder)),
            Some(_) => self.bucket.delete(&key).await.map(|()| true),
        }
    }

    async fn unlock_item(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        let (Some(table), id) = (&self.table, self.lock_id(workspace)) else { return Ok(false) };
        match table.get(&id, LOCK_FIELD).await?.map(|text| LockInfo::decode(text.as_bytes())) {
            None => Ok(false),
            Some(holder) if holder.id != lock.id => Err(other_lock(&holder)),
            Some(_) => table.delete(&id).await.map(|()| true),
        }
    }
}

#[async_trait]
impl Remote for S3 {
    fn locate(&self, workspace: &str) -> String {
        format!("{}/{}", self.custom_origin.as_deref().unwrap_or("s3:/"), self.lock_id(workspace))
    }

    async fn workspaces(&self) -> io::Result<Vec<String>> {
        let workspace_of = |key: &String| {
            let (name, rest) = key.strip_prefix(&self.prefix)?.split_once('/')?;
            (rest == self.key && !name.is_empty()).then(|| name.to_owned())
        };
        Ok(self.bucket.keys(&self.prefix).await?.iter().filter_map(workspace_of).collect())
    }

    async fn read(&self, workspace: &str) -> io::Result<Vec<u8>> {
        let (id, mut waits) = (self.digest_id(workspace), DIGEST_WAITS.into_iter());
        loop {
            let bytes = self.bucket.get(&self.state_key(workspace)).await?.unwrap_or_default();
            let Some(table) = &self.table else { return Ok(bytes) };
            let actual = digest(&bytes);
            if table.get(&id, DIGEST_FIELD).await?.is_none_or(|expected| expected.is_empty() || expected == actual) {
                return Ok(bytes);
            }
            let Some(wait) = waits.next() else {
                return Err(io::Error::other(format!(
                    "the state does not have the digest that the DynamoDB table {} expects. If the object is the right \
                     one, set {DIGEST_FIELD} of the item {id} to {actual}",
                    table.name
                )));
            };
            sleep(wait).await;
        }
    }

    async fn write(&self, workspace: &str, bytes: &[u8]) -> io::Result<()> {
        let (key, id) = (self.state_key(workspace), self.digest_id(workspace));
        let Some(table) = &self.table else { return self.bucket.put(&key, bytes, &self.state_tags).await };
        // A kill in between then leaves no digest, which every engine accepts, and not a wrong one. The state is
        // written even if the table fails.
        let cleared = table.delete(&id).await;
        self.bucket.put(&key, bytes, &self.state_tags).await?;
        table.put(&id, DIGEST_FIELD, &digest(bytes)).await.or(cleared)
    }

    async fn delete(&self, workspace: &str) -> io::Result<()> {
        if let Some(table) = &self.table {
            table.delete(&self.digest_id(workspace)).await?;
        }
        self.bucket.delete(&self.state_key(workspace)).await
    }

    async fn try_lock(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        if let refusal @ Attempt::HeldBy(_) = self.lock_file(workspace, lock).await? {
            return Ok(refusal);
        }
        let attempt = self.lock_item(workspace, lock).await;
        if !matches!(attempt, Ok(Attempt::Taken)) {
            self.unlock_file(workspace, lock).await?;
        }
        attempt
    }

    async fn unlock(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        let (item, file) = (self.unlock_item(workspace, lock).await, self.unlock_file(workspace, lock).await);
        Ok(item? | file?)
    }

    fn has_locks(&self) -> bool {
        self.uses_lock_file || self.table.is_some()
    }

    fn why_no_forced_unlock(&self) -> Option<&'static str> {
        (!self.uses_lock_file && self.table.is_none()).then_some("set `use_lockfile` or `dynamodb_table` to have locks")
    }
}
