//! What a test changes about a run: stand-ins for providers and modules, further names, and a look at the result.

use std::rc::Rc;
use std::sync::Arc;

use settle_address::{ModuleInstance, ProviderConfig, ResourceInstance};
use settle_lang::Scope;
use settle_lifecycle::Connection;
use settle_provider::Provider;
use settle_syntax::Diagnostic;
use settle_value::Value;

use crate::Run;

/// The defaults change nothing.
pub trait Trial {
    /// The scope of a test file's `provider` block, around that of the root module.
    fn provider_scope<'a>(&'a self, module: &'a dyn Scope) -> Box<dyn Scope + 'a>;

    /// What answers for a provider configuration that is never to be configured.
    fn mock(&self, _provider: &ProviderConfig) -> Option<Arc<dyn Provider>> {
        None
    }

    /// What answers for one instance, be its provider mocked or the instance overridden.
    fn double(&self, _instance: &ResourceInstance, _provider: &ProviderConfig) -> Option<Arc<dyn Provider>> {
        None
    }

    /// The outputs of a module instance whose content is left out.
    fn module_outputs(&self, _module: &ModuleInstance) -> Option<Value> {
        None
    }

    /// Whether `prevent_destroy` does not hold for an instance.
    fn may_destroy(&self, _instance: &ResourceInstance) -> bool {
        false
    }

    /// Is told of each diagnostic that says that a condition of an object has failed.
    fn note_failed_check(&self, _object: &str, _diagnostic: &Diagnostic) {}

    /// Whether [`Trial::examine`] is to be called.
    fn examines(&self) -> bool {
        false
    }

    /// Sees the root module at the end of a plan or of a round of an apply, a failed one too.
    fn examine(&self, _module: &dyn Scope, _outputs: Value) {}
}

impl Run {
    pub(crate) fn trial(&self) -> Option<&dyn Trial> {
        self.inputs.trial.as_deref()
    }

    /// The connection through which an instance is reached.
    pub(crate) fn or_double(&self, connection: Rc<Connection>, instance: &ResourceInstance) -> Rc<Connection> {
        match self.trial().and_then(|trial| trial.double(instance, &connection.address.config)) {
            Some(double) => connection.answered_by(double),
            None => connection,
        }
    }

    pub(crate) fn has_double(&self, instance: &ResourceInstance, provider: &ProviderConfig) -> bool {
        self.trial().is_some_and(|trial| trial.double(instance, provider).is_some())
    }
}
