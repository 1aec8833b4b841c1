//! What every command starts from: the folder, the terminal, the shared flags, and the warnings so far.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use settle_backend::{Backend, Opening};
use settle_config::{Config, Files, Variable};
use settle_install::InstallFolders;
use settle_state::{Access, Ledger, State};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Str, Value};
use tokio_util::sync::CancellationToken;

use crate::arguments::SharedFlags;
use crate::backend::{self, file_error};
use crate::terminal::Terminal;
use crate::variables::{Assignments, VariableFlag};
use crate::view::diagnostic;
use crate::{encryption, interrupt, providers};

pub struct Context {
    pub flags: SharedFlags,
    pub terminal: Terminal,
    pub stop: CancellationToken,
    /// The root module, which is also the working folder, except in a loop.
    pub folder: PathBuf,
    /// The working folder before `-chdir`.
    pub original_folder: PathBuf,
    /// Where relative paths start. It is empty, for the working folder, except in a loop.
    pub base: PathBuf,
    variable_flags: Vec<VariableFlag>,
    /// What a person has typed for variables that had no value.
    answers: RefCell<Vec<(Str, String)>>,
    /// The variables of the saved plan that is being applied.
    planned_values: RefCell<BTreeMap<Str, Value>>,
    prints_data: bool,
    /// They wait for the next report, where a long plan does not push them off the screen.
    unreported: Rc<RefCell<Diagnostics>>,
    reported_warnings: RefCell<HashSet<(String, Option<Box<str>>)>>,
}

/// What a loop's thread needs to make a context for each pass.
#[derive(Clone)]
pub struct Origin {
    flags: SharedFlags,
    terminal: Terminal,
    variable_flags: Vec<VariableFlag>,
}

impl Context {
    pub fn new(flags: SharedFlags, variable_flags: Vec<VariableFlag>, prints_data: bool) -> Self {
        let terminal = Terminal::new(!flags.no_color);
        let stop = interrupt::watch(&terminal);
        Self { prints_data, ..Self::in_folder(Origin { flags, terminal, variable_flags }, PathBuf::new(), stop) }
    }

    /// A context for a root module that need not be the working folder.
    pub fn in_folder(origin: Origin, folder: PathBuf, stop: CancellationToken) -> Self {
        let Origin { flags, terminal, variable_flags } = origin;
        let (original_folder, answers, planned_values, prints_data, unreported, reported_warnings) = Default::default();
        Self {
            flags,
            terminal,
            stop,
            base: folder.clone(),
            folder,
            original_folder,
            variable_flags,
            answers,
            planned_values,
            prints_data,
            unreported,
            reported_warnings,
        }
    }

    pub fn origin(&self) -> Origin {
        let (flags, terminal) = (self.flags.clone(), self.terminal.clone());
        Origin { flags, terminal, variable_flags: self.variable_flags.clone() }
    }

    pub fn enter_folder(&mut self) -> Result<(), Diagnostic> {
        let current = || std::env::current_dir().map_err(|error| file_error("read", Path::new("."), &error));
        self.original_folder = current()?;
        if let Some(folder) = &self.flags.chdir {
            std::env::set_current_dir(folder).map_err(|error| file_error("change to the folder", folder, &error))?;
        }
        self.folder = current()?;
        Ok(())
    }

    /// Where `init` puts what it installs.
    pub fn data_folder(&self) -> PathBuf {
        self.base.join(std::env::var_os("TF_DATA_DIR").filter(|path| !path.is_empty()).unwrap_or(".terraform".into()))
    }

    pub fn install_folders(&self) -> InstallFolders {
        let data_folder = self.folder.join(self.data_folder());
        let (folder, start_folder) = (self.folder.clone(), self.original_folder.clone());
        InstallFolders { folder, start_folder, data_folder, cache_folder: providers::cache_folder() }
    }

    pub fn workspace(&self) -> Result<String, Diagnostic> {
        backend::selected_workspace(&self.data_folder())
    }

    /// Keeps warnings for the next report, and fails if there are errors among them.
    pub fn check(&self, diagnostics: impl Into<Diagnostics>) -> Result<(), Diagnostics> {
        let diagnostics = diagnostics.into();
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.unreported.borrow_mut().extend(diagnostics);
        Ok(())
    }

    /// The warnings that were kept, followed by `latest`.
    pub fn with_unreported(&self, latest: Diagnostics) -> Diagnostics {
        self.unreported.take().into_iter().chain(latest).collect()
    }

    pub fn report(&self, latest: Diagnostics) {
        // An apply meets much of what its plan has warned of.
        let key = |one: &Diagnostic| (one.to_string(), one.subject.clone());
        let mut reported = self.reported_warnings.borrow_mut();
        let is_news = |one: &Diagnostic| one.is_error() || !reported.contains(&key(one));
        let news: Diagnostics = self.with_unreported(latest).into_iter().filter(is_news).collect();
        reported.extend(news.iter().map(key));
        diagnostic::print(&self.terminal, &news, &self.flags, self.prints_data);
    }

    /// Asks a person. There is no answer at the end of the input, or after an interrupt.
    pub async fn ask(&self, question: &str, is_secret: bool) -> Option<String> {
        self.stop.run_until_cancelled(self.terminal.ask(question, is_secret)).await.flatten()
    }

    pub fn check_not_interrupted(&self) -> Result<(), Diagnostic> {
        if self.stop.is_cancelled() { Err(interrupt::error()) } else { Ok(()) }
    }

    pub fn assignments(&self) -> Result<Assignments, Diagnostics> {
        let environment =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut assignments = Assignments::collect(&self.folder, environment, &self.variable_flags)?;
        self.answers.borrow().iter().for_each(|(name, answer)| assignments.add_text(name, answer, true));
        Ok(assignments)
    }

    /// Makes an answer count for the backend and for encryption too.
    pub fn remember_answer(&self, variable: &Variable, answer: String) {
        self.answers.borrow_mut().push((variable.name.clone(), answer));
    }

    pub fn adopt_planned_values(&self, values: BTreeMap<Str, Value>) {
        self.planned_values.replace(values);
    }

    pub fn planned_value(&self, variable: &Variable) -> Option<Value> {
        self.planned_values.borrow().get(&variable.name).cloned()
    }

    /// The configuration in the folder, for a command that needs variables at most to find its modules.
    pub fn config(&self) -> Result<Config, Diagnostics> {
        let assignments = LazyCell::new(|| self.assignments());
        let inputs = |variable: &Variable| Some(assignments.as_ref().ok()?.input(variable).ok()??.value);
        let config = self.load(&self.install_folders().files(), &inputs);
        // A default must not stand in for a value whose file could not be read.
        match LazyCell::get(&assignments) {
            Some(Err(errors)) => Err(errors.clone()),
            _ => config,
        }
    }

    /// The root module alone, for a command that only has to find the state, and so works without the other modules.
    pub fn root_config(&self) -> Result<Config, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let config = settle_config::load_root(&self.install_folders().files(), &mut diagnostics);
        self.check(diagnostics)?;
        config.ok_or_else(Diagnostics::default)
    }

    pub fn load(&self, files: &dyn Files, inputs: &dyn Fn(&Variable) -> Option<Value>) -> Result<Config, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let config = settle_config::load(files, inputs, &mut diagnostics);
        self.check(diagnostics)?;
        config.ok_or_else(Diagnostics::default)
    }

    /// The current state, without taking its lock.
    pub async fn read_state(&self, config: &Config) -> Result<State, Diagnostics> {
        let ledger = self.open_state(config, &self.backend(config)?, &self.workspace()?, Access::Read).await?;
        Ok(ledger.state().clone())
    }

    /// `operation` tells other runs why they have to wait. The lock lasts until the ledger is dropped.
    pub async fn lock_state(&self, config: &Config, operation: &str) -> Result<Ledger, Diagnostics> {
        self.open_state(config, &self.backend(config)?, &self.workspace()?, self.write_access(operation)).await
    }

    pub fn write_access<'a>(&self, operation: &'a str) -> Access<'a> {
        match (self.flags.lock, operation) {
            (true, _) => Access::Locked { operation, timeout: self.flags.lock_timeout },
            // A plan writes only to recover a journal, which without the lock may be that of a run still going.
            (false, "plan") => Access::Read,
            (false, _) => Access::Unlocked,
        }
    }

    pub fn backend(&self, config: &Config) -> Result<Backend, Diagnostics> {
        let backend = backend::current(self, config)?;
        match &self.flags.state {
            Some(file) => Ok(backend.with_state_file(file.clone())?.within(&self.base)),
            None => Ok(backend.within(&self.base)),
        }
    }

    /// The path of the current state, or its address if it is remote.
    pub fn state_file(&self, config: &Config) -> Result<PathBuf, Diagnostics> {
        Ok(self.backend(config)?.locate(&self.workspace()?).into())
    }

    pub async fn open_state(
        &self,
        config: &Config,
        backend: &Backend,
        workspace: &str,
        access: Access<'_>,
    ) -> Result<Ledger, Diagnostics> {
        let (encryption, unreported) = (encryption::of(self, config)?, self.unreported.clone());
        let opening = Opening {
            workspace,
            access,
            folder: &self.base,
            data_folder: &self.data_folder(),
            stop: &self.stop,
            wrap: &|storage| encryption.wrap_storage(storage),
            on_stuck_lock: Box::new(move |warning| unreported.borrow_mut().push(warning)),
        };
        let mut warnings = Diagnostics::default();
        let ledger = backend.open(opening, &mut warnings).await?;
        self.check(warnings)?;
        Ok(ledger)
    }
}
