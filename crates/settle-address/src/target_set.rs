//! Many targets, asked about an instance at a cost that grows only with the number of globs.

use std::collections::HashSet;

use crate::{Glob, InstanceKey, ModuleInstance, ModulePath, ResourceInstance, ResourcePath, Target};

#[derive(Debug, Default)]
pub struct TargetSet {
    targets: HashSet<Target>,
    globs: Vec<Glob>,
    modules: HashSet<ModulePath>,
    blocks: HashSet<ResourcePath>,
}

impl TargetSet {
    pub fn add(&mut self, target: &Target) {
        self.touch(target);
        self.targets.insert(target.clone());
    }

    /// A glob touches just the blocks that its `matches` do. Without any, it still keeps the set from being empty.
    pub fn add_glob(&mut self, glob: &Glob, matches: &[Target]) {
        matches.iter().for_each(|target| self.touch(target));
        self.globs.push(glob.clone());
    }

    fn touch(&mut self, target: &Target) {
        match target {
            Target::Module(module) => self.modules.insert(module.path()),
            Target::Resource(instance) => self.blocks.insert(instance.path()),
        };
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.globs.is_empty()
    }

    /// Whether [`Target::contains`] or [`Glob::contains`] holds for one of them.
    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        (!self.targets.is_empty() && Target::all_containing(instance).any(|target| self.targets.contains(&target)))
            || self.globs.iter().any(|glob| glob.contains(instance))
    }

    /// Whether [`Target::touches`] holds for one of them.
    pub fn touches(&self, block: &ResourcePath) -> bool {
        let mut modules = (0..=block.module.0.len()).map(|depth| ModulePath(block.module.0[..depth].into()));
        self.blocks.contains(block) || (!self.modules.is_empty() && modules.any(|it| self.modules.contains(&it)))
    }
}

impl<'a> FromIterator<&'a Target> for TargetSet {
    fn from_iter<I: IntoIterator<Item = &'a Target>>(targets: I) -> Self {
        let mut set = Self::default();
        targets.into_iter().for_each(|target| set.add(target));
        set
    }
}

impl Target {
    /// Every target that contains an instance. Some may come twice.
    pub fn all_containing(instance: &ResourceInstance) -> impl Iterator<Item = Target> {
        let calls = instance.module.0.iter().enumerate().flat_map(|(depth, (call, key))| {
            let caller = instance.module.ancestor(depth);
            [caller.child(call, key.clone()), caller.child(call, InstanceKey::Single)]
        });
        let own = [instance.clone(), ResourceInstance { key: InstanceKey::Single, ..instance.clone() }];
        own.into_iter().map(Target::Resource).chain(calls.chain([ModuleInstance::default()]).map(Target::Module))
    }

    /// The target itself if it names a module, or else the module of its resource.
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Target::Module(module) => module,
            Target::Resource(instance) => &instance.module,
        }
    }

    /// The same with another [`Target::module`].
    pub fn in_module(&self, module: ModuleInstance) -> Target {
        match self {
            Target::Module(_) => Target::Module(module),
            Target::Resource(instance) => Target::Resource(ResourceInstance { module, ..instance.clone() }),
        }
    }

    /// The address of its block or its call.
    pub fn keyless(&self) -> Target {
        match self {
            Target::Module(module) => Target::Module(module.path().keyless()),
            Target::Resource(instance) => Target::Resource(instance.path().keyless()),
        }
    }

    /// The key of each call on the way, and then that of the resource.
    pub fn keys(&self) -> impl Iterator<Item = &InstanceKey> {
        let own = if let Target::Resource(instance) = self { Some(&instance.key) } else { None };
        self.module().0.iter().map(|(_, key)| key).chain(own)
    }
}
