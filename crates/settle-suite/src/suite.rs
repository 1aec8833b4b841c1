//! What all the files of a suite share: providers and their processes, settings, and values from outside.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use settle_config::{Config, Reading};
use settle_converge::Settings;
use settle_engine::{DeprecationScope, Goal, Input, Inputs, Observer, Program, Run, Trial};
use settle_lifecycle::{Policy, ProviderPool, Runtime, Surroundings};
use settle_project::providers::{self, Providers};
use settle_project::{Assignments, Attendant, RootFolder, Ssh};
use settle_state::State;
use settle_syntax::Diagnostics;
use settle_value::Str;
use tokio_util::sync::CancellationToken;

use crate::keeping::Keeper;
use crate::stage::Unstaged;
use crate::tests::{Subject, Tests};

/// Credentials that a process took when it was configured rarely last less long.
const AGE_OF_STALE_PROCESS: Duration = Duration::from_secs(300);

pub struct SuiteOptions {
    pub parallelism: Option<usize>,
    pub runs_at_once: usize,
    pub policy: Policy,
    pub deprecations: DeprecationScope,
    pub observer: Rc<dyn Observer>,
    /// A run fails if a plan after its apply is not empty.
    pub must_settle: bool,
    pub verbose: bool,
}

pub struct Suite<'a> {
    pub(crate) root: &'a RootFolder,
    pub(crate) tests: &'a Tests,
    pub(crate) options: SuiteOptions,
    pub(crate) settings: Settings,
    pub(crate) keeper: Keeper,
    pub(crate) pool: Rc<ProviderPool>,
    providers: Providers,
    workspace: String,
    /// Without the files of values in the test folder, and with them.
    assignments: [Rc<Assignments>; 2],
}

impl<'a> Suite<'a> {
    /// `config` needs no more than the root module. Starts no process.
    pub fn open(
        root: &'a RootFolder,
        config: &Config,
        tests: &'a Tests,
        options: SuiteOptions,
        attendant: Option<&dyn Attendant>,
    ) -> Result<Self, Diagnostics> {
        let requirements = providers::requirements(tests.configs(), &State::default());
        Ok(Self {
            providers: Providers::meeting(root, &requirements, attendant)?,
            settings: root.settings_file()?.as_ref().map_or_else(|| Ok(Settings::built_in()), Settings::with_file)?,
            keeper: Keeper::new(root, config),
            pool: ProviderPool::new(options.parallelism),
            workspace: root.workspace()?,
            assignments: [root.assignments()?.into(), root.assignments_for_tests(&tests.folder)?.into()],
            root,
            tests,
            options,
        })
    }

    /// Validates the modules at local paths that `run` blocks name.
    pub async fn validate(&self) -> Diagnostics {
        let (mut diagnostics, mut seen) = (Diagnostics::default(), Vec::new());
        let runs = self.tests.files.iter().flat_map(|loaded| loaded.file.runs.iter().zip(&loaded.subjects));
        for (module, subject) in runs.filter_map(|(run, subject)| run.module.as_ref().zip(subject.as_ref().ok())) {
            if settle_config::is_local_source(&module.source) && !seen.contains(&&module.source) {
                seen.push(&module.source);
                if let Some(program) = diagnostics.take(self.program(subject).await) {
                    diagnostics.extend(
                        self.engine(&program, Default::default(), Rc::new(Unstaged), Goal::Normal).validate().await,
                    );
                }
            }
        }
        diagnostics
    }

    pub async fn shut_down(&self) {
        self.pool.shut_down().await;
    }

    /// Terraform keeps the values in the test folder for the files that are there.
    pub(crate) fn assignments(&self, file: &str, reading: Reading) -> Rc<Assignments> {
        let is_beside_them = Path::new(file).parent().is_some_and(|folder| folder != Path::new(""));
        self.assignments[usize::from(reading == Reading::OpenTofu || is_beside_them)].clone()
    }

    pub(crate) async fn program(&self, subject: &Subject) -> Result<Rc<Program>, Diagnostics> {
        if let Some(program) = subject.program.get() {
            return Ok(program.clone());
        }
        let program = Program::build(subject.config.clone(), &self.providers.factories).await?;
        Ok(subject.program.get_or_init(|| program).clone())
    }

    /// An interrupt does not reach it: what has begun is finished, so that it can be destroyed.
    pub(crate) fn engine(
        &self,
        program: &Rc<Program>,
        variables: std::collections::BTreeMap<Str, Input>,
        trial: Rc<dyn Trial>,
        goal: Goal,
    ) -> Run {
        let SuiteOptions { mut policy, deprecations, must_settle, ref observer, .. } = self.options;
        // What reading back finds would fail runs that pass in tofu, unless that is asked for.
        policy.verifies &= must_settle || goal == Goal::Destroy;
        let inputs = Inputs {
            variables,
            folder: self.root.path.clone(),
            named_folder: self.root.named_path.clone(),
            original_folder: self.root.named_start_folder.clone(),
            workspace: self.workspace.clone(),
            deprecations,
            trial: Some(trial),
            remote: Some(Rc::new(Ssh { folder: self.root.path.clone() })),
        };
        let surroundings = Surroundings::real(observer.clone(), CancellationToken::new());
        Run::new(program.clone(), Runtime::new(self.pool.clone(), policy, self.settings.clone(), surroundings), inputs)
    }

    /// Between runs. After a change to this machine's files, equal settings may mean other credentials or hosts.
    pub(crate) async fn tidy(&self, has_changed_files: bool) {
        self.pool.renew(if has_changed_files { Duration::ZERO } else { AGE_OF_STALE_PROCESS }).await;
        self.pool.tidy_meanwhile().await;
    }
}
