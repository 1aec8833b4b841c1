//! Validation: the configuration evaluated with every variable and resource unknown, and no provider configured.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use settle_address::{Mode, ProviderSource, ResourcePath};
use settle_provider::Kind;
use settle_syntax::Diagnostics;
use settle_value::{Marks, Value};

use super::{Phase, Walk, Wanted};
use crate::graph::Node;
use crate::{Fallible, Halt, Run, schedule};
use settle_lifecycle::Traffic;

impl Run {
    pub async fn validate(&self) -> Diagnostics {
        let (runtime, bodies) = (&self.runtime, &self.program.graph.provider_bodies);
        self.supervise(async {
            let Some(walk) = runtime.reported(self.validated().await) else { return };
            // A block that sets nothing is not checked, since the environment may supply everything.
            for connection in walk.connections().iter().filter(|it| bodies.contains_key(&it.address.config)) {
                runtime.reported(runtime.validate_provider(connection).await);
            }
        })
        .await;
        runtime.take_reported()
    }

    /// Providers' own settings are left for when they are configured.
    pub(crate) async fn validated(&self) -> Fallible<Walk<'_>> {
        let Run { program, runtime, .. } = self;
        let blocks = program.config.modules.values().flat_map(|module| module.resources.values());
        let sources: BTreeSet<&ProviderSource> = blocks.map(|block| &block.provider.config.source).collect();
        try_join_all(sources.into_iter().map(async |source| runtime.general_process(program.build_of(source)?).await))
            .await?;
        let walk = Walk::new(self, Phase::Validate, None, BTreeMap::new());
        let validate = async |id: usize| match &program.graph.nodes[id] {
            Node::Resource(path) => walk.validate_block(path).await,
            node => walk.evaluate(node).map(drop),
        };
        schedule::run_all(&program.graph.waits, validate).await?;
        Ok(walk)
    }
}

impl<'e> Walk<'e> {
    async fn validate_block(&self, path: &ResourcePath) -> Fallible<()> {
        let declared = self.run.program.declared(path).ok_or_else(Halt::impossible)?;
        for frame in self.frames(&path.module) {
            for wanted in self.expand(&frame, declared)?.into_iter().flatten() {
                match path.resource.mode {
                    Mode::List => self.validate_list(&wanted).await?,
                    _ => self.validate_instance(&wanted).await?,
                }
            }
        }
        Ok(())
    }

    async fn validate_instance(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let (run, bound) = (self.run, wanted.declared.bound);
        let config = self.arguments(wanted)?;
        let marks = if bound.ty.kind == Kind::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
        let value = Value::unknown(bound.ty.block().ty().clone()).with_marks(marks);
        self.check_preconditions(wanted)?;
        self.conclude(wanted, value.clone())?;
        if let Some(expr) = &wanted.declared.block.lifecycle.prevent_destroy {
            crate::plan::protection::protection(expr, &self.scope(&wanted.frame))?;
        }
        self.validate_provisioners(wanted, &value)?;
        let build = run.program.build_of(&wanted.declared.block.provider.config.source)?;
        let process = run.runtime.general_process(build).await?;
        let reply = run.runtime.locally(Traffic::Compute, 0, process.validate(&bound.ty, &config)).await?;
        run.runtime.accept(reply, |problem| {
            let span = bound.body.span_of(&problem.path);
            run.runtime.diagnose(problem).at(span).about(&wanted.address)
        })
    }
}
