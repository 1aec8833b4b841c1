//! The object's status. It is written only when it would change.

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use settle_state::Journal;
use settle_value::Value;

use super::{Reach, Visit};
use crate::controller::conventions::{Readiness, Reason};
use crate::controller::managed::{Managed, digest};
use crate::controller::outcome::{Attempt, Outcome};
use crate::fields;

const LONGEST_MESSAGE: usize = 4000;

/// What a pass has found out. Where it has not, the status keeps what it had.
#[derive(Default)]
pub struct Findings {
    /// The external object, or `Some(None)` if there is none.
    pub external: Option<Option<Value>>,
    pub readiness: Option<Readiness>,
    pub replacement: Option<Json>,
}

impl Visit<'_> {
    pub(super) fn note_presence(&self, reach: &Reach<'_>, external: Option<&Value>) {
        let is_tainted = reach.journal.state().objects.values().any(|stored| stored.tainted);
        let mut findings = self.findings.borrow_mut();
        findings.readiness = Some(match external {
            Some(_) if !is_tainted => Readiness::Available,
            None if self.handle.view().is_deleted => Readiness::Deleting,
            None if reach.policies.create => Readiness::Creating,
            _ => Readiness::Unavailable,
        });
        findings.external = Some(external.cloned());
    }

    pub(super) async fn report(&self, outcome: &Outcome) -> Attempt<()> {
        let view = self.handle.view();
        let status = self.status(&view, outcome);
        let (wanted, shown) = (digest(&status), digest(&view.status));
        // The API server drops what its CRD does not know, and sending that again would change nothing.
        if wanted == shown || self.recall.borrow().status == Some((wanted, shown)) {
            return Ok(());
        }
        self.handle.set_status(status).await?;
        self.recall.borrow_mut().status = Some((wanted, digest(&self.handle.view().status)));
        let is_news = view.condition("Synced").is_none_or(|synced| synced["reason"] != outcome.reason.name());
        match outcome.reason {
            Reason::Success => {}
            _ if !is_news => {}
            Reason::Paused | Reason::Waiting => self.event(outcome.reason.name(), &outcome.message).await,
            _ => self.warn(outcome.reason.name(), &outcome.message).await,
        }
        Ok(())
    }

    /// Shows a slow create or deletion. The result's report follows, so a failure here is of no account.
    pub(super) async fn report_meanwhile(&self, readiness: Readiness) {
        let view = self.handle.view();
        let conditions: Vec<Json> =
            [ready(&view, readiness)].into_iter().chain(view.condition("Synced").cloned()).collect();
        let mut status = view.status.as_object().cloned().unwrap_or_default();
        if status.insert("conditions".to_owned(), json!(conditions)) != Some(json!(conditions)) {
            drop(self.handle.set_status(status.into()).await);
        }
    }

    fn status(&self, view: &Managed, outcome: &Outcome) -> Json {
        let findings = self.findings.borrow();
        let ready = match (findings.readiness, view.condition("Ready")) {
            (None, Some(before)) => before.clone(),
            (readiness, _) => ready(view, readiness.unwrap_or(Readiness::Unavailable)),
        };
        let mut synced = condition(view, "Synced", outcome.reason == Reason::Success, outcome.reason.name());
        if !outcome.message.is_empty() {
            synced["message"] = shortened(&outcome.message).into();
        }
        let at_provider = match &findings.external {
            Some(external) => external.as_ref().map(|value| fields::observed(self.handle.kind.ty.block(), value)),
            None => view.status.get("atProvider").cloned(),
        };
        let mut status = json!({"conditions": [ready, synced], "observedGeneration": view.generation});
        status["atProvider"] = at_provider.unwrap_or_else(|| json!({}));
        if let Some(replacement) = &findings.replacement {
            status["replacement"] = replacement.clone();
        }
        status
    }
}

fn ready(view: &Managed, readiness: Readiness) -> Json {
    condition(view, "Ready", readiness == Readiness::Available, readiness.name())
}

fn condition(view: &Managed, name: &str, holds: bool, reason: &str) -> Json {
    let status = if holds { "True" } else { "False" };
    let unchanged = view.condition(name).filter(|before| before["status"] == status);
    let since = unchanged.and_then(|before| before["lastTransitionTime"].as_str());
    let since = since.map_or_else(|| format!("{:.0}", Timestamp::now()), str::to_owned);
    json!({
        "type": name,
        "status": status,
        "reason": reason,
        "lastTransitionTime": since,
        "observedGeneration": view.generation,
    })
}

pub fn shortened(message: &str) -> String {
    message[..message.floor_char_boundary(LONGEST_MESSAGE)].to_owned()
}
