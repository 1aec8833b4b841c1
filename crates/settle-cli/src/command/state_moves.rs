//! What `settle state mv` moves where.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use settle_address::{InstanceKey, ModuleInstance, ResourceInstance, ResourcePath, Target};
use settle_state::{ObjectAddress, State};
use settle_syntax::Diagnostic;

pub type Moves = BTreeMap<ResourceInstance, ResourceInstance>;

/// The new address of each of the instances, which all lie within `source`.
pub fn resolve(
    state: &State,
    instances: BTreeSet<ResourceInstance>,
    source: &Target,
    destination: &Target,
) -> Result<Moves, Diagnostic> {
    let taken: BTreeSet<_> = state.objects.keys().map(|address| &address.instance).collect();
    let one_move = |from: ResourceInstance| {
        let to = new_address(&from, source, destination)
            .map_err(|help| Diagnostic::error(format!("`{source}` cannot be moved to `{destination}`")).help(help))?;
        if taken.contains(&to) {
            let error = Diagnostic::error(format!("the state already has an object at `{to}`"));
            return Err(error.help("move or remove that one first"));
        }
        Ok((from, to))
    };
    instances.into_iter().map(one_move).collect()
}

fn new_address(
    instance: &ResourceInstance,
    source: &Target,
    destination: &Target,
) -> Result<ResourceInstance, &'static str> {
    match (source, destination) {
        (Target::Resource(from), Target::Resource(to)) => {
            if (from.resource.mode, &from.resource.type_name) != (to.resource.mode, &to.resource.type_name) {
                return Err("keep the type; a `moved` block can change it, if the provider allows that");
            }
            Ok(ResourceInstance { key: new_key(&instance.key, &from.key, &to.key)?, ..to.clone() })
        }
        (Target::Module(from), Target::Module(to)) => {
            let mut steps = to.0.to_vec();
            let (outer, inner) = instance.module.0.split_at_checked(from.0.len()).unwrap_or_default();
            if let (Some((_, found)), Some((_, written)), Some((_, wanted))) =
                (outer.last(), from.0.last(), steps.last_mut())
            {
                *wanted = new_key(found, written, wanted)?;
            }
            steps.extend_from_slice(inner);
            Ok(ResourceInstance { module: ModuleInstance(steps.into()), ..instance.clone() })
        }
        _ => Err("give two addresses of resources, or two of modules"),
    }
}

/// A source without a key stands for all instances, and they keep their keys.
fn new_key(found: &InstanceKey, written: &InstanceKey, wanted: &InstanceKey) -> Result<InstanceKey, &'static str> {
    match wanted {
        _ if found == written => Ok(wanted.clone()),
        InstanceKey::Single => Ok(found.clone()),
        _ => Err("the source has several instances: name one of them, or leave out the key of the destination"),
    }
}

pub fn carry_out(state: &mut State, moves: &Moves) {
    let rename = |address: ObjectAddress| match moves.get(&address.instance) {
        Some(to) => ObjectAddress { instance: to.clone(), ..address },
        None => address,
    };
    state.objects =
        std::mem::take(&mut state.objects).into_iter().map(|(address, object)| (rename(address), object)).collect();
    moves.iter().for_each(|(from, to)| state.notes.rename(from, to));
    follow_dependencies(state, moves);
}

/// Adds the moved objects of `from` to another state, under their new addresses and with what is noted of them.
pub fn copy_over(from: &State, to: &mut State, moves: &Moves) {
    fn renamed<T: Clone>(
        notes: &BTreeMap<ResourceInstance, T>,
        moves: &Moves,
    ) -> impl Iterator<Item = (ResourceInstance, T)> {
        notes.iter().filter_map(|(instance, note)| Some((moves.get(instance)?.clone(), note.clone())))
    }
    let mut moved = State { objects: from.objects.clone(), ..State::default() };
    moved.objects.retain(|address, _| moves.contains_key(&address.instance));
    carry_out(&mut moved, moves);
    to.objects.extend(moved.objects);
    to.notes.doubts.extend(renamed(&from.notes.doubts, moves));
    to.notes.differences.extend(renamed(&from.notes.differences, moves));
    to.notes.created.extend(renamed(&from.notes.created, moves));
}

/// Stored dependencies order a destroy, so they must name the blocks that now have the objects.
fn follow_dependencies(state: &mut State, moves: &Moves) {
    let new_blocks: BTreeMap<ResourcePath, ResourcePath> =
        moves.iter().map(|(from, to)| (from.path(), to.path())).collect();
    let occupied: BTreeSet<ResourcePath> = state.objects.keys().map(|address| address.instance.path()).collect();
    for (address, object) in &mut state.objects {
        if object.dependencies.iter().any(|block| new_blocks.contains_key(block)) {
            let kept =
                object.dependencies.iter().filter(|block| !new_blocks.contains_key(block) || occupied.contains(block));
            let added = object.dependencies.iter().filter_map(|block| new_blocks.get(block));
            let all: BTreeSet<_> =
                kept.chain(added).filter(|block| **block != address.instance.path()).cloned().collect();
            Arc::make_mut(object).dependencies = all.into_iter().collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_keeps_what_the_source_does_not_name() {
        let cases = [
            ("a.x[1]", "a.x", "module.m.a.y", Some("module.m.a.y[1]")),
            ("a.x", "a.x", "a.x[0]", Some("a.x[0]")),
            ("a.x[0]", "a.x[0]", "a.y", Some("a.y")),
            ("module.m[0].module.n.a.x", "module.m", "module.o.module.p", Some("module.o.module.p[0].module.n.a.x")),
            ("module.m.a.x[2]", "module.m", "module.m[\"k\"]", Some("module.m[\"k\"].a.x[2]")),
            ("a.x[1]", "a.x", "a.y[0]", None),
            ("a.x", "a.x", "b.x", None),
            ("a.x", "a.x", "module.m", None),
        ];
        for (instance, source, destination, expected) in cases {
            let moved =
                new_address(&instance.parse().unwrap(), &source.parse().unwrap(), &destination.parse().unwrap());
            assert_eq!(
                moved.ok().map(|it| it.to_string()).as_deref(),
                expected,
                "{instance}: {source} to {destination}"
            );
        }
    }
}
