//! Resources with their addresses, arranged in the tree of modules.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use settle_address::{ModuleInstance, ProviderInstance};
use settle_state::ObjectAddress;

use super::members::{sparse, unless_empty};
use super::value::plain;

/// The members that say which object a description is about.
pub fn identification(address: &ObjectAddress, provider: &ProviderInstance) -> Json {
    let instance = &address.instance;
    sparse([
        ("address", Some(json!(instance.to_string()))),
        ("mode", Some(json!(instance.resource.mode.name()))),
        ("type", Some(json!(&*instance.resource.type_name))),
        ("name", Some(json!(&*instance.resource.name))),
        ("index", instance.key.to_value().as_ref().map(plain)),
        ("provider_name", Some(json!(provider.config.source.to_string()))),
    ])
}

#[derive(Default)]
pub struct ModuleTree {
    resources: Vec<Json>,
    children: BTreeMap<ModuleInstance, ModuleTree>,
}

impl ModuleTree {
    pub fn add(&mut self, module: &ModuleInstance, resource: Json) {
        let depths = 1..=module.0.len();
        depths
            .fold(self, |tree, depth| tree.children.entry(module.ancestor(depth)).or_default())
            .resources
            .push(resource);
    }

    pub fn into_json(self) -> Json {
        self.into_module(&ModuleInstance::default())
    }

    fn into_module(self, address: &ModuleInstance) -> Json {
        let children: Json = self.children.into_iter().map(|(address, child)| child.into_module(&address)).collect();
        sparse([
            ("address", unless_empty(address.to_string())),
            ("resources", unless_empty(self.resources)),
            ("child_modules", unless_empty(children)),
        ])
    }
}
