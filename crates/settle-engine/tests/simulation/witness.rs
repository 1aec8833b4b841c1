//! What the person sees of a run, and what they answer.

use async_trait::async_trait;
use settle_engine::{Action, Applied, Approver, Event, Observer, Plan, Reason, Remark, Status};
use settle_syntax::Diagnostics;

use crate::audit::{BOUNDED, ONLY_SHOWN};
use crate::run::Approval;
use crate::stage::{Log, Stage};

const MOST_ROUNDS: usize = 5;

/// The paths that show in the words of a diagnostic.
const TELLING_WORDS: [(&str, &str); 4] = [
    ("is written with another value", "engine: wrote corrected values"),
    ("exists and is tainted", "engine: kept an object that came with an error"),
    ("The value is borrowed", "check: failed"),
    ("reported as done twice", "engine: failed a feigned deletion"),
];

pub struct Reviewer<'a> {
    pub stage: &'a Stage,
    pub approval: Approval,
}

#[async_trait(?Send)]
impl Approver for Reviewer<'_> {
    fn allows_rounds(&self) -> bool {
        self.approval != Approval::SavedPlan
    }

    async fn approve_round(&self, number: usize, plan: &Plan, is_routine: bool) -> bool {
        self.stage.show(plan);
        let mut world = self.stage.world();
        if number > MOST_ROUNDS {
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
            world.grant(plan, self.approval.is_attended());
        }
        is_approved
    }
}

impl Stage {
    /// `None` if the engine is dead, and so tells nobody.
    pub fn tell(&self, diagnostics: &Diagnostics) -> Option<()> {
        let mut world = self.world();
        (!world.killed.is_cancelled()).then_some(())?;
        world.hear(diagnostics);
        for it in diagnostics.iter() {
            let says = |words| [&it.summary, &it.detail].into_iter().chain(&it.help).any(|text| text.contains(words));
            TELLING_WORDS.into_iter().filter(|(words, _)| says(*words)).for_each(|(_, path)| world.log.reach(path));
            if it.is_error() && it.summary.contains("is in doubt") {
                world.log.reach("engine: blocked by a doubt");
            }
        }
        Some(())
    }

    pub fn show_verdict(&self, Applied { standing, .. }: &Applied) {
        let log = &mut self.world().log;
        standing.with_status(&Status::Pending).take(1).for_each(|_| log.reach("run: left pending"));
        log.note(|| {
            let statuses = standing.objects.iter().map(|(address, status)| match status {
                Status::Skipped { cause } => format!("\n    {address}: skipped for {cause}"),
                _ => format!("\n    {address}: {status:?}"),
            });
            format!("  exit {}{}", u8::from(standing.has_failed()), statuses.collect::<String>())
        });
    }

    pub fn show(&self, plan: &Plan) {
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
            (change.is_tentative(), "plan: a replacement may not be needed"),
            (change.reason == Some(Reason::ReadBecauseConfigUnknown), "data: deferred for an unknown"),
            (change.reason == Some(Reason::ReadBecauseDependencyPending), "data: deferred for a change"),
            (change.reason == Some(Reason::ReadBecauseCheckNested), "check: has a data source"),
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
