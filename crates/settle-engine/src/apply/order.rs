//! The tasks of an apply and what each waits for. All ordering is decided here, from the plan's changes.

use std::collections::{BTreeSet, HashMap};

use settle_address::{
    Dependencies, DependencyPart, InstanceKey, Mode, ModuleInstance, ResourceInstance, ResourcePath, Trigger,
};
use settle_syntax::Diagnostic;

use crate::graph::{Graph, Node, NodeId};
use crate::groups::{Group, group_for};
use crate::{Action, Change, Fallible, Invocation, Plan, Program, schedule};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Task {
    /// A node of the graph. For a resource, it comes after all the block's instances.
    Node(NodeId),
    /// Finds the instances of a block in one module instance.
    Expand(NodeId, ModuleInstance),
    /// Comes after the instances of a block in one module instance.
    Finished(NodeId, ModuleInstance),
    /// All of a change but its deletion. The number is its position in the plan.
    Write(usize),
    Delete(usize),
    /// The number is its position among the plan's invocations.
    Invoke(usize),
    /// Does nothing. It joins many tasks to many, so that edges grow linearly.
    Barrier(Barrier, Group),
    /// Stands for one kind of barrier of several groups, which long lists of dependencies have in common.
    Bundle(Barrier, usize),
    AllWritten,
}

/// What a dependency means for the order: one group, or a bundle of them by its number.
enum Dependency {
    Group(Group),
    Bundle(usize),
}

/// A shorter list of dependencies gains nothing from bundles.
const FEWEST_BUNDLED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Barrier {
    Written,
    /// Early deletions are those that do not wait for a successor.
    DeletedEarly,
    DependantsWritten,
    DependantsDeleted,
    DependantsDeletedEarly,
}

/// Orderings that a block on a cycle gives up, the least important first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Concession {
    /// An action before a replacement goes ahead of the deletion, so it cannot wait for what follows that.
    PreludeWaits,
    /// Unless its own arguments need what follows the deletion.
    PreludeFirst,
    /// A write need not follow the deletion of what it depended on, which a late deletion may keep waiting.
    DeletedDependencies,
    /// A deletion needs its provider, so it cannot come before the writes that configure that provider.
    ProviderWrites,
    ProviderDeletions,
    /// Where dependencies have turned round, those of today's configuration give way to the stored ones.
    NewDependencies,
    /// An object without a successor need not outlive the writes of its dependants.
    LateDeletions,
    /// An object that is deleted late need not be outlived by what its block no longer depends on.
    OldDependencies,
    /// Objects from different times can each record a dependency on the other, and then neither order is the right one.
    StoredDependencies,
    /// A block that seems renamed need not be deleted before its successor is created.
    Renames,
}

#[derive(Default)]
pub(crate) struct Tasks {
    pub tasks: Vec<Task>,
    pub waits: Vec<Vec<usize>>,
    positions: HashMap<Task, usize>,
}

pub(crate) fn tasks(program: &Program, plan: &Plan) -> Fallible<Tasks> {
    let mut conceded = BTreeSet::new();
    loop {
        let mut order = Order {
            graph: &program.graph,
            plan,
            conceded: &conceded,
            tasks: Tasks::default(),
            bundles: Bundles::default(),
        };
        order.follow_configuration(program);
        order.order_deletions();
        order.order_invocations();
        let Err(cycle) = schedule::sorted(&order.tasks.waits) else { return Ok(order.tasks) };
        let on_cycle = cycle.iter().filter_map(|position| match order.tasks.tasks[*position] {
            Task::Write(change) => Some((false, &plan.changes[change])),
            Task::Delete(change) => Some((true, &plan.changes[change])),
            _ => None,
        });
        let possible = on_cycle.clone().flat_map(|(is_deletion, change)| {
            let concessions = concessions(is_deletion, change, !plan.invocations.is_empty());
            concessions.into_iter().map(|concession| (concession, change.address.instance.path()))
        });
        if let Some(least) = possible.filter(|concession| !conceded.contains(concession)).min() {
            conceded.insert(least);
            continue;
        }
        let name = |(is_deletion, change): (bool, &Change)| {
            format!("{} {}", if is_deletion { "delete" } else { "write" }, change.address)
        };
        let invoked = cycle.iter().find_map(|position| match order.tasks.tasks[*position] {
            Task::Invoke(invocation) => {
                plan.invocations[invocation].trigger.as_ref().zip(plan.invocations.get(invocation))
            }
            _ => None,
        });
        if let Some((trigger, Invocation { action, .. })) = invoked {
            let error =
                Diagnostic::error(format!("{action} cannot be invoked at {trigger}: it needs that change to be made"));
            return Err(error
                .help("invoke it after the change, or have it use nothing that waits for the change")
                .into());
        }
        return Err(Diagnostic::error("these changes cannot be put in any order: each must wait for the next")
            .detail(on_cycle.map(name).collect::<Vec<_>>().join("\n"))
            .help("apply them in two parts with -target, or change `create_before_destroy` on one of them")
            .into());
    }
}

/// What can be given up for one task of a change.
fn concessions(is_deletion: bool, change: &Change, invokes: bool) -> Vec<Concession> {
    let may_have_prelude = invokes && is_deletion && change.action == Action::DeleteThenCreate;
    let follows_deletion = change.predecessors().next().is_some();
    let applicable = [
        (Concession::PreludeWaits, may_have_prelude),
        (Concession::PreludeFirst, may_have_prelude),
        (Concession::DeletedDependencies, !is_deletion),
        (Concession::Renames, !is_deletion && follows_deletion),
        (Concession::ProviderWrites, is_deletion),
        (Concession::ProviderDeletions, is_deletion),
        (Concession::NewDependencies, true),
        (Concession::LateDeletions, is_deletion && change.action == Action::Delete),
        (Concession::OldDependencies, is_deletion),
        (Concession::StoredDependencies, is_deletion),
    ];
    applicable.into_iter().filter_map(|(concession, applies)| applies.then_some(concession)).collect()
}

impl Tasks {
    pub fn find(&self, task: &Task) -> Option<usize> {
        self.positions.get(task).copied()
    }

    fn position(&mut self, task: Task) -> usize {
        *self.positions.entry(task).or_insert_with_key(|task| {
            self.tasks.push(task.clone());
            self.waits.push(Vec::new());
            self.tasks.len() - 1
        })
    }

    fn put(&mut self, earlier: Task, later: Task) {
        let (earlier, later) = (self.position(earlier), self.position(later));
        self.waits[later].push(earlier);
    }
}

struct Order<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    conceded: &'a BTreeSet<(Concession, ResourcePath)>,
    tasks: Tasks,
    bundles: Bundles<'a>,
}

#[derive(Default)]
struct Bundles<'a> {
    /// By a part of a list, and the module instance of the object that has the list.
    numbers: HashMap<(DependencyPart<'a>, &'a ModuleInstance), usize>,
    groups: Vec<Vec<Group>>,
}

fn has_write(change: &Change) -> bool {
    !matches!(change.action, Action::Delete | Action::Forget)
}

/// A blocked write counts, so that what has to wait for it is not done either.
fn changes_remote(change: &Change) -> bool {
    change.action.creates() || change.action == Action::Update || change.is_blocked()
}

impl<'a> Order<'a> {
    fn concedes(&self, concession: Concession, change: &Change) -> bool {
        !self.conceded.is_empty() && self.conceded.contains(&(concession, change.address.instance.path()))
    }

    /// Everything waits for what its expressions refer to.
    fn follow_configuration(&mut self, program: &Program) {
        let graph = self.graph;
        for (node, waits) in graph.waits.iter().enumerate() {
            self.tasks.position(Task::Node(node));
            waits.iter().for_each(|earlier| self.tasks.put(Task::Node(*earlier), Task::Node(node)));
        }
        let mut expansions: BTreeSet<(NodeId, &ModuleInstance)> = BTreeSet::new();
        for (position, change) in self.plan.changes.iter().enumerate().filter(|(_, change)| has_write(change)) {
            let instance = &change.address.instance;
            let Some(declared) = program.declared(&instance.path()).filter(|_| change.address.deposed.is_none()) else {
                continue;
            };
            let key = (declared.bound.node, &instance.module);
            expansions.insert(key);
            self.tasks.put(Task::Expand(key.0, key.1.clone()), Task::Write(position));
            self.tasks.put(Task::Write(position), Task::Finished(key.0, key.1.clone()));
            match declared.block.check {
                Some(_) => self.tasks.put(Task::AllWritten, Task::Write(position)),
                None if changes_remote(change) => self.tasks.put(Task::Write(position), Task::AllWritten),
                None => {}
            }
        }
        for (node, module) in &expansions {
            self.tasks.put(Task::Finished(*node, (*module).clone()), Task::Node(*node));
            for earlier in &graph.waits[*node] {
                let awaited = match expansions.contains(&(*earlier, *module)) {
                    true => self
                        .named_writes(*node, *earlier, module)
                        .unwrap_or_else(|| vec![Task::Finished(*earlier, (*module).clone())]),
                    false => vec![Task::Node(*earlier)],
                };
                awaited.into_iter().for_each(|task| self.tasks.put(task, Task::Expand(*node, (*module).clone())));
            }
        }
    }

    /// The tasks of just the instances that one block names of another, if it names nothing more of it.
    fn named_writes(&self, reader: NodeId, block: NodeId, module: &ModuleInstance) -> Option<Vec<Task>> {
        let keys = self.graph.instances_named[reader].get(&block)?;
        let resource = &self.graph.resource_at(block)?.resource;
        let write = |key: &InstanceKey| {
            let instance = ResourceInstance { module: module.clone(), resource: resource.clone(), key: key.clone() };
            self.plan
                .position_of(&instance)
                .filter(|position| has_write(&self.plan.changes[*position]))
                .map(Task::Write)
        };
        keys.iter().map(write).collect()
    }

    /// What an object depended on when it was planned, as far as the concessions leave it.
    fn dependencies(&mut self, change: &'a Change) -> Vec<Dependency> {
        let (plan, block) = (self.plan, change.address.instance.path());
        let configured = self.graph.resources.get(&block).map(|resource| &resource.dependencies);
        let stored = plan.prior.objects.get(&change.address).map(|object| &object.dependencies);
        let Some(stored) = stored.or(configured) else { return Vec::new() };
        let gives_way = self.concedes(Concession::NewDependencies, change);
        let has_turned = |dependency: &ResourcePath| {
            gives_way
                && configured.is_some_and(|configured| configured.contains(dependency))
                && (plan.prior.objects.iter())
                    .any(|(at, it)| at.instance.path() == *dependency && it.dependencies.contains(&block))
        };
        let counts = |it: &&ResourcePath| it.resource.mode == Mode::Managed && **it != block && !has_turned(it);
        let groups = |blocks: &mut dyn Iterator<Item = &ResourcePath>| -> Vec<Group> {
            blocks.filter(counts).flat_map(|dependency| change.groups_for(dependency)).collect()
        };
        if !self.may_bundle(change, stored) {
            return groups(&mut stored.iter()).into_iter().map(Dependency::Group).collect();
        }
        let ((parts, rest), bundles) = (stored.parts(), &mut self.bundles);
        let bundled = parts.map(|part| {
            *bundles.numbers.entry((part, &change.address.instance.module)).or_insert_with(|| {
                bundles.groups.push(groups(&mut part.blocks()));
                bundles.groups.len() - 1
            })
        });
        bundled.map(Dependency::Bundle).chain(groups(&mut rest.iter()).into_iter().map(Dependency::Group)).collect()
    }

    /// Whether each of its dependencies means for this change what it does for any other in its module instance.
    fn may_bundle(&self, change: &Change, dependencies: &Dependencies) -> bool {
        let block = change.address.instance.path();
        dependencies.len() >= FEWEST_BUNDLED
            && !dependencies.contains(&block)
            && change.former_place().is_none()
            && !self.conceded.iter().any(|(_, conceding)| *conceding == block)
    }

    /// Puts a task after a barrier that follows a dependency's own tasks, or before one that follows its dependants'.
    fn link(&mut self, task: Task, kind: Barrier, dependency: &Dependency) {
        let barrier = match dependency {
            Dependency::Group(group) => Task::Barrier(kind, group.clone()),
            Dependency::Bundle(number) => {
                let bundle = Task::Bundle(kind, *number);
                if self.tasks.find(&bundle).is_none() {
                    for group in self.bundles.groups[*number].clone() {
                        self.link(bundle.clone(), kind, &Dependency::Group(group));
                    }
                }
                bundle
            }
        };
        match kind {
            Barrier::Written | Barrier::DeletedEarly => self.tasks.put(barrier, task),
            Barrier::DependantsWritten | Barrier::DependantsDeleted | Barrier::DependantsDeletedEarly => {
                self.tasks.put(task, barrier);
            }
        }
    }

    /// The invocations of one change go one by one, each after what its arguments use.
    fn order_invocations(&mut self) {
        let (graph, plan) = (self.graph, self.plan);
        let mut previous: Option<(usize, &ResourceInstance)> = None;
        for (position, Invocation { action, trigger, .. }) in plan.invocations.iter().enumerate() {
            let invoke = || Task::Invoke(position);
            self.tasks.position(invoke());
            graph.node_of(action).into_iter().for_each(|node| self.tasks.put(Task::Node(node), invoke()));
            // What waits for a whole module waits for its actions, and so do checks.
            let close = graph.id(&Node::Close(action.module.path())).map(Task::Node);
            close.into_iter().chain([Task::AllWritten]).for_each(|later| self.tasks.put(invoke(), later));
            let Some(trigger @ Trigger { resource, .. }) = trigger else { continue };
            if let Some((earlier, _)) = previous.replace((position, resource)).filter(|(_, of)| *of == resource) {
                self.tasks.put(Task::Invoke(earlier), invoke());
            }
            let Some((change, node)) = plan.position_of(resource).zip(graph.node_of(resource)) else { continue };
            if !trigger.moment.is_before() || plan.changes[change].is_blocked() {
                self.tasks.put(Task::Write(change), invoke());
                continue;
            }
            let concedes = |concession| self.concedes(concession, &plan.changes[change]);
            let leads = plan.changes[change].action == Action::DeleteThenCreate && !concedes(Concession::PreludeFirst);
            // It is not sent for a write that cannot follow, since the next apply would send it again.
            if !(leads && concedes(Concession::PreludeWaits)) {
                self.tasks.put(Task::Expand(node, resource.module.clone()), invoke());
            }
            if leads {
                self.tasks.put(invoke(), Task::Delete(change));
            }
            self.tasks.put(invoke(), Task::Write(change));
        }
    }

    fn order_deletions(&mut self) {
        let changes = &self.plan.changes;
        let deletions: Vec<usize> = (0..changes.len()).filter(|it| changes[*it].action.deletes()).collect();
        for position in (0..changes.len()).filter(|it| changes[*it].action == Action::Forget) {
            self.tasks.position(Task::Delete(position));
        }
        if deletions.is_empty() {
            return;
        }
        let succeeded: BTreeSet<&ResourceInstance> = changes.iter().flat_map(Change::predecessors).collect();
        let mut deleted: HashMap<&ResourceInstance, Vec<usize>> = HashMap::new();
        for position in deletions {
            let instance = &changes[position].address.instance;
            self.order_deletion(position, succeeded.contains(instance));
            deleted.entry(instance).or_default().push(position);
        }
        for (position, change) in changes.iter().enumerate().filter(|(_, change)| changes_remote(change)) {
            let write = || Task::Write(position);
            for group in change.groups() {
                self.tasks.put(Task::Barrier(Barrier::DependantsDeletedEarly, group.clone()), write());
                self.tasks.put(write(), Task::Barrier(Barrier::Written, group));
            }
            for dependency in self.dependencies(change) {
                if !self.concedes(Concession::DeletedDependencies, change) {
                    self.link(write(), Barrier::DeletedEarly, &dependency);
                }
                self.link(write(), Barrier::DependantsWritten, &dependency);
            }
            if !self.concedes(Concession::Renames, change) {
                for deletion in change.predecessors().filter_map(|old| deleted.get(old)).flatten() {
                    self.tasks.put(Task::Delete(*deletion), write());
                }
            }
        }
    }

    /// An early deletion comes before the writes around it in the graph, and a late one after them.
    /// An object that `makes_room` for one of the same id cannot wait for it.
    fn order_deletion(&mut self, position: usize, makes_room: bool) {
        let change = &self.plan.changes[position];
        let (delete, instance) = (|| Task::Delete(position), &change.address.instance);
        let was_late = change.address.deposed.is_some()
            || self.plan.prior.objects.get(&change.address).is_some_and(|it| it.create_before_destroy);
        let is_late = match change.action {
            Action::Delete => was_late && !makes_room && !self.concedes(Concession::LateDeletions, change),
            action => action == Action::CreateThenDelete,
        };
        self.tasks.position(delete());
        if let Some(provider) = self.graph.id(&Node::Provider(change.provider.config.clone())) {
            self.tasks.put(Task::Node(provider), delete());
        }
        match change.action {
            Action::DeleteThenCreate => self.tasks.put(delete(), Task::Write(position)),
            Action::CreateThenDelete => self.tasks.put(Task::Write(position), delete()),
            // An object that was set aside stays until its instance has a working successor.
            _ if is_late && change.address.deposed.is_some() => {
                self.tasks.put(Task::Barrier(Barrier::Written, group_for(instance, &instance.path())), delete());
            }
            _ => {}
        }
        for group in change.groups() {
            self.tasks.put(Task::Barrier(Barrier::DependantsDeleted, group.clone()), delete());
            match is_late {
                true => self.tasks.put(Task::Barrier(Barrier::DependantsWritten, group), delete()),
                false => self.tasks.put(delete(), Task::Barrier(Barrier::DeletedEarly, group)),
            }
        }
        let configures_provider = match self.concedes(Concession::ProviderWrites, change) {
            true => self.graph.upstream_of_provider(&change.provider.config),
            false => BTreeSet::new(),
        };
        let block = self.graph.resources.get(&instance.path());
        for dependency in self.dependencies(change) {
            let path = if let Dependency::Group((path, _)) = &dependency { Some(path) } else { None };
            let is_conceded = path.is_some_and(|path| configures_provider.contains(path));
            let is_old = || is_late && block.zip(path).is_some_and(|(block, path)| !block.dependencies.contains(path));
            if self.concedes(Concession::StoredDependencies, change)
                || (self.concedes(Concession::OldDependencies, change) && is_old())
            {
                continue;
            }
            if !is_conceded || !self.concedes(Concession::ProviderDeletions, change) {
                self.link(delete(), Barrier::DependantsDeleted, &dependency);
            }
            match is_late {
                true => self.link(delete(), Barrier::Written, &dependency),
                false if is_conceded => {}
                false => self.link(delete(), Barrier::DependantsDeletedEarly, &dependency),
            }
        }
    }
}
