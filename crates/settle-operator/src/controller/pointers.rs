//! Follows `…Ref` and `…Selector` fields. Crossplane writes what it finds into the spec, and here it is remembered.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::context::Context;
use super::conventions::{EXTERNAL_NAME, FINALIZER};
use super::dossier::Dossier;
use super::links::{named_target, target_namespace};
use super::managed::{Key, Managed};
use super::memory::Resolved;
use super::outcome::{Attempt, Outcome};
use super::request::{Effort, is_fresh};
use crate::fields::{self, one_or_many};
use crate::installed::{Binding, Pointer, Selector};

/// One pointer of one object.
struct Pursuit<'a> {
    context: &'a Context,
    kind: &'a Binding,
    object: &'a Managed,
    pointer: &'a Pointer,
    /// What the spec or the external object has there now. Providers often take an id, a name and an ARN alike.
    present: Vec<Json>,
}

impl Context {
    /// Fills the fields in, and says whether one of the targets has just been created.
    pub(super) async fn follow_pointers(
        &self,
        kind: &Binding,
        object: &Managed,
        dossier: &Dossier,
        observed: &dyn Fn() -> Json,
        spec: &mut Json,
        effort: Effort,
    ) -> Attempt<bool> {
        let (earlier, at_provider) = (dossier.memory.borrow().resolved.clone(), LazyCell::new(observed));
        let (mut resolved, mut has_fresh_target) = (BTreeMap::new(), false);
        for pointer in kind.definition.pointers(spec).map_err(Outcome::error)? {
            if pointer.value.is_some() && !pointer.is_always_resolved() {
                continue;
            }
            let (field, asked) = (pointer.field(), digest_of(&pointer));
            let known = earlier.get(&field).filter(|known| known.asked == asked);
            let observed = field.split_once('.').and_then(|(_, path)| fields::get(&at_provider, path).ok()?);
            let present = pointer.value.iter().chain(observed).flat_map(one_or_many).cloned().collect();
            let pursuit = Pursuit { context: self, kind, object, pointer: &pointer, present };
            // An object that has to be created again takes what its targets have by then.
            let found = match known.filter(|_| dossier.has_object() && !pointer.is_always_resolved()) {
                Some(known) => Some(known.clone()),
                None => match pursuit.resolve(asked, known, &mut has_fresh_target).await {
                    Ok(found) => found,
                    Err(_) if effort == Effort::AsFarAsPossible => known.cloned(),
                    Err(outcome) => return Err(outcome.about(&format!("spec.{field}"))),
                },
            };
            if let Some(found) = found {
                fields::set(spec, &field, found.value.clone()).map_err(Outcome::error)?;
                resolved.insert(field, found);
            }
        }
        dossier.memory.borrow_mut().resolved = resolved;
        Ok(has_fresh_target)
    }

    /// The objects that this one's selectors have chosen.
    pub async fn chosen_by(&self, key: &Key, object: &Managed) -> Attempt<Vec<Key>> {
        let pointers = self.catalog.definition(&key.kind).and_then(|it| it.pointers(&object.spec.open()).ok());
        let selecting: Vec<Pointer> =
            pointers.into_iter().flatten().filter(|it| it.active_selector().is_some()).collect();
        if selecting.is_empty() || !object.has_finalizer(FINALIZER) {
            return Ok(Vec::new());
        }
        let kept = self.estate.borrow().dossier(key);
        let dossier = match kept {
            Some(dossier) => dossier,
            None => Rc::new(Dossier::load(&self.cluster, key, object).await?),
        };
        let memory = dossier.memory.borrow();
        let chosen = selecting.iter().flat_map(|pointer| match memory.resolved.get(&pointer.field()) {
            Some(resolved) => targets(pointer, resolved).collect::<Vec<_>>(),
            None => pointer.named.iter().map(|named| named_target(object, pointer, named)).collect(),
        });
        Ok(chosen.collect())
    }
}

impl Pursuit<'_> {
    /// `None` if it is optional, and leads nowhere.
    async fn resolve(&self, asked: String, known: Option<&Resolved>, is_new: &mut bool) -> Attempt<Option<Resolved>> {
        let Self { context, object, pointer, .. } = self;
        let candidates: Vec<(Key, bool)> = match pointer.active_selector() {
            Some(selector) => {
                let chosen = self.select(selector, known).await?;
                chosen.into_iter().map(|key| (key, selector.policy.is_optional())).collect()
            }
            None => {
                pointer.named.iter().map(|it| (named_target(object, pointer, it), it.policy.is_optional())).collect()
            }
        };
        let (mut targets, mut values) = (Vec::new(), Vec::new());
        for (key, is_optional) in candidates {
            let target = context.find(&key).await?;
            let value = match &target {
                Some(target) => self.value(target),
                None => Err(Outcome::waiting("does not exist")),
            };
            // One that is on its way is waited for, since adding it later may take a replacement.
            let is_coming = target.as_ref().is_some_and(|it| !it.is_deleted && it.is_true("Synced") != Some(false));
            match value {
                Ok(value) => values.push(value),
                Err(_) if is_optional && !is_coming => continue,
                Err(outcome) => {
                    return Err(Outcome { message: format!("{} {}", key.title(), outcome.message), ..outcome });
                }
            }
            *is_new |= target.is_some_and(|target| is_fresh(&target));
            targets.push(key.title().split_once('/').unwrap_or_default().1.to_owned());
        }
        let value = if pointer.is_list && !values.is_empty() { Some(Json::Array(values)) } else { values.pop() };
        Ok(value.map(|value| Resolved { asked, targets, value }).or_else(|| known.cloned()))
    }

    /// An earlier choice stands while its objects last. Otherwise it is the one in use, or as in Crossplane the first.
    async fn select(&self, selector: &Selector, known: Option<&Resolved>) -> Attempt<Vec<Key>> {
        let Self { context, object, pointer, .. } = self;
        if let Some(known) = known.filter(|_| !selector.policy.is_always()) {
            let mut lasting = Vec::new();
            for key in targets(pointer, known) {
                lasting.extend(context.find(&key).await?.filter(|it| !it.is_deleted).map(|_| key));
            }
            if lasting.len() == known.targets.len() {
                return Ok(lasting);
            }
        }
        let namespace = target_namespace(object, selector.namespace.as_deref());
        let mut matching =
            context.select(&pointer.kind, namespace.as_deref(), |it| it.is_selected_by(selector, object)).await?;
        let is_in_use = |target: &Rc<Managed>| self.present_form(target).is_some();
        if !selector.policy.is_always() && matching.iter().any(is_in_use) {
            matching.retain(is_in_use);
        }
        let may_move_on = selector.policy.is_always() && matching.iter().any(|target| !target.is_deleted);
        matching.retain(|target| !target.is_deleted || (is_in_use(target) && !may_move_on));
        matching.truncate(if pointer.is_list { usize::MAX } else { 1 });
        if matching.is_empty() && !selector.policy.is_optional() {
            return Err(Outcome::waiting(format!("no {} matches its selector", pointer.kind)));
        }
        Ok(matching.iter().map(|target| Key::of(&pointer.kind, target)).collect())
    }

    /// An error goes on from the target's name.
    fn value(&self, target: &Managed) -> Attempt<Json> {
        if let Some(present) = self.present_form(target) {
            return Ok(present);
        }
        let kind = self
            .context
            .catalog
            .binding(&self.pointer.kind)
            .map_err(|it| Outcome::error(format!("has no value: {it}")))?;
        let attribute = self.kind.meant_attribute(self.pointer, &kind);
        match kind.value_of(attribute.as_deref(), &target.at_provider(), target.annotation(EXTERNAL_NAME)) {
            _ if target.is_deleted && !self.object.has_finalizer(FINALIZER) => {
                Err(Outcome::waiting("is being deleted"))
            }
            _ if target.is_true("Ready") != Some(true) => Err(Outcome::waiting("is not Ready")),
            Some(value) => Ok(value),
            None => Err(Outcome::waiting(format!("shows no {}", attribute.as_deref().unwrap_or("external name")))),
        }
    }

    /// The target's value in the form that is in use already, if it is.
    fn present_form(&self, target: &Managed) -> Option<Json> {
        let kind = self.context.catalog.binding(&self.pointer.kind).ok().filter(|_| !self.present.is_empty())?;
        let (at_provider, meant) = (target.at_provider(), self.kind.meant_attribute(self.pointer, &kind));
        let forms = [meant.as_deref(), None, Some("id"), Some("arn"), Some("name")].into_iter();
        let mut values = forms.filter_map(|form| kind.value_of(form, &at_provider, target.annotation(EXTERNAL_NAME)));
        values.find(|value| self.present.contains(value))
    }
}

fn targets(pointer: &Pointer, resolved: &Resolved) -> impl Iterator<Item = Key> {
    resolved.targets.iter().map(|target| {
        let (namespace, name) = target.split_once('/').map_or((None, &**target), |(it, name)| (Some(it.into()), name));
        Key { kind: pointer.kind.clone(), namespace, name: name.into() }
    })
}

fn digest_of(pointer: &Pointer) -> String {
    let named: Vec<Json> = pointer.named.iter().map(|it| json!([it.namespace, it.name])).collect();
    let selector = pointer.selector.as_ref().map(|it| json!([it.namespace, it.match_labels, it.match_controller_ref]));
    format!("{:.16x}", Sha256::digest(json!([named, selector]).to_string()))
}
