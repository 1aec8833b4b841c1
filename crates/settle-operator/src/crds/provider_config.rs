//! The fields of a ProviderConfig, with Crossplane's names. The texts show in `kubectl explain`.

use serde_json::{Value as Json, json};

use super::conventions::{conditions, described, object, required_strings, root, secret_key_ref};
use crate::credentials::{Dialect, aws};

const SOURCES: [&str; 5] = ["Secret", "None", "Environment", "InjectedIdentity", "Filesystem"];

pub(super) fn schema(provider: &str) -> Json {
    let spec = match Dialect::of(provider) {
        Dialect::Aws => aws(),
        Dialect::Azure => azure(),
        Dialect::Google => google(),
        Dialect::GitHub | Dialect::Kubernetes | Dialect::Plain => json!({"credentials": credentials(&[])}),
    };
    let schema = root(requiring(&["credentials"], spec), object(json!({"conditions": conditions()})));
    let mut schema = described("The configuration of a provider.", schema);
    schema["required"] = json!(["spec"]);
    schema
}

fn credentials(more_sources: &[&str]) -> Json {
    let source = "Where the credentials are. With None, InjectedIdentity, or Environment without env, \
                  the provider finds its own.";
    let fields = json!({
        "source": described(source, one_of(&[&SOURCES, more_sources].concat())),
        "secretRef": described("A key with credentials, or the provider's arguments as JSON.", secret_key_ref()),
        "env": described("A variable of the operator that holds the same.", required_strings(&["name"])),
        "fs": described("A file of the operator that holds the same.", required_strings(&["path"])),
    });
    let mut credentials = requiring(&["source"], fields);
    let needs = [
        ("Secret", "a", "secretRef"),
        ("Filesystem", "an", "fs"),
        ("AccessToken", "a", "secretRef"),
        ("ImpersonateServiceAccount", "an", "impersonateServiceAccount"),
        ("WebIdentity", "a", "webIdentity"),
    ];
    let rules = needs.into_iter().filter(|(source, ..)| SOURCES.contains(source) || more_sources.contains(source));
    let rules = rules.map(|(source, article, field)| {
        json!({
            "rule": format!("self.source != '{source}' || has(self.{field})"),
            "message": format!("the source {source} needs {article} {field}"),
        })
    });
    credentials["x-kubernetes-validations"] = rules.collect();
    credentials
}

fn aws() -> Json {
    let token = json!({
        "source": one_of(&["Secret", "Filesystem"]),
        "secretRef": secret_key_ref(),
        "fs": required_strings(&["path"]),
    });
    let identity = json!({
        "roleARN": text(),
        "roleSessionName": text(),
        "tokenConfig": described("Where the token is. The default is the pod's own.", requiring(&["source"], token)),
    });
    let mut credentials = credentials(&["IRSA", "PodIdentity", "WebIdentity"]);
    credentials["properties"]["webIdentity"] =
        described("The role to assume with a token.", requiring(&["roleARN"], identity));
    let role = json!({
        "roleARN": text(),
        "externalID": text(),
        "tags": list(requiring(&["key", "value"], json!({"key": text(), "value": text()}))),
        "transitiveTagKeys": list(text()),
    });
    let mut fields = json!({
        "credentials": credentials,
        "assumeRoleChain": described("The roles to assume, in order.", list(requiring(&["roleARN"], role))),
        "endpoint": described("Where calls go in place of AWS's own addresses.", aws_endpoint()),
        "reconciliationPolicy": {
            "description": "Has no effect.",
            "type": "object",
            "properties": {
                "exponentialFailureRateLimiter": object(json!({"baseDelay": {"type": "string"}, "maxDelay": {"type": "string"}})),
            },
        },
    });
    for name in aws::FLAGS {
        fields[name] = described("The provider's argument of this name.", flag());
    }
    fields
}

fn aws_endpoint() -> Json {
    let dynamic = requiring(&["protocol", "host"], json!({"protocol": one_of(&["http", "https"]), "host": text()}));
    let url = json!({
        "type": one_of(&["Static", "Dynamic", "Auto"]),
        "static": described("One address for all regions.", text()),
        "dynamic": described("Gives the address PROTOCOL://SERVICE.REGION.HOST.", dynamic),
    });
    let signing = described("Refused unless the provider signs like this anyway.", text());
    let fields = json!({
        "url": requiring(&["type"], url),
        "services": described("The services that go there besides STS. The default is all.", list(text())),
        "partitionId": described("The partition of objects without a region, such as aws-cn.", text()),
        "hostnameImmutable": described("Has no effect.", flag()),
        "source": described("Has no effect.", one_of(&["ServiceMetadata", "Custom"])),
        "signingMethod": signing,
        "signingName": signing,
        "signingRegion": signing,
    });
    requiring(&["url"], fields)
}

fn google() -> Json {
    let mut credentials = credentials(&["AccessToken", "ImpersonateServiceAccount"]);
    credentials["properties"]["impersonateServiceAccount"] =
        described("The service account that the pod's identity acts as.", required_strings(&["name"]));
    json!({"credentials": credentials, "projectID": described("The project of objects that name none.", text())})
}

fn azure() -> Json {
    let id = described("Outranks the one in the credentials.", text());
    json!({
        "credentials": credentials(&["SystemAssignedManagedIdentity", "UserAssignedManagedIdentity", "OIDCTokenFile"]),
        "clientID": id,
        "subscriptionID": id,
        "tenantID": id,
        "environment": described("The cloud, such as public, usgovernment or china.", text()),
        "msiEndpoint": described("Where a managed identity gets its tokens.", text()),
        "oidcTokenFilePath": described("The file of the source OIDCTokenFile. The default is that of AKS.", text()),
        "storageUseAzureAD": described("Whether storage is reached with the identity, and not a shared key.", flag()),
    })
}

fn requiring(names: &[&str], properties: Json) -> Json {
    let mut schema = object(properties);
    schema["required"] = json!(names);
    schema
}

fn one_of(words: &[&str]) -> Json {
    json!({"type": "string", "enum": words})
}

fn list(items: Json) -> Json {
    json!({"type": "array", "items": items})
}

fn text() -> Json {
    json!({"type": "string"})
}

fn flag() -> Json {
    json!({"type": "boolean"})
}
