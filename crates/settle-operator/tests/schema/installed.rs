//! Crossplane's CRDs, bound to types.

use serde_json::{Value as Json, json};
use settle_converge::Settings;
use settle_operator::{Check, Verdict};
use settle_provider::Block;
use settle_syntax::SourceFile;

use crate::samples::{body, text, whole_provider};

fn with(arguments: &str) -> Block {
    body(arguments.split(' ').map(|name| (name, text())), [])
}

fn verdict(settings: &str, group: &str, kind: &str, fields: &str, given: &Json) -> Verdict {
    let types = [
        ("acme_net_resource_policy", with("resource_arn policy")),
        ("acme_net_subnet_group", with("name subnet_ids")),
        ("acme_net_peer_link_option", with("link_id speed")),
        ("acme_net_left_gate_way", with("width")),
        ("acme_net_rite_gate_way", with("width")),
        ("acme_disk_volume", with("size zone")),
        ("acme_postgres_flexible_server", with("sku zone version storage")),
    ];
    let settings = Settings::with_file(&SourceFile::new("settle.hcl", settings)).unwrap();
    let mut check = Check::new(whole_provider("acme/acme", &types), settings);
    let object = |properties: Json| json!({"type": "object", "properties": properties});
    let fields = object(fields.split(' ').map(|name| (name, json!({"type": "string"}))).collect());
    let schema = object(json!({"spec": object(json!({"forProvider": fields}))}));
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let group = format!("{group}.acme.upbound.io");
    let spec =
        json!({"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": "x"}, "versions": [version]});
    check.add("a", json!({"apiVersion": format!("{group}/v1"), "kind": kind, "spec": {"forProvider": given}}));
    check.add("b", json!({"kind": "CustomResourceDefinition", "metadata": {}, "spec": spec}));
    check.verdicts().next().unwrap()
}

fn type_of(group: &str, kind: &str, fields: &str) -> Option<String> {
    verdict("", group, kind, fields, &json!({})).r#type
}

#[test]
fn names_and_fields_both_have_to_agree() {
    assert_eq!(type_of("net", "SubnetGroup", "subnetIds").as_deref(), Some("acme_net_subnet_group"));
    assert_eq!(type_of("net", "LinkOption", "linkId speed").as_deref(), Some("acme_net_peer_link_option"));
    let server = type_of("dbforpostgres", "FlexibleServer", "sku zone version storage");
    assert_eq!(server.as_deref(), Some("acme_postgres_flexible_server"));

    assert_eq!(type_of("net", "SubnetGroup", "colour shape"), None);
    // This version lacks the type, and another service has its twin.
    assert_eq!(type_of("disk", "ResourcePolicy", "resourceArn policy"), None);
    assert_eq!(type_of("net", "AccessRule", "resourceArn policy"), None);
}

#[test]
fn tie_is_left_to_a_kind_block() {
    let problem = verdict("", "net", "Gate", "width", &json!({})).problem.unwrap();
    assert!(["acme_net_left_gate_way", "acme_net_rite_gate_way", "crd_kind"].iter().all(|it| problem.contains(it)));
    let pinned = verdict(r#"kind "acme_net_left_gate_way" { crd_kind = "Gate" }"#, "net", "Gate", "width", &json!({}));
    assert_eq!((pinned.r#type.as_deref(), pinned.problem), (Some("acme_net_left_gate_way"), None));
}

#[test]
fn field_that_the_provider_lacks_needs_a_meaning() {
    let problem = |settings| verdict(settings, "disk", "Volume", "zone sizeGb", &json!({"sizeGb": "1"})).problem;
    assert!(problem("").unwrap().starts_with("`spec.forProvider.sizeGb` is not an argument of `acme_disk_volume`"));
    assert_eq!(problem(r#"kind "acme_disk_volume" { fields = { size_gb = "size" } }"#), None);
    assert_eq!(problem(r#"kind "acme_disk_volume" { fields = { size_gb = null } }"#), None);
}
