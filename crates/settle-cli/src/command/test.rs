//! `settle test`, and the test files as other commands need them.

use std::rc::Rc;

use settle_backend::file_error;
use settle_config::{Config, Files};
use settle_lifecycle::Policy;
use settle_suite::{Selection, Status, Suite, SuiteOptions, Tests};
use settle_syntax::{Diagnostic, Diagnostics};

use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::{TestFlags, TestFolder};
use crate::view::progress::LoggedEvents;
use crate::view::test::{FileResult, TestView, junit};

pub async fn run(context: &Context, flags: &TestFlags) -> CommandResult {
    let (root, view) = (&context.root, TestView::new(&context.terminal, &context.flags));
    let config = root.root_config()?;
    let selection = Selection { folder: &flags.test_folder.path, only: &flags.filter };
    let tests = Tests::load(root, config.root(), &root.files(), selection)?;
    tests.modules()?;
    let options = SuiteOptions {
        policy: if flags.converge { Policy::CONVERGE } else { Policy::AS_TOFU },
        runs_at_once: flags.run_parallelism.get(),
        must_settle: flags.settled,
        verbose: flags.verbose,
        ..options(context)
    };
    let suite = Suite::open(root, &config, &tests, options, Some(context))?;
    context.report(Diagnostics::default());
    view.overview(&tests);
    suite.recover().await.iter().for_each(|abandoned| view.clean_up(None, abandoned));
    let mut results = Vec::new();
    for (position, file) in tests.files().enumerate() {
        let course = suite.run(position).await;
        let mut result = FileResult::new(&file.name, course.reports(), course.diagnostics.clone());
        view.file(&result);
        result.clean_ups = suite.clean_up(course).await;
        view.clean_ups(&result);
        results.push(result);
    }
    suite.shut_down().await;
    view.conclusion(&results);
    if let Some(path) = &flags.junit_xml {
        junit(&results).and_then(|xml| std::fs::write(path, xml)).map_err(|error| file_error("write", path, &error))?;
    }
    if root.stop.is_cancelled() {
        return Err(Diagnostic::error("the tests were interrupted").help("run them again to see how they end").into());
    }
    Ok(if results.iter().any(|file| file.status() > Status::Pass) { Exit::Failure } else { Exit::Success })
}

fn options(context: &Context) -> SuiteOptions {
    SuiteOptions {
        parallelism: context.flags.parallelism.map(usize::from),
        runs_at_once: 1,
        policy: Policy::CONVERGE,
        deprecations: context.flags.deprecation,
        observer: Rc::new(LoggedEvents),
        must_settle: false,
        verbose: false,
    }
}

/// All the test files, with the modules that their runs name.
pub fn load(context: &Context, config: &Config, files: &dyn Files, folder: &TestFolder) -> Result<Tests, Diagnostics> {
    let tests = Tests::load(&context.root, config.root(), files, Selection { folder: &folder.path, only: &[] })?;
    tests.modules()?;
    Ok(tests)
}

/// The configuration and its tests, with the modules that are installed.
pub fn with_config(context: &Context, folder: &TestFolder) -> Result<(Config, Tests), Diagnostics> {
    let config = context.root.config()?;
    load(context, &config, &context.root.files(), folder).map(|tests| (config, tests))
}

pub async fn validate(context: &Context, folder: &TestFolder) -> Result<Diagnostics, Diagnostics> {
    // The errors of the module itself are reported by its own validation.
    let Ok(config) = &context.root.root_config() else { return Ok(Diagnostics::default()) };
    let tests = load(context, config, &context.root.files(), folder)?;
    let mut diagnostics = tests.mistakes();
    if tests.modules()?.is_empty() {
        return Ok(diagnostics);
    }
    let suite = Suite::open(&context.root, config, &tests, options(context), None)?;
    diagnostics.extend(suite.validate().await);
    suite.shut_down().await;
    Ok(diagnostics)
}
