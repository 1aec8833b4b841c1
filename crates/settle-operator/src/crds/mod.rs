//! CustomResourceDefinitions, straight from a provider's schema.

mod conventions;
mod provider_config;
mod provider_fields;

use kube::api::ApiResource;
use serde_json::{Value as Json, json};

use self::provider_fields::Detail;
use crate::{Kind, Offer, naming};

/// `kubectl apply` copies an object into an annotation, and annotations hold 256 KiB together.
const MOST_BYTES: usize = 250 << 10;
/// Crossplane's large providers start at this version. It has the same schema, so nothing is converted.
const SECOND_VERSION: &str = "v1beta1";

/// One for `ProviderConfig`, then one for each kind.
pub fn crds(offer: &Offer) -> impl Iterator<Item = Json> {
    let family = naming::family(&offer.source.name);
    let version =
        version(&offer.provider_config.version, provider_config::schema(&offer.source.name), config_columns());
    let provider_config = definition(&offer.provider_config, ["crossplane", "provider", family], vec![version]);
    std::iter::once(provider_config).chain(offer.kinds.iter().map(move |kind| fitted(kind, family)))
}

/// The fullest definition that fits. Descriptions are given up first, then the deepest levels.
fn fitted(kind: &Kind, family: &str) -> Json {
    let with = |detail| managed(kind, family, detail);
    let full_depth = provider_fields::depth(kind.ty.block());
    // From the top down, since the whole of a recursive schema takes many megabytes.
    let details = (1..=full_depth).map(|depth| Detail { depth, has_descriptions: false });
    let fitting = details.chain([Detail { depth: full_depth, has_descriptions: true }]).map(with).take_while(fits);
    fitting.last().unwrap_or_else(|| with(Detail { depth: 0, has_descriptions: false }))
}

fn fits(definition: &Json) -> bool {
    let text = definition.to_string();
    // kubectl writes each of these as an escape of six characters.
    text.len() + 5 * text.matches(['<', '>', '&']).count() <= MOST_BYTES
}

fn managed(kind: &Kind, family: &str, detail: Detail) -> Json {
    let (block, plain) = (kind.ty.block(), Detail { has_descriptions: false, ..detail });
    let schema = conventions::managed(
        &kind.ty.name,
        provider_fields::inputs(block, detail),
        provider_fields::inputs(block, plain),
        provider_fields::outputs(block, plain),
    );
    let stored = version(&kind.resource.version, schema, managed_columns());
    let mut second = stored.clone();
    (second["name"], second["storage"]) = (SECOND_VERSION.into(), false.into());
    definition(&kind.resource, ["crossplane", "managed", family], vec![stored, second])
}

fn definition(resource: &ApiResource, categories: [&str; 3], versions: Vec<Json>) -> Json {
    let ApiResource { group, kind, plural, .. } = resource;
    // A provider's name may start with a digit, and a category may not.
    let categories: Vec<&str> = categories.into_iter().filter(|name| name.starts_with(char::is_alphabetic)).collect();
    let mut definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "labels": {"app.kubernetes.io/part-of": "settle"}},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "plural": plural,
                "singular": kind.to_lowercase(),
                "categories": categories,
            },
        },
    });
    definition["spec"]["versions"] = Json::Array(versions);
    definition
}

fn version(name: &str, schema: Json, columns: Json) -> Json {
    let mut version = json!({
        "name": name,
        "served": true,
        "storage": true,
        "subresources": {"status": {}},
        "additionalPrinterColumns": columns,
    });
    version["schema"]["openAPIV3Schema"] = schema;
    version
}

fn managed_columns() -> Json {
    let condition = |name: &str, field: &str| format!(".status.conditions[?(@.type=='{name}')].{field}");
    json!([
        {"name": "SYNCED", "type": "string", "jsonPath": condition("Synced", "status")},
        {"name": "READY", "type": "string", "jsonPath": condition("Ready", "status")},
        {"name": "EXTERNAL-NAME", "type": "string", "jsonPath": r".metadata.annotations.crossplane\.io/external-name"},
        {"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "REASON", "type": "string", "jsonPath": condition("Synced", "reason"), "priority": 1},
        {"name": "MESSAGE", "type": "string", "jsonPath": condition("Synced", "message"), "priority": 1},
    ])
}

fn config_columns() -> Json {
    json!([
        {"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "SOURCE", "type": "string", "jsonPath": ".spec.credentials.source", "priority": 1},
        {"name": "SECRET-NAME", "type": "string", "jsonPath": ".spec.credentials.secretRef.name", "priority": 1},
    ])
}
