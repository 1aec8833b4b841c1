use serde_json::json;

use super::harness::{in_environment, secret};

#[test]
fn crossplanes_forms_are_read() {
    in_environment("github::crossplanes_forms_are_read", &[], || {
        let token =
            json!({"token": "t", "owner": "o", "base_url": "u", "write_delay_ms": 5, "parallel_requests": true});
        secret("github", &token.to_string()).gives(token.clone());
        let app = json!({"owner": "o", "app_auth": [{"id": "1", "installation_id": "2", "pem_file": "a\\nb"}]});
        let loose = r#"{"Owner": "o", "app_auth": {"ID": 1, "installation_id": 2, "pem_file": "a\\nb"}}"#;
        for content in [&app.to_string(), loose] {
            secret("github", content).gives(app.clone());
            secret("github", content).of_tenant().hides(&["app_auth"]);
        }
        secret("github", r#"{"max_retries": 1}"#).fails("in the credentials, `max_retries` is not an argument");
    });
}

#[test]
fn the_operators_owner_never_replaces_that_of_the_credentials() {
    let test = "github::the_operators_owner_never_replaces_that_of_the_credentials";
    in_environment(test, &[("GITHUB_OWNER", "Ours")], || {
        secret("github", r#"{"owner": "ours"}"#).gives(json!({"owner": "ours"}));
        secret("github", r#"{"owner": "theirs"}"#).fails(
            "the credentials of `spec.credentials.secretRef` have an `owner` that GITHUB_OWNER would override: \
             unset that variable",
        );
    });
}
