//! What waits for what, by name, for `settle graph`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use settle_address::{Mode, Positions};
use settle_config::Config;
use settle_state::State;
use settle_syntax::Diagnostics;
use settle_value::{Type, Value};

use crate::apply::order::{self, Task};
use crate::graph::{Graph, Node};
use crate::{Action, Catalog, Change, Goal, Halt, Invocation, Plan, PlanOptions, Program, schedule};

#[derive(Default)]
pub struct Drawing {
    pub nodes: Vec<String>,
    pub arrows: Vec<Arrow>,
}

/// The numbers are positions among the nodes.
pub struct Arrow {
    pub later: usize,
    pub earlier: usize,
    pub is_on_cycle: bool,
}

impl Drawing {
    /// Each resource block with those that it follows directly, be that through variables, locals or outputs.
    pub fn of_resources(program: &Program) -> Self {
        let graph = &program.graph;
        let nearest = |node| {
            let implied = Positions::union(graph.upstream(node).iter().map(|it| graph.upstream(it)), []);
            graph.upstream(node).iter().filter(|earlier| !implied.contains(*earlier)).collect()
        };
        Self::new((0..graph.nodes.len()).map(|node| graph.resource_at(node).map(ToString::to_string)), nearest)
    }

    /// All that a plan evaluates, and the objects whose blocks are gone. A cycle is an error unless it is to be drawn.
    pub fn of_declarations(
        config: &Config,
        catalog: &Catalog,
        state: &State,
        draws_cycles: bool,
    ) -> Result<Self, Diagnostics> {
        let (nodes, waits) = match Graph::build(config, catalog) {
            Ok(Graph { nodes, waits, .. }) => (nodes, waits),
            Err(tangle) if draws_cycles => (tangle.nodes, tangle.waits),
            Err(tangle) => return Err(tangle.errors),
        };
        let name = |node: &Node| match node {
            Node::Expand(module) | Node::Close(module) if module.is_root() => None,
            Node::Close(_) => Some(format!("{node} (close)")),
            Node::Triggers(_) => Some(format!("{node} (triggers)")),
            _ => Some(node.to_string()),
        };
        let mut drawing = Self::new(nodes.iter().map(name), |node| waits[node].clone());
        drawing.mark_cycles();
        let orphans = state.objects.keys().filter(|address| config.resource(&address.instance.path()).is_none());
        drawing.nodes.extend(orphans.map(|address| format!("{address} (orphan)")));
        Ok(drawing)
    }

    /// The calls that an apply of the plan makes, in the order that it keeps.
    pub fn of_apply(program: &Program, plan: &Plan) -> Result<Self, Diagnostics> {
        let order::Tasks { tasks, waits, .. } = order::tasks(program, plan).map_err(Halt::into_errors)?;
        let name = |task: &Task| match *task {
            Task::Write(position) => {
                Some(&plan.changes[position]).filter(|it| it.action != Action::NoOp).map(|it| it.address.to_string())
            }
            Task::Delete(position) => {
                let Change { address, action, .. } = &plan.changes[position];
                Some(format!("{address} ({})", if *action == Action::Forget { "forget" } else { "destroy" }))
            }
            Task::Invoke(position) => Some(match &plan.invocations[position] {
                Invocation { action, trigger: Some(trigger), .. } => format!("{action} ({trigger})"),
                invocation => invocation.action.to_string(),
            }),
            _ => None,
        };
        let names: Vec<_> = tasks.iter().map(name).collect();
        // For each task, the named ones that it waits for with no other named one between.
        let mut nearest = vec![BTreeSet::new(); tasks.len()];
        for task in schedule::sorted(&waits).unwrap_or_default() {
            let through = |it: &usize| if names[*it].is_some() { BTreeSet::from([*it]) } else { nearest[*it].clone() };
            nearest[task] = waits[task].iter().flat_map(through).collect();
        }
        Ok(Self::new(names.into_iter(), |task| nearest[task].iter().copied().collect()))
    }

    /// The same for a plan that deletes all that the state has. No provider is asked.
    pub fn of_destroy(program: &Program, state: &State) -> Result<Self, Diagnostics> {
        let managed = state.objects.iter().filter(|(address, _)| address.instance.resource.mode == Mode::Managed);
        let changes = managed.map(|(address, object)| Change {
            address: address.clone(),
            previous_address: None,
            provider: object.provider.clone(),
            action: if object.skip_destroy { Action::Forget } else { Action::Delete },
            reason: None,
            before: Value::dynamic(),
            after: Value::null(Type::Dynamic),
            replace_paths: Vec::new(),
            importing: None,
            remarks: Vec::new(),
            config_digest: None,
            private: Vec::new(),
        });
        let (variables, drift, invocations, outputs, module_outputs, checks, deferred, files_read, secret_files_read) =
            Default::default();
        let plan = Plan {
            options: PlanOptions { goal: Goal::Destroy, ..PlanOptions::default() },
            time: Timestamp::UNIX_EPOCH,
            prior: state.clone(),
            changes: changes.collect(),
            variables,
            drift,
            invocations,
            outputs,
            module_outputs,
            checks,
            deferred,
            files_read,
            fixes: Vec::new(),
            stakes: Vec::new(),
            secret_files_read,
        };
        Self::of_apply(program, &plan)
    }

    /// `waits` gives the positions of those that one waits for.
    pub fn of_stacks(names: &[&str], waits: impl Fn(usize) -> Vec<usize>) -> Self {
        let mut drawing = Self::new(names.iter().map(|name| Some((*name).to_owned())), waits);
        drawing.mark_cycles();
        drawing
    }

    /// What has no name is left out, with its arrows.
    fn new(names: impl Iterator<Item = Option<String>>, waits: impl Fn(usize) -> Vec<usize>) -> Self {
        let (ids, nodes): (Vec<_>, Vec<_>) = names.enumerate().filter_map(|(id, name)| Some((id, name?))).unzip();
        let mut arrows = Vec::new();
        for (later, id) in ids.iter().enumerate() {
            let awaited = waits(*id).into_iter().filter_map(|earlier| ids.binary_search(&earlier).ok());
            arrows.extend(awaited.map(|earlier| Arrow { later, earlier, is_on_cycle: false }));
        }
        Self { nodes, arrows }
    }

    /// Each turn takes a cycle, and marks the arrows among all nodes that both lead to it and can be reached from it.
    fn mark_cycles(&mut self) {
        loop {
            let mut waits = vec![Vec::new(); self.nodes.len()];
            self.arrows.iter().filter(|it| !it.is_on_cycle).for_each(|it| waits[it.later].push(it.earlier));
            let Err(cycle) = schedule::sorted(&waits) else { return };
            let before = schedule::reachable(&waits, cycle.iter().copied());
            let after = schedule::reachable(&schedule::reversed(&waits), cycle);
            self.arrows.iter_mut().for_each(|it| it.is_on_cycle |= before[it.later] && after[it.earlier]);
        }
    }
}
