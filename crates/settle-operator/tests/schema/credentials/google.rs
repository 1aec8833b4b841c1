use serde_json::json;

use super::harness::{secret, source};

const KEY: &str = r#"{"type": "service_account", "project_id": "home", "private_key": "k"}"#;

#[test]
fn each_source_gives_its_argument() {
    for provider in ["google", "google-beta"] {
        let token = secret(provider, "ya29.t\n").with("credentials.source", "AccessToken");
        let other =
            source(provider, "ImpersonateServiceAccount").with("credentials.impersonateServiceAccount.name", "a");
        for (case, mut expected, hidden) in [
            (secret(provider, KEY), json!({"credentials": KEY}), &["credentials"][..]),
            (secret(provider, KEY).of_tenant(), json!({"credentials": KEY}), &["credentials"]),
            (secret(provider, r#"{"project": "q", "region": "r"}"#), json!({"region": "r"}), &[]),
            (token, json!({"access_token": "ya29.t"}), &["access_token"]),
            (other, json!({"impersonate_service_account": "a"}), &[]),
            (source(provider, "InjectedIdentity"), json!({}), &[]),
        ] {
            let case = case.with("projectID", "p");
            expected["project"] = "p".into();
            case.gives(expected);
            case.hides(hidden);
        }
    }
}

#[test]
fn what_is_missing_is_named() {
    source("google", "AccessToken").fails("`spec.credentials.secretRef` is missing: set it");
    source("google", "ImpersonateServiceAccount")
        .fails("`spec.credentials.impersonateServiceAccount.name` is missing: set it");
    source("google", "Upbound")
        .fails("`spec.credentials.source` is `Upbound`, which is not supported: use another, such as Secret");
}
