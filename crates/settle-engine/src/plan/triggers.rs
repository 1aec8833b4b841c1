//! `replace_triggered_by`.

use std::collections::BTreeMap;

use settle_address::{InstanceKey, Resource, ResourceInstance, Target};
use settle_lang::{evaluate, references};
use settle_state::ObjectAddress;
use settle_syntax::{AccessorKind, Diagnostic, Expr};
use settle_value::{Path, Step};

use super::Planner;
use crate::graph::referent::Referent;
use crate::program::Declared;
use crate::walk::Wanted;
use crate::{Action, Change, Fallible, Halt, Program};

impl Program {
    /// The blocks, in an instance's own module, that its `replace_triggered_by` names.
    pub fn triggers_of(&self, instance: &ResourceInstance) -> Vec<Resource> {
        let named = |expr: &Expr| match Referent::parse(references(expr).first()?) {
            Ok((Referent::Resource(resource), _)) => Some(resource),
            _ => None,
        };
        let declared = self.declared(&instance.path());
        declared.iter().flat_map(|it| &it.block.lifecycle.replace_triggered_by).filter_map(named).collect()
    }
}

impl<'e> Planner<'e> {
    pub(super) fn is_triggered(&self, wanted: &Wanted<'e>) -> Fallible<bool> {
        let Declared { block, bound } = wanted.declared;
        let mut triggers = block.lifecycle.replace_triggered_by.iter().zip(&bound.trigger_errors);
        triggers.try_fold(false, |is_triggered, (expr, error)| {
            Ok(self.has_changed(wanted, expr, error.as_ref())? || is_triggered)
        })
    }

    /// A resource triggers when it is updated or replaced, and an attribute when its value changes too.
    fn has_changed(&self, wanted: &Wanted<'e>, expr: &Expr, bad_attribute: Option<&Diagnostic>) -> Fallible<bool> {
        let reference = *references(expr).first().ok_or_else(Halt::impossible)?;
        let (Referent::Resource(resource), taken) = Referent::parse(&reference)? else { return Ok(false) };
        let scope = self.walk.instance_scope(wanted, None);
        let invalid = |summary: &str| {
            Diagnostic::error(summary).at(&expr.span).help("name an instance or an attribute that exists")
        };
        let mut steps = Vec::new();
        for accessor in &reference.accessors[taken..] {
            steps.push(match &accessor.kind {
                AccessorKind::Attribute(name) => Step::Attribute(name.clone()),
                AccessorKind::Index(key) => match InstanceKey::from_value(&evaluate(key, &scope)?) {
                    Some(InstanceKey::Index(index)) => Step::Index(index as usize),
                    Some(InstanceKey::Key(key)) => Step::Key(key),
                    _ => return Err(invalid("this key is not a string or a whole number").into()),
                },
                AccessorKind::Splat(_) => return Err(invalid("a trigger cannot be a splat").into()),
            });
        }
        let key = match steps.first().cloned() {
            Some(Step::Index(index)) => InstanceKey::Index(index as u64),
            Some(Step::Key(key)) => InstanceKey::Key(key),
            _ => InstanceKey::Single,
        };
        let path = Path(steps.split_off(usize::from(key != InstanceKey::Single)));
        let first = ResourceInstance { module: wanted.address.module.clone(), resource, key };
        let changes = self.changes.borrow();
        let (start, target) = (ObjectAddress::from(first.clone()), Target::Resource(first.clone()));
        let named = |changes: &BTreeMap<ObjectAddress, Change>, test: &dyn Fn(&Change) -> bool| {
            changes.range(&start..).take_while(|(at, _)| target.contains(&at.instance)).any(|(_, change)| test(change))
        };
        if first.key != InstanceKey::Single && !named(&changes, &|_| true) {
            return Err(invalid(&format!("there is no {first}")).into());
        }
        let is_changed = |change: &Change| change.action == Action::Update || change.action.is_replace();
        // As in Terraform, this stops the plan only once the attribute is needed.
        if let Some(error) = bad_attribute.filter(|_| named(&changes, &is_changed)) {
            return Err(error.clone().into());
        }
        let triggers = |change: &Change| {
            is_changed(change) && (path.is_empty() || change.before.at(&path) != change.after.at(&path))
        };
        let owed = self.selection.round.filter(|round| round.owes(&wanted.address));
        Ok(named(&changes, &triggers) || owed.is_some_and(|round| named(&round.earlier, &triggers)))
    }
}
