//! Outputs while applying: those of the root module are stored, and the others keep what the plan knew of them.

use settle_address::{Mode, ModuleInstance, ModulePath};
use settle_state::StoredOutput;
use settle_syntax::Diagnostic;
use settle_value::Str;

use super::execution::Execution;
use crate::graph::NodeId;
use crate::{Fallible, Goal, Plan};

impl Execution<'_> {
    pub(super) fn store_output(&self, name: &Str) -> Fallible<()> {
        let Some(root) = self.walk.frame(&ModuleInstance::default()) else { return Ok(()) };
        let (mut value, output) = (root.output(name).without_deep_marks(), &root.module.outputs[name]);
        // As in tofu, an instance that the targets leave unmade between two others is stored as null.
        let Plan { options, deferred, .. } = self.plan;
        if options.goal == Goal::Normal && !options.targets.is_empty() && deferred.is_empty() && value.is_known() {
            value = value.unknown_as_null();
        }
        if value.is_wholly_known() && !output.ephemeral {
            // An output that cannot be written would keep the whole state from being saved.
            settle_value::json::encode(&value, &value.ty()).map_err(|error| {
                Diagnostic::error(format!("the output `{name}` cannot be stored: {error}"))
                    .at(&output.header)
                    .help("change its value")
            })?;
            self.ledger.edit(|state| match value.is_null() {
                true => drop(state.outputs.remove(name)),
                false => drop(state.outputs.insert(name.clone(), StoredOutput { value, sensitive: output.sensitive })),
            });
        }
        Ok(())
    }

    /// As in tofu, so that the plan can be carried out. What uses the output is then planned again.
    pub(super) fn keep_planned_output(&self, node: NodeId, module: &ModulePath, name: &Str) {
        if !self.selection.keeps_keys(node) || self.cause_before(node).is_some() {
            return;
        }
        let frames = self.walk.frames(module);
        let mut differing = frames.iter().filter_map(|frame| {
            let planned = self.plan.module_outputs.get(&frame.address)?.get(name)?;
            (planned.is_wholly_known() && *planned != frame.output(name)).then_some((frame, planned))
        });
        let Some(first) = differing.next() else { return };
        let graph = &self.run.program.graph;
        let (follows, is_test) = (graph.after([node]), self.run.trial().is_some());
        let instances = self.plan.changes.iter().map(|change| &change.address.instance);
        let users = instances.filter(|it| it.resource.mode == Mode::Managed);
        let users: Vec<_> = users.filter(|it| graph.node_of(it).is_some_and(|user| follows[user])).collect();
        if users.is_empty() && !is_test {
            return;
        }
        for (frame, planned) in [first].into_iter().chain(differing) {
            let kept = planned.clone().with_marks(frame.output(name).deep_marks());
            frame.outputs.borrow_mut().insert(name.clone(), kept);
        }
        if is_test {
            return;
        }
        let (runtime, file) = (&self.run.runtime, self.changed_file());
        let help = match &file {
            Some(file) => runtime.without_secrets(format!("{file} has changed since the plan: plan again")),
            None => "see whether it takes a value that the plan did not know for one that is not null".to_owned(),
        };
        runtime.report(
            Diagnostic::warning(format!("{}.{name} now has another value than the plan gave it", first.0.address))
                .at(&first.0.module.outputs[name].value.span)
                .detail("The plan is carried out with the value that it showed.")
                .help(help),
        );
        // What a file holds now has not been shown to anyone.
        let mut sequel = self.sequel.borrow_mut();
        let owed =
            if file.is_none() && runtime.policy.rounds { &mut sequel.next.instances } else { &mut sequel.outdated };
        owed.extend(users.into_iter().cloned());
    }
}
