//! Why a plan does what it does. It needs only the plan and its configuration, and calls no provider.
//!
//! The earlier configuration is not known. So the configuration is evaluated again over the planned values, and each
//! leaf that changes is followed backwards, with its old value as the guide, to the places that could have changed it.

mod across;
mod arguments;
mod calls;
mod collections;
mod context;
mod crossings;
mod excerpt;
mod existence;
mod given;
mod inheritance;
mod leads;
mod leaves;
mod model;
mod providers;
mod public;
mod question;
mod readings;
mod references;
mod repeats;
mod sources;
mod strings;
mod trace;
mod updates;
mod verdicts;

use std::collections::{BTreeMap, HashSet};

use settle_address::Mode;
use settle_value::{Path, Str};

pub use self::across::StackPlan;
use self::crossings::{Border, Incoming};
use self::existence::Census;
pub use self::given::Given;
use self::leads::Trace;
pub use self::model::{Account, CauseKind, Causes, Difference, FirstCause, Hop, Link, Place, Reading, Upstream};
use self::trace::Tracer;
use self::updates::stated;
use self::verdicts::Vouched;
use crate::walk::Walk;
use crate::{Action, Change, Plan, Run};

impl Run {
    /// `given` says where the root module's variables got their values.
    pub fn causes(&self, plan: &Plan, given: &BTreeMap<Str, Given>) -> Causes {
        let (mut causes, _) = self.trace(plan, given, None);
        causes.inherit(inheritance::order(&self.program, plan));
        causes
    }

    /// The links alone. With `incoming` it is one stack of several, so that its outputs are traced too.
    fn trace(&self, plan: &Plan, given: &BTreeMap<Str, Given>, incoming: Option<&Incoming>) -> (Causes, Border) {
        let has_exports = incoming.is_some() && plan.outputs.values().any(|output| output.action != Action::NoOp);
        if !has_exports && plan.changes.iter().all(|change| change.action == Action::NoOp) {
            let accounts = plan.changes.iter().map(|_| Account::default()).collect();
            return (Causes { accounts, ..Causes::default() }, Border::default());
        }
        let walk = Walk::replay(self, plan);
        let (tracer, census) = (Tracer::new(&walk, plan, given, incoming), Census::of(plan));
        let findings = plan.changes.iter().map(|change| {
            let mut findings = match change.action {
                Action::NoOp => return Vec::new(),
                Action::Create => vec![stated(tracer.why_created(change, &census))],
                Action::Delete | Action::Forget => vec![stated(tracer.why_gone(change, &census))],
                Action::Read => tracer.why_read(change),
                _ => tracer.why_written(change),
            };
            if findings.iter().all(|finding| finding.trace.is_empty()) {
                let type_name = change.address.instance.resource.type_name.clone();
                findings = vec![stated(Trace::stated(CauseKind::Provider(type_name)))];
            }
            findings
        });
        let findings = findings.chain(has_exports.then(|| tracer.why_outputs_change())).collect();
        let (first, mut accounts) = tracer.judge(findings, &vouched(&tracer, &census));
        let exports = accounts.drain(plan.changes.len()..).flat_map(|account| account.links).collect();
        let border = Border { crossings: tracer.crossings.take(), exports };
        (Causes { first, accounts, readings: tracer.readings.take().all }, border)
    }
}

/// One object speaks for its block, so that this costs as much as the configuration is large.
fn vouched<'e>(tracer: &Tracer<'e>, census: &Census) -> Vouched {
    let (mut vouched, mut blocks) = (Vouched::default(), HashSet::new());
    vouched.add(tracer.vouched_by_keys(census));
    for change in &tracer.plan.changes {
        let address = &change.address.instance;
        let is_witness = address.resource.mode == Mode::Managed && change.importing.is_none();
        if is_witness && !change.before.is_null() && !change.after.is_null() && blocks.insert(address.path()) {
            vouched.add(tracer.vouched_by(change));
        }
    }
    vouched
}

impl Change {
    /// The leaves that differ between its two sides.
    pub fn differences(&self) -> Vec<Difference> {
        leaves::differing(&Path::default(), &self.before, &self.after).into_iter().map(|it| it.difference).collect()
    }
}
