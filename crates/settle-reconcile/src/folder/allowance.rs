//! Which changes of a plan a loop may make by itself, given what it has written before.

use std::collections::BTreeMap;

use jiff::Timestamp;
use settle_address::{ProviderInstance, ResourceInstance};
use settle_converge::{LoopLimits, Settings, decided_changes};
use settle_engine::{Action, Change, Plan, Reason};
use settle_state::ObjectAddress;

use crate::{IntendedWrite, ProviderBudget, Refusal, WriteHistory};

/// Why a change is not made in this pass.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Wait {
    /// It deletes, replaces or forgets an object.
    Approval,
    /// An earlier create went unanswered.
    Doubt,
    /// A write of these very values has failed, and its type acts or an action went before it.
    FailedAct,
    Limit(Refusal),
    /// It cannot go without another change that waits, which is named where it is known.
    Behind(Option<ResourceInstance>),
}

pub(super) type Waits = BTreeMap<ObjectAddress, Wait>;

#[derive(Default)]
pub(super) struct Allowance {
    limits: LoopLimits,
    /// The writes that have failed, each with the digest of its configuration if that was known. The next
    /// pass keeps those of types that act.
    failed_acts: BTreeMap<ResourceInstance, Option<String>>,
    /// Likewise, the writes that an action has gone before, and that have not succeeded since.
    preludes: BTreeMap<ResourceInstance, Option<String>>,
    histories: BTreeMap<ResourceInstance, WriteHistory>,
    budgets: BTreeMap<ProviderInstance, ProviderBudget>,
}

/// A change that is about to be made, as the histories will know it.
pub(super) struct Write {
    pub action: Action,
    pub provider: ProviderInstance,
    pub intended: IntendedWrite,
    config_digest: Option<String>,
}

/// Whether a change does something to an object, or takes one out of the state.
pub(super) fn is_write(change: &Change) -> bool {
    !matches!(change.action, Action::NoOp | Action::Read)
}

impl Write {
    pub fn of(change: &Change, plan: &Plan) -> Self {
        // Only a wish that was fulfilled before can have been undone. Any other gets a name that no later plan repeats.
        let is_repeatable = matches!(change.reason, None | Some(Reason::ReplaceBecauseCannotUpdate));
        let wish = change.config_digest.clone().filter(|_| is_repeatable).unwrap_or_else(|| plan.time.to_string());
        let paths = match change.action {
            Action::Update => decided_changes(&change.before, &change.after),
            _ => change.replace_paths.clone(),
        };
        let paths = paths.iter().filter(|path| !path.is_empty()).map(ToString::to_string).collect();
        Self {
            action: change.action,
            provider: change.provider.clone(),
            intended: IntendedWrite { wish, paths },
            config_digest: change.config_digest.clone(),
        }
    }
}

impl Allowance {
    /// Takes in the settings of a pass. A failed act stays barred only while its plan still asks for the same.
    pub fn prepare(&mut self, settings: &Settings, plan: &Plan) {
        self.limits = settings.loops;
        let is_due = |instance: &ResourceInstance, digest: &Option<String>| {
            let change = plan.position_of(instance).map(|position| &plan.changes[position]);
            change.is_some_and(|it| is_write(it) && it.config_digest == *digest)
        };
        self.failed_acts.retain(|it, digest| settings.acts(&it.resource.type_name) && is_due(it, digest));
        self.preludes.retain(|it, digest| is_due(it, digest));
    }

    pub fn note_prelude(&mut self, instance: &ResourceInstance, write: &Write) {
        self.preludes.insert(instance.clone(), write.config_digest.clone());
    }

    /// The changes that must wait for a reason of their own.
    pub fn refusals(&self, plan: &Plan, allows_destroy: bool, now: Timestamp) -> Waits {
        // The writes of one plan are spent on trial, so that together they stay within a provider's budget.
        let mut budgets = self.budgets.clone();
        let mut refusal = |change: &Change| {
            if change.doubt().is_some() {
                return Some(Wait::Doubt);
            }
            if [&self.failed_acts, &self.preludes].iter().any(|it| it.contains_key(&change.address.instance)) {
                return Some(Wait::FailedAct);
            }
            if gives_up_object(change) && !allows_destroy {
                return Some(Wait::Approval);
            }
            let history = self.histories.get(&change.address.instance).filter(|_| calls_provider(change))?;
            let Write { provider, intended, .. } = Write::of(change, plan);
            let budget = budgets.entry(provider).or_default();
            let permitted = history.permit(&intended, budget, &self.limits, now);
            permitted.map(|()| history.charge(budget, &self.limits, now)).err().map(Wait::Limit)
        };
        let writes = plan.changes.iter().filter(|change| is_write(change));
        writes.filter_map(|change| Some((change.address.clone(), refusal(change)?))).collect()
    }

    pub fn record(&mut self, instance: &ResourceInstance, write: &Write, now: Timestamp, succeeded: bool) {
        let budget = self.budgets.entry(write.provider.clone()).or_default();
        let history = self.histories.entry(instance.clone()).or_default();
        history.charge(budget, &self.limits, now);
        history.record(&write.intended, &self.limits, now, succeeded);
        match succeeded {
            true => self.preludes.remove(instance),
            false => self.failed_acts.insert(instance.clone(), write.config_digest.clone()),
        };
    }

    pub fn drop_lapsed(&mut self, now: Timestamp) {
        self.histories.retain(|_, history| !history.has_lapsed(&self.limits, now));
    }
}

/// A replacement whose old object passes to another address is planned as a create, and still forgets one.
fn gives_up_object(change: &Change) -> bool {
    change.action.deletes() || change.action.forgets() || change.is_kept_for_another()
}

fn calls_provider(change: &Change) -> bool {
    change.action != Action::Forget
}
