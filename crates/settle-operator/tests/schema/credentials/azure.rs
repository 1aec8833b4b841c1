use serde_json::{Value as Json, json};

use super::harness::{Case, secret, source};

const PRINCIPAL: &str = r#"{"clientId": "c", "clientSecret": "x", "subscriptionId": "s", "tenantId": "t",
    "galleryEndpointUrl": "https://gallery.test/"}"#;

fn identified(kind: &str) -> Case<'static> {
    source("azurerm", kind).with("subscriptionID", "s").with("tenantID", "t")
}

fn with_ids(arguments: Json) -> Json {
    let mut all = json!({
        "subscription_id": "s",
        "tenant_id": "t",
        "use_cli": false,
        "resource_provider_registrations": "none",
        "features": [{}],
    });
    all.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
    all
}

#[test]
fn a_service_principal_has_a_secret_or_a_certificate() {
    secret("azurerm", PRINCIPAL).gives(with_ids(json!({"client_id": "c", "client_secret": "x"})));
    let content = PRINCIPAL.replace("clientSecret", r#"clientCertificatePassword": "p", "clientCertificate"#);
    let case = secret("azurerm", &content).with("subscriptionID", "other").with("environment", "china");
    case.hides(&["client_certificate", "client_certificate_password"]);
    case.with("storageUseAzureAD", true).gives(with_ids(json!({
        "client_id": "c",
        "client_certificate": "x",
        "client_certificate_password": "p",
        "subscription_id": "other",
        "environment": "china",
        "storage_use_azuread": true,
    })));
    assert_eq!(secret("azurerm@3", PRINCIPAL).arguments()["skip_provider_registration"], true);
}

#[test]
fn an_identity_needs_no_secret() {
    identified("SystemAssignedManagedIdentity").gives(with_ids(json!({"use_msi": true})));
    let case = identified("UserAssignedManagedIdentity").with("clientID", "c").with("msiEndpoint", "e");
    case.gives(with_ids(json!({"use_msi": true, "client_id": "c", "msi_endpoint": "e"})));
    for (given, path) in [("", "/var/run/secrets/azure/tokens/azure-identity-token"), ("/own", "/own")] {
        let case = identified("OIDCTokenFile").with("clientID", "c").with("oidcTokenFilePath", given);
        case.gives(with_ids(json!({"use_oidc": true, "client_id": "c", "oidc_token_file_path": path})));
    }
}

#[test]
fn the_providers_own_arguments_gain_only_features() {
    source("azurerm", "InjectedIdentity").gives(json!({"features": [{}]}));
    secret("azurerm", r#"{"use_msi": true}"#).gives(json!({"use_msi": true, "features": [{}]}));
    secret("azurerm", r#"{"features": {"purge": true}}"#).gives(json!({"features": [{"purge": true}]}));
}

#[test]
fn what_is_missing_is_named() {
    identified("UserAssignedManagedIdentity").fails("`spec.clientID` is missing: set it");
    secret("azurerm", &PRINCIPAL.replace("subscriptionId", "other")).fails("`spec.subscriptionID` is missing: set it");
    secret("azurerm", &PRINCIPAL.replace("\"x\"", "\"\"")).fails(
        "the credentials of `spec.credentials.secretRef` have neither `clientSecret` nor `clientCertificate`: add one",
    );
    source("azurerm@3", "OIDCTokenFile")
        .fails("`spec.credentials.source` needs the provider's argument `use_oidc`: use a version that has it");
}
