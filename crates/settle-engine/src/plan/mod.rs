//! Planning: the graph walked once, with each instance read and compared to its configuration.

pub(crate) mod data;
mod doubts;
pub(crate) mod fixes;
mod followers;
pub(crate) mod generate;
mod globs;
mod imports;
mod invocations;
mod keys;
pub(crate) mod leftovers;
mod managed;
mod mistakes;
pub(crate) mod model;
mod moves;
mod near;
mod needs;
mod omission;
mod outputs;
pub(crate) mod owners;
pub(crate) mod preview;
pub(crate) mod protection;
mod renames;
pub(crate) mod saved;
pub(crate) mod selection;
mod teardown;
mod tentative;
mod triggers;
mod unmatched;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use settle_address::{Mode, ModuleInstance, ResourceInstance, ResourcePath, Target};
use settle_state::{ObjectAddress, State};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Str, Value};

use self::moves::Moves;
use self::selection::{Round, Selection};
use crate::graph::{Node, NodeId, Read};
use crate::schedule::concurrently;
use crate::walk::expansion::unknown_instances;
use crate::walk::{Phase, Walk, Wanted};
use crate::{
    Action, Change, Deferred, Fallible, Goal, Halt, Input, Invocation, Plan, PlanOptions, Remark, Run, apply, schedule,
};

pub(crate) struct Planner<'e> {
    run: &'e Run,
    pub walk: Walk<'e>,
    options: &'e PlanOptions,
    time: Timestamp,
    selection: Selection<'e>,
    moves: Moves,
    /// The objects of each block that no instance has claimed yet.
    unclaimed: RefCell<HashMap<ResourcePath, BTreeSet<ObjectAddress>>>,
    imports: RefCell<BTreeMap<ResourceInstance, imports::Request>>,
    prior: RefCell<State>,
    changes: RefCell<BTreeMap<ObjectAddress, Change>>,
    drift: RefCell<BTreeMap<ObjectAddress, Change>>,
    /// What held objects would be written as.
    held_wishes: RefCell<BTreeMap<ObjectAddress, Value>>,
    /// The module instances in which each block has a change.
    changing: RefCell<HashMap<NodeId, BTreeSet<ModuleInstance>>>,
    deferred: RefCell<Vec<Deferred>>,
    is_deferred: RefCell<Vec<bool>>,
    /// What the arguments of resources are computed from. Only drift needs it.
    used: OnceCell<BTreeSet<&'e Read>>,
    fixes: RefCell<Vec<fixes::Fix>>,
    /// Present in the trial plan that looks for objects to import.
    search: Option<fixes::Search>,
}

impl Run {
    /// A plan comes together with errors only where rivals block a part of it.
    pub fn plan<'a>(
        &'a self,
        state: &'a State,
        mut options: PlanOptions,
        diagnostics: &'a mut Diagnostics,
    ) -> LocalBoxFuture<'a, Option<Plan>> {
        Box::pin(async move {
            let runtime = &self.runtime;
            options.allow_deferral |= runtime.settings.allows_deferral || options.preview.is_some();
            let planning = async {
                // A test has validated what it applied, and may since have removed a file that this reads.
                if self.trial().is_none() || options.goal != Goal::Destroy {
                    self.validated().await.map(drop).or_else(|halt| preview::excuse(halt, options.preview))?;
                }
                let plan = Box::pin(self.plan_selection(state, options)).await?;
                self.warn_of_idle_doubts(&plan, &plan.prior.notes);
                Ok(plan)
            };
            let plan =
                self.supervise(async { runtime.reported(planning.await) }).await.filter(|_| !runtime.is_stopping());
            diagnostics.extend(runtime.take_reported());
            plan
        })
    }
}

impl<'e> Planner<'e> {
    pub fn new(
        run: &'e Run,
        state: &State,
        options: &'e PlanOptions,
        time: Timestamp,
        inputs: BTreeMap<Str, Input>,
        round: Option<&'e Round>,
    ) -> Self {
        run.runtime.remember_hosts(state);
        let mut prior = state.clone();
        let moves = Moves::apply(run, &mut prior);
        let mut unclaimed: HashMap<ResourcePath, BTreeSet<ObjectAddress>> = HashMap::new();
        for address in prior.objects.keys() {
            unclaimed.entry(address.instance.path()).or_default().insert(address.clone());
        }
        let mut walk = Walk::new(run, Phase::Plan, Some(time), inputs);
        walk.is_lenient = options.goal != Goal::Normal;
        let (imports, changes, drift, held_wishes, changing, deferred, used, fixes, search) = Default::default();
        Self {
            selection: Selection::new(&run.program.graph, options, &prior, round),
            is_deferred: RefCell::new(vec![false; run.program.graph.nodes.len()]),
            unclaimed: RefCell::new(unclaimed),
            prior: RefCell::new(prior),
            run,
            walk,
            options,
            time,
            moves,
            imports,
            changes,
            drift,
            held_wishes,
            changing,
            deferred,
            used,
            fixes,
            search,
        }
    }

    pub async fn run(self) -> Fallible<Plan> {
        self.plan_nodes().await?;
        self.conclude().await
    }

    async fn plan_nodes(&self) -> Fallible<()> {
        let program = &self.run.program;
        program.graph.errors_in_force().into_result(())?;
        self.check_requests()?;
        let walked = schedule::run_all(&program.graph.waits, async |id| self.plan_node(id).await).await;
        self.walk.show_to_trial(|node| self.selection.evaluates(node), &self.prior.borrow());
        self.late_mistakes().into_result(())?;
        walked
    }

    async fn conclude(self) -> Fallible<Plan> {
        let program = &self.run.program;
        self.plan_undeclared().await?;
        self.check_imports_found()?;
        let unmatched = self.selection.unstored.check(&program.config, &self.walk, self.moves.sources());
        let unmatched = if self.options.invoke.is_some() { Diagnostics::default() } else { unmatched };
        if unmatched.has_errors() {
            return Err(unmatched.into());
        }
        self.run.runtime.report(unmatched);
        let (changes, prior) = (&self.changes, &self.prior);
        self.selection.trim(&self.walk, &mut changes.borrow_mut(), &mut prior.borrow_mut(), &self.deferred.borrow());
        self.settle_owners();
        let stakes = self.stakes();
        self.review_tentative();
        self.suggest_removals();
        self.note_followers();
        let invocations = Box::pin(self.plan_invocations()).await?;
        let plan = Plan { stakes, ..self.into_plan(invocations) };
        apply::order::tasks(program, &plan)?;
        Ok(plan)
    }

    fn into_plan(self, invocations: Vec<Invocation>) -> Plan {
        let config = &self.run.program.config;
        let (outputs, module_outputs) = (self.output_changes(), self.module_outputs());
        let is_complete = !self.options.is_partial() && self.deferred.borrow().is_empty();
        let stored_variables =
            config.root().variables.values().filter(|variable| !variable.ephemeral).filter_map(|variable| {
                let given = self.walk.input(&variable.name).or(variable.default.as_ref());
                Some((variable.name.clone(), given?.clone()))
            });
        let (digests, none) = (self.walk.digests_of_files_read(), BTreeMap::new());
        let (secret_files_read, files_read) =
            if self.walk.has_unstorable.get() { (digests, none) } else { (none, digests) };
        Plan {
            options: self.options.clone(),
            time: self.time,
            files_read,
            secret_files_read,
            variables: stored_variables.collect(),
            checks: self.walk.checks.results(config, is_complete && self.options.goal != Goal::Destroy),
            prior: self.prior.into_inner(),
            changes: self.changes.into_inner().into_values().collect(),
            drift: self.drift.into_inner().into_values().collect(),
            deferred: self.deferred.into_inner(),
            fixes: self.fixes.into_inner(),
            stakes: Vec::new(),
            invocations,
            outputs,
            module_outputs,
        }
    }

    /// Checks what the command line and the `import` and `moved` blocks ask for, before any provider is called.
    fn check_requests(&self) -> Fallible<()> {
        let mut problems = self.imports_without_blocks();
        problems.extend(self.moves.outside(&self.selection));
        if self.options.is_partial() && self.options.invoke.is_none() {
            self.run.runtime.report(
                Diagnostic::warning("only a part of the configuration is planned")
                    .help("run a plan without -target and -exclude afterwards, to see what is left"),
            );
        }
        Ok(problems.into_result(())?)
    }

    pub async fn plan_node(&self, id: NodeId) -> Fallible<()> {
        if !self.selection.evaluates(id) || self.is_deferred.borrow()[id] {
            return Ok(());
        }
        if self.options.preview.is_some() { Box::pin(self.preview_node(id)).await } else { self.visit(id).await }
    }

    async fn visit(&self, id: NodeId) -> Fallible<()> {
        match &self.run.program.graph.nodes[id] {
            Node::Resource(path) => Box::pin(self.plan_block(path)).await,
            node if self.walk.evaluate(node)? => Ok(()),
            node => {
                let call = self.run.program.config.call(node.module()).ok_or_else(Halt::impossible)?;
                self.defer(id, Target::Module(node.module().keyless()), unknown_instances(&call.repetition))
            }
        }
    }

    async fn plan_block(&self, path: &ResourcePath) -> Fallible<()> {
        let declared = self.run.program.declared(path).ok_or_else(Halt::impossible)?;
        let mut instances = Vec::new();
        for frame in self.walk.frames(&path.module) {
            match self.walk.expand(&frame, declared)? {
                Some(wanted) => instances.extend(wanted),
                None if self.walk.is_lenient => {}
                None => {
                    let (block, error) =
                        (Target::Resource(path.keyless()), unknown_instances(&declared.block.repetition));
                    return self.defer(declared.bound.node, block, error);
                }
            }
        }
        self.moves.check_sources_are_gone(&instances)?;
        self.request_imports(path, &declared.bound.ty)?;
        let mut leftovers = self.unclaimed.borrow_mut().remove(path).unwrap_or_default();
        for wanted in &instances {
            leftovers.remove(&wanted.address.clone().into());
        }
        let (planned, removed) = futures::join!(
            concurrently(&instances, async |wanted| wanted.blame(self.plan_instance(wanted).await)),
            concurrently(&leftovers, async |address| self.plan_leftover(address).await),
        );
        let mut planned = schedule::all([planned, removed]);
        if !self.changing.borrow().contains_key(&declared.bound.node) {
            return planned;
        }
        let addresses: Vec<ObjectAddress> =
            instances.iter().map(|it| it.address.clone().into()).chain(leftovers).collect();
        if planned.is_ok() {
            planned = Box::pin(self.follow_ids(declared, &addresses)).await;
        }
        schedule::all([planned, self.check_protections(declared, &addresses)])
    }

    fn follows_change(&self, wanted: &Wanted<'e>) -> bool {
        let upstream = self.run.program.graph.upstream(wanted.declared.bound.node);
        upstream.iter().any(|node| self.changing.borrow().contains_key(&node))
    }

    async fn plan_instance(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let is_selected = self.selection.includes(&wanted.address, &[], || self.follows_change(wanted));
        match wanted.address.resource.mode {
            Mode::Managed if is_selected => Box::pin(self.plan_managed(wanted)).await,
            Mode::Managed => Box::pin(self.keep(wanted)).await,
            Mode::Data if is_selected || self.options.goal == Goal::Destroy => Box::pin(self.plan_data(wanted)).await,
            Mode::Data => Box::pin(self.keep(wanted)).await,
            // It is planned once it is known what triggers it.
            Mode::Action => Ok(()),
            Mode::Ephemeral => Box::pin(self.walk.open_ephemeral(wanted, self.awaits_changes(wanted))).await,
            // Only a query has lists, and it visits them itself.
            Mode::List => Err(Halt::impossible()),
        }
    }

    /// An instance that is not planned keeps its stored value, for the expressions that use it.
    async fn keep(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let subject = self.walk.subject(wanted)?;
        let stored = self.prior.borrow().current(&wanted.address).cloned();
        let unknown = Value::unknown(subject.ty.block().ty().clone());
        if stored.is_none() && self.selection.passes_over(&wanted.address) {
            wanted.frame.set_exception(&wanted.address.resource, wanted.address.key.clone(), None);
        }
        let value = match stored {
            Some(stored) if wanted.address.resource.mode == Mode::Managed => subject.load(&stored, None).await?.value,
            Some(stored) => data::stored_value(&subject.ty, &stored).unwrap_or(unknown),
            None => unknown,
        };
        wanted.publish(value.clone());
        self.add_out_of_scope(subject, value);
        Ok(())
    }

    fn add_out_of_scope(&self, subject: settle_lifecycle::Subject<'e>, value: Value) {
        let change =
            Change::new(subject.address, subject.connection.address.clone(), Action::NoOp, subject.ty.null(), value);
        self.add(Change { remarks: vec![Remark::OutOfScope], ..change });
    }

    fn add(&self, mut change: Change) {
        let instance = &change.address.instance;
        let shows_move = !change.is_out_of_scope() && self.options.goal != Goal::Destroy;
        change.previous_address = self.moves.origin(instance).cloned().filter(|_| shows_move);
        if let Some(declared) = self.run.program.declared(&instance.path()).filter(|_| change.action != Action::NoOp) {
            self.changing.borrow_mut().entry(declared.bound.node).or_default().insert(instance.module.clone());
        }
        self.changes.borrow_mut().insert(change.address.clone(), change);
    }

    /// Leaves a block, and all that depends on it, for a further round.
    fn defer(&self, node: NodeId, block: Target, error: Diagnostic) -> Fallible<()> {
        if self.walk.is_lenient {
            return Ok(());
        }
        if !self.options.allow_deferral {
            return Err(error.into());
        }
        let graph = &self.run.program.graph;
        let mut waiting = BTreeSet::new();
        for (id, _) in graph.descendants([node]).into_iter().enumerate().filter(|(_, waits)| *waits) {
            self.is_deferred.borrow_mut()[id] = true;
            waiting.extend(graph.resource_at(id).cloned());
        }
        // Blocks that are gone from a deferred module, or that need a deferred provider, wait as well.
        let unclaimed = self.unclaimed.borrow();
        let undeclared = unclaimed.iter().filter(|(block, _)| !graph.resources.contains_key(block));
        waiting.extend(
            undeclared
                .filter(|(_, objects)| objects.iter().any(|it| self.waits_for_round(it)))
                .map(|(block, _)| block.clone()),
        );
        self.deferred.borrow_mut().push(Deferred { block, reason: error.summary, waiting });
        Ok(())
    }
}
