//! What the engine does during a pass, into the log, the metrics and the histories of writes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::Pin;

use jiff::Timestamp;
use settle_address::ResourceInstance;
use settle_engine::{Action, Activity, Event, InvocationStage, Observer, Plan};
use settle_lifecycle::{Wait, Waits};
use settle_state::ObjectAddress;

use super::FolderMetrics;
use super::allowance::{Allowance, Write};
use super::narrowing::writes;
use super::news::News;

pub(super) struct Recorder {
    pub allowance: RefCell<Allowance>,
    pub news: RefCell<News>,
    metrics: FolderMetrics,
    /// The writes that were allowed in this pass and have not ended.
    expected: RefCell<BTreeMap<ObjectAddress, Write>>,
    writes_in_pass: Cell<u64>,
    waits: RefCell<Waits>,
}

pub(super) fn action_name(action: Action) -> &'static str {
    match action {
        Action::NoOp => "none",
        Action::Read => "read",
        Action::Create => "create",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "replace",
        Action::Delete => "delete",
        Action::Forget => "forget",
    }
}

impl Recorder {
    pub fn new(metrics: FolderMetrics) -> Self {
        let (allowance, expected, writes_in_pass, waits) = Default::default();
        Self { news: RefCell::new(News::new(metrics.folder())), allowance, metrics, expected, writes_in_pass, waits }
    }

    pub async fn logging_waits<T>(&self, work: Pin<Box<impl Future<Output = T>>>) -> T {
        let log = |Wait { waiter, others, elapsed, cause }| {
            let (folder, seconds) = (self.metrics.folder(), elapsed.as_secs());
            tracing::info!(folder, address = %waiter, others, seconds, %cause, "a call takes long");
        };
        let result = tokio::select! {
            biased;
            result = work => result,
            never = Waits::keep_reporting(&self.waits, log) => match never {},
        };
        self.waits.take();
        result
    }

    pub fn begin_pass(&self) {
        self.allowance.borrow_mut().drop_lapsed(Timestamp::now());
        self.expected.take();
        self.writes_in_pass.take();
    }

    /// Takes note of a plan that is about to be carried out.
    pub fn expect(&self, plan: &Plan) {
        self.expected.borrow_mut().extend(writes(plan).map(|change| (change.address.clone(), Write::of(change, plan))));
    }

    pub fn writes_in_pass(&self) -> u64 {
        self.writes_in_pass.get()
    }

    /// Moves and imports change only the state, and the engine has no event for that.
    pub fn note_state_changes(&self, plan: &Plan) {
        let folder = self.metrics.folder();
        for change in &plan.changes {
            if let Some(from) = &change.previous_address {
                tracing::info!(folder, address = %change.address, %from, "moved");
            }
            if change.importing.is_some() {
                tracing::info!(folder, address = %change.address, "imported");
            }
        }
    }

    fn note_prelude(&self, instance: &ResourceInstance) {
        if let Some(write) = self.expected.borrow().get(&instance.clone().into()) {
            self.allowance.borrow_mut().note_prelude(instance, write);
        }
    }

    fn ended(&self, address: &ObjectAddress, activity: Activity, succeeded: bool) {
        let (action, outcome) = match activity {
            Activity::Create => ("create", "created"),
            Activity::Update => ("update", "updated"),
            Activity::Delete => ("delete", "deleted"),
            Activity::Forget => ("forget", "forgot"),
            Activity::Refresh | Activity::Read | Activity::Import | Activity::Open | Activity::Close => return,
        };
        self.writes_in_pass.update(|count| count + 1);
        self.metrics.note_write(action, succeeded);

        let mut expected = self.expected.borrow_mut();
        let paths = expected.get(address).map(|write| write.intended.paths.join(", "));
        let (folder, attributes) = (self.metrics.folder(), paths.filter(|paths| !paths.is_empty()));
        match succeeded {
            true => tracing::info!(folder, %address, attributes, "{outcome}"),
            false => tracing::warn!(folder, %address, attributes, "failed to {action}"),
        }

        // A replacement counts once, with its create or with its failure.
        let is_halfway = |write: &Write| write.action.is_replace() && activity == Activity::Delete && succeeded;
        let Some(write) = expected.get(address).filter(|write| !is_halfway(write)) else { return };
        if activity != Activity::Forget {
            self.allowance.borrow_mut().record(&address.instance, write, Timestamp::now(), succeeded);
        }
        expected.remove(address);
    }
}

impl Observer for Recorder {
    fn watch(&self, waits: Waits) {
        self.waits.replace(waits);
    }

    fn notify(&self, event: Event) {
        let folder = self.metrics.folder();
        match event {
            Event::Finished { address, activity, .. } => self.ended(&address, activity, true),
            Event::Failed { address, activity } => self.ended(&address, activity, false),
            Event::Error(error) => self.news.borrow_mut().tell_at_once(&error),
            Event::Started { address, activity, .. } => tracing::debug!(folder, %address, ?activity, "began"),
            Event::Retrying { address, reason, wait } => {
                self.metrics.note_retry();
                tracing::info!(folder, %address, reason, wait_seconds = wait.map(|it| it.as_secs_f64()), "trying again");
            }
            Event::Narrowed { provider, limit, reason } => tracing::info!(folder, provider, limit, reason, "slowing"),
            Event::LookingUp { address, reason } => tracing::info!(folder, %address, reason, "looking for the object"),
            Event::Adopted { address, id } => tracing::info!(folder, %address, id, "adopted"),
            Event::Provisioning { address, .. } => tracing::info!(folder, %address, "provisioning"),
            Event::ProvisionerOutput { address, line, .. } => {
                tracing::info!(folder, %address, line, "provisioner output")
            }
            Event::Invocation { action, trigger, stage } => match stage {
                InvocationStage::Started => {
                    trigger.iter().filter(|it| it.moment.is_before()).for_each(|it| self.note_prelude(&it.resource));
                    tracing::info!(folder, address = %action, "invoking");
                }
                InvocationStage::Progress(line) => tracing::debug!(folder, address = %action, line, "action output"),
                InvocationStage::Complete => tracing::info!(folder, address = %action, "invoked"),
                InvocationStage::Failed(_) => tracing::warn!(folder, address = %action, "failed to invoke"),
            },
            Event::ApplyStarted { .. } | Event::Verifying { .. } => {}
        }
    }
}
