//! The warnings that wait for the next report, where a long plan does not push them off the screen.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use settle_syntax::{Diagnostic, Diagnostics};

/// Clones share one list.
#[derive(Clone, Default)]
pub struct Warnings {
    waiting: Rc<RefCell<Diagnostics>>,
    had_late_error: Rc<Cell<bool>>,
}

impl Warnings {
    pub fn push(&self, warning: Diagnostic) {
        self.waiting.borrow_mut().push(warning);
    }

    /// For an error that comes when there is no result left to carry it, as from a lock that cannot be released.
    pub fn push_late_error(&self, error: Diagnostic) {
        self.had_late_error.set(true);
        self.push(error);
    }

    pub fn had_late_error(&self) -> bool {
        self.had_late_error.get()
    }

    /// Keeps the diagnostics if all are warnings, and otherwise fails with them.
    pub fn check(&self, diagnostics: impl Into<Diagnostics>) -> Result<(), Diagnostics> {
        let diagnostics = diagnostics.into();
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.waiting.borrow_mut().extend(diagnostics);
        Ok(())
    }

    pub fn take(&self) -> Diagnostics {
        self.waiting.take()
    }
}
