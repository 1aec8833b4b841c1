//! The results of conditions.

use serde_json::{Value as Json, json};
use settle_address::{ResourceInstance, ResourcePath};
use settle_state::{CheckResult, CheckedObject};

use super::members::{merged, sparse, unless_empty};
use super::value::plain;

pub fn checks(results: &[CheckResult]) -> Json {
    let describe = |result: &CheckResult| {
        let mut objects: Vec<_> = result.objects.iter().flatten().collect();
        objects.sort_by_key(|object| &object.object_addr);
        let instances: Json = objects.into_iter().map(|object| instance(result, object)).collect();
        sparse([
            ("address", Some(block_address(result))),
            ("status", Some(json!(result.status))),
            ("instances", unless_empty(instances)),
        ])
    };
    let mut results: Vec<_> = results.iter().collect();
    results.sort_by_key(|result| &result.config_addr);
    results.into_iter().map(describe).collect()
}

fn block_address(result: &CheckResult) -> Json {
    let kind = if result.object_kind == "output" { "output_value" } else { &result.object_kind };
    let parts = match result.config_addr.parse::<ResourcePath>() {
        Ok(ResourcePath { module, resource }) if kind == "resource" => sparse([
            ("module", unless_empty(module.to_string())),
            ("mode", Some(json!(resource.mode.name()))),
            ("type", Some(json!(&*resource.type_name))),
            ("name", Some(json!(&*resource.name))),
        ]),
        _ => sparse([
            ("module", module_of(&result.config_addr)),
            ("name", result.config_addr.rsplit('.').next().map(Json::from)),
        ]),
    };
    merged(json!({ "kind": kind, "to_display": result.config_addr }), parts)
}

fn instance(result: &CheckResult, object: &CheckedObject) -> Json {
    let (module, key) = match object.object_addr.parse::<ResourceInstance>() {
        Ok(instance) if result.object_kind == "resource" => {
            (unless_empty(instance.module.to_string()), instance.key.to_value())
        }
        _ => (module_of(&object.object_addr), None),
    };
    let address = [
        ("to_display", Some(json!(object.object_addr))),
        ("module", module),
        ("instance_key", key.as_ref().map(plain)),
    ];
    let problems: Json = object.failure_messages.iter().map(|message| json!({ "message": message })).collect();
    sparse([
        ("address", Some(sparse(address))),
        ("status", Some(json!(object.status))),
        ("problems", unless_empty(problems)),
    ])
}

/// What comes before the kind and the name in an address such as `module.net.output.id`.
fn module_of(address: &str) -> Option<Json> {
    address.rsplitn(3, '.').nth(2).map(Json::from)
}
