//! One process of settle, from opening the state to its end or its death.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use settle_address::{ProviderSource, ResourceInstance};
use settle_config::Config;
use settle_converge::Settings;
use settle_engine::{Applied, Inputs, Plan, PlanOptions, Program, SavedPlan};
use settle_lifecycle::{Policy, ProviderPool, Runtime, Surroundings};
use settle_provider::ProviderFactory;
use settle_state::{Ledger, State};
use settle_syntax::{Diagnostics, SourceFile};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::audit::{Audit, BOUNDED, NOTHING_LOST};
use crate::disk::Access;
use crate::provider::Factory;
use crate::stage::Stage;
use crate::witness::Reviewer;

/// On the paused clock. Far beyond all budgets together, so a run that takes this long hangs.
const LONGEST_RUN: Duration = Duration::from_secs(6 * 3600);

/// Without and with the choice to send a lost create again.
static SETTINGS: LazyLock<[Settings; 2]> = LazyLock::new(|| {
    ["", "on_lost_create = \"create_again\"\n"].map(|choice| {
        let text = format!("{choice}allow_deferral = true\ntype \"sim_templated\" {{\n  id = \"${{name}}\"\n}}\n");
        Settings::with_file(&SourceFile::new("settle.hcl", text)).expect("the settings are valid")
    })
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    /// A person says yes to every round.
    Always,
    /// A person says yes or no.
    Sometimes,
    /// `-auto-approve`, with nobody to ask.
    Automatic,
    SavedPlan,
}

impl Approval {
    pub fn is_attended(self) -> bool {
        matches!(self, Approval::Always | Approval::Sometimes)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Natural,
    Stopped(Duration),
    Killed(Duration),
    /// At the disk operation with this number.
    KilledAtPoint(u32),
    /// After this many lines.
    JournalFull(u32),
}

#[derive(Default)]
pub struct Outcome {
    pub plan: Option<Plan>,
    pub applied: Option<Applied>,
}

pub struct Run {
    stage: Stage,
    config: Arc<Config>,
    stop: CancellationToken,
}

pub fn load(files: &BTreeMap<String, String>) -> Arc<Config> {
    let mut diagnostics = Diagnostics::default();
    let config = settle_config::load(files, &|_| None, &mut diagnostics);
    Arc::new(config.unwrap_or_else(|| panic!("the configuration does not load: {diagnostics}")))
}

impl Run {
    pub fn new(stage: &Stage, config: &Arc<Config>) -> Self {
        stage.world().audit = Audit::default();
        Self { stage: stage.clone(), config: config.clone(), stop: CancellationToken::new() }
    }

    async fn engine(&self, config: Arc<Config>) -> settle_engine::Run {
        let factory: Arc<dyn ProviderFactory> = Arc::new(Factory(self.stage.clone()));
        let parallelism = self.stage.one_in(4).then(|| self.stage.world().random.usize(1..=3));
        let (now, seed, settings) = {
            let mut world = self.stage.world();
            (world.time_of_day(), world.random.u64(..), SETTINGS[usize::from(world.creates_again)].clone())
        };
        let program = Program::build(config, &[(ProviderSource::implied("sim"), factory)].into()).await;
        let program = program.unwrap_or_else(|errors| panic!("the configuration is refused: {errors}"));
        let surroundings = Surroundings { observer: Rc::new(self.stage.clone()), stop: self.stop.clone(), now, seed };
        let runtime = Runtime::new(ProviderPool::new(parallelism), Policy::CONVERGE, settings, surroundings);
        settle_engine::Run::new(program, runtime, Inputs { workspace: "default".into(), ..Inputs::default() })
    }

    async fn ledger(&self, is_writable: bool) -> Option<Ledger> {
        let mut warnings = Diagnostics::default();
        let opened = Ledger::open(Box::new(Access { stage: self.stage.clone(), is_writable }), &mut warnings).await;
        let mut world = self.stage.world();
        if is_writable && world.killed.is_cancelled() {
            world.log.reach("kill: during recovery");
        }
        for warning in warnings.iter() {
            match warning.summary.contains("cannot be replayed") {
                true => world.log.fail(NOTHING_LOST, warning.to_string()),
                false => world.log.reach("engine: recovered a journal"),
            }
        }
        opened.map_err(|error| world.log.fail(NOTHING_LOST, error.to_string())).ok()
    }

    /// What the next run would find, checked against the cloud.
    pub async fn audited_state(&self) -> State {
        let state = self.ledger(false).await.map(|ledger| ledger.state().clone()).unwrap_or_default();
        self.stage.world().check_accounted_for(&state);
        state
    }

    /// Whatever was known when the process ended.
    pub async fn apply(&self, options: PlanOptions, approval: Approval, ending: Ending) -> Outcome {
        let killed = {
            let mut world = self.stage.world();
            let weather = world.weather.clone();
            world.log.note(|| format!("APPLY {approval:?} {ending:?} {weather:?}\n{options:?}"));
            match ending {
                Ending::KilledAtPoint(points) => world.disk.kill_after = Some(points),
                Ending::JournalFull(lines) => world.disk.room = Some(lines),
                _ => {}
            }
            world.killed.clone()
        };
        let mut outcome = Outcome::default();
        let work = timeout(LONGEST_RUN, Box::pin(self.plan_and_apply(options, approval, &mut outcome)));
        tokio::select! {
            biased;
            () = killed.cancelled() => {}
            ended = work => if ended.is_err() {
                self.stage.world().log.fail(BOUNDED, "the run does not end".into());
            },
            () = self.interfere(ending) => {}
        }
        let mut world = self.stage.world();
        world.check_tokens_closed();
        let loses_power = killed.is_cancelled() && world.random.bool();
        world.flush_disk(loses_power);
        (world.disk.kill_after, world.disk.room, world.killed, world.cloud.writes_in_flight) = Default::default();
        outcome
    }

    /// Returns only once it has killed the engine.
    async fn interfere(&self, ending: Ending) {
        match ending {
            Ending::Killed(delay) => {
                sleep(delay).await;
                return self.stage.world().kill();
            }
            Ending::Stopped(delay) => {
                sleep(delay).await;
                self.stage.reach("run: stopped");
                self.stage.world().audit.was_cut_short = true;
                self.stop.cancel();
            }
            _ => {}
        }
        std::future::pending().await
    }

    async fn plan_and_apply(&self, options: PlanOptions, approval: Approval, outcome: &mut Outcome) -> Option<()> {
        let (mut ledger, mut engine) = (self.ledger(true).await?, self.engine(self.config.clone()).await);
        let (state, mut diagnostics) = (ledger.state().clone(), Diagnostics::default());
        let plan = engine.plan(&state, options, &mut diagnostics).await;
        self.stage.tell(&diagnostics)?;
        let mut plan = plan?;
        self.stage.show(&plan);
        self.stage.world().grant(&plan, approval.is_attended());
        if approval == Approval::SavedPlan {
            engine.runtime.pool.shut_down().await;
            let saved = self.through_file(plan);
            sleep(self.stage.up_to(500)).await;
            (ledger, engine, plan) = (self.ledger(true).await?, self.engine(load(&saved.files)).await, saved.plan);
        } else if approval.is_attended() {
            // What a yes at the prompt does.
            plan.options.retry_doubts = true;
            engine.runtime.pool.renew(Duration::ZERO).await;
        }
        let plan = outcome.plan.insert(plan);
        let applied = engine.apply(plan, &ledger, &Reviewer { stage: &self.stage, approval }).await;
        engine.runtime.pool.shut_down().await;
        self.stage.tell(&applied.diagnostics)?;
        self.stage.show_verdict(&applied);
        outcome.applied = Some(applied);
        Some(())
    }

    fn through_file(&self, plan: Plan) -> SavedPlan {
        self.stage.reach("run: saved plan");
        let (files, workspace) = (self.config.files.clone(), "default".into());
        let (settings, providers, state_file, journal) = Default::default();
        let saved = SavedPlan {
            plan,
            files,
            settings,
            providers,
            workspace,
            converge: true,
            state_file,
            journal,
            given: Default::default(),
        };
        let bytes = saved.encode().expect("a plan can be saved");
        self.stage.world().check_no_secret_in(&bytes);
        SavedPlan::decode(&bytes, "the plan").expect("a saved plan can be read")
    }

    /// `settle import`
    pub async fn import(&self, address: &ResourceInstance, id: &str) -> bool {
        let Some(ledger) = self.ledger(true).await else { return false };
        let diagnostics = self.engine(self.config.clone()).await.import(&ledger, address, id).await;
        self.stage.tell(&diagnostics);
        !diagnostics.has_errors()
    }

    /// `settle status -clear`
    pub async fn clear_doubts(&self) {
        let Some(ledger) = self.ledger(true).await else { return };
        ledger.edit(|state| state.notes.doubts.clear());
        ledger.finish().await.expect("the disk works between runs");
    }
}
