//! RBAC: the calls that the controller makes, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kube::api::ApiResource;
use kube::{Client, Config};
use serde_json::{Value as Json, json};
use settle_converge::Settings;

use super::{Account, metadata};
use crate::installed::{Catalog, Role};
use crate::{Offer, naming};

const GROUP: &str = "rbac.authorization.k8s.io";
/// Where Kubernetes keeps the events of cluster-scoped objects.
const EVENT_NAMESPACE: &str = "default";
const MANAGE: [&str; 4] = ["get", "list", "watch", "patch"];
const PATIENCE: Duration = Duration::from_secs(10);

/// The provider's kinds, as far as they are known.
pub struct Installed(pub(super) Catalog);

impl Installed {
    pub fn new(offer: Offer, settings: Settings) -> Self {
        Self(Catalog::new(offer, settings))
    }

    /// The groups and kinds that the operator serves.
    pub fn served(&self) -> Vec<(String, String)> {
        let served = self.0.definitions().into_iter().filter(|definition| self.0.serves(definition));
        served.map(|it| (it.resource.group.clone(), it.resource.kind.clone())).collect()
    }

    /// Adds those of the current cluster. Crossplane's names for them cannot all be derived.
    pub async fn ask_cluster(&self) -> Result<(), String> {
        let mut config = Config::infer().await.map_err(|_| "there is no kubeconfig".to_owned())?;
        (config.connect_timeout, config.read_timeout) = (Some(PATIENCE), Some(PATIENCE));
        let client = Client::try_from(config).map_err(|error| error.to_string())?;
        self.0.learn_all(client).await.map_err(|error| error.to_string())
    }
}

pub(super) fn granted(catalog: &Catalog, account: Account<'_>, secret_namespaces: &[String]) -> Vec<Json> {
    let users_secrets = rule("", ["secrets"], &["get", "create", "update"]);
    let mut rules: BTreeMap<Option<&str>, Vec<Json>> = BTreeMap::new();
    let mut grant = |namespace, rule| rules.entry(namespace).or_default().push(rule);

    let serves_all = catalog.offer.kinds.is_empty();
    let of_kinds = if serves_all { of_all_groups(catalog) } else { of_chosen_types(catalog) };
    of_kinds.into_iter().for_each(|rule| grant(None, rule));
    grant(None, rule("apiextensions.k8s.io", ["customresourcedefinitions"], &["list", "watch"]));
    if secret_namespaces.is_empty() {
        grant(None, users_secrets.clone());
    }
    for namespace in secret_namespaces.iter().filter(|it| *it != account.namespace).collect::<BTreeSet<_>>() {
        grant(Some(namespace), users_secrets.clone());
    }
    grant(Some(account.namespace), rule("", ["secrets"], &["get", "create", "update", "delete"]));
    grant(Some(account.namespace), rule("coordination.k8s.io", ["leases"], &["get", "create", "update"]));
    let has_namespaced = serves_all || catalog.definitions().iter().any(|it| it.is_namespaced && catalog.serves(it));
    grant((!has_namespaced).then_some(EVENT_NAMESPACE), rule("events.k8s.io", ["events"], &["create"]));

    rules
        .into_iter()
        .flat_map(|(namespace, rules)| role_and_binding(&role_name(account), account, namespace, rules))
        .collect()
}

/// RBAC has no pattern for groups, so those in which a CRD may yet be installed are listed too.
fn of_all_groups(catalog: &Catalog) -> Vec<Json> {
    let (provider, installed) = (&catalog.offer.source.name, catalog.definitions());
    let mut labels = catalog.expected_labels();
    labels.extend(installed.iter().map(|definition| &*definition.label));
    let roots = [naming::root_group(provider), naming::namespaced_root_group(provider)];
    let labelled = roots.iter().flat_map(|root| labels.iter().map(move |label| format!("{label}.{root}")));
    let groups: BTreeSet<String> = labelled.chain(roots.clone()).collect();
    vec![
        json!({"apiGroups": groups, "resources": ["*"], "verbs": MANAGE}),
        json!({"apiGroups": groups, "resources": ["*/finalizers"], "verbs": ["update"]}),
    ]
}

fn of_chosen_types(catalog: &Catalog) -> Vec<Json> {
    let (offer, installed) = (&catalog.offer, catalog.definitions());
    let (served, others): (Vec<_>, Vec<_>) = installed.iter().partition(|definition| catalog.serves(definition));
    let of_role = |role| others.iter().filter(move |it| it.role == role).map(|it| &it.resource);
    let mut rules = Vec::new();
    for (group, plurals) in by_group(of_role(Role::ProviderConfig).chain([&offer.provider_config])) {
        rules.push(rule(group, plurals, &MANAGE));
    }
    let own = offer.kinds.iter().map(|kind| &kind.resource);
    for (group, plurals) in by_group(own.chain(served.iter().map(|it| &it.resource))) {
        let named = |suffix| plurals.iter().map(move |plural| format!("{plural}{suffix}"));
        rules.push(rule(group, named(""), &MANAGE));
        rules.push(rule(group, named("/status"), &["patch"]));
        // Some clusters ask this of whoever names an object as the owner of a Secret.
        rules.push(rule(group, named("/finalizers"), &["update"]));
    }
    let targets = others.iter().filter(|other| served.iter().any(|it| !it.is_own() && it.may_refer_to(&other.name)));
    for (group, plurals) in by_group(targets.map(|it| &it.resource).chain(of_role(Role::Usage))) {
        rules.push(rule(group, plurals, &["get", "list"]));
    }
    rules
}

fn by_group<'r>(resources: impl Iterator<Item = &'r ApiResource>) -> BTreeMap<&'r str, BTreeSet<&'r str>> {
    let mut groups: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for resource in resources {
        groups.entry(&resource.group).or_default().insert(&resource.plural);
    }
    groups
}

pub(super) fn rule(group: &str, resources: impl IntoIterator<Item = impl Into<String>>, verbs: &[&str]) -> Json {
    let resources: Vec<String> = resources.into_iter().map(Into::into).collect();
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn role_name(account: Account<'_>) -> String {
    // Two installations of one provider must not overwrite each other's rights.
    match account.namespace == account.name {
        true => account.name.to_owned(),
        false => format!("{}:{}", account.name, account.namespace),
    }
}

pub(super) fn role_and_binding(
    name: &str,
    account: Account<'_>,
    namespace: Option<&str>,
    rules: Vec<Json>,
) -> [Json; 2] {
    let (version, metadata) = (format!("{GROUP}/v1"), metadata(name, namespace));
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    let role = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules});
    let binding = json!({
        "apiVersion": version,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": GROUP, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}],
    });
    [role, binding]
}
