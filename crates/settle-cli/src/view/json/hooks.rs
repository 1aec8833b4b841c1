//! The engine's events as messages of the `-json` stream. Those that only settle has start with `settle_`.

use std::time::Duration;

use serde_json::{Value as Json, json};
use settle_engine::{Activity, Event};
use settle_lifecycle::Cause;
use settle_state::ObjectAddress;

use super::members::{merged, sparse};
use super::stream::resource;
use super::{actions, waiting};
use crate::message::Message;

/// `elapsed` is how long the object's operation has run.
pub fn message(event: &Event, elapsed: Duration, text: String) -> Option<Message> {
    let (kind, address, details) = match event {
        Event::ApplyStarted { .. } | Event::Error(_) => return None,
        Event::Started { address, activity, id } => {
            (kinds(*activity)[0], address, merged(action(*activity), identifier(id.as_deref())))
        }
        Event::Finished { address, activity, id, elapsed } => {
            (kinds(*activity)[1], address, merged(timed(*activity, *elapsed), identifier(id.as_deref())))
        }
        Event::Failed { address, activity } => (kinds(*activity)[2], address, timed(*activity, elapsed)),
        Event::Provisioning { address, kind, .. } => ("provision_start", address, provisioner(kind)),
        Event::ProvisionerOutput { address, kind, line } => {
            ("provision_progress", address, merged(provisioner(kind), json!({ "output": line })))
        }
        Event::Retrying { address, reason, wait } => {
            ("settle_retry", address, json!({ "reason": reason, "wait_seconds": wait.map(|it| it.as_secs_f64()) }))
        }
        Event::LookingUp { address, reason } => ("settle_lookup", address, json!({ "reason": reason })),
        Event::Adopted { address, id } => ("settle_adopted", address, identifier(Some(id))),
        Event::Narrowed { provider, limit, reason } => {
            let details = json!({ "provider": provider, "limit": limit, "reason": reason });
            return Some(Message::new("settle_narrowed", text).with("hook", details));
        }
        Event::Invocation { action, trigger, stage } => {
            return Some(actions::hook(action, trigger.as_ref(), stage, text));
        }
        Event::Verifying { objects } => {
            return Some(Message::new("settle_verify", text).with("hook", json!({ "objects": objects })));
        }
    };
    Some(hook(kind, address, details, text))
}

pub fn reminder(
    address: &ObjectAddress,
    activity: Activity,
    elapsed: Duration,
    cause: Option<&Cause>,
    text: String,
) -> Message {
    let kind = if kinds(activity)[0] == "apply_start" { "apply_progress" } else { "settle_progress" };
    hook(kind, address, merged(timed(activity, elapsed), sparse([("waiting_on", cause.map(waiting::cause))])), text)
}

/// The engine does not announce that a provisioner has ended, but the object's next event shows it.
pub fn end_of_provisioner(name: &str, next: &Event) -> Option<Message> {
    let (kind, word, address) = match next {
        Event::Provisioning { address, .. } | Event::Finished { address, .. } => {
            ("provision_complete", "complete", address)
        }
        // A deletion comes after its provisioners, so there the failure may be either's.
        Event::Failed { address, activity: Activity::Create } => ("provision_errored", "errored", address),
        _ => return None,
    };
    Some(hook(kind, address, provisioner(name), format!("{address}: ({name}) Provisioning {word}")))
}

fn hook(kind: &'static str, address: &ObjectAddress, details: Json, text: String) -> Message {
    Message::new(kind, text).with("hook", merged(json!({ "resource": resource(&address.instance) }), details))
}

/// The types of the messages for its start, its end and its failure.
fn kinds(activity: Activity) -> [&'static str; 3] {
    match activity {
        Activity::Create | Activity::Update | Activity::Delete | Activity::Read => {
            ["apply_start", "apply_complete", "apply_errored"]
        }
        Activity::Refresh => ["refresh_start", "refresh_complete", "settle_errored"],
        Activity::Open | Activity::Close => ["ephemeral_action_started", "ephemeral_action_complete", "settle_errored"],
        Activity::Import | Activity::Forget => ["settle_start", "settle_complete", "settle_errored"],
    }
}

fn action(activity: Activity) -> Json {
    let name = match activity {
        Activity::Refresh => return json!({}),
        Activity::Read => "read",
        Activity::Import => "import",
        Activity::Open => "open",
        Activity::Close => "close",
        Activity::Create => "create",
        Activity::Update => "update",
        Activity::Delete => "delete",
        Activity::Forget => "remove",
    };
    json!({ "action": name })
}

fn timed(activity: Activity, elapsed: Duration) -> Json {
    merged(action(activity), json!({ "elapsed_seconds": elapsed.as_secs() }))
}

/// Splits a label such as `id=vpc-1234`.
fn identifier(label: Option<&str>) -> Json {
    let parts = label.map(|label| label.split_once('=').unwrap_or(("id", label)));
    sparse([("id_key", parts.map(|(key, _)| json!(key))), ("id_value", parts.map(|(_, value)| json!(value)))])
}

fn provisioner(name: &str) -> Json {
    json!({ "provisioner": name })
}
