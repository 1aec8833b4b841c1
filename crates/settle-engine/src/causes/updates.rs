//! Why an object that exists is updated or replaced, and why a data source waits for the apply.

use std::collections::HashSet;

use settle_value::{Path, Step, Str};

use super::arguments::{Finding, Level};
use super::leads::Trace;
use super::leaves::{self, Leaf};
use super::model::CauseKind;
use super::question::{Was, gist, is_alike};
use super::trace::{Asked, Tracer};
use crate::{Action, Change, Reason};

pub(super) fn stated<'e>(trace: Trace<'e>) -> Finding<'e> {
    Finding { difference: None, trace }
}

impl<'e> Tracer<'e> {
    pub fn why_written(&self, change: &'e Change) -> Vec<Finding<'e>> {
        let address = &change.address.instance;
        let demand = match change.reason {
            Some(Reason::ReplaceBecauseTainted) => Trace::stated(CauseKind::Tainted),
            Some(Reason::ReplaceByRequest) => Trace::stated(CauseKind::Requested),
            Some(Reason::ReplaceByTriggers) => self.triggers(address, false),
            _ => Trace::default(),
        };
        let mut findings = Vec::from_iter((!demand.is_empty()).then(|| stated(demand)));
        let names = || change.after.entries().into_iter().flatten().map(|(name, _)| name);
        if let Some((declared, context)) = self.walk.run.program.declared(&address.path()).zip(self.instance(address)) {
            let (body, schema, path) = (&declared.bound.body, declared.bound.ty.block(), &Path::default());
            let before = &self.without_displaced_defaults(change);
            let level = Level { body, schema, context: &context, path, before, after: &change.after };
            findings.extend(names().flat_map(|name| self.edits_and_drift(change, level, name)));
            // A replacement takes even what is ignored from the configuration, but not because of it.
            let is_ignored = |path: &Path| declared.bound.ignored.iter().any(|ignored| path.starts_with(ignored));
            findings.retain(|finding| finding.difference.as_ref().is_none_or(|it| !is_ignored(&it.path)));
        }
        let is_forced = |finding: &Finding| finding.forces(change);
        if findings.is_empty() || (change.action.is_replace() && !findings.iter().any(is_forced)) {
            findings.extend(self.left_to_provider(change));
        }
        findings
    }

    pub fn why_read(&self, change: &'e Change) -> Vec<Finding<'e>> {
        let address = &change.address.instance;
        let declared = self.walk.run.program.declared(&address.path());
        let trace = match (change.reason, declared.zip(self.instance(address))) {
            (Some(Reason::ReadBecauseCheckNested), _) => Trace::stated(CauseKind::Check),
            (Some(Reason::ReadBecauseConfigUnknown), Some((declared, context))) => {
                self.anything_in(&declared.bound.body, None, &context)
            }
            _ => self.triggers(address, true),
        };
        vec![stated(trace)]
    }

    /// An edit is a difference from what the state had. One that only the refresh has made is drift.
    fn edits_and_drift(&self, change: &'e Change, level: Level<'_, 'e>, name: &Str) -> Vec<Finding<'e>> {
        let address = &change.address.instance;
        let find = |level| {
            let mut findings = self.attribute(level, name);
            if findings.is_empty() {
                findings = self.provider_settings(change, level, name);
            }
            findings
        };
        let shown = find(level);
        let is_unkept = self.plan.prior.notes.differences.get(address).is_some_and(|pending| {
            change.config_digest.as_ref() == Some(&pending.configuration)
                && pending.remote.keys().any(|path| path.split(['.', '[']).next() == Some(name))
        });
        let blame = |finding: Finding<'e>, kind| Finding { trace: Trace::stated(kind), ..finding };
        if is_unkept {
            return shown.into_iter().map(|finding| blame(finding, CauseKind::NotKept(name.clone()))).collect();
        }
        let has_drifted =
            |drift: &&Change| drift.before.get(name).zip(level.before.get(name)).is_some_and(|(a, b)| !is_alike(a, b));
        let Some(drift) = self.drift_of(address).filter(|_| !shown.is_empty()).filter(has_drifted) else {
            return shown;
        };
        let mut edits = find(Level { before: &drift.before, ..level });
        let place = |finding: &Finding| finding.difference.as_ref().map(|it| it.path.to_string());
        let start = |finding: &Finding| (place(finding), finding.difference.as_ref().map(|it| gist(&it.before)));
        let (places, starts): (HashSet<_>, HashSet<_>) =
            (shown.iter().map(place).collect(), edits.iter().map(start).collect());
        edits.retain(|edit| places.contains(&place(edit)));
        let drifted = shown.into_iter().filter(|finding| !starts.contains(&start(finding)));
        edits.extend(drifted.map(|finding| blame(finding, CauseKind::Drift(name.clone()))));
        edits
    }

    /// Nothing in the configuration accounts for the change.
    fn left_to_provider(&self, change: &'e Change) -> Vec<Finding<'e>> {
        let address = &change.address.instance;
        let mut leaves = leaves::differing(&Path::default(), &change.before, &change.after);
        let is_named =
            |leaf: &Leaf| change.replace_paths.iter().any(|path| path.0.first() == leaf.difference.path.0.first());
        if leaves.iter().any(is_named) {
            leaves.retain(is_named);
        } else if leaves.iter().any(|leaf| leaf.difference.after.is_known()) {
            leaves.retain(|leaf| leaf.difference.after.is_known());
        }
        let provider = || CauseKind::Provider(address.resource.type_name.clone());
        if leaves.is_empty() {
            let is_same = change.action == Action::Update && change.before == change.after;
            return vec![stated(Trace::stated(if is_same { CauseKind::Sensitivity } else { provider() }))];
        }
        let drift = self.drift_of(address);
        let blame = |leaf: Leaf| {
            let name = leaf.difference.path.0.first().and_then(Step::name);
            let drifted =
                name.filter(|name| drift.is_some_and(|drift| drift.before.get(name) != drift.after.get(name)));
            let kind = drifted.cloned().map_or_else(provider, CauseKind::Drift);
            Finding::of(leaf, Trace::stated(kind))
        };
        leaves.into_iter().map(blame).collect()
    }

    /// What the leaves that stay as they are show to be unedited.
    pub fn vouched_by(&self, change: &'e Change) -> Trace<'e> {
        let address = &change.address.instance;
        let Some((declared, context)) = self.walk.run.program.declared(&address.path()).zip(self.instance(address))
        else {
            return Trace::default();
        };
        let stored = self.drift_of(address).map_or(&change.before, |drift| &drift.before);
        let mut traces = Vec::new();
        for (name, argument) in &declared.bound.body.arguments {
            let mut paths = Vec::new();
            if let Some(before) = stored.get(name) {
                leaves::unchanged(&[], before, &context.value(&argument.expr), &mut paths);
            }
            let follow = |path: &Vec<_>| {
                self.named(name, name, Asked { expr: &argument.expr, context: &context, path, was: &Was::Same })
            };
            traces.extend(paths.iter().map(follow));
        }
        Trace::all(traces)
    }
}

impl Finding<'_> {
    pub fn forces(&self, change: &Change) -> bool {
        let Some(difference) = &self.difference else { return change.action.is_replace() };
        // An element of a set has no position, so only names are compared.
        let overlaps = |path: &Path| {
            let mut pairs = path.0.iter().filter_map(Step::name).zip(difference.path.0.iter().filter_map(Step::name));
            pairs.all(|(a, b)| a == b)
        };
        change.action.is_replace() && change.replace_paths.iter().any(overlaps)
    }
}
