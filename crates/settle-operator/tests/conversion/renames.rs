use serde_json::{Value as Json, json};

use crate::samples::{Crd, annotation, unconverted};

fn databases() -> Crd {
    let new = json!({"dbName": "string"});
    Crd::named("instances.rds.aws.upbound.io", &[json!({"name": "string", "dbName": "string"}), new.clone(), new])
}

#[test]
fn a_field_reads_back_under_the_name_that_it_was_written_with() {
    let crd = databases();
    let stored = crd.check(1, json!({"name": "shop"}), 3, json!({"dbName": "shop"}));
    assert_eq!(unconverted(&stored), Json::Null);
    assert_eq!(annotation(&stored, "settle/renamed"), json!({"spec.forProvider.name": "spec.forProvider.dbName"}));
    assert_eq!(crd.convert(&crd.convert(&stored, 2), 3), stored);
    let stored = crd.check(1, json!({"dbName": "shop"}), 3, json!({"dbName": "shop"}));
    assert_eq!(stored["metadata"], json!({"name": "one"}));
}

#[test]
fn both_names_must_agree() {
    let crd = databases();
    assert_eq!(unconverted(&crd.convert(&crd.object(1, json!({"name": "a", "dbName": "a"})), 3)), Json::Null);
    let stored = crd.check(1, json!({"name": "a", "dbName": "b"}), 3, json!({"dbName": "b"}));
    assert_eq!(unconverted(&stored), json!({"spec.forProvider.name": "a"}));
}

#[test]
fn a_status_shows_both_names() {
    let crd = databases();
    let mut stored = crd.object(3, json!({}));
    stored["status"] = json!({"atProvider": {"dbName": "shop"}});
    let old = crd.convert(&stored, 1);
    assert_eq!(old["status"]["atProvider"], json!({"name": "shop", "dbName": "shop"}));
    assert_eq!(crd.convert(&old, 3), stored);
}

#[test]
fn a_field_may_take_the_name_of_a_block_that_was_dissolved() {
    let old = json!({
        "clusterMode": [{"numNodeGroups": "number"}], "clusterOperationMode": "string", "numNodeGroups": "number",
    });
    let new = json!({"clusterMode": "string", "numNodeGroups": "number"});
    let crd = Crd::named("replicationgroups.elasticache.aws.upbound.io", &[old, new]);
    let old = json!({"clusterMode": [{"numNodeGroups": 2}], "clusterOperationMode": "enabled"});
    let new = json!({"clusterMode": "enabled", "numNodeGroups": 2});
    assert_eq!(unconverted(&crd.check(1, old, 2, new.clone())), Json::Null);
    crd.check(2, new.clone(), 1, json!({"clusterOperationMode": "enabled", "numNodeGroups": 2}));
    assert_eq!(crd.convert(&crd.object(1, json!({"clusterMode": [{}]})), 2), crd.object(2, json!({})));

    let mut stored = crd.object(2, json!({}));
    stored["status"] = json!({"atProvider": new});
    assert_eq!(crd.convert(&crd.convert(&stored, 1), 2), stored);
}

#[test]
fn a_field_may_move_into_blocks() {
    let old = json!({"ebsVolumeSize": "number", "storageInfo": [{"ebsStorageInfo": [{"volumeSize": "number"}]}]});
    let new = json!({"storageInfo": {"ebsStorageInfo": {"volumeSize": "number"}}});
    let versions = [json!({"brokerNodeGroupInfo": [old]}), json!({"brokerNodeGroupInfo": new})];
    Crd::named("clusters.kafka.aws.upbound.io", &versions).check(
        1,
        json!({"brokerNodeGroupInfo": [{"ebsVolumeSize": 9}]}),
        2,
        json!({"brokerNodeGroupInfo": {"storageInfo": {"ebsStorageInfo": {"volumeSize": 9}}}}),
    );
}

#[test]
fn maps_of_text_may_become_blocks() {
    let tag = json!([{"key": "string", "propagateAtLaunch": "boolean"}]);
    let versions = [json!({"tags": [{"*": "string"}], "tag": tag}), json!({"tag": tag})];
    let crd = Crd::named("autoscalinggroups.autoscaling.aws.upbound.io", &versions);
    let old = json!({"tags": [{"key": "team", "propagate_at_launch": "true"}]});
    crd.check(1, old, 2, json!({"tag": [{"key": "team", "propagateAtLaunch": true}]}));
    assert_ne!(unconverted(&crd.check(1, json!({"tags": [{"team": "a"}]}), 2, json!({}))), Json::Null);
}
