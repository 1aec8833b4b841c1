//! Looks for an external object under its external name, by each id that the name and the spec lead to.

use settle_provider::Object;
use settle_value::Value;

use super::Reach;
use super::unread::with_unread_defaults;
use crate::controller::outcome::{Attempt, Outcome};

/// What leads to the external object.
#[derive(Clone, Copy, PartialEq)]
pub enum Lead {
    /// The name of the Kubernetes object, which has no external name.
    DefaultName,
    /// The status alone, since the external name has been lost.
    Status,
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

pub struct Search<'s> {
    pub reach: &'s Reach<'s>,
    pub name: &'s str,
    pub region: Option<String>,
    pub is_deleted: bool,
    /// The provider has said so under one of the ids.
    pub is_absent: bool,
    /// The first.
    pub error: Option<Outcome>,
}

impl Search<'_> {
    /// Also says whether the spec decides the external name, so that a create would make an object of that name.
    pub async fn by_name(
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
        let is_its_name = |given: Option<String>| given.as_deref() == Some(name);
        let has_name = is_named
            || is_its_name(kind.name_of(&planned))
            || (derived.is_some() && is_its_name(kind.crossplanes_name(&planned)));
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
        let mut is_malformed = true;
        for route in routes {
            let answer = match route {
                Route::Import(id) => match instance.import(&id).await {
                    Ok(Some(found)) => Ok(Some(with_unread_defaults(self.reach, found, config, &planned).await)),
                    other => other,
                },
                Route::Read { .. } if self.is_absent && lead == Lead::DefaultName => break,
                Route::Read { id, is_proved } => {
                    let known = kind.with_id(&planned, &id);
                    // Some reads ask nobody, and return what they are given.
                    let is_news = |read: &Object| is_proved || has_news(&read.value, &known);
                    instance.read(Object::new(known.clone()), true).await.map(|read| read.filter(is_news))
                }
            };
            let answer = answer.map_err(Outcome::from);
            is_malformed &= answer.as_ref().is_err_and(|error| refuses_form_of_id(&error.message));
            if let Some(found) = self.note(answer) {
                return (Some(found), is_determined);
            }
        }
        // Such a kind could never be created otherwise. Its create is what tofu would send.
        self.is_absent |= is_malformed && has_name && !is_sure && !was_created && !is_own && !self.is_deleted;
        (None, is_determined)
    }

    pub fn note(&mut self, answer: Attempt<Option<Object>>) -> Option<Object> {
        self.is_absent |= matches!(answer, Ok(None));
        answer.map_err(|error| self.error.get_or_insert(error)).ok().flatten()
    }
}

/// Whether the provider has turned a guessed id down without asking anyone.
fn refuses_form_of_id(error: &str) -> bool {
    let words: Vec<String> = error.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    has(&["id"]) && has(&["parse", "parsing", "format"]) && !has(&["status", "statuscode", "response"])
}

/// Whether a read has filled in or changed anything. Providers turn what is null into what is empty of themselves.
fn has_news(read: &Value, known: &Value) -> bool {
    let is_empty = |value: &Value| value.is_null() || value.length() == Some(0) || value.as_str() == Some("");
    read.children().any(|(step, value)| !is_empty(value) && known.child(&step) != Some(value))
}
