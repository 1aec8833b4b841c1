//! Printing errors and warnings where they belong, and each warning once.

use std::cell::RefCell;
use std::collections::HashSet;

use settle_stacks::{about_stack, seen_from_top};
use settle_syntax::{Diagnostic, Diagnostics, Severity};

use crate::arguments::SharedFlags;
use crate::log;
use crate::message::Level;
use crate::terminal::{Format, Terminal};
use crate::view::diagnostic::{compact_warnings, of_severity, warnings};
use crate::view::json::stream;

pub struct Reporter {
    terminal: Terminal,
    flags: SharedFlags,
    /// A program may be reading standard output, so warnings stay out of it.
    prints_data: bool,
    reported: RefCell<HashSet<Key>>,
    /// The errors that were printed as they happened, and that a later report will have again.
    announced: RefCell<HashSet<Key>>,
}

type Key = (String, Option<Box<str>>);

fn key(diagnostic: &Diagnostic) -> Key {
    (diagnostic.to_string(), diagnostic.subject.clone())
}

impl Reporter {
    pub fn new(terminal: Terminal, flags: SharedFlags, prints_data: bool) -> Self {
        Self { terminal, flags, prints_data, reported: RefCell::default(), announced: RefCell::default() }
    }

    pub fn of_stack(&self, stack: &str) -> Self {
        Self::new(self.terminal.of_stack(stack), self.flags.clone(), self.prints_data)
    }

    /// Prints an error as it happens, unless errors are to be folded together.
    pub fn announce(&self, error: Diagnostic) {
        if !self.flags.consolidate_errors {
            self.announced.borrow_mut().insert(key(&error));
            self.print(error.into());
        }
    }

    pub fn report(&self, diagnostics: Diagnostics) {
        // An apply meets much of what its plan has warned of, and a command may load its configuration twice.
        let mut reported = self.reported.borrow_mut();
        let is_news = |one: &Diagnostic| match one.is_error() {
            true => !self.announced.borrow().contains(&key(one)),
            false => reported.insert(key(one)),
        };
        let news: Diagnostics = diagnostics.into_iter().filter(is_news).collect();
        self.print(news);
    }

    fn print(&self, diagnostics: Diagnostics) {
        let Self { terminal, flags, .. } = self;
        if terminal.takes_messages() {
            let placed = terminal.stack().into_iter().fold(diagnostics.clone(), |all, stack| seen_from_top(stack, all));
            placed.iter().for_each(|one| terminal.emit(stream::diagnostic(one)));
        }
        let diagnostics = &terminal.stack().into_iter().fold(diagnostics, |all, stack| about_stack(stack, all));
        diagnostics.iter().for_each(|one| log::write(Level::of(one), &one.to_string()));
        if terminal.format() == Format::Json {
            return;
        }
        let warnings = match flags.compact_warnings {
            true => compact_warnings(diagnostics),
            false if flags.consolidate_warnings => warnings(diagnostics),
            false => of_severity(diagnostics, Severity::Warning, false),
        };
        match self.prints_data {
            true => terminal.print_error(&warnings),
            false => terminal.print_text(&warnings),
        }
        terminal.print_error(&of_severity(diagnostics, Severity::Error, flags.consolidate_errors));
    }
}
