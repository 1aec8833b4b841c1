//! What the conversion webhook adds: a Service, and rights over CRDs.

use serde_json::{Value as Json, json};

use super::rights::{role_and_binding, rule};
use super::{Account, metadata};
use crate::conversion::Endpoint;

pub(super) const PORT: u16 = 9443;
pub(super) const PORT_NAME: &str = "conversion";
/// On the pods of every shard: a CRD names one Service, and any pod can convert any object.
pub(super) const LABEL: &str = "settle/converts";

pub(super) fn flags(account: Account<'_>) -> [String; 2] {
    [format!("-conversion-listen=:{PORT}"), format!("-conversion-service={}", service_name(account))]
}

pub(super) fn objects(account: Account<'_>) -> [Json; 3] {
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": metadata(&service_name(account), Some(account.namespace)),
        "spec": {
            "selector": {LABEL: account.name},
            "ports": [{"name": PORT_NAME, "port": Endpoint::SERVICE_PORT, "targetPort": PORT_NAME}],
            // A pod is ready once it can list its objects, and that may take a conversion.
            "publishNotReadyAddresses": true,
        },
    });
    let name = format!("{}:{}:conversion", account.name, account.namespace);
    let crds = rule("apiextensions.k8s.io", ["customresourcedefinitions"], &["get", "list", "watch", "patch"]);
    let [role, binding] = role_and_binding(&name, account, None, vec![crds]);
    [role, binding, service]
}

fn service_name(account: Account<'_>) -> String {
    format!("{}-conversion", account.name)
}
