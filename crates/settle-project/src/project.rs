//! A root module with all that the engine needs to work on it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use settle_address::ProviderSource;
use settle_config::{Config, Files};
use settle_engine::{DeprecationScope, Given, Input, Inputs, Observer, Program, Run, SavedPlan};
use settle_lifecycle::{Policy, ProviderPool, Runtime, Surroundings};
use settle_provider::BuiltIn;
use settle_state::{Access, Ledger, State};
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use settle_value::Str;

use crate::attendant::Attendant;
use crate::host::HostWithKeys;
use crate::providers::Providers;
use crate::root_folder::{RootFolder, SETTINGS_FILE};
use crate::ssh::Ssh;
use crate::{backend, encryption, ledger, resume};

pub struct Project {
    pub config: Arc<Config>,
    pub inputs: BTreeMap<Str, Input>,
    /// Where each input was given.
    pub given: BTreeMap<Str, Given>,
    pub settings_file: Option<Arc<SourceFile>>,
    pub providers: Providers,
}

/// Where the configuration, the variables and the settings come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The folder as it is now. `files` are [`RootFolder::files`], or stand in for them.
    Folder { files: &'a dyn Files, when_empty: WhenEmpty<'a> },
    /// As they were when the plan was made. What has changed since, and bears on the plan, is an error.
    SavedPlan(&'a SavedPlan),
}

/// What to do about a folder without configuration files, whose plan would destroy everything.
#[derive(Clone, Copy)]
pub enum WhenEmpty<'a> {
    Proceed,
    Refuse { help: &'a str },
}

/// What the engine needs besides the project.
pub struct RunOptions {
    pub pool: Rc<ProviderPool>,
    pub policy: Policy,
    pub deprecations: DeprecationScope,
    pub host: HostWithKeys,
    pub observer: Rc<dyn Observer>,
}

/// What a [`Source`] gives.
type Contents = (Config, BTreeMap<Str, Input>, BTreeMap<Str, Given>, Option<Arc<SourceFile>>);

impl Project {
    /// Reads the source, asks for missing variables, and only then opens the state.
    ///
    /// Without an attendant nothing is asked, and every warning goes to [`RootFolder::warnings`].
    pub async fn open(
        root: &RootFolder,
        source: Source<'_>,
        access: Access<'_>,
        attendant: Option<&dyn Attendant>,
    ) -> Result<(Self, Ledger), Diagnostics> {
        let (config, inputs, given, settings_file) = match source {
            Source::Folder { files, when_empty } => read_folder(root, files, when_empty, attendant).await?,
            Source::SavedPlan(saved) => read_saved_plan(root, saved, attendant).await?,
        };
        let backend = match source {
            Source::Folder { .. } => backend::of_state(root, &config)?,
            Source::SavedPlan(saved) => resume::planned_backend(root, &config, saved)?,
        };
        let ledger = ledger::open_in(root, &config, &backend, &root.workspace()?, access).await?;
        let project =
            Self { inputs, given, settings_file, ..Self::without_inputs(root, config, &ledger.state(), attendant)? };
        if let Source::SavedPlan(saved) = source {
            resume::check_versions(saved, &project.providers.factories)?;
        }
        Ok((project, ledger))
    }

    /// For work that only looks: it has no values for variables and no settings, and it opens no state.
    pub fn without_inputs(
        root: &RootFolder,
        config: Config,
        state: &State,
        attendant: Option<&dyn Attendant>,
    ) -> Result<Self, Diagnostics> {
        let providers = Providers::installed(root, &config, state, attendant)?;
        Ok(Self {
            config: Arc::new(config),
            inputs: BTreeMap::new(),
            given: BTreeMap::new(),
            settings_file: None,
            providers,
        })
    }

    /// A host that opens other states with this project's keys.
    pub fn host(&self, root: &RootFolder) -> Result<HostWithKeys, Diagnostics> {
        Ok(HostWithKeys { keys: encryption::of(root, &self.config)?, base: root.base.clone(), neighbours: None })
    }

    pub async fn start(&self, root: &RootFolder, options: RunOptions) -> Result<Run, Diagnostics> {
        let RunOptions { pool, policy, deprecations, host, observer } = options;
        let mut providers = self.providers.factories.clone();
        providers.insert(ProviderSource::built_in(), Arc::new(BuiltIn::new(Arc::new(host))));
        let settings = root.settings(self.settings_file.as_ref())?;
        let inputs = Inputs {
            variables: self.inputs.clone(),
            folder: root.path.clone(),
            named_folder: root.named_path.clone(),
            original_folder: root.named_start_folder.clone(),
            workspace: root.workspace()?,
            deprecations,
            trial: None,
            remote: Some(Rc::new(Ssh { folder: root.path.clone() })),
        };
        let program = Program::build(self.config.clone(), &providers).await?;
        Ok(Run::new(
            program,
            Runtime::new(pool, policy, settings, Surroundings::real(observer, root.stop.clone())),
            inputs,
        ))
    }
}

async fn read_folder(
    root: &RootFolder,
    files: &dyn Files,
    when_empty: WhenEmpty<'_>,
    attendant: Option<&dyn Attendant>,
) -> Result<Contents, Diagnostics> {
    let mut assignments = root.assignments()?;
    let config = root.load(files, &|variable| assignments.value(variable))?;
    if let WhenEmpty::Refuse { help } = when_empty
        && config.files.is_empty()
    {
        let folder = root.parameters.module_folder.as_ref().unwrap_or(&root.path);
        return Err(Diagnostic::error(format!("no configuration files in {}", folder.display())).help(help).into());
    }
    let (settings_file, declared) = (root.settings_file()?, &config.root().variables);
    root.ask_for_missing(attendant, declared.values(), &mut assignments).await?;
    let mut diagnostics = Diagnostics::default();
    let inputs = assignments.inputs(declared, &mut diagnostics);
    root.warnings.check(diagnostics)?;
    let given = assignments.given(declared);
    Ok((config, inputs, given, settings_file))
}

async fn read_saved_plan(
    root: &RootFolder,
    saved: &SavedPlan,
    attendant: Option<&dyn Attendant>,
) -> Result<Contents, Diagnostics> {
    resume::check_workspace(root, saved)?;
    let config = resume::planned_config(root, saved)?;
    let inputs = resume::inputs(root, &config, &saved.plan, attendant).await?;
    root.adopt_planned_values(saved.plan.variables.clone());
    Ok((config, inputs, saved.given.clone(), saved.settings.as_ref().map(|text| SourceFile::new(SETTINGS_FILE, text))))
}
