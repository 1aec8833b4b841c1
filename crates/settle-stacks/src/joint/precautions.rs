//! Orderings for objects that may be moving from one stack to another, where no id proves it.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::{Action, Change, Plan};
use settle_syntax::Diagnostic;
use settle_value::Str;

use super::plan::JointPlan;
use crate::estate::Estate;
use crate::order::Need;

/// Its changes to objects that exist outside the state.
pub(super) fn outward(plan: &Plan, is_chosen: impl Fn(Action) -> bool) -> impl Iterator<Item = &Change> {
    plan.changes.iter().filter(move |change| is_chosen(change.action) && !change.provider.config.source.is_logical())
}

pub(super) fn types(plan: &Plan, is_chosen: impl Fn(Action) -> bool) -> BTreeSet<Str> {
    outward(plan, is_chosen).map(|change| change.address.instance.resource.type_name.clone()).collect()
}

pub(super) fn take(joint: &mut JointPlan, estate: &Estate) {
    let of_each = |action: Action| -> BTreeMap<String, BTreeSet<Str>> {
        let all = joint.planned().map(|(name, it)| (name.to_owned(), types(&it.plan, |other| other == action)));
        all.filter(|(_, types)| !types.is_empty()).collect()
    };
    let (deleting, creating) = (of_each(Action::Delete), of_each(Action::Create));
    let incomplete = joint.stacks.iter().filter(|(_, it)| it.planned().is_none_or(|it| !it.plan.deferred.is_empty()));
    let heirs: Vec<_> =
        incomplete.filter_map(|(name, _)| Some((name.clone(), estate.stacks.get(name)?.imports()))).collect();
    for (deleter, deleted) in &deleting {
        for (heir, imports) in heirs.iter().filter(|(heir, _)| heir != deleter) {
            if let Some(type_name) = deleted.iter().find(|type_name| imports.contains(&format!("{type_name}.")))
                && !joint.order.add_if_possible(deleter, heir, Need::Bequest)
            {
                let summary =
                    format!("{deleter} deletes an object of the type {type_name}, which {heir} may be about to import");
                joint.diagnostics.push(Diagnostic::warning(summary).help("if so, keep it with a `removed` block"));
            }
        }
    }
    for (deleter, deleted) in &deleting {
        let sooner: BTreeSet<String> = joint.order.before([deleter.as_str()]).into_iter().map(str::to_owned).collect();
        for (creator, _) in
            creating.iter().filter(|(name, created)| !sooner.contains(*name) && !created.is_disjoint(deleted))
        {
            joint.order.add(creator, deleter, Need::Courtesy);
        }
    }
}
