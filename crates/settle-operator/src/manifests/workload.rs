//! The Deployment, which meets the `restricted` Pod Security Standard.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::{Account, Installation, conversion, metadata};

const PORT: u16 = 8080;
/// The image's working folder and home. Providers are installed there.
const FOLDER: &str = "/var/lib/settle";
const USER: u32 = 65532;
/// More than the operator gives its writes to finish, so that it can also store what they did.
const GRACE_SECONDS: u32 = 60;

pub(super) fn running(installation: &Installation, account: Account<'_>) -> Vec<Json> {
    let shard = installation.selector.as_deref().map(|selector| format!("-{}", digest(selector)));
    let name = format!("{}{}", account.name, shard.unwrap_or_default());
    let metadata = metadata(&name, Some(account.namespace));
    let labels = json!({"app.kubernetes.io/name": "settle", "app.kubernetes.io/instance": name});

    let mut objects = Vec::new();
    let mut pod_metadata = json!({"labels": labels});
    let mut volumes = vec![json!({"name": "work", "emptyDir": {}}), json!({"name": "tmp", "emptyDir": {}})];
    let mut mounts = vec![json!({"name": "work", "mountPath": FOLDER}), json!({"name": "tmp", "mountPath": "/tmp"})];
    if let Some(settings) = &installation.settings {
        let data = json!({"settle.hcl": settings});
        objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
        volumes.push(json!({"name": "settings", "configMap": {"name": name}}));
        mounts.push(json!({"name": "settings", "mountPath": format!("{FOLDER}/settle.hcl"), "subPath": "settle.hcl"}));
        // The file is read once, so a change to it has to replace the pods.
        pod_metadata["annotations"] = json!({"settle/settings-digest": digest(settings)});
    }
    if installation.converts {
        objects.extend(conversion::objects(account));
        pod_metadata["labels"][conversion::LABEL] = account.name.into();
    }
    let pod = json!({
        "serviceAccountName": account.name,
        "terminationGracePeriodSeconds": GRACE_SECONDS,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": USER,
            "runAsGroup": USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container(installation, account, &mounts)],
        "volumes": volumes,
    });
    objects.push(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata,
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": labels},
            "template": {"metadata": pod_metadata, "spec": pod},
        },
    }));
    objects
}

fn container(installation: &Installation, account: Account<'_>, mounts: &[Json]) -> Json {
    let mut arguments = vec!["operator".to_owned(), "run".to_owned()];
    arguments.extend(installation.flags.iter().cloned());
    arguments.extend(installation.selector.iter().map(|selector| format!("-selector={selector}")));
    arguments.push(format!("-listen=:{PORT}"));
    let mut ports = vec![json!({"name": "metrics", "containerPort": PORT})];
    if installation.converts {
        arguments.extend(conversion::flags(account));
        ports.push(json!({"name": conversion::PORT_NAME, "containerPort": conversion::PORT}));
    }
    let page = |path: &str| json!({"path": path, "port": "metrics"});
    json!({
        "name": "operator",
        "image": installation.image,
        "args": arguments,
        "workingDir": FOLDER,
        "ports": ports,
        // Nothing listens until the provider is downloaded.
        "startupProbe": {"httpGet": page("/healthz"), "periodSeconds": 5, "failureThreshold": 120},
        "livenessProbe": {"httpGet": page("/healthz"), "timeoutSeconds": 5},
        "readinessProbe": {"httpGet": page("/readyz"), "timeoutSeconds": 5},
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": mounts,
    })
}

fn digest(text: &str) -> String {
    format!("{:.8x}", Sha256::digest(text))
}
