//! Why a plan does what it does: the chain from a first cause to one address.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{ResourceInstance, ResourcePath};
use settle_converge::differing_paths;
use settle_state::ObjectAddress;
use settle_syntax::{Diagnostic, Span};
use settle_value::{Path, Str};

use super::Planner;
use crate::{Action, Change, Plan, Program, Reason, Remark};

/// One step of an explanation.
#[derive(Clone, Debug)]
pub struct Link {
    pub address: ResourceInstance,
    /// Completes a sentence that starts with the address.
    pub text: String,
    pub span: Option<Span>,
}

/// The changes that do something, by block.
struct Changes<'a>(BTreeMap<ResourcePath, Vec<&'a Change>>);

impl<'a> Changes<'a> {
    fn of(all: impl Iterator<Item = &'a Change>) -> Self {
        let mut by_block: BTreeMap<ResourcePath, Vec<&Change>> = BTreeMap::new();
        for change in all.filter(|change| change.action != Action::NoOp && !change.after.is_null()) {
            by_block.entry(change.address.instance.path()).or_default().push(change);
        }
        Self(by_block)
    }

    /// The change in a block that is most likely the one that `reader` refers to: the same module instance and key.
    fn nearest(&self, block: &ResourcePath, reader: &ResourceInstance) -> Option<&'a Change> {
        let changes = self.0.get(block)?;
        let find = |module: &settle_address::ModuleInstance, key: &settle_address::InstanceKey| {
            let position =
                changes.partition_point(|it| (&it.address.instance.module, &it.address.instance.key) < (module, key));
            changes.get(position).filter(|it| it.address.instance.module == *module)
        };
        let same_key = find(&reader.module, &reader.key).filter(|it| it.address.instance.key == reader.key);
        same_key.or_else(|| find(&reader.module, &settle_address::InstanceKey::Single)).or(changes.first()).copied()
    }
}

/// The top-level attributes behind a change: those that force a replacement, or else all that differ.
fn moving_attributes(change: &Change) -> Vec<Str> {
    let paths = if change.replace_paths.is_empty() {
        differing_paths(&change.before, &change.after)
    } else {
        change.replace_paths.clone()
    };
    let mut names: Vec<Str> = paths.iter().filter_map(|path| path.0.first()?.name().cloned()).collect();
    names.dedup();
    names
}

impl Program {
    /// The first cause comes first, and `address` last.
    pub fn explain(&self, plan: &Plan, address: &ResourceInstance) -> Result<Vec<Link>, Diagnostic> {
        let listed = || plan.changes.iter().filter(|change| !change.is_out_of_scope());
        let Some(mut change) = listed().find(|change| change.address.instance == *address) else {
            let deferred = plan.deferred.iter().find(|deferred| deferred.waiting.contains(&address.path()));
            let text = deferred.map(|it| format!("waits for a further round, because in {}, {}", it.block, it.reason));
            let text = text.or(plan
                .prior
                .notes
                .doubts
                .get(address)
                .map(|doubt| format!("is in doubt, because {}", doubt.cause)));
            return text.map(|text| vec![Link { address: address.clone(), text, span: None }]).ok_or_else(|| {
                let names = listed().map(|change| change.address.instance.to_string());
                Diagnostic::error(format!("the plan has no {address}")).suggest(
                    &address.to_string(),
                    names,
                    "give the address of one instance",
                )
            });
        };
        let changes = Changes::of(plan.changes.iter());
        let mut chain = Vec::new();
        loop {
            let (text, attribute, cause) = self.account_for(plan, &changes, change);
            let instance = &change.address.instance;
            let path = attribute.map(Path::attribute).unwrap_or_default();
            let span = self.declared(&instance.path()).map(|declared| declared.bound.body.span_of(&path).clone());
            chain.insert(0, Link { address: instance.clone(), text, span });
            let Some(cause) = cause else { return Ok(chain) };
            change = cause;
        }
    }

    /// What happens to an object and why, the attribute that this is about, and the change that it follows from.
    fn account_for<'a>(
        &self,
        plan: &Plan,
        changes: &Changes<'a>,
        change: &Change,
    ) -> (String, Option<Str>, Option<&'a Change>) {
        let instance = &change.address.instance;
        let drift = plan.drift.iter().find(|drift| drift.address == change.address);
        let verb = match change.action {
            Action::NoOp => return (standstill(change), None, None),
            Action::Create => "is created",
            Action::Read => "is read during apply",
            Action::Update => "is updated",
            Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "is replaced",
            Action::Delete => "is destroyed",
            Action::Forget => "is forgotten",
        };
        if let Some(cause) = stated_cause(plan, change, drift) {
            let follows =
                matches!(change.reason, Some(Reason::ReplaceByTriggers | Reason::ReadBecauseDependencyPending));
            let earlier = follows.then(|| self.changed_dependency(changes, instance)).flatten();
            return (format!("{verb}, because {cause}"), None, earlier);
        }
        let body = self.declared(&instance.path()).map(|declared| &declared.bound.body);
        let is_set = |name: &Str| body.is_some_and(|body| body.sets(name));
        let mut attributes = match change.action {
            Action::Read => change
                .after
                .children()
                .filter(|(_, it)| !it.is_wholly_known())
                .filter_map(|(step, _)| step.name().cloned())
                .collect(),
            _ => moving_attributes(change),
        };
        attributes.sort_by_key(|name| (!is_set(name), change.after.get(name).is_some_and(|value| !value.is_known())));
        let followed = attributes.iter().find_map(|name| Some((name, self.source_of(changes, change, name)?)));
        if let Some((name, (source, read))) = followed {
            let read = read.map_or_else(String::new, |read| format!(".{read}"));
            return (
                format!("{verb}, because `{name}` follows {}{read}", source.address),
                Some(name.clone()),
                Some(source),
            );
        }
        let Some(name) = attributes.into_iter().next() else {
            return (format!("{verb}, because what is marked as sensitive has changed"), None, None);
        };
        let cause = match change.after.get(&name) {
            _ if plan.prior.notes.differences.contains_key(instance) => {
                "did not keep the value that the last apply wrote"
            }
            _ if drift.is_some_and(|drift| drift.before.get(&name) != drift.after.get(&name)) => {
                "was changed outside of settle"
            }
            Some(value) if is_set(&name) && !value.is_wholly_known() => {
                "is only known during apply, as `timestamp()` is"
            }
            _ if is_set(&name) => "was edited in the configuration, or in a variable or file that it uses",
            Some(value) if value.is_null() => "is no longer set in the configuration",
            _ => "is not configured, and the provider plans another value for it",
        };
        (format!("{verb}, because `{name}` {cause}"), Some(name), None)
    }

    /// The change that an argument's new value comes from, with the attribute that is read.
    fn source_of<'a>(
        &self,
        changes: &Changes<'a>,
        change: &Change,
        argument: &str,
    ) -> Option<(&'a Change, Option<Str>)> {
        let instance = &change.address.instance;
        let reads = self.graph.resources.get(&instance.path())?.reads.get(argument)?;
        self.graph.origins(reads).into_iter().find_map(|read| {
            let source = changes.nearest(self.graph.resource_at(read.node)?, instance)?;
            let differs = read.attribute.as_ref().is_none_or(|name| source.before.get(name) != source.after.get(name));
            differs.then(|| (source, read.attribute.clone()))
        })
    }

    fn changed_dependency<'a>(&self, changes: &Changes<'a>, instance: &ResourceInstance) -> Option<&'a Change> {
        let declared = self.declared(&instance.path())?;
        let triggers = declared.block.lifecycle.replace_triggered_by.iter().flat_map(settle_lang::references);
        let mut blocks: Vec<ResourcePath> = triggers
            .filter_map(|reference| match crate::graph::referent::Referent::parse(&reference).ok()? {
                (crate::graph::referent::Referent::Resource(resource), _) => {
                    Some(ResourcePath { module: instance.module.path(), resource })
                }
                _ => None,
            })
            .collect();
        blocks.extend(declared.bound.reads_after.iter().filter_map(|node| self.graph.resource_at(*node).cloned()));
        blocks.iter().find_map(|block| changes.nearest(block, instance))
    }
}

fn standstill(change: &Change) -> String {
    let names = |items: Vec<String>| items.join(", ");
    let remarked = change.remarks.iter().find_map(|remark| match remark {
        Remark::Held { paths, .. } => Some(format!(
            "is held, because writing did not change {}: the API or the provider returns something other than it is given",
            names(paths.iter().map(|path| format!("`{path}`")).collect())
        )),
        Remark::Blocked { rivals } => Some(format!(
            "is not written, because {} want different things of one remote object",
            names(rivals.iter().map(ToString::to_string).collect())
        )),
        Remark::EqualDocument(name) => Some(format!("has no change, because `{name}` differs only in its JSON formatting")),
        _ => None,
    });
    remarked.unwrap_or_else(|| match &change.previous_address {
        Some(previous) => format!("only moves in the state, from {previous}"),
        None if change.importing.is_some() => "is imported, and matches its configuration".to_owned(),
        None => "has no change: it matches its configuration".to_owned(),
    })
}

/// The causes that the plan itself records.
fn stated_cause(plan: &Plan, change: &Change, drift: Option<&Change>) -> Option<String> {
    let remarked = change.remarks.iter().find_map(|remark| match remark {
        Remark::InDoubt(doubt) => {
            Some(format!("the state lacks it; it is in doubt and may exist, since {}", doubt.cause))
        }
        Remark::KeptFor(keeper) => Some(format!("its block is gone, and {keeper} has the same remote object")),
        Remark::Succeeds(old) if change.action == Action::Create => {
            Some(format!("it is new; it seems to be {old} renamed without a `moved` block"))
        }
        _ => None,
    });
    let cause = match (change.reason, change.action) {
        _ if remarked.is_some() => return remarked,
        (Some(Reason::ReplaceBecauseTainted), _) => {
            "it is tainted: its creation did not finish, or someone ran `taint`"
        }
        (Some(Reason::ReplaceByRequest), _) => "-replace names it",
        (Some(Reason::ReplaceByTriggers), _) => "something in its `replace_triggered_by` changes",
        (Some(Reason::ReadBecauseDependencyPending), _) => "something that it depends on changes",
        (Some(Reason::ReadBecauseCheckNested), _) => "it belongs to a `check` block",
        (Some(Reason::ForgotBecauseLifecycleDestroyInConfig), _) => "its block has `destroy = false`",
        (Some(Reason::ForgotBecauseLifecycleDestroyInState), _) => "its block had `destroy = false`",
        (_, Action::Forget) => "a `removed` block names it",
        (Some(Reason::DeleteBecauseNoResourceConfig), _) => "its block is no longer in the configuration",
        (Some(Reason::DeleteBecauseNoMoveTarget), _) => {
            "it has moved to an address that the configuration does not declare"
        }
        (Some(Reason::DeleteBecauseNoModule), _) => "its module instance is no longer in the configuration",
        (Some(Reason::DeleteBecauseEnabledFalse), _) => "`enabled` is false",
        (Some(_), Action::Delete) => "its key is no longer among those of its block",
        (None, Action::Delete) if plan.options.goal == crate::Goal::Destroy => "this is a destroy",
        (None, Action::Delete) => "a replacement set it aside, and was not able to delete it",
        (_, Action::Create) if drift.is_some() => "it was deleted outside of settle",
        (_, Action::Create) => "it is new in the configuration",
        _ => return None,
    };
    Some(cause.to_owned())
}

impl Planner<'_> {
    /// Tells each replacement which other changes follow from it.
    pub(super) fn note_followers(&self) {
        let mut followers: BTreeMap<ObjectAddress, BTreeSet<ResourceInstance>> = BTreeMap::new();
        let mut all = self.changes.borrow_mut();
        if !all.values().any(|change| change.action.is_replace()) {
            return;
        }
        let changes = Changes::of(all.values());
        for change in all.values().filter(|change| change.action == Action::Update || change.action.is_replace()) {
            let instance = &change.address.instance;
            let triggered = (change.reason == Some(Reason::ReplaceByTriggers))
                .then(|| self.run.program.changed_dependency(&changes, instance));
            let read = moving_attributes(change)
                .into_iter()
                .filter_map(|name| Some(self.run.program.source_of(&changes, change, &name)?.0));
            for source in read.chain(triggered.flatten()).filter(|source| source.action.is_replace()) {
                followers.entry(source.address.clone()).or_default().insert(instance.clone());
            }
        }
        for (address, instances) in followers {
            all.get_mut(&address)
                .into_iter()
                .for_each(|it| it.remarks.push(Remark::FollowedBy(instances.iter().cloned().collect())));
        }
    }
}
