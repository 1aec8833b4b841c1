//! The engine's messages and events, in the words of a manifest.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;

use settle_lifecycle::{Activity, Cause, Dialect, Event, Observer, Wait, Waits};
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::Path;
use tokio::sync::Notify;

use crate::controller::conventions::EXTERNAL_NAME;
use crate::installed::Binding;

const MOST_NAMED_FIELDS: usize = 10;

pub struct SpecDialect(pub Rc<Binding>);

/// For a call that no field of a spec has a part in.
pub struct Unplaced;

impl Dialect for SpecDialect {
    fn place(&self, diagnostic: Diagnostic, _: &ObjectAddress, path: &Path) -> Diagnostic {
        if path.is_empty() { diagnostic } else { diagnostic.about(self.0.field_path(path)) }
    }

    fn adoption(&self, _: &ObjectAddress, id: Option<&str>) -> String {
        adoption(id)
    }
}

impl Dialect for Unplaced {
    fn place(&self, diagnostic: Diagnostic, _: &ObjectAddress, _: &Path) -> Diagnostic {
        diagnostic
    }

    fn adoption(&self, _: &ObjectAddress, id: Option<&str>) -> String {
        adoption(id)
    }
}

pub fn adoption(id: Option<&str>) -> String {
    let id = id.map_or_else(|| "its id".to_owned(), |id| format!("{id:?}"));
    format!("to take over an existing object, set the annotation {EXTERNAL_NAME} to {id}")
}

pub fn field_paths(kind: &Binding, paths: &[Path]) -> Vec<String> {
    let mut fields: Vec<String> = paths.iter().map(|path| kind.field_path(path)).collect();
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
    waits: RefCell<Waits>,
}

impl Progress {
    pub async fn logging_waits<T>(&self, work: Pin<Box<impl Future<Output = T>>>) -> T {
        let log = |Wait { cause, elapsed, .. }| match cause {
            // Each object has a pass of its own, so a long queue would fill the log.
            Cause::Gate(_) => tracing::debug!(%cause, seconds = elapsed.as_secs(), "a call takes long"),
            _ => tracing::info!(%cause, seconds = elapsed.as_secs(), "a call takes long"),
        };
        tokio::select! {
            biased;
            result = work => result,
            never = Waits::keep_reporting(&self.waits, log) => match never {},
        }
    }
}

impl Observer for Progress {
    fn watch(&self, waits: Waits) {
        self.waits.replace(waits);
    }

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
