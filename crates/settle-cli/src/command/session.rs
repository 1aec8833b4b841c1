//! What the commands that run the engine share: opening the project, starting the engine, and shutting it down.

use std::rc::Rc;

use settle_config::Config;
use settle_engine::{Run, SavedPlan};
use settle_lifecycle::{Policy, ProviderPool};
use settle_project::{HostWithKeys, Project, RunOptions, Source, WhenEmpty, encryption, planned_config};
use settle_state::{Access, Ledger, State};
use settle_syntax::Diagnostics;

use super::context::Context;
use crate::view::progress::Progress;

pub struct Session {
    pub project: Project,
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
    pub async fn open(context: &Context, needs: Needs<'_>) -> Result<(Self, Ledger), Diagnostics> {
        let help = "run settle where the .tf files are; to remove everything, run `settle destroy`";
        let when_empty = if needs.allows_empty_folder { WhenEmpty::Proceed } else { WhenEmpty::Refuse { help } };
        let source = Source::Folder { files: &context.root.files(), when_empty };
        let access = context.write_access(needs.operation);
        let (project, ledger) = Project::open(&context.root, source, access, Some(context)).await?;
        if matches!(access, Access::Locked { .. } | Access::Unlocked) {
            encryption::prepare_to_write(&context.root, &project.config, &ledger)?;
        }
        Ok((Self { project, converge: needs.converge }, ledger))
    }

    pub async fn resume(context: &Context, saved: &SavedPlan) -> Result<(Self, Ledger), Diagnostics> {
        let access = context.write_access("apply");
        let (project, ledger) = Project::open(&context.root, Source::SavedPlan(saved), access, Some(context)).await?;
        encryption::prepare_to_write(&context.root, &project.config, &ledger)?;
        Ok((Self { project, converge: saved.converge }, ledger))
    }

    /// For commands that only look: it takes no lock, and asks for no variables.
    pub fn inspect(context: &Context, config: Config, state: &State) -> Result<Self, Diagnostics> {
        Ok(Self { project: Project::without_inputs(&context.root, config, state, Some(context))?, converge: true })
    }

    /// For looking at a saved plan with the providers' schemas alone: no state, no lock and no credentials.
    pub async fn review(context: &Context, saved: &SavedPlan) -> Result<Run, Diagnostics> {
        let session = Self::inspect(context, planned_config(&context.root, saved)?, &saved.plan.prior)?;
        let (run, _) = session.start(context, session.project.host(&context.root)?).await?;
        run.runtime.pool.shut_down().await;
        Ok(run)
    }

    /// Starts an engine for the work, and shuts its plugins down however that ends.
    pub async fn run<T>(
        &self,
        context: &Context,
        work: impl AsyncFnOnce(&Run, &Progress) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        self.run_with(context, self.project.host(&context.root)?, work).await
    }

    /// The same with a given host, so that work which reads no state needs no keys.
    pub async fn run_with<T>(
        &self,
        context: &Context,
        host: HostWithKeys,
        work: impl AsyncFnOnce(&Run, &Progress) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let (run, progress) = self.start(context, host).await?;
        let result = work(&run, &progress).await;
        run.runtime.pool.shut_down().await;
        result
    }

    async fn start(&self, context: &Context, host: HostWithKeys) -> Result<(Run, Rc<Progress>), Diagnostics> {
        let progress = Rc::new(Progress::new(&context.terminal, context.reporter.clone()));
        let options = RunOptions {
            pool: ProviderPool::new(context.flags.parallelism.map(usize::from)),
            policy: if self.converge { Policy::CONVERGE } else { Policy::AS_TOFU },
            deprecations: context.flags.deprecation,
            host,
            observer: progress.clone(),
        };
        Ok((self.project.start(&context.root, options).await?, progress))
    }
}
