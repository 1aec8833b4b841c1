//! The lock on a state: a Lease whose holder is the lock's ID. It never runs out.

use std::io;

use serde_json::{Value as Json, json};
use settle_state::LockInfo;

use super::{MOST_TRIES, Workspace, keeps_changing, text_of};
use crate::remote::{Attempt, other_lock};

const NOTE: &str = "app.terraform.io/lock-info";

fn holder(lease: &Json) -> Option<LockInfo> {
    let id = text_of(&lease["spec"]["holderIdentity"])?.to_owned();
    let note = lease["metadata"]["annotations"][NOTE].as_str().unwrap_or_default();
    Some(LockInfo { id, ..LockInfo::decode(note.as_bytes()) })
}

fn set_holder(lease: &mut Json, lock: Option<&LockInfo>) {
    let annotations = &mut lease["metadata"]["annotations"];
    let mut notes = annotations.as_object().cloned().unwrap_or_default();
    notes.remove(NOTE);
    notes.extend(lock.map(|lock| (NOTE.to_owned(), lock.encode().into())));
    *annotations = notes.into();
    let mut spec = lease["spec"].as_object().cloned().unwrap_or_default();
    spec.insert("holderIdentity".to_owned(), json!(lock.map(|lock| &lock.id)));
    lease["spec"] = spec.into();
}

impl Workspace<'_> {
    fn leases(&self) -> String {
        format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", self.backend.namespace)
    }

    fn lease_name(&self) -> String {
        format!("lock-{}", self.secret_name)
    }

    async fn lease(&self) -> io::Result<Option<Json>> {
        self.backend.api.get(&format!("{}/{}", self.leases(), self.lease_name())).await
    }

    pub async fn lock(&self, lock: &LockInfo) -> io::Result<Attempt> {
        let blank = || {
            let metadata = json!({ "name": self.lease_name(), "labels": self.labels() });
            json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata })
        };
        for _ in 0..MOST_TRIES {
            let mut lease = self.lease().await?.unwrap_or_else(blank);
            if let Some(holder) = holder(&lease) {
                return Ok(Attempt::against(holder, lock));
            }
            set_holder(&mut lease, Some(lock));
            match self.backend.api.save(&self.leases(), &lease).await {
                Ok(true) => return Ok(Attempt::Taken),
                Ok(false) => {}
                // It may have landed all the same.
                Err(error) => {
                    let holder = self.lease().await.ok().flatten().as_ref().and_then(holder).ok_or(error)?;
                    return Ok(Attempt::against(holder, lock));
                }
            }
        }
        Err(keeps_changing("Lease"))
    }

    pub async fn unlock(&self, lock: &LockInfo) -> io::Result<bool> {
        for earlier_tries in 0..MOST_TRIES {
            let mut lease = self.lease().await?.unwrap_or_default();
            match holder(&lease) {
                Some(holder) if holder.id == lock.id => set_holder(&mut lease, None),
                Some(holder) if earlier_tries == 0 => return Err(other_lock(&holder)),
                // After a lost answer there is no lock, or that of the next run.
                _ => return Ok(earlier_tries > 0),
            }
            if self.backend.api.save(&self.leases(), &lease).await? {
                return Ok(true);
            }
        }
        Err(keeps_changing("Lease"))
    }

    pub async fn delete_lease(&self) -> io::Result<()> {
        match self.lease().await?.filter(|lease| self.owns(lease)) {
            Some(lease) => self.backend.api.delete(&self.leases(), &lease).await,
            None => Ok(()),
        }
    }
}
