//! Validation: the configuration evaluated with every variable and resource unknown, and no provider configured.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::future::LocalBoxFuture;
use futures::future::try_join_all;
use settle_address::{InstanceKey, Mode, ModuleInstance, ModulePath, ProviderSource, ResourceInstance, ResourcePath};
use settle_config::{Import, ImportId, Repetition};
use settle_lang::elements;
use settle_lifecycle::Traffic;
use settle_provider::Kind;
use settle_syntax::{Diagnostic, Diagnostics, Severity};
use settle_value::{Marks, Value};

use super::expansion::{Expansion, Repeat};
use super::frame::Frame;
use super::{Phase, Walk, Wanted};
use crate::expression::{evaluate_fully, lies_in};
use crate::graph::{Node, NodeId};
use crate::{Fallible, Halt, Run, schedule};

impl Run {
    pub fn validate(&self) -> LocalBoxFuture<'_, Diagnostics> {
        Box::pin(async move {
            let (runtime, bodies) = (&self.runtime, &self.program.graph.provider_bodies);
            self.supervise(async {
                let Some((walk, errors)) = runtime.reported(self.validation().await) else { return };
                runtime.report(errors);
                let resources = self.program.graph.resources.values();
                resources.for_each(|resource| runtime.report(resource.instance_errors.clone().map(as_warning)));
                // A block that sets nothing is not checked, since the environment may supply everything.
                for connection in walk.connections().iter().filter(|it| bodies.contains_key(&it.address.config)) {
                    runtime.reported(runtime.validate_provider(connection).await);
                }
            })
            .await;
            runtime.take_reported()
        })
    }

    /// Providers' own settings are left for when they are configured.
    pub(crate) async fn validated(&self) -> Fallible<Walk<'_>> {
        let (walk, errors) = self.validation().await?;
        Ok(errors.into_result(walk)?)
    }

    /// What fails is unknown to whatever uses it. So the walk reaches every node, and no error follows from another.
    async fn validation(&self) -> Fallible<(Walk<'_>, Diagnostics)> {
        let Run { program, runtime, .. } = self;
        let graph = &program.graph;
        let blocks = graph.resources.keys().filter_map(|path| program.config.resource(path));
        let sources: BTreeSet<&ProviderSource> = blocks.map(|block| &block.provider.config.source).collect();
        try_join_all(sources.into_iter().map(async |source| runtime.general_process(program.build_of(source)?).await))
            .await?;
        self.warn_of_deprecated_uses();
        for error in graph.resources.values().flat_map(|resource| &resource.trigger_errors).flatten() {
            runtime.report(as_warning(error.clone()));
        }
        let walk = Walk::new(self, Phase::Validate, None, BTreeMap::new());
        let errors = RefCell::new(graph.errors_in_force());
        let validate = async |id: NodeId| match walk.validate_node(id).await {
            Err(halt @ Halt::Failed(_)) => {
                let is_known = |error: &Diagnostic| graph.errors.get(&id).is_some_and(|known| repeats(error, known));
                errors.borrow_mut().extend(halt.into_errors().into_iter().filter(|error| !is_known(error)));
                Ok(())
            }
            result => result,
        };
        schedule::run_all(&graph.waits, validate).await?;
        let mut errors = errors.into_inner();
        errors.0.sort_by_cached_key(|error| error.span().map(|span| (span.file.name.clone(), span.range().start)));
        Ok((walk, errors))
    }
}

fn as_warning(error: Diagnostic) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..error }
}

/// Evaluation runs into the very references and arguments that the graph has found to be wrong.
fn repeats(error: &Diagnostic, known: &Diagnostics) -> bool {
    known.iter().any(|other| match other.span() {
        span if span == error.span() => other.summary == error.summary,
        span => span.is_some_and(|span| lies_in(error, span)),
    })
}

impl<'e> Walk<'e> {
    async fn validate_node(&self, id: NodeId) -> Fallible<()> {
        let graph = &self.run.program.graph;
        match &graph.nodes[id] {
            Node::Provider(_) if graph.idle_providers.contains(&id) => Ok(()),
            Node::Resource(path) => self.validate_block(path).await,
            node @ Node::Expand(path) => self.evaluate(node).map(drop).inspect_err(|_| self.enter_anyway(path)),
            node => self.evaluate(node).map(drop),
        }
    }

    /// A module is validated even if the `count` or `for_each` of its call is wrong.
    fn enter_anyway(&self, path: &ModulePath) {
        let config = &self.run.program.config;
        let Some(((parent, name), call)) = path.parent().zip(config.call(path)) else { return };
        for caller in self.frames(&parent) {
            let address = caller.address.child(name, InstanceKey::Single);
            self.add_frame(Frame::new(address, &config.modules[path], Repeat::stand_in(&call.repetition)));
            caller.set_call(name, Expansion::Unknown);
        }
    }

    async fn validate_block(&self, path: &ResourcePath) -> Fallible<()> {
        // Without a schema there is nothing to add to the graph's error.
        let Some(declared) = self.run.program.declared(path) else { return Ok(()) };
        let mut results = Vec::new();
        for frame in self.frames(&path.module) {
            let expanded = self.expand(&frame, declared).map(drop);
            // As in tofu, `enabled` is left to the plan.
            results.extend((!matches!(declared.block.repetition, Repetition::Enabled(_))).then_some(expanded));
            let (module, resource) = (frame.address.clone(), path.resource.clone());
            let address = ResourceInstance { module, resource, key: InstanceKey::Single };
            let wanted = Wanted { address, declared, frame, repeat: Repeat::stand_in(&declared.block.repetition) };
            match path.resource.mode {
                Mode::List => results.push(self.validate_list(&wanted).await),
                _ => results.extend([self.validate_arguments(&wanted).await, self.validate_lifecycle(&wanted)]),
            }
        }
        let imports = self.run.program.config.root().imports.iter().filter(|import| import.resource == *path);
        results.extend(imports.map(|import| self.validate_import(import)));
        schedule::all(results)
    }

    fn validate_import(&self, import: &Import) -> Fallible<()> {
        let root = self.frame(&ModuleInstance::default()).ok_or_else(Halt::impossible)?;
        let (ImportId::Text(id) | ImportId::Identity(id)) = &import.id;
        let check = |repeat: Repeat| evaluate_fully(id, &self.scope(&root).within(&repeat, None)).map(drop);
        let Some(for_each) = &import.for_each else { return Ok(check(Repeat::default())?) };
        // The plan refuses a secret, whose elements would have no marks.
        let collection = Some(evaluate_fully(for_each, &self.scope(&root))?).filter(|it| it.marks().is_empty());
        let pairs = collection.map(|it| elements(&it, &for_each.span)).transpose()?.flatten().unwrap_or_default();
        let mut repeats =
            pairs.into_iter().map(|(key, value)| Repeat { index: None, key: Some(key), value: Some(value) });
        Ok(repeats.try_for_each(check)?)
    }

    fn validate_lifecycle(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let bound = wanted.declared.bound;
        let marks = if bound.ty.kind == Kind::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
        let value = Value::unknown(bound.ty.block().ty().clone()).with_marks(marks);
        let mut results = vec![self.check_preconditions(wanted), self.conclude(wanted, value.clone())];
        if let Some(expr) = &wanted.declared.block.lifecycle.prevent_destroy {
            let protection = crate::plan::protection::protection(expr, &self.scope(&wanted.frame));
            results.push(protection.map(drop).map_err(Halt::from));
        }
        results.push(self.validate_provisioners(wanted, &value).map_err(Halt::from));
        schedule::all(results)
    }

    async fn validate_arguments(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let (run, bound) = (self.run, wanted.declared.bound);
        let config = self.arguments(wanted)?;
        let build = run.program.build_of(&wanted.declared.block.provider.config.source)?;
        let process = run.runtime.general_process(build).await?;
        let reply = run.runtime.locally(Traffic::Compute, 0, process.validate(&bound.ty, &config)).await?;
        run.runtime.accept(reply, |problem| {
            let span = bound.body.span_of(&problem.path);
            run.runtime.diagnose(problem).at(span).about(&wanted.address)
        })
    }
}
