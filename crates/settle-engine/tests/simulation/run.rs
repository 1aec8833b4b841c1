//! One process of settle, from opening the state to its end or its death.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use settle_address::{ProviderSource, ResourceInstance};
use settle_config::Config;
use settle_converge::Settings;
use settle_engine::{Action, Applied, Approver, Event, Inputs, Observer, Plan, PlanOptions, Program, Reason, Remark};
use settle_engine::{SavedPlan, Status};
use settle_lifecycle::{Policy, ProviderPool, Runtime, Surroundings};
use settle_provider::ProviderFactory;
use settle_state::{Ledger, State};
use settle_syntax::{Diagnostics, SourceFile};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::audit::{BOUNDED, NOTHING_LOST, ONLY_SHOWN};
use crate::disk::Access;
use crate::provider::Factory;
use crate::stage::{Log, Stage};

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
        stage.world().begin_run();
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
        // The warnings already use the addresses that objects move to.
        plan.iter().for_each(|plan| self.stage.world().note_moves(plan));
        self.tell(&diagnostics)?;
        let mut plan = plan?;
        self.stage.show(&plan);
        self.stage.world().grant(&plan);
        if approval == Approval::SavedPlan {
            engine.runtime.pool.shut_down().await;
            let saved = self.through_file(plan);
            sleep(self.stage.up_to(500)).await;
            (ledger, engine, plan) = (self.ledger(true).await?, self.engine(load(&saved.files)).await, saved.plan);
        } else if approval != Approval::Automatic {
            // What a yes at the prompt does.
            plan.options.retry_doubts = true;
            engine.runtime.pool.renew(Duration::ZERO).await;
        }
        let plan = outcome.plan.insert(plan);
        let applied = engine.apply(plan, &ledger, &Reviewer { stage: &self.stage, approval }).await;
        engine.runtime.pool.shut_down().await;
        self.tell(&applied.diagnostics)?;
        if applied.standing.with_status(&Status::Pending).next().is_some() {
            self.stage.reach("run: left pending");
        }
        self.stage.world().log.note(|| format!("  {}", verdict(&applied)));
        outcome.applied = Some(applied);
        Some(())
    }

    fn through_file(&self, plan: Plan) -> SavedPlan {
        self.stage.reach("run: saved plan");
        let (files, workspace) = (self.config.files.clone(), "default".into());
        let saved = SavedPlan { plan, files, settings: None, providers: BTreeMap::new(), workspace, converge: true };
        SavedPlan::decode(&saved.encode().expect("a plan can be saved"), "the plan").expect("a saved plan can be read")
    }

    /// `None` if the engine is dead, and so tells nobody.
    fn tell(&self, diagnostics: &Diagnostics) -> Option<()> {
        let mut world = self.stage.world();
        (!world.killed.is_cancelled()).then_some(())?;
        world.hear(diagnostics);
        for diagnostic in diagnostics.iter() {
            if diagnostic.summary.contains("is written with another value") {
                world.log.reach("engine: wrote corrected values");
            } else if diagnostic.help.as_ref().is_some_and(|help| help.contains("exists and is tainted")) {
                world.log.reach("engine: kept an object that came with an error");
            }
        }
        Some(())
    }

    /// `settle import`
    pub async fn import(&self, address: &ResourceInstance, id: &str) -> bool {
        let Some(ledger) = self.ledger(true).await else { return false };
        let diagnostics = self.engine(self.config.clone()).await.import(&ledger, address, id).await;
        self.tell(&diagnostics);
        !diagnostics.has_errors()
    }

    /// `settle status -clear`
    pub async fn clear_doubts(&self) {
        let Some(ledger) = self.ledger(true).await else { return };
        ledger.edit(|state| state.notes.doubts.clear());
        ledger.finish().await.expect("the disk works between runs");
    }
}

fn verdict(Applied { standing, .. }: &Applied) -> String {
    let statuses: Vec<_> = standing.objects.iter().map(|(address, status)| format!("{address}: {status:?}")).collect();
    format!("exit {}, {}", u8::from(standing.has_failed()), statuses.join(", "))
}

struct Reviewer<'a> {
    stage: &'a Stage,
    approval: Approval,
}

#[async_trait(?Send)]
impl Approver for Reviewer<'_> {
    fn allows_rounds(&self) -> bool {
        self.approval != Approval::SavedPlan
    }

    async fn approve_round(&self, number: usize, plan: &Plan, is_routine: bool) -> bool {
        self.stage.show(plan);
        let mut world = self.stage.world();
        if number > SETTINGS[0].budgets.rounds {
            world.log.fail(BOUNDED, format!("there is a round {number}"));
        }
        if is_routine && plan.changes.iter().any(|change| change.action.deletes()) {
            world.log.fail(ONLY_SHOWN, "a round that deletes is passed off as routine".into());
        }
        let is_approved = match self.approval {
            Approval::Always => true,
            Approval::Sometimes => world.random.bool(),
            Approval::Automatic => is_routine,
            Approval::SavedPlan => {
                world.log.fail(ONLY_SHOWN, "a saved plan is followed by a round".into());
                false
            }
        };
        world.log.reach(if is_approved { "round: approved" } else { "round: refused" });
        if is_approved {
            world.grant(plan);
        }
        is_approved
    }
}

impl Stage {
    fn show(&self, plan: &Plan) {
        trace_plan(plan, &mut self.world().log);
    }
}

fn trace_plan(plan: &Plan, log: &mut Log) {
    plan.deferred.iter().for_each(|_| log.reach("plan: deferred"));
    for change in plan.changes.iter().filter(|change| change.has_effect() || change.is_held()) {
        log.note(|| format!("  plan: {:?} {} {:?}", change.action, change.address, change.reason));
        let has_remark = |test: fn(&Remark) -> bool| change.remarks.iter().any(test);
        let paths = [
            (change.action == Action::CreateThenDelete, "plan: create then delete"),
            (change.action == Action::DeleteThenCreate, "plan: delete then create"),
            (change.address.deposed.is_some(), "plan: deposed object"),
            (!change.address.instance.module.is_root(), "plan: in a module"),
            (change.previous_address.is_some(), "plan: moved"),
            (change.reason == Some(Reason::ReplaceBecauseTainted), "plan: tainted"),
            (change.is_held(), "plan: held"),
            (has_remark(|remark| matches!(remark, Remark::InDoubt(_))), "plan: create in doubt"),
            (has_remark(|remark| matches!(remark, Remark::Succeeds(_))), "plan: renamed"),
        ];
        paths.into_iter().filter(|(is_taken, _)| *is_taken).for_each(|(_, path)| log.reach(path));
    }
}

impl Observer for Stage {
    fn notify(&self, event: Event) {
        let mut world = self.world();
        if world.killed.is_cancelled() {
            return;
        }
        world.watch(&event);
        let (path, about) = match &event {
            Event::Retrying { address, reason, .. } if reason.contains("orphan") => {
                ("engine: created again after a loss", address)
            }
            Event::Retrying { address, wait: Some(_), .. } => ("engine: retried later", address),
            Event::Retrying { address, .. } => ("engine: retried alone", address),
            Event::LookingUp { address, .. } => ("engine: looked up", address),
            Event::Adopted { address, .. } => ("engine: adopted", address),
            Event::Narrowed { .. } => return world.log.reach("engine: narrowed"),
            _ => return,
        };
        world.log.note(|| format!("  event about {about}"));
        world.log.reach(path);
    }
}
