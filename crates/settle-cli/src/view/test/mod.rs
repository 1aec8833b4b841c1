//! The results of `settle test`, for people and as OpenTofu's messages.

mod junit;
mod problems;

use serde_json::{Value as Json, json};
use settle_suite::{CleanUp, Content, RunReport, Shown, Status, Tests};
use settle_syntax::{Diagnostic, Diagnostics, Severity};

pub use self::junit::junit;
use self::problems::{difference, false_claims};
use super::diagnostic::{compact_warnings, of_severity};
use super::json::{self, stream};
use super::lens::Lens;
use super::plan::Origins;
use super::wording::counted;
use crate::arguments::SharedFlags;
use crate::message::{Level, Message};
use crate::style::{GREEN, RED, YELLOW, paint, without_colour};
use crate::terminal::{Format, Terminal};

pub struct FileResult {
    name: String,
    runs: Vec<RunReport>,
    diagnostics: Diagnostics,
    pub clean_ups: Vec<CleanUp>,
}

impl FileResult {
    pub fn new(name: &str, runs: Vec<RunReport>, diagnostics: Diagnostics) -> Self {
        Self { name: name.to_owned(), runs, diagnostics, clean_ups: Vec::new() }
    }

    fn has_failed_to_clean_up(&self) -> bool {
        self.clean_ups.iter().any(|clean_up| clean_up.diagnostics.has_errors())
    }

    pub fn status(&self) -> Status {
        let of_runs = self.runs.iter().map(|run| run.status).max().unwrap_or(Status::Pass);
        if self.has_failed_to_clean_up() { Status::Error } else { of_runs }
    }
}

pub struct TestView<'a> {
    terminal: &'a Terminal,
    flags: &'a SharedFlags,
}

/// The file and the run that a message is about.
#[derive(Clone, Copy)]
struct Place<'a>(Option<&'a str>, Option<&'a str>);

impl Place<'_> {
    fn stamp(self, message: Message) -> Message {
        let names = [("@testfile", self.0), ("@testrun", self.1)].into_iter();
        names.filter_map(|(key, name)| Some((key, name?))).fold(message, |it, (key, name)| it.with(key, json!(name)))
    }
}

impl<'a> TestView<'a> {
    pub fn new(terminal: &'a Terminal, flags: &'a SharedFlags) -> Self {
        Self { terminal, flags }
    }

    /// A message whose one member is named after its type.
    fn emit(&self, place: Place<'_>, kind: &str, text: &str, content: Json) {
        self.terminal.emit(place.stamp(Message::new(kind, text).with(kind, content)));
    }

    fn print_error(&self, text: &str) {
        if self.terminal.format() != Format::Json {
            self.terminal.print_error(text);
        }
    }

    pub fn overview(&self, tests: &Tests) {
        let runs: usize = tests.files().map(|file| file.runs.len()).sum();
        let text = format!("Found {} and {}", counted(tests.files().len(), "file"), counted(runs, "run block"));
        let files = tests.files().map(|file| (&file.name, file.runs.iter().map(|run| &*run.name).collect::<Json>()));
        self.emit(Place(None, None), "test_abstract", &text, files.collect());
    }

    pub fn file(&self, file: &FileResult) {
        self.file_status(file);
        self.diagnostics(Place(Some(&file.name), None), &file.diagnostics);
        file.runs.iter().for_each(|run| self.run(&file.name, run));
    }

    fn file_status(&self, file: &FileResult) {
        let line = format!("{}... {}\n", file.name, word(file.status()));
        self.terminal.print_text(&line);
        let content = json!({ "path": file.name, "progress": "complete", "status": file.status().name() });
        self.emit(Place(Some(&file.name), None), "test_file", &line, content);
    }

    fn run(&self, file: &str, run: &RunReport) {
        let (place, line) = (Place(Some(file), Some(&run.name)), format!("\"{}\"... {}\n", run.name, word(run.status)));
        self.terminal.print_text(&format!("  run {line}"));
        let content = json!({ "path": file, "run": &*run.name, "progress": "complete", "status": run.status.name() });
        self.emit(place, "test_run", &line, content);
        for shown in run.result.iter().chain(&run.unsettled) {
            if let Err(error) = self.show(place, shown) {
                self.diagnostics(place, &Diagnostic { severity: Severity::Warning, ..error }.into());
            }
        }
        self.diagnostics(place, &run.diagnostics);
        self.print_error(&false_claims(run));
        for claim in &run.false_claims {
            let difference = claim.sides.as_ref().map(|sides| without_colour(&difference(sides)));
            let message = stream::diagnostic(&claim.diagnostic).with("difference", json!(difference));
            self.terminal.emit(place.stamp(message));
        }
    }

    fn show(&self, place: Place<'_>, Shown { program, content }: &Shown) -> Result<(), Diagnostic> {
        let (lens, origins) =
            (Lens { catalog: &program.catalog, shows_sensitive: self.flags.show_sensitive }, Origins::new());
        self.terminal.print_text(&match &**content {
            Content::Plan(plan) => super::plan::render(plan, lens, &origins),
            Content::State(state) => super::state::render(state, lens)?,
        });
        if self.terminal.takes_messages() {
            let (kind, text, content) = match &**content {
                Content::Plan(plan) => {
                    ("test_plan", "The plan of the run", json::plan(plan, &program.config, lens.catalog, &origins)?)
                }
                Content::State(state) => ("test_state", "The state after the run", json::state(state, lens.catalog)?),
            };
            self.emit(place, kind, text, content);
        }
        Ok(())
    }

    fn diagnostics(&self, place: Place<'_>, diagnostics: &Diagnostics) {
        diagnostics.iter().for_each(|one| self.terminal.emit(place.stamp(stream::diagnostic(one))));
        self.terminal.print_text(&match self.flags.compact_warnings {
            true => compact_warnings(diagnostics),
            false => of_severity(diagnostics, Severity::Warning, self.flags.consolidate_warnings),
        });
        self.print_error(&of_severity(diagnostics, Severity::Error, self.flags.consolidate_errors));
    }

    pub fn clean_ups(&self, file: &FileResult) {
        file.clean_ups.iter().for_each(|clean_up| self.clean_up(Some(&file.name), clean_up));
        if file.has_failed_to_clean_up() {
            self.file_status(file);
        }
    }

    pub fn clean_up(&self, file: Option<&str>, clean_up: &CleanUp) {
        let place = Place(file, clean_up.run.as_deref());
        self.diagnostics(place, &clean_up.diagnostics);
        if clean_up.left.is_empty() {
            return;
        }
        let text = problems::left_behind(file, clean_up);
        self.print_error(&text);
        let left = clean_up.left.iter().map(|it| {
            let mut entry = json!({ "instance": it.instance.to_string() });
            it.deposed.iter().for_each(|key| entry["deposed_key"] = json!(&**key));
            entry
        });
        let content = json!({ "failed_resources": left.collect::<Json>(), "state_file": clean_up.saved_in });
        let message = Message::new("test_cleanup", text).with("test_cleanup", content).at_level(Level::Error);
        self.terminal.emit(place.stamp(message));
    }

    pub fn conclusion(&self, files: &[FileResult]) {
        let status = files.iter().map(FileResult::status).max().unwrap_or(Status::Pass);
        let count = |status| files.iter().flat_map(|file| &file.runs).filter(|run| run.status == status).count();
        let [passed, failed, errored, skipped] = [Status::Pass, Status::Fail, Status::Error, Status::Skip].map(count);
        let verdict = match status {
            Status::Fail | Status::Error => paint(RED.bold(), "Failure!"),
            _ if skipped > 0 => paint(YELLOW.bold(), "Interrupted!"),
            _ => paint(GREEN.bold(), "Success!"),
        };
        let skips = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let line = format!("\n{verdict} {passed} passed, {} failed{skips}.\n", failed + errored);
        self.terminal.print_text(&line);
        let content = json!({ "status": status.name(), "passed": passed, "failed": failed, "errored": errored, "skipped": skipped });
        self.emit(Place(None, None), "test_summary", &line, content);
    }
}

fn word(status: Status) -> String {
    match status {
        Status::Pass => paint(GREEN, "pass"),
        Status::Skip => paint(YELLOW, "skip"),
        Status::Fail | Status::Error => paint(RED, "fail"),
    }
}
