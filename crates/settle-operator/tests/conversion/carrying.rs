use serde_json::{Value as Json, json};
use settle_operator::conversion::{UNCONVERTED, UPJET_FIELDS};

use crate::samples::{Crd, annotation, unconverted};

fn servers() -> Crd {
    Crd::new(&[
        json!({"gone": ["string"], "disk": [{"size": "number"}], "rule": [{"port": "number"}], "by": {"*": {}}}),
        json!({"disk": [{"size": "number"}], "rule": [{"port": "number"}], "by": {"*": {}}}),
        json!({
            "added": ["string"],
            "disk": {"size": "number", "tier": {"name": "string"}},
            "rule": [{"port": "number", "note": "string"}],
            "by": {"*": {"note": "string"}},
        }),
    ])
}

fn annotated(mut object: Json, name: &str, text: impl ToString) -> Json {
    object["metadata"]["annotations"][name] = text.to_string().into();
    object
}

#[test]
fn a_removed_field_is_carried_through_every_later_version() {
    let crd = servers();
    let stored = crd.check(1, json!({"gone": ["a"]}), 3, json!({}));
    assert_eq!(unconverted(&stored), json!({"spec.forProvider.gone": ["a"]}));
    assert_eq!(crd.convert(&crd.convert(&stored, 2), 1), crd.object(1, json!({"gone": ["a"]})));
}

#[test]
fn a_trip_through_older_versions_loses_nothing_and_leaves_nothing() {
    let crd = servers();
    let fields = json!({
        "added": [],
        "disk": {"tier": {"name": "fast"}},
        "rule": [{"port": 1}, {"note": "n"}],
        "by": {"a.b[\"": {"note": "m"}, "": {"note": "e"}},
    });
    let mut stored = crd.object(3, fields.clone());
    stored["status"] = json!({"atProvider": fields});
    let old = crd.convert(&stored, 1);
    assert_eq!(unconverted(&old)["spec.forProvider.rule[1].note"], "n");
    assert_eq!(old["status"]["atProvider"]["disk"], json!([{}]));
    assert_eq!(crd.convert(&old, 3), stored);
    assert_eq!(crd.convert(&crd.convert(&old, 2), 3), stored);
}

#[test]
fn a_carried_value_goes_with_its_block() {
    let crd = servers();
    let mut old = crd.convert(&crd.object(3, json!({"disk": {"tier": {}}, "rule": [{}, {"note": "n"}]})), 1);
    old["spec"]["forProvider"] = json!({"rule": [{}]});
    assert_eq!(crd.convert(&old, 3), crd.object(3, json!({"rule": [{}]})));
}

#[test]
fn a_carried_value_gives_way_to_one_written_since() {
    let crd = Crd::new(&[json!({"size": "number"}), json!({"size": "string"})]);
    let mut old = crd.check(2, json!({"size": "large"}), 1, json!({}));
    old["spec"]["forProvider"]["size"] = json!(5);
    assert_eq!(crd.convert(&old, 2), crd.object(2, json!({"size": "5"})));
}

#[test]
fn neither_an_old_observation_nor_an_empty_list_stops_an_object() {
    let crd = servers();
    let mut old = crd.object(1, json!({"gone": []}));
    old["status"] = json!({"atProvider": {"gone": ["a"]}});
    assert_eq!(crd.convert(&old, 3)["metadata"], json!({"name": "one"}));
}

#[test]
fn a_damaged_annotation_is_passed_on() {
    let crd = servers();
    for text in ["not JSON", "[1]", r#"{"metadata.name":"other"}"#, r#"{"spec[":1}"#] {
        let converted = crd.convert(&annotated(crd.object(1, json!({})), UNCONVERTED, text), 3);
        assert_eq!(converted, annotated(crd.object(3, json!({})), UNCONVERTED, text));
    }
}

#[test]
fn what_upjet_put_aside_is_put_back() {
    let crd = servers();
    let aside = json!({"spec.forProvider.disk[0].tier": {"name": "fast"}, "spec.forProvider.unknown": 1});
    let stored = crd.convert(&annotated(crd.object(1, json!({"disk": [{}]})), UPJET_FIELDS, aside), 3);
    assert_eq!(stored["spec"]["forProvider"], json!({"disk": {"tier": {"name": "fast"}}}));
    assert_eq!(annotation(&stored, UPJET_FIELDS), json!({"spec.forProvider.unknown": 1}));
}

#[test]
fn upjets_stale_copy_does_not_bring_a_field_back() {
    let crd = servers();
    let stored = annotated(crd.object(3, json!({})), UPJET_FIELDS, json!({"spec.forProvider.added": ["a"]}));
    assert_eq!(crd.convert(&crd.convert(&stored, 1), 3), crd.object(3, json!({})));
}
