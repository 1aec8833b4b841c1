//! What an object asks for: its spec, with the values of its references and Secrets.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;
use settle_provider::Block;
use settle_value::Value;

use super::context::Context;
use super::conventions::{CREATE_SUCCEEDED, EXTERNAL_NAME, FINALIZER};
use super::dossier::Dossier;
use super::links::served_target;
use super::managed::{Key, Managed, Origin};
use super::outcome::{Attempt, Outcome};
use crate::conversion::{UNCONVERTED, UPJET_FIELDS};
use crate::fields::{self, Arguments, SecretKeyRef};
use crate::installed::{Binding, Secrecy};

/// For this long after its creation, an API may not accept an object as another's argument.
const FRESHNESS: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Request {
    /// In the words of settle's own CRDs.
    pub spec: Json,
    secrets: BTreeMap<SecretKeyRef, Vec<u8>>,
    pub has_fresh_dependency: bool,
    /// Its name argument is from the external name or the object's name.
    pub has_default_name: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Whole,
    /// Without the Secrets, and without the references that cannot be followed. That is enough to look for an object.
    AsFarAsPossible,
}

impl Request {
    pub fn arguments(&self, block: &Block) -> Attempt<Arguments> {
        fields::arguments(block, &self.spec, &self.secrets).map_err(Outcome::error)
    }
}

/// An object's spec, if all of it has a meaning.
pub fn understood_spec(kind: &Binding, object: &Managed) -> Attempt<Json> {
    for annotation in [UNCONVERTED, UPJET_FIELDS] {
        let carried = object.annotation(annotation).and_then(|text| serde_json::from_str(text).ok());
        let mut carried: BTreeMap<String, Json> = carried.unwrap_or_default();
        // Crossplane leaves stale copies of fields in its own.
        carried.retain(|field, _| annotation == UNCONVERTED || kind.definition.lacks(field));
        if !carried.is_empty() {
            let (fields, version) =
                (Vec::from_iter(carried.into_keys()).join("`, `"), &kind.definition.resource.api_version);
            return Err(Outcome::error(format!(
                "`{fields}` has no place in {version}, which is the stored version: take it out of the manifest, or \
                 move the manifest to that version and remove the annotation {annotation}"
            )));
        }
    }
    let spec = kind.definition.with_lost_blocks(object.spec.open(), &object.applied.open()).map_err(Outcome::error)?;
    kind.translated(&spec, Secrecy::Dropped).map_err(Outcome::error)?;
    Ok(spec)
}

impl Context {
    /// `existing` is the external object, whose name and chosen targets are preferred to new ones.
    pub async fn request(
        &self,
        kind: &Binding,
        object: &Managed,
        dossier: &Dossier,
        existing: Option<&Value>,
        effort: Effort,
    ) -> Attempt<Request> {
        let mut spec = understood_spec(kind, object)?;
        let observed = || existing.map_or_else(|| object.at_provider(), |value| kind.at_provider(value));
        let mut has_fresh_dependency =
            self.follow_pointers(kind, object, dossier, &observed, &mut spec, effort).await?;
        for (position, reference) in object.references()?.into_iter().enumerate() {
            let mut follow = async || {
                let target = self.target(object, &reference.from).await?;
                has_fresh_dependency |= is_fresh(&target);
                let field = format!("forProvider.{}", reference.to);
                fields::set(&mut spec, &field, reference.from.value_in(&target)?).map_err(Outcome::error)
            };
            if let (Err(outcome), Effort::Whole) = (follow().await, effort) {
                return Err(outcome.about(&format!("spec.references[{position}]")));
            }
        }
        let secrecy =
            if effort == Effort::Whole { Secrecy::Within(object.namespace.as_deref()) } else { Secrecy::Dropped };
        let mut spec = kind.translated(&spec, secrecy).map_err(Outcome::error)?;
        let defaulted = defaulted_name_field(kind, &spec);
        if let Some(field) = &defaulted {
            let name = existing.and_then(|it| kind.name_of(it)).unwrap_or_else(|| default_name(object, dossier));
            let name = Json::from(kind.name_from(&name));
            fields::set(&mut spec, &format!("initProvider.{field}"), name).map_err(Outcome::error)?;
        }
        let mut secrets = BTreeMap::new();
        for place in fields::secret_refs(kind.block(), &spec) {
            let value = self.cluster.secret_value(&place).await?;
            secrets.insert(place, value);
        }
        Ok(Request { spec, secrets, has_fresh_dependency, has_default_name: defaulted.is_some() })
    }

    async fn target(&self, object: &Managed, origin: &Origin) -> Attempt<Rc<Managed>> {
        let Origin { kind, name, .. } = origin;
        let target = match (served_target(&self.catalog, origin)?, &origin.api_version) {
            (Some(key), _) => self.find(&key).await?,
            (None, Some(api_version)) => {
                let key = Key { kind: kind.as_str().into(), namespace: None, name: name.as_str().into() };
                self.cluster.get(&self.cluster.discover(api_version, kind).await?, &key).await?.map(Rc::new)
            }
            (None, None) => return Err(Outcome::error(format!("this operator has no {kind}, so give `apiVersion`"))),
        };
        let not_yet = |what: &str| Err(Outcome::waiting(format!("{kind}/{name} {what}")));
        let Some(target) = target else { return not_yet("does not exist") };
        match target.is_true("Ready") {
            _ if target.uid == object.uid => Err(Outcome::error("an object cannot take a value from itself")),
            _ if target.is_deleted && !object.has_finalizer(FINALIZER) => not_yet("is being deleted"),
            Some(false) => not_yet("is not Ready"),
            _ => Ok(target),
        }
    }
}

pub fn is_fresh(target: &Managed) -> bool {
    let until = target.moment(CREATE_SUCCEEDED).and_then(|at| at.checked_add(FRESHNESS).ok());
    until.is_some_and(|until| until > Timestamp::now())
}

/// The field of the name argument, unless the spec sets it or has the provider make a name up.
fn defaulted_name_field(kind: &Binding, spec: &Json) -> Option<String> {
    let field = fields::field_name(kind.name_argument.as_deref()?);
    let is_set = |field: &str| ["forProvider", "initProvider"].iter().any(|part| !spec[part][field].is_null());
    (!is_set(&field) && !is_set(&format!("{field}Prefix"))).then_some(field)
}

/// The annotation names the object only where a person set it: the controller puts an id there, which may be an ARN.
fn default_name(object: &Managed, dossier: &Dossier) -> String {
    let memory = dossier.memory.borrow();
    let is_new =
        |name: &&str| ![&memory.external_name, &memory.given_name].iter().any(|it| it.as_deref() == Some(name));
    let annotated = object.annotation(EXTERNAL_NAME).filter(is_new);
    annotated.or(memory.name.as_deref()).unwrap_or(&object.name).to_owned()
}
