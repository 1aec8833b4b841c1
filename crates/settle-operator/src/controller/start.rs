//! What has to hold before an operator starts.

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{ListParams, ObjectMeta, PostParams};
use settle_syntax::Diagnostic;

use super::cluster::Answer;
use super::context::Context;
use crate::calls::CallError;
use crate::installed::{Crd, Definition, Role};

const LIST_CRDS: &str = "list the CustomResourceDefinitions";

/// An operator that could not store a result must not send a create.
pub async fn check_cluster(context: &Context) -> Result<(), Diagnostic> {
    let Context { cluster, catalog, selector, .. } = context;
    let explained = |error: CallError, if_missing: &str| {
        Diagnostic::error(error.to_string()).help(match error.code {
            Some(404) => if_missing,
            Some(400) => "correct -selector",
            Some(401 | 403) => "grant what `settle operator manifests` prints for the same types and namespace",
            _ => "check that the API server can be reached",
        })
    };
    let install = "install Crossplane's CRD for it, or if there is none what `settle operator crds` prints";
    let params = ListParams { label_selector: selector.clone(), ..ListParams::default().limit(1) };
    if catalog.offer.kinds.is_empty() {
        let listed = cluster.call(LIST_CRDS, Api::<Crd>::all(cluster.client.clone()).list(&params)).await;
        listed.map_err(|error| explained(error, install))?;
    } else {
        learn_crds(context).await.map_err(|error| explained(error, install))?;
        let mut needed = catalog.definitions();
        needed.retain(|definition| definition.role == Role::ProviderConfig || catalog.serves(definition));
        if let Some(missing) = missing_crd(context, &needed) {
            return Err(Diagnostic::error(format!("the cluster has no CRD for {missing}")).help(install));
        }
        for resource in needed.iter().map(|definition| &definition.resource) {
            let purpose = format!("list {}.{}", resource.plural, resource.group);
            let listed = cluster.call(&purpose, cluster.objects(resource, None).list(&params)).await;
            listed.map_err(|error| explained(error, install))?;
        }
    }
    if cluster.is_dry {
        return Ok(());
    }
    let metadata = ObjectMeta { generate_name: Some("settle-".to_owned()), ..ObjectMeta::default() };
    let (trial, params) =
        (Secret { metadata, ..Secret::default() }, PostParams { dry_run: true, ..Default::default() });
    let purpose = format!("create Secrets in the namespace {}", cluster.namespace);
    let created = cluster.write(&purpose, cluster.secrets(&cluster.namespace).create(&params, &trial)).await;
    created.map(drop).map_err(|error| explained(error, "create that namespace, or give another with -namespace"))
}

/// An account that is granted only the chosen types cannot read their CRDs, which are then settle's own.
async fn learn_crds(Context { cluster, catalog, reads_crds, .. }: &Context) -> Answer<()> {
    match catalog.learn_all(cluster.client.clone()).await.map_err(|error| CallError::of(LIST_CRDS, error)) {
        Err(error) if error.code == Some(403) => {}
        other => return other,
    }
    tracing::warn!("this account may not read CRDs, so those of `settle operator crds` are taken to be installed");
    reads_crds.set(false);
    let own = crate::crds(&catalog.offer).filter_map(|crd| serde_json::from_str(&crd.to_string()).ok());
    own.for_each(|crd: Crd| drop(catalog.learn(&crd)));
    Ok(())
}

fn missing_crd(Context { catalog, .. }: &Context, present: &[impl AsRef<Definition>]) -> Option<String> {
    let present = present.iter().map(AsRef::as_ref);
    let bound: Vec<_> =
        present.clone().filter(|it| it.role == Role::Managed).map(|it| catalog.binding(&it.name)).collect();
    let mut kinds = catalog.offer.kinds.iter();
    match kinds.find(|kind| !bound.iter().flatten().any(|binding| binding.ty.name == kind.ty.name)) {
        Some(kind) => Some(format!("`{}`, such as {}.{}", kind.ty.name, kind.resource.plural, kind.resource.group)),
        None => present.clone().all(|it| it.role != Role::ProviderConfig).then(|| "ProviderConfigs".to_owned()),
    }
}
