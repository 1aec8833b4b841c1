//! The engine's messages and events, in the words of a manifest.

use std::cell::Cell;

use settle_lifecycle::{Activity, Dialect, Event, Observer};
use settle_provider::ResourceType;
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::Path;
use tokio::sync::Notify;

use crate::controller::conventions::EXTERNAL_NAME;
use crate::fields;

const MOST_NAMED_FIELDS: usize = 10;

pub struct SpecDialect(pub ResourceType);

impl Dialect for SpecDialect {
    fn place(&self, diagnostic: Diagnostic, _: &ObjectAddress, path: &Path) -> Diagnostic {
        if path.is_empty() { diagnostic } else { diagnostic.about(fields::field_path(self.0.block(), path)) }
    }

    fn adoption(&self, _: &ObjectAddress, id: Option<&str>) -> String {
        adoption(id)
    }
}

pub fn adoption(id: Option<&str>) -> String {
    let id = id.map_or_else(|| "its id".to_owned(), |id| format!("{id:?}"));
    format!("to take over an existing object, set the annotation {EXTERNAL_NAME} to {id}")
}

pub fn field_paths(ty: &ResourceType, paths: &[Path]) -> Vec<String> {
    let mut fields: Vec<String> = paths.iter().map(|path| fields::field_path(ty.block(), path)).collect();
    fields.dedup();
    fields
}

pub fn listed(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMED_FIELDS) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ if names.is_empty() => "the object".to_owned(),
        _ => names.join(", "),
    }
}

/// Logs what the engine does on its own, and tells when a write has gone out.
#[derive(Default)]
pub struct Progress {
    pub has_sent_write: Cell<bool>,
    pub write_sent: Notify,
}

impl Observer for Progress {
    fn notify(&self, event: Event) {
        match event {
            Event::Started { activity: Activity::Create | Activity::Update | Activity::Delete, .. } => {
                self.has_sent_write.set(true);
                self.write_sent.notify_one();
            }
            Event::Retrying { reason, .. } => tracing::info!(reason, "trying a call again"),
            Event::Narrowed { limit, reason, .. } => tracing::info!(limit, reason, "sending fewer calls at once"),
            Event::LookingUp { reason, .. } => tracing::info!(reason, "looking for the object of a create"),
            _ => {}
        }
    }
}
