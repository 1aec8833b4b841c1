//! Evaluates provider configurations, and finds the one that an instance uses.

use std::rc::Rc;

use settle_address::{InstanceKey, ProviderConfig, ProviderInstance};
use settle_config::ProviderKey;
use settle_lang::evaluate_as;
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::{Type, Value};

use super::expansion::{Expansion, Repeat};
use super::frame::Frame;
use super::{Phase, Walk, Wanted};
use crate::Fallible;
use crate::providers::connection::Connection;

impl<'e> Walk<'e> {
    pub(super) fn evaluate_provider(&self, frame: &Frame<'e>, address: &ProviderConfig) -> Fallible<()> {
        let engine = self.engine;
        let for_each = engine.setup.config.provider(address).and_then(|block| block.for_each.as_ref());
        let expansion = for_each.map_or(Ok(Expansion::Single), |expr| Expansion::for_each(expr, &self.scope(frame)))?;
        let instances = match for_each {
            Some(expr) if self.phase == Phase::Validate => {
                vec![(InstanceKey::Single, Repeat::stand_in(&settle_config::Repetition::ForEach(expr.clone())))]
            }
            Some(expr) if !expansion.is_known() => {
                let error = Diagnostic::error("the keys of a provider's `for_each` must be known while planning");
                return Err(error.at(&expr.span).help("build them from variables and locals only").into());
            }
            _ => expansion.instances(),
        };
        let schema = engine.catalog.schemas(&address.source)?.provider();
        for (key, repeat) in instances {
            let config = match engine.graph.provider_bodies.get(address) {
                Some(body) => body.evaluate(schema, &self.scope(frame).within(&repeat, None))?,
                None => schema.empty_value(),
            };
            self.connect(ProviderInstance { config: address.clone(), key }, config);
        }
        Ok(())
    }

    fn connect(&self, address: ProviderInstance, config: Value) -> Rc<Connection> {
        let config = match self.engine.catalog.schemas(&address.config.source) {
            Ok(schemas) => crate::rules::marks::like(schemas.provider(), &config, &config),
            Err(_) => config,
        };
        let connection = match self.phase {
            Phase::Validate => self.engine.connect_for_validation(address.clone(), config),
            _ => self.engine.connect(address.clone(), config),
        };
        self.connections.borrow_mut().insert(address, connection.clone());
        connection
    }

    pub(super) fn connections(&self) -> Vec<Rc<Connection>> {
        self.connections.borrow().values().cloned().collect()
    }

    /// The connection for an object in the state. A default configuration in the root module needs no block.
    pub fn stored_connection(&self, provider: &ProviderInstance, object: &ObjectAddress) -> Fallible<Rc<Connection>> {
        if let Some(connection) = self.connections.borrow().get(provider) {
            return Ok(connection.clone());
        }
        let config = &provider.config;
        if config.module.is_root() && config.alias.is_none() && self.engine.setup.config.provider(config).is_none() {
            let schemas = self.engine.catalog.schemas(&config.source).map_err(|error| error.about(object))?;
            return Ok(self.connect(provider.clone(), schemas.provider().empty_value()));
        }
        let error = Diagnostic::error(format!("{object} belongs to {provider}, which is no longer configured"))
            .help("put that provider configuration back until its objects are destroyed");
        let declared = self.engine.declared(&object.instance.path());
        Err(match declared.and_then(|declared| declared.block.provider.key.as_ref()) {
            Some(ProviderKey::Own(key) | ProviderKey::Passed(_, key)) => error.at(&key.span).into(),
            None => error.into(),
        })
    }

    pub fn connection(&self, wanted: &Wanted<'e>) -> Fallible<Rc<Connection>> {
        let choice = &wanted.declared.block.provider;
        let (key, expr) = match &choice.key {
            None => (InstanceKey::Single, None),
            Some(ProviderKey::Own(expr)) => (self.provider_key(expr, &wanted.frame, &wanted.repeat)?, Some(expr)),
            Some(ProviderKey::Passed(module, expr)) => {
                let frame_at =
                    |depth: usize| self.frame(&wanted.address.module.ancestor(depth)).ok_or_else(crate::quiet);
                let (caller, called) = (frame_at(module.0.len().saturating_sub(1))?, frame_at(module.0.len())?);
                (self.provider_key(expr, &caller, &called.repeat)?, Some(expr))
            }
        };
        let address = ProviderInstance { config: choice.config.clone(), key };
        let connection = self.connections.borrow().get(&address).cloned();
        connection.ok_or_else(|| {
            let error =
                Diagnostic::error(format!("there is no {address}")).help("use one of the keys of its `for_each`");
            error.at(expr.map_or(&wanted.declared.block.header, |expr| &expr.span)).into()
        })
    }

    fn provider_key(
        &self,
        expr: &settle_syntax::Expr,
        frame: &Frame<'e>,
        repeat: &Repeat,
    ) -> Result<InstanceKey, Diagnostic> {
        let key = evaluate_as(expr, &Type::String, "the provider's key", &self.scope(frame).within(repeat, None))?;
        InstanceKey::from_value(&key).filter(|_| key.marks().is_empty()).ok_or_else(|| {
            Diagnostic::error("the key of a provider must be known while planning, and not sensitive")
                .at(&expr.span)
                .help("build it from variables, locals and `each`")
        })
    }
}
