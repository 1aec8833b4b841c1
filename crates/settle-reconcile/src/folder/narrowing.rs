//! From the whole plan to the part that a loop may carry out now.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use settle_address::{Dependencies, ResourceInstance, Selector};
use settle_engine::{Action, Change, Plan, PlanOptions, Reason, Remark, Run};
use settle_state::{ObjectAddress, State};
use settle_syntax::{Diagnostic, Diagnostics};

use super::allowance::{Wait, Waits, is_write};

/// Plans again without what waits, until a plan has only what may go on. `waits` gains all that is left out.
///
/// Those plans start from the state that the whole plan has refreshed, so no object is read twice, and moves and
/// imports are behind them.
pub(super) async fn narrow<'p>(
    run: &Run,
    whole: &'p Plan,
    waits: &mut Waits,
    refusals: impl Fn(&Plan) -> Waits,
) -> Result<Cow<'p, Plan>, Diagnostics> {
    let (mut plan, mut excluded) = (Cow::Borrowed(whole), BTreeSet::new());
    loop {
        add_entangled(run, whole, waits);
        let forbidden: Vec<&ObjectAddress> =
            writes(&plan).map(|change| &change.address).filter(|address| waits.contains_key(address)).collect();
        let Some(first) = forbidden.first() else { return Ok(plan) };
        if forbidden.iter().all(|address| excluded.contains(&address.instance)) {
            let error = Diagnostic::error(format!("{first} must wait, but cannot be left out of the plan"));
            return Err(error.help("nothing was written; run `settle apply` to review the whole plan").into());
        }
        excluded.extend(forbidden.iter().map(|address| address.instance.clone()));
        let rest = plan_without(run, whole, &excluded).await?;
        for (address, wait) in refusals(&rest).into_iter().chain(departures(whole, &rest)) {
            waits.entry(address).or_insert(wait);
        }
        plan = Cow::Owned(rest);
    }
}

/// Whether applying a plan would do anything that is worth writing the state for. What a refresh or a data source
/// finds is not, by itself: some APIs answer differently every time.
pub(super) fn is_worth_applying(plan: &Plan, stored: &State, waits: &Waits) -> bool {
    fn bookkeeping(state: &State) -> impl Iterator<Item = (&ObjectAddress, &Dependencies, bool)> {
        let managed = state.objects.iter().filter(|(at, _)| at.instance.resource.mode == settle_address::Mode::Managed);
        managed.map(|(address, object)| (address, &object.dependencies, object.create_before_destroy))
    }
    writes(plan).any(|change| !waits.contains_key(&change.address))
        || plan.outputs.values().any(|output| output.action != Action::NoOp)
        || !plan.deferred.is_empty()
        || plan.prior.notes != stored.notes
        || !bookkeeping(&plan.prior).eq(bookkeeping(stored))
}

pub(super) fn writes(plan: &Plan) -> impl Iterator<Item = &Change> {
    plan.changes.iter().filter(|change| is_write(change))
}

/// Its warnings are dropped: the whole plan has given them all.
async fn plan_without(run: &Run, whole: &Plan, excluded: &BTreeSet<ResourceInstance>) -> Result<Plan, Diagnostics> {
    let excludes = excluded.iter().cloned().map(Selector::from).collect();
    let options = PlanOptions { skip_refresh: true, excludes, ..whole.options.clone() };
    let mut diagnostics = Diagnostics::default();
    let Some(mut plan) = run.plan(&whole.prior, options, &mut diagnostics).await else {
        return Err(diagnostics.into_iter().filter(Diagnostic::is_error).collect());
    };
    // A further round takes these options, and has yet to read what was deferred.
    plan.options.skip_refresh = whole.options.skip_refresh;
    Ok(plan)
}

/// The writes that only one of two plans has. Those that were dropped depend on something that waits. Those that are
/// new come of its absence, as when an object is deleted because the address that would keep it was left out.
fn departures(whole: &Plan, rest: &Plan) -> Waits {
    let actions = |plan| writes(plan).map(|change| (&change.address, change.action)).collect::<BTreeMap<_, _>>();
    let (before, after) = (actions(whole), actions(rest));
    let differing = before.keys().chain(after.keys()).filter(|address| before.get(*address) != after.get(*address));
    differing.map(|address| ((*address).clone(), Wait::Behind(None))).collect()
}

/// Adds the changes that would do harm without one that waits, although they do not depend on it.
fn add_entangled(run: &Run, whole: &Plan, waits: &mut Waits) {
    loop {
        // A trigger fires only in the plan that changes it, so the replacement would be lost for good.
        let mut triggers = BTreeMap::new();
        // What a waiting object uses is not taken away from under it.
        let mut in_use = BTreeMap::new();
        for change in writes(whole).filter(|change| waits.contains_key(&change.address)) {
            let waiting = &change.address.instance;
            if change.reason == Some(Reason::ReplaceByTriggers) {
                triggers
                    .extend(run.program.triggers_of(waiting).into_iter().map(|it| ((&waiting.module, it), waiting)));
            }
            let stored = whole.prior.objects.get(&change.address);
            in_use.extend(stored.iter().flat_map(|object| object.dependencies.iter()).map(|block| (block, waiting)));
        }
        let cause = |change: &Change| -> Option<ResourceInstance> {
            let (instance, action) = (&change.address.instance, change.action);
            let is_trigger = action == Action::Update || action.is_replace();
            let triggered = triggers.get(&(&instance.module, instance.resource.clone())).filter(|_| is_trigger);
            let user = in_use.get(&instance.path()).filter(|_| action.deletes());
            // The two are one remote object, which the old address has to give up first.
            let predecessor = change.remarks.iter().find_map(|remark| match remark {
                Remark::Succeeds(old) if waits.contains_key(&old.clone().into()) => Some(old),
                _ => None,
            });
            triggered.or(user).copied().or(predecessor).cloned()
        };
        let entangled: Waits = writes(whole)
            .filter(|change| !waits.contains_key(&change.address))
            .filter_map(|change| Some((change.address.clone(), Wait::Behind(Some(cause(change)?)))))
            .collect();
        if entangled.is_empty() {
            return;
        }
        waits.extend(entangled);
    }
}
