use kube::api::{DynamicObject, WatchEvent};
use serde_json::{Value as Json, json};
use settle_operator::fields::{connection_details, observed};
use settle_value::json::from_json;
use settle_value::{Marks, Path, Value};

use crate::samples::server;

fn object(attributes: &Json) -> Value {
    from_json(attributes, server().ty()).unwrap()
}

fn with_secrets() -> Value {
    let object = object(&json!({
        "id": "s-1",
        "arn": "marked",
        "private_key": "key",
        "host_name": "web",
        "tags": {"cost_centre": "a", "none": null},
        "token_wo": "never kept",
        "old_keys": ["first", "second"],
        "environment": {"a/b": "slash", "a:b": "colon"},
        "admin": {"user_name": "root", "pass_word": "admin's"},
        "rule": [],
        "login": [{"user_name": "ann", "pass_word": "ann's"}],
        "time_outs": {"create": "1m"},
    }));
    object.with_marks_at(&[Path::attribute("arn")], Marks::SENSITIVE)
}

#[test]
fn status_has_no_null_and_nothing_secret() {
    let expected = json!({
        "id": "s-1",
        "hostName": "web",
        "tags": {"cost_centre": "a"},
        "admin": {"userName": "root"},
        "rule": [],
        "login": [{"userName": "ann"}],
        "timeOuts": [{"create": "1m"}],
    });
    assert_eq!(observed(&server(), &with_secrets()), expected);
    assert_eq!(observed(&server(), &with_secrets().with_marks(Marks::SENSITIVE)), json!({}));
    assert_eq!(observed(&server(), &Value::null(server().ty().clone())), json!({}));
}

#[test]
fn connection_details_have_each_secret() {
    let details = connection_details(&server(), &with_secrets());
    let details: Json = details.into_iter().map(|(key, bytes)| (key, String::from_utf8(bytes).unwrap())).collect();
    let expected = json!({
        "attribute.arn": "marked",
        "attribute.private_key": "key",
        "attribute.old_keys.0": "first",
        "attribute.old_keys.1": "second",
        "attribute.environment.a_b": "slash",
        "attribute.environment.a_b-2": "colon",
        "attribute.admin.pass_word": "admin's",
        "attribute.login.0.pass_word": "ann's",
    });
    assert_eq!(details, expected);
}

#[test]
fn long_keys_fit_a_secret_and_stay_apart() {
    let long = "k".repeat(300);
    let value = object(&json!({"environment": {format!("{long}1"): "a", format!("{long}2"): "b"}}));
    let details = connection_details(&server(), &value);
    assert_eq!(Vec::from_iter(details.keys().map(String::len)), [253, 253]);
}

#[test]
fn numbers_are_spelt_as_the_api_server_returns_them() {
    let cases = [
        ("2.0", "2"),
        ("-0.50", "-0.5"),
        ("9223372036854775807", "9223372036854775807"),
        ("18446744073709551617", "18446744073709552000"),
        ("0.1000000000000000055511", "0.1"),
        ("1.5e21", "1.5e+21"),
        ("0.000001", "0.000001"),
        ("0.00000025", "2.5e-7"),
    ];
    for (given, stored) in cases {
        let value = object(&serde_json::from_str(&format!(r#"{{"size": {given}}}"#)).unwrap());
        // serde buffers the fields of these two types, which `arbitrary_precision` is known to upset.
        let head = r#""apiVersion": "a/v1", "kind": "A", "metadata": {"generation": 3}"#;
        let event = format!(r#"{{"type": "ADDED", "object": {{{head}, "status": {{"size": {stored}}}}}}}"#);
        let Ok(WatchEvent::<DynamicObject>::Added(watched)) = serde_json::from_str(&event) else { panic!("{event}") };
        assert_eq!(observed(&server(), &value), watched.data["status"]);
        assert!(serde_json::to_string(&watched).unwrap().contains(&format!(r#"{{"size":{stored}}}"#)));
    }
}
