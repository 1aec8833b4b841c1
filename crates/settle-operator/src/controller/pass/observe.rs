//! Finds out what exists: reads the stored object, adopts a named one, and looks into a doubt.

use settle_lifecycle::Presence;
use settle_lifecycle::single::Proposal;
use settle_provider::Object;

use super::search::Lead;
use super::speech::adoption;
use super::{Reach, Visit};
use crate::controller::conventions::{CREATE_PENDING, EXTERNAL_NAME, Reason};
use crate::controller::dossier::Dossier;
use crate::controller::journal::PLACEHOLDER_ID;
use crate::controller::outcome::{Attempt, Outcome};

impl Visit<'_> {
    /// The external object as it is now, if there is one.
    pub(super) async fn observe(&self, reach: &Reach<'_>) -> Attempt<Option<Object>> {
        self.check_account(reach)?;
        let (Reach { journal, kind, policies, .. }, view) = (reach, self.handle.view());
        let had_object = journal.dossier.has_object();
        let (is_latest, is_given) = {
            let (memory, name) = (journal.dossier.memory.borrow(), view.annotation(EXTERNAL_NAME));
            (name == memory.external_name.as_deref(), name == memory.given_name.as_deref())
        };
        // Crossplane takes over whatever has the object's name. Of settle's own kinds, only one that reads does.
        let adopts_namesake = kind.name_argument.is_some() && (!kind.definition.is_own() || policies.only_observes());
        let current = match view.annotation(EXTERNAL_NAME) {
            Some(name) if !is_latest && !is_given && had_object => {
                Some(Box::pin(self.adopt(reach, name, Lead::Name)).await?.ok_or_else(|| {
                    Outcome::error(format!(
                        "the annotation {EXTERNAL_NAME} was changed to {name:?}, which names no object; remove it to \
                         keep the object that is managed"
                    ))
                })?)
            }
            Some(name) if !is_latest && !is_given => Box::pin(self.adopt(reach, name, Lead::Everything)).await?,
            // The object of that name was seen to go. Many importers call a missing object an error.
            Some(name) if !had_object && (!view.is_deleted || journal.doubt().is_some()) => {
                match Box::pin(self.adopt(reach, name, Lead::Name)).await {
                    Err(_) if !journal.dossier.has_object() => None,
                    adopted => adopted?,
                }
            }
            None if let Some(id) = self.stranded_id(journal.dossier) => {
                Box::pin(self.adopt(reach, &id, Lead::Status)).await?
            }
            None if !had_object && adopts_namesake && !view.is_deleted => {
                Box::pin(self.adopt(reach, &view.name, Lead::DefaultName)).await?
            }
            _ => self.refresh(reach, is_given).await?,
        };
        self.note_presence(reach, current.as_ref().map(|current| &current.value));
        Ok(current)
    }

    /// The id in the status of an object that has no state, as after `kubectl replace` has dropped its annotations.
    pub(super) fn stranded_id(&self, dossier: &Dossier) -> Option<String> {
        let at_provider = (!dossier.is_stored() && !dossier.has_object()).then(|| self.handle.view().at_provider())?;
        at_provider["id"].as_str().filter(|id| !id.is_empty() && *id != PLACEHOLDER_ID).map(str::to_owned)
    }

    /// A read that cannot be believed leaves the state as it was.
    async fn refresh(&self, reach: &Reach<'_>, is_name_given: bool) -> Attempt<Option<Object>> {
        let Reach { journal, kind, instance, .. } = reach;
        let before = journal.dossier.state.borrow().clone();
        let earlier = instance.stored_value(*journal).unwrap_or_else(|| kind.ty.null());
        let current = instance.refresh(*journal).await?;
        if before.objects.is_empty() {
            return Ok(current);
        }
        let arn = earlier.get("arn").and_then(|arn| arn.as_str());
        let believed = self.check_arn(reach, arn, current.as_ref()).and_then(|()| match &current {
            Some(_) => Ok(()),
            None => self.check_absence(reach, is_name_given && !kind.is_named_by_arguments(&earlier)),
        });
        match believed {
            Ok(()) if current.is_some() => self.note_seen(reach),
            Ok(()) => {}
            Err(_) => drop(journal.dossier.state.replace(before)),
        }
        believed.map(|()| current)
    }

    /// Succeeds only if no create is in doubt, or its object is proved absent.
    pub(super) async fn resolve_doubt(&self, reach: &Reach<'_>, proposal: Option<&Proposal>) -> Attempt<()> {
        let Some(doubt) = reach.journal.doubt() else { return Ok(()) };
        let advice = match Box::pin(reach.instance.look_into_doubt(reach.journal, proposal)).await? {
            Presence::Absent => return Ok(()),
            Presence::Found { id } => format!("An object exists under its id; {}", adoption(Some(&id))),
            Presence::Unknown => {
                let adoption = adoption(doubt.id.as_deref());
                format!("Look for it; {adoption}. If there is none, remove the annotation {CREATE_PENDING}")
            }
        };
        let error = self.recall.borrow().write_error.as_ref().map(|error| format!("\nThe error was: {error}"));
        let message = format!("the external object may exist: {}. {advice}{}", doubt.cause, error.unwrap_or_default());
        Err(Outcome::new(Reason::InDoubt, message))
    }
}
