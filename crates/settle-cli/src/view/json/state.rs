//! A state, as `show -json` and `output -json` give it.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use settle_engine::Catalog;
use settle_state::{State, StoredOutput};
use settle_syntax::{Diagnostic, LANGUAGE_VERSION};
use settle_value::Str;
use settle_value::json::type_to_json;

use super::checks::checks;
use super::members::{merged, sparse, unless_empty};
use super::modules::{ModuleTree, identification};
use super::value::{plain, sensitive_mask};
use crate::view::state::decode;

pub fn state(state: &State, catalog: &Catalog) -> Result<Json, Diagnostic> {
    let mut tree = ModuleTree::default();
    for (address, stored) in &state.objects {
        let (_, value) = decode(address, stored, catalog)?;
        let identity = stored.identity.as_ref();
        let content = sparse([
            ("schema_version", Some(json!(stored.schema_version))),
            ("values", Some(plain(&value))),
            ("sensitive_values", Some(sensitive_mask(&value))),
            ("depends_on", unless_empty(stored.dependencies.iter().map(ToString::to_string).collect::<Json>())),
            ("tainted", stored.tainted.then_some(json!(true))),
            ("deposed_key", address.deposed.as_deref().map(Json::from)),
            ("identity", identity.and_then(|identity| serde_json::from_str(&identity.json).ok())),
            ("identity_schema_version", identity.map(|identity| json!(identity.schema_version))),
        ]);
        tree.add(&address.instance.module, merged(identification(address, &stored.provider), content));
    }
    let has_content = !state.objects.is_empty() || !state.outputs.is_empty();
    let values = sparse([("outputs", unless_empty(outputs(&state.outputs))), ("root_module", Some(tree.into_json()))]);
    Ok(sparse([
        ("format_version", Some(json!("1.0"))),
        ("terraform_version", has_content.then(|| json!(LANGUAGE_VERSION))),
        ("values", has_content.then_some(values)),
        ("checks", unless_empty(checks(&state.checks))),
    ]))
}

pub fn outputs(outputs: &BTreeMap<Str, StoredOutput>) -> Json {
    let describe = |StoredOutput { value, sensitive }: &StoredOutput| json!({ "sensitive": sensitive, "type": type_to_json(&value.ty()), "value": plain(value) });
    outputs.iter().map(|(name, output)| (&**name, describe(output))).collect()
}
