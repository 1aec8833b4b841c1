use serde_json::{Value as Json, json};
use settle_operator::fields::{Completion, omissions, stated};
use settle_provider::{Attribute, Block, Nesting};
use settle_value::json::from_json;
use settle_value::{Type, Value};

use crate::samples::{blocks, body, sensitive, text};

fn table() -> Block {
    let index = || body([("name", text()), ("note", text()), ("status", Attribute::computed(Type::String))], []);
    let tags = || Attribute::optional(Type::map(Type::String));
    body(
        [
            ("id", Attribute { computed: true, ..text() }),
            ("arn", Attribute::computed(Type::String)),
            ("mode", text()),
            ("token", sensitive(text())),
            ("tags", tags()),
            ("tags_all", Attribute { computed: true, ..tags() }),
        ],
        [("ttl", blocks(Nesting::List, index())), ("index", blocks(Nesting::Set, index()))],
    )
}

fn observed() -> Value {
    let index = |name, note| json!({"name": name, "note": note, "status": "up"});
    let attributes = json!({
        "id": "1", "arn": "arn", "mode": "fast", "token": "secret",
        "tags": {"team": "a", "cost": "b"}, "tags_all": {"team": "a", "cost": "b"},
        "ttl": [index("until", "kept")], "index": [index("one", "first"), index("two", "")],
    });
    from_json(&attributes, table().ty()).unwrap()
}

fn omitted(given: &Json) -> Json {
    omissions(&table(), given, &observed()).into_iter().map(|it| (it.outline, it.value)).collect()
}

#[test]
fn omissions_are_arguments_as_a_spec_would_give_them() {
    let expected = json!({
        "mode": "fast", "token": null, "tags": {"team": "a", "cost": "b"}, "tags.team": "a", "tags.cost": "b",
        "ttl": [{"name": "until", "note": "kept"}], "index": [{"name": "one", "note": "first"}, {"name": "two"}],
    });
    assert_eq!(omitted(&json!({})), expected);
}

#[test]
fn empty_value_is_no_omission_and_a_lone_block_is_looked_into() {
    let given = json!({"mode": "", "tokenSecretRef": {}, "tags": {"team": "c"}, "ttl": [{"name": "x"}], "index": []});
    assert_eq!(omitted(&given), json!({"tags.cost": "b", "ttl.note": "kept"}));
    assert_eq!(Vec::from_iter(stated(&table(), &given)), ["index", "mode", "tags", "token", "ttl", "ttl.name"]);
}

#[test]
fn position_among_several_blocks_says_nothing() {
    let given =
        json!({"mode": "", "tokenSecretRef": {}, "tags": {"team": "", "cost": ""}, "index": [], "ttl": [{}, {}]});
    assert_eq!(omitted(&given), json!({}));
}

#[test]
fn item_of_a_set_gets_the_rest_of_the_one_that_agrees() {
    let filled = |is_kept: bool| {
        let mut given = json!({"index": [{"name": "new"}, {"name": "two"}, {"name": "one"}]});
        Completion { is_kept: &|_| is_kept, keeps_zero: false }.fill(&table(), "index", &mut given, &observed());
        Vec::from_iter(given["index"].as_array().unwrap().iter().map(|item| item["note"].clone()))
    };
    assert_eq!(filled(true), [Json::Null, Json::Null, json!("first")]);
    assert_eq!(filled(false), [Json::Null, Json::Null, Json::Null]);
}
