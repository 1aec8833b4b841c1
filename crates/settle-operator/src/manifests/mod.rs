//! What runs an operator in a cluster: its namespace, its account and rights, and its Deployment.

mod conversion;
mod rights;
mod workload;

use serde_json::{Value as Json, json};

pub use self::rights::Installed;

#[derive(Clone, Debug, Default)]
pub struct Installation {
    /// By default each provider has its own.
    pub namespace: Option<String>,
    /// The other namespaces whose Secrets it may use. With none, it may use those of all.
    pub secret_namespaces: Vec<String>,
    pub image: String,
    /// The flags of `settle operator run`, apart from `-selector` and `-listen`.
    pub flags: Vec<String>,
    /// The shards of a provider share all but their Deployment and its settings.
    pub selector: Option<String>,
    /// The text of `settle.hcl`.
    pub settings: Option<String>,
    /// Whether it answers the conversions of the installed CRDs.
    pub converts: bool,
}

pub fn manifests(installed: &Installed, installation: &Installation) -> Vec<Json> {
    let name = format!("settle-{}", installed.0.offer.source.name);
    let account = Account { namespace: installation.namespace.as_deref().unwrap_or(&name), name: &name };
    let mut objects = vec![
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata(account.namespace, None)}),
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata(&name, Some(account.namespace))}),
    ];
    objects.extend(rights::granted(&installed.0, account, &installation.secret_namespaces));
    objects.extend(workload::running(installation, account));
    objects
}

#[derive(Clone, Copy)]
struct Account<'a> {
    namespace: &'a str,
    name: &'a str,
}

fn metadata(name: &str, namespace: Option<&str>) -> Json {
    let mut metadata = json!({"name": name, "labels": {"app.kubernetes.io/part-of": "settle"}});
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.into();
    }
    metadata
}
