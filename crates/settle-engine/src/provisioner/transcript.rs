//! What a provisioner says while it runs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::Display;

use settle_config::ProvisionerKind;
use settle_lifecycle::Runtime;
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::Value;

use crate::Event;

const LINES_KEPT_FOR_ERRORS: usize = 40;

pub struct Transcript<'a> {
    runtime: &'a Runtime,
    address: &'a ObjectAddress,
    kind: &'static str,
    /// Not if an argument of the provisioner is sensitive or ephemeral, since the output may repeat it.
    pub(super) shows_output: bool,
    last_lines: RefCell<VecDeque<String>>,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(runtime: &'a Runtime, address: &'a ObjectAddress, kind: ProvisionerKind, config: &Value) -> Self {
        let shows_output = config.deep_marks().is_empty();
        Self { runtime, address, kind: kind.name(), shows_output, last_lines: RefCell::default() }
    }

    pub(super) fn begin(&self, command: Option<Vec<String>>) {
        let command = command.filter(|_| self.shows_output);
        self.runtime.notify(Event::Provisioning { address: self.address.clone(), kind: self.kind, command });
    }

    /// A line of settle's own, which holds no secret.
    pub fn remark(&self, line: String) {
        self.runtime.notify(Event::ProvisionerOutput { address: self.address.clone(), kind: self.kind, line });
    }

    /// A line of the command's output.
    pub fn output(&self, line: String) {
        if self.shows_output {
            let mut last_lines = self.last_lines.borrow_mut();
            if last_lines.len() == LINES_KEPT_FOR_ERRORS {
                last_lines.pop_front();
            }
            last_lines.push_back(line.clone());
            self.remark(line);
        }
    }

    /// The error for a command that ended badly, with the end of its output.
    pub fn failure(&self, ending: impl Display) -> Diagnostic {
        let last_lines = Vec::from(self.last_lines.take()).join("\n");
        Diagnostic::error(format!("the provisioner failed with {ending}")).detail(last_lines)
    }
}
