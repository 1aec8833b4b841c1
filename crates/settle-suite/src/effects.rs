//! What a run does outside of its state. That must not be done twice, nor be lost sight of.

use settle_address::{Mode, ResourcePath};
use settle_converge::Settings;
use settle_engine::{Change, Plan};

use crate::stage::Prepared;

pub(crate) fn is_managed_write(change: &Change) -> bool {
    change.address.instance.resource.mode == Mode::Managed && change.has_effect()
}

impl Prepared {
    pub fn real_writes<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = &'a Change> {
        plan.changes.iter().filter(|change| {
            let provider = &change.provider.config;
            is_managed_write(change)
                && !provider.source.is_logical()
                && self.is_real(&change.address.instance, provider)
        })
    }

    pub fn provisions(&self, plan: &Plan) -> bool {
        let changes = plan.changes.iter().filter(|change| change.action.creates() || change.action.deletes());
        let mut blocks = changes.filter_map(|change| self.program.config.resource(&change.address.instance.path()));
        blocks.any(|block| !block.provisioners.is_empty())
    }

    pub fn does_anything_real(&self, plan: &Plan) -> bool {
        let invokes = plan.invocations.iter().any(|it| self.is_real(&it.action, &it.provider.config));
        self.real_writes(plan).next().is_some() || invokes || self.provisions(plan)
    }

    /// Whether planning alone may run a program or a function.
    pub fn reads_by_acting(&self, settings: &Settings) -> bool {
        self.program.config.modules.iter().any(|(path, module)| {
            let mut acting = module.resources.values().filter(|block| {
                matches!(block.resource.mode, Mode::Data | Mode::Ephemeral) && settings.acts(&block.resource.type_name)
            });
            acting.any(|block| {
                let instance = ResourcePath { module: path.clone(), resource: block.resource.clone() }.keyless();
                self.is_real(&instance, &block.provider.config)
            })
        })
    }
}
