//! A joint plan as one plan, and its causes as one graph.

use settle_address::Mode;
use settle_engine::{Action, Causes, Change, Plan, StackPlan};
use settle_project::places;

use super::plan::{JointPlan, Planned};
use crate::estate::Estate;

impl JointPlan {
    /// The stacks that have a plan, in the order of the apply.
    pub fn planned(&self) -> impl Iterator<Item = (&str, &Planned)> {
        self.in_order().filter_map(|(name, planning)| Some((name, planning.planned()?)))
    }

    pub fn overview(&self) -> Plan {
        Plan::overview(self.goal, self.planned().map(|(name, planned)| (name, &planned.plan)))
    }

    pub fn causes(&self, estate: &Estate, overview: &Plan) -> Causes {
        let stacks = self.planned().map(|(name, Planned { run, plan, given })| {
            let reads_state = |change: &&Change| {
                let resource = &change.address.instance.resource;
                resource.mode == Mode::Data
                    && &*resource.type_name == "terraform_remote_state"
                    && change.action == Action::NoOp
            };
            let reads = plan.changes.iter().filter(reads_state).filter_map(|change| {
                let owner = estate.owner_of(&places::read_with(&estate.stacks.get(name)?.root, &change.after)?)?;
                self.order.before([name]).contains(owner).then(|| (change.address.instance.clone(), owner))
            });
            StackPlan { name, run, plan, given, reads: reads.collect() }
        });
        Causes::across(&stacks.collect::<Vec<_>>(), overview)
    }
}
