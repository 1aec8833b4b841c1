//! The runs of one file: in which order they go, and by which engine's reading.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use settle_address::ResourceInstance;
use settle_config::{Reading, TestFile, TestRun};
use settle_lang::references;
use settle_state::{ObjectAddress, State, StoredObject};
use settle_syntax::{Body, Diagnostic, Diagnostics, Expr};
use settle_value::{Str, Value};

use crate::keeping::Kept;
use crate::names::Computed;
use crate::report::{RunReport, Status};
use crate::stage::Prepared;
use crate::suite::Suite;

/// How far a file has come under one reading.
pub struct Course {
    pub(crate) file: usize,
    pub(crate) reading: Reading,
    /// By position in the file.
    pub(crate) reports: RefCell<BTreeMap<usize, RunReport>>,
    pub(crate) outputs: RefCell<BTreeMap<Str, Value>>,
    pub(crate) computed: Computed,
    /// By state key.
    pub(crate) slots: RefCell<BTreeMap<String, Slot>>,
    /// About the file as a whole.
    pub diagnostics: Diagnostics,
}

/// One state, with what its clean-up needs.
#[derive(Clone, Default)]
pub(crate) struct Slot {
    pub state: State,
    /// The last run that applied.
    pub writer: Option<Rc<Prepared>>,
    /// Each real object as its provider last returned it, whatever a double has made of it since.
    pub real: BTreeMap<ObjectAddress, Arc<StoredObject>>,
    /// What this file has created, and so not imported.
    pub created: BTreeSet<ResourceInstance>,
    pub kept: Option<Rc<Kept>>,
}

impl Course {
    fn new(file: usize, reading: Reading) -> Self {
        let (reports, outputs, computed, slots, diagnostics) = Default::default();
        Self { file, reading, reports, outputs, computed, slots, diagnostics }
    }

    /// The same course so far, to be gone on with by the other reading.
    fn fork(&self) -> Self {
        Self {
            file: self.file,
            reading: if self.reading == Reading::OpenTofu { Reading::Terraform } else { Reading::OpenTofu },
            reports: self.reports.clone(),
            outputs: self.outputs.clone(),
            computed: Rc::new((*self.computed).clone()),
            slots: self.slots.clone(),
            diagnostics: self.diagnostics.clone(),
        }
    }

    pub fn reports(&self) -> Vec<RunReport> {
        self.reports.borrow().values().cloned().collect()
    }

    fn length(&self) -> usize {
        self.reports.borrow().len()
    }

    fn status_of(&self, position: usize) -> Option<Status> {
        self.reports.borrow().get(&position).map(|report| report.status)
    }

    fn merit(&self) -> [usize; 2] {
        [Status::Pass, Status::Fail]
            .map(|status| self.reports.borrow().values().filter(|it| it.status == status).count())
    }
}

impl Suite<'_> {
    /// Runs the file at a position among [`crate::Tests::files`]. Its objects exist until [`Suite::clean_up`].
    pub fn run(&self, file: usize) -> LocalBoxFuture<'_, Course> {
        Box::pin(async move {
            let test_file = &self.tests.files[file].file;
            match test_file.reading {
                Some(reading) => self.run_side_by_side(Course::new(file, reading)).await,
                None => self.run_by_either_reading(Course::new(file, self.likelier_reading(test_file))).await,
            }
        })
    }

    /// A real apply leaves no second try. OpenTofu would put a value from outside in the place of the file's own,
    /// and unless a flag gives that, it may well be production's.
    fn likelier_reading(&self, file: &TestFile) -> Reading {
        let outside = self.assignments(&file.name, Reading::OpenTofu);
        if shared_variables(file).all(|name| outside.is_explicit(name)) {
            Reading::OpenTofu
        } else {
            Reading::Terraform
        }
    }

    /// Where a run does not pass, the other reading has its turn, from the last run that did anything real.
    async fn run_by_either_reading(&self, mut course: Course) -> Course {
        let (file, mut other) = (&self.tests.files[course.file].file, course.fork());
        let mut is_bound = false;
        while course.length() < file.runs.len() {
            let position = course.length();
            if self.take_next(&course).await {
                (other, is_bound) = (course.fork(), true);
            } else if course.status_of(position) > Some(Status::Pass) {
                let mut has_acted = false;
                while !has_acted && other.length() <= position {
                    has_acted = self.take_next(&other).await;
                }
                if has_acted || other.merit() > course.merit() {
                    other.diagnostics = change_of_reading(file, &course, other.reading, position).into_iter().collect();
                    std::mem::swap(&mut course, &mut other);
                }
                if has_acted {
                    other = course.fork();
                }
            }
        }
        let has_failed = course.reports.borrow().values().any(|report| report.status > Status::Pass);
        let may_differ = has_doubles(file) || shared_variables(file).next().is_some();
        if has_failed && is_bound && course.diagnostics.is_empty() && may_differ {
            let reason = "It has done something real, and so was not also tried in the other engine's way.";
            course.diagnostics.push(chosen_reading(file, course.reading).detail(reason));
        }
        course
    }

    /// Returns whether it did anything real.
    async fn take_next(&self, course: &Course) -> bool {
        let position = course.length();
        self.take(course, position, &Vec::from_iter(position.checked_sub(1))).await
    }

    async fn take(&self, course: &Course, position: usize, earlier: &[usize]) -> bool {
        let is_sound = |other: &usize| !matches!(course.status_of(*other), Some(Status::Skip | Status::Error));
        let (report, has_acted) = match earlier.iter().all(is_sound) && !self.root.stop.is_cancelled() {
            true => Box::pin(self.carry_out(course, position)).await,
            false => (RunReport::new(&self.tests.files[course.file].file.runs[position].name, Status::Skip), false),
        };
        course.reports.borrow_mut().insert(position, report);
        has_acted
    }

    async fn run_side_by_side(&self, course: Course) -> Course {
        let file = &self.tests.files[course.file].file;
        let waits: Vec<Vec<usize>> = (0..file.runs.len()).map(|position| awaited_by(file, position)).collect();
        let (mut waiting, mut running) = (BTreeSet::from_iter(0..waits.len()), FuturesUnordered::new());
        while !waiting.is_empty() || !running.is_empty() {
            let is_ready = |run: &usize| waits[*run].iter().all(|other| course.status_of(*other).is_some());
            let room = self.options.runs_at_once.saturating_sub(running.len());
            let mut ready: Vec<usize> = waiting.extract_if(.., is_ready).take(room).collect();
            // Of runs that wait for each other, the first goes ahead and says what it lacks.
            if ready.is_empty() && running.is_empty() {
                ready.extend(waiting.pop_first());
            }
            running.extend(ready.into_iter().map(|position| self.take(&course, position, &waits[position])));
            running.next().await;
        }
        drop(running);
        course
    }
}

/// The file's variables that others use. Only in Terraform do they see each other.
fn shared_variables(file: &TestFile) -> impl Iterator<Item = &Str> {
    let assigned = file.variables.values().chain(file.runs.iter().flat_map(|run| run.variables.values()));
    assigned.flat_map(|attribute| {
        let is_own = |name: &&Str| file.variables.get(*name).is_some_and(|it| !std::ptr::eq(it, attribute));
        named(&attribute.value, "var").filter(is_own)
    })
}

fn has_doubles(file: &TestFile) -> bool {
    let overrides = file.overrides.iter().chain(file.runs.iter().flat_map(|run| &run.overrides));
    overrides.count() > 0 || file.providers.iter().any(|provider| provider.mock.is_some())
}

fn chosen_reading(file: &TestFile, reading: Reading) -> Diagnostic {
    Diagnostic::warning(format!("{} is run as {} runs it", file.name, engine_of(reading))).help(
        "if it is written for Terraform, say so with an empty `test {}` block; if for OpenTofu, name it `….tofutest.hcl`",
    )
}

fn engine_of(reading: Reading) -> &'static str {
    if reading == Reading::OpenTofu { "OpenTofu" } else { "Terraform" }
}

fn change_of_reading(file: &TestFile, abandoned: &Course, taken: Reading, position: usize) -> Option<Diagnostic> {
    let reports = abandoned.reports.borrow();
    let (run, cause) = (&file.runs[position], reports.get(&position)?.first_error()?);
    let detail = format!("As {} runs it, `{}` does not pass: {cause}", engine_of(abandoned.reading), run.name);
    Some(chosen_reading(file, taken).detail(detail))
}

/// The runs that must have ended before one begins.
fn awaited_by(file: &TestFile, position: usize) -> Vec<usize> {
    let (run, used) = (&file.runs[position], runs_used_by(file, &file.runs[position]));
    let awaits = |(at, other): &(usize, &TestRun)| {
        let is_apart = run.is_parallel && other.is_parallel && run.state_key != other.state_key;
        if is_apart { used.contains(&other.name) } else { *at < position }
    };
    file.runs.iter().enumerate().filter(awaits).map(|(at, _)| at).collect()
}

/// Through its own expressions, and through the file's variables and providers, which may serve it.
fn runs_used_by<'a>(file: &'a TestFile, run: &'a TestRun) -> BTreeSet<&'a Str> {
    let own = run.variables.values().map(|it| &it.value);
    let own = own.chain(run.assertions.iter().flat_map(|it| [&it.condition, &it.error_message]));
    let mut used: BTreeSet<&Str> = own.flat_map(|expr| named(expr, "run")).collect();
    let mut shared: Vec<&Expr> = file.variables.values().map(|it| &it.value).collect();
    file.providers.iter().for_each(|provider| expressions_of(&provider.body, &mut shared));
    let is_earlier = |name: &&Str| file.runs.iter().take_while(|it| it.name != run.name).any(|it| it.name == **name);
    used.extend(shared.into_iter().flat_map(|expr| named(expr, "run")).filter(is_earlier));
    used
}

fn expressions_of<'a>(body: &'a Body, all: &mut Vec<&'a Expr>) {
    all.extend(body.attributes.iter().map(|attribute| &attribute.value));
    body.blocks.iter().for_each(|block| expressions_of(&block.body, all));
}

fn named<'a>(expr: &'a Expr, root: &'a str) -> impl Iterator<Item = &'a Str> {
    references(expr).into_iter().filter(move |it| &**it.root == root).filter_map(|it| it.name(0))
}
