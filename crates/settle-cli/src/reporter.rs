//! Printing errors and warnings where they belong, and each warning once.

use std::cell::RefCell;
use std::collections::HashSet;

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
    reported: RefCell<HashSet<(String, Option<Box<str>>)>>,
}

impl Reporter {
    pub fn new(terminal: Terminal, flags: SharedFlags, prints_data: bool) -> Self {
        Self { terminal, flags, prints_data, reported: RefCell::default() }
    }

    pub fn report(&self, diagnostics: Diagnostics) {
        // An apply meets much of what its plan has warned of.
        let key = |one: &Diagnostic| (one.to_string(), one.subject.clone());
        let mut reported = self.reported.borrow_mut();
        let is_news = |one: &Diagnostic| one.is_error() || !reported.contains(&key(one));
        let news: Diagnostics = diagnostics.into_iter().filter(is_news).collect();
        reported.extend(news.iter().map(key));
        self.print(&news);
    }

    fn print(&self, diagnostics: &Diagnostics) {
        let Self { terminal, flags, .. } = self;
        diagnostics.iter().for_each(|one| log::write(Level::of(one), &one.to_string()));
        if terminal.format() == Format::Json {
            return diagnostics.iter().for_each(|one| terminal.emit(stream::diagnostic(one)));
        }
        let warnings = match flags.compact_warnings {
            true => compact_warnings(diagnostics),
            false if flags.consolidate_warnings => warnings(diagnostics),
            false => of_severity(diagnostics, Severity::Warning, false),
        };
        match self.prints_data {
            true => terminal.print_error(&warnings),
            false => terminal.print(&warnings),
        }
        terminal.print_error(&of_severity(diagnostics, Severity::Error, flags.consolidate_errors));
    }
}
