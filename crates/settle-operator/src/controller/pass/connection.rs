//! The Secrets that an object writes: the one that `writeConnectionSecretToRef` names, and generated passwords.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, PostParams};
use serde_json::Value as Json;

use super::Visit;
use crate::controller::cluster::{checked_name, secret_data};
use crate::controller::outcome::{Attempt, Outcome};
use crate::installed::Binding;

const FIELD: &str = "writeConnectionSecretToRef";
const SECRET_TYPE: &str = "connection.crossplane.io/v1alpha1";
/// Databases and caches differ in the other characters that they take.
const PASSWORD_CHARACTERS: &[u8; 62] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// Oracle on RDS takes no more than 30.
const PASSWORD_LENGTH: usize = 27;

/// A Secret's place, and the Secret if it exists.
struct Slot {
    namespace: String,
    name: String,
    secret: Option<Secret>,
}

impl Visit<'_> {
    /// What this object's connection Secret has now.
    pub(super) async fn published_details(&self) -> Attempt<BTreeMap<String, Vec<u8>>> {
        let secret = self.slot(&self.handle.view().spec.open()[FIELD]).await?.and_then(|slot| slot.secret);
        Ok(secret.filter(|secret| self.owns(secret) || is_ownerless(secret)).map(secret_data).unwrap_or_default())
    }

    /// No key is removed or emptied: the Secret may hold the only copy of what the API shows just once.
    pub(super) async fn write_connection_secret(&self, kind: &Binding) -> Attempt<()> {
        let Some(external) = self.findings.borrow().external.clone() else { return Ok(()) };
        let Some(mut slot) = self.slot(&self.handle.view().spec.open()[FIELD]).await? else { return Ok(()) };
        let existing = slot.secret.clone().map(secret_data).unwrap_or_default();
        let mut news = kind.connection_details(&external);
        let lacks_password = !news.contains_key("password") && existing.contains_key("password");
        news.retain(|key, bytes| existing.get(key).is_none_or(|before| before != bytes && !bytes.is_empty()));
        if lacks_password && news.contains_key("username") && existing.contains_key("username") {
            return Err(Outcome::error(format!(
                "spec.{FIELD}: the Secret {}/{} has another's username and password, and this object's password cannot \
                 be read; name another Secret, or put the right pair into it",
                slot.namespace, slot.name
            )));
        }
        match &mut slot.secret {
            Some(secret) if self.owns(secret) && news.is_empty() => return Ok(()),
            Some(secret) if self.owns(secret) => {}
            // As a backup restores it.
            Some(secret) if is_ownerless(secret) && news.keys().all(|key| !existing.contains_key(key)) => {
                secret.metadata.owner_references = Some(vec![self.handle.as_owner()]);
            }
            Some(_) => {
                let Slot { namespace, name, .. } = slot;
                return Err(Outcome::error(format!(
                    "spec.{FIELD}: the Secret {namespace}/{name} is not this object's; name another, or once its \
                     contents are safe delete it"
                )));
            }
            None => {}
        }
        self.add_keys(slot, news, Some(SECRET_TYPE)).await
    }

    /// Fills the empty Secrets that the spec asks to have filled. False if a dry run has left one empty.
    pub(super) async fn generate_secrets(&self, kind: &Binding) -> Attempt<bool> {
        let spec = self.handle.view().spec.open();
        for field in kind.generated_fields(&spec) {
            let places = ["forProvider", "initProvider"].map(|part| &spec[part][&field]);
            let place = places.into_iter().find(|place| !place.is_null()).unwrap_or_default();
            let Some((slot, key)) = self.slot(place).await?.zip(place["key"].as_str()) else {
                return Err(Outcome::error(format!(
                    "spec.forProvider.{field}: name the Secret that is to be generated"
                )));
            };
            if slot.secret.clone().map(secret_data).unwrap_or_default().get(key).is_none_or(Vec::is_empty) {
                self.add_keys(slot, [(key.to_owned(), password()?)].into(), None).await?;
                if self.only_foresees(Some("create"), || "it would create the external object".to_owned()) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    async fn slot(&self, place: &Json) -> Attempt<Option<Slot>> {
        if place.is_null() {
            return Ok(None);
        }
        let part = |name: &str| place[name].as_str().unwrap_or_default();
        let namespace = checked_name(self.handle.key.namespace.as_deref().unwrap_or(part("namespace")))?.to_owned();
        let (name, cluster) = (checked_name(part("name"))?.to_owned(), &self.context.cluster);
        let purpose = format!("read the Secret {namespace}/{name}");
        let secret = cluster.call(&purpose, cluster.secrets(&namespace).get_opt(&name)).await?;
        Ok(Some(Slot { namespace, name, secret }))
    }

    async fn add_keys(&self, slot: Slot, keys: BTreeMap<String, Vec<u8>>, ty: Option<&str>) -> Attempt<()> {
        let Slot { namespace, name, secret } = slot;
        let names = Vec::from_iter(keys.keys().cloned()).join(", ");
        if self.only_foresees(None, || format!("it would write the Secret {namespace}/{name} ({names})")) {
            return Ok(());
        }
        let (cluster, params, is_new) = (&self.context.cluster, PostParams::default(), secret.is_none());
        let mut secret = secret.unwrap_or_else(|| {
            let owner_references = Some(vec![self.handle.as_owner()]);
            let metadata = ObjectMeta { name: Some(name.clone()), owner_references, ..ObjectMeta::default() };
            Secret { metadata, type_: ty.map(str::to_owned), ..Secret::default() }
        });
        secret.data.get_or_insert_default().extend(keys.into_iter().map(|(key, bytes)| (key, ByteString(bytes))));
        let (secrets, purpose) = (cluster.secrets(&namespace), format!("write the Secret {namespace}/{name}"));
        match is_new {
            true => cluster.write(&purpose, secrets.create(&params, &secret)).await?,
            false => cluster.write(&purpose, secrets.replace(&name, &params, &secret)).await?,
        };
        cluster.forget_secret(&namespace, &name);
        Ok(())
    }

    fn owns(&self, secret: &Secret) -> bool {
        secret.metadata.owner_references.iter().flatten().any(|owner| owner.uid == self.handle.view().uid)
    }
}

fn is_ownerless(secret: &Secret) -> bool {
    secret.type_.as_deref() == Some(SECRET_TYPE) && secret.metadata.owner_references.iter().flatten().next().is_none()
}

fn password() -> Attempt<Vec<u8>> {
    let character = |_| getrandom::u32().map(|number| PASSWORD_CHARACTERS[number as usize % PASSWORD_CHARACTERS.len()]);
    let characters: Result<_, _> = (0..PASSWORD_LENGTH).map(character).collect();
    characters.map_err(|error| Outcome::error(format!("cannot generate a password: {error}")))
}
