//! Asks a provider what a configuration would do to an object.

use settle_converge::equal_documents;
use settle_provider::{Object, PlanRequest};
use settle_value::{Marks, Path, Step, Str, Value};

use super::Subject;
use crate::pool::gate::Traffic;
use crate::rules::{ignore, marks, proposed::proposed, validity::first_violation};
use crate::{Action, Fallible};

#[derive(Clone)]
pub struct Planned {
    /// `Create`, `NoOp`, `Update`, or `DeleteThenCreate` for either kind of replacement.
    pub action: Action,
    pub object: Object,
    pub replace_paths: Vec<Path>,
    /// The arguments that were planned with their prior text, since they are equal as JSON.
    pub equal_documents: Vec<Str>,
}

impl Subject<'_> {
    /// `private` is what an earlier plan for the same address returned.
    pub async fn plan_create(&self, config: &Value, private: Vec<u8>) -> Fallible<Planned> {
        let nothing = Object { private, ..Object::new(self.ty.null()) };
        let (object, _) = self.ask_plan(&nothing, config, None).await?;
        Ok(Planned { action: Action::Create, object, replace_paths: Vec::new(), equal_documents: Vec::new() })
    }

    /// For a replacement, the object is still the one planned as an update.
    pub async fn plan_update(&self, prior: &Object, config: &Value) -> Fallible<Planned> {
        let ignored = Some(self.ignored).filter(|ignored| !ignored.is_empty());
        let mut wish = match ignored {
            Some(ignored) => {
                marks::like(self.ty.block(), &ignore::in_config(ignored, self.ty.block(), &prior.value, config), config)
            }
            None => config.clone(),
        };
        let (mut object, mut replace_paths) = self.ask_plan(prior, &wish, ignored).await?;
        let documents = if replace_paths.is_empty() {
            Vec::new()
        } else {
            self.equal_documents(&prior.value, &wish, &replace_paths)
        };
        if !documents.is_empty() {
            let kept = documents.iter().fold(wish.clone(), |wish, name| {
                ignore::keep_prior(&[Step::Attribute(name.clone())], &prior.value, &wish)
            });
            wish = marks::like(self.ty.block(), &kept, &wish);
            (object, replace_paths) = Box::pin(self.ask_plan(prior, &wish, ignored)).await?;
        }
        let sensitive = |object: &Object| object.value.paths_marked(Marks::SENSITIVE);
        let action = match object.value == prior.value {
            _ if !replace_paths.is_empty() => Action::DeleteThenCreate,
            true if sensitive(&object) == sensitive(prior) => Action::NoOp,
            _ => Action::Update,
        };
        Ok(Planned { action, object, replace_paths, equal_documents: documents })
    }

    fn equal_documents(&self, prior: &Value, config: &Value, replace_paths: &[Path]) -> Vec<Str> {
        let is_reformatted = |name: &&Str| {
            let texts = prior.get(name).and_then(Value::as_str).zip(config.get(name).and_then(Value::as_str));
            self.runtime.policy.holds
                && self.runtime.settings.is_document(&self.ty.name, name)
                && texts.is_some_and(|(before, after)| before != after && equal_documents(before, after))
        };
        replace_paths.iter().filter_map(|path| path.0.first()?.name()).filter(is_reformatted).cloned().collect()
    }

    /// The planned object, and the paths whose change needs a replacement.
    async fn ask_plan(
        &self,
        prior: &Object,
        config: &Value,
        ignored: Option<&[Path]>,
    ) -> Fallible<(Object, Vec<Path>)> {
        let block = self.ty.block();
        let (before, wish) = (prior.value.without_deep_marks(), config.without_deep_marks());
        let proposed = marks::storable(block, &proposed(block, &before, &wish));
        let request = PlanRequest { prior, proposed: &proposed, config: &wish };
        let reply = self.ask(Traffic::Compute, None, async |provider| provider.plan(&self.ty, request).await).await?;
        let mut after = marks::storable(block, &reply.object.value);
        let violation =
            if reply.is_legacy && !after.is_null() { None } else { first_violation(block, &before, &wish, &after) };
        if let Some(path) = violation {
            return Err(self
                .provider_fault(&format!("planned a value for `{path}` that goes against the configuration"), &path)
                .into());
        }
        if let Some(ignored) = ignored.filter(|_| reply.is_legacy) {
            after = ignore::in_plan(ignored, &before, &after);
        }
        let write_only = block.paths_where(&wish, |attribute| attribute.write_only);
        let changes = |path: &Path| match (before.at(path), after.at(path)) {
            _ if write_only.contains(path) => true,
            (Some(before), Some(after)) => before.equals(&after) != Some(true),
            (Some(only), None) | (None, Some(only)) => !only.is_null(),
            (None, None) => false,
        };
        let mut replace_paths: Vec<Path> =
            reply.requires_replace.into_iter().filter(|path| !before.is_null() && changes(path)).collect();
        replace_paths.sort();
        replace_paths.dedup();
        let value = marks::like(block, &after, &marks::storable(block, config));
        // An update that was planned without an identity is sent without one, as tofu sends it.
        let identity = reply.object.identity.filter(|_| before.is_null() || prior.identity.is_some());
        Ok((Object { value, identity, private: reply.object.private }, replace_paths))
    }

    /// Lets a provider that wants to object to a deletion do so. Returns its notes for the apply.
    pub async fn plan_delete(&self, prior: &Object) -> Fallible<Vec<u8>> {
        if !self.connection.build.schemas.capabilities().plans_destroy {
            return Ok(prior.private.clone());
        }
        let null = self.ty.null();
        let request = PlanRequest { prior, proposed: &null, config: &null };
        let reply = self.ask(Traffic::Compute, None, async |provider| provider.plan(&self.ty, request).await).await?;
        Ok(reply.object.private)
    }
}
