//! Why an object is created or goes: the outermost block whose instances are no longer those of the state.

use std::collections::{BTreeSet, HashMap};

use settle_address::{InstanceKey, Mode, ModuleInstance, Resource, ResourceInstance};
use settle_config::Repetition;
use settle_syntax::Span;
use settle_value::{Str, Value};

use super::leads::{Lead, Origin, Trace};
use super::model::CauseKind;
use super::question::{Pick, Was};
use super::trace::{Asked, Tracer};
use crate::plan::leftovers::removal;
use crate::{Action, Change, Goal, Plan};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Declaration {
    Call(Str),
    Resource(Resource),
}

/// The keys under which the state has objects, for each block and call in each module instance.
pub(super) struct Census(HashMap<(ModuleInstance, Declaration), BTreeSet<InstanceKey>>);

/// The calls that lead to an instance, and then its own block.
fn levels(address: &ResourceInstance) -> impl Iterator<Item = ((ModuleInstance, Declaration), &InstanceKey)> {
    let calls = address.module.0.iter().enumerate();
    let calls =
        calls.map(|(depth, (call, key))| ((address.module.ancestor(depth), Declaration::Call(call.clone())), key));
    calls.chain([((address.module.clone(), Declaration::Resource(address.resource.clone())), &address.key)])
}

impl Census {
    pub fn of(plan: &Plan) -> Self {
        let imported = plan.changes.iter().filter(|change| change.importing.is_some()).map(|change| &change.address);
        let imported: BTreeSet<_> = imported.collect();
        let stored = plan.prior.objects.keys().chain(plan.drift.iter().map(|drift| &drift.address));
        let mut keys: HashMap<_, BTreeSet<InstanceKey>> = HashMap::new();
        for address in stored.filter(|it| it.instance.resource.mode == Mode::Managed && !imported.contains(it)) {
            for (block, key) in levels(&address.instance) {
                keys.entry(block).or_default().insert(key.clone());
            }
        }
        Self(keys)
    }
}

impl<'e> Tracer<'e> {
    fn declaration(&self, (module, name): &(ModuleInstance, Declaration)) -> Option<(&'e Span, &'e Repetition)> {
        let module = self.walk.run.program.config.modules.get(&module.path())?;
        match name {
            Declaration::Call(name) => module.calls.get(name).map(|call| (&call.header, &call.repetition)),
            Declaration::Resource(name) => module.resources.get(name).map(|block| (&block.header, &block.repetition)),
        }
    }

    pub fn why_created(&self, change: &Change, census: &Census) -> Trace<'e> {
        let address = &change.address.instance;
        if self.drift_of(address).is_some_and(|drift| drift.action == Action::Delete) {
            return Trace::stated(CauseKind::DeletedOutside);
        }
        let level = levels(address).find(|(block, key)| census.0.get(block).is_none_or(|keys| !keys.contains(key)));
        let level = level.filter(|_| !census.0.is_empty());
        let Some(((header, repetition), (block, key))) = level.and_then(|it| Some((self.declaration(&it.0)?, it)))
        else {
            return Trace::stated(CauseKind::EmptyState);
        };
        if let Some(keys) = census.0.get(&block) {
            // Objects that have moved up by themselves hide how many there were.
            let is_in_gap = matches!(key, InstanceKey::Index(_)) && keys.last().is_some_and(|last| key < last);
            if is_in_gap && self.has_moved_within_block(address, keys) {
                let former = (0..keys.len() as u64).map(InstanceKey::Index).collect();
                return self.repetition(&block.0, header, repetition, &former, key);
            }
            return self.repetition(&block.0, header, repetition, keys, key);
        }
        let kind = match &block.1 {
            Declaration::Call(name) => CauseKind::NewModule(block.0.path().child(name)),
            Declaration::Resource(_) => CauseKind::NewBlocks,
        };
        let origin = Origin::Block { header, finding: "is new".to_owned() };
        let new = Lead { is_in_root: block.0.is_root(), ..Lead::new(kind, origin) };
        let is_computed = repetition.expression().is_some_and(|expr| !settle_lang::references(expr).is_empty());
        let switched_on = is_computed.then(|| self.repetition(&block.0, header, repetition, &BTreeSet::new(), key));
        Trace::either(switched_on.into_iter().chain([Trace::of(new.clone())]), || new)
    }

    fn has_moved_within_block(&self, address: &ResourceInstance, keys: &BTreeSet<InstanceKey>) -> bool {
        let last = keys.last().map(|key| ResourceInstance { key: key.clone(), ..address.clone() });
        let previous = last.and_then(|last| self.plan.changes[self.plan.position_of(&last)?].previous_address.as_ref());
        previous.is_some_and(|previous| previous.path() == address.path())
    }

    pub fn why_gone(&self, change: &Change, census: &Census) -> Trace<'e> {
        let address = &change.address.instance;
        if change.address.deposed.is_some() {
            return Trace::stated(CauseKind::Deposed);
        }
        if self.plan.options.goal == Goal::Destroy {
            return Trace::stated(CauseKind::Destroy);
        }
        if let Some((_, removed)) = removal(&self.walk.run.program.config, &address.path()) {
            let origin = Origin::Block { header: &removed.header, finding: format!("names {}", removed.from) };
            return Trace::certainly(Lead::new(CauseKind::Removal, origin));
        }
        for (block, key) in levels(address) {
            let (module, keys) = (&block.0, census.0.get(&block));
            match (self.declaration(&block), &block.1) {
                (None, Declaration::Call(name)) => {
                    return Trace::stated(CauseKind::RemovedModule(module.path().child(name)));
                }
                (None, Declaration::Resource(_)) => break,
                (_, Declaration::Call(name)) if self.walk.frame(&module.child(name, key.clone())).is_some() => {}
                (Some((header, repetition)), _) => {
                    return self.repetition(module, header, repetition, keys.unwrap_or(&BTreeSet::new()), key);
                }
            }
        }
        Trace::stated(CauseKind::RemovedBlocks(address.module.path()))
    }

    /// Why `key` has come or gone, given the keys that there were.
    fn repetition(
        &self,
        module: &ModuleInstance,
        header: &'e Span,
        repetition: &'e Repetition,
        keys: &BTreeSet<InstanceKey>,
        key: &InstanceKey,
    ) -> Trace<'e> {
        let at_block = |finding: &str| {
            Trace::of(Lead::new(CauseKind::Edit, Origin::Block { header, finding: finding.to_owned() }))
        };
        let fits = |key: &InstanceKey| {
            matches!(
                (repetition, key),
                (Repetition::Count(_), InstanceKey::Index(_))
                    | (Repetition::ForEach(_), InstanceKey::Key(_))
                    | (Repetition::Single | Repetition::Enabled(_), InstanceKey::Single)
            )
        };
        if !keys.first().into_iter().chain(keys.last()).all(fits) {
            return at_block("has another kind of keys");
        }
        let (path, was) = match (repetition, key.to_value()) {
            (Repetition::Count(_), _) => (None, Was::Value(Value::number(old_count(keys)))),
            (_, name) => (name.map(Pick::Has), Was::flag(keys.contains(key))),
        };
        let trace = self.of_repetition(module, repetition, path.as_slice(), &was);
        if trace.is_empty() { at_block("has an instance that the state lacks") } else { trace }
    }

    fn of_repetition(
        &self,
        module: &ModuleInstance,
        repetition: &'e Repetition,
        path: &[Pick],
        was: &Was,
    ) -> Trace<'e> {
        let name = match repetition {
            Repetition::Count(_) => "count",
            Repetition::ForEach(_) => "for_each",
            _ => "enabled",
        };
        let Some((expr, context)) = repetition.expression().zip(self.module(module)) else { return Trace::default() };
        self.named(name, &name.into(), Asked { expr, context: &context, path, was })
    }

    /// What the blocks that keep their keys show to be unedited.
    pub fn vouched_by_keys(&self, census: &Census) -> Trace<'e> {
        Trace::all(census.0.iter().filter_map(|(block, keys)| {
            let (_, repetition) = self.declaration(block)?;
            let context = self.module(&block.0)?;
            let now = context.value(repetition.expression()?);
            let has = |key: &InstanceKey| key.to_value().and_then(|key| context.at(&now, &[Pick::Has(key)]).as_bool());
            let (path, is_same) = match repetition {
                Repetition::ForEach(_) => (
                    Some(Pick::Size),
                    now.length() == Some(keys.len()) && keys.iter().all(|key| has(key) == Some(true)),
                ),
                _ => (None, now == Value::number(old_count(keys)) || now.as_bool() == Some(true)),
            };
            is_same.then(|| self.of_repetition(&block.0, repetition, path.as_slice(), &Was::Same))
        }))
    }
}

fn old_count(keys: &BTreeSet<InstanceKey>) -> usize {
    if let Some(InstanceKey::Index(last)) = keys.last() { *last as usize + 1 } else { 0 }
}
