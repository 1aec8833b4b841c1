//! Evaluates provider configurations, and finds the one that an instance uses.

use std::rc::Rc;

use settle_address::{InstanceKey, ProviderConfig, ProviderInstance};
use settle_config::{ProviderChoice, ProviderKey};
use settle_lang::{Scope, evaluate_as};
use settle_lifecycle::rules::marks;
use settle_lifecycle::{Connection, Placement, Subject};
use settle_provider::ResourceType;
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::{Type, Value};

use super::expansion::{Expansion, Repeat};
use super::frame::Frame;
use super::{Phase, Walk, Wanted};
use crate::graph::Node;
use crate::plan::preview::MUST_BE_KNOWN;
use crate::{Fallible, Halt, Program, Run};

impl<'e> Walk<'e> {
    pub(super) fn evaluate_provider(&self, frame: &Frame<'e>, address: &ProviderConfig) -> Fallible<()> {
        let run = self.run;
        if self.phase != Phase::Validate {
            self.check_usable(address)?;
        }
        let for_each = run.program.config.provider(address).and_then(|block| block.for_each.as_ref());
        let expansion = match for_each {
            Some(expr) => {
                self.in_provider_scope(address, &self.scope(frame), |scope| Expansion::for_each(expr, scope))?
            }
            None => Expansion::Single,
        };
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
        let schema = run.program.catalog.schemas(&address.source)?.provider();
        for (key, repeat) in instances {
            let config = match run.program.graph.provider_bodies.get(address) {
                Some(body) => {
                    let module_scope = self.scope(frame).within(&repeat, None);
                    self.in_provider_scope(address, &module_scope, |scope| body.evaluate(schema, scope))?
                }
                None => schema.empty_value(),
            };
            self.connect(ProviderInstance { config: address.clone(), key }, config)?;
        }
        Ok(())
    }

    fn in_provider_scope<T>(&self, address: &ProviderConfig, module: &dyn Scope, work: impl Fn(&dyn Scope) -> T) -> T {
        let is_from_test = self.run.program.config.provider(address).is_some_and(|block| block.is_from_test);
        match self.run.trial().filter(|_| is_from_test) {
            Some(trial) => work(&*trial.provider_scope(module)),
            None => work(module),
        }
    }

    /// Validation lets these pass: a block that only the state uses, and an alias that a caller would pass in.
    fn check_usable(&self, address: &ProviderConfig) -> Fallible<()> {
        let Program { config, graph, .. } = &*self.run.program;
        if address.alias.is_some() && config.provider(address).is_none() {
            let error = Diagnostic::error(format!("there is no configuration for {address}"));
            return Err(error
                .help("add a `provider` block with this `alias`, or plan a module that calls this one")
                .into());
        }
        let errors = graph.id(&Node::Provider(address.clone())).and_then(|node| graph.errors.get(&node));
        Ok(errors.cloned().unwrap_or_default().into_result(())?)
    }

    fn connect(&self, address: ProviderInstance, config: Value) -> Fallible<Rc<Connection>> {
        let Run { program, runtime, .. } = self.run;
        let build = program.build_of(&address.config.source)?;
        let config = marks::like(build.schemas.provider(), &config, &config);
        runtime.learn_secrets(&config);
        let place = placement(program.clone(), address.config.clone());
        let connection = match self.phase {
            _ if let Some(mock) = self.run.trial().and_then(|trial| trial.mock(&address.config)) => {
                Connection::new(build.clone(), address.clone(), config, place).answered_by(mock)
            }
            // Validation sees every variable as unknown, which is no reason to give up a kept process.
            Phase::Validate => Connection::new(build.clone(), address.clone(), config, place),
            _ => runtime.pool.connect(build, address.clone(), config, place),
        };
        self.connections.borrow_mut().insert(address, connection.clone());
        Ok(connection)
    }

    pub fn subject(&self, wanted: &Wanted<'e>) -> Fallible<Subject<'e>> {
        Ok(self.run.subject(self.connection(wanted)?, wanted.declared.bound.ty.clone(), wanted.address.clone().into()))
    }

    /// For an object that the configuration does not ask for.
    pub fn stored_subject(&self, address: &ObjectAddress, provider: &ProviderInstance) -> Fallible<Subject<'e>> {
        let (program, source, instance) = (&self.run.program, &provider.config.source, &address.instance);
        let ty = program.catalog.resource_type(source, &instance.resource).map_err(|error| error.about(address))?;
        let ty =
            ResourceType { provider_meta: program.graph.provider_metas.get(&instance.module.path(), source), ..ty };
        Ok(self.run.subject(self.stored_connection(provider, address)?, ty, address.clone()))
    }

    pub fn connections(&self) -> Vec<Rc<Connection>> {
        self.connections.borrow().values().cloned().collect()
    }

    /// The connection for an object in the state. A default configuration in the root module needs no block.
    pub fn stored_connection(&self, provider: &ProviderInstance, object: &ObjectAddress) -> Fallible<Rc<Connection>> {
        if let Some(connection) = self.connections.borrow().get(provider) {
            return Ok(connection.clone());
        }
        let config = &provider.config;
        if config.module.is_root() && config.alias.is_none() && self.run.program.config.provider(config).is_none() {
            let schemas = self.run.program.catalog.schemas(&config.source).map_err(|error| error.about(object))?;
            return self.connect(provider.clone(), schemas.provider().empty_value());
        }
        let error = Diagnostic::error(format!("{object} belongs to {provider}, which is no longer configured"))
            .help("put that provider configuration back until its objects are destroyed");
        let declared = self.run.program.declared(&object.instance.path());
        Err(match declared.and_then(|declared| declared.block.provider.key.as_ref()) {
            Some(ProviderKey::Own(key) | ProviderKey::Passed(_, key)) => error.at(&key.span).into(),
            None => error.into(),
        })
    }

    pub fn connection(&self, wanted: &Wanted<'e>) -> Fallible<Rc<Connection>> {
        let choice = &wanted.declared.block.provider;
        let (address, expr) = self.chosen(choice, &wanted.frame, &wanted.repeat)?;
        let connection = self.connections.borrow().get(&address).cloned();
        connection.ok_or_else(|| {
            let error =
                Diagnostic::error(format!("there is no {address}")).help("use one of the keys of its `for_each`");
            error.at(expr.map_or(&wanted.declared.block.header, |expr| &expr.span)).into()
        })
    }

    /// The instance that a choice comes to in a module instance, with the expression that gives its key.
    pub(super) fn chosen<'c>(
        &self,
        choice: &'c ProviderChoice,
        frame: &Frame<'e>,
        repeat: &Repeat,
    ) -> Fallible<(ProviderInstance, Option<&'c settle_syntax::Expr>)> {
        let (key, expr) = match &choice.key {
            None => (InstanceKey::Single, None),
            Some(ProviderKey::Own(expr)) => (self.provider_key(expr, frame, repeat)?, Some(expr)),
            Some(ProviderKey::Passed(module, expr)) => {
                let frame_at = |depth: usize| self.frame(&frame.address.ancestor(depth)).ok_or_else(Halt::impossible);
                let (caller, called) = (frame_at(module.0.len().saturating_sub(1))?, frame_at(module.0.len())?);
                (self.provider_key(expr, &caller, &called.repeat)?, Some(expr))
            }
        };
        Ok((ProviderInstance { config: choice.config.clone(), key }, expr))
    }

    fn provider_key(
        &self,
        expr: &settle_syntax::Expr,
        frame: &Frame<'e>,
        repeat: &Repeat,
    ) -> Result<InstanceKey, Diagnostic> {
        let key = evaluate_as(expr, &Type::String, "the provider's key", &self.scope(frame).within(repeat, None))?;
        InstanceKey::from_value(&key).filter(|_| key.marks().is_empty()).ok_or_else(|| {
            Diagnostic::error(format!("the key of a provider {MUST_BE_KNOWN}"))
                .at(&expr.span)
                .help("build it from variables, locals and `each`")
        })
    }
}

fn placement(program: Rc<Program>, address: ProviderConfig) -> Placement {
    Rc::new(move |diagnostic, path| {
        let argument = program.graph.provider_bodies.get(&address).map(|body| body.span_of(path));
        match argument.or(program.config.provider(&address).map(|block| &block.header)) {
            Some(span) => diagnostic.at(span),
            None => diagnostic.help(format!("give it its settings in a `provider \"{}\"` block", address.source.name)),
        }
    })
}
