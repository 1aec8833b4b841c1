//! Finds out what exists: reads the stored object, adopts a named one, and looks into a doubt.

use settle_lifecycle::Presence;
use settle_lifecycle::single::Proposal;
use settle_provider::Object;

use super::speech::adoption;
use super::{Reach, Visit};
use crate::controller::conventions::{CREATE_PENDING, EXTERNAL_NAME, Reason};
use crate::controller::outcome::{Attempt, Outcome};

impl Visit<'_> {
    /// The external object as it is now, if there is one.
    pub(super) async fn observe(&self, reach: &Reach<'_>) -> Attempt<Option<Object>> {
        let (Reach { journal, instance, .. }, view) = (reach, self.handle.view());
        let had_object = journal.dossier.has_object();
        let (is_latest, is_given) = {
            let (memory, name) = (journal.dossier.memory.borrow(), view.annotation(EXTERNAL_NAME));
            (name == memory.external_name.as_deref(), name == memory.given_name.as_deref())
        };
        let current = match view.annotation(EXTERNAL_NAME) {
            Some(name) if !is_latest && !is_given => match Box::pin(self.adopt(reach, name)).await? {
                None if had_object => {
                    return Err(Outcome::error(format!(
                        "the annotation {EXTERNAL_NAME} was changed to {name:?}, which names no object; remove it to \
                         keep the object that is managed"
                    )));
                }
                found => found,
            },
            // The object of that name was seen to go. Many importers call a missing object an error.
            Some(name) if !had_object && (!view.is_deleted || journal.doubt().is_some()) => {
                match Box::pin(self.adopt(reach, name)).await {
                    Err(_) if !journal.dossier.has_object() => None,
                    adopted => adopted?,
                }
            }
            _ => instance.refresh(*journal).await?,
        };
        self.note_presence(reach, current.as_ref().map(|current| &current.value));
        Ok(current)
    }

    async fn adopt(&self, reach: &Reach<'_>, name: &str) -> Attempt<Option<Object>> {
        let Reach { journal, instance, .. } = reach;
        let found = instance.adopt(*journal, name).await.map_err(|errors| {
            let cause = Outcome::from(errors).message;
            Outcome::error(format!("cannot look for {name:?}, which the annotation {EXTERNAL_NAME} names: {cause}"))
        })?;
        if let Some(found) = &found {
            journal.begin_incarnation(instance, &found.value);
            journal.dossier.state.borrow_mut().notes.differences.clear();
            journal.publish().await?;
            self.event("AdoptedExternalResource", &format!("Took over the existing object {name:?}")).await;
        }
        Ok(found)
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
        Err(Outcome::new(Reason::InDoubt, format!("the external object may exist: {}. {advice}", doubt.cause)))
    }
}
