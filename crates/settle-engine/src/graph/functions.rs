//! The names of provider functions, and what their callers wait for.

use std::collections::BTreeMap;

use settle_address::ModulePath;
use settle_config::{Config, Module, ProviderChoice};

use super::NodeId;
use crate::schedule;

/// `provider::NAME::FUNCTION`, or `provider::NAME::ALIAS::FUNCTION`.
pub(crate) struct FunctionName<'a> {
    pub provider: &'a str,
    pub alias: Option<&'a str>,
    pub function: &'a str,
}

impl<'a> FunctionName<'a> {
    /// `None` unless it names a provider that the module requires.
    pub fn parse(name: &'a str, module: &Module) -> Option<Self> {
        let parts: Vec<&str> = name.strip_prefix("provider::")?.split("::").collect();
        let (provider, alias, function) = match parts[..] {
            [provider, function] => (provider, None, function),
            [provider, alias, function] => (provider, Some(alias), function),
            _ => return None,
        };
        module.required_providers.contains_key(provider).then_some(Self { provider, alias, function })
    }

    /// The configuration that it selects. `None` for an alias that the module does not have.
    pub fn choice(&self, config: &Config, module: &ModulePath) -> Option<ProviderChoice> {
        config.provider_choice(module, self.provider, self.alias)
    }
}

/// Has the callers of each provider's functions wait for that provider, except those that its settings come from. They
/// are always evaluated first, and so always call it unconfigured.
pub(super) fn wait_for_providers(waits: &mut [Vec<NodeId>], callers: BTreeMap<NodeId, Vec<NodeId>>) {
    for (provider, callers) in callers {
        let is_earlier = schedule::reachable(waits, [provider]);
        for caller in callers {
            if !is_earlier[caller] && !waits[caller].contains(&provider) {
                waits[caller].push(provider);
            }
        }
    }
}
