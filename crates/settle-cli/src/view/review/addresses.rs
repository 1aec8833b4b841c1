//! Many addresses in few words.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{InstanceKey, Mode, ModulePath, ResourceInstance, ResourcePath, is_stack_step};
use settle_engine::Change;
use settle_value::Str;

use super::phrases::plain;

/// The changes of each block, in order.
pub fn by_block<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Vec<&'a Change>> {
    let mut blocks: BTreeMap<ResourcePath, Vec<&Change>> = BTreeMap::new();
    for change in changes {
        blocks.entry(change.address.instance.path()).or_default().push(change);
    }
    blocks.into_values().collect()
}

/// For changes of one type in one module, as in `module.a["x", "y"].aws_subnet.b[0..2] (6)`.
pub fn of_changes(changes: &[&Change], most: usize) -> String {
    match changes {
        [only] => plain(&only.address.to_string()),
        _ => folded(&changes.iter().map(|change| &change.address.instance).collect::<Vec<_>>(), most),
    }
}

/// `most` is how many keys, ranges or names one list may have.
pub fn folded(instances: &[&ResourceInstance], most: usize) -> String {
    let Some(first) = instances.first() else { return String::new() };
    let mut text = String::new();
    for (depth, (call, _)) in first.module.0.iter().enumerate() {
        let of_call = instances.iter().filter_map(|instance| Some(&instance.module.0.get(depth)?.1));
        text += &match is_stack_step(call) {
            true => call.to_string(),
            false => format!("module.{call}{}.", keys(of_call.collect(), most)),
        };
    }
    let names: BTreeSet<&Str> = instances.iter().map(|instance| &instance.resource.name).collect();
    if names.len() == 1 {
        text += &format!("{}{}", first.resource, keys(instances.iter().map(|instance| &instance.key).collect(), most));
    } else {
        let mode = if first.resource.mode == Mode::Data { "data." } else { "" };
        let names = first_of(names.iter().map(|name| (name.to_string(), 1)).collect(), most);
        text += &format!("{mode}{}.{{{names}}}", first.resource.type_name);
    }
    plain(&match instances.len() {
        1 => text,
        count if names.len() > 1 || is_product(instances) => format!("{text} ({count})"),
        count => format!("{text} ({count} of these)"),
    })
}

/// Whether the instances of a block have every combination of their keys, as their folded address suggests.
pub fn is_product(instances: &[&ResourceInstance]) -> bool {
    let mut steps: Vec<BTreeSet<&InstanceKey>> = Vec::new();
    for instance in instances {
        steps.resize_with(instance.module.0.len() + 1, BTreeSet::new);
        let keys = instance.module.0.iter().map(|(_, key)| key).chain([&instance.key]);
        steps.iter_mut().zip(keys).for_each(|(step, key)| step.extend([key]));
    }
    steps.iter().map(BTreeSet::len).fold(1, usize::saturating_mul) <= instances.len()
}

/// For instances of one type, as in `aws_subnet.{a, b} (60) in module.east, module.west, +1`.
pub fn across_modules(instances: &[&ResourceInstance], most: usize) -> String {
    let modules: BTreeSet<_> = instances.iter().map(|instance| instance.module.path()).collect();
    let Some(first) = instances.first().filter(|_| modules.len() > 1) else { return folded(instances, most) };
    let names: BTreeSet<&Str> = instances.iter().map(|instance| &instance.resource.name).collect();
    let (open, close) = if names.len() > 1 { ("{", "}") } else { ("", "") };
    let names = first_of(names.into_iter().map(|name| (name.to_string(), 1)).collect(), most);
    let place = |module: ModulePath| (if module.is_root() { "the root".to_owned() } else { module.to_string() }, 1);
    let modules = first_of(modules.into_iter().map(place).collect(), most.div_ceil(2));
    plain(&format!("{}.{open}{names}{close} ({}) in {modules}", first.resource.type_name, instances.len()))
}

fn keys(keys: BTreeSet<&InstanceKey>, most: usize) -> String {
    let (mut runs, mut names) = (Vec::<(u64, u64)>::new(), Vec::<(String, usize)>::new());
    for key in keys {
        match (key, runs.last_mut()) {
            (InstanceKey::Single, _) => {}
            (InstanceKey::Index(index), Some((_, last))) if *last + 1 == *index => *last = *index,
            (InstanceKey::Index(index), _) => runs.push((*index, *index)),
            (InstanceKey::Key(name), _) => names.push((settle_value::quote(name), 1)),
        }
    }
    let run = |(first, last): (u64, u64)| {
        (if first == last { first.to_string() } else { format!("{first}..{last}") }, (last - first) as usize + 1)
    };
    let all: Vec<_> = runs.into_iter().map(run).chain(names).collect();
    if all.is_empty() { String::new() } else { format!("[{}]", first_of(all, most)) }
}

/// Each item comes with how many it stands for.
fn first_of(items: Vec<(String, usize)>, most: usize) -> String {
    let shown = if items.len() > most.saturating_add(1) { most } else { items.len() };
    let rest: usize = items[shown..].iter().map(|(_, count)| count).sum();
    let listed = items.into_iter().take(shown).map(|(text, _)| text);
    listed.chain((rest > 0).then(|| format!("+{rest}"))).collect::<Vec<_>>().join(", ")
}
