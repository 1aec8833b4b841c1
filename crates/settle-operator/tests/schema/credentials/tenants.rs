use serde_json::json;

use super::aws::{FILE, web_identity, web_identity_in_secret};
use super::harness::{Case, secret, source};

#[track_caller]
fn check(case: Case<'_>, deed: &str) {
    case.of_tenant().fails(&format!(
        "{deed}, which a namespaced ProviderConfig may not do: \
         put credentials of your own in a Secret, or use a ClusterProviderConfig"
    ));
}

#[test]
fn secrets_are_read_from_the_tenants_namespace() {
    for case in [
        secret("aws", FILE),
        secret("acme", "{}").with("credentials.secretRef.namespace", json!(null)),
        secret("google", "t").with("credentials.source", "AccessToken"),
        web_identity_in_secret(),
    ] {
        let case = case.of_tenant();
        assert_eq!(case.secrets(), ["team/login/main"]);
        case.login().unwrap();
    }
}

#[test]
fn the_spec_cannot_reach_into_the_pod() {
    let files = "`spec.credentials.source` reads the operator's files";
    check(source("acme", "Filesystem").with("credentials.fs.path", "/x"), files);
    check(source("azurerm", "OIDCTokenFile"), files);
    check(source("acme", "Environment"), "`spec.credentials.source` reads the operator's environment");
    check(source("aws", "None"), "`spec.credentials.source` leaves the provider to use the operator's credentials");
    check(web_identity(), "`spec.credentials.webIdentity` without a `tokenConfig` reads the operator's token");
    check(
        web_identity().with("credentials.webIdentity.tokenConfig.source", "Filesystem"),
        "`spec.credentials.webIdentity.tokenConfig.source` reads the operator's files",
    );
}

#[test]
fn the_operators_identity_goes_to_no_server_of_the_tenant() {
    let url = json!({"type": "Static", "static": "http://127.0.0.1:9"});
    secret("aws", FILE).with("endpoint.url", url.clone()).of_tenant().login().unwrap();
    let case = source("aws", "InjectedIdentity").with("endpoint.url", url);
    check(case, "`spec.endpoint` redirects the operator's identity");
    let case = source("azurerm", "SystemAssignedManagedIdentity").with("msiEndpoint", "e");
    check(case, "`spec.msiEndpoint` redirects the operator's identity");
    let cluster = "a `host` and a `token`, `client_key` or `password`";
    let web = r#"{"access_key": "a", "secret_key": "b", "assume_role_with_web_identity": {"role_arn": "r"}}"#;
    for (case, lack) in [
        (secret("aws", r#"{"endpoints": {"sts": "u"}}"#), "`access_key` and `secret_key`"),
        (secret("aws", web), "`web_identity_token`"),
        (secret("github", r#"{"base_url": "u", "token": ""}"#), "`token` or `app_auth`"),
        (secret("google", "{}"), "`credentials` or `access_token`"),
        (secret("azurerm", r#"{"use_msi": true}"#), "`client_secret` or `client_certificate`"),
        (source("kubernetes", "InjectedIdentity"), cluster),
        (secret("helm", r#"{"kubernetes": {"host": "h"}}"#), cluster),
    ] {
        check(case, &format!("without {lack}, the provider uses the operator's credentials"));
    }
    secret("helm", r#"{"kubernetes": {"host": "h", "token": "t"}}"#).of_tenant().login().unwrap();
}

#[test]
fn arguments_name_no_file_or_program() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    for (provider, arguments, name) in [
        ("aws", json!({"profile": "p"}), "profile"),
        ("aws", json!({"shared_config_files": ["x"]}), "shared_config_files"),
        ("aws", json!({"custom_ca_bundle": "x"}), "custom_ca_bundle"),
        (
            "aws",
            json!({"assume_role_with_web_identity": [{"web_identity_token_file": "x"}]}),
            "assume_role_with_web_identity.web_identity_token_file",
        ),
        ("azurerm", json!({"client_certificate_path": "x"}), "client_certificate_path"),
        ("azurerm", json!({"use_cli": true}), "use_cli"),
        ("kubernetes", json!({"exec": {}}), "exec"),
        ("google", json!({"credentials": "~/key.json"}), "credentials"),
        ("acme", json!({"ca": path}), "ca"),
    ] {
        let deed = format!("in the credentials, `{name}` names a file or a program of the operator");
        check(secret(provider, &arguments.to_string()), &deed);
    }
    let case = secret("google", path).with("credentials.source", "AccessToken");
    check(case, "in the credentials, `access_token` names a file or a program of the operator");
    for key in [r#"{"type": "external_account"}"#, r#"{"type": "service_account", "TYPE": "external_account"}"#] {
        let deed = "a key file whose `type` is not service_account or authorized_user can read the operator's files";
        check(secret("google", key), deed);
    }
    let harmless = json!({
        "access_key": "a",
        "secret_key": "/b",
        "s3_use_path_style": true,
        "default_tags": [{"tags": {"path": "/"}}],
    });
    secret("aws", &harmless.to_string()).of_tenant().gives(harmless.clone());
}
