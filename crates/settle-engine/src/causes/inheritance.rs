//! Passes first causes on to the changes that follow from other changes.

use super::model::{Causes, Link, Upstream};
use crate::{Action, Plan, Program, schedule};

/// In a long chain with an edit at each link, every object would otherwise have all the edits before it.
pub(super) const MOST_INHERITED: usize = 8;

/// The positions of the changes that have an action, each after those that it can follow from.
pub(super) fn order(program: &Program, plan: &Plan) -> Vec<usize> {
    let mut ranks = vec![0; program.graph.nodes.len()];
    for (rank, node) in schedule::sorted(&program.graph.waits).unwrap_or_default().into_iter().enumerate() {
        ranks[node] = rank + 1;
    }
    let mut order: Vec<usize> = (0..plan.changes.len()).filter(|at| plan.changes[*at].action != Action::NoOp).collect();
    order.sort_by_cached_key(|at| program.graph.node_of(&plan.changes[*at].address.instance).map_or(0, |it| ranks[it]));
    order
}

impl Causes {
    pub(super) fn inherit(&mut self, order: Vec<usize>) {
        let mut read: Vec<Option<Vec<usize>>> = vec![None; self.readings.len()];
        for change in order {
            for link in &self.accounts[change].links {
                if let Upstream::Reading(reading) = link.upstream
                    && read[reading].is_none()
                {
                    read[reading] = Some(self.behind_reading(reading, &read));
                }
            }
            let links = &self.accounts[change].links;
            let forcing = causes_of(links.iter().filter(|link| link.forces_replacement), &read);
            let mut first = causes_of(links.iter(), &read);
            first.extend(&forcing);
            first.sort_unstable();
            first.dedup();
            (self.accounts[change].first, self.accounts[change].forcing) = (first, forcing);
        }
    }

    /// An attribute that is configured has its own causes. One that is computed has those of the replacement, if any.
    fn behind_reading(&self, reading: usize, read: &[Option<Vec<usize>>]) -> Vec<usize> {
        let (reading, mut all) = (&self.readings[reading], Vec::new());
        let is_about = |link: &&Link| {
            let name = link.difference.as_ref().and_then(|difference| difference.path.0.first()?.name());
            name.is_some() && name == reading.attribute.as_ref()
        };
        for account in reading.changes.iter().map(|change| &self.accounts[*change]) {
            let own = causes_of(account.links.iter().filter(is_about), read);
            let found = [&own, &account.forcing, &account.first].into_iter().find(|causes| !causes.is_empty());
            add_some(&mut all, found.into_iter().flatten().copied());
        }
        all
    }
}

fn causes_of<'a>(links: impl Iterator<Item = &'a Link>, read: &[Option<Vec<usize>>]) -> Vec<usize> {
    let (mut own, mut inherited) = (Vec::new(), Vec::new());
    for link in links {
        match link.upstream {
            Upstream::First(cause) => own.push(cause),
            Upstream::Reading(reading) => add_some(&mut inherited, read[reading].iter().flatten().copied()),
        }
    }
    own.extend(inherited);
    own.sort_unstable();
    own.dedup();
    own
}

fn add_some(all: &mut Vec<usize>, more: impl Iterator<Item = usize>) {
    for cause in more {
        if all.len() < MOST_INHERITED && !all.contains(&cause) {
            all.push(cause);
        }
    }
}
