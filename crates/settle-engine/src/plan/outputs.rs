//! The changes to the root module's outputs.

use std::collections::BTreeMap;

use settle_address::{ModuleInstance, ModulePath};
use settle_value::{Str, Type, Value};

use super::Planner;
use crate::{Action, Goal, OutputChange};

impl Planner<'_> {
    /// An ephemeral one may well differ while applying.
    pub(super) fn module_outputs(&self) -> BTreeMap<ModuleInstance, BTreeMap<Str, Value>> {
        let is_kept = |module: &&ModulePath| !module.is_root() && self.options.goal == Goal::Normal;
        let frames = self.run.program.config.modules.keys().filter(is_kept).flat_map(|it| self.walk.frames(it));
        let lasting = frames.map(|frame| {
            let mut outputs = frame.outputs.borrow().clone();
            outputs.retain(|name, _| frame.module.outputs.get(name).is_some_and(|output| !output.ephemeral));
            (frame.address.clone(), outputs)
        });
        lasting.collect()
    }

    pub(super) fn output_changes(&self) -> BTreeMap<Str, OutputChange> {
        let (prior, declared) = (self.prior.borrow(), &self.run.program.config.root().outputs);
        let values =
            self.walk.frame(&ModuleInstance::default()).map(|root| root.outputs.borrow().clone()).unwrap_or_default();
        let destroys_all = self.options.goal == Goal::Destroy && !self.options.is_partial();
        let nothing = Value::null(Type::Dynamic);
        let change = |name: &Str| {
            let stored = prior.outputs.get(name);
            let after = match values.get(name) {
                _ if !declared.contains_key(name) || destroys_all => stored.map(|_| nothing.clone())?,
                // A refresh cannot compute what only an apply will create.
                Some(value) if self.options.goal == Goal::Normal || value.is_wholly_known() => {
                    value.without_deep_marks()
                }
                _ => return None,
            };
            let before = stored.map_or(nothing.clone(), |stored| stored.value.clone());
            let was_sensitive = stored.is_some_and(|stored| stored.sensitive);
            let is_sensitive = declared.get(name).map_or(was_sensitive, |output| output.sensitive);
            let action = match (before.is_null(), after.is_null()) {
                (true, true) => Action::NoOp,
                (true, false) => Action::Create,
                (false, true) if !values.contains_key(name) => Action::Delete,
                _ if before == after && was_sensitive == is_sensitive => Action::NoOp,
                _ => Action::Update,
            };
            Some((name.clone(), OutputChange { action, before, after, was_sensitive, is_sensitive }))
        };
        let storable = declared.iter().filter(|(_, output)| !output.ephemeral).map(|(name, _)| name);
        storable.chain(prior.outputs.keys()).filter_map(change).collect()
    }
}
