//! The `azurerm` backend: a blob for each workspace. A lock is a lease with its ID, and the metadata names its holder.

use std::collections::HashMap;
use std::io::{self, ErrorKind};

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use settle_azure::{Blob, Container, Leasing, Metadata, Release};
use settle_service::Arguments;
use settle_state::LockInfo;
use settle_syntax::Diagnostic;
use tokio::sync::Mutex;

use crate::DEFAULT_WORKSPACE;
use crate::remote::{Attempt, Remote, other_lock};

const HOLDER_FIELD: &str = "terraformlockid";

pub(crate) struct Azurerm {
    container: Container,
    key: String,
    takes_snapshots: bool,
    /// By workspace.
    leases: Mutex<HashMap<String, Lease>>,
}

/// While it lasts, nobody else can change the blob, so what is known of it stays true.
struct Lease {
    id: String,
    metadata: Metadata,
    is_snapshot_due: bool,
}

impl Azurerm {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let key = arguments.required("key", &[])?;
        if matches!(&*key, "." | "..") {
            return Err(arguments.invalid("key", "give the name of a blob, such as `terraform.tfstate`"));
        }
        let takes_snapshots = arguments.flag("snapshot", &["ARM_SNAPSHOT"]);
        Ok(Self { container: Container::new(arguments)?, key, takes_snapshots, leases: Mutex::default() })
    }

    fn workspace_prefix(&self) -> String {
        format!("{}env:", self.key)
    }

    fn blob_name(&self, workspace: &str) -> String {
        if workspace == DEFAULT_WORKSPACE { self.key.clone() } else { self.workspace_prefix() + workspace }
    }

    fn blob(&self, workspace: &str) -> Blob<'_> {
        self.container.blob(self.blob_name(workspace))
    }

    /// Names the holder of a lease that was granted, or finds out who has it.
    async fn sign_or_identify(&self, workspace: &str, lock: &LockInfo, leasing: Leasing) -> io::Result<Attempt> {
        let blob = self.blob(workspace);
        let properties = blob.properties().await?;
        let properties = properties.ok_or_else(|| io::Error::other("the blob has just been deleted"))?;
        let mut metadata = properties.metadata;
        if !matches!(leasing, Leasing::Granted) {
            return Ok(Attempt::HeldBy(Box::new(holder(&metadata))));
        }
        metadata.insert(HOLDER_FIELD.to_owned(), BASE64_STANDARD.encode(lock.encode()));
        blob.set_metadata(&metadata, &lock.id).await?;
        let is_snapshot_due = self.takes_snapshots && !properties.is_empty;
        self.leases.lock().await.insert(workspace.to_owned(), Lease { id: lock.id.clone(), metadata, is_snapshot_due });
        Ok(Attempt::Taken)
    }
}

/// Only a blob that exists can be leased.
async fn lease(blob: &Blob<'_>, id: &str) -> io::Result<Leasing> {
    match blob.lease(id).await? {
        Leasing::NoBlob => {
            blob.create().await?;
            blob.lease(id).await
        }
        leasing => Ok(leasing),
    }
}

fn holder(metadata: &Metadata) -> LockInfo {
    let stored = metadata.get(HOLDER_FIELD).and_then(|text| BASE64_STANDARD.decode(text).ok());
    LockInfo::decode(&stored.unwrap_or_default())
}

#[async_trait]
impl Remote for Azurerm {
    fn locate(&self, workspace: &str) -> String {
        format!("{}/{}", self.container.address(), self.blob_name(workspace))
    }

    async fn workspaces(&self) -> io::Result<Vec<String>> {
        let prefix = self.workspace_prefix();
        let names = self.container.names(&prefix).await?;
        let names = names.iter().filter_map(|name| name.strip_prefix(&prefix));
        Ok(names.filter(|name| !name.is_empty() && !name.contains('/')).map(str::to_owned).collect())
    }

    async fn read(&self, workspace: &str) -> io::Result<Vec<u8>> {
        Ok(self.blob(workspace).content().await?.unwrap_or_default())
    }

    async fn write(&self, workspace: &str, bytes: &[u8]) -> io::Result<()> {
        let blob = self.blob(workspace);
        if let Some(lease) = self.leases.lock().await.get_mut(workspace) {
            // An apply saves every few seconds, and what is worth keeping is the state from before it.
            if lease.is_snapshot_due {
                blob.snapshot(Some(&lease.id)).await?;
                lease.is_snapshot_due = false;
            }
            return blob.write(bytes, &lease.metadata, Some(&lease.id)).await;
        }
        let properties = blob.properties().await?;
        if self.takes_snapshots && properties.as_ref().is_some_and(|properties| !properties.is_empty) {
            blob.snapshot(None).await?;
        }
        blob.write(bytes, &properties.map(|properties| properties.metadata).unwrap_or_default(), None).await
    }

    async fn delete(&self, workspace: &str) -> io::Result<()> {
        let leases = self.leases.lock().await;
        self.blob(workspace).delete(leases.get(workspace).map(|lease| &*lease.id)).await
    }

    async fn try_lock(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        self.container.log_in().await?;
        let blob = self.blob(workspace);
        let attempt = match lease(&blob, &lock.id).await {
            Ok(leasing) => self.sign_or_identify(workspace, lock, leasing).await,
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => {
                return Err(error);
            }
            Err(error) => Err(error),
        };
        let Err(error) = attempt else { return attempt };
        // The lease may have been granted, and nothing else would tell its ID.
        Err(match blob.release(&lock.id).await {
            Ok(_) => error,
            Err(_) => io::Error::other(format!("{error}\nIf it is locked now, run `settle force-unlock {}`.", lock.id)),
        })
    }

    /// The lease goes before its holder's name, so that no failure leaves a lease whose ID nobody knows.
    async fn unlock(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        let blob = self.blob(workspace);
        let was_ours = self.leases.lock().await.remove(workspace).is_some();
        let release = blob.release(&lock.id).await?;
        let is_released = release == Release::Done || release == Release::PerhapsDone && was_ours;
        let mut properties = match blob.properties().await {
            Ok(Some(properties)) => properties,
            Err(error) if !is_released => return Err(error),
            _ => return Ok(is_released),
        };
        let holder = holder(&properties.metadata);
        if properties.is_leased {
            return if is_released { Ok(true) } else { Err(other_lock(&holder)) };
        }
        if holder.id == lock.id {
            // No engine heeds the name without a lease, and the next lock replaces it.
            properties.metadata.remove(HOLDER_FIELD);
            blob.update_metadata(&properties).await.ok();
        }
        Ok(is_released || holder.id == lock.id)
    }

    fn why_no_forced_unlock(&self) -> Option<&'static str> {
        None
    }
}
