//! What the commands that run the engine share: gathering its inputs, starting it, and shutting it down.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use settle_address::ProviderSource;
use settle_config::{Config, Variable};
use settle_converge::Settings;
use settle_engine::{Engine, Input, Observer, Setup};
use settle_provider::BuiltIn;
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use settle_value::Str;

use super::Context;
use crate::encryption;
use crate::host::HostWithKeys;
use crate::providers::{self, Factories};
use crate::variables::Assignments;
use crate::view::progress::Progress;
use crate::view::style::{BOLD, paint};

pub const SETTINGS_FILE: &str = "settle.hcl";

pub struct Session {
    pub config: Arc<Config>,
    pub variables: BTreeMap<Str, Input>,
    pub settings: Option<Arc<SourceFile>>,
    pub providers: Factories,
    pub converge: bool,
}

/// What a command needs of the folder and the state.
pub struct Needs<'a> {
    /// Tells other runs why the state is locked.
    pub operation: &'a str,
    pub allows_empty_folder: bool,
    pub converge: bool,
}

impl Session {
    /// Reads the folder, asks for missing variables, and only then locks the state.
    pub async fn open(context: &Context, needs: Needs<'_>) -> Result<(Session, Ledger), Diagnostics> {
        let mut assignments = context.assignments()?;
        let config = context
            .load(&context.install_folders().files(), &|variable| Some(assignments.input(variable).ok()??.value))?;
        if config.files.is_empty() && !needs.allows_empty_folder {
            let error = Diagnostic::error(format!("no configuration files in {}", context.folder.display()));
            return Err(error
                .help("run settle where the .tf files are; to remove everything, run `settle destroy`")
                .into());
        }
        let settings = read_settings(context)?;
        ask_for_missing(context, config.root().variables.values(), &mut assignments).await?;
        let mut diagnostics = Diagnostics::default();
        let variables = assignments.inputs(&config.root().variables, &mut diagnostics);
        context.check(diagnostics)?;
        let ledger = context.lock_state(&config, needs.operation).await?;
        let providers = providers::installed(&context.install_folders(), &config, &ledger.state())?;
        Ok((Session { config: Arc::new(config), variables, settings, providers, converge: needs.converge }, ledger))
    }

    /// Starts an engine for the work, and shuts its plugins down however that ends.
    pub async fn run<T>(
        &self,
        context: &Context,
        work: impl AsyncFnOnce(&Engine, &Progress) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        self.run_with(context, self.host(context)?, work).await
    }

    /// The same with a given host, so that work which reads no state needs no keys.
    pub async fn run_with<T>(
        &self,
        context: &Context,
        host: HostWithKeys,
        work: impl AsyncFnOnce(&Engine, &Progress) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let progress = Rc::new(Progress::new(&context.terminal));
        let engine = Engine::new(self.setup(context, host, progress.clone())?).await?;
        let result = work(&engine, &progress).await;
        engine.shut_down().await;
        result
    }

    pub fn host(&self, context: &Context) -> Result<HostWithKeys, Diagnostics> {
        Ok(HostWithKeys { keys: encryption::of(context, &self.config)?, base: context.base.clone() })
    }

    pub fn setup(
        &self,
        context: &Context,
        host: HostWithKeys,
        observer: Rc<dyn Observer>,
    ) -> Result<Setup, Diagnostics> {
        let mut providers = self.providers.clone();
        providers.insert(ProviderSource::built_in(), Arc::new(BuiltIn::new(Arc::new(host))));
        Ok(Setup {
            config: self.config.clone(),
            variables: self.variables.clone(),
            providers,
            settings: self.settings.as_ref().map_or_else(|| Ok(Settings::built_in()), Settings::with_file)?,
            parallelism: context.flags.parallelism.map(usize::from),
            converge: self.converge,
            deprecations: context.flags.deprecation,
            folder: context.folder.clone(),
            original_folder: context.original_folder.clone(),
            workspace: context.workspace()?,
            observer,
            stop: context.stop.clone(),
            now: jiff::Timestamp::now(),
            seed: fastrand::u64(..),
        })
    }
}

pub fn read_settings(context: &Context) -> Result<Option<Arc<SourceFile>>, Diagnostic> {
    let path = context.folder.join(SETTINGS_FILE);
    path.symlink_metadata().is_ok().then(|| SourceFile::read(&path, SETTINGS_FILE)).transpose()
}

/// What stays unanswered is left for the engine to report.
pub async fn ask_for_missing(
    context: &Context,
    variables: impl Iterator<Item = &Variable>,
    assignments: &mut Assignments,
) -> Result<(), Diagnostic> {
    let missing: Vec<_> =
        variables.filter(|it| context.flags.input && it.default.is_none() && !assignments.has(&it.name)).collect();
    for variable in missing {
        let description: String =
            variable.description.iter().flat_map(|it| it.lines()).map(|line| format!("\n  {line}")).collect();
        let question = format!("{}{description}", paint(BOLD, format_args!("var.{}", variable.name)));
        let Some(answer) = context.ask(&question, variable.sensitive || variable.ephemeral).await else { break };
        assignments.add_text(&variable.name, &answer, true);
        context.remember_answer(variable, answer);
    }
    context.check_not_interrupted()
}
