//! The causes of several stacks' plans as one graph. What a stack reads of another leads on to the causes in that one.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use settle_address::{ModulePath, ResourceInstance};
use settle_value::Str;

use super::crossings::{Border, Incoming, is_along};
use super::given::Given;
use super::inheritance::{self, MOST_INHERITED};
use super::model::{Account, CauseKind, Causes, FirstCause, Hop, Link, Place, Reading, Upstream};
use crate::{Plan, Run, path_from_top};

pub struct StackPlan<'a> {
    /// Its folder, from the working one.
    pub name: &'a str,
    pub run: &'a Run,
    pub plan: &'a Plan,
    pub given: &'a BTreeMap<Str, Given>,
    /// The stack whose planned outputs each `terraform_remote_state` has read.
    pub reads: BTreeMap<ResourceInstance, &'a str>,
}

#[derive(Default)]
struct Joiner<'a> {
    all: Causes,
    /// An edit of a module that several stacks call is one cause.
    numbers: BTreeMap<(CauseKind, Vec<Place>), usize>,
    exports: BTreeMap<&'a str, Vec<Link>>,
    order: Vec<usize>,
}

impl Causes {
    /// Those of the [overview](Plan::overview). Each stack must come after those that it reads.
    pub fn across(stacks: &[StackPlan<'_>], overview: &Plan) -> Self {
        let mut joiner = Joiner::default();
        joiner.all.accounts.resize_with(overview.changes.len(), Account::default);
        for stack in stacks {
            let root = ModulePath::default().in_stack(stack.name).keyless();
            joiner.add(stack, overview.changes.partition_point(|change| change.address.instance.module < root));
        }
        joiner.all.drop_unused();
        joiner.all.inherit(joiner.order);
        joiner.all
    }

    /// What changes only an output that nobody reads is the cause of no object's change.
    fn drop_unused(&mut self) {
        let mut unused: Vec<Option<FirstCause>> = self.first.drain(..).map(Some).collect();
        let mut numbers = HashMap::new();
        for link in self.accounts.iter_mut().flat_map(|account| &mut account.links) {
            if let Upstream::First(cause) = &mut link.upstream {
                *cause = *numbers.entry(*cause).or_insert_with(|| {
                    self.first.extend(unused[*cause].take());
                    self.first.len() - 1
                });
            }
        }
    }
}

impl<'a> Joiner<'a> {
    /// `start` is the position of the stack's first change in the overview.
    fn add(&mut self, StackPlan { name, run, plan, given, reads }: &StackPlan<'a>, start: usize) {
        let changed_places = |stack| self.exports_of(stack).filter_map(|it| Some(it.difference.as_ref()?.path.clone()));
        let incoming: Incoming =
            reads.iter().map(|(reader, stack)| (reader.clone(), changed_places(stack).collect())).collect();
        let (Causes { first, readings, accounts }, Border { crossings, exports }) =
            run.trace(plan, given, Some(&incoming));

        let numbers: Vec<usize> = first.into_iter().map(|cause| self.admit(name, cause)).collect();
        let first_reading = self.all.readings.len();
        self.all.readings.extend(readings.into_iter().map(|Reading { address, attribute, changes }| Reading {
            address: address.in_stack(name),
            changes: changes.into_iter().map(|position| start + position).collect(),
            attribute,
        }));
        let beyond: HashMap<usize, Vec<Link>> = crossings
            .iter()
            .filter_map(|((reader, names), at)| Some((*at, self.behind(reads.get(reader)?, names))))
            .collect();
        let joined = |link: Link| -> Vec<Link> {
            let upstream = match link.upstream {
                Upstream::First(cause) => Upstream::First(numbers[cause]),
                Upstream::Reading(reading) => match beyond.get(&reading) {
                    Some(further) => return further.iter().map(|further| continued(name, &link, further)).collect(),
                    None => Upstream::Reading(first_reading + reading),
                },
            };
            let places = link.places.iter().map(|place| Rc::new(place_from_top(name, place))).collect();
            vec![Link { upstream, places, trail: trail_from_top(name, &link, None), ..link }]
        };
        for (account, own) in self.all.accounts[start..].iter_mut().zip(accounts) {
            account.links = own.links.into_iter().flat_map(joined).collect();
        }
        self.exports.insert(name, exports.into_iter().flat_map(joined).collect());
        self.order.extend(inheritance::order(&run.program, plan).into_iter().map(|position| start + position));
    }

    fn exports_of(&self, stack: &str) -> impl Iterator<Item = &Link> + use<'_> {
        self.exports.get(stack).into_iter().flatten()
    }

    /// One link to each thing that changes this part of a stack's outputs.
    fn behind(&self, stack: &str, names: &[Str]) -> Vec<Link> {
        let mut found: Vec<Link> = Vec::new();
        for link in
            self.exports_of(stack).filter(|it| it.difference.as_ref().is_some_and(|it| is_along(&it.path, names)))
        {
            if found.len() < MOST_INHERITED && found.iter().all(|other| other.upstream != link.upstream) {
                found.push(link.clone());
            }
        }
        found
    }

    fn admit(&mut self, stack: &str, cause: FirstCause) -> usize {
        let kind = match cause.kind {
            CauseKind::NewModule(module) => CauseKind::NewModule(module.in_stack(stack)),
            CauseKind::RemovedBlocks(module) => CauseKind::RemovedBlocks(module.in_stack(stack)),
            CauseKind::RemovedModule(module) => CauseKind::RemovedModule(module.in_stack(stack)),
            kind => kind,
        };
        let places: Vec<Place> = cause.places.iter().map(|place| place_from_top(stack, place)).collect();
        *self.numbers.entry((kind.clone(), places.clone())).or_insert_with(|| {
            self.all.first.push(FirstCause { kind, places, ..cause });
            self.all.first.len() - 1
        })
    }
}

fn continued(stack: &str, link: &Link, further: &Link) -> Link {
    let trail = trail_from_top(stack, link, further.trail.clone());
    Link { upstream: further.upstream, places: further.places.clone(), trail, ..link.clone() }
}

fn trail_from_top(stack: &str, link: &Link, rest: Option<Rc<Hop>>) -> Option<Rc<Hop>> {
    link.hops().collect::<Vec<_>>().into_iter().rfold(rest, |next, Hop { name, file, line, identity, .. }| {
        let file = path_from_top(stack, file).into();
        Some(Rc::new(Hop { name: name.clone(), file, line: *line, identity: identity.clone(), next }))
    })
}

/// A place without a line is a flag or a variable of the environment.
fn place_from_top(stack: &str, place: &Place) -> Place {
    let source = if place.line.is_some() { path_from_top(stack, &place.source) } else { place.source.clone() };
    Place { source, ..place.clone() }
}
