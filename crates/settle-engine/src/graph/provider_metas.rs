//! The values of the modules' `provider_meta` blocks.

use std::collections::BTreeMap;

use settle_address::{ModulePath, ProviderSource};
use settle_config::Config;
use settle_lang::Variables;
use settle_syntax::Diagnostics;
use settle_value::Value;

use crate::Catalog;
use crate::body::BoundBody;

#[derive(Default)]
pub(crate) struct ProviderMetas(BTreeMap<ModulePath, BTreeMap<ProviderSource, Value>>);

impl ProviderMetas {
    /// A block is passed over if its module does not use the provider, or the provider takes none.
    pub fn evaluate(config: &Config, catalog: &Catalog, errors: &mut Diagnostics) -> Self {
        let mut metas = Self::default();
        for (path, module) in &config.modules {
            for (local_name, block) in &module.provider_metas {
                let source = module.provider_source(local_name);
                let is_used = module.resources.values().any(|resource| resource.provider.config.source == source);
                let schemas = catalog.0.get(&source).filter(|_| is_used);
                let Some(schema) = schemas.and_then(|schemas| schemas.provider_meta()) else { continue };
                let body = BoundBody::bind(&block.body, &block.header, schema);
                if let Some(value) = errors.take(body.and_then(|body| body.evaluate(schema, &Variables::default()))) {
                    metas.0.entry(path.clone()).or_default().insert(source, value);
                }
            }
        }
        metas
    }

    /// A module's block applies to its own resources, and not to those of the modules that it calls.
    pub fn get(&self, module: &ModulePath, source: &ProviderSource) -> Option<Value> {
        self.0.get(module)?.get(source).cloned()
    }
}
