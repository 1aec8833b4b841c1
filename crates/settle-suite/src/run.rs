//! One `run` block: its plan, its apply, and what it claims of them.

use std::rc::Rc;
use std::time::Instant;

use async_trait::async_trait;
use settle_address::Mode;
use settle_config::{Reading, TestRun};
use settle_engine::{Action, Approver, Goal, Plan, PlanOptions};
use settle_lang::Environment;
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};

use crate::course::{Course, Slot};
use crate::effects::is_managed_write;
use crate::expectations::Sifted;
use crate::keeping::Keeper;
use crate::names::Names;
use crate::report::{Content, RunReport, Shown, Status};
use crate::stage::{Prepared, Stage};
use crate::suite::Suite;

/// All that a test touches is its own, and is destroyed in the end.
struct Unattended;

#[async_trait(?Send)]
impl Approver for Unattended {
    fn allows_rounds(&self) -> bool {
        true
    }

    async fn approve_round(&self, _: usize, _: &Plan, is_routine: bool) -> bool {
        is_routine
    }
}

impl Suite<'_> {
    /// Also says whether the run did anything that must not be done again.
    pub(crate) async fn carry_out(&self, course: &Course, position: usize) -> (RunReport, bool) {
        let run = &self.tests.files[course.file].file.runs[position];
        let (mut report, began) = (RunReport::new(&run.name, Status::Pass), Instant::now());
        let has_acted = match self.prepare(course, position, &mut report.diagnostics).await {
            Ok(prepared) => {
                let has_written = self.plan_and_apply(course, &prepared, &mut report).await;
                has_written || prepared.reads_by_acting(&self.settings)
            }
            Err(errors) => report.take(errors),
        };
        report.elapsed = began.elapsed();
        (report, has_acted)
    }

    async fn prepare(
        &self,
        course: &Course,
        position: usize,
        warnings: &mut Diagnostics,
    ) -> Result<Rc<Prepared>, Diagnostics> {
        let loaded = &self.tests.files[course.file];
        loaded.file.runs[position].faults.clone().into_result(())?;
        let subject = loaded.subjects[position].clone()?;
        let program = self.program(&subject).await?;
        let names = Names {
            file: loaded.file.clone(),
            reading: course.reading,
            outside: self.assignments(&loaded.file.name, course.reading),
            config: subject.config.clone(),
            runs: course.outputs.borrow().clone(),
            computed: course.computed.clone(),
            environment: Environment {
                folder: self.root.path.clone(),
                named_folder: self.root.named_path.clone(),
                plan_time: Some(jiff::Timestamp::now()),
                is_applying: true,
            },
            being_computed: Default::default(),
        };
        Prepared::new(position, &subject, program, names, warnings).map(Rc::new)
    }

    /// Returns whether anything real was written.
    async fn plan_and_apply(&self, course: &Course, prepared: &Rc<Prepared>, report: &mut RunReport) -> bool {
        let run = prepared.run();
        let mut slot = course.slots.borrow().get(&run.state_key).cloned().unwrap_or_default();
        let planning = Rc::new(Stage::new(prepared, !run.applies));
        let (plan, diagnostics) = self.plan(&planning, &slot.state, options_of(run)).await;
        let show = |content| Shown { program: prepared.program.clone(), content: Rc::new(content) };
        if !run.applies {
            report.result = plan.filter(|_| self.options.verbose).map(|plan| show(Content::Plan(Box::new(plan))));
            conclude(course, &planning, diagnostics, report);
            return false;
        }
        let can_apply = report.take(planning.failed_checks.before_apply(run, diagnostics));
        let Some(plan) = plan.filter(|_| can_apply) else { return false };
        if self.root.stop.is_cancelled() {
            report.status = Status::Skip;
            return false;
        }
        let (applying, is_real) = (Rc::new(Stage::new(prepared, true)), prepared.does_anything_real(&plan));
        let diagnostics = self.apply(&applying, plan, &mut slot).await;
        slot.writer = Some(prepared.clone());
        let repeated = |it: &Diagnostic| !it.is_error() && report.diagnostics.iter().any(|earlier| earlier == it);
        let diagnostics = diagnostics.into_iter().filter(|it| !repeated(it)).collect();
        conclude(course, &applying, diagnostics, report);
        report.result = self.options.verbose.then(|| show(Content::State(slot.state.clone())));
        let has_applied_all = report.status != Status::Error && run.expected_failures.is_empty();
        if self.options.must_settle && has_applied_all && !run.options.is_refresh_only {
            report.unsettled =
                self.unsettled(prepared, &slot.state, report).await.map(|it| show(Content::Plan(it.into())));
        }
        course.slots.borrow_mut().insert(run.state_key.clone(), slot);
        is_real
    }

    pub(crate) async fn plan(
        &self,
        stage: &Rc<Stage>,
        state: &State,
        options: PlanOptions,
    ) -> (Option<Plan>, Diagnostics) {
        let (prepared, mut diagnostics) = (&stage.prepared, Diagnostics::default());
        let engine = self.engine(&prepared.program, prepared.variables.clone(), stage.clone(), options.goal);
        let plan = engine.plan(state, options, &mut diagnostics).await;
        drop(engine);
        self.tidy(false).await;
        (plan, diagnostics)
    }

    pub(crate) async fn apply(&self, stage: &Rc<Stage>, mut plan: Plan, slot: &mut Slot) -> Diagnostics {
        let prepared = &stage.prepared;
        let kept = match &slot.kept {
            Some(kept) => Ok(kept.clone()),
            None if prepared.real_writes(&plan).next().is_some() => {
                self.keeper.on_disk().await.map(|kept| slot.kept.insert(Rc::new(kept)).clone())
            }
            None => Keeper::in_memory().await.map(Rc::new),
        };
        let kept = match kept {
            Ok(kept) => kept,
            Err(error) => return error.into(),
        };
        let ledger = &kept.ledger;
        // A slot's state goes from ledger to ledger.
        (plan.prior.lineage, plan.prior.serial) = (ledger.state().lineage.clone(), ledger.state().serial);
        let engine = self.engine(&prepared.program, prepared.variables.clone(), stage.clone(), plan.options.goal);
        let applied = engine.apply(&plan, ledger, &Unattended).await;
        drop(engine);
        slot.state = ledger.state().clone();
        slot.note_results(prepared, &plan);
        let changes_files = prepared.real_writes(&plan).any(|it| &*it.provider.config.source.name == "local");
        self.tidy(changes_files || prepared.provisions(&plan)).await;
        applied.diagnostics
    }

    /// A plan after the apply, unless it is empty.
    async fn unsettled(&self, prepared: &Rc<Prepared>, state: &State, report: &mut RunReport) -> Option<Plan> {
        let (run, stage) = (prepared.run(), Rc::new(Stage::new(prepared, false)));
        let options = PlanOptions {
            targets: run.options.targets.iter().cloned().map(Into::into).collect(),
            ..PlanOptions::default()
        };
        let (plan, diagnostics) = self.plan(&stage, state, options).await;
        report.take(diagnostics.into_iter().filter(Diagnostic::is_error).collect());
        let plan = plan?;
        let changing = plan.changes.iter().filter(|it| is_managed_write(it) || it.is_held());
        let outputs = plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
        let outputs = outputs.map(|(name, _)| format!("output.{name}"));
        let names: Vec<String> = changing.map(|change| change.address.to_string()).chain(outputs).collect();
        if names.is_empty() {
            return None;
        }
        report.fail(
            Diagnostic::error("the apply has not settled: a new plan is not empty")
                .at(&run.header)
                .detail(format!("It has changes for {}.", names.join(", ")))
                .help("write each value as its provider returns it, or list it in `ignore_changes`"),
        );
        Some(plan)
    }
}

impl Slot {
    fn note_results(&mut self, prepared: &Prepared, plan: &Plan) {
        let is_real = |address: &settle_state::ObjectAddress, object: &settle_state::StoredObject| {
            address.instance.resource.mode == Mode::Managed
                && prepared.is_real(&address.instance, &object.provider.config)
        };
        self.real.retain(|address, object| !is_real(address, object));
        let objects = self.state.objects.iter().filter(|(address, object)| is_real(address, object));
        self.real.extend(objects.map(|(address, object)| (address.clone(), object.clone())));
        for change in &plan.changes {
            let was_created = change.previous_address.as_ref().is_some_and(|from| self.created.remove(from));
            if change.importing.is_some() {
                self.created.remove(&change.address.instance);
            } else if was_created || change.action == Action::Create {
                self.created.insert(change.address.instance.clone());
            }
        }
    }
}

fn options_of(run: &TestRun) -> PlanOptions {
    PlanOptions {
        goal: if run.options.is_refresh_only { Goal::RefreshOnly } else { Goal::Normal },
        skip_refresh: run.options.skips_refresh,
        targets: run.options.targets.iter().cloned().map(Into::into).collect(),
        replace: run.options.replace.clone(),
        ..PlanOptions::default()
    }
}

/// Holds what happened against what was expected, and then the assertions.
fn conclude(course: &Course, stage: &Stage, diagnostics: Diagnostics, report: &mut RunReport) {
    let run = stage.prepared.run();
    let Sifted { unexpected, missing } = stage.failed_checks.sift(run, diagnostics);
    let mut goes_on = report.take(unexpected);
    // Terraform goes on after an apply that was expected to fail.
    if run.applies && stage.prepared.names.file.reading == Some(Reading::Terraform) {
        missing.into_iter().for_each(|missing| report.fail(missing));
    } else {
        goes_on &= report.take(missing);
    }
    if let Some(findings) = stage.findings.take().filter(|_| goes_on) {
        course.outputs.borrow_mut().insert(run.name.clone(), findings.add_to(report));
    }
}
