//! How runs and their clean-up ended.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use settle_engine::{Plan, Program};
use settle_state::{ObjectAddress, State};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Str, Value};

/// That of a file or a suite is the greatest of its parts'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Skip,
    Pass,
    /// A claim is false. Later runs go on.
    Fail,
    /// The run could not be carried out. Those that build on it are skipped.
    Error,
}

#[derive(Clone)]
pub struct RunReport {
    pub name: Str,
    pub status: Status,
    pub diagnostics: Diagnostics,
    pub false_claims: Vec<FalseClaim>,
    /// With `verbose`: the plan of a run that only plans, and otherwise the state.
    pub result: Option<Shown>,
    /// The plan that fails a run under `must_settle`.
    pub unsettled: Option<Shown>,
    pub started: Timestamp,
    pub elapsed: Duration,
}

/// An assertion that does not hold.
#[derive(Clone)]
pub struct FalseClaim {
    pub diagnostic: Diagnostic,
    /// Both sides of the `==` that is false.
    pub sides: Option<[Value; 2]>,
}

#[derive(Clone)]
pub struct Shown {
    pub program: Rc<Program>,
    pub content: Rc<Content>,
}

pub enum Content {
    Plan(Box<Plan>),
    State(State),
}

/// The end of one state.
#[derive(Default)]
pub struct CleanUp {
    /// The last run that wrote it. Absent for the state of a suite that was killed.
    pub run: Option<Str>,
    pub diagnostics: Diagnostics,
    /// The objects that still exist, or may.
    pub left: Vec<ObjectAddress>,
    pub saved_in: Option<PathBuf>,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Skip => "skip",
            Status::Pass => "pass",
            Status::Fail => "fail",
            Status::Error => "error",
        }
    }
}

impl RunReport {
    pub(crate) fn new(name: &Str, status: Status) -> Self {
        let (diagnostics, false_claims, result, unsettled, elapsed) = Default::default();
        Self {
            name: name.clone(),
            status,
            diagnostics,
            false_claims,
            result,
            unsettled,
            started: Timestamp::now(),
            elapsed,
        }
    }

    /// Takes in diagnostics, and says whether the run can go on.
    pub(crate) fn take(&mut self, diagnostics: Diagnostics) -> bool {
        let has_errors = diagnostics.has_errors();
        self.diagnostics.extend(diagnostics);
        if has_errors {
            self.status = Status::Error;
        }
        !has_errors
    }

    pub(crate) fn fail(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
        self.status = self.status.max(Status::Fail);
    }

    pub fn first_error(&self) -> Option<&Diagnostic> {
        self.diagnostics.iter().find(|it| it.is_error()).or(self.false_claims.first().map(|claim| &claim.diagnostic))
    }
}
