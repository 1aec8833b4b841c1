//! `settle reconcile -all`: a loop for each stack, all on this thread, since they share a gate.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use settle_project::Parameters;
use settle_reconcile::folder::{Folder, Loop, LoopOptions, Metrics, Opened, Request};
use settle_stacks::Roster;
use settle_syntax::Diagnostics;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::root_module::RootModule;
use crate::command::context::Context;

struct Stack {
    name: String,
    roster: Rc<Roster>,
    module: RootModule,
}

/// Starts and stops loops as stacks come and go, until the run is stopped.
pub async fn run(context: &Context, roster: &Rc<Roster>, options: LoopOptions, metrics: &Metrics) {
    let (stop, mut loops, mut stops) = (&context.root.stop, FuturesUnordered::new(), BTreeMap::new());
    let start = |name: &String, stop| {
        let (berth, path, metrics) = (roster.enlist(name), PathBuf::from(name), metrics.of_folder(name));
        let module = RootModule::new(path.clone(), None, Parameters::default(), context.flags.clone());
        let stack = Stack { name: name.clone(), roster: roster.clone(), module };
        let running = Loop::new(stack, path, options, metrics.clone(), stop).among(berth).run();
        async move {
            running.await;
            metrics
        }
    };
    let mut surveys = interval_at(Instant::now() + options.interval, options.interval);
    surveys.set_missed_tick_behavior(MissedTickBehavior::Delay);
    while !stop.is_cancelled() {
        let names = roster.stacks();
        for name in &names {
            stops.entry(name.clone()).or_insert_with(|| {
                let stop = stop.child_token();
                loops.push(start(name, stop.clone()));
                stop
            });
        }
        stops.iter().filter(|(name, _)| !names.contains(name)).for_each(|(_, stop)| stop.cancel());
        tokio::select! {
            () = stop.cancelled() => {}
            () = roster.await_other_stacks(&names) => {}
            Some(ended) = loops.next() => {
                stops.remove(ended.folder());
                ended.retire();
            }
            _ = surveys.tick() => for error in roster.survey_again().err().unwrap_or_default() {
                tracing::error!(%error, "the stacks stay as they were");
            }
        }
    }
    while loops.next().await.is_some() {}
}

#[async_trait(?Send)]
impl Folder for Stack {
    async fn open(&mut self, request: Request<'_>) -> Result<Opened, Diagnostics> {
        self.module.parameters = self.roster.parameters_of(&self.name, request.watch)?;
        self.module.open(request).await
    }

    fn take_warnings(&mut self) -> Diagnostics {
        self.module.take_warnings()
    }
}
