//! Warnings about what a module's author or a provider has deprecated.

use settle_address::ModulePath;
use settle_config::Config;
use settle_syntax::Diagnostic;

use crate::Run;

/// The modules whose deprecations are worth a warning.
#[derive(Clone, Copy, Debug, Default)]
pub enum DeprecationScope {
    #[default]
    All,
    /// Those that the user can edit: the root module, and what it reaches by paths alone.
    Local,
    None,
}

/// A reference to a deprecated output, attribute or block.
pub(crate) struct DeprecatedUse {
    /// The module that holds the reference.
    pub module: ModulePath,
    pub warning: Diagnostic,
}

impl DeprecationScope {
    fn covers(self, config: &Config, module: &ModulePath) -> bool {
        match self {
            Self::All => true,
            Self::Local => config.is_local(module),
            Self::None => false,
        }
    }
}

impl Run {
    /// As in tofu, no scope hides a variable of the root module. `ignore_nested_deprecations` hides what a module
    /// does, and not what its caller gives it.
    pub(crate) fn warns_of_variables_in(&self, module: &ModulePath) -> bool {
        let Some((caller, _)) = module.parent() else { return true };
        self.inputs.deprecations.covers(&self.program.config, module) && !self.hides_deprecations_in(&caller)
    }

    fn hides_deprecations_in(&self, module: &ModulePath) -> bool {
        self.program.config.calls_to(module).any(|call| call.hides_deprecations)
    }

    pub(crate) fn warn_of_deprecated_uses(&self) {
        for DeprecatedUse { module, warning } in &self.program.graph.deprecated_uses {
            if self.inputs.deprecations.covers(&self.program.config, module) && !self.hides_deprecations_in(module) {
                self.runtime.report(warning.clone());
            }
        }
    }
}
