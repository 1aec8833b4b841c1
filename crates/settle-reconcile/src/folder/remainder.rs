//! What stands between a folder and its fixed point after a pass.

use std::collections::BTreeMap;

use jiff::Timestamp;
use settle_address::Mode;
use settle_engine::{Action, Change, Plan, Standing, Status};
use settle_state::{ObjectAddress, State};

use super::activity::action_name;
use super::allowance::{Wait, Waits, Write, is_write};
use crate::Refusal;

/// Why an object is not as its configuration says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Pending,
    Held,
    InDoubt,
    Unverified,
    Rival,
    Approval,
    Dependency,
    ObjectBudget,
    ProviderBudget,
    Breaker,
}

#[derive(Default)]
pub(super) struct Remainder {
    /// The managed objects in the state.
    pub objects: usize,
    pub unsettled: BTreeMap<ObjectAddress, Cause>,
    pub notices: Vec<Notice>,
}

/// A change that the loop has not made. The engine's own diagnostics tell of holds, rivals and failures.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Notice {
    pub message: String,
    pub address: String,
    pub action: &'static str,
    pub cause: Cause,
    pub attributes: Option<String>,
    pub until: Option<Timestamp>,
    pub help: Option<String>,
}

impl Cause {
    pub const ALL: [Cause; 10] = [
        Cause::Pending,
        Cause::Held,
        Cause::InDoubt,
        Cause::Unverified,
        Cause::Rival,
        Cause::Approval,
        Cause::Dependency,
        Cause::ObjectBudget,
        Cause::ProviderBudget,
        Cause::Breaker,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Cause::Pending => "pending",
            Cause::Held => "held",
            Cause::InDoubt => "in_doubt",
            Cause::Unverified => "unverified",
            Cause::Rival => "rival",
            Cause::Approval => "approval",
            Cause::Dependency => "dependency",
            Cause::ObjectBudget => "object_budget",
            Cause::ProviderBudget => "provider_budget",
            Cause::Breaker => "breaker",
        }
    }
}

impl Remainder {
    /// After a pass that began with `plan`, and whose apply, if it had one, left `standing` and `state`.
    pub fn new(plan: &Plan, standing: &Standing, state: &State) -> Self {
        let planned = plan.changes.iter().filter_map(|change| {
            let causes = [
                (change.is_blocked(), Cause::Rival),
                (change.is_held(), Cause::Held),
                (is_write(change) && !standing.objects.contains_key(&change.address), Cause::Pending),
            ];
            causes.into_iter().find(|(applies, _)| *applies).map(|(_, cause)| (change.address.clone(), cause))
        });
        let mut unsettled: BTreeMap<ObjectAddress, Cause> = planned.collect();
        for (address, status) in &standing.objects {
            let cause = match status {
                Status::Done => continue,
                Status::Failed | Status::Skipped { .. } | Status::Pending => Cause::Pending,
                Status::Held => Cause::Held,
                Status::InDoubt => Cause::InDoubt,
                Status::Unverified => Cause::Unverified,
                Status::Rival => Cause::Rival,
            };
            unsettled.entry(address.clone()).or_insert(cause);
        }
        unsettled.extend(state.notes.doubts.keys().map(|instance| (instance.clone().into(), Cause::InDoubt)));
        let objects = state.objects.keys().filter(|address| address.instance.resource.mode == Mode::Managed).count();
        Self { objects, unsettled, notices: Vec::new() }
    }

    /// Names the changes of a plan that wait.
    pub fn note_waits(&mut self, plan: &Plan, waits: &Waits) {
        for change in plan.changes.iter().filter(|change| is_write(change)) {
            let Some(wait) = waits.get(&change.address) else { continue };
            let notice = Notice::of_wait(change, plan, wait);
            self.unsettled.insert(change.address.clone(), notice.cause);
            self.notices.push(notice);
        }
    }

    /// Names all that a plan would do, for a loop that only observes.
    pub fn note_differences(&mut self, plan: &Plan) {
        for change in plan.changes.iter().filter(|change| change.has_effect() && change.action != Action::Read) {
            let action = match change.action {
                Action::NoOp if change.importing.is_some() => "import",
                Action::NoOp => "move",
                action => action_name(action),
            };
            self.unsettled.entry(change.address.clone()).or_insert(Cause::Pending);
            self.notices.push(Notice::of_difference(change.address.to_string(), action, attributes(change, plan)));
        }
        let outputs = plan.outputs.iter().filter(|(_, it)| it.action != Action::NoOp && it.after.is_wholly_known());
        let notices =
            outputs.map(|(name, it)| Notice::of_difference(format!("output.{name}"), action_name(it.action), None));
        self.notices.extend(notices);
    }

    pub fn is_settled(&self) -> bool {
        self.unsettled.is_empty() && self.notices.is_empty()
    }

    pub fn first_limit_to_end(&self) -> Option<Timestamp> {
        self.notices.iter().filter_map(|notice| notice.until).min()
    }
}

impl Notice {
    fn of_difference(address: String, action: &'static str, attributes: Option<String>) -> Self {
        let message = format!("an apply would {action} {address}");
        Self { message, address, action, cause: Cause::Pending, attributes, until: None, help: None }
    }

    fn of_wait(change: &Change, plan: &Plan, wait: &Wait) -> Self {
        let (address, action) = (change.address.to_string(), action_name(change.action));
        let mut attributes = attributes(change, plan);
        let raise = |limit| format!("it goes on by itself; `settle apply` makes it now, and settle.hcl sets `{limit}`");
        let (cause, why, help) = match wait {
            Wait::Approval => (
                Cause::Approval,
                "a person has to approve it".to_owned(),
                "review it with `settle apply -lock-timeout=5m`, or run the loop with -allow-destroy".to_owned(),
            ),
            Wait::Doubt => (
                Cause::InDoubt,
                "an earlier create may have made the object".to_owned(),
                format!("import it if it exists, or else run `settle status -clear '{address}'`"),
            ),
            Wait::FailedAct => (
                Cause::Approval,
                "its last attempt failed, and may have had its effect all the same".to_owned(),
                "edit its configuration, or run it again with `settle apply -lock-timeout=5m`".to_owned(),
            ),
            Wait::Behind(other) => (
                Cause::Dependency,
                match other {
                    Some(other) => format!("it must not go without the change to {other}, which waits"),
                    None => "it depends on a change that waits".to_owned(),
                },
                "it goes on together with that change".to_owned(),
            ),
            Wait::Limit(Refusal::ObjectBudget { .. }) => {
                (Cause::ObjectBudget, "the object has spent its write budget".to_owned(), raise("object_writes"))
            }
            Wait::Limit(Refusal::ProviderBudget { .. }) => (
                Cause::ProviderBudget,
                format!("{} has spent its write budget", change.provider),
                raise("provider_writes"),
            ),
            Wait::Limit(Refusal::Breaker { paths, .. }) if paths.is_empty() => (
                Cause::Breaker,
                "the breaker is open, as something keeps deleting the object".to_owned(),
                "stop the other writer, or remove the resource".to_owned(),
            ),
            Wait::Limit(Refusal::Breaker { paths, .. }) => {
                attributes = Some(paths.join(", "));
                (
                    Cause::Breaker,
                    format!("the breaker is open, as something keeps changing `{}`", paths.join("`, `")),
                    "stop the other writer, or leave the attribute to it with `ignore_changes`".to_owned(),
                )
            }
        };
        let until = if let Wait::Limit(refusal) = wait { Some(refusal.until()) } else { None };
        let message = format!("waiting to {action} {address}: {why}");
        Self { message, address, action, cause, attributes, until, help: Some(help) }
    }
}

fn attributes(change: &Change, plan: &Plan) -> Option<String> {
    Some(Write::of(change, plan).intended.paths.join(", ")).filter(|names| !names.is_empty())
}
