//! Decides what an object that is wanted needs, and whether that is allowed.

use std::sync::Arc;

use serde_json::json;
use settle_lifecycle::Decision;
use settle_lifecycle::single::{Proposal, Survivor};
use settle_provider::Object;
use sha2::{Digest, Sha256};

use super::keep::Drafting;
use super::speech::{field_paths, listed};
use super::{Reach, Visit};
use crate::controller::conventions::{APPROVE_REPLACEMENT, EXTERNAL_NAME, RETRY, Reason};
use crate::controller::dossier::Dossier;
use crate::controller::journal::ClusterJournal;
use crate::controller::managed::Policies;
use crate::controller::outcome::{Attempt, Outcome};
use crate::controller::request::Effort;

impl Visit<'_> {
    pub(super) async fn converge(&self, journal: &ClusterJournal<'_>, policies: Policies) -> Attempt<()> {
        let mut reach = self.reach(journal, policies).await?;
        self.heed_retry(journal.dossier);
        let current = self.observe(&reach).await?;
        let result = self.fulfil(&mut reach, current).await;
        result.and(self.write_connection_secret(reach.kind).await)
    }

    /// A person's word that the cause is mended: holds, the breaker, the budget and a taint are forgotten.
    pub(super) fn heed_retry(&self, dossier: &Dossier) {
        let (view, mut memory) = (self.handle.view(), dossier.memory.borrow_mut());
        let Some(retry) = view.annotation(RETRY).filter(|retry| Some(*retry) != memory.retry.as_deref()) else {
            return;
        };
        (memory.retry, memory.history, memory.failed_write) = (Some(retry.to_owned()), Default::default(), None);
        let mut state = dossier.state.borrow_mut();
        state.notes.differences.clear();
        memory.keeping.iter_mut().filter_map(|it| it.at_rest.as_mut()).for_each(|rest| rest.stated.clear());
        state.objects.values_mut().for_each(|object| Arc::make_mut(object).tainted = false);
    }

    async fn fulfil(&self, reach: &mut Reach<'_>, current: Option<Object>) -> Attempt<()> {
        let (policies, exists) = (reach.policies, current.is_some());
        if !exists && !policies.create {
            self.resolve_doubt(reach, None).await?;
            return Err(Outcome::error(format!(
                "the external object does not exist, and spec.managementPolicies has no Create; name an existing one \
                 in the annotation {EXTERNAL_NAME}"
            )));
        }
        if let Some(current) = current.as_ref().filter(|_| !policies.update) {
            if reach.journal.dossier.state.borrow().objects.values().any(|stored| stored.tainted) {
                let advice = format!("to keep it all the same, change the annotation {RETRY}");
                return Err(Outcome::error(format!("its create failed half-way; {advice}")));
            }
            return reach
                .kind
                .check_region(&current.value, self.handle.view().region().as_deref())
                .map_err(Outcome::error);
        }
        if !exists && reach.journal.doubt().is_none() && !self.generate_secrets(reach.kind).await? {
            return Ok(());
        }
        let proposal = match self.propose(reach, current).await {
            Ok(proposal) => proposal,
            Err(outcome) => return self.resolve_doubt(reach, None).await.and(Err(outcome)),
        };
        self.resolve_doubt(reach, Some(&proposal)).await?;
        self.check_rivals(reach, &proposal).await?;
        self.check_removal(reach, &proposal).await?;
        if let Some(hold) = &proposal.hold {
            return self.judge_survivor(reach, hold);
        }
        match proposal.decision {
            Decision::Keep => {
                reach.journal.dossier.state.borrow_mut().notes.differences.clear();
                reach.journal.dossier.memory.borrow_mut().failed_write = None;
                return Ok(());
            }
            Decision::Replace(_) => self.check_approval(reach, &proposal)?,
            _ => {}
        }
        Box::pin(self.write(reach, &proposal)).await
    }

    pub(super) async fn propose(&self, reach: &mut Reach<'_>, current: Option<Object>) -> Attempt<Proposal> {
        let (journal, kind, policies) = (reach.journal, reach.kind, reach.policies);
        self.heed_removal(journal.dossier);
        let existing = current.as_ref().map(|current| &current.value);
        let request = self.context.request(kind, &self.handle.view(), journal.dossier, existing, Effort::Whole).await?;
        reach.instance.has_fresh_dependency = request.has_fresh_dependency;
        let drafting = Drafting { kind, instance: &reach.instance, journal, dossier: journal.dossier, policies };
        let proposal;
        (proposal, reach.outlines) = Box::pin(drafting.propose(request, current)).await?;
        Ok(proposal)
    }

    /// A token is good for one spec, one external object and the attributes that were shown.
    fn check_approval(&self, reach: &Reach<'_>, proposal: &Proposal) -> Attempt<()> {
        let (view, attributes) = (self.handle.view(), field_paths(reach.kind, &proposal.paths));
        let incarnation = reach.journal.dossier.memory.borrow().incarnation;
        let token = Sha256::digest(json!([view.uid, view.generation, incarnation, attributes]).to_string());
        // The letter keeps YAML from taking it for a number.
        let token = format!("r{token:.12x}");
        let is_allowed = reach.policies.create && reach.policies.delete;
        if is_allowed && view.annotation(APPROVE_REPLACEMENT) == Some(&token) {
            return Ok(());
        }
        let cause = match attributes.is_empty() {
            true => format!("its create failed half-way (to keep it all the same, change the annotation {RETRY})"),
            false => format!("{} cannot change in place", listed(&attributes)),
        };
        let advice = match is_allowed {
            true => format!("To delete it and create another, set the annotation {APPROVE_REPLACEMENT} to {token}"),
            false => "Its managementPolicies or its deletionPolicy forbid that".to_owned(),
        };
        let failure = self.last_failure(reach.journal.dossier).filter(|_| attributes.is_empty());
        let failure = failure.map(|failure| format!(". The error was: {failure}")).unwrap_or_default();
        self.findings.borrow_mut().replacement = Some(json!({"token": token, "attributes": attributes}));
        let message = format!("the external object has to be replaced: {cause}. {advice}{failure}");
        Err(Outcome::new(Reason::ReplacementRequired, message))
    }

    pub(super) fn judge_survivor(&self, reach: &Reach<'_>, survivor: &Survivor) -> Attempt<()> {
        let (fields, values) = (listed(&field_paths(reach.kind, &survivor.paths)), &survivor.values);
        match survivor.difference.held {
            true if survivor.is_accepted => Ok(()),
            true => Err(Outcome::new(
                Reason::Held,
                format!(
                    "writing does not change {fields}: the API or the provider returns something other than it is \
                     given. Give the returned value, or move the field to spec.initProvider. To write once more, \
                     change the annotation {RETRY}\n{values}"
                ),
            )),
            false => Err(Outcome::new(
                Reason::Pending,
                format!("{fields} did not keep the value that was written, and will be written again\n{values}"),
            )),
        }
    }
}
