//! Many targets, asked about an instance at a cost that does not grow with their number.

use std::collections::HashSet;

use crate::{InstanceKey, ModuleInstance, ModulePath, ResourceInstance, ResourcePath, Target};

#[derive(Debug, Default)]
pub struct TargetSet {
    targets: HashSet<Target>,
    modules: HashSet<ModulePath>,
    blocks: HashSet<ResourcePath>,
}

impl TargetSet {
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// Whether [`Target::contains`] holds for one of them.
    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        !self.is_empty() && Target::all_containing(instance).any(|target| self.targets.contains(&target))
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
        for target in targets {
            match target {
                Target::Module(module) => set.modules.insert(module.path()),
                Target::Resource(instance) => set.blocks.insert(instance.path()),
            };
            set.targets.insert(target.clone());
        }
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

    /// The key of each call on the way, and then that of the resource.
    pub fn keys(&self) -> impl Iterator<Item = &InstanceKey> {
        let own = if let Target::Resource(instance) = self { Some(&instance.key) } else { None };
        self.module().0.iter().map(|(_, key)| key).chain(own)
    }
}
