//! A walk within a test: modules that are overridden, and the values that assertions get to see.

use std::rc::Rc;

use settle_address::{Mode, ModuleInstance, ProviderConfig};
use settle_config::Condition;
use settle_lang::evaluate;
use settle_state::State;
use settle_syntax::Diagnostic;
use settle_value::{Marks, Str, Type, Value};

use super::conditions::Checked;
use super::frame::Frame;
use super::{Phase, Walk, Wanted};
use crate::graph::{Node, NodeId};
use crate::schedule;

impl<'e> Walk<'e> {
    /// It is found by its address, and is not among the frames in which anything is evaluated.
    pub(super) fn add_overridden_frame(&self, frame: Frame<'e>, outputs: &Value) {
        frame.outputs.borrow_mut().extend(frame.module.outputs.iter().map(|(name, output)| {
            let value = outputs.get(name).cloned().unwrap_or_else(|| Value::null(Type::Dynamic));
            (name.clone(), value.with_marks(if output.sensitive { Marks::SENSITIVE } else { Marks::NONE }))
        }));
        self.frames.borrow_mut().insert(frame.address.clone(), Rc::new(frame));
    }

    /// What the targets have kept the walk from is as the state has it.
    pub fn show_to_trial(&self, was_evaluated: impl Fn(NodeId) -> bool, state: &State) {
        let trial = self.run.trial().filter(|trial| trial.examines());
        let Some((trial, root)) = trial.zip(self.frame(&ModuleInstance::default())) else { return };
        let (graph, planned_outputs) = (&self.run.program.graph, root.outputs.borrow().clone());
        for id in schedule::sorted(&graph.waits).unwrap_or_default().into_iter().filter(|id| !was_evaluated(*id)) {
            // What fails here stays unknown, which an assertion that uses it reports.
            match &graph.nodes[id] {
                Node::Resource(path) if path.resource.mode != Mode::Ephemeral => {
                    for Wanted { frame, address, .. } in self.publish_stored(path, state).unwrap_or_default() {
                        frame.set_exception(&address.resource, address.key, None);
                    }
                }
                node @ (Node::Local(..) | Node::Expand(_) | Node::Variable(..) | Node::Output(..)) => {
                    drop(self.evaluate(node));
                }
                _ => {}
            }
        }
        trial.examine(&self.scope(&root), root.all_outputs());
        root.outputs.replace(planned_outputs);
    }

    /// As in both engines, a run that only plans takes a check that it cannot decide for a failed one.
    pub(super) fn note_undecided_check(&self, frame: &Frame<'e>, name: &Str) {
        if self.phase != Phase::Plan || !self.run.trial().is_some_and(|trial| trial.examines()) {
            return;
        }
        let checked = Checked::named(frame, "check", name);
        for Condition { condition, .. } in &frame.module.checks[name].assertions {
            if evaluate(condition, &self.scope(frame)).is_ok_and(|value| !value.is_known()) {
                let warning = Diagnostic::warning(format!("{} cannot be decided by a plan", checked.addresses().1))
                    .at(&condition.span)
                    .help("use `command = apply`, or list the check in `expect_failures`");
                self.note_failed_check(&checked, &warning);
                self.run.runtime.report(warning);
            }
        }
    }

    /// Whether a test file's provider serves nothing here. It may then use what only a later run gives.
    pub(super) fn is_idle_test_provider(&self, address: &ProviderConfig) -> bool {
        let config = &self.run.program.config;
        let mut blocks = config.modules.values().flat_map(|module| module.resources.values());
        config.provider(address).is_some_and(|it| it.is_from_test) && blocks.all(|it| it.provider.config != *address)
    }

    pub(crate) fn note_failed_check(&self, checked: &Checked<'_, 'e>, diagnostic: &Diagnostic) {
        self.run.trial().into_iter().for_each(|trial| trial.note_failed_check(&checked.addresses().1, diagnostic));
    }
}
