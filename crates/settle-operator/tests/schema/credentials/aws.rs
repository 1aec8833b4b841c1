use serde_json::json;

use super::harness::{Case, in_environment, reference, secret, source};

pub const FILE: &str = "[default]\naws_access_key_id = ID\naws_secret_access_key = a/b+c=\n";
const AGENT: (&str, &str) = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:9");
const IRSA: [(&str, &str); 2] = [("AWS_ROLE_ARN", "pod"), ("AWS_WEB_IDENTITY_TOKEN_FILE", "/run/token")];

pub fn web_identity() -> Case<'static> {
    source("aws", "WebIdentity").with("credentials.webIdentity.roleARN", "web")
}

pub fn web_identity_in_secret() -> Case<'static> {
    let token = json!({"source": "Secret", "secretRef": reference()});
    web_identity().with("credentials.webIdentity.tokenConfig", token).holding(b"jwt\n")
}

#[test]
fn a_credentials_file_is_read_in_any_style() {
    for file in [
        FILE,
        "\u{feff}[default]\r\naws_access_key_id=ID\r\naws_secret_access_key=a/b+c=",
        "# a\n[default] ; b\n\taws_access_key_id\t=\tID # c\n  ; d\n  aws_secret_access_key: a/b+c=;e\n",
        "[DEFAULT]\nAWS_ACCESS_KEY_ID = \"ID\"\naws_secret_access_key = 'a/b+c='\naws_session_token =\n",
        "aws_access_key_id = `ID`\naws_secret_access_key = \"\"\"a/b+c=\"\"\"",
        "[default]\naws_access_key_id = OLD\naws_access_key_id = ID\naws_secret_access_key = a/b+c=\nrole_arn = r\n\
         [other]\naws_access_key_id = OTHER\naws_session_token = other\n",
    ] {
        secret("aws", file).gives(json!({"access_key": "ID", "secret_key": "a/b+c="}));
    }
    let file = format!("{FILE}aws_session_token = t==\nregion = eu-west-1");
    let case = secret("aws", &file);
    case.gives(json!({"access_key": "ID", "secret_key": "a/b+c=", "token": "t==", "region": "eu-west-1"}));
    case.hides(&["access_key", "secret_key", "token"]);
}

#[test]
fn missing_keys_never_fall_back_on_the_operators() {
    let no_id = "have no `aws_access_key_id` in `[default]`: add it";
    for (content, fault) in [
        ("", "are empty: fill them in"),
        ("[default]", no_id),
        ("hunter2", no_id),
        (&FILE.replace("default", "work"), no_id),
        (&FILE.replace('\n', "\\n"), no_id),
        (&FILE.replace("a/b+c=", "\"\""), "have no `aws_secret_access_key` in `[default]`: add it"),
        ("[hunter2", "are neither INI nor JSON: correct their syntax"),
        (r#"{"access_key": "", "secret_key": ""}"#, "have no text as `access_key`: give both keys, or neither"),
        (r#"{"access_key": "ID"}"#, "have no text as `secret_key`: give both keys, or neither"),
    ] {
        secret("aws", content).fails(&format!("the credentials of `spec.credentials.secretRef` {fault}"));
    }
}

#[test]
fn a_chain_follows_the_role_of_the_credentials() {
    let tags = json!([{"key": "team", "value": "a"}, {"key": "empty", "value": ""}]);
    let chain = json!([
        {"roleARN": "second", "externalID": "x", "tags": tags, "transitiveTagKeys": ["team"]},
        {"roleARN": "third"},
    ]);
    for content in [r#"{"assume_role": {"role_arn": "first"}}"#, r#"{"assume_role": [{"role_arn": "first"}]}"#] {
        secret("aws", content).with("assumeRoleChain", chain.clone()).gives(json!({"assume_role": [
            {"role_arn": "first"},
            {
                "role_arn": "second",
                "external_id": "x",
                "tags": {"team": "a", "empty": ""},
                "transitive_tag_keys": ["team"],
            },
            {"role_arn": "third"},
        ]}));
    }
    let old = |chain| secret("aws@5", "{}").with("assumeRoleChain", chain);
    old(json!([{"roleARN": "only"}])).gives(json!({"assume_role": [{"role_arn": "only"}]}));
    old(chain).fails("`spec.assumeRoleChain` makes 2 roles, and this provider assumes one: use a later version");
    old(json!([{"externalID": "x"}])).fails("`spec.assumeRoleChain[0].roleARN` is missing: set it");
    old(json!([{"roleARN": "r", "ttl": 1}])).fails("`spec.assumeRoleChain[0].ttl` is not supported: remove it");
    old(json!({"roleARN": "r"})).fails("`spec.assumeRoleChain` must be a list");
}

#[test]
fn flags_are_arguments() {
    secret("aws", r#"{"skip_region_validation": true}"#)
        .with("s3_use_path_style", true)
        .with("skip_metadata_api_check", true)
        .with("skip_region_validation", false)
        .gives(json!({"s3_use_path_style": true, "skip_metadata_api_check": "true"}));
}

#[test]
fn a_web_identity_has_its_token() {
    let case = web_identity_in_secret().with("credentials.webIdentity.roleSessionName", "s");
    assert_eq!(case.secrets(), ["system/login/main"]);
    let role = json!({"role_arn": "web", "session_name": "s", "web_identity_token": "jwt"});
    case.gives(json!({"assume_role_with_web_identity": [role]}));
    case.hides(&["assume_role_with_web_identity[0].web_identity_token"]);

    let token = json!({"source": "Filesystem", "fs": {"path": "/run/own"}, "secretRef": reference()});
    let case = web_identity().with("credentials.webIdentity.tokenConfig", token);
    assert!(case.secrets().is_empty());
    case.gives(json!({"assume_role_with_web_identity": [{"role_arn": "web", "web_identity_token_file": "/run/own"}]}));
    source("aws", "WebIdentity").fails("`spec.credentials.webIdentity.roleARN` is missing: set it");
    source("aws", "Upbound")
        .fails("`spec.credentials.source` is `Upbound`, which is not supported: use another, such as Secret");
}

#[test]
fn the_pods_identity_must_be_there() {
    let test = "aws::the_pods_identity_must_be_there";
    let role =
        |arn| json!({"assume_role_with_web_identity": [{"role_arn": arn, "web_identity_token_file": "/run/token"}]});
    in_environment(test, &IRSA, || {
        source("aws", "IRSA").gives(role("pod"));
        web_identity().gives(role("web"));
        secret("aws", FILE).gives(json!({"access_key": "ID", "secret_key": "a/b+c="}));
    });
    in_environment(test, &[AGENT], || source("aws", "PodIdentity").gives(json!({})));
    in_environment(test, &[AGENT, ("AWS_ACCESS_KEY_ID", "ID")], || {
        source("aws", "PodIdentity").fails(
            "`spec.credentials.source` is PodIdentity, which AWS_ACCESS_KEY_ID would override: unset that variable",
        );
    });
    in_environment(test, &[], || {
        for (kind, name) in [("IRSA", "AWS_ROLE_ARN"), ("PodIdentity", AGENT.0)] {
            source("aws", kind).fails(&format!(
                "`spec.credentials.source` is {kind}, but {name} is not set: \
                 give the operator's service account its role, and restart the pod"
            ));
        }
        web_identity().fails(
            "`spec.credentials.webIdentity.tokenConfig` is missing, and AWS_WEB_IDENTITY_TOKEN_FILE is not set: \
             set either",
        );
        source("aws", "None").gives(json!({}));
    });
}
