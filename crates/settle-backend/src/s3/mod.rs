//! The `s3` backend: an object for each workspace, locked by an object beside it, by a DynamoDB item, or by both.

mod layout;
mod lock;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use md5::{Digest, Md5};
use settle_aws::Bucket;
use settle_aws::Identity;
use settle_aws::Network;
use settle_aws::Table;
use settle_service::Arguments;
use settle_service::parse_url;
use settle_state::LockInfo;
use settle_syntax::Diagnostic;
use tokio::time::sleep;

use self::layout::Layout;
use crate::remote::{Attempt, Remote};

const DIGEST_FIELD: &str = "Digest";
/// A reader without the lock can fall between a write and its digest.
const DIGEST_WAITS_MS: [u64; 6] = [500, 1500, 2000, 2000, 2000, 2000];

pub(crate) struct S3 {
    bucket: Bucket,
    table: Option<Table>,
    layout: Layout,
    /// Buckets of one name at two endpoints are not the same.
    custom_origin: Option<String>,
    uses_lock_file: bool,
    state_tags: Vec<(String, String)>,
    lock_tags: Vec<(String, String)>,
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Md5::digest(bytes))
}

fn is_digest(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl S3 {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let name = arguments.required("bucket", &[])?;
        let layout = Layout::new(arguments)?;
        let network = Network::new(arguments)?;
        let identity = Arc::new(Identity::new(arguments, &network)?);
        let table = match arguments.text("dynamodb_table") {
            Some(name) => Some(Table { name, service: network.service("dynamodb")?, identity: identity.clone() }),
            None => None,
        };
        let endpoint = network.custom_endpoint("s3").and_then(|text| parse_url(&text));
        Ok(Self {
            bucket: Bucket::new(name, arguments, &network, identity)?,
            table,
            layout,
            custom_origin: endpoint.map(|url| url.origin().ascii_serialization()),
            uses_lock_file: arguments.flag("use_lockfile", &[]),
            state_tags: arguments.pairs("state_tags"),
            lock_tags: arguments.pairs("lock_tags"),
        })
    }

    fn lock_id(&self, workspace: &str) -> String {
        format!("{}/{}", self.bucket.name, self.layout.state_key(workspace))
    }

    fn digest_id(&self, workspace: &str) -> String {
        self.lock_id(workspace) + "-md5"
    }
}

#[async_trait]
impl Remote for S3 {
    fn locate(&self, workspace: &str) -> String {
        format!("{}/{}", self.custom_origin.as_deref().unwrap_or("s3:/"), self.lock_id(workspace))
    }

    async fn workspaces(&self) -> io::Result<Vec<String>> {
        // A role may have no right but to its own state. As in tofu, it then sees no other workspace.
        let keys = self.bucket.visible_keys(&self.layout.prefix).await?;
        Ok(keys.iter().filter_map(|key| self.layout.workspace_of(key)).collect())
    }

    async fn read(&self, workspace: &str) -> io::Result<Vec<u8>> {
        let (id, mut waits) = (self.digest_id(workspace), DIGEST_WAITS_MS.into_iter());
        loop {
            let bytes = self.bucket.get(&self.layout.state_key(workspace)).await?.unwrap_or_default();
            let Some(table) = &self.table else { return Ok(bytes) };
            // A reader may have no right to the table. Only a digest that can be read speaks against the state.
            let expected = table.get(&id, DIGEST_FIELD).await.ok().flatten().filter(|text| is_digest(text));
            let actual = digest(&bytes);
            if expected.is_none_or(|expected| expected.eq_ignore_ascii_case(&actual)) {
                return Ok(bytes);
            }
            let Some(wait) = waits.next() else {
                let way_out = match bytes[..] {
                    [] => format!("The object is empty or gone: restore it, or delete the item {id} to start anew"),
                    _ => format!("If the object is the right one, set {DIGEST_FIELD} of the item {id} to {actual}"),
                };
                return Err(io::Error::other(format!(
                    "the state does not have the digest that the DynamoDB table {} expects. {way_out}",
                    table.name
                )));
            };
            sleep(Duration::from_millis(wait)).await;
        }
    }

    async fn write(&self, workspace: &str, bytes: &[u8]) -> io::Result<()> {
        let (key, id) = (self.layout.state_key(workspace), self.digest_id(workspace));
        let Some(table) = &self.table else { return self.bucket.put(&key, bytes, &self.state_tags).await };
        // A kill in between then leaves no digest, which every engine accepts, and not a wrong one. As in tofu, the
        // object alone decides whether the state is saved: a role may have no right to the digest.
        table.delete(&id).await.ok();
        self.bucket.put(&key, bytes, &self.state_tags).await?;
        table.put(&id, DIGEST_FIELD, &digest(bytes)).await.ok();
        Ok(())
    }

    async fn delete(&self, workspace: &str) -> io::Result<()> {
        if let Some(table) = &self.table {
            table.delete(&self.digest_id(workspace)).await.ok();
        }
        self.bucket.delete(&self.layout.state_key(workspace)).await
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
        (!self.has_locks()).then_some("set `use_lockfile` or `dynamodb_table` to have locks")
    }
}
