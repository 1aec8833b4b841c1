use serde_json::json;

use super::harness::{case, in_environment, reference, secret, source};

const ARGUMENTS: &str = r#"{"url": "u", "password": "hunter2"}"#;

#[test]
fn a_secret_holds_the_arguments() {
    let case = secret("acme", ARGUMENTS);
    assert_eq!(case.secrets(), ["system/login/main"]);
    case.gives(json!({"url": "u", "password": "hunter2"}));
    case.hides(&["password"]);
}

#[test]
fn some_sources_give_no_arguments_and_read_no_secret() {
    for provider in ["acme", "github", "google", "kubernetes"] {
        for kind in ["None", "Environment", "InjectedIdentity"] {
            let case = source(provider, kind).with("credentials.secretRef", reference());
            assert!(case.secrets().is_empty());
            case.gives(json!({}));
        }
    }
}

#[test]
fn a_variable_holds_the_same() {
    in_environment("sources::a_variable_holds_the_same", &[("LOGIN", ARGUMENTS)], || {
        let named = |name| source("acme", "Environment").with("credentials.env.name", name);
        named("LOGIN").gives(json!({"url": "u", "password": "hunter2"}));
        named("OTHER").fails(
            "`spec.credentials.env.name` names the variable OTHER, which is not set: set it on the operator's pod",
        );
        assert!(named("A=\0").login().is_err());
    });
}

#[test]
fn a_file_holds_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().to_str().unwrap();
    std::fs::write(format!("{folder}/login"), ARGUMENTS).unwrap();
    let named = |name| source("acme", "Filesystem").with("credentials.fs.path", format!("{folder}/{name}"));
    named("login").gives(json!({"url": "u", "password": "hunter2"}));
    for (name, fault) in [("other", "cannot be read (entity not found)"), (".", "is not a file of at most 1 MiB")] {
        named(name).fails(&format!(
            "`spec.credentials.fs.path` names {folder}/{name}, which {fault}: mount the file in the operator's pod"
        ));
    }
}

#[test]
fn bad_content_is_not_quoted() {
    let cases: [(&[u8], &str); 4] = [
        (b" \n", "are empty: fill them in"),
        (b"\xffhunter2", "are not UTF-8 text: save them as that"),
        (b"\"hunter2\"", "must be a JSON object"),
        (b"hunter2", "are not JSON (expected value at line 1 column 1): write them as a JSON object"),
    ];
    for (content, fault) in cases {
        let expected = format!("the credentials of `spec.credentials.secretRef` {fault}");
        secret("acme", "").holding(content).fails(&expected);
    }
}

#[test]
fn no_field_is_ignored_in_silence() {
    for (path, value, expected) in [
        ("projectID", json!("p"), "`spec.projectID` is not supported: remove it"),
        ("endpoint", json!({}), "`spec.endpoint` is not supported: remove it"),
        ("credentials.upbound.role", json!("r"), "`spec.credentials.upbound` is not supported: remove it"),
        ("credentials.source", json!(1), "`spec.credentials.source` must be a string"),
        ("credentials.source", json!("Filesystem"), "`spec.credentials.fs.path` is missing: set it"),
        (
            "credentials.source",
            json!("IRSA"),
            "`spec.credentials.source` is `IRSA`, which is not supported: use another, such as Secret",
        ),
        ("credentials.secretRef", json!(null), "`spec.credentials.secretRef` is missing: set it"),
        ("credentials.secretRef.key", json!(""), "`spec.credentials.secretRef.key` is missing: set it"),
        (
            "credentials.secretRef.profile",
            json!("p"),
            "`spec.credentials.secretRef.profile` is not supported: remove it",
        ),
        ("credentials", json!([]), "`spec.credentials.source` is missing: set it"),
    ] {
        secret("acme", ARGUMENTS).with(path, value).fails(expected);
    }
}

#[test]
fn fields_without_effect_are_accepted() {
    let credentials = json!({"source": "None", "env": {"name": "X"}, "fs": {"path": "/x"}, "secretRef": {}});
    case("acme", credentials).with("reconciliationPolicy.any", "1s").with("other", json!(null)).gives(json!({}));
}
