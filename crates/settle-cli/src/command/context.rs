//! What every command starts from: the shared flags, the terminal and the working folder.

use std::rc::Rc;

use async_trait::async_trait;
use settle_config::{Config, Variable};
use settle_engine::Catalog;
use settle_project::{Attendant, RootFolder, ledger};
use settle_state::{Access, Ledger, State};
use settle_syntax::{Diagnostic, Diagnostics, Severity};

use super::exit::{CommandResult, Exit};
use crate::arguments::SharedFlags;
use crate::interrupt;
use crate::json_file::JsonFile;
use crate::reporter::Reporter;
use crate::style::{BOLD, paint};
use crate::terminal::Terminal;
use crate::view::diagnostic;
use crate::view::lens::Lens;

pub struct Context {
    pub flags: SharedFlags,
    pub terminal: Terminal,
    pub root: Rc<RootFolder>,
    pub reporter: Rc<Reporter>,
}

impl Context {
    /// That of one stack in a run of several.
    pub fn of_stack(&self, name: &str, root: &Rc<RootFolder>) -> Self {
        let (terminal, reporter) = (self.terminal.of_stack(name), self.reporter.of_stack(name).into());
        Self { flags: self.flags.clone(), terminal, root: root.clone(), reporter }
    }

    /// Keeps warnings for the next report, and fails if there are errors among them.
    pub fn check(&self, diagnostics: impl Into<Diagnostics>) -> Result<(), Diagnostics> {
        self.root.warnings.check(diagnostics)
    }

    /// The warnings that were kept, followed by `latest`.
    pub fn with_unreported(&self, latest: Diagnostics) -> Diagnostics {
        self.root.warnings.take().into_iter().chain(latest).collect()
    }

    pub fn report(&self, latest: Diagnostics) {
        self.reporter.report(self.with_unreported(latest));
    }

    /// Reports what is left to report at the end of a command.
    pub fn conclude(&self, result: CommandResult) -> Exit {
        let exit = *result.as_ref().ok().filter(|_| !self.root.warnings.had_late_error()).unwrap_or(&Exit::Failure);
        self.report(result.err().unwrap_or_default());
        let file = self.terminal.json_file().filter(|_| self.terminal.stack().is_none());
        let unwritten: Diagnostics = file.and_then(JsonFile::failure).into_iter().collect();
        let exit = if unwritten.has_errors() { Exit::Failure } else { exit };
        self.report(unwritten);
        exit
    }

    /// Whether a command whose JSON is one document has to make it, given its `-json`.
    pub fn wants_document(&self, has_json_flag: bool) -> bool {
        has_json_flag || self.terminal.json_file().is_some()
    }

    /// Asks a person. There is no answer at the end of the input, or after an interrupt.
    pub async fn ask(&self, question: &str, is_secret: bool) -> Option<String> {
        self.root
            .stop
            .run_until_cancelled(self.terminal.ask(&self.terminal.labelled(question), is_secret))
            .await
            .flatten()
    }

    pub fn check_not_interrupted(&self) -> Result<(), Diagnostic> {
        if self.root.stop.is_cancelled() { Err(interrupt::error()) } else { Ok(()) }
    }

    pub fn lens<'a>(&self, catalog: &'a Catalog) -> Lens<'a> {
        Lens { catalog, shows_sensitive: self.flags.show_sensitive }
    }

    /// The current state, without taking its lock.
    pub async fn read_state(&self, config: &Config) -> Result<State, Diagnostics> {
        ledger::read_state(&self.root, config).await
    }

    /// `operation` tells other runs why they have to wait. The lock lasts until the ledger is dropped.
    pub async fn lock_state(&self, config: &Config, operation: &str) -> Result<Ledger, Diagnostics> {
        ledger::open(&self.root, config, self.write_access(operation)).await
    }

    pub fn write_access<'a>(&self, operation: &'a str) -> Access<'a> {
        let timeout = self.flags.lock_timeout;
        match (self.flags.lock, operation) {
            (true, "plan") => Access::Plan { timeout },
            (true, _) => Access::Locked { operation, timeout },
            (false, "plan") => Access::Read,
            (false, _) => Access::Unlocked,
        }
    }
}

#[async_trait(?Send)]
impl Attendant for Context {
    async fn ask_for(&self, missing: &[&Variable]) -> Result<Vec<String>, Diagnostic> {
        let mut answers = Vec::new();
        for variable in missing.iter().filter(|_| self.flags.input) {
            let description: String =
                variable.description.iter().flat_map(|it| it.lines()).map(|line| format!("\n  {line}")).collect();
            let question = format!("{}{description}", paint(BOLD, format_args!("var.{}", variable.name)));
            let Some(answer) = self.ask(&question, variable.sensitive || variable.ephemeral).await else { break };
            answers.push(answer);
        }
        self.check_not_interrupted()?;
        Ok(answers)
    }

    fn warn_at_once(&self, warning: Diagnostic) {
        Terminal::new(false).print_error(&diagnostic::of_severity(&warning.into(), Severity::Warning, false));
    }
}
