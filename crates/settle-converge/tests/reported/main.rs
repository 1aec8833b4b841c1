//! Errors from public reports, in their providers' words with made-up names, and what settle does about each.

mod cured;
mod in_use;
mod near_misses;

use std::collections::BTreeSet;
use std::time::Duration;

use settle_converge::{Attempts, Failure, Operation, Response, Settings};

#[derive(Clone, Copy, Debug)]
struct Case {
    operation: Operation,
    resource_type: &'static str,
    message: &'static str,
}

const fn create(resource_type: &'static str, message: &'static str) -> Case {
    Case { operation: Operation::Create, resource_type, message }
}

const fn update(resource_type: &'static str, message: &'static str) -> Case {
    Case { operation: Operation::Update, resource_type, message }
}

const fn delete(resource_type: &'static str, message: &'static str) -> Case {
    Case { operation: Operation::Delete, resource_type, message }
}

impl Case {
    /// `changed` is the type of a dependency that the run has created, or for a delete, of a dependant that it deleted.
    fn failure(&self, settings: &Settings, changed: Option<&str>) -> Failure {
        let provider = self.resource_type.split('_').next().unwrap_or_default();
        let deleted: BTreeSet<String> =
            changed.filter(|_| self.operation == Operation::Delete).map(str::to_owned).into_iter().collect();
        Failure {
            names_new_principal: false,
            operation: self.operation,
            meaning: settings.classify_after(&deleted, provider, self.resource_type, self.message),
            overlapped: false,
            follows_change: changed.is_some(),
            is_process_old: false,
            elapsed: Duration::ZERO,
        }
    }

    fn alone(&self) -> Failure {
        self.failure(&Settings::built_in(), None)
    }

    fn after_change(&self) -> Failure {
        self.failure(&Settings::built_in(), Some("any_type"))
    }
}

fn response(failure: Failure) -> Response {
    Attempts::default().respond(&failure, &Settings::built_in().budgets, 1.0)
}

fn waits(failure: Failure) -> bool {
    matches!(response(failure), Response::RetryAfter(_))
}

#[track_caller]
fn check(cases: &[Case], holds: impl Fn(&Case) -> bool) {
    let wrong: Vec<_> = cases.iter().filter(|case| !holds(case)).map(|it| (it, it.after_change().meaning)).collect();
    assert!(wrong.is_empty(), "{} of {}: {wrong:#?}", wrong.len(), cases.len());
}
