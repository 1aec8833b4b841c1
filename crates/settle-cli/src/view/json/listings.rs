//! The messages of `state` and `workspace` that hold more than their text.

use serde_json::json;
use settle_address::{ProviderSource, ResourceInstance};

use crate::message::Message;

pub fn address(instance: &ResourceInstance) -> Message {
    Message::new("resource_address", instance.to_string())
}

pub fn workspaces(names: &[String], selected: &str) -> Message {
    Message::new("workspace_list", format!("Workspaces: {}", names.join(", ")))
        .with("workspaces", json!(names))
        .with("current_workspace", json!(selected))
}

pub fn provider_replacement(from: &ProviderSource, to: &ProviderSource, resources: &[String]) -> Message {
    Message::new("replace_provider", format!("Resources that go from {from} to {to}: {}", resources.len()))
        .with("resources", json!(resources))
        .with("from", json!(from.to_string()))
        .with("to", json!(to.to_string()))
}
