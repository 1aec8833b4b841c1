//! Warnings about the variables and outputs that a module's author has deprecated.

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

/// A reference to a deprecated output.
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
    /// As in tofu, no scope hides a variable of the root module.
    pub(crate) fn warns_of_variables_in(&self, module: &ModulePath) -> bool {
        module.is_root() || self.inputs.deprecations.covers(&self.program.config, module)
    }

    pub(crate) fn warn_of_deprecated_outputs(&self) {
        let is_covered = |used: &&DeprecatedUse| self.inputs.deprecations.covers(&self.program.config, &used.module);
        self.program
            .graph
            .deprecated_uses
            .iter()
            .filter(is_covered)
            .for_each(|used| self.runtime.report(used.warning.clone()));
    }
}
