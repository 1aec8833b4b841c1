//! What an object asks for: its spec, with the values of its references and Secrets. Nothing observed enters it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;
use settle_lifecycle::single::Wish;

use crate::controller::context::Context;
use crate::controller::conventions::{CREATE_SUCCEEDED, EXTERNAL_NAME, FINALIZER};
use crate::controller::dossier::Dossier;
use crate::controller::links::offered_target;
use crate::controller::managed::{Key, Managed, Origin};
use crate::controller::outcome::{Attempt, Outcome};
use crate::fields;

/// For this long after its creation, an API may not accept an object as another's argument.
const FRESHNESS: Duration = Duration::from_secs(120);

pub struct Request {
    pub wish: Wish,
    pub has_fresh_dependency: bool,
}

impl Context {
    pub async fn request(&self, key: &Key, object: &Managed, dossier: &Dossier) -> Attempt<Request> {
        let (kind, mut spec) = (&self.offer.kinds[key.kind], Json::clone(&object.spec));
        let mut has_fresh_dependency = false;
        for (position, reference) in object.references()?.into_iter().enumerate() {
            let about = |outcome: Outcome| Outcome {
                message: format!("spec.references[{position}]: {}", outcome.message),
                ..outcome
            };
            let target = self.target(object, &reference.from).await.map_err(about)?;
            let value = reference.from.value_in(&target).map_err(about)?.clone();
            let field = format!("forProvider.{}", reference.to);
            fields::set(&mut spec, &field, value).map_err(Outcome::error).map_err(about)?;
            let created = target.moment(CREATE_SUCCEEDED).and_then(|at| at.checked_add(FRESHNESS).ok());
            has_fresh_dependency |= created.is_some_and(|until| until > Timestamp::now());
        }
        if let Some(field) = kind.name_argument.as_deref().map(fields::field_name)
            && spec["forProvider"][&field].is_null()
            && spec["initProvider"][&field].is_null()
        {
            let name = Json::from(default_name(object, dossier));
            fields::set(&mut spec, &format!("initProvider.{field}"), name).map_err(Outcome::error)?;
        }
        let mut secrets = BTreeMap::new();
        for place in fields::secret_refs(kind.ty.block(), &spec) {
            let value = self.cluster.secret_value(&place).await?;
            secrets.insert(place, value);
        }
        let arguments = fields::arguments(kind.ty.block(), &spec, &secrets).map_err(Outcome::error)?;
        let fulfilled = dossier.memory.borrow().history.fulfilled().map(str::to_owned);
        Ok(Request {
            wish: Wish { config: arguments.config, initial: arguments.initial, fulfilled },
            has_fresh_dependency,
        })
    }

    async fn target(&self, object: &Managed, origin: &Origin) -> Attempt<Rc<Managed>> {
        let Origin { kind, name, .. } = origin;
        let target = match (offered_target(&self.offer, origin)?, &origin.api_version) {
            (Some(key), _) => self.find(&key).await?,
            (None, Some(api_version)) => {
                self.cluster.get(&self.cluster.discover(api_version, kind).await?, name).await?.map(Rc::new)
            }
            (None, None) => return Err(Outcome::error(format!("this operator has no {kind}, so give `apiVersion`"))),
        };
        let not_yet = |what: &str| Err(Outcome::waiting(format!("{kind}/{name} {what}")));
        let Some(target) = target else { return not_yet("does not exist") };
        match target.condition("Ready") {
            _ if target.uid == object.uid => Err(Outcome::error("an object cannot take a value from itself")),
            _ if target.is_deleted && !object.has_finalizer(FINALIZER) => not_yet("is being deleted"),
            Some(ready) if ready["status"] != "True" => not_yet("is not Ready"),
            _ => Ok(target),
        }
    }
}

/// The annotation names the object only where a person set it: the controller puts an id there, which may be an ARN.
fn default_name(object: &Managed, dossier: &Dossier) -> String {
    let memory = dossier.memory.borrow();
    let is_new =
        |name: &&str| ![&memory.external_name, &memory.given_name].iter().any(|it| it.as_deref() == Some(name));
    let annotated = object.annotation(EXTERNAL_NAME).filter(is_new);
    annotated.or(memory.name.as_deref()).unwrap_or(&object.name).to_owned()
}
