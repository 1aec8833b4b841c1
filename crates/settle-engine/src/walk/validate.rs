//! Validation: the configuration evaluated with every variable and resource unknown, and no provider configured.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use settle_address::{ProviderSource, ResourcePath};
use settle_provider::Kind;
use settle_syntax::Diagnostics;
use settle_value::{Marks, Value};

use super::{Phase, Walk, Wanted};
use crate::graph::Node;
use crate::providers::gate::Traffic;
use crate::{Engine, Fallible, provisioner, quiet, schedule};

impl Engine {
    pub async fn validate(&self) -> Diagnostics {
        self.supervise(async {
            if let Some(walk) = self.validated().await {
                for connection in walk.connections() {
                    self.succeeds(self.validate_provider(&connection).await);
                }
            }
        })
        .await;
        self.take_reported()
    }

    /// `None` if there are errors, which are reported. Providers' own settings are left for when they are configured.
    pub(crate) async fn validated(&self) -> Option<Walk<'_>> {
        let blocks = self.setup.config.modules.values().flat_map(|module| module.resources.values());
        let sources: BTreeSet<&ProviderSource> = blocks.map(|block| &block.provider.config.source).collect();
        let started = try_join_all(sources.into_iter().map(|source| self.general_process(source))).await;
        self.succeeds(started.map(drop)).then_some(())?;
        let walk = Walk::new(self, Phase::Validate, None, BTreeMap::new());
        let succeeded = schedule::run(&self.graph.waits, async |id| {
            self.succeeds(match &self.graph.nodes[id] {
                Node::Resource(path) => walk.validate_block(path).await,
                node => walk.evaluate(node).map(drop),
            })
        });
        succeeded.await.iter().all(|succeeded| *succeeded).then_some(walk)
    }
}

impl<'e> Walk<'e> {
    async fn validate_block(&self, path: &ResourcePath) -> Fallible<()> {
        let declared = self.engine.declared(path).ok_or_else(quiet)?;
        for frame in self.frames(&path.module) {
            for wanted in self.expand(&frame, declared)?.into_iter().flatten() {
                self.validate_instance(&wanted).await?;
            }
        }
        Ok(())
    }

    async fn validate_instance(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let (engine, bound) = (self.engine, wanted.declared.bound);
        let config = self.arguments(wanted)?;
        let marks = if bound.ty.kind == Kind::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
        let value = Value::unknown(bound.ty.block().ty().clone()).with_marks(marks);
        self.check_preconditions(wanted)?;
        self.conclude(wanted, value.clone())?;
        for body in &bound.provisioners {
            body.evaluate(provisioner::schema(), &self.instance_scope(wanted, Some(&value)))?;
        }
        let process = engine.general_process(&wanted.declared.block.provider.config.source).await?;
        let route = engine.gate.route(None, Traffic::Compute, &bound.ty.name, &engine.setup.settings);
        let (reply, _) = engine.admitted(&route, 0, false).await?.run(process.validate(&bound.ty, &config)).await;
        engine.settle(reply, |problem| {
            let span = bound.body.span_of(&problem.path);
            engine.diagnose(problem).at(span).about(&wanted.address)
        })
    }
}
