//! `moved` blocks, and the moves that adding or removing `count` implies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use settle_address::{InstanceKey, Mode, ModuleInstance, ModulePath, Resource, ResourceInstance, Target};
use settle_config::{Config, Moved, Repetition};
use settle_state::{ObjectAddress, State};
use settle_syntax::{Diagnostic, Diagnostics};

use super::selection::Selection;
use crate::walk::Wanted;
use crate::{Fallible, Run};

pub(super) struct Moves {
    /// Each with the module that holds it.
    statements: Vec<(ModulePath, Moved)>,
    /// Where the state had each instance that has moved.
    origins: BTreeMap<ResourceInstance, ResourceInstance>,
}

impl Moves {
    /// Moves the objects of `state`. One whose place is taken stays, with a warning.
    pub fn apply(run: &Run, state: &mut State) -> Moves {
        let config = &run.program.config;
        let mut statements: Vec<(ModulePath, Moved)> = config
            .modules
            .iter()
            .flat_map(|(path, module)| module.moved.iter().map(|it| (path.clone(), it.clone())))
            .collect();
        // What names less goes first, so that a move of the whole does not carry it off.
        statements.sort_by_key(|(module, moved)| std::cmp::Reverse(specificity(module, moved)));
        let mut moves = Moves { statements, origins: BTreeMap::new() };
        let managed =
            state.objects.keys().map(|address| &address.instance).filter(|it| it.resource.mode == Mode::Managed);
        let mut occupied: BTreeSet<ResourceInstance> = managed.cloned().collect();
        // A doubt has no object to follow, and left behind it would block nothing.
        let unborn: Vec<_> = state.notes.doubts.keys().filter(|it| !occupied.contains(it)).cloned().collect();
        for from in &unborn {
            if let Some(to) = moves.destination(config, from).filter(|to| !state.notes.doubts.contains_key(to)) {
                state.notes.rename(from, &to);
            }
        }
        let mut waiting: Vec<_> =
            occupied.iter().filter_map(|from| Some((from.clone(), moves.destination(config, from)?))).collect();
        // A move may free the place that another needs.
        while let Some(before) = Some(waiting.len()).filter(|count| *count > 0) {
            waiting.retain(|(from, to)| {
                let is_free = occupied.insert(to.clone());
                if is_free {
                    occupied.remove(from);
                    moves.origins.insert(to.clone(), from.clone());
                }
                !is_free
            });
            if waiting.len() == before {
                break;
            }
        }
        for (from, to) in waiting {
            run.runtime.report(
                Diagnostic::warning(format!("{from} cannot move to {to}, where the state already has an object"))
                    .help("it stays, and is destroyed unless the configuration wants it; see `settle state mv` and `state rm`"),
            );
        }
        moves.relocate(state);
        moves
    }

    /// Those that are only tried out, by their destinations.
    pub fn of(origins: BTreeMap<ResourceInstance, ResourceInstance>) -> Moves {
        Moves { statements: Vec::new(), origins }
    }

    pub fn relocate(&self, state: &mut State) {
        let destinations: BTreeMap<&ResourceInstance, &ResourceInstance> =
            self.origins.iter().map(|(to, from)| (from, to)).collect();
        if destinations.is_empty() {
            return;
        }
        destinations.iter().for_each(|(from, to)| state.notes.rename(from, to));
        let renamed: BTreeSet<_> =
            destinations.iter().map(|(from, to)| (from.path(), to.path())).filter(|(a, b)| a != b).collect();
        let moved = std::mem::take(&mut state.objects).into_iter().map(|(address, mut object)| {
            // What depended on the old address is still deleted before the object at the new one.
            let follows = renamed
                .iter()
                .filter(|(from, to)| object.dependencies.contains(from) && !object.dependencies.contains(to));
            let added: Vec<_> = follows.map(|(_, to)| to.clone()).collect();
            if !added.is_empty() {
                Arc::make_mut(&mut object).dependencies = object.dependencies.followed_by(added);
            }
            let instance = destinations.get(&address.instance).map_or(address.instance, |to| (*to).clone());
            (ObjectAddress { instance, deposed: address.deposed }, object)
        });
        state.objects = moved.collect();
    }

    /// The end of the chain of moves that begins at `from`.
    fn destination(&self, config: &Config, from: &ResourceInstance) -> Option<ResourceInstance> {
        let mut unused: Vec<&(ModulePath, Moved)> = self.statements.iter().collect();
        let mut address = from.clone();
        while let Some((position, next)) = unused
            .iter()
            .enumerate()
            .find_map(|(position, (module, moved))| Some((position, step(module, moved, &address)?)))
        {
            unused.remove(position);
            address = next;
        }
        Some(if address == *from { self.with_implied_keys(config, address) } else { address }).filter(|to| to != from)
    }

    /// A block that gains `count` keeps its object as the first, and one that loses it keeps the first.
    fn with_implied_keys(&self, config: &Config, mut address: ResourceInstance) -> ResourceInstance {
        let block = address.path();
        // A `moved` block that names the resource or the call at either end says all there is to say.
        let ends = || self.statements.iter().flat_map(|(module, moved)| [(module, &moved.from), (module, &moved.to)]);
        let is_named = |path: &ModulePath, resource: Option<&Resource>| {
            ends().any(|(holder, end)| {
                let (relative, named) = match end {
                    Target::Module(module) => (module, None),
                    Target::Resource(instance) => (&instance.module, Some(&instance.resource)),
                };
                named == resource && holder.0.iter().chain(relative.0.iter().map(|(call, _)| call)).eq(path.0.iter())
            })
        };
        if let Some(declared) = config.resource(&block).filter(|_| !is_named(&block.module, Some(&block.resource))) {
            address.key = implied_key(&declared.repetition, &address.key);
        }
        let mut path = ModulePath::default();
        let steps = address.module.0.iter().map(|(call, key)| {
            path = path.child(call);
            (
                call.clone(),
                config
                    .call(&path)
                    .filter(|_| !is_named(&path, None))
                    .map_or(key.clone(), |block| implied_key(&block.repetition, key)),
            )
        });
        ResourceInstance { module: ModuleInstance(steps.collect()), ..address }
    }

    pub fn origin(&self, instance: &ResourceInstance) -> Option<&ResourceInstance> {
        self.origins.get(instance)
    }

    /// A partial plan may not leave a move half done.
    pub fn outside(&self, selection: &Selection<'_>) -> Diagnostics {
        let left_out = self.origins.iter().filter(|(to, from)| !selection.covers(to, &[]) || selection.excludes(from));
        let error = |(to, from)| {
            Diagnostic::error(format!("{from} moves to {to}, which this plan leaves out"))
                .help(format!("add -target='{to}', or apply the move before you exclude it"))
        };
        left_out.map(error).collect()
    }

    /// The addresses that objects have moved away from.
    pub fn sources(&self) -> impl Iterator<Item = &ResourceInstance> {
        self.origins.values()
    }

    /// An address that the configuration still asks for cannot have been moved away from.
    pub fn check_sources_are_gone(&self, instances: &[Wanted<'_>]) -> Fallible<()> {
        for (module, moved) in &self.statements {
            let is_source = |wanted: &&Wanted<'_>| {
                step(module, moved, &wanted.address).is_some() && !is_within_destination(module, moved, &wanted.address)
            };
            if let Some(wanted) = instances.iter().find(is_source) {
                return Err(Diagnostic::error(format!(
                    "this moves {} away, but the configuration still declares it",
                    wanted.address
                ))
                .at(&moved.header)
                .label(&wanted.declared.block.header, "declared here")
                .help("remove the `moved` block or the declaration")
                .into());
            }
        }
        Ok(())
    }
}

fn implied_key(repetition: &Repetition, key: &InstanceKey) -> InstanceKey {
    match (repetition, key) {
        (Repetition::Count(_), InstanceKey::Single) => InstanceKey::Index(0),
        (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(0)) => InstanceKey::Single,
        _ => key.clone(),
    }
}

fn specificity(module: &ModulePath, moved: &Moved) -> (bool, usize, bool) {
    match &moved.from {
        Target::Resource(from) => (true, module.0.len() + from.module.0.len(), from.key != InstanceKey::Single),
        Target::Module(from) => {
            (false, module.0.len() + from.0.len(), from.0.last().is_some_and(|it| it.1 != InstanceKey::Single))
        }
    }
}

/// A module can move into a child of itself, and what is there already stays.
fn is_within_destination(module: &ModulePath, moved: &Moved, address: &ResourceInstance) -> bool {
    let relative = address.module.0.get(module.0.len()..).unwrap_or_default();
    matches!(&moved.to, Target::Module(to) if relative.starts_with(&to.0))
}

/// Where one statement sends an address. Without a key at either end it moves all instances, and each keeps its key.
fn step(module: &ModulePath, moved: &Moved, address: &ResourceInstance) -> Option<ResourceInstance> {
    let (base, relative) = address.module.0.split_at_checked(module.0.len())?;
    if !base.iter().map(|(call, _)| call).eq(module.0.iter()) || is_within_destination(module, moved, address) {
        return None;
    }
    let new_key = |from: &InstanceKey, to: &InstanceKey, actual: &InstanceKey| match (from, to) {
        (InstanceKey::Single, InstanceKey::Single) => Some(actual.clone()),
        _ => (from == actual).then(|| to.clone()),
    };
    match (&moved.from, &moved.to) {
        (Target::Resource(from), Target::Resource(to))
            if from.resource == address.resource && *from.module.0 == *relative =>
        {
            let module = ModuleInstance(base.iter().chain(&*to.module.0).cloned().collect());
            Some(ResourceInstance {
                module,
                resource: to.resource.clone(),
                key: new_key(&from.key, &to.key, &address.key)?,
            })
        }
        (Target::Module(from), Target::Module(to)) => {
            let ((from_last, from_parents), (to_last, to_parents)) = (from.0.split_last()?, to.0.split_last()?);
            let (actual, inner) =
                relative.strip_prefix(from_parents)?.split_first().filter(|(actual, _)| actual.0 == from_last.0)?;
            let last = (to_last.0.clone(), new_key(&from_last.1, &to_last.1, &actual.1)?);
            let module = ModuleInstance(base.iter().chain(to_parents).chain([&last]).chain(inner).cloned().collect());
            Some(ResourceInstance { module, ..address.clone() })
        }
        _ => None,
    }
}
