//! What a reference to a resource sees of the plan: another change, drift, or a data source that was read anew.

use std::collections::HashMap;

use settle_address::{InstanceKey, Mode, Resource, ResourceInstance, Target};
use settle_value::Str;

use super::leads::{Lead, Origin, Trace, address_of};
use super::model::{CauseKind, Reading};
use super::question::{Pick, Was, is_alike};
use super::references::split_key;
use super::trace::{Asked, Tracer};
use crate::{Action, Change};

/// Each is kept once, so that many readers of a large block do not each get an edge to every instance.
#[derive(Default)]
pub(super) struct Readings {
    pub all: Vec<Reading>,
    known: HashMap<(ResourceInstance, Aspect), Option<usize>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    Whole,
    Attribute(Str),
    Existence,
}

impl Aspect {
    fn shows(&self, change: &Change) -> bool {
        match self {
            _ if change.action == Action::NoOp || change.address.deposed.is_some() => false,
            Aspect::Whole => true,
            Aspect::Existence => change.action != Action::Read && change.before.is_null() != change.after.is_null(),
            Aspect::Attribute(name) => match (change.before.get(name), change.after.get(name)) {
                (Some(before), Some(after)) => !is_alike(before, after),
                _ => true,
            },
        }
    }
}

impl<'e> Tracer<'e> {
    /// `address` has no key if the whole block is read.
    pub fn reading(&self, address: ResourceInstance, aspect: Aspect) -> Trace<'e> {
        let Readings { all, known } = &mut *self.readings.borrow_mut();
        let found = known.entry((address, aspect)).or_insert_with_key(|(address, aspect)| {
            let (changes, target) = (&self.plan.changes, Target::Resource(address.clone()));
            let first = changes.partition_point(|change| change.address.instance < *address);
            let within = (first..changes.len()).take_while(|at| target.contains(&changes[*at].address.instance));
            let seen: Vec<usize> = within.filter(|at| aspect.shows(&changes[*at])).collect();
            let attribute = if let Aspect::Attribute(name) = aspect { Some(name.clone()) } else { None };
            (!seen.is_empty()).then(|| {
                all.push(Reading { address: address.clone(), attribute, changes: seen });
                all.len() - 1
            })
        });
        found.map(|at| Trace::certainly(Lead::new(CauseKind::Edit, Origin::Reading(at)))).unwrap_or_default()
    }

    pub fn drift_of(&self, instance: &ResourceInstance) -> Option<&'e Change> {
        let all = &self.plan.drift;
        all.binary_search_by(|drift| drift.address.instance.cmp(instance)).ok().map(|at| &all[at])
    }

    pub fn resource(&self, asked: Asked<'_, 'e>, resource: Resource) -> Option<Trace<'e>> {
        let frame = &asked.context.frame;
        let block = frame.module.resources.get(&resource)?;
        let (key, rest) = split_key(&block.repetition, asked.path);
        let aspect = match rest.first() {
            Some(Pick::Name(name)) => Aspect::Attribute(name.clone()),
            Some(pick) if pick.is_about_keys() => Aspect::Existence,
            _ => Aspect::Whole,
        };
        let address =
            ResourceInstance { module: frame.address.clone(), resource, key: key.unwrap_or(InstanceKey::Single) };
        if let Some(trace) = self.through_state(&address, rest).filter(|_| !asked.was.is_same()) {
            return Some(trace);
        }
        let change = self.plan.position_of(&address).map(|at| &self.plan.changes[at]);
        let differs = |change: &Change| {
            let [before, after] = [&change.before, &change.after].map(|side| asked.context.at(side, rest));
            !is_alike(&before, &after)
        };
        let is_seen = !asked.was.is_same() && (!matches!(aspect, Aspect::Attribute(_)) || change.is_none_or(differs));
        let trace = if is_seen { self.reading(address.clone(), aspect.clone()) } else { Trace::default() };
        match aspect {
            _ if !trace.is_empty() => Some(trace),
            _ if address.resource.mode == Mode::Data => {
                let attribute =
                    if let Aspect::Attribute(name) = &aspect { format!(" for `{name}`") } else { String::new() };
                let origin =
                    Origin::Block { header: &block.header, finding: format!("reads something new{attribute}") };
                let itself = Lead { is_in_root: false, ..Lead::new(CauseKind::Edit, origin) };
                // Whether or not an argument has changed, this much is true, so it comes before them.
                let arguments = self.data_arguments(asked, &address);
                let arguments = arguments.each(|lead| (lead.is_in_root, lead.is_long_shot) = (false, true));
                Some(Trace::either([Trace::of(itself.clone()), arguments], || itself))
            }
            Aspect::Attribute(name) if !asked.was.is_same() => {
                let drift = self.drift_of(&address).filter(|drift| drift.action == Action::Update && differs(drift));
                drift.map(|_| Trace::stated(CauseKind::Drift(name)))
            }
            _ => None,
        }
    }

    /// The plan does not have what a data source gave last time, so all of its arguments are suspects.
    fn data_arguments(&self, asked: Asked<'_, 'e>, address: &ResourceInstance) -> Trace<'e> {
        let declared = self.walk.run.program.declared(&address.path()).filter(|_| !asked.was.is_same());
        let Some((declared, context)) = declared.zip(self.instance(address)) else { return Trace::default() };
        let question = (address_of(declared.block), address.key.to_string());
        let known = asked.context.traces.borrow().get(&question).cloned();
        let trace = known.unwrap_or_else(|| self.anything_in(&declared.bound.body, None, &context));
        asked.context.traces.borrow_mut().insert(question, trace.clone());
        trace
    }

    /// What `replace_triggered_by`, or the wait of a data source, sees.
    pub fn triggers(&self, address: &ResourceInstance, is_read: bool) -> Trace<'e> {
        let program = &self.walk.run.program;
        let Some((declared, context)) = program.declared(&address.path()).zip(self.instance(address)) else {
            return Trace::default();
        };
        if !is_read {
            let name = "replace_triggered_by";
            let follow =
                |expr| self.named(name, &name.into(), Asked { expr, context: &context, path: &[], was: &Was::Unknown });
            return Trace::all(declared.block.lifecycle.replace_triggered_by.iter().map(follow)).only_certain();
        }
        let blocks = declared.bound.reads_after.iter().filter_map(|node| program.graph.resource_at(*node));
        Trace::all(blocks.flat_map(|block| {
            let modules = match block.module == address.module.path() {
                true => vec![address.module.clone()],
                false => self.walk.frames(&block.module).iter().map(|frame| frame.address.clone()).collect(),
            };
            let whole =
                |module| ResourceInstance { module, resource: block.resource.clone(), key: InstanceKey::Single };
            modules.into_iter().map(move |module| self.reading(whole(module), Aspect::Whole))
        }))
    }
}
