//! Takes over an external object that exists: by the status that its last controller left, or by its external name.

use settle_provider::Object;
use settle_value::Value;

use super::{Reach, Visit};
use crate::controller::conventions::{CREATE_SUCCEEDED, EXTERNAL_NAME};
use crate::controller::memory::Keeping;
use crate::controller::outcome::{Attempt, Outcome};
use crate::controller::request::Effort;
use crate::controller::whereabouts::account_in;
use crate::fields::{self, Recollection};

/// What leads to the external object.
#[derive(Clone, Copy, PartialEq)]
pub enum Lead {
    /// The name of the Kubernetes object, which has no external name.
    DefaultName,
    /// The external name alone, since the rest is known to be about another object.
    Name,
    /// The external name, the status, and the annotations of a create.
    Everything,
}

/// One way to ask for the object.
enum Route {
    Import(String),
    /// A read of the spec's values under this id, as Crossplane does it. It also serves types without an importer.
    Read {
        id: String,
        is_proved: bool,
    },
}

struct Search<'s> {
    reach: &'s Reach<'s>,
    name: &'s str,
    region: Option<String>,
    is_absent: bool,
    error: Option<Outcome>,
}

impl Visit<'_> {
    /// `None` only if an object may be created in its place.
    pub(super) async fn adopt(&self, reach: &Reach<'_>, name: &str, lead: Lead) -> Attempt<Option<Object>> {
        let (Reach { journal, kind, instance, policies, .. }, view) = (reach, self.handle.view());
        let request = async |effort| self.context.request(kind, &view, journal.dossier, effort).await;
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
        let status = Some(view.at_provider()).filter(|it| lead == Lead::Everything && it["id"].is_string());
        let arn = status.as_ref().and_then(|status| status["arn"].as_str());
        let region = config.get("region").and_then(Value::as_str).map(str::to_owned).or_else(|| view.region());
        let mut search = Search { reach, name, region, is_absent: false, error: None };
        let (mut found, mut is_determined) = (None, true);
        if let Some(at_provider) = &status {
            let (connection_details, is_shown) = (&self.published_details().await?, &|name: &str| kind.shows(name));
            // An argument that is newer than the CRD would otherwise be updated from null to its default.
            let planned = if policies.update { instance.with_defaults(&config, false).await.ok() } else { None };
            let config = planned.as_ref().unwrap_or(&config);
            let known = Recollection { at_provider, connection_details, config, is_shown };
            let read = instance.read(fields::recalled(kind.block(), &known), false).await;
            found = search.note(read.map_err(Outcome::from));
        }
        if !found.as_ref().is_some_and(|found| kind.is_called(&found.value, name)) {
            // Crossplane has forms of external names that no rule here knows.
            let remembered = found.filter(|_| !kind.definition.is_own() && !is_named && !search.is_absent);
            let was_created = lead == Lead::Everything && view.annotation(CREATE_SUCCEEDED).is_some();
            let (by_name, has_its_id) = search.by_name(&config, lead, is_named, was_created).await;
            (found, is_determined) = (by_name.or(remembered), has_its_id);
        }
        if found.is_none()
            && !search.is_absent
            && let Some(error) = search.error.take()
        {
            let source = if lead == Lead::DefaultName { "metadata.name" } else { EXTERNAL_NAME };
            return Err(error.about(&format!("cannot look for {name:?}, which {source} names")));
        }
        self.check_arn(reach, arn, found.as_ref())?;
        let Some(found) = found else {
            let is_in_its_account = arn.and_then(account_in).is_some() && reach.whereabouts.home.account.is_some();
            return match lack {
                _ if view.is_deleted || lead != Lead::Everything => Ok(None),
                Some(lack) => Err(lack),
                None if status.is_some() && !(is_determined && is_in_its_account) => {
                    self.not_found(reach, "is in the status, but is not found").map(|()| None)
                }
                None if !is_determined && policies.create => self.not_found(reach, "is not found").map(|()| None),
                None => Ok(None),
            };
        };
        search.check_region(&found.value)?;
        self.take_over(reach, name, &found).await?;
        Ok(Some(found))
    }

    async fn take_over(&self, reach: &Reach<'_>, name: &str, found: &Object) -> Attempt<()> {
        let Reach { journal, instance, .. } = reach;
        instance.adopt(*journal, found)?;
        journal.begin_incarnation(instance, &found.value);
        self.move_in(reach);
        journal.dossier.memory.borrow_mut().keeping = Some(Keeping::default());
        journal.dossier.state.borrow_mut().notes.differences.clear();
        journal.publish().await?;
        self.only_foresees(None, || format!("it would take over {name:?}"));
        self.event("AdoptedExternalResource", &format!("Took over the existing object {name:?}")).await;
        Ok(())
    }
}

impl Search<'_> {
    /// Also says whether the spec decides the external name, so that a create would make an object of that name.
    async fn by_name(
        &mut self,
        config: &Value,
        lead: Lead,
        is_named: bool,
        was_created: bool,
    ) -> (Option<Object>, bool) {
        let Reach { kind, instance, station, whereabouts, .. } = self.reach;
        let planned = instance.with_defaults(config, true).await.unwrap_or_else(|_| config.clone());
        let region = self.region.clone().or_else(|| Some(planned.get("region")?.as_str()?.to_owned()));
        let derived =
            kind.id_from_arguments(&planned, whereabouts.for_templates(&station.site.arguments, region.as_deref()));
        let (name, is_own) = (kind.without_region(self.name), kind.definition.is_own());
        let has_name = is_named || kind.name_of(&planned).as_deref() == Some(name);
        let is_determined = has_name || derived.as_deref().is_some_and(|id| kind.without_region(id) == name);

        let is_sure = derived.is_some();
        let guess = || Some(kind.name_from(name)).filter(|_| kind.is_found_by_name());
        let from_name = derived.or_else(guess).filter(|_| has_name);
        let given = Some(self.name.to_owned()).filter(|_| lead != Lead::DefaultName);
        let ids = if is_own { [given, from_name.clone()] } else { [from_name.clone(), given] };
        // A few importers take the suffix for part of the id, so it is left out where it can be.
        let elsewhere = self
            .region
            .as_deref()
            .filter(|it| station.site.arguments.get("region").and_then(Value::as_str) != Some(it));
        let mut ids: Vec<String> = ids.iter().flatten().map(|id| kind.in_region(id, elsewhere)).collect();
        ids.dedup();
        let mut routes: Vec<Route> = ids.into_iter().map(Route::Import).collect();
        if !is_own {
            let id = kind.without_region(from_name.as_deref().unwrap_or(name)).to_owned();
            // An import loses the arguments that no read shows, which the spec of a created object still has.
            routes.insert(if was_created { 0 } else { routes.len() }, Route::Read { id, is_proved: was_created });
        }
        for route in routes {
            let answer = match route {
                Route::Import(id) => instance.import(&id).await,
                Route::Read { .. } if self.is_absent && lead == Lead::DefaultName => break,
                Route::Read { id, is_proved } => {
                    let known = kind.with_id(&planned, &id);
                    // Some reads ask nobody, and return what they are given.
                    let is_news = |read: &Object| is_proved || has_news(&read.value, &known);
                    instance.read(known.clone(), true).await.map(|read| read.filter(is_news))
                }
            };
            if let Some(found) = self.note(answer.map_err(Outcome::from)) {
                return (Some(found), is_determined);
            }
        }
        // An error under a guessed id says nothing, and the create itself will meet an object of that name.
        self.is_absent |= has_name && !is_sure && !was_created && (lead == Lead::DefaultName || !is_own);
        (None, is_determined)
    }

    fn note(&mut self, answer: Attempt<Option<Object>>) -> Option<Object> {
        self.is_absent |= matches!(answer, Ok(None));
        answer.map_err(|error| self.error.get_or_insert(error)).ok().flatten()
    }

    fn check_region(&self, found: &Value) -> Attempt<()> {
        let lives = found.get("region").and_then(Value::as_str).filter(|_| self.reach.kind.takes_region());
        match self.region.as_deref().zip(lives) {
            Some((wanted, lives)) if wanted != lives && self.reach.kind.ty.name.starts_with("aws_") => {
                Err(Outcome::error(format!(
                    "spec.forProvider.region is {wanted}, but {:?} is in {lives}: correct one of them",
                    self.name
                )))
            }
            _ => Ok(()),
        }
    }
}

/// Whether a read has filled in or changed anything. Providers turn what is null into what is empty of themselves.
fn has_news(read: &Value, known: &Value) -> bool {
    let is_empty = |value: &Value| value.is_null() || value.length() == Some(0) || value.as_str() == Some("");
    read.children().any(|(step, value)| !is_empty(value) && known.child(&step) != Some(value))
}
