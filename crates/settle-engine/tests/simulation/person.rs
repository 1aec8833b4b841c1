//! The story of one seed: a person edits and applies in bad weather, and then follows settle's advice in calm.

use std::sync::Arc;

use settle_address::ResourceInstance;
use settle_config::Config;
use settle_engine::{Action, Goal, Plan, PlanOptions, Reason};
use settle_state::State;
use tokio::time::sleep;

use crate::api::LONGEST_HIDING;
use crate::audit::{COMES_TO_REST, HONEST, is_managed, stored_ids};
use crate::cloud::Kind;
use crate::design::Design;
use crate::offer::fields_of;
use crate::run::{Approval, Ending, Outcome, Run, load};
use crate::stage::{Stage, World};
use crate::weather::Weather;

/// A hold takes two applies and a name that is taken one, and each can unsettle the next block of a chain.
const MOST_CALM_APPLIES: usize = 16;

pub struct Person {
    stage: Stage,
    design: Design,
    config: Arc<Config>,
    /// As the latest run left them.
    state: State,
    outcome: Outcome,
}

fn read_files(stage: &Stage, design: &Design) -> Arc<Config> {
    let files = design.files();
    files.iter().for_each(|(name, text)| stage.world().log.note(|| format!("EDIT {name}\n{}", text.trim_end())));
    load(&files)
}

/// A check's data source is in every plan, to be read once more.
fn has_work(plan: &Plan) -> bool {
    !plan.deferred.is_empty()
        || plan.changes.iter().any(|it| it.has_effect() && it.reason != Some(Reason::ReadBecauseCheckNested))
}

impl Person {
    pub fn new(stage: Stage) -> Self {
        let design = Design::random(&mut stage.world().random);
        let config = read_files(&stage, &design);
        Self { stage, design, config, state: State::default(), outcome: Outcome::default() }
    }

    pub async fn live(mut self) {
        let stormy_runs = self.stage.world().random.usize(2..=4);
        for run in 0..stormy_runs {
            if run > 0 {
                self.between_runs().await;
            }
            // Half of the stories begin with something to lose.
            self.apply_in_weather(run == 0 && self.stage.one_in(2)).await;
            if self.has_failed() {
                return;
            }
        }
        self.come_to_rest().await;
    }

    fn has_failed(&self) -> bool {
        self.stage.world().log.failure.is_some()
    }

    async fn apply(&mut self, options: PlanOptions, approval: Approval, ending: Ending) {
        let run = Run::new(&self.stage, &self.config);
        self.outcome = run.apply(options, approval, ending).await;
        if let Some(applied) = &self.outcome.applied {
            let mut world = self.stage.world();
            let wishes = self.design.wishes(&world.cloud);
            world.check_exit(&applied.standing, &wishes);
        }
        self.state = run.audited_state().await;
    }

    async fn apply_in_weather(&mut self, is_spared: bool) {
        let delay = self.stage.up_to(if self.stage.one_in(4) { 25_000 } else { 1_200 });
        let (approval, ending) = {
            let World { random, weather, .. } = &mut *self.stage.world();
            *weather = if is_spared { Weather::default() } else { Weather::random(random) };
            let approvals = [Approval::Always, Approval::Sometimes, Approval::Automatic, Approval::SavedPlan];
            let ending = match random.u32(..16) {
                _ if is_spared => Ending::Natural,
                0..=4 => Ending::KilledAtPoint(random.u32(..30).min(random.u32(..40))),
                5 | 6 => Ending::Killed(delay),
                7 | 8 => Ending::Stopped(delay),
                9 => Ending::JournalFull(random.u32(..8)),
                _ => Ending::Natural,
            };
            (approvals[random.usize(..approvals.len())], ending)
        };
        self.apply(self.random_options(), approval, ending).await;
    }

    fn random_options(&self) -> PlanOptions {
        let World { random, log, .. } = &mut *self.stage.world();
        let mut options = PlanOptions::default();
        let managed: Vec<_> = self.state.objects.keys().filter(|address| is_managed(address)).collect();
        let Some(chosen) = random.choice(managed).map(|address| address.instance.clone()) else {
            return options;
        };
        match random.u32(..16) {
            0 => {
                log.reach("run: destroy");
                options.goal = Goal::Destroy;
            }
            1 => {
                log.reach("run: targeted");
                options.targets.push(chosen.into());
            }
            2 => options.replace.push(chosen),
            _ => {}
        }
        options
    }

    /// A pipeline starts again at once and reads no advice. A person takes longer, and may.
    async fn between_runs(&mut self) {
        if self.stage.one_in(4) {
            self.follow_advice().await;
        } else {
            sleep(self.stage.up_to(if self.stage.one_in(2) { 200 } else { 40_000 })).await;
        }
        if self.stage.one_in(6) {
            self.meddle();
        }
        let edits = self.stage.world().random.usize(..=3);
        if edits > 0 {
            (0..edits).for_each(|_| self.design.edit(&mut self.stage.world().random));
            self.config = read_files(&self.stage, &self.design);
        }
    }

    /// Somebody changes or deletes an object behind settle's back.
    fn meddle(&self) {
        let World { random, cloud, log, .. } = &mut *self.stage.world();
        let Some(key) = random.choice(cloud.objects.keys()).cloned() else { return };
        log.note(|| format!("somebody meddles with {key:?}"));
        match random.bool() {
            true => drop(cloud.objects.remove(&key)),
            false => drop(cloud.objects.entry(key).and_modify(|remote| remote.fields.value = "meddled".into())),
        }
    }

    /// Looks for each object that was reported, imports it or else deletes it, and clears the doubts.
    async fn follow_advice(&mut self) {
        sleep(LONGEST_HIDING).await;
        let strays = {
            let mut world = self.stage.world();
            world.weather = Weather::default();
            self.state.notes.doubts.keys().for_each(|address| world.histories.report(&address.to_string()));
            world.reported_strays()
        };
        let run = Run::new(&self.stage, &self.config);
        for (kind, stray) in strays {
            match self.free_address_for(kind, &stray.name) {
                Some(address) if run.import(&address, &stray.id).await => {
                    self.stage.reach("person: imported a stray");
                    self.state = run.audited_state().await;
                }
                _ => {
                    self.stage.reach("person: deleted a stray");
                    self.stage.world().cloud.delete(kind, &stray.id);
                }
            }
        }
        if !self.state.notes.doubts.is_empty() {
            self.stage.reach("person: cleared a doubt");
            run.clear_doubts().await;
            self.state = run.audited_state().await;
        }
    }

    /// Where the latest plan would have created an object of this name, if nothing is stored there.
    fn free_address_for(&self, kind: Kind, name: &str) -> Option<ResourceInstance> {
        let creates = self.outcome.plan.as_ref()?.changes.iter().filter(|change| change.action.creates());
        let instances = creates.filter(|change| fields_of(&change.after).name == name).map(|it| &it.address.instance);
        let mut free = instances.filter(|instance| self.state.current(instance).is_none());
        free.find(|instance| Kind::of(&instance.resource.type_name) == kind).cloned()
    }

    /// A create that comes before a deletion cannot have the name of the object that it succeeds.
    fn avoid_taken_names(&mut self) {
        let (Some(plan), Some(applied)) = (&self.outcome.plan, &self.outcome.applied) else { return };
        let is_taken = |address: String| {
            let mut errors = applied.diagnostics.iter().filter(|it| it.subject.as_deref() == Some(&address));
            errors.any(|error| error.summary.contains("exists"))
        };
        let creates_first = |instance: &ResourceInstance| {
            let own = plan.changes.iter().filter(|change| change.address.instance == *instance);
            let late = |stored: &Arc<settle_state::StoredObject>| stored.create_before_destroy;
            own.into_iter().any(|change| change.action == Action::CreateThenDelete || change.address.deposed.is_some())
                || plan.prior.objects.values().any(late)
        };
        let instances = plan.changes.iter().map(|change| &change.address.instance);
        let stuck: Vec<_> = instances.filter(|it| is_taken(it.to_string()) && creates_first(it)).collect();
        if !stuck.is_empty() {
            stuck.into_iter().for_each(|instance| self.design.rename_objects(instance));
            self.config = read_files(&self.stage, &self.design);
        }
    }

    async fn come_to_rest(&mut self) {
        let mut claims_settled = false;
        for number in 0..MOST_CALM_APPLIES {
            self.follow_advice().await;
            // Lost writes can put an object on hold that a write would now cure.
            let options = PlanOptions { retry_held: number == 0, ..PlanOptions::default() };
            self.apply(options, Approval::Always, Ending::Natural).await;
            match &self.outcome.plan {
                _ if self.has_failed() => return,
                Some(plan) if !has_work(plan) => return self.check_at_rest(plan),
                _ if claims_settled => {
                    return self.stage.world().log.fail(HONEST, "an apply had settled, yet the next has work".into());
                }
                _ => {}
            }
            claims_settled = self.outcome.applied.as_ref().is_some_and(|applied| applied.standing.is_settled());
            self.avoid_taken_names();
        }
        self.stage.world().log.fail(COMES_TO_REST, format!("{MOST_CALM_APPLIES} calm applies were not enough"));
    }

    /// The cloud has just what the configuration asks for, as far as it can be had.
    fn check_at_rest(&self, plan: &Plan) {
        let World { cloud, log, .. } = &mut *self.stage.world();
        let mut stored = stored_ids(&self.state);
        stored.sort();
        let wishes = self.design.wishes(cloud);
        if stored.len() != wishes.len() || !stored.iter().eq(cloud.objects.keys()) {
            let (wanted, remote) = (wishes.len(), cloud.objects.keys());
            log.fail(COMES_TO_REST, format!("{wanted} objects are wanted, {stored:?} stored and {remote:?} exist"));
        }
        for change in plan.changes.iter().filter(|change| is_managed(&change.address)) {
            let (instance, planned) = (&change.address.instance, fields_of(&change.after));
            let remote = cloud.find(Kind::of(&instance.resource.type_name), &planned.id);
            if remote.is_none_or(|remote| remote.fields != planned) || change.is_blocked() {
                log.fail(COMES_TO_REST, format!("{instance} is not as the last plan has it"));
            }
            if !wishes.is_met(cloud, Kind::of(&instance.resource.type_name), &planned.name) {
                log.fail(COMES_TO_REST, format!("{instance} is not as the configuration has it"));
            }
            if change.is_held() != self.design.cannot_settle(instance) {
                log.fail(COMES_TO_REST, format!("{instance} is held without cause, or differs without a hold"));
            }
        }
    }
}
