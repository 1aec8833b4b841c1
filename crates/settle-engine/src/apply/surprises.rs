//! Results that differ from the plan, and what that means for the objects that use them.

use std::cell::RefCell;
use std::collections::HashMap;

use settle_address::ResourceInstance;
use settle_converge::broken_promises;
use settle_lifecycle::Planned;
use settle_lifecycle::Subject;
use settle_lifecycle::describe_difference;
use settle_lifecycle::rules::marks;
use settle_syntax::Diagnostic;
use settle_value::{Path, Str, Value};

use super::execution::Execution;
use crate::graph::NodeId;
use crate::walk::Wanted;
use crate::{Action, Change, Fallible, Halt};

/// For each block, the attributes that turned out otherwise than shown, each with its first cause in words.
#[derive(Default)]
pub(super) struct Surprises(RefCell<HashMap<NodeId, HashMap<Str, String>>>);

fn top_attribute(path: &Path) -> Option<&Str> {
    path.0.first()?.name()
}

pub(super) fn keys_disagree(instance: &ResourceInstance) -> Diagnostic {
    Diagnostic::error(format!("`count` or `for_each` no longer agrees with the plan about {instance}"))
        .help("a file or another input has changed since the plan: plan again")
}

impl<'e> Execution<'e> {
    /// An object that `is_kept` and not replaced has values of its own where a new one would have had defaults.
    pub(super) fn note_surprises(&self, wanted: &Wanted<'e>, change: &Change, result: &Value, is_kept: bool) {
        if !self.run.runtime.policy.rounds {
            return;
        }
        for path in broken_promises(&change.after, result) {
            let Some(name) = top_attribute(&path) else { continue };
            let own = || match is_kept {
                true => format!("{} was not replaced, and has kept its own `{path}`", wanted.address),
                false => {
                    format!("the provider returned another value for {}.{path} than it had planned", wanted.address)
                }
            };
            let cause = self.cause_behind(wanted, name).unwrap_or_else(own);
            self.surprises
                .0
                .borrow_mut()
                .entry(wanted.declared.bound.node)
                .or_default()
                .entry(name.clone())
                .or_insert(cause);
        }
    }

    /// The surprise that an argument is computed from, if there is one.
    fn cause_behind(&self, wanted: &Wanted<'e>, argument: &str) -> Option<String> {
        let surprises = self.surprises.0.borrow();
        let reads = wanted.declared.bound.reads.get(argument).filter(|_| !surprises.is_empty())?;
        self.run.program.graph.origins(reads).into_iter().find_map(|read| {
            match (surprises.get(&read.node)?, &read.attribute) {
                (causes, Some(name)) => causes.get(name).cloned(),
                (causes, None) => causes.values().min().cloned(),
            }
        })
    }

    fn any_cause_behind(&self, wanted: &Wanted<'e>) -> Option<String> {
        wanted.declared.bound.reads.keys().find_map(|argument| self.cause_behind(wanted, argument))
    }

    /// Any surprise in what a block depends on.
    pub(super) fn cause_upstream(&self, instance: &ResourceInstance) -> Option<String> {
        let has_any = !self.surprises.0.borrow().is_empty();
        self.cause_before(has_any.then(|| self.run.program.graph.node_of(instance))??)
    }

    pub(super) fn cause_before(&self, node: NodeId) -> Option<String> {
        let surprises = Some(self.surprises.0.borrow()).filter(|surprises| !surprises.is_empty())?;
        self.run.program.graph.upstream(node).iter().find_map(|node| surprises.get(&node)?.values().min().cloned())
    }

    pub(super) fn changed_file(&self) -> Option<&str> {
        let read = [&self.plan.files_read, &self.plan.secret_files_read];
        read.into_iter().find_map(|digests| self.walk.first_changed_file(digests))
    }

    fn plan_again(&self, instance: &ResourceInstance, cause: String) {
        let mut sequel = self.sequel.borrow_mut();
        sequel.next.instances.insert(instance.clone());
        sequel.causes.insert(instance.clone(), cause);
    }

    /// Leaves a shown change undone, and with it all that waits for it.
    pub(super) fn postpone(&self, instance: &ResourceInstance) -> Fallible<()> {
        self.sequel.borrow_mut().next.postponed.insert(instance.clone());
        Err(Halt::Postponed)
    }

    /// An object that had no change needs a new plan if a surprise has changed its arguments.
    pub(super) fn check_still_unchanged(&self, wanted: &Wanted<'e>, change: &Change) {
        if change.config_digest.is_none() || self.cause_upstream(&wanted.address).is_none() {
            return;
        }
        let digest = self
            .walk
            .arguments(wanted)
            .ok()
            .and_then(|config| marks::config_digest(wanted.declared.bound.ty.block(), &config));
        if let Some(cause) = (digest != change.config_digest).then(|| self.any_cause_behind(wanted)).flatten() {
            self.plan_again(&wanted.address, cause);
        }
    }

    /// An instance has appeared or gone since the plan. Only a surprise may do that.
    pub(super) fn keys_changed(&self, instance: &ResourceInstance) -> Fallible<()> {
        let cause = self.cause_upstream(instance).ok_or_else(|| {
            let header = self.run.program.declared(&instance.path()).map(|declared| &declared.block.header);
            header.into_iter().fold(keys_disagree(instance), Diagnostic::at)
        })?;
        self.plan_again(instance, cause);
        Ok(())
    }

    /// A change goes on with other values than were shown only if a surprise explains them and its action stays.
    pub(super) fn check_against_shown(
        &self,
        wanted: &Wanted<'e>,
        subject: &Subject<'e>,
        change: &Change,
        planned: &Planned,
        config: &Value,
    ) -> Fallible<()> {
        let now_replaces = change.action == Action::Update && planned.action == Action::DeleteThenCreate;
        let mut differences = broken_promises(&change.after, &planned.object.value);
        if now_replaces && differences.is_empty() {
            differences.clone_from(&planned.replace_paths);
        }
        let mut causes = Vec::new();
        for path in &differences {
            let name = top_attribute(path).map_or("", |name| name);
            // What is not configured is the provider's reaction to what is.
            let is_configured = wanted.declared.bound.body.sets(name);
            match if is_configured { self.cause_behind(wanted, name) } else { self.any_cause_behind(wanted) } {
                Some(cause) => causes.push((path, cause)),
                None => return Err(self.unexplained(subject, change, planned, config, path).into()),
            }
        }
        let Some((path, cause)) = causes.into_iter().next() else { return Ok(()) };
        // One argument can take in both a surprise and a file, and only the surprise is excused.
        if let Some(file) = self.changed_file() {
            let error = self.unexplained(subject, change, planned, config, path);
            return Err(error
                .help(self.run.runtime.without_secrets(format!("{file} has changed since the plan: plan again")))
                .into());
        }
        if now_replaces {
            self.plan_again(&wanted.address, cause);
            return self.postpone(&wanted.address);
        }
        let warning = Diagnostic::warning(format!(
            "{} is written with another value for `{path}` than the plan showed",
            wanted.address
        ))
        .detail(format!(
            "This is because {cause}.\n{}",
            describe_difference(&change.after, &planned.object.value, path, ["shown", "written"])
        ))
        .help("nothing is needed here; the provider's authors can fix it by planning that value as unknown");
        self.run.runtime.report(subject.place(warning, path));
        Ok(())
    }

    fn unexplained(
        &self,
        subject: &Subject<'e>,
        change: &Change,
        planned: &Planned,
        config: &Value,
        path: &Path,
    ) -> Diagnostic {
        let is_same_config =
            change.config_digest.is_some() && change.config_digest == marks::config_digest(subject.ty.block(), config);
        let (what, help) = match (planned.replace_paths.contains(path), is_same_config) {
            (true, _) => ("would now force a replacement, which the plan did not show", "plan again to see it"),
            (_, true) => (
                "is no longer what the plan showed",
                "the provider planned the same arguments in two ways: report that to its authors",
            ),
            _ => {
                ("is no longer what the plan showed", "a file or another input has changed since the plan: plan again")
            }
        };
        let error = Diagnostic::error(format!("`{path}` {what}, so the object was not written"));
        subject
            .place(error, path)
            .detail(describe_difference(&change.after, &planned.object.value, path, ["shown", "now"]))
            .help(help)
    }
}
