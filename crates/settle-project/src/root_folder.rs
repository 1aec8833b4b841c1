//! The folder of a root module, with what one run was given for it.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use settle_backend::OnBackendWait;
use settle_config::{Config, Files, Rooted, Site, Variable, WithQueries};
use settle_converge::Settings;
use settle_encryption::KeyRing;
use settle_install::InstallFolders;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use settle_sys::{as_the_shell_names, is_same_file};
use settle_value::{Str, Value};
use tokio_util::sync::CancellationToken;

use crate::attendant::Attendant;
use crate::destination::Destination;
use crate::environment::Environment;
use crate::variables::{Assignments, VariableSource};
use crate::warnings::Warnings;
use crate::workspace::selected_workspace;

pub const SETTINGS_FILE: &str = "settle.hcl";

/// What a run is given besides its folder.
#[derive(Clone, Default)]
pub struct Parameters {
    pub environment: Environment,
    /// Weakest first. All outrank the environment and the files that are read unasked.
    pub variables: Vec<VariableSource>,
    /// Stands in for the file of a local state.
    pub state_file: Option<PathBuf>,
    pub destination: Destination,
    /// Holds the root module's files, in place of the folder, which keeps the variables, the state and `.terraform`.
    pub module_folder: Option<PathBuf>,
    /// The variables of the other stacks that are given the same values, which this one need not declare.
    pub declared_elsewhere: Arc<BTreeSet<Str>>,
    /// The `settle.hcl` of the folders above, the nearest first. The folder's own outranks them.
    pub outer_settings: Vec<Arc<SourceFile>>,
}

pub struct RootFolder {
    /// Absolute.
    pub path: PathBuf,
    /// Where the run was started.
    pub start_folder: PathBuf,
    /// Those two as the shell named them when the run began, for `abspath` and `path.cwd`.
    pub named_path: PathBuf,
    pub named_start_folder: PathBuf,
    pub parameters: Parameters,
    pub stop: CancellationToken,
    pub warnings: Warnings,
    pub(crate) on_backend_wait: OnBackendWait,
    /// Where relative paths start. It is empty for the working folder.
    pub(crate) base: PathBuf,
    pub(crate) keys: KeyRing,
    /// What the attendant gave for variables that had no value.
    answers: RefCell<Vec<(Str, String)>>,
    /// The variables of the saved plan that is being applied.
    planned_values: RefCell<BTreeMap<Str, Value>>,
}

/// The values of variables, for what is evaluated before there is an engine.
type GivenValues<'a> = &'a dyn Fn(&Variable) -> Option<Value>;

impl RootFolder {
    /// A root module anywhere. Reads no file yet.
    pub fn new(path: PathBuf, start_folder: PathBuf, parameters: Parameters, stop: CancellationToken) -> Self {
        let (warnings, answers, planned_values) = Default::default();
        let keys = KeyRing::new(path.clone(), stop.clone());
        let (named_path, named_start_folder) = (as_the_shell_names(&path), as_the_shell_names(&start_folder));
        Self {
            base: path.clone(),
            path,
            start_folder,
            named_path,
            named_start_folder,
            parameters,
            stop,
            warnings,
            on_backend_wait: Arc::new(drop),
            keys,
            answers,
            planned_values,
        }
    }

    /// Says that this is the working folder of the process, so that messages name its files by relative paths.
    pub fn entered(self) -> Self {
        Self { base: PathBuf::new(), ..self }
    }

    /// Gives the way here from the working folder, by which messages then name its files.
    pub fn reached_by(self, base: PathBuf) -> Self {
        Self { base, ..self }
    }

    pub fn reporting_outages(self, on_backend_wait: OnBackendWait) -> Self {
        Self { on_backend_wait, ..self }
    }

    /// Where `init` puts what it installs.
    pub fn data_folder(&self) -> PathBuf {
        self.base.join(self.data_folder_name())
    }

    fn data_folder_name(&self) -> &OsStr {
        self.parameters.environment.get("TF_DATA_DIR").unwrap_or(".terraform".as_ref())
    }

    pub fn install_folders(&self) -> InstallFolders {
        InstallFolders {
            folder: self.path.clone(),
            start_folder: self.start_folder.clone(),
            data_folder: self.path.join(self.data_folder_name()),
            cache_folder: settle_sys::cache_folder().map(|all| all.join("settle")),
        }
    }

    /// The files of the root module and of the modules that are installed.
    pub fn files(&self) -> impl Files + use<> {
        let folder =
            self.parameters.module_folder.as_deref().filter(|it| !is_same_file(self.path.join(it), &self.path));
        let folder = folder.map_or(".".as_ref(), |it| it.strip_prefix(&self.path).unwrap_or(it));
        Rooted::new(self.install_folders().files(), folder)
    }

    pub fn workspace(&self) -> Result<String, Diagnostic> {
        selected_workspace(&self.parameters.environment, &self.data_folder())
    }

    pub(crate) fn site<'a>(&'a self, workspace: &'a str) -> Site<'a> {
        Site { workspace, named_folder: &self.named_path }
    }

    pub fn settings_file(&self) -> Result<Option<Arc<SourceFile>>, Diagnostic> {
        let path = self.path.join(SETTINGS_FILE);
        path.symlink_metadata().is_ok().then(|| SourceFile::read(&path, SETTINGS_FILE)).transpose()
    }

    /// Those of its own file, and of the files above it.
    pub fn settings(&self, own_file: Option<&Arc<SourceFile>>) -> Result<Settings, Diagnostics> {
        Settings::with_files(own_file.into_iter().chain(&self.parameters.outer_settings))
    }

    /// The configuration, for work that needs variables at most to find its modules.
    pub fn config(&self) -> Result<Config, Diagnostics> {
        self.with_given_values(|values| self.load(&self.files(), values))
    }

    /// The same, with the query files.
    pub fn config_with_queries(&self) -> Result<Config, Diagnostics> {
        self.with_given_values(|values| self.load(&WithQueries(self.files()), values))
    }

    /// The root module alone, for work that only has to find the state, and so does without the other modules.
    pub fn root_config(&self) -> Result<Config, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let config = settle_config::load_root(&self.files(), &mut diagnostics);
        self.warnings.check(diagnostics)?;
        config.ok_or_else(Diagnostics::default)
    }

    /// One module by itself, which needs nothing to be installed.
    pub fn lone_module(&self) -> Result<Config, Diagnostics> {
        self.with_given_values(|values| {
            let mut diagnostics = Diagnostics::default();
            let config =
                settle_config::load_alone(&self.files(), values, self.site(&self.workspace()?), &mut diagnostics);
            self.warnings.check(diagnostics)?;
            config.ok_or_else(Diagnostics::default)
        })
    }

    pub fn load(&self, files: &dyn Files, values: GivenValues) -> Result<Config, Diagnostics> {
        self.load_in_workspace(files, values, &self.workspace()?)
    }

    pub(crate) fn load_in_workspace(
        &self,
        files: &dyn Files,
        values: GivenValues,
        workspace: &str,
    ) -> Result<Config, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let config = settle_config::load_in_workspace(files, values, self.site(workspace), &mut diagnostics);
        self.warnings.check(diagnostics)?;
        config.ok_or_else(Diagnostics::default)
    }

    /// With the files of values in the folder of the tests, which outrank those of the root module.
    pub fn assignments_for_tests(&self, folder: &str) -> Result<Assignments, Diagnostics> {
        let Parameters { environment, variables, .. } = &self.parameters;
        Assignments::collect(&self.path, Some(folder), environment, variables)
    }

    pub fn assignments(&self) -> Result<Assignments, Diagnostics> {
        let Parameters { environment, variables, .. } = &self.parameters;
        let mut assignments = Assignments::collect(&self.path, None, environment, variables)?;
        assignments.declared_elsewhere = self.parameters.declared_elsewhere.clone();
        self.answers.borrow().iter().for_each(|(name, answer)| assignments.add_text(name, answer, true, "the prompt"));
        Ok(assignments)
    }

    /// Reads the files of variables only if `work` asks for a value.
    pub(crate) fn with_given_values<T>(
        &self,
        work: impl FnOnce(GivenValues) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let assignments = LazyCell::new(|| self.assignments());
        let result = work(&|variable| assignments.as_ref().ok()?.value(variable));
        // A default must not stand in for a value whose file could not be read.
        match LazyCell::get(&assignments) {
            Some(Err(errors)) => Err(errors.clone()),
            _ => result,
        }
    }

    /// The answers are remembered, so that they count for the backend and for encryption too.
    pub(crate) async fn ask_for_missing(
        &self,
        attendant: Option<&dyn Attendant>,
        variables: impl Iterator<Item = &Variable>,
        assignments: &mut Assignments,
    ) -> Result<(), Diagnostic> {
        let Some(attendant) = attendant else { return Ok(()) };
        let missing: Vec<_> = variables.filter(|it| it.default.is_none() && !assignments.has(&it.name)).collect();
        for (variable, answer) in missing.iter().zip(attendant.ask_for(&missing).await?) {
            assignments.add_text(&variable.name, &answer, true, "the prompt");
            self.answers.borrow_mut().push((variable.name.clone(), answer));
        }
        Ok(())
    }

    pub(crate) fn adopt_planned_values(&self, values: BTreeMap<Str, Value>) {
        self.planned_values.replace(values);
    }

    pub(crate) fn planned_value(&self, variable: &Variable) -> Option<Value> {
        self.planned_values.borrow().get(&variable.name).cloned()
    }
}
