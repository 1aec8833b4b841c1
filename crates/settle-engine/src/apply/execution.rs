//! Carries out the tasks of one plan.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use settle_address::{Mode, ModuleInstance, ResourceInstance, ResourcePath, Target, Trigger};
use settle_state::Ledger;
use settle_syntax::Severity;
use settle_value::Str;

use super::Apply;
use super::deletions::Lingering;
use super::keepers::Keepers;
use super::order::{Task, Tasks, tasks};
use super::reprieves::Reprieves;
use super::surprises::Surprises;
use super::verification::Written;
use crate::graph::{Node, NodeId};
use crate::plan::selection::{Round, Selection};
use crate::schedule::concurrently;
use crate::walk::{Phase, Walk, Wanted};
use crate::{Action, Counts, Event, Fallible, Goal, Halt, Plan, Run, Standing, schedule};

pub(super) struct Execution<'e> {
    pub run: &'e Run,
    pub ledger: &'e Ledger,
    pub plan: &'e Plan,
    pub walk: Walk<'e>,
    pub selection: Selection<'e>,
    is_deferred: Vec<bool>,
    /// As in tofu, a written object takes `create_before_destroy` only from dependants that change with it.
    pub creates_before_destroy: Vec<bool>,
    pub surprises: Surprises,
    pub keepers: Keepers<'e>,
    pub reprieves: Reprieves,
    /// The blocks in which something has been created.
    pub created: RefCell<BTreeSet<NodeId>>,
    /// Under which key each replaced object waits for its deletion.
    pub deposed: RefCell<HashMap<usize, Str>>,
    pub written: RefCell<Vec<Written<'e>>>,
    /// How many provisioners, and calls of types that act, have ended.
    pub acts: Cell<usize>,
    /// The blocks that a deleted object depended on, each with the types of such objects.
    pub relieved: RefCell<BTreeMap<ResourcePath, BTreeSet<String>>>,
    pub lingering: RefCell<Vec<Lingering<'e>>>,
    pub standing: &'e RefCell<Standing>,
    pub invoked: &'e RefCell<BTreeSet<(Option<Trigger>, ResourceInstance)>>,
    pub sequel: RefCell<Sequel>,
}

/// What an execution leaves for a further round.
#[derive(Default)]
pub(super) struct Sequel {
    pub next: Round,
    /// Why each instance of `next` needs a new plan, where that is known.
    pub causes: BTreeMap<ResourceInstance, String>,
    /// These use a value that is out of date, and are left for the next apply.
    pub outdated: BTreeSet<ResourceInstance>,
}

impl<'e> Execution<'e> {
    pub fn new(apply: &'e Apply<'e>, plan: &'e Plan) -> Self {
        let Apply { run, ledger, ref inputs, ref standing, ref invoked } = *apply;
        let graph = &run.program.graph;
        let mut walk = Walk::new(run, Phase::Apply, Some(plan.time), inputs.clone());
        walk.is_lenient = plan.options.goal != Goal::Normal;
        let deferred = plan.deferred.iter().filter_map(|deferred| match &deferred.block {
            Target::Module(module) => graph.id(&Node::Expand(module.path())),
            Target::Resource(block) => graph.id(&Node::Resource(block.path())),
        });
        let changing = plan.changes.iter().filter(|change| change.action != Action::NoOp);
        let successors_first = changing.filter_map(|change| {
            let declared = run.program.declared(&change.address.instance.path())?;
            (declared.block.lifecycle.create_before_destroy || change.action == Action::CreateThenDelete)
                .then_some(declared.bound.node)
        });
        let (surprises, created, deposed, written, acts, relieved, lingering, sequel) = Default::default();
        Self {
            selection: Selection::of_plan(graph, plan),
            is_deferred: graph.descendants(deferred),
            creates_before_destroy: graph.ancestors(successors_first),
            keepers: Keepers::new(run, plan),
            reprieves: Reprieves::new(plan),
            standing,
            invoked,
            relieved,
            lingering,
            run,
            ledger,
            plan,
            walk,
            surprises,
            created,
            deposed,
            written,
            acts,
            sequel,
        }
    }

    pub async fn run(&self) -> Fallible<()> {
        let (Run { program, runtime, .. }, plan) = (self.run, self.plan);
        self.standing.borrow_mut().expect(plan);
        let order = tasks(program, plan)?;
        let changing = plan.changes.iter().filter(|change| change.action != Action::NoOp && !change.after.is_null());
        let changing: BTreeSet<ResourcePath> = changing.map(|change| change.address.instance.path()).collect();
        // Equal settings can mean something else after a change to what they come from, as the path of a file does.
        runtime
            .pool
            .disconnect(|it| program.graph.upstream_of_provider(&it.config).iter().any(|it| changing.contains(*it)));
        let counts = plan.counts();
        self.count(|total| total.imported += counts.imported);
        self.ledger.edit(|state| {
            state.outputs.retain(|name, _| plan.outputs.get(name).is_none_or(|it| it.action != Action::Delete))
        });
        if plan.changes.iter().any(|change| change.action != Action::NoOp) {
            self.ledger.begin().await?;
        }
        let reads = plan.changes.iter().filter(|change| change.action == Action::Read).count();
        runtime.notify(Event::ApplyStarted { operations: counts.added + counts.changed + counts.destroyed + reads });
        let blocked = self.blocked_by_doubts(&order);
        if self.ledger.is_remote() {
            self.ledger.queue_creates(self.remote_creates(&order));
        }
        let halts = schedule::run(&order.waits, async |position| {
            let result = match blocked.get(&position) {
                _ if runtime.is_stopping() => Err(Halt::Stopped),
                Some(by) => Err(Halt::Blocked { by: Box::new((*by).clone()) }),
                None => self.take(&order.tasks[position]).await,
            };
            if let Task::Write(change) = order.tasks[position] {
                self.ledger.unqueue_create(&plan.changes[change].address.instance);
            }
            result.inspect_err(|halt| runtime.report(halt.clone().into_errors()))
        })
        .await;
        self.ledger.queue_creates([]);
        self.note_what_is_left(&self.tally(&order, &halts));
        // Verification is when an apply holds the most memory.
        drop(order);
        self.run.planned_creates.clear();
        self.store_checks(halts.is_empty());
        self.walk.show_to_trial(|node| self.runs(node), &self.ledger.state());
        runtime.begin_phase();
        self.confirm_deletions().await;
        self.check_survivors().await;
        self.verify().await;
        Ok(())
    }

    /// The writes that are in doubt, the deletions whose successors could then not be created, and the actions before them.
    fn blocked_by_doubts(&self, order: &Tasks) -> HashMap<usize, &'e ResourceInstance> {
        let (plan, mut blocked, mut pending) = (self.plan, HashMap::new(), Vec::new());
        for (position, change) in plan.changes.iter().enumerate().filter(|_| !plan.options.retry_doubts) {
            if let Some(doubt) = change.doubt().filter(|_| self.run.runtime.policy.look_ups) {
                let instance = &change.address.instance;
                self.run.runtime.report(self.run.blocking_doubt(Severity::Error, instance, doubt));
                pending.extend(order.find(&Task::Write(position)).map(|task| (task, instance)));
            }
        }
        let followers = if pending.is_empty() { Vec::new() } else { schedule::reversed(&order.waits) };
        while let Some((task, by)) = pending.pop() {
            if let Entry::Vacant(entry) = blocked.entry(task) {
                entry.insert(by);
                let own_deletion = match order.tasks[task] {
                    Task::Write(position) => order.find(&Task::Delete(position)),
                    _ => None,
                };
                let is_invocation = |earlier: &usize| matches!(order.tasks[*earlier], Task::Invoke(_));
                let is_prelude = matches!(order.tasks[task], Task::Write(_));
                let preludes = order.waits[task].iter().copied().filter(|it| is_prelude && is_invocation(it));
                pending
                    .extend(followers[task].iter().copied().chain(own_deletion).chain(preludes).map(|task| (task, by)));
            }
        }
        blocked
    }

    pub fn count(&self, change: impl FnOnce(&mut Counts)) {
        change(&mut self.standing.borrow_mut().counts);
    }

    fn runs(&self, node: NodeId) -> bool {
        self.selection.evaluates(node) && !self.is_deferred[node]
    }

    async fn take(&self, task: &Task) -> Fallible<()> {
        match task {
            Task::Node(id) | Task::Expand(id, _) if !self.runs(*id) => Ok(()),
            Task::Node(id) => match &self.run.program.graph.nodes[*id] {
                Node::Resource(path) => Box::pin(self.finish_block(path)).await,
                node => self.evaluate(*id, node),
            },
            Task::Expand(id, module) => {
                self.expand(self.run.program.graph.resource_at(*id).ok_or_else(Halt::impossible)?, module)
            }
            Task::Write(position) => Box::pin(self.write(*position)).await,
            Task::Delete(position) if self.reprieves.suspend(*position, self.plan.changes[*position].action) => Ok(()),
            Task::Delete(position) => Box::pin(self.delete(*position)).await,
            Task::Invoke(position) => Box::pin(self.invoke(*position)).await,
            Task::Finished(..) | Task::Barrier(..) | Task::Bundle(..) | Task::AllWritten => Ok(()),
        }
    }

    fn evaluate(&self, id: NodeId, node: &Node) -> Fallible<()> {
        self.walk.evaluate(node)?;
        match node {
            Node::Output(module, name) if module.is_root() => self.store_output(name)?,
            Node::Output(module, name) => self.keep_planned_output(id, module, name),
            _ => {}
        }
        Ok(())
    }

    /// Evaluates `count` or `for_each` again, since `each.value` may have been unknown in the plan.
    fn expand(&self, path: &ResourcePath, module: &ModuleInstance) -> Fallible<()> {
        let (Some(frame), Some(declared)) = (self.walk.frame(module), self.run.program.declared(path)) else {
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
        let declared = self.run.program.declared(path).ok_or_else(Halt::impossible)?;
        let mut instances: Vec<Wanted<'e>> = Vec::new();
        for frame in self.walk.frames(&path.module).iter().filter(|frame| !frame.has_expanded(&path.resource)) {
            match path.resource.mode {
                Mode::Ephemeral => instances.extend(self.walk.expand(frame, declared)?.into_iter().flatten()),
                Mode::Action => drop(self.walk.expand(frame, declared)?),
                _ => self.expand(path, &frame.address)?,
            }
        }
        concurrently(&instances, async |wanted| wanted.blame(self.walk.open_ephemeral(wanted, false).await)).await
    }

    /// What was deferred goes into the next round, and so does what a postponed change kept from running.
    fn note_what_is_left(&self, unfinished: &[usize]) {
        let mut sequel = self.sequel.borrow_mut();
        sequel.next.blocks.extend(self.plan.deferred.iter().flat_map(|deferred| deferred.waiting.iter().cloned()));
        if sequel.next.postponed.is_empty() || self.run.runtime.has_errors() {
            return;
        }
        for change in unfinished.iter().map(|position| &self.plan.changes[*position]) {
            sequel.next.instances.insert(change.address.instance.clone());
            sequel.next.postponed.extend((change.action != Action::NoOp).then(|| change.address.instance.clone()));
        }
    }

    fn store_checks(&self, is_complete: bool) {
        let options = &self.plan.options;
        let is_whole = !options.is_partial() && self.plan.deferred.is_empty();
        let reached_all = is_complete && is_whole && options.goal != Goal::Destroy;
        let results = self.walk.checks.results(&self.run.program.config, reached_all);
        self.ledger.edit(|state| {
            // The other engines write these in no fixed order, and a new order is no reason to write the state.
            if results.len() != state.checks.len() || !results.iter().all(|result| state.checks.contains(result)) {
                state.checks = results;
            }
        });
    }
}
