//! CustomResourceDefinitions, read leanly: a cluster has thousands, and some take a megabyte.

use std::time::Duration;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, NotUsed, Object, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use settle_address::ProviderSource;
use settle_syntax::Diagnostic;

use crate::calls::{CallError, call_within};
use crate::naming;

/// On a CRD: its `spec.conversion` from before settle's, as JSON.
pub const EARLIER: &str = "settle/earlier-conversion";
pub const PAGE_SIZE: u32 = 25;
const LONGEST_CALL: Duration = Duration::from_secs(20);

pub type Definition = Object<Spec, NotUsed>;

#[derive(Clone, Debug, Deserialize)]
pub struct Spec {
    pub group: String,
    pub names: Names,
    pub versions: Vec<Version>,
    #[serde(default)]
    pub conversion: Json,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Names {
    pub kind: String,
    pub plural: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Version {
    pub name: String,
    pub storage: bool,
    /// Left as text: most are never looked at.
    #[serde(default)]
    pub schema: Box<RawValue>,
}

/// The CRDs of one provider.
#[derive(Clone)]
pub struct Definitions {
    pub api: Api<Definition>,
    endings: [String; 2],
}

impl Definitions {
    pub fn new(client: Client, provider: &ProviderSource) -> Self {
        let roots = [naming::root_group(&provider.name), naming::namespaced_root_group(&provider.name)];
        let api = Api::all_with(client, &ApiResource::erase::<CustomResourceDefinition>(&()));
        Self { api, endings: roots.map(|root| format!(".{root}")) }
    }

    /// A name from a request becomes part of a URL, where it must stay one segment.
    pub fn includes(&self, name: &str) -> bool {
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.')
            && self.endings.iter().any(|ending| name.ends_with(ending))
    }

    pub async fn get(&self, name: &str) -> Result<Option<Definition>, CallError> {
        call(&format!("read the CRD {name}"), self.api.get_opt(name)).await
    }

    /// Sets `spec.conversion`, and sets or removes [`EARLIER`]. It is refused if the CRD has changed since it was read.
    pub async fn set_conversion(&self, crd: &Definition, new: &Json, earlier: Option<String>) -> Result<(), CallError> {
        let mut conversion = new.clone();
        clear_the_rest(&mut conversion, &crd.spec.conversion);
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": crd.resource_version(), "annotations": {EARLIER: earlier}},
            "spec": {"conversion": conversion},
        }));
        let (name, params) =
            (crd.name_any(), PatchParams { field_manager: Some("settle".into()), ..Default::default() });
        call(&format!("patch the CRD {name}"), self.api.patch_metadata(&name, &params, &patch)).await.map(drop)
    }
}

/// A merge patch removes only what it sets to null.
fn clear_the_rest(patch: &mut Json, before: &Json) {
    let (Some(patch), Some(before)) = (patch.as_object_mut(), before.as_object()) else { return };
    for (key, before) in before {
        clear_the_rest(patch.entry(key).or_insert(Json::Null), before);
    }
}

impl From<CallError> for Diagnostic {
    fn from(failure: CallError) -> Self {
        Diagnostic::error(&failure.message).help(match failure.code {
            _ if failure.is_refusal() => "grant what `settle operator manifests` prints without -type",
            Some(404) => "create that namespace, or give another with -namespace",
            Some(409) => "try again",
            _ => "check that the API server can be reached",
        })
    }
}

/// `purpose` completes "cannot …".
pub async fn call<T>(purpose: &str, call: impl Future<Output = kube::Result<T>>) -> Result<T, CallError> {
    call_within(LONGEST_CALL, purpose, call).await
}
