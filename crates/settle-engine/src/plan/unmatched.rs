//! Finds the addresses and globs of `-target`, `-exclude` and `-replace` that match nothing.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use settle_address::{Glob, InstanceKey, ResourceInstance, Selector, Target};
use settle_config::{Config, Repetition};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};

use super::globs::{Census, declared, expansion_node};
use super::near::near;
use crate::graph::{Graph, Node, NodeId};
use crate::walk::Walk;
use crate::{Goal, PlanOptions};

/// A file of addresses may be long, and each report costs a search.
const MOST_REPORTED: usize = 20;
const MOST_SUGGESTED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flag {
    Exclude,
    Replace,
    Target,
}

/// The addresses that match nothing in the state, as it is before a refresh. The configuration may still have them.
#[derive(Default)]
pub(super) struct Unstored {
    /// Each with the plain addresses that it stands for.
    addresses: BTreeMap<(Flag, Selector), Vec<Target>>,
    /// Empty unless there are such addresses.
    stored: Vec<ResourceInstance>,
    is_destroy: bool,
}

/// What the configuration says to an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding {
    Present,
    /// It has a key of a block that is deferred, or that the plan leaves out.
    Undecided,
    /// It names a whole block or call, which has no instances.
    Empty,
    WrongKey,
    Undeclared,
}

impl Unstored {
    pub fn find(options: &PlanOptions, state: &State) -> Self {
        let instances = || state.objects.keys().map(|address| &address.instance);
        let mut unseen: HashSet<&Target> =
            options.targets.iter().chain(&options.excludes).filter_map(Selector::address).collect();
        let mut unseen_instances: HashSet<&ResourceInstance> = options.replace.iter().collect();
        for instance in instances() {
            if unseen.is_empty() && unseen_instances.is_empty() {
                break;
            }
            unseen_instances.remove(instance);
            for target in Target::all_containing(instance) {
                unseen.remove(&target);
            }
        }
        let mut addresses: BTreeSet<(Flag, Selector)> =
            unseen_instances.into_iter().map(|it| (Flag::Replace, it.clone().into())).collect();
        let is_unseen = |selector: &&Selector| match selector {
            Selector::Address(target) => unseen.contains(target),
            Selector::Glob(glob) => !instances().any(|instance| glob.contains(instance)),
        };
        for (flag, given) in [(Flag::Target, &options.targets), (Flag::Exclude, &options.excludes)] {
            addresses.extend(given.iter().filter(is_unseen).map(|it| (flag, it.clone())));
        }
        let stored = if addresses.is_empty() { Vec::new() } else { instances().cloned().collect() };
        let addresses = addresses.into_iter().map(|it| (it.clone(), options.addresses(&it.1).to_vec())).collect();
        Self { addresses, stored, is_destroy: options.goal == Goal::Destroy }
    }

    /// The nodes that tell whether the configuration has the keys of these addresses.
    pub fn expansions(&self, graph: &Graph) -> Vec<NodeId> {
        let node = |target: &Target| match target {
            Target::Resource(instance) if instance.key != InstanceKey::Single => graph.node_of(instance),
            _ => graph.id(&Node::Expand(target.module().path())),
        };
        let mut nodes = Vec::new();
        for ((_, selector), matches) in self.addresses.iter().filter(|((_, it), _)| it.has_keys()) {
            match selector {
                Selector::Address(target) => nodes.extend(node(target)),
                Selector::Glob(_) => {
                    nodes.extend(matches.iter().filter(|it| !it.has_keys()).filter_map(|it| expansion_node(graph, it)));
                }
            }
        }
        nodes
    }

    /// Reports those that a finished walk has not met either. Objects have just moved away from `moved`.
    pub fn check<'a>(
        &self,
        config: &Config,
        walk: &Walk<'_>,
        moved: impl Iterator<Item = &'a ResourceInstance>,
    ) -> Diagnostics {
        if self.addresses.is_empty() {
            return Diagnostics::default();
        }
        // tofu wants both ends of a move among the targets.
        let moved: HashSet<Target> = moved.flat_map(Target::all_containing).collect();
        let inhabited: HashSet<Target> =
            self.stored.iter().flat_map(Target::all_containing).map(|target| target.keyless()).collect();
        let has_moved = |selector: &Selector| match selector {
            Selector::Address(target) => moved.contains(target),
            Selector::Glob(glob) => moved.iter().any(|it| glob.matches(it)),
        };
        let census = LazyCell::new(|| Census::of(config, walk));
        let mut unmatched: Vec<(bool, Flag, &Selector, Finding)> = Vec::new();
        for ((flag, target), matches) in &self.addresses {
            let (finding, has_objects) = match target {
                _ if *flag == Flag::Target && has_moved(target) => continue,
                Selector::Address(target) => {
                    (look_up(config, walk, target, *flag == Flag::Replace), inhabited.contains(&target.keyless()))
                }
                Selector::Glob(glob) => {
                    let has_objects = inhabited.iter().any(|it| glob.names(it));
                    (look_up_glob(config, &census, glob, matches, has_objects), has_objects)
                }
            };
            let is_fine = match finding {
                Finding::Present => true,
                Finding::Undecided => !(self.is_destroy && has_objects),
                Finding::Empty => *flag == Flag::Exclude,
                // Without any key, an exclusion takes a block out in all module instances. Not so in a destroy.
                Finding::WrongKey => *flag == Flag::Exclude && !target.has_keys() && !(self.is_destroy && has_objects),
                Finding::Undeclared => false,
            };
            let may_cost_objects =
                self.is_destroy && *flag == Flag::Exclude && (has_objects || finding == Finding::Undeclared);
            unmatched.extend((!is_fine).then_some((may_cost_objects, *flag, target, finding)));
        }
        if unmatched.is_empty() {
            return Diagnostics::default();
        }
        unmatched.sort_by_key(|(is_error, ..)| !is_error);
        let known: BTreeSet<ResourceInstance> = walk.addresses().into_iter().chain(self.stored.clone()).collect();
        let report = |(is_error, flag, target, finding): &(bool, Flag, &Selector, Finding)| {
            let near = target.address().map(|target| near(config, &known, target, *flag == Flag::Replace));
            diagnostic(*is_error, *flag, target, *finding, &near.unwrap_or_default())
        };
        let more = unmatched.len().checked_sub(MOST_REPORTED).filter(|more| *more > 0).map(|more| {
            Diagnostic::warning(format!("{more} more addresses match nothing")).help("correct those above first")
        });
        unmatched.iter().take(MOST_REPORTED).map(report).chain(more).collect()
    }
}

/// With `is_exact`, a missing key at the end does not stand for every instance.
fn look_up(config: &Config, walk: &Walk<'_>, target: &Target, is_exact: bool) -> Finding {
    let (module, mut steps) = (target.module(), Vec::new());
    for (depth, (name, key)) in module.0.iter().enumerate() {
        let (caller, instance) = (module.ancestor(depth), module.ancestor(depth + 1));
        let Some(call) = config.call(&instance.path()) else { return Finding::Undeclared };
        let count = walk.frame(&caller).and_then(|frame| frame.call_count(name));
        steps.push((key, &call.repetition, count, walk.frame(&instance).is_some()));
    }
    if let Target::Resource(instance) = target {
        let Some(block) = config.resource(&instance.path()) else { return Finding::Undeclared };
        let count = walk.frame(module).and_then(|frame| frame.resource_count(&instance.resource));
        steps.push((&instance.key, &block.repetition, count, walk.instance(instance).is_some()));
    }
    let (length, mut finding) = (steps.len(), Finding::Present);
    for (position, (key, repetition, count, exists)) in steps.into_iter().enumerate() {
        let means_all = position + 1 == length && *key == InstanceKey::Single && !is_exact;
        match count {
            Some(0) if means_all => return Finding::Empty,
            _ if means_all || exists => {}
            None if suits(key, repetition) && *key == InstanceKey::Single => {}
            None if suits(key, repetition) => finding = Finding::Undecided,
            _ => return Finding::WrongKey,
        }
    }
    finding
}

fn look_up_glob(
    config: &Config,
    census: &Census<'_, '_>,
    glob: &Glob,
    matches: &[Target],
    has_objects: bool,
) -> Finding {
    let mut is_decided = true;
    for target in matches {
        if target.has_keys() {
            return Finding::Present;
        }
        match census.matches(glob, target).map(|instances| instances.is_empty()) {
            Some(false) => return Finding::Present,
            Some(true) => {}
            None => is_decided = false,
        }
    }
    match glob.has_keys() {
        _ if !is_decided => Finding::Undecided,
        false if !matches.is_empty() => Finding::Empty,
        true if has_objects || declared(config).any(|it| glob.names(&it)) => Finding::WrongKey,
        _ => Finding::Undeclared,
    }
}

fn suits(key: &InstanceKey, repetition: &Repetition) -> bool {
    matches!(
        (key, repetition),
        (InstanceKey::Single, Repetition::Single | Repetition::Enabled(_))
            | (InstanceKey::Index(_), Repetition::Count(_))
            | (InstanceKey::Key(_), Repetition::ForEach(_))
    )
}

fn diagnostic(is_error: bool, flag: Flag, target: &Selector, finding: Finding, near: &[Target]) -> Diagnostic {
    let summary = format!("{flag}={target} matches nothing");
    let cause = match finding {
        Finding::Undeclared if target.glob().is_some() => "Neither the configuration nor the state has such names.",
        Finding::Undeclared => "The configuration does not declare it, and the state has no such object.",
        Finding::Empty => "It has no instances, and the state has no objects of it.",
        _ => "Neither the configuration nor the state has an instance with just these keys.",
    };
    let mut help = match near {
        [] if target.glob().is_some() && finding == Finding::Undeclared => {
            "`*` stays within one name, and `**.` in front looks in every module; `settle state list` shows what the \
             state has"
                .to_owned()
        }
        [] => "correct the address or drop the flag; `settle state list` shows what the state has".to_owned(),
        [only] => format!("did you mean {flag}='{only}'?"),
        _ => "did you mean one of these?".to_owned(),
    };
    if near.len() > 1 {
        help.extend(near.iter().take(MOST_SUGGESTED).map(|it| format!("\n  {flag}='{it}'")));
        help.extend((near.len() > MOST_SUGGESTED).then(|| format!("\n  and {} more", near.len() - MOST_SUGGESTED)));
    }
    if let Some(wild) = target.with_wild_keys().filter(|_| flag != Flag::Replace) {
        help = format!("in quotes, a `*` is a part of the key; to match many keys, write {flag}='{wild}'");
    }
    match is_error {
        true => Diagnostic::error(summary).detail(format!("{cause} The destroy might delete what you meant to keep.")),
        false => Diagnostic::warning(summary).detail(cause),
    }
    .help(help)
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Flag::Exclude => "-exclude",
            Flag::Replace => "-replace",
            Flag::Target => "-target",
        })
    }
}
