//! What work is waiting on, for the `-json` stream.

use serde_json::{Value as Json, json};
use settle_backend::BackendWait;
use settle_lifecycle::{Cause, Obstacle, Wait, Waiter};
use settle_provider::{Attribution, Deed, Logged};

use super::members::{merged, sparse, unless_empty};
use super::stream::resource;
use crate::message::Message;

const KIND: &str = "settle_waiting";

pub fn message(wait: &Wait, text: String) -> Message {
    let waiter = match &wait.waiter {
        Waiter::Object(address) => json!({ "resource": resource(&address.instance), "others": wait.others }),
        Waiter::Provider(address) => json!({ "provider": address.to_string() }),
    };
    let details = json!({ "elapsed_seconds": wait.elapsed.as_secs(), "waiting_on": cause(&wait.cause) });
    Message::new(KIND, text).with("hook", merged(waiter, details))
}

pub fn backend_message(wait: &BackendWait, text: &str) -> Message {
    let cause = json!({ "kind": "backend", "description": wait.to_string() });
    Message::new(KIND, text).with("hook", json!({ "elapsed_seconds": wait.elapsed.as_secs(), "waiting_on": cause }))
}

pub fn cause(cause: &Cause) -> Json {
    let (kind, details) = match cause {
        Cause::Gate(obstacle) => ("gate", json!({ "limit": limit(obstacle) })),
        Cause::Deletion | Cause::Creation => ("same_name", json!({})),
        Cause::Retry { attempt, reason, remaining } => {
            ("retry", json!({ "attempt": attempt, "reason": reason, "wait_seconds": remaining.as_secs_f64() }))
        }
        Cause::LookUp => ("lookup", json!({})),
        Cause::Start => ("provider", json!({})),
        Cause::Provider(logged) => ("provider", sparse([("request", logged.as_ref().and_then(request))])),
    };
    merged(json!({ "kind": kind, "description": cause.to_string() }), details)
}

fn limit(obstacle: &Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Usual => "usual",
        Obstacle::Parallelism(_) => "parallelism",
        Obstacle::Narrowed { .. } => "narrowed",
        Obstacle::Concurrency { .. } => "concurrency",
        Obstacle::Rate { .. } => "rate",
        Obstacle::Pause { .. } => "pause",
        Obstacle::MustBeAlone | Obstacle::AnotherIsAlone => "alone",
    }
}

fn request(logged: &Logged) -> Option<Json> {
    let Deed::Request(request) = &logged.deed else { return None };
    let about = match logged.attribution {
        Attribution::Call => "call",
        Attribution::Type => "type",
        Attribution::Provider => "provider",
    };
    Some(sparse([
        ("method", Some(json!(request.method))),
        ("host", unless_empty(&*request.host)),
        ("path", unless_empty(&*request.path)),
        ("operation", unless_empty(&*request.operation)),
        ("status", logged.status.map(|status| json!(status))),
        ("times", Some(json!(logged.times))),
        ("age_seconds", Some(json!(logged.age.as_secs()))),
        ("about", Some(json!(about))),
    ]))
}
