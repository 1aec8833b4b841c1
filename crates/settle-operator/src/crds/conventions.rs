//! The fields that every kind has, with Crossplane's names and defaults. The texts show in `kubectl explain`.

use serde_json::{Value as Json, json};

pub(super) fn managed(type_name: &str, for_provider: Json, init_provider: Json, at_provider: Json) -> Json {
    let policies = ["Observe", "Create", "Update", "Delete", "LateInitialize", "*"];
    let mut spec = object(json!({
        "deletionPolicy": {
            "description": "Whether the external object is deleted with this one.",
            "type": "string",
            "enum": ["Orphan", "Delete"],
            "default": "Delete",
        },
        "managementPolicies": {
            "description": "What the operator may do to the external object. LateInitialize has no effect.",
            "type": "array",
            "items": {"type": "string", "enum": policies},
            "default": ["*"],
        },
        "providerConfigRef": provider_config_ref(),
        "references": references(),
        "writeConnectionSecretToRef": described(
            "The Secret that gets the id and the sensitive attributes.",
            required_strings(&["name", "namespace"]),
        ),
    }));
    spec["default"] = json!({});
    let properties = &mut spec["properties"];
    properties["forProvider"] = described("The arguments that the external object is kept at.", for_provider);
    properties["forProvider"]["default"] = json!({});
    properties["initProvider"] = described("Arguments that count only when the object is created.", init_provider);

    let mut status = object(json!({
        "conditions": conditions(),
        "observedGeneration": {"type": "integer", "format": "int64"},
        "replacement": described(
            "A replacement that waits until the annotation settle/approve-replacement has its token.",
            object(json!({"token": {"type": "string"}, "attributes": {"type": "array", "items": {"type": "string"}}})),
        ),
    }));
    status["properties"]["atProvider"] = described("The external object, without its sensitive values.", at_provider);
    described(&format!("A {type_name}, managed by settle."), root(spec, status))
}

pub(super) fn root(spec: Json, status: Json) -> Json {
    let mut properties =
        json!({"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}});
    (properties["spec"], properties["status"]) = (spec, status);
    object(properties)
}

fn provider_config_ref() -> Json {
    let mut reference = required_strings(&["name"]);
    reference["default"] = json!({"name": "default"});
    reference["properties"]["policy"] = described(
        "Has no effect.",
        object(json!({
            "resolution": {"type": "string", "enum": ["Required", "Optional"]},
            "resolve": {"type": "string", "enum": ["Always", "IfNotPresent"]},
        })),
    );
    described("The ProviderConfig to use.", reference)
}

fn references() -> Json {
    let mut from = required_strings(&["kind", "name", "fieldPath"]);
    from["properties"]["apiVersion"] =
        json!({"description": "Needed for a kind that this operator does not serve.", "type": "string"});
    json!({
        "description": "Fields of forProvider that take their value from another object, once that is Ready.",
        "type": "array",
        "items": {
            "type": "object",
            "required": ["to", "from"],
            "properties": {
                "to": described("A field path under forProvider, such as vpcId.", non_empty_string()),
                "from": described("The other object, and a field path such as status.atProvider.id.", from),
            },
        },
    })
}

pub(super) fn conditions() -> Json {
    let mut condition = required_strings(&["type", "status", "reason", "lastTransitionTime"]);
    let properties = &mut condition["properties"];
    properties["lastTransitionTime"]["format"] = "date-time".into();
    properties["message"] = json!({"type": "string"});
    properties["observedGeneration"] = json!({"type": "integer", "format": "int64"});
    json!({
        "type": "array",
        "items": condition,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
    })
}

pub(super) fn secret_key_ref() -> Json {
    required_strings(&["name", "namespace", "key"])
}

pub(super) fn required_strings(names: &[&str]) -> Json {
    let mut schema = object(names.iter().map(|name| (*name, non_empty_string())).collect());
    schema["required"] = json!(names);
    schema
}

fn non_empty_string() -> Json {
    json!({"type": "string", "minLength": 1})
}

pub(super) fn object(properties: Json) -> Json {
    Json::from_iter([("type", "object".into()), ("properties", properties)])
}

pub(super) fn described(description: &str, mut schema: Json) -> Json {
    schema["description"] = description.into();
    schema
}
