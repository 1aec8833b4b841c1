//! Invocations of actions in Terraform's forms: within a plan, and as messages.

use serde_json::{Value as Json, json};
use settle_address::{ResourceInstance, Trigger};
use settle_engine::{Invocation, InvocationStage};

use super::members::merged;
use super::stream::{address, resource};
use super::value::{plain, sensitive_mask, unknown_mask};
use crate::message::Message;

pub fn listed(Invocation { action, provider, trigger, config }: &Invocation) -> Json {
    let cause = match trigger {
        None => json!({ "invoke_action_trigger": {} }),
        Some(Trigger { resource, moment, block, position }) => json!({ "lifecycle_action_trigger": {
            "triggering_resource_address": resource.to_string(),
            "action_trigger_event": moment,
            "action_trigger_block_index": block,
            "actions_list_index": position,
        }}),
    };
    let invocation = json!({
        "address": action.to_string(),
        "type": &*action.resource.type_name,
        "name": &*action.resource.name,
        "config_values": plain(config),
        "config_sensitive": sensitive_mask(config),
        "config_unknown": unknown_mask(config),
        "provider_name": provider.config.source.to_string(),
    });
    merged(invocation, cause)
}

pub fn planned(Invocation { action, trigger, .. }: &Invocation) -> Message {
    let cause = match trigger {
        None => json!({ "action_trigger": {} }),
        Some(Trigger { resource: instance, moment, block, position }) => json!({ "lifecycle_trigger": {
            "triggering_resource": resource(instance),
            "triggering_event": moment,
            "action_trigger_block_index": block,
            "actions_list_index": position,
        }}),
    };
    let invocation = merged(json!({ "action_addr": address(action, "action") }), cause);
    Message::new("planned_action_invocation", format!("{action}: Plan to invoke")).with("invocation", invocation)
}

pub fn hook(action: &ResourceInstance, trigger: Option<&Trigger>, stage: &InvocationStage, text: String) -> Message {
    let (kind, details) = match stage {
        InvocationStage::Started => ("action_start", json!({})),
        InvocationStage::Progress(message) => ("action_progress", json!({ "message": message })),
        InvocationStage::Complete => ("action_complete", json!({})),
        InvocationStage::Failed(error) => ("action_errored", json!({ "error": error })),
    };
    let cause = match trigger {
        None => json!({ "invoke": {} }),
        Some(Trigger { resource: instance, moment, block, position }) => json!({ "lifecycle": {
            "resource": resource(instance),
            "trigger_event": moment,
            "trigger_index": block,
            "actions_index": position,
        }}),
    };
    Message::new(kind, text)
        .with("hook", merged(merged(json!({ "action": address(action, "action") }), details), cause))
}
