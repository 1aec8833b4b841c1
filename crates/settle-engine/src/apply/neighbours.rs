//! The unchanged objects beside a write. Two resources can undo each other without either failing its own verification.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{Mode, ModuleInstance, ResourcePath};
use settle_lifecycle::{Dialect, ReadBack};
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::Path;

use super::execution::Execution;
use crate::{Action, Change, Fallible, Goal, Halt, Remark, Status};

pub(super) struct Neighbour<'e> {
    pub change: &'e Change,
    /// One of the written objects that it refers to, or is referred to by.
    pub beside: &'e ObjectAddress,
}

type ByBlock<'e> = BTreeMap<ResourcePath, Vec<&'e Change>>;

impl<'e> Execution<'e> {
    /// Whether an object is planned to stay as it is, at an API where another write could reach it.
    pub(super) fn is_bystander(&self, change: &Change) -> bool {
        let instance = &change.address.instance;
        change.action == Action::NoOp
            && change.after.entries().is_some()
            && !change.is_blocked()
            && instance.resource.mode == Mode::Managed
            && self.run.may_share_objects(&change.address, &change.provider)
    }

    pub(super) fn neighbours(&self) -> Vec<Neighbour<'e>> {
        let (standing, sequel) = (self.standing.borrow(), self.sequel.borrow());
        let (mut written, mut resting) = (ByBlock::new(), ByBlock::new());
        for change in self.plan.changes.iter().filter(|_| self.plan.options.goal == Goal::Normal) {
            let instance = &change.address.instance;
            let is_write = !matches!(change.action, Action::NoOp | Action::Read | Action::Forget);
            let is_held =
                change.remarks.iter().any(|remark| matches!(remark, Remark::Held { .. } | Remark::Disputed(_)));
            let status = standing.objects.get(&change.address);
            if is_write
                && status == Some(&Status::Done)
                && self.run.may_share_objects(&change.address, &change.provider)
            {
                written.entry(instance.path()).or_default().push(change);
            } else if self.is_bystander(change)
                && !is_held
                && status.is_none_or(|status| *status == Status::Done)
                && !sequel.next.instances.contains(instance)
                && self.selection.covers(instance, &[])
            {
                resting.entry(instance.path()).or_default().push(change);
            }
        }
        if written.is_empty() || resting.is_empty() {
            return Vec::new();
        }
        let mut found = BTreeMap::new();
        for (block, changes) in &written {
            for others in self.referents(block, changes).iter().filter_map(|other| resting.get(other)) {
                pair_up(changes, others, &mut found);
            }
        }
        for (block, changes) in &resting {
            for others in self.referents(block, changes).iter().filter_map(|other| written.get(other)) {
                pair_up(others, changes, &mut found);
            }
        }
        found.into_values().collect()
    }

    /// The blocks that one refers to. For a block that is gone, the state knows only all that it depended on.
    fn referents(&self, block: &ResourcePath, changes: &[&Change]) -> BTreeSet<ResourcePath> {
        let graph = &self.run.program.graph;
        let Some(bound) = graph.resources.get(block) else {
            let stored = changes.first().and_then(|change| self.plan.prior.objects.get(&change.address));
            return stored.iter().flat_map(|object| object.dependencies.iter().cloned()).collect();
        };
        let read = graph.origins(bound.reads.values().flatten()).into_iter().map(|read| read.node);
        read.chain(graph.waits[bound.node].iter().copied())
            .filter_map(|node| graph.resource_at(node).cloned())
            .collect()
    }

    /// Reports a neighbour if the next plan has a change for it.
    pub(super) fn record_neighbour(
        &self,
        Neighbour { change, beside }: &Neighbour<'e>,
        read_back: &Fallible<ReadBack>,
    ) {
        let (address, runtime) = (&change.address, &self.run.runtime);
        let beside = format!("It was read again because {beside} was written.");
        let advice = "if the two manage the same setting, keep it in one of them; else apply again";
        let (status, warning, path) = match read_back {
            Ok(ReadBack::Settled(_)) | Err(Halt::Stopped) => return,
            Err(halt) => {
                let warning = Diagnostic::warning(format!("{address} is unverified: it could not be read"))
                    .detail(format!("{beside}\n{}", halt.clone().into_errors()))
                    .help("run a plan to see whether it has settled");
                (Status::Unverified, warning, None)
            }
            Ok(ReadBack::Gone) => {
                let warning = Diagnostic::warning(format!("{address} is pending: it now reads as gone"));
                (Status::Pending, warning.detail(beside).help(advice), None)
            }
            Ok(ReadBack::Differs(mismatch)) => {
                let summary = format!("{address} is pending: {} no longer matches its configuration", mismatch.names());
                let warning = Diagnostic::warning(summary).detail(beside).help(advice);
                (Status::Pending, warning, mismatch.paths.first().cloned())
            }
        };
        runtime.report(self.run.program.place(warning, address, &path.unwrap_or_else(Path::default)));
        self.standing.borrow_mut().observe(address, status);
    }

    pub(super) async fn read_neighbour(&self, change: &Change) -> Fallible<ReadBack> {
        // What a failure kept from being evaluated cannot be planned, and that apply has failed anyway.
        let wanted = self.walk.instance(&change.address.instance).ok_or(Halt::Stopped)?;
        let subject = self.walk.subject(&wanted)?;
        let known = self.prior_object(&subject, change).with_value(change.after.clone());
        let read = subject.refresh(&known, self.age_of(change), None).await?;
        if read.value == known.value {
            return Ok(ReadBack::Settled(read.value));
        }
        subject.judge_read(read, &known, &self.walk.arguments(&wanted)?).await
    }
}

/// A reference stays within the instance of the innermost module that holds both blocks.
fn pair_up<'e>(written: &[&'e Change], resting: &[&'e Change], found: &mut BTreeMap<&'e ObjectAddress, Neighbour<'e>>) {
    let Some((a, b)) = written.first().zip(resting.first()) else { return };
    let calls = a.address.instance.module.0.iter().zip(b.address.instance.module.0.iter());
    let depth = calls.take_while(|(a, b)| a.0 == b.0).count();
    let scope = |change: &Change| -> ModuleInstance { change.address.instance.module.ancestor(depth) };
    let writers: BTreeMap<_, _> = written.iter().map(|change| (scope(change), &change.address)).collect();
    for change in resting {
        if let Some(beside) = writers.get(&scope(change)) {
            found.entry(&change.address).or_insert(Neighbour { change, beside });
        }
    }
}
