//! `expect_failures`: which diagnostics are failed conditions, and whether those are the expected ones.

use std::cell::RefCell;
use std::collections::HashMap;

use settle_config::TestRun;
use settle_syntax::{Diagnostic, Diagnostics, Severity};

/// The objects whose conditions have failed, by the summary and the detail that said so.
#[derive(Default)]
pub(crate) struct FailedChecks(RefCell<HashMap<(String, String), Vec<String>>>);

pub(crate) struct Sifted {
    /// With a failed `check` block as an error.
    pub unexpected: Diagnostics,
    pub missing: Diagnostics,
}

impl FailedChecks {
    pub fn note(&self, object: &str, diagnostic: &Diagnostic) {
        self.0.borrow_mut().entry(key(diagnostic)).or_default().push(object.to_owned());
    }

    fn objects(&self, diagnostic: &Diagnostic) -> Vec<String> {
        self.0.borrow().get(&key(diagnostic)).cloned().unwrap_or_default()
    }

    pub fn sift(&self, run: &TestRun, diagnostics: Diagnostics) -> Sifted {
        let (mut unexpected, mut failed) = (Diagnostics::default(), Vec::new());
        for diagnostic in diagnostics {
            let objects = self.objects(&diagnostic);
            // A refresh only warns of the conditions of resources and outputs, and that is no failure.
            let has_failed = diagnostic.is_error() || objects.iter().any(|object| is_check_block(object));
            if objects.is_empty() || !has_failed {
                unexpected.push(diagnostic);
                continue;
            }
            if !objects.iter().all(|object| is_expected(run, object)) {
                unexpected.push(Diagnostic { severity: Severity::Error, ..diagnostic });
            }
            failed.extend(objects);
        }
        let missing = run.expected_failures.iter().filter(|(named, _)| !failed.iter().any(|it| covers(named, it)));
        let missing = missing.map(|(named, span)| {
            Diagnostic::error(format!("{named} was expected to fail, and did not"))
                .at(span)
                .help("give the run values that break one of its conditions, or remove it from `expect_failures`")
        });
        Sifted { unexpected, missing: missing.collect() }
    }

    /// For the plan before an apply. That judges the `check` blocks, and cannot go on after any other failure.
    pub fn before_apply(&self, run: &TestRun, diagnostics: Diagnostics) -> Diagnostics {
        let judged = diagnostics.into_iter().filter_map(|diagnostic| match &self.objects(&diagnostic)[..] {
            [object, ..] if is_check_block(object) => None,
            [object, ..] if diagnostic.is_error() && is_expected(run, object) => Some(
                diagnostic.help("this failure is expected, but leaves nothing to apply: give the run `command = plan`"),
            ),
            _ => Some(diagnostic),
        });
        judged.collect()
    }
}

fn key(diagnostic: &Diagnostic) -> (String, String) {
    (diagnostic.summary.clone(), diagnostic.detail.clone())
}

fn is_expected(run: &TestRun, object: &str) -> bool {
    run.expected_failures.iter().any(|(named, _)| covers(named, object))
}

/// A block stands for all its instances.
fn covers(named: &str, object: &str) -> bool {
    object.strip_prefix(named).is_some_and(|key| key.is_empty() || key.starts_with('['))
}

fn is_check_block(object: &str) -> bool {
    let mut names = object.rsplit('.').skip(1);
    // `module.check.x` is no whole address, but `data.check.x` is.
    !object.ends_with(']') && names.next() == Some("check") && names.next() != Some("data")
}
