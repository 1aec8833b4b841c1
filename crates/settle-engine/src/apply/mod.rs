//! Applying: the plan's tasks in order, then verification, then a further round where one is due.

mod deletions;
mod execution;
mod invocations;
mod keepers;
mod neighbours;
pub(crate) mod order;
mod outputs;
mod queue;
mod removals;
mod reprieves;
mod rounds;
mod surprises;
mod tally;
mod verification;
mod writes;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use settle_address::{ResourceInstance, Trigger};
use settle_lifecycle::YOUTH;
use settle_state::{Ledger, State};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Str;

use crate::{Change, Clash, Counts, Fallible, Input, Plan, Run, Standing, Status};

/// tofu configures providers anew for an apply, which renews their tokens. A process this young has lost nothing.
const AGE_OF_STALE_PROCESS: Duration = Duration::from_secs(5);

/// Whoever may allow more than the first plan.
#[async_trait(?Send)]
pub trait Approver {
    /// False for a saved plan, which bounds what is written.
    fn allows_rounds(&self) -> bool;
    /// Shows a further round and asks for it. It is routine if it only updates in place, or creates what was deferred.
    async fn approve_round(&self, number: usize, plan: &Plan, is_routine: bool) -> bool;
}

#[derive(Debug, Default)]
pub struct Applied {
    pub standing: Standing,
    /// They name the cause of all that is not done. The errors have been announced as they happened.
    pub diagnostics: Diagnostics,
}

/// What the rounds of one apply have in common.
struct Apply<'e> {
    run: &'e Run,
    ledger: &'e Ledger,
    inputs: BTreeMap<Str, Input>,
    standing: RefCell<Standing>,
    /// The invocations that have been sent.
    invoked: RefCell<BTreeSet<(Option<Trigger>, ResourceInstance)>>,
}

impl Run {
    /// Carries out a plan, and saves the state whatever happens.
    pub fn apply<'a>(
        &'a self,
        plan: &'a Plan,
        ledger: &'a Ledger,
        approver: &'a dyn Approver,
    ) -> LocalBoxFuture<'a, Applied> {
        Box::pin(async move {
            let (runtime, mut inputs) = (&self.runtime, self.inputs.variables.clone());
            for (name, value) in &plan.variables {
                let span = inputs.remove(name).and_then(|input| input.span);
                inputs.insert(name.clone(), Input { value: value.clone(), span });
            }
            let apply = Apply { run: self, ledger, inputs, standing: RefCell::default(), invoked: RefCell::default() };
            runtime.announces_errors.set(true);
            if runtime.reported(check_applicable(plan, ledger)).is_some() {
                runtime.remember_hosts(&ledger.state());
                // A suite keeps its processes from run to run.
                if (plan.changes.iter().any(Change::has_effect) || !plan.invocations.is_empty())
                    && self.trial().is_none()
                {
                    runtime.pool.renew(AGE_OF_STALE_PROCESS).await;
                }
                tokio::select! {
                    biased;
                    () = self.supervise(apply.all_rounds(plan, approver)) => {}
                    never = ledger.keep_saving(runtime.wind_down.cancelled()) => match never {},
                }
                apply.conclude(plan);
                runtime.reported(ledger.finish().await.map_err(Into::into));
            }
            runtime.announces_errors.set(false);
            let standing = Standing { has_errors: runtime.has_errors(), ..apply.standing.take() };
            Applied { standing, diagnostics: runtime.take_reported() }
        })
    }
}

fn check_applicable(plan: &Plan, ledger: &Ledger) -> Fallible<()> {
    if plan.options.preview.is_some() {
        let error = Diagnostic::error("this plan was made ahead of other stacks, and cannot be applied without them");
        return Err(error.help("apply the plan of all the stacks").into());
    }
    Ok(plan.check_fresh(&ledger.state())?)
}

impl Plan {
    pub fn check_fresh(&self, state: &State) -> Result<(), Diagnostic> {
        if (&state.lineage, state.serial) == (&self.prior.lineage, self.prior.serial) {
            return Ok(());
        }
        Err(Diagnostic::error("the saved plan is stale: the state has changed since it was made")
            .help("nothing was applied; make a new plan"))
    }
}

impl Apply<'_> {
    /// Tidies the notes, and makes sure that all that is not done has its cause named.
    fn conclude(&self, plan: &Plan) {
        let (runtime, mut standing) = (&self.run.runtime, self.standing.borrow_mut());
        let has_written = standing.counts != Counts::default();
        self.ledger.edit(|State { objects, notes, .. }| {
            let exists = |instance: &ResourceInstance| objects.contains_key(&instance.clone().into());
            notes.differences.retain(|instance, _| exists(instance));
            notes.created.retain(|instance, at| exists(instance) && (!has_written || runtime.age_of(*at) < YOUTH));
        });
        self.run.warn_of_idle_doubts(plan, &self.ledger.state().notes);
        for (rivals, clash) in plan.changes.iter().filter_map(Change::rivalry).collect::<BTreeSet<_>>() {
            let (who, help) = match clash {
                Clash::Values => ("the rivals ", "merge them into one resource, and apply again"),
                Clash::Order => ("", "import the object where it is wanted, or first apply the stack that deletes it"),
            };
            let error = format!("{who}{} were not written, nor was anything that depends on them", rivals.join(", "));
            runtime.report(Diagnostic::error(error).help(help));
        }
        let undone = standing.objects.iter().find(|(_, status)| status.is_failure());
        if let Some((address, _)) = undone.filter(|_| !runtime.has_errors()) {
            let error = Diagnostic::error(format!("{address} was not changed as the plan showed"));
            runtime.report(error.help("plan and apply again to see what is to be done now"));
        }
        for instance in self.ledger.state().notes.doubts.keys() {
            standing.set(instance.clone(), Status::InDoubt);
        }
    }
}
