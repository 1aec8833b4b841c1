//! Finds the addresses of `-target`, `-exclude` and `-replace` that match nothing.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use settle_address::{InstanceKey, ModuleInstance, ResourceInstance, Target};
use settle_config::{Config, Repetition};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};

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
    addresses: BTreeSet<(Flag, Target)>,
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
        let mut unseen: HashSet<&Target> = options.targets.iter().chain(&options.excludes).collect();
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
        let mut addresses: BTreeSet<(Flag, Target)> =
            unseen_instances.into_iter().map(|it| (Flag::Replace, Target::Resource(it.clone()))).collect();
        for (flag, given) in [(Flag::Target, &options.targets), (Flag::Exclude, &options.excludes)] {
            addresses.extend(given.iter().filter(|it| unseen.contains(it)).map(|it| (flag, it.clone())));
        }
        let stored = if addresses.is_empty() { Vec::new() } else { instances().cloned().collect() };
        Self { addresses, stored, is_destroy: options.goal == Goal::Destroy }
    }

    /// The nodes that tell whether the configuration has the keys of these addresses.
    pub fn expansions(&self, graph: &Graph) -> Vec<NodeId> {
        let node = |target: &Target| match target {
            Target::Resource(instance) if instance.key != InstanceKey::Single => graph.node_of(instance),
            _ => graph.id(&Node::Expand(target.module().path())),
        };
        self.addresses.iter().filter(|(_, it)| it.has_keys()).filter_map(|(_, target)| node(target)).collect()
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
            self.stored.iter().flat_map(Target::all_containing).map(|target| keyless(&target)).collect();
        let mut unmatched: Vec<(bool, Flag, &Target, Finding)> = Vec::new();
        for (flag, target) in self.addresses.iter().filter(|(flag, it)| *flag != Flag::Target || !moved.contains(it)) {
            let finding = look_up(config, walk, target, *flag == Flag::Replace);
            let has_objects = inhabited.contains(&keyless(target));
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
        let report = |(is_error, flag, target, finding): &(bool, Flag, &Target, Finding)| {
            let near = near(config, &known, target, *flag == Flag::Replace);
            diagnostic(*is_error, *flag, target, *finding, &near)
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

fn suits(key: &InstanceKey, repetition: &Repetition) -> bool {
    matches!(
        (key, repetition),
        (InstanceKey::Single, Repetition::Single | Repetition::Enabled(_))
            | (InstanceKey::Index(_), Repetition::Count(_))
            | (InstanceKey::Key(_), Repetition::ForEach(_))
    )
}

fn keyless(target: &Target) -> Target {
    let module: ModuleInstance = target.module().path().keyless();
    match target {
        Target::Module(_) => Target::Module(module),
        Target::Resource(it) => {
            Target::Resource(ResourceInstance { module, resource: it.resource.clone(), key: InstanceKey::Single })
        }
    }
}

fn diagnostic(is_error: bool, flag: Flag, target: &Target, finding: Finding, near: &[Target]) -> Diagnostic {
    let summary = format!("{flag}={target} matches nothing");
    let cause = match finding {
        Finding::Undeclared => "The configuration does not declare it, and the state has no such object.",
        Finding::Empty => "It has no instances, and the state has no objects of it.",
        _ => "Neither the configuration nor the state has an instance with just these keys.",
    };
    let mut help = match near {
        [] => "correct the address or drop the flag; `settle state list` shows what the state has".to_owned(),
        [only] => format!("did you mean {flag}='{only}'?"),
        _ => "did you mean one of these?".to_owned(),
    };
    if near.len() > 1 {
        help.extend(near.iter().take(MOST_SUGGESTED).map(|it| format!("\n  {flag}='{it}'")));
        help.extend((near.len() > MOST_SUGGESTED).then(|| format!("\n  and {} more", near.len() - MOST_SUGGESTED)));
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
