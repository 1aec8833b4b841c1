//! From how the tasks of a plan ended to where each of its objects stands.

use std::collections::{BTreeMap, VecDeque};

use settle_address::ResourceInstance;
use settle_state::ObjectAddress;

use super::execution::Execution;
use super::order::{Task, Tasks};
use crate::{Action, Cause, Change, Halt, Plan, Standing, Status, schedule};

impl Standing {
    /// Takes in a plan before any of it is done: what it shows is owed until its tasks say otherwise.
    pub(super) fn expect(&mut self, plan: &Plan) {
        self.note_standstills(plan);
        for change in plan.changes.iter().filter(|change| change.action != Action::NoOp) {
            self.set(change.address.clone(), Status::Skipped { cause: Cause::Interruption });
        }
        for invocation in &plan.invocations {
            self.set(invocation.action.clone(), Status::Skipped { cause: Cause::Interruption });
        }
    }

    /// The objects that a plan does not write although they are not at rest.
    pub(super) fn note_standstills(&mut self, plan: &Plan) {
        for change in &plan.changes {
            let status = match change.rivals() {
                Some(rivals) if rivals.contains(&change.address.instance) => Status::Rival,
                Some([rival, ..]) => Status::Skipped { cause: Cause::Object(rival.clone().into()) },
                _ if change.is_held() => Status::Held,
                _ => continue,
            };
            self.set(change.address.clone(), status);
        }
    }

    /// A further round owes nothing for a postponed change that its plan no longer has.
    pub(super) fn drop_lapsed<'a>(&mut self, postponed: impl Iterator<Item = &'a ResourceInstance>, round: &Plan) {
        for address in postponed.map(|instance| ObjectAddress::from(instance.clone())) {
            let change = round.position_of(&address.instance).map(|position| &round.changes[position]);
            let is_owed = |change: &Change| change.action != Action::NoOp || change.is_out_of_scope();
            if matches!(self.objects.get(&address), Some(Status::Skipped { .. })) && !change.is_some_and(is_owed) {
                let status = self.observed.remove(&address).unwrap_or(Status::Done);
                self.set(address, status);
            }
        }
    }
}

impl Execution<'_> {
    /// Records each change, and returns the positions of those that were left unfinished.
    pub(super) fn tally(&self, order: &Tasks, halts: &[(usize, Halt)]) -> Vec<usize> {
        let mut statuses = vec![Status::Done; self.plan.changes.len()];
        let invocations = &self.plan.invocations;
        // An action that is invoked several times stands as the worst of them.
        let mut actions: BTreeMap<_, _> = invocations.iter().map(|it| (&it.action, Status::Done)).collect();
        let skipped =
            (0..).zip(self.causes(order, halts)).filter_map(|(task, it)| Some((task, Status::Skipped { cause: it? })));
        let failed = halts.iter().filter(|(_, halt)| matches!(halt, Halt::Failed(_)));
        for (task, status) in skipped.chain(failed.map(|(task, _)| (*task, Status::Failed))) {
            match order.tasks[task] {
                Task::Write(position) | Task::Delete(position) => statuses[position] = status,
                Task::Invoke(position) => drop(actions.insert(&invocations[position].action, status)),
                _ => {}
            }
        }
        self.reprieves.failed.borrow().iter().for_each(|position| statuses[*position] = Status::Failed);
        let unfinished = (0..statuses.len()).filter(|position| statuses[*position] != Status::Done).collect();
        let mut standing = self.standing.borrow_mut();
        actions.into_iter().for_each(|(action, status)| standing.set(action.clone(), status));
        for (change, status) in self.plan.changes.iter().zip(statuses) {
            if change.action != Action::NoOp || status == Status::Failed {
                standing.set(change.address.clone(), status);
            }
        }
        unfinished
    }

    /// For each task that did not succeed, the earliest failure that it is or waits for.
    fn causes(&self, order: &Tasks, halts: &[(usize, Halt)]) -> Vec<Option<Cause>> {
        let mut causes = vec![None; order.tasks.len()];
        let followers = if halts.is_empty() { Vec::new() } else { schedule::reversed(&order.waits) };
        for (task, halt) in halts {
            let cause = self.cause_of(&order.tasks[*task], halt);
            let mut reached = VecDeque::from([*task]);
            while let Some(task) = reached.pop_front() {
                if causes[task].is_none() {
                    causes[task] = Some(cause.clone());
                    reached.extend(&followers[task]);
                }
            }
        }
        causes
    }

    fn cause_of(&self, task: &Task, halt: &Halt) -> Cause {
        match (halt, task) {
            (Halt::Blocked { by }, _) => Cause::Object((**by).clone().into()),
            (Halt::Refused(refusal), _) => Cause::Declaration(refusal.provider.to_string()),
            (Halt::Stopped, _) | (_, Task::Barrier(..) | Task::Bundle(..) | Task::AllWritten) => Cause::Interruption,
            (_, Task::Write(position) | Task::Delete(position)) => {
                Cause::Object(self.plan.changes[*position].address.clone())
            }
            (_, Task::Invoke(position)) => Cause::Object(self.plan.invocations[*position].action.clone().into()),
            (_, Task::Node(node) | Task::Expand(node, _) | Task::Finished(node, _)) => {
                Cause::Declaration(self.run.program.graph.nodes[*node].to_string())
            }
        }
    }
}
