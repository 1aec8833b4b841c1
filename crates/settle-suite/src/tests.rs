//! A module's test files, with the configuration that each run tests.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use settle_address::{ModulePath, ProviderConfig};
use settle_config::{Config, Files, Module, TestFile, TestRun, Variable, is_local_source, load_tests};
use settle_engine::Program;
use settle_project::RootFolder;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Value;

pub struct Tests {
    pub(crate) folder: String,
    pub(crate) files: Vec<LoadedFile>,
}

pub(crate) struct LoadedFile {
    pub file: Rc<TestFile>,
    /// One for each run.
    pub subjects: Vec<Result<Rc<Subject>, Diagnostics>>,
}

/// A configuration under test. Runs that test the same with the same providers share it.
pub(crate) struct Subject {
    pub config: Arc<Config>,
    /// The position among the file's providers of each that the configuration is given.
    pub providers: BTreeMap<ProviderConfig, usize>,
    pub program: OnceCell<Rc<Program>>,
}

/// Which test files count.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    /// Where they are, besides the root module's own folder.
    pub folder: &'a str,
    /// Their paths from the root module. Empty for all.
    pub only: &'a [String],
}

impl Tests {
    /// The modules that `run` blocks name come from `modules`, which may install them on the way.
    pub fn load(
        root: &RootFolder,
        module: &Module,
        modules: &dyn Files,
        Selection { folder, only }: Selection<'_>,
    ) -> Result<Self, Diagnostics> {
        let (installed, mut diagnostics) = (root.files(), Diagnostics::default());
        let mut files = load_tests(&installed, folder, &mut diagnostics);
        let is_same = |file: &TestFile, name: &str| Path::new(".").join(name) == Path::new(".").join(&file.name);
        for name in only.iter().filter(|name| !files.iter().any(|file| is_same(file, name))) {
            let warning = Diagnostic::warning(format!("there is no test file `{name}`"));
            let names = files.iter().map(|file| &file.name);
            diagnostics.push(warning.suggest(name, names, "give its path from the root module, with its folder"));
        }
        files.retain(|file| only.is_empty() || only.iter().any(|name| is_same(file, name)));
        root.warnings.check(diagnostics)?;
        let assignments = (!files.is_empty()).then(|| root.assignments_for_tests(folder)).transpose()?;
        let inputs = |variable: &Variable| assignments.as_ref()?.value(variable);
        let load = |file: TestFile| {
            let mut subjects: Vec<Result<Rc<Subject>, Diagnostics>> = Vec::new();
            for run in &file.runs {
                let mut earlier = file.runs.iter().zip(&subjects);
                let shared = earlier.find(|(other, subject)| subject.as_ref().is_ok_and(|it| it.suits(other, run)));
                let files = if run.module.is_some() { modules } else { &installed };
                let subject = shared.map(|(_, subject)| subject.clone());
                subjects.push(subject.unwrap_or_else(|| Subject::load(root, &file, run, module, files, &inputs)));
            }
            LoadedFile { file: Rc::new(file), subjects }
        };
        Ok(Self { folder: folder.to_owned(), files: files.into_iter().map(load).collect() })
    }

    pub fn files(&self) -> impl ExactSizeIterator<Item = &TestFile> {
        self.files.iter().map(|loaded| &*loaded.file)
    }

    pub fn configs(&self) -> impl Iterator<Item = &Config> {
        self.files.iter().flat_map(|loaded| &loaded.subjects).flatten().map(|subject| &*subject.config)
    }

    /// What would keep single runs from going.
    pub fn mistakes(&self) -> Diagnostics {
        let of_runs = self.files().flat_map(|file| &file.runs).flat_map(|run| run.faults.iter());
        let unloaded = self.files.iter().flat_map(|loaded| &loaded.subjects).filter_map(|it| it.as_ref().err());
        of_runs.chain(unloaded.flat_map(Diagnostics::iter)).cloned().collect()
    }

    /// The modules that `run` blocks name, each with the path under which it is installed and its source.
    pub fn modules(&self) -> Result<Vec<(ModulePath, &str, &Config)>, Diagnostics> {
        let mut all = Vec::new();
        for LoadedFile { file, subjects } in &self.files {
            for (run, subject) in file.runs.iter().zip(subjects) {
                if let Some(module) = &run.module {
                    let subject = subject.as_ref().map_err(Diagnostics::clone)?;
                    all.push((file.module_path(run), module.source.as_str(), &*subject.config));
                }
            }
        }
        Ok(all)
    }
}

impl Subject {
    fn load(
        root: &RootFolder,
        file: &TestFile,
        run: &TestRun,
        module: &Module,
        files: &dyn Files,
        inputs: &dyn Fn(&Variable) -> Option<Value>,
    ) -> Result<Rc<Self>, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let tested = file.load(run, module, files, inputs, &mut diagnostics);
        root.warnings.check(diagnostics)?;
        let tested = tested.ok_or_else(Diagnostics::default)?;
        Ok(Rc::new(Self { config: Arc::new(tested.config), providers: tested.providers, program: OnceCell::new() }))
    }

    /// Whether what was loaded for one run serves another. What is installed for a run is its own.
    fn suits(&self, loaded_for: &TestRun, run: &TestRun) -> bool {
        let is_local = || self.config.modules.keys().all(|path| self.config.is_local(path));
        let is_same_module = match (&loaded_for.module, &run.module) {
            (None, None) => true,
            (Some(one), Some(other)) => one.source == other.source && is_local_source(&one.source) && is_local(),
            _ => false,
        };
        let passed = |run: &TestRun| -> Vec<_> {
            let ends = run.providers.iter().flat_map(|passed| [&passed.in_child, &passed.in_parent]);
            ends.map(|end| (end.local_name.clone(), end.alias.clone())).collect()
        };
        is_same_module && passed(loaded_for) == passed(run)
    }
}
