//! The values that an object takes from the block of its provider.

use settle_address::InstanceKey;
use settle_value::{Data, Path, Str, Type, Value};

use super::arguments::{Finding, Level, generated};
use super::leaves::{self, Leaf};
use super::question::{Pick, is_alike};
use super::trace::{Asked, Tracer};
use crate::Change;
use crate::walk::expansion::Repeat;

/// A map that a provider merges of an object's own and one of its settings: the result, the object's own, the block
/// of the setting if it has one, and the setting.
const MERGED: [(&str, &str, Option<&str>, &str); 3] = [
    ("tags_all", "tags", Some("default_tags"), "tags"),
    ("terraform_labels", "labels", None, "default_labels"),
    ("effective_labels", "labels", None, "default_labels"),
];

impl<'e> Tracer<'e> {
    /// What an object takes from its provider's block: default tags, or a setting of the same name such as `region`.
    pub fn provider_settings(&self, change: &'e Change, level: Level<'_, 'e>, name: &Str) -> Vec<Finding<'e>> {
        let ([before, after], provider) = (level.sides(name), &change.provider);
        let body = self.walk.run.program.graph.provider_bodies.get(&provider.config);
        let body = body.filter(|_| after.is_wholly_known() && before != after && !level.body.sets(name));
        let Some((body, mut context)) = body.zip(self.module(&provider.config.module.keyless())) else {
            return Vec::new();
        };
        if provider.key != InstanceKey::Single {
            let each = self.walk.run.program.config.provider(&provider.config).and_then(|it| it.for_each.as_ref());
            let mut repeat = Repeat::of_key(&provider.key);
            let element = each.zip(repeat.key.as_ref()).map(|(each, key)| (context.value(each), key));
            repeat.value = element.map(|(all, key)| context.at(&all, &[Pick::of_element(&all, key)]));
            context = context.instance(repeat, each);
        }
        let merged = MERGED.iter().find(|(result, ..)| *result == &**name);
        let (body, context) = match merged.and_then(|(_, _, block, _)| *block) {
            Some(kind) => {
                generated(body, kind, &context).pop().map_or((body, context), |it| (&it.written.body, it.context))
            }
            None => (body, context),
        };
        let Some((setting, argument)) = body.arguments.get_key_value(merged.map_or(&**name, |(.., setting)| setting))
        else {
            return Vec::new();
        };
        if merged.is_none() && !is_alike(&context.value(&argument.expr), &after) {
            return Vec::new();
        }
        let is_own = |leaf: &Leaf| {
            let step = leaf.difference.path.0.get(1);
            let has_it = |side: &Value| !side.is_known() || step.is_none_or(|step| side.child(step).is_some());
            merged.is_some_and(|(_, own, ..)| level.sides(own).iter().any(has_it))
        };
        let label = format!("the provider's {}", merged.and_then(|(_, _, block, _)| *block).unwrap_or(setting));
        let follow = |leaf: Leaf| {
            let asked = Asked { expr: &argument.expr, context: &context, path: &leaf.picks, was: &leaf.was };
            let trace = self.named(&label, setting, asked);
            Finding::of(leaf, trace)
        };
        let leaves = leaves::differing(&Path::attribute(name.clone()), &before, &after).into_iter();
        leaves.filter(|leaf| !is_own(leaf)).map(follow).filter(|finding| !finding.trace.is_empty()).collect()
    }

    /// Once a default tag is edited, a refresh takes the old one for the object's own. That is no drift.
    pub fn without_displaced_defaults(&self, change: &Change) -> Value {
        let Some(drift) = self.drift_of(&change.address.instance) else { return change.before.clone() };
        let entry = |object: &Value, map: &str, key: &str| object.get(map)?.get(key).cloned();
        change.before.map_children(|step, value| {
            let merged = MERGED.iter().find(|(_, own, ..)| step.name().is_some_and(|name| **name == **own));
            let is_map = matches!(value.data(), Data::Map(_));
            let Some(((result, own, ..), entries)) = merged.zip(value.entries()).filter(|_| is_map) else {
                return value.clone();
            };
            let is_displaced = |key: &str| {
                let stored = entry(&drift.before, result, key);
                stored.is_some()
                    && stored == entry(&drift.after, result, key)
                    && entry(&drift.before, own, key).is_none()
            };
            let kept = entries.iter().filter(|(key, _)| !is_displaced(key)).map(|(key, it)| (key.clone(), it.clone()));
            Value::map(Type::Dynamic, kept).with_marks(value.marks())
        })
    }
}
