//! The warnings that wait for the next report, where a long plan does not push them off the screen.

use std::cell::RefCell;
use std::rc::Rc;

use settle_syntax::{Diagnostic, Diagnostics};

/// Clones share one list.
#[derive(Clone, Default)]
pub struct Warnings(Rc<RefCell<Diagnostics>>);

impl Warnings {
    pub fn push(&self, warning: Diagnostic) {
        self.0.borrow_mut().push(warning);
    }

    /// Keeps the diagnostics if all are warnings, and otherwise fails with them.
    pub fn check(&self, diagnostics: impl Into<Diagnostics>) -> Result<(), Diagnostics> {
        let diagnostics = diagnostics.into();
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.0.borrow_mut().extend(diagnostics);
        Ok(())
    }

    pub fn take(&self) -> Diagnostics {
        self.0.take()
    }
}
