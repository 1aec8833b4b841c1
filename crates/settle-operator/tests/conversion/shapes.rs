use proptest::prelude::*;
use serde_json::{Value as Json, json};
use settle_operator::conversion::WebhookUrl;

use crate::samples::{Crd, unconverted};

fn servers() -> Crd {
    Crd::new(&[
        json!({"disk": [{"key": [{"id": "string"}]}], "rule": [{"to": [{"port": "number"}]}], "extra": "any"}),
        json!({"disk": {"key": {"id": "string"}}, "rule": [{"to": {"port": "number"}}], "extra": "any"}),
    ])
}

#[test]
fn a_list_of_one_block_is_that_block_at_any_depth() {
    let old = json!({"disk": [{"key": [{"id": "k"}]}], "rule": [{"to": [{"port": 80}]}], "extra": [{"a": [{}]}]});
    let new = json!({"disk": {"key": {"id": "k"}}, "rule": [{"to": {"port": 80}}], "extra": [{"a": [{}]}]});
    assert_eq!(servers().check(1, old, 2, new)["metadata"], json!({"name": "one"}));
}

#[test]
fn an_empty_block_stays_and_an_empty_list_is_no_block() {
    let crd = servers();
    crd.check(1, json!({"disk": [{}], "rule": []}), 2, json!({"disk": {}, "rule": []}));
    assert_eq!(crd.convert(&crd.object(1, json!({"disk": []})), 2), crd.object(2, json!({})));
}

#[test]
fn two_blocks_where_one_fits_are_carried() {
    let converted = servers().check(1, json!({"disk": [{}, {"key": [{"id": "k"}]}]}), 2, json!({}));
    assert_eq!(unconverted(&converted), json!({"spec.forProvider.disk": [{}, {"key": [{"id": "k"}]}]}));
}

#[test]
fn a_scalar_changes_type_only_if_it_reads_back_the_same() {
    let crd = Crd::new(&[
        json!({"size": "string", "count": "string", "on": "string"}),
        json!({"size": "number", "count": "integer", "on": "boolean"}),
    ]);
    crd.check(1, json!({"size": "1.5", "count": "-3", "on": "true"}), 2, json!({"size": 1.5, "count": -3, "on": true}));
    crd.check(1, json!({"size": "007", "count": "1.5", "on": "yes"}), 2, json!({}));
    crd.check(1, json!({"size": "NaN", "count": "+1", "on": ""}), 2, json!({}));
}

#[test]
fn versions_that_are_alike_need_no_webhook() {
    assert!(servers().versions.differ());
    assert!(!Crd::new(&[json!({"size": "number"}), json!({"size": "number"})]).versions.differ());
}

#[test]
fn an_unknown_version_is_named() {
    let crd = servers();
    let error = crd.versions.convert(&crd.object(1, json!({})), "compute.acme.upbound.io/v9").unwrap_err();
    assert!(error.summary.contains("no version `compute.acme.upbound.io/v9`"));
    assert!(crd.versions.convert(&json!([1]), "compute.acme.upbound.io/v1").is_err());
}

#[test]
fn a_webhook_url_is_an_https_origin() {
    for good in ["https://10.0.0.5:9443", "https://[::1]:9443/", "https://settle.example"] {
        assert!(good.parse::<WebhookUrl>().is_ok(), "{good}");
    }
    for bad in ["", "http://a", "https://", "a:1", "https://a/b", "https://a?b", "https://u@a", "https://a:99999"] {
        assert!(bad.parse::<WebhookUrl>().is_err(), "{bad}");
    }
}

fn anything() -> impl Strategy<Value = Json> {
    let leaf = prop::sample::select(vec![json!(null), json!(1), json!("a"), json!(true)]);
    leaf.prop_recursive(4, 24, 3, |inner| {
        let key = prop::sample::select(vec!["disk", "key", "id", "rule", "to", "name", "dbName", "annotations"]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from),
            prop::collection::vec((key, inner), 0..3).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn no_object_fails_to_convert(
        spec in anything(),
        metadata in anything(),
        path in r#"spec\.forProvider(\.disk|\.rule|\.key|\[0\]|\[9\]|\["|\]|\.|é){0,4}"#,
        value in anything(),
    ) {
        let crd = servers();
        let mut object = crd.object(1, spec);
        object["metadata"]["annotations"] = json!({"settle/unconverted": json!({path: value}).to_string()});
        crd.convert(&crd.convert(&object, 2), 1);
        object["metadata"] = metadata;
        crd.convert(&object, 2);
    }
}
