//! What a stored dependency on a block means for instances: the groups that order their changes.

use settle_address::{ModuleInstance, ResourceInstance, ResourcePath};

use crate::Change;

/// The instances of a block: all of them, or those in one module instance.
pub(crate) type Group = (ResourcePath, Option<ModuleInstance>);

/// The groups that an instance belongs to.
pub(crate) fn groups_of(instance: &ResourceInstance) -> [Group; 2] {
    [(instance.path(), None), (instance.path(), Some(instance.module.clone()))]
}

/// What `instance` means by a dependency: within its own module, only its own module instance.
pub(crate) fn group_for(instance: &ResourceInstance, dependency: &ResourcePath) -> Group {
    let is_neighbour = dependency.module.0.iter().eq(instance.module.0.iter().map(|(call, _)| call));
    (dependency.clone(), is_neighbour.then(|| instance.module.clone()))
}

impl Change {
    /// An object that the plan moves to another module instance may leave its parent or its children behind.
    pub(crate) fn former_place(&self) -> Option<&ResourceInstance> {
        self.former_key().filter(|former| former.module != self.address.instance.module)
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = Group> {
        let former = self.former_place().map(|former| (former.path(), Some(former.module.clone())));
        groups_of(&self.address.instance).into_iter().chain(former)
    }

    pub(crate) fn groups_for(&self, dependency: &ResourcePath) -> impl Iterator<Item = Group> + use<> {
        let former = self.former_place().map(|former| group_for(former, dependency));
        [group_for(&self.address.instance, dependency)].into_iter().chain(former.filter(|(_, module)| module.is_some()))
    }
}
