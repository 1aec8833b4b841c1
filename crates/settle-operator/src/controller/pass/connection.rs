//! The Secret that `writeConnectionSecretToRef` names.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, PostParams};

use super::Visit;
use crate::controller::cluster::checked_name;
use crate::controller::outcome::{Attempt, Outcome};
use crate::fields;

const FIELD: &str = "writeConnectionSecretToRef";
const SECRET_TYPE: &str = "connection.crossplane.io/v1alpha1";

impl Visit<'_> {
    pub(super) async fn write_connection_secret(&self) -> Attempt<()> {
        let (view, external) = (self.handle.view(), self.findings.borrow().external.clone().flatten());
        let Some((place, external)) = view.spec.get(FIELD).zip(external) else { return Ok(()) };
        let part = |name: &str| checked_name(place[name].as_str().unwrap_or_default());
        let (namespace, name) = (part("namespace")?, part("name")?);
        let details = fields::connection_details(self.handle.kind.ty.block(), &external);
        let data = Some(details.into_iter().map(|(key, bytes)| (key, ByteString(bytes))).collect());
        let (cluster, params) = (&self.context.cluster, PostParams::default());
        let (secrets, purpose) = (cluster.secrets(namespace), format!("write the Secret {namespace}/{name}"));
        let Some(existing) = cluster.call(&purpose, secrets.get_opt(name)).await? else {
            let owner_references = Some(vec![self.handle.as_owner()]);
            let metadata = ObjectMeta { name: Some(name.to_owned()), owner_references, ..ObjectMeta::default() };
            let secret = Secret { metadata, data, type_: Some(SECRET_TYPE.to_owned()), ..Secret::default() };
            return Ok(cluster.call(&purpose, secrets.create(&params, &secret)).await.map(drop)?);
        };
        if !existing.metadata.owner_references.iter().flatten().any(|owner| owner.uid == view.uid) {
            return Err(Outcome::error(format!(
                "spec.{FIELD}: the Secret {namespace}/{name} is not this object's; delete it, or name another"
            )));
        }
        if !existing.data.iter().flatten().eq(data.iter().flatten()) {
            cluster.call(&purpose, secrets.replace(name, &params, &Secret { data, ..existing })).await?;
        }
        Ok(())
    }
}
