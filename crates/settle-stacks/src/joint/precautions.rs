//! Orderings for objects that may be moving from one stack to another, where no id proves it.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::{Action, Change, Plan};
use settle_syntax::Diagnostic;
use settle_value::Str;

use super::Joint;
use super::plan::{JointPlan, Planning};
use crate::estate::blocks_in;
use crate::order::Need;

/// Its changes to objects that exist outside the state.
pub(super) fn outward(plan: &Plan, is_chosen: impl Fn(Action) -> bool) -> impl Iterator<Item = &Change> {
    plan.changes.iter().filter(move |change| is_chosen(change.action) && !change.provider.config.source.is_logical())
}

pub(super) fn types(plan: &Plan, is_chosen: impl Fn(Action) -> bool) -> BTreeSet<Str> {
    outward(plan, is_chosen).map(|change| change.address.instance.resource.type_name.clone()).collect()
}

pub(super) fn take(joint: &mut JointPlan, Joint { estate, members, .. }: &Joint) {
    let of_each = |action: Action| -> BTreeMap<String, BTreeSet<Str>> {
        let all = joint.planned().map(|(name, it)| (name.to_owned(), types(&it.plan, |other| other == action)));
        all.filter(|(_, types)| !types.is_empty()).collect()
    };
    let (deleting, creating) = (of_each(Action::Delete), of_each(Action::Create));
    let incomplete = joint.stacks.iter().filter(|(_, it)| it.planned().is_none_or(|it| !it.plan.deferred.is_empty()));
    let heirs = incomplete.filter_map(|(name, _)| {
        let existing = members.get(name).and_then(|it| it.ledger().ok()).map(|ledger| blocks_in(&ledger.state()));
        Some((name.clone(), estate.stacks.get(name)?.types_to_import(&existing.unwrap_or_default())))
    });
    let heirs: Vec<_> = heirs.collect();
    for (deleter, deleted) in &deleting {
        for (heir, imports) in heirs.iter().filter(|(heir, _)| heir != deleter) {
            if let Some(type_name) = deleted.intersection(imports).next()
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
        // Its second plan may read the creator's state, and would then have to wait for it.
        let may_read_any = |name: &String| {
            let is_preview =
                joint.stacks.get(name).and_then(Planning::planned).is_some_and(|it| it.plan.options.preview.is_some());
            is_preview && estate.stacks.get(name).is_some_and(|stack| stack.has_hidden_reads)
        };
        if sooner.iter().chain([deleter]).any(may_read_any) {
            continue;
        }
        for (creator, _) in
            creating.iter().filter(|(name, created)| !sooner.contains(*name) && !created.is_disjoint(deleted))
        {
            joint.order.add(creator, deleter, Need::Courtesy);
        }
    }
}
