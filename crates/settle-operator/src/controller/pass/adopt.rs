//! Takes over an external object that exists: by the status that its last controller left, or by its external name.

use settle_provider::Object;
use settle_value::Value;

use super::search::{Lead, Search};
use super::{Reach, Visit};
use crate::controller::conventions::{CREATE_SUCCEEDED, EXTERNAL_NAME};
use crate::controller::memory::Keeping;
use crate::controller::outcome::{Attempt, Outcome};
use crate::controller::request::Effort;
use crate::controller::whereabouts::account_in;
use crate::fields::{self, Recollection};

impl Visit<'_> {
    /// `None` only if an object may be created in its place.
    pub(super) async fn adopt(&self, reach: &Reach<'_>, name: &str, lead: Lead) -> Attempt<Option<Object>> {
        let (Reach { journal, kind, instance, policies, .. }, view) = (reach, self.handle.view());
        let request = async |effort| self.context.request(kind, &view, journal.dossier, None, effort).await;
        let (request, lack) = match request(Effort::Whole).await {
            Ok(request) => (request, None),
            Err(lack) if view.is_deleted || policies.only_observes() || kind.definition.is_own() => {
                (request(Effort::AsFarAsPossible).await?, Some(lack))
            }
            // A password is generated only once there proves to be no object.
            Err(_) if !kind.generated_fields(&view.spec.open()).is_empty() => {
                (request(Effort::AsFarAsPossible).await?, None)
            }
            Err(lack) => return Err(lack),
        };
        let config = request.arguments(kind.block())?.config;
        let may_be_name = !name.starts_with("arn:") && (kind.is_found_by_name() || *name == *view.name);
        let is_named = request.has_default_name && may_be_name;
        if lead == Lead::DefaultName && !is_named {
            return Ok(None);
        }
        let has_history = matches!(lead, Lead::Everything | Lead::Status);
        let status = Some(view.at_provider()).filter(|it| has_history && it["id"].is_string());
        let arn = status.as_ref().and_then(|status| status["arn"].as_str());
        let region = config.get("region").and_then(Value::as_str).map(str::to_owned).or_else(|| view.region());
        let mut search = Search { reach, name, region, is_deleted: view.is_deleted, is_absent: false, error: None };
        let (mut found, mut is_determined) = (None, false);
        if let Some(at_provider) = &status {
            let (connection_details, is_shown) = (&self.published_details().await?, &|name: &str| kind.shows(name));
            // An argument that is newer than the CRD would otherwise be updated from null to its default.
            let planned = if policies.update { instance.with_defaults(&config, false).await.ok() } else { None };
            let config = planned.as_ref().unwrap_or(&config);
            let known = Recollection { at_provider, connection_details, config, is_shown };
            let read = instance.read(Object::new(fields::recalled(kind.block(), &known)), false).await;
            found = search.note(read.map_err(Outcome::from));
        }
        if lead != Lead::Status && !found.as_ref().is_some_and(|found| kind.is_called(&found.value, name)) {
            let was_created = lead == Lead::Everything && view.annotation(CREATE_SUCCEEDED).is_some();
            let has_failed = search.error.is_some();
            (found, is_determined) = search.by_name(&config, lead, is_named, was_created).await;
            // The status has the surest id, so without an answer for that no other shows the object to be gone.
            search.is_absent &= !has_failed;
        }
        if found.is_none()
            && !search.is_absent
            && let Some(error) = search.error.take()
        {
            let source = match lead {
                Lead::DefaultName => "metadata.name",
                Lead::Status => "status.atProvider.id",
                Lead::Name | Lead::Everything => EXTERNAL_NAME,
            };
            return Err(error.about(&format!("cannot look for {name:?}, which {source} names")));
        }
        self.check_arn(reach, arn, found.as_ref())?;
        let Some(found) = found else {
            let is_in_its_account = arn.and_then(account_in).is_some() && reach.whereabouts.home.account.is_some();
            return match lack {
                _ if view.is_deleted || !has_history => Ok(None),
                Some(lack) => Err(lack),
                None if status.is_some() && !(is_determined && is_in_its_account) => {
                    let id = status.as_ref().map(|status| &status["id"]).unwrap_or_default();
                    self.not_found(reach, &format!("has the id {id} in the status, but is not found")).map(|()| None)
                }
                None if !is_determined && policies.create => self.not_found(reach, "is not found").map(|()| None),
                None => Ok(None),
            };
        };
        kind.check_region(&found.value, search.region.as_deref()).map_err(Outcome::error)?;
        self.take_over(reach, name, &found).await?;
        Ok(Some(found))
    }

    async fn take_over(&self, reach: &Reach<'_>, name: &str, found: &Object) -> Attempt<()> {
        let Reach { journal, instance, .. } = reach;
        instance.adopt(*journal, found)?;
        journal.begin_incarnation(instance, &found.value);
        self.move_in(reach);
        journal.dossier.memory.borrow_mut().keeping = Some(Keeping::default());
        // Selectors choose again, now that it is known what the object has.
        journal.dossier.memory.borrow_mut().resolved.clear();
        journal.dossier.state.borrow_mut().notes.differences.clear();
        journal.publish().await?;
        self.only_foresees(None, || format!("it would take over {name:?}"));
        self.event("AdoptedExternalResource", &format!("Took over the existing object {name:?}")).await;
        Ok(())
    }
}
