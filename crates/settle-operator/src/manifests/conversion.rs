//! What the conversion webhook adds: a Service, and rights over CRDs.

use serde_json::{Value as Json, json};

use super::{Account, metadata};
use crate::conversion::Endpoint;

pub(super) const PORT: u16 = 9443;
pub(super) const PORT_NAME: &str = "conversion";
/// On the pods of every shard: a CRD names one Service, and any pod can convert any object.
pub(super) const LABEL: &str = "settle/converts";
const RBAC: &str = "rbac.authorization.k8s.io";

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
    let (version, metadata) = (format!("{RBAC}/v1"), metadata(&name, None));
    let rule = json!({
        "apiGroups": ["apiextensions.k8s.io"],
        "resources": ["customresourcedefinitions"],
        "verbs": ["get", "list", "watch", "patch"],
    });
    let role = json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]});
    let binding = json!({
        "apiVersion": version,
        "kind": "ClusterRoleBinding",
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}],
    });
    [role, binding, service]
}

fn service_name(account: Account<'_>) -> String {
    format!("{}-conversion", account.name)
}
