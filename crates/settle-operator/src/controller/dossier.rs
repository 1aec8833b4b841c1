//! What is stored of one object: its state and the controller's memory of it, in a Secret of its own.

use std::cell::{Cell, RefCell};

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::api::{DeleteParams, PostParams};
use serde_json::Value as Json;
use settle_state::State;

use super::cluster::{Answer, Cluster, secret_data};
use super::conventions::{RETRY, STATE_LABEL, STATE_OF};
use super::managed::{Key, Managed, digest};
use super::memory::{MEMORY_VERSION, Memory};
use super::outcome::{Attempt, Outcome};

pub struct Dossier {
    name: String,
    /// As in `Bucket.s3.aws.upbound.io/logs`.
    subject: String,
    pub state: RefCell<State>,
    pub memory: RefCell<Memory>,
    /// The Secret's resource version, if it exists.
    version: RefCell<Option<String>>,
    /// A digest of what the Secret holds.
    saved: Cell<u64>,
    /// It holds the only record of an external object.
    pub has_unsaved_create: Cell<bool>,
    /// The credentials under which the external object was last seen. They are not stored, since some change hourly.
    pub seen_with: RefCell<Option<String>>,
    /// Another writer has changed the Secret.
    is_stale: Cell<bool>,
}

impl Dossier {
    pub async fn load(cluster: &Cluster, key: &Key, object: &Managed) -> Attempt<Self> {
        let name = format!("settle-{}", object.uid);
        let place = format!("the Secret {}/{name}", cluster.namespace);
        let secrets = cluster.secrets(&cluster.namespace);
        let secret = cluster.call(&format!("read the state in {place}"), secrets.get_opt(&name)).await?;
        let version = secret.as_ref().and_then(|secret| secret.metadata.resource_version.clone());
        let mut holds_error_text = false;
        let (state, memory) = match secret.map(secret_data) {
            None => {
                // There is nothing to retry yet, and noting that must not make a Secret.
                let memory = Memory { retry: object.annotation(RETRY).map(str::to_owned), ..Memory::default() };
                (State { lineage: object.uid.clone(), ..State::default() }, memory)
            }
            Some(data) => {
                let damaged = |cause: String| Outcome::error(format!("{place} is damaged ({cause}): restore it"));
                let part = |key: &str| data.get(key).ok_or_else(|| damaged(format!("it has no `{key}`")));
                let memory: Json = serde_json::from_slice(part("memory")?).map_err(|it| damaged(it.to_string()))?;
                if let Some(version) = memory["version"].as_u64().filter(|version| *version > MEMORY_VERSION) {
                    return Err(Outcome::error(format!("{place} has the newer format {version}: use a newer settle")));
                }
                // Version 1 kept it under this key.
                holds_error_text = memory["failure"].is_string();
                let memory: Memory = serde_json::from_value(memory).map_err(|it| damaged(it.to_string()))?;
                // The details of a decoding error may quote the state.
                (State::decode(part("state")?, &place).map_err(|error| Outcome::error(error.summary))?, memory)
            }
        };
        let (saved, has_unsaved_create, seen_with, is_stale) = Default::default();
        let dossier = Self {
            name,
            subject: key.full_title(),
            state: RefCell::new(state),
            memory: RefCell::new(Memory { version: MEMORY_VERSION, ..memory }),
            version: RefCell::new(version),
            saved,
            has_unsaved_create,
            seen_with,
            is_stale,
        };
        if !holds_error_text {
            dossier.saved.set(digest(&dossier.encode()?));
        }
        Ok(dossier)
    }

    pub fn is_stored(&self) -> bool {
        self.version.borrow().is_some()
    }

    pub fn has_object(&self) -> bool {
        !self.state.borrow().objects.is_empty()
    }

    /// Without an object it is read anew for each pass: an earlier leader may yet store the result of its create.
    pub fn may_be_kept(&self) -> bool {
        self.has_object() && !self.is_stale.get()
    }

    /// A doubt is left out, since its place is the object's annotation, where a person can end it.
    fn encode(&self) -> Attempt<[Vec<u8>; 2]> {
        let mut state = self.state.borrow().clone();
        state.notes.doubts.clear();
        let mut memory = self.memory.borrow().clone();
        // These alone must not make a Secret, since its absence is how lost state is recognised.
        if !self.is_stored() && !self.has_object() && memory.failed_write.is_none() {
            (memory.home, memory.keeping, memory.resolved) = Default::default();
        }
        let memory = serde_json::to_vec(&memory).map_err(|error| Outcome::error(error.to_string()))?;
        Ok([state.encode()?, memory])
    }

    /// Writes the Secret if anything has changed.
    pub async fn save(&self, cluster: &Cluster) -> Attempt<()> {
        match cluster.is_dry || digest(&self.encode()?) == self.saved.get() {
            true => Ok(()),
            false => self.store(cluster, None).await,
        }
    }

    /// With an `owner`, Kubernetes deletes the Secret after that. Until the end it has none, since a deletion in the
    /// foreground would take the state before the external object.
    pub async fn store(&self, cluster: &Cluster, owner: Option<OwnerReference>) -> Attempt<()> {
        self.state.borrow_mut().serial += 1;
        let parts = self.encode()?;
        let saved = digest(&parts);
        let mut secret = Secret {
            metadata: ObjectMeta {
                name: Some(self.name.clone()),
                labels: Some([(STATE_LABEL.to_owned(), "true".to_owned())].into()),
                annotations: Some([(STATE_OF.to_owned(), self.subject.clone())].into()),
                owner_references: owner.map(|owner| vec![owner]),
                resource_version: self.version.borrow().clone(),
                ..ObjectMeta::default()
            },
            data: Some(["state", "memory"].map(str::to_owned).into_iter().zip(parts.map(ByteString)).collect()),
            ..Secret::default()
        };
        let mut answer = self.send(cluster, &secret).await;
        if answer.as_ref().is_err_and(|error| error.is_stale()) {
            let secrets = cluster.secrets(&cluster.namespace);
            let other = cluster.call("read the state", secrets.get_opt(&self.name)).await?;
            self.is_stale.set(other.is_some() && !self.has_unsaved_create.get());
            if !self.is_stale.get() {
                secret.metadata.resource_version = other.and_then(|other| other.metadata.resource_version);
                answer = self.send(cluster, &secret).await;
            }
        }
        self.version.replace(answer?.metadata.resource_version);
        self.saved.set(saved);
        self.has_unsaved_create.set(false);
        Ok(())
    }

    async fn send(&self, cluster: &Cluster, secret: &Secret) -> Answer<Secret> {
        let (secrets, params) = (cluster.secrets(&cluster.namespace), PostParams::default());
        let purpose = format!("store the state in the Secret {}/{}", cluster.namespace, self.name);
        match secret.metadata.resource_version {
            Some(_) => cluster.write(&purpose, secrets.replace(&self.name, &params, secret)).await,
            None => cluster.write(&purpose, secrets.create(&params, secret)).await,
        }
    }

    pub async fn delete(&self, cluster: &Cluster) -> Answer<()> {
        let (secrets, params) = (cluster.secrets(&cluster.namespace), DeleteParams::default());
        cluster.write("delete the state", secrets.delete_opt(&self.name, &params)).await.map(drop)
    }
}
