use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use settle_operator::fields::{Arguments, SecretKeyRef, arguments, provider_arguments, secret_refs};
use settle_value::{Marks, Value};

use crate::samples::server;

const CONTENTS: [(&str, &[u8]); 5] = [
    ("word", b"hunter2"),
    ("digits", b"1234\n"),
    ("binary", b"\xff"),
    ("wrong", br#"{"hunter2": []}"#),
    ("", br#"{"MODE": "hunter2"}"#),
];

fn key(key: &str) -> SecretKeyRef {
    SecretKeyRef { name: "keys".into(), namespace: "team".into(), key: key.into() }
}

fn read(spec: &Json) -> Result<Arguments, String> {
    arguments(&server(), spec, &BTreeMap::from(CONTENTS.map(|(name, bytes)| (key(name), bytes.to_vec()))))
}

#[track_caller]
fn check(config: &Value, name: &str, expected: &str) {
    assert_eq!(config.without_deep_marks().get(name).unwrap().to_string(), expected);
}

#[test]
fn empty_spec_is_an_empty_body() {
    for spec in [json!({}), json!({"forProvider": {}}), json!({"forProvider": {"size": null}, "initProvider": {}})] {
        let Arguments { config, initial, .. } = read(&spec).unwrap();
        assert_eq!((config, initial), (server().empty_value(), vec![]));
    }
}

#[test]
fn only_the_names_of_a_schema_are_respelt() {
    let fields = json!({
        "hostName": 7,
        "tags": {"costCentre": "a", "cost_centre": "b"},
        "routes": [{"cidrBlock": "10.0.0.0/8"}, {}],
        "anything": {"keptAsIs": [1, "x"]},
        "rule": [{"ruleId": "web", "port": 80}],
        "timeOuts": [{"create": "1m"}],
    });
    let config = read(&json!({"forProvider": fields})).unwrap().config;
    check(&config, "host_name", r#""7""#);
    check(&config, "tags", r#"{costCentre = "a", cost_centre = "b"}"#);
    check(&config, "routes", r#"[{cidr_block = "10.0.0.0/8"}, {cidr_block = null}]"#);
    check(&config, "anything", r#"{keptAsIs = [1, "x"]}"#);
    check(&config, "rule", r#"[{port = 80, rule_id = "web"}]"#);
    check(&config, "time_outs", r#"{create = "1m", delete = null}"#);
    assert!(config.ty().conforms_to(server().ty()));
}

#[test]
fn secrets_are_found_read_and_marked_at_any_depth() {
    let login = json!({"passWordSecretRef": key("word")});
    let spec = json!({
        "forProvider": {
            "tokenWoSecretRef": key("word"),
            "oldKeysSecretRef": [key("word"), key("digits")],
            "environmentSecretRef": {"name": "keys", "namespace": "team"},
            "admin": login,
            "guests": {"ann": login},
            "login": [login],
            "anything": {"tokenSecretRef": key("not a reference")},
        },
        "initProvider": {"pinSecretRef": key("digits")},
    });
    assert_eq!(secret_refs(&server(), &spec), [key(""), key("digits"), key("word")]);

    let config = read(&spec).unwrap().config;
    check(&config, "pin", "1234");
    check(&config, "old_keys", r#"["hunter2", "1234\n"]"#);
    check(&config, "environment", r#"{MODE = "hunter2"}"#);
    check(&config, "guests", r#"{ann = {pass_word = "hunter2", user_name = null}}"#);
    let marked = Vec::from_iter(config.paths_marked(Marks::SENSITIVE).iter().map(ToString::to_string));
    let in_map = r#"guests["ann"].pass_word"#;
    assert_eq!(marked, ["admin.pass_word", "environment", in_map, "login", "old_keys", "pin", "token_wo"]);
}

#[test]
fn reference_without_a_key_takes_the_whole_secret() {
    let secret = BTreeMap::from([("a".to_owned(), b"1".to_vec()), ("b".to_owned(), b"2".to_vec())]);
    assert_eq!(key("a").content(&secret).unwrap(), b"1");
    assert_eq!(key("").content(&secret).unwrap(), br#"{"a":"1","b":"2"}"#);
    assert_eq!(key("c").content(&secret).unwrap_err(), "has no key `c`");
}

#[test]
fn init_provider_fills_only_the_gaps() {
    let spec = json!({
        "forProvider": {
            "size": 1,
            "tags": {"a": "kept"},
            "zones": ["a"],
            "login": [{"userName": "kept"}],
            "rule": [{"ruleId": "kept"}],
            "timeOuts": [{"create": "1m"}],
        },
        "initProvider": {
            "size": 2,
            "hostName": "first",
            "tags": {"a": "lost", "b": "first"},
            "zones": ["b", "c"],
            "login": [{"userName": "lost"}, {"userName": "lost too"}],
            "rule": [{"ruleId": "lost", "port": 80}, {"port": 443}],
            "timeOuts": [{"delete": "2m"}],
            "tokenSecretRef": key("word"),
        },
    });
    let Arguments { config, initial, .. } = read(&spec).unwrap();
    check(&config, "size", "1");
    check(&config, "tags", r#"{a = "kept", b = "first"}"#);
    check(&config, "zones", r#"["a"]"#);
    check(&config, "login", r#"[{pass_word = null, user_name = "kept"}]"#);
    check(&config, "rule", r#"[{port = 80, rule_id = "kept"}, {port = 443, rule_id = null}]"#);
    let initial = Vec::from_iter(initial.iter().map(ToString::to_string));
    assert_eq!(initial, ["host_name", r#"tags["b"]"#, "token", "rule[0].port", "rule[1]", "time_outs.delete"]);
}

#[test]
fn mistakes_name_the_field_and_not_its_value() {
    let cases = [
        (json!({"size": "hunter2"}), "size` must be a number"),
        (json!({"rule": [{}, {"port": ["hunter2"]}]}), "rule[1].port` must be a number"),
        (json!({"tags": {"a.b": ["hunter2"]}}), r#"tags["a.b"]` must be a string"#),
        (json!({"zones": "hunter2"}), "zones` must be a list"),
        (json!({"rule": [null]}), "rule[0]` must be an object"),
        (json!({"rule": [{}, {}, {}, {}]}), "rule` has 4 items, and takes at most 3"),
        (json!({"timeOuts": [{}, {}]}), "timeOuts` has 2 items, and takes at most 1"),
        (json!({"arn": "hunter2"}), "arn` cannot be set"),
        (json!({"host_name": "hunter2"}), "host_name` is not an argument: did you mean `hostName`?"),
        (json!({"token": "hunter2"}), "token` is not an argument: did you mean `tokenSecretRef`?"),
        (json!({"tokenSecretRef": "hunter2"}), "tokenSecretRef` must be a Secret's"),
        (json!({"tokenSecretRef": key("")}), "tokenSecretRef` must be a Secret's"),
        (json!({"tokenSecretRef": key("gone")}), "tokenSecretRef` names the key `gone` of the Secret team/keys"),
        (json!({"tokenSecretRef": key("binary")}), "tokenSecretRef` names the key `binary`"),
        (json!({"pinSecretRef": key("word")}), "pinSecretRef` names the key `word`"),
        (json!({"environmentSecretRef": key("wrong")}), "environmentSecretRef` names the key `wrong`"),
    ];
    for (fields, expected) in cases {
        for part in ["forProvider", "initProvider"] {
            let error = read(&json!({part: fields})).unwrap_err();
            assert!(error.starts_with(&format!("`spec.{part}.{expected}")), "{error}");
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}

#[test]
fn credentials_are_written_as_a_provider_block() {
    let read = |text: &str| provider_arguments(&server(), text.as_bytes());
    let config =
        read(r#"{"token": "t", "size": "3", "rule": {"rule_id": "a"}, "time_outs": [{"create": "1m"}]}"#).unwrap();
    check(&config, "token", r#""t""#);
    check(&config, "size", "3");
    check(&config, "rule", r#"[{port = null, rule_id = "a"}]"#);
    check(&config, "time_outs", r#"{create = "1m", delete = null}"#);
    assert_eq!(read("{}").unwrap(), server().empty_value());

    for text in ["token = hunter2", r#""hunter2""#, r#"{"size": "hunter2"}"#, r#"{"token": "hunter2"#, ""] {
        assert!(!read(text).unwrap_err().contains("hunter2"));
    }
    assert!(read(r#"{"hostName": "a"}"#).unwrap_err().contains("did you mean `host_name`?"));
}
