//! Applying: the plan's steps in order, then verification, then a further round where one is due.

pub(crate) mod order;
mod pass;
mod rounds;
mod surprises;
mod verification;
mod writes;

use std::collections::BTreeMap;

use async_trait::async_trait;
use settle_address::ResourceInstance;
use settle_state::{Ledger, State};
use settle_syntax::Diagnostic;
use settle_value::Str;

use crate::lifecycle::read::YOUTH;
use crate::{Applied, Counts, Engine, Fallible, Input, Plan, Remark, Unsettled};

/// Whoever may allow more than the first plan.
#[async_trait(?Send)]
pub trait Approver {
    /// False for a saved plan, which bounds what is written.
    fn allows_rounds(&self) -> bool;
    /// Shows a further round and asks for it. It is routine if it only updates in place, or creates what was deferred.
    async fn approve_round(&self, number: usize, plan: &Plan, is_routine: bool) -> bool;
}

/// What the rounds of one apply have in common.
struct Run<'e> {
    engine: &'e Engine,
    ledger: &'e Ledger,
    inputs: BTreeMap<Str, Input>,
    counts: Counts,
    unsettled: Unsettled,
}

impl Engine {
    /// Carries out a plan, and saves the state whatever happens.
    pub async fn apply(&self, plan: &Plan, ledger: &Ledger, approver: &dyn Approver) -> Applied {
        let mut inputs = self.setup.variables.clone();
        for (name, value) in &plan.variables {
            let span = inputs.remove(name).and_then(|input| input.span);
            inputs.insert(name.clone(), Input { value: value.clone(), span });
        }
        let mut run = Run { engine: self, ledger, inputs, counts: Counts::default(), unsettled: Unsettled::default() };
        if self.succeeds(check_fresh(plan, ledger)) {
            self.remember_hosts(&ledger.state());
            self.supervise(run.all_rounds(plan, approver)).await;
            run.conclude(plan);
            self.succeeds(ledger.finish().await.map_err(Into::into));
        }
        Applied { counts: run.counts, unsettled: run.unsettled, diagnostics: self.take_reported() }
    }
}

fn check_fresh(plan: &Plan, ledger: &Ledger) -> Fallible<()> {
    let state = ledger.state();
    if (&state.lineage, state.serial) == (&plan.prior.lineage, plan.prior.serial) {
        return Ok(());
    }
    Err(Diagnostic::error("the saved plan is stale: the state has changed since it was made")
        .help("nothing was applied; make a new plan")
        .into())
}

impl Run<'_> {
    /// Tidies the notes, and names what stands between the infrastructure and its fixed point.
    fn conclude(&mut self, plan: &Plan) {
        let engine = self.engine;
        let has_written = self.counts != Counts::default();
        self.ledger.edit(|State { objects, notes, .. }| {
            let exists = |instance: &ResourceInstance| objects.contains_key(&instance.clone().into());
            notes.differences.retain(|instance, _| exists(instance));
            notes.created.retain(|instance, at| exists(instance) && (!has_written || engine.age_of(*at) < YOUTH));
        });
        for (instance, doubt) in &self.ledger.state().notes.doubts {
            self.unsettled.in_doubt.insert(instance.clone());
            engine.report(engine.doubt_warning(instance, doubt));
        }
        self.unsettled.held.extend(
            plan.changes.iter().filter(|change| change.is_held()).map(|change| change.address.instance.clone()),
        );
        let rivalries = plan.changes.iter().flat_map(|change| &change.remarks).filter_map(|remark| match remark {
            Remark::Blocked { rivals } => Some(rivals.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
            _ => None,
        });
        for names in rivalries.collect::<std::collections::BTreeSet<_>>() {
            engine.report(
                Diagnostic::error(format!(
                    "the rivals {names} were not written, nor was anything that depends on them"
                ))
                .help("merge them into one resource, and apply again"),
            );
        }
    }
}
