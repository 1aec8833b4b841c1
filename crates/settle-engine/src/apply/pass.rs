//! One pass over the steps of one plan.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;

use settle_address::{Mode, ModuleInstance, ResourceInstance, ResourcePath, Target};
use settle_state::{Ledger, StoredOutput};
use settle_syntax::Diagnostic;
use settle_value::Str;
use tokio::time::sleep;

use super::order::{Step, steps};
use super::surprises::Surprises;
use super::verification::Written;
use crate::graph::{Node, NodeId};
use crate::plan::concurrently;
use crate::plan::selection::{Round, Selection};
use crate::walk::{Phase, Walk, Wanted};
use crate::{Action, Counts, Engine, Event, Fallible, Goal, Input, Plan, Unsettled, quiet, schedule};

pub(super) struct Pass<'e> {
    pub engine: &'e Engine,
    pub ledger: &'e Ledger,
    pub plan: &'e Plan,
    pub walk: Walk<'e>,
    selection: Selection<'e>,
    is_deferred: Vec<bool>,
    /// As in tofu, a written object takes `create_before_destroy` only from dependants that change with it.
    pub creates_before_destroy: Vec<bool>,
    pub surprises: Surprises,
    /// The blocks in which something has been created.
    pub created: RefCell<BTreeSet<NodeId>>,
    /// Under which key each replaced object waits for its deletion.
    pub deposed: RefCell<HashMap<usize, Str>>,
    pub written: RefCell<Vec<Written<'e>>>,
    pub counts: Cell<Counts>,
    pub outcome: RefCell<Outcome>,
}

/// What a pass leaves for a further round.
#[derive(Default)]
pub(super) struct Outcome {
    pub next: Round,
    /// Why each instance of `next` needs a new plan, where that is known.
    pub causes: BTreeMap<ResourceInstance, String>,
}

impl<'e> Pass<'e> {
    pub fn new(
        engine: &'e Engine,
        ledger: &'e Ledger,
        plan: &'e Plan,
        inputs: BTreeMap<Str, Input>,
        counts: Counts,
    ) -> Self {
        let graph = &engine.graph;
        let mut walk = Walk::new(engine, Phase::Apply, Some(plan.time), inputs);
        walk.is_lenient = plan.options.goal != Goal::Normal;
        let deferred = plan.deferred.iter().filter_map(|deferred| match &deferred.block {
            Target::Module(module) => graph.id(&Node::Expand(module.path())),
            Target::Resource(block) => graph.id(&Node::Resource(block.path())),
        });
        let changing = plan.changes.iter().filter(|change| change.action != Action::NoOp);
        let successors_first = changing.filter_map(|change| {
            let declared = engine.declared(&change.address.instance.path())?;
            (declared.block.lifecycle.create_before_destroy || change.action == Action::CreateThenDelete)
                .then_some(declared.bound.node)
        });
        let (surprises, created, deposed, written, outcome) = Default::default();
        Self {
            selection: Selection::of_plan(graph, plan),
            is_deferred: graph.descendants(deferred),
            creates_before_destroy: graph.ancestors(successors_first),
            counts: Cell::new(counts),
            engine,
            ledger,
            plan,
            walk,
            surprises,
            created,
            deposed,
            written,
            outcome,
        }
    }

    pub async fn run(&self, unsettled: &mut Unsettled) -> Fallible<()> {
        let (engine, plan) = (self.engine, self.plan);
        let order = steps(engine, plan)?;
        let changing = plan.changes.iter().filter(|change| change.action != Action::NoOp && !change.after.is_null());
        engine.forget_connections_after(&changing.map(|change| change.address.instance.path()).collect());
        let counts = plan.counts();
        self.count(|total| total.imported += counts.imported);
        self.ledger.edit(|state| {
            state.outputs.retain(|name, _| plan.outputs.get(name).is_none_or(|it| it.action != Action::Delete))
        });
        if plan.changes.iter().any(|change| change.action != Action::NoOp) {
            self.ledger.begin().await?;
        }
        let reads = plan.changes.iter().filter(|change| change.action == Action::Read).count();
        engine.notify(Event::ApplyStarted { operations: counts.added + counts.changed + counts.destroyed + reads });
        let work = schedule::run(&order.waits, async |position| {
            !engine.is_stopping() && engine.succeeds(self.take(&order.steps[position]).await)
        });
        let succeeded = tokio::select! {
            biased;
            succeeded = work => succeeded,
            never = self.checkpoint_regularly() => match never {},
        };
        let is_complete = succeeded.iter().all(|succeeded| *succeeded);
        self.note_what_is_left(
            order.steps.iter().zip(succeeded).filter(|(_, succeeded)| !succeeded).map(|(step, _)| step),
        );
        // Verification is when an apply holds the most memory.
        drop(order);
        engine.planned_creates.clear();
        self.store_checks(is_complete);
        self.verify(unsettled).await;
        Ok(())
    }

    /// The journal is what survives a kill. A checkpoint is for other engines, and for when this disk is lost.
    async fn checkpoint_regularly(&self) -> Infallible {
        loop {
            sleep(self.ledger.checkpoint_interval()).await;
            // The journal has everything, and the last checkpoint reports a failure that lasts.
            let _ = self.ledger.checkpoint().await;
        }
    }

    pub fn count(&self, change: impl FnOnce(&mut Counts)) {
        let mut counts = self.counts.get();
        change(&mut counts);
        self.counts.set(counts);
    }

    fn runs(&self, node: NodeId) -> bool {
        self.selection.evaluates(node) && !self.is_deferred[node]
    }

    async fn take(&self, step: &Step) -> Fallible<()> {
        match step {
            Step::Node(id) | Step::Expand(id, _) if !self.runs(*id) => Ok(()),
            Step::Node(id) => match &self.engine.graph.nodes[*id] {
                Node::Resource(path) => Box::pin(self.finish_block(path)).await,
                node => self.evaluate(node),
            },
            Step::Expand(id, module) => self.expand(self.engine.graph.resource_at(*id).ok_or_else(quiet)?, module),
            Step::Write(position) => Box::pin(self.write(*position)).await,
            Step::Delete(position) => Box::pin(self.delete(*position)).await,
            Step::Finished(..) | Step::Barrier(..) | Step::AllWritten => Ok(()),
        }
    }

    fn evaluate(&self, node: &Node) -> Fallible<()> {
        self.walk.evaluate(node)?;
        let Node::Output(module, name) = node else { return Ok(()) };
        let Some(root) = self.walk.frame(&ModuleInstance::default()).filter(|_| module.is_root()) else {
            return Ok(());
        };
        let (value, output) = (root.output(name).without_deep_marks(), &root.module.outputs[name]);
        if value.is_wholly_known() {
            // An output that cannot be written would keep the whole state from being saved.
            settle_value::json::encode(&value, &value.ty()).map_err(|error| {
                Diagnostic::error(format!("the output `{name}` cannot be stored: {error}"))
                    .at(&output.header)
                    .help("change its value")
            })?;
            self.ledger.edit(|state| match value.is_null() {
                true => drop(state.outputs.remove(name)),
                false => drop(state.outputs.insert(name.clone(), StoredOutput { value, sensitive: output.sensitive })),
            });
        }
        Ok(())
    }

    /// Evaluates `count` or `for_each` again, since `each.value` may have been unknown in the plan.
    fn expand(&self, path: &ResourcePath, module: &ModuleInstance) -> Fallible<()> {
        let (Some(frame), Some(declared)) = (self.walk.frame(module), self.engine.declared(path)) else {
            return Ok(());
        };
        for wanted in self.walk.expand(&frame, declared)?.unwrap_or_default() {
            match self.plan.position_of(&wanted.address).map(|position| &self.plan.changes[position]) {
                Some(change) if self.plan.options.goal == Goal::Destroy && change.action == Action::Delete => {
                    wanted.publish(change.before.clone());
                }
                None if self.plan.options.goal == Goal::Normal && self.selection.keeps_keys(declared.bound.node) => {
                    self.keys_changed(&wanted.address)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Expands a block wherever it has no change, and opens it if it is ephemeral.
    async fn finish_block(&self, path: &ResourcePath) -> Fallible<()> {
        let declared = self.engine.declared(path).ok_or_else(quiet)?;
        let mut instances: Vec<Wanted<'e>> = Vec::new();
        for frame in self.walk.frames(&path.module).iter().filter(|frame| !frame.has_expanded(&path.resource)) {
            match path.resource.mode {
                Mode::Ephemeral => instances.extend(self.walk.expand(frame, declared)?.into_iter().flatten()),
                _ => self.expand(path, &frame.address)?,
            }
        }
        concurrently(&instances, async |wanted| wanted.blame(self.walk.open_ephemeral(wanted, false).await)).await
    }

    /// What was deferred goes into the next round, and so does what a postponed change kept from running.
    fn note_what_is_left<'s>(&self, unfinished: impl Iterator<Item = &'s Step>) {
        let mut outcome = self.outcome.borrow_mut();
        outcome.next.blocks.extend(self.plan.deferred.iter().flat_map(|deferred| deferred.waiting.iter().cloned()));
        if outcome.next.postponed.is_empty() || self.engine.has_errors() {
            return;
        }
        for step in unfinished {
            if let Step::Write(position) | Step::Delete(position) = step {
                let change = &self.plan.changes[*position];
                outcome.next.instances.insert(change.address.instance.clone());
                outcome.next.postponed.extend((change.action != Action::NoOp).then(|| change.address.instance.clone()));
            }
        }
    }

    fn store_checks(&self, is_complete: bool) {
        let options = &self.plan.options;
        let is_whole = !options.is_partial() && self.plan.deferred.is_empty();
        let reached_all = is_complete && is_whole && options.goal != Goal::Destroy;
        let results = self.walk.checks.results(&self.engine.setup.config, reached_all);
        self.ledger.edit(|state| {
            // The other engines write these in no fixed order, and a new order is no reason to write the state.
            if results.len() != state.checks.len() || !results.iter().all(|result| state.checks.contains(result)) {
                state.checks = results;
            }
        });
    }
}
