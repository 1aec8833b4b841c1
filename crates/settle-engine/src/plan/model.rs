//! A plan as data. It is all that apply needs besides the configuration, and it is what a saved plan stores.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use settle_address::{Glob, ModuleInstance, ProviderInstance, ResourceInstance, Selector, Target, Trigger};
use settle_state::{CheckResult, Doubt, ObjectAddress, State};
use settle_value::{Path, Str, Value};

use crate::{Action, Counts, Fix, Reason, Stake};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanOptions {
    pub goal: Goal,
    pub skip_refresh: bool,
    pub targets: Vec<Selector>,
    pub excludes: Vec<Selector>,
    /// What each of their globs stands for, which the plan fills in. A block without keys stands for all of its
    /// instances, or for those that may match once its keys are known.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub glob_matches: BTreeMap<Glob, Vec<Target>>,
    pub replace: Vec<ResourceInstance>,
    /// Write held objects once more.
    pub retry_held: bool,
    /// Write what is in doubt all the same, on a person's word.
    pub retry_doubts: bool,
    /// Leave for a further round what cannot be expanded yet.
    pub allow_deferral: bool,
    /// An action to invoke, all its instances if it has no key. It goes with a refresh that has it as its target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoke: Option<ResourceInstance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// The time of an earlier plan that this one stands in for, so that `plantimestamp()` stays the same.
    #[serde(skip)]
    pub time: Option<Timestamp>,
    /// An earlier plan whose data sources are not read again, as long as their arguments are the same.
    #[serde(skip)]
    pub reads_of: Option<Arc<Plan>>,
}

/// A plan that is made ahead of the changes of other stacks. It is shown and approved, but never applied.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Preview {
    /// Every block may need those changes, and not only those that follow a `terraform_remote_state`.
    pub is_total: bool,
    /// What may need them is not read, and is left for later if its provider cannot be configured.
    pub is_cautious: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub options: PlanOptions,
    pub time: Timestamp,
    /// The root module's variables as they were given or defaulted, without the ephemeral ones.
    pub variables: BTreeMap<Str, Value>,
    /// The state after moves, imports and refresh, with the lineage and serial of the one that was planned from.
    pub prior: State,
    /// In order of address, unchanged objects included.
    pub changes: Vec<Change>,
    /// What refresh found changed outside: each is an update or a deletion, or a move with no change.
    pub drift: Vec<Change>,
    /// In order of their triggers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invocations: Vec<Invocation>,
    pub outputs: BTreeMap<Str, OutputChange>,
    /// Those of the other modules. As in tofu, these are not saved.
    #[serde(skip)]
    pub module_outputs: BTreeMap<ModuleInstance, BTreeMap<Str, Value>>,
    pub checks: Vec<CheckResult>,
    pub deferred: Vec<Deferred>,
    /// A digest of each file that a function read.
    #[serde(default)]
    pub files_read: BTreeMap<String, String>,
    /// The same, in a run with ephemeral or write-only values, which a file may hold. These are not saved.
    #[serde(skip)]
    pub secret_files_read: BTreeMap<String, String>,
    /// What it suggests, before [any trial](crate::Run::fixes).
    #[serde(skip)]
    pub fixes: Vec<Fix>,
    /// What it says of remote objects, if it was made beside the plans of other stacks.
    #[serde(skip)]
    pub stakes: Vec<Stake>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub address: ObjectAddress,
    /// Where the state had it, if it has moved.
    pub previous_address: Option<ResourceInstance>,
    pub provider: ProviderInstance,
    pub action: Action,
    pub reason: Option<Reason>,
    /// Both values carry their sensitive marks, those of the schema included. Null stands for no object.
    pub before: Value,
    pub after: Value,
    pub replace_paths: Vec<Path>,
    /// The id or the identity under which it is imported.
    pub importing: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    /// Of the configuration that was planned, if that was wholly known.
    pub config_digest: Option<String>,
    /// The provider's notes on a planned deletion.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<u8>,
}

/// One call of an action.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub action: ResourceInstance,
    pub provider: ProviderInstance,
    /// Absent if `-invoke` asks for it.
    pub trigger: Option<Trigger>,
    /// With sensitive marks, and without write-only arguments.
    pub config: Value,
}

/// Why addresses that share a remote object cannot both have their way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clash {
    /// They want other values in it.
    #[default]
    Values,
    /// One would create it before the other deletes it.
    Order,
}

/// What the convergence rules have to say about a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remark {
    /// It was not planned, and is here only because other expressions use its value. It is never shown.
    OutOfScope,
    /// It differs at these paths, but is not written. `accepted` means that `settle.hcl` expects this.
    Held { paths: Vec<Path>, accepted: bool },
    /// Its reads keep disagreeing on whether it differs at these paths, so it counts as held.
    Disputed(Vec<Path>),
    /// An earlier create of it may have made an object, so it is not written unless a person says so.
    InDoubt(Doubt),
    /// This argument would force a replacement, but is equal as JSON to what the object has.
    EqualDocument(Str),
    /// It is not written, because it or something it depends on has a rival. The apply will fail.
    Blocked {
        rivals: Vec<ResourceInstance>,
        /// Those in other stacks, each as `STACK:ADDRESS`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        elsewhere: Vec<String>,
        /// Only stacks come to another than the usual one, and their plan is not saved then.
        #[serde(skip)]
        clash: Clash,
    },
    /// It is forgotten and not deleted, because this address has the same remote object.
    KeptFor(ResourceInstance),
    /// The same, for a `STACK:ADDRESS`.
    KeptElsewhere(String),
    /// It is written only after this address, which has the same remote object, is deleted.
    Succeeds(ResourceInstance),
    /// These change because it is replaced.
    FollowedBy(Vec<ResourceInstance>),
    /// It has moved without a `moved` block, to the key that asks for this id.
    FollowsId(String),
    /// No key asks for its id, and it has moved to leave its own to another object.
    Displaced,
    /// Only unknown values force its replacement, so the apply may keep it.
    Tentative,
    /// It is tainted, but reads back as it is configured.
    SeemsWhole,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputChange {
    /// `NoOp`, `Create`, `Update` or `Delete`.
    pub action: Action,
    /// Without marks.
    pub before: Value,
    pub after: Value,
    pub was_sensitive: bool,
    pub is_sensitive: bool,
}

/// A block that cannot be planned until something else is applied. What depends on it waits too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deferred {
    /// A resource or a module call, without keys.
    pub block: Target,
    pub reason: String,
    /// The resource blocks that wait, this one included.
    pub waiting: BTreeSet<settle_address::ResourcePath>,
}

impl PlanOptions {
    /// Whether `-target` or `-exclude` leaves something out.
    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }
}

impl Invocation {
    pub(crate) fn identity(&self) -> (Option<Trigger>, ResourceInstance) {
        (self.trigger.clone(), self.action.clone())
    }
}

impl Change {
    pub fn new(
        address: ObjectAddress,
        provider: ProviderInstance,
        action: Action,
        before: Value,
        after: Value,
    ) -> Self {
        let (previous_address, reason, replace_paths, importing, remarks, config_digest, private) = Default::default();
        Self {
            address,
            previous_address,
            provider,
            action,
            reason,
            before,
            after,
            replace_paths,
            importing,
            remarks,
            config_digest,
            private,
        }
    }

    pub fn is_out_of_scope(&self) -> bool {
        self.remarks.iter().any(|remark| matches!(remark, Remark::OutOfScope))
    }

    /// Whether applying it does anything, to the object or to the state.
    pub fn has_effect(&self) -> bool {
        self.action != Action::NoOp || self.importing.is_some() || self.previous_address.is_some()
    }

    /// Held, and not accepted as such.
    pub fn is_held(&self) -> bool {
        self.remarks.iter().any(|remark| matches!(remark, Remark::Held { accepted: false, .. } | Remark::Disputed(_)))
    }

    pub fn doubt(&self) -> Option<&Doubt> {
        self.remarks.iter().find_map(|remark| if let Remark::InDoubt(doubt) = remark { Some(doubt) } else { None })
    }

    /// The rivals that keep it from being written.
    pub fn rivals(&self) -> Option<&[ResourceInstance]> {
        self.remarks
            .iter()
            .find_map(|it| if let Remark::Blocked { rivals, .. } = it { Some(&rivals[..]) } else { None })
    }

    /// The same by name, with those in other stacks.
    pub fn rivalry(&self) -> Option<(Vec<String>, Clash)> {
        self.remarks.iter().find_map(|remark| {
            let Remark::Blocked { rivals, elsewhere, clash } = remark else { return None };
            Some((rivals.iter().map(ToString::to_string).chain(elsewhere.iter().cloned()).collect(), *clash))
        })
    }

    /// Leaves the object that it would delete where it is, for another address that has it too.
    pub(crate) fn give_up_object(&mut self, remark: Remark) {
        if self.action.is_replace() {
            (self.action, self.before) = (Action::Create, Value::null(self.before.ty()));
            (self.reason, self.replace_paths) = (None, Vec::new());
        } else {
            self.action = Action::Forget;
        }
        self.remarks.push(remark);
    }

    pub fn is_tentative(&self) -> bool {
        self.remarks.iter().any(|remark| matches!(remark, Remark::Tentative))
    }

    /// Where the state had it, if it has moved with no `moved` block.
    pub fn former_key(&self) -> Option<&ResourceInstance> {
        let is_rekeyed = |remark: &Remark| matches!(remark, Remark::FollowsId(_) | Remark::Displaced);
        self.previous_address.as_ref().filter(|_| self.remarks.iter().any(is_rekeyed))
    }

    /// The address that has the object which it gives up.
    pub fn keeper(&self) -> Option<&ResourceInstance> {
        self.remarks.iter().find_map(|remark| if let Remark::KeptFor(keeper) = remark { Some(keeper) } else { None })
    }

    /// Whether it gives up its object to another address, here or in another stack.
    pub fn is_kept_for_another(&self) -> bool {
        self.remarks.iter().any(|remark| matches!(remark, Remark::KeptFor(_) | Remark::KeptElsewhere(_)))
    }

    /// The addresses whose objects must be gone before it is written.
    pub(crate) fn predecessors(&self) -> impl Iterator<Item = &ResourceInstance> {
        self.remarks.iter().filter_map(|remark| if let Remark::Succeeds(old) = remark { Some(old) } else { None })
    }

    pub fn is_blocked(&self) -> bool {
        self.rivals().is_some()
    }
}

impl Plan {
    /// Where among the changes that of an instance's current object is.
    pub fn position_of(&self, instance: &ResourceInstance) -> Option<usize> {
        self.changes.binary_search_by(|it| (&it.address.instance, &it.address.deposed).cmp(&(instance, &None))).ok()
    }

    /// The invocations that an instance's change triggers.
    pub fn triggered_by(&self, instance: &ResourceInstance) -> &[Invocation] {
        let order = |invocation: &Invocation| invocation.trigger.as_ref().map(|it| &it.resource).cmp(&Some(instance));
        let first = self.invocations.partition_point(|invocation| order(invocation).is_lt());
        &self.invocations[first..self.invocations.partition_point(|invocation| order(invocation).is_le())]
    }

    /// Whether there is anything to approve.
    pub fn has_effect(&self) -> bool {
        self.changes.iter().any(Change::has_effect)
            || self.outputs.values().any(|output| output.action != Action::NoOp)
            || !self.deferred.is_empty()
            || !self.invocations.is_empty()
            || (self.options.goal == Goal::RefreshOnly && !self.drift.is_empty())
    }

    /// Whether the infrastructure is at its fixed point: nothing to do, nothing held and nothing blocked.
    pub fn is_settled(&self) -> bool {
        !self.has_effect() && !self.changes.iter().any(|change| change.is_held() || change.is_blocked())
    }

    pub fn counts(&self) -> Counts {
        let count = |test: fn(&Change) -> bool| self.changes.iter().filter(|change| test(change)).count();
        Counts {
            imported: count(|change| change.importing.is_some()),
            added: count(|change| change.action.creates()),
            changed: count(|change| change.action == Action::Update),
            destroyed: count(|change| change.action.deletes()),
            forgotten: count(|change| change.action.forgets()),
            invoked: self.invocations.len(),
        }
    }
}
