//! The object's status. It is written only when it would change.

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use settle_state::Journal;
use settle_value::Value;

use super::{Reach, Visit};
use crate::controller::conventions::{RECONCILE_REQUESTED, Readiness, Reason};
use crate::controller::managed::{Managed, digest};
use crate::controller::outcome::{Attempt, Outcome};

const LONGEST_MESSAGE: usize = 4000;

/// What a pass has found out. Where it has not, the status keeps what it had.
#[derive(Default)]
pub struct Findings {
    pub external: Option<Value>,
    pub at_provider: Option<Json>,
    pub readiness: Option<Readiness>,
    pub replacement: Option<Json>,
    /// What a dry run would have done.
    pub action: Option<&'static str>,
    pub notes: Vec<String>,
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
        findings.at_provider = Some(external.map_or_else(|| json!({}), |value| reach.kind.at_provider(value)));
        findings.external = external.cloned();
    }

    pub(super) async fn report(&self, outcome: &Outcome) -> Attempt<()> {
        let view = self.handle.view();
        let status = self.status(&view, outcome);
        let (wanted, shown) = (digest(&status), digest(&view.status.open()));
        // The API server drops what its CRD does not know, and sending that again would change nothing.
        if wanted == shown || self.recall.borrow().status == Some((wanted, shown)) {
            return Ok(());
        }
        self.handle.set_status(status).await?;
        self.recall.borrow_mut().status = Some((wanted, digest(&self.handle.view().status.open())));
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
        let has_waited = view.condition("Synced").is_some_and(|synced| synced["reason"] == Reason::Waiting.name());
        let synced = has_waited.then(|| condition(&view, "Synced", true, Reason::Success.name()));
        let conditions = with_others(&view, [ready(&view, readiness)].into_iter().chain(synced).collect());
        let mut status = view.status.open().as_object().cloned().unwrap_or_default();
        if status.insert("conditions".to_owned(), json!(conditions)) != Some(json!(conditions)) {
            drop(self.handle.set_status(status.into()).await);
        }
    }

    fn status(&self, view: &Managed, outcome: &Outcome) -> Json {
        let findings = self.findings.borrow();
        let ready = match (findings.readiness, view.condition("Ready")) {
            (None, Some(before)) => before,
            (readiness, _) => ready(view, readiness.unwrap_or(Readiness::Unavailable)),
        };
        let mut synced = condition(view, "Synced", outcome.reason == Reason::Success, outcome.reason.name());
        if !outcome.message.is_empty() {
            synced["message"] = shortened(&outcome.message).into();
        }
        let at_provider = findings.at_provider.clone().unwrap_or_else(|| view.at_provider());
        let conditions = with_others(view, vec![ready, synced]);
        let mut status = json!({"conditions": conditions, "observedGeneration": view.generation});
        status["atProvider"] = if at_provider.is_null() { json!({}) } else { at_provider };
        if let Some(request) = view.annotation(RECONCILE_REQUESTED).filter(|_| !self.handle.definition.is_own()) {
            status["lastHandledReconcileAt"] = request.into();
        }
        if let Some(replacement) = &findings.replacement {
            status["replacement"] = replacement.clone();
        }
        status
    }
}

/// The conditions of other controllers stay.
fn with_others(view: &Managed, mut own: Vec<Json>) -> Vec<Json> {
    let mut all = view.status.open()["conditions"].as_array().cloned().unwrap_or_default();
    all.retain(|other| own.iter().all(|own| own["type"] != other["type"]));
    own.append(&mut all);
    own
}

fn ready(view: &Managed, readiness: Readiness) -> Json {
    condition(view, "Ready", readiness == Readiness::Available, readiness.name())
}

fn condition(view: &Managed, name: &str, holds: bool, reason: &str) -> Json {
    let status = if holds { "True" } else { "False" };
    let unchanged = view.condition(name).filter(|before| before["status"] == status);
    let since = unchanged.as_ref().and_then(|before| before["lastTransitionTime"].as_str());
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
