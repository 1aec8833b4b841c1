//! What later stacks may have done to one that had settled.

use std::collections::BTreeSet;

use settle_address::{ResourceInstance, Selector};
use settle_engine::{Action, Goal, Plan, PlanOptions};
use settle_state::State;
use settle_syntax::Diagnostic;
use settle_value::Str;

use super::apply::Course;
use super::precautions::{outward, types};
use super::verdict::Ending;

/// What one stack's apply was to do.
pub(super) struct Deeds {
    created: Vec<ResourceInstance>,
    deleted_types: BTreeSet<Str>,
    /// As the apply left it, if it has created anything.
    state: Option<State>,
}

impl Deeds {
    pub fn of(plan: &Plan, state: &State) -> Self {
        let created: Vec<_> = outward(plan, Action::creates).map(|change| change.address.instance.clone()).collect();
        Self {
            deleted_types: types(plan, Action::deletes),
            state: (!created.is_empty()).then(|| state.clone()),
            created,
        }
    }
}

impl Course<'_> {
    pub fn note_outdated_reads(&self) {
        for (name, member) in self.joint.members.iter().filter(|_| self.plan.goal != Goal::Destroy) {
            if let Some(Ending::Applied { outdated, .. }) = self.endings.borrow_mut().get_mut(name) {
                let places = member.window.places_outdated();
                let owners = places.iter().filter_map(|place| self.joint.estate.owner_of(place));
                *outdated = owners.filter(|owner| owner != name).map(str::to_owned).collect();
            }
        }
    }

    /// Reads a new object once more if a stack that did not come first has deleted one of its type.
    pub async fn look_for_losses(&self) {
        let (deeds, order) = (self.deeds.take(), self.order.borrow().clone());
        let look = async |name: &str| {
            let (Deeds { created, state, .. }, member) = (deeds.get(name)?, self.joint.members.get(name)?);
            let sooner = order.before([name]);
            let others = deeds.iter().filter(|(other, _)| *other != name && !sooner.contains(other.as_str()));
            let deleted: BTreeSet<&Str> = others.flat_map(|(_, deeds)| &deeds.deleted_types).collect();
            let at_risk: BTreeSet<_> = created.iter().filter(|it| deleted.contains(&it.resource.type_name)).collect();
            let state = state
                .as_ref()
                .filter(|_| !at_risk.is_empty() && member.converge && !member.root.stop.is_cancelled())?;
            let targets = at_risk.iter().map(|address| Selector::from((*address).clone())).collect();
            let options = PlanOptions { goal: Goal::RefreshOnly, targets, ..PlanOptions::default() };
            let (planned, diagnostics) = member.plan_from(state, options).await;
            member.pool.shut_down().await;
            let Some(planned) = planned else {
                let warning =
                    Diagnostic::warning("its new objects could not be read again after other stacks' deletions");
                let errors: Vec<String> =
                    diagnostics.iter().filter(|it| it.is_error()).map(ToString::to_string).collect();
                member
                    .desk
                    .report(warning.detail(errors.join("\n")).help("plan again to see that they are there").into());
                return None;
            };
            let gone = planned.plan.drift.into_iter().filter(|drift| drift.action == Action::Delete);
            let gone: Vec<_> = gone.map(|drift| drift.address.instance).filter(|it| at_risk.contains(it)).collect();
            member.desk.report(gone.iter().map(loss).collect());
            if let Some(Ending::Applied { lost, .. }) = self.endings.borrow_mut().get_mut(name) {
                *lost = gone;
            }
            Some(())
        };
        order.run(async |name| Box::pin(look(name)).await.unwrap_or_default()).await;
    }
}

fn loss(address: &ResourceInstance) -> Diagnostic {
    Diagnostic::error(format!("{address} is gone, after another stack has deleted an object of its type"))
        .about(address)
        .help("the two were probably one object; apply again to create it anew")
}
