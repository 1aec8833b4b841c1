//! The addresses that someone may have meant by one that matches nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use settle_address::{InstanceKey, Mode, ModulePath, ResourceInstance, ResourcePath, Target};
use settle_config::{Config, Repetition};
use settle_syntax::did_you_mean;

/// How the names of two addresses differ, the likelier slip first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Names {
    Equal,
    Misspelt,
    /// The same block or call in another module, or a data source for a resource.
    Misplaced,
}

/// The likeliest, in order. With `is_exact` they are managed instances, and otherwise as coarse as `given` is.
pub(super) fn near(config: &Config, known: &BTreeSet<ResourceInstance>, given: &Target, is_exact: bool) -> Vec<Target> {
    let expanded: HashSet<ResourcePath> = known.iter().map(ResourceInstance::path).collect();
    let instance_of = |path: &ModulePath| match given {
        Target::Resource(given) if given.module.path() == *path => Some(given.module.clone()),
        // Without its module's key, the address of a resource would match nothing either.
        Target::Resource(_) if needs_keys(config, path) => None,
        _ => Some(path.keyless()),
    };
    let declared = config.modules.iter().flat_map(|(path, module)| {
        let instance = instance_of(path);
        let block =
            move |resource| Some(ResourceInstance { module: instance.clone()?, resource, key: InstanceKey::Single });
        module.resources.keys().cloned().filter_map(block)
    });
    let unexpanded: Vec<ResourceInstance> = declared.filter(|block| !expanded.contains(&block.path())).collect();
    let instances = known.iter().chain(&unexpanded).filter(|it| !is_exact || it.resource.mode == Mode::Managed);
    let is_keyed = is_exact || given.keys().last() != Some(&InstanceKey::Single);
    let candidates: BTreeSet<Target> = instances.flat_map(|instance| like(given, instance, is_keyed)).collect();

    let mut ranked: BTreeMap<(Names, usize), Vec<Target>> = BTreeMap::new();
    for candidate in candidates.into_iter().filter(|candidate| candidate != given) {
        if let Some(names) = compare_names(given, &candidate) {
            ranked.entry((names, key_distance(given, &candidate))).or_default().push(candidate);
        }
    }
    ranked.into_values().next().unwrap_or_default()
}

fn needs_keys(config: &Config, module: &ModulePath) -> bool {
    let modules = std::iter::successors(Some(module.clone()), |module| module.parent().map(|(parent, _)| parent));
    let mut calls = modules.filter_map(|module| config.call(&module));
    calls.any(|call| matches!(call.repetition, Repetition::Count(_) | Repetition::ForEach(_)))
}

/// The addresses of the same kind as `given` that contain an instance.
fn like(given: &Target, instance: &ResourceInstance, is_keyed: bool) -> Vec<Target> {
    let last_key = |key: &InstanceKey| if is_keyed { key.clone() } else { InstanceKey::Single };
    match given {
        Target::Resource(_) => {
            vec![Target::Resource(ResourceInstance { key: last_key(&instance.key), ..instance.clone() })]
        }
        Target::Module(_) => (instance.module.0.iter().enumerate())
            .map(|(depth, (call, key))| Target::Module(instance.module.ancestor(depth).child(call, last_key(key))))
            .collect(),
    }
}

fn compare_names(given: &Target, candidate: &Target) -> Option<Names> {
    let mode = |target: &Target| if let Target::Resource(it) = target { Some(it.resource.mode) } else { None };
    let (ours, theirs) = (names(given), names(candidate));
    if ours.len() == theirs.len() && mode(given) == mode(candidate) {
        let mut differing = ours.iter().zip(&theirs).filter(|(a, b)| a != b).peekable();
        if differing.peek().is_none() {
            return Some(Names::Equal);
        }
        if differing.all(|(a, b)| is_similar(a, b)) {
            return Some(Names::Misspelt);
        }
    }
    let own = if mode(given).is_some() { 2 } else { 1 };
    ours.iter().rev().take(own).eq(theirs.iter().rev().take(own)).then_some(Names::Misplaced)
}

/// The calls on the way, and then the resource's type and name.
fn names(target: &Target) -> Vec<&str> {
    let mut names: Vec<&str> = target.module().0.iter().map(|(call, _)| &**call).collect();
    if let Target::Resource(instance) = target {
        names.extend([&*instance.resource.type_name, &*instance.resource.name]);
    }
    names
}

/// Keys are compared from the end. One that was left out speaks against no candidate.
fn key_distance(given: &Target, candidate: &Target) -> usize {
    let text = |key: &InstanceKey| match key {
        InstanceKey::Single => None,
        InstanceKey::Index(index) => Some(index.to_string()),
        InstanceKey::Key(key) => Some(key.to_string()),
    };
    let [ours, theirs] = [given, candidate].map(|target| target.keys().map(text).collect::<Vec<_>>());
    let distance = |pair: (Option<String>, Option<String>)| match pair {
        (None, _) => 0,
        (Some(a), Some(b)) if a == b => 0,
        (Some(a), Some(b)) if is_similar(&a, &b) => 1,
        _ => 2,
    };
    ours.into_iter().rev().zip(theirs.into_iter().rev()).map(distance).sum()
}

/// Any two very short names are one slip apart, so they do not count.
fn is_similar(given: &str, candidate: &str) -> bool {
    given.len().max(candidate.len()) > 2 && did_you_mean(given, [candidate]).is_some()
}
