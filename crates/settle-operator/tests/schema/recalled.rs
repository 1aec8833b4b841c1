use std::collections::BTreeMap;

use serde_json::json;
use settle_operator::fields::{Recollection, recalled};
use settle_value::json::from_json;

use crate::samples::server;

#[test]
fn state_comes_from_the_status_then_the_connection_secret_then_the_spec() {
    let block = server();
    let given = json!({
        "host_name": "hidden", "size": 9, "zones": ["edited"], "token": "of the spec", "token_wo": "never kept",
        "pin": 1, "login": [{"user_name": "ann", "pass_word": "ann's"}],
    });
    let at_provider = json!({
        "id": "s-1", "size": "3", "tags": ["of another type"], "newerField": true,
        "rule": {"ruleId": "lone"}, "login": [{"userName": "ann"}], "timeOuts": {"create": "1m"},
    });
    let published = [("attribute.private_key", "only copy"), ("attribute.pin", "2")];
    let known = Recollection {
        at_provider: &at_provider,
        connection_details: &BTreeMap::from(published.map(|(key, text)| (key.to_owned(), text.into()))),
        config: &from_json(&given, block.ty()).unwrap(),
        is_shown: &|name| name != "host_name",
    };
    let expected = json!({
        "id": "s-1", "host_name": "hidden", "size": 3, "token": "of the spec", "private_key": "only copy", "pin": 2,
        "rule": [{"rule_id": "lone"}], "login": [{"user_name": "ann", "pass_word": "ann's"}],
        "time_outs": {"create": "1m"},
    });
    assert_eq!(recalled(&block, &known).without_deep_marks(), from_json(&expected, block.ty()).unwrap());
}
