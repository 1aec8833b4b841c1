//! A configuration bound to its providers' schemas. It never changes, so any number of runs can share it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::join_all;
use settle_address::{ProviderSource, ResourcePath};
use settle_config::{Config, ResourceBlock};
use settle_lifecycle::Build;
use settle_provider::ProviderFactory;
use settle_syntax::{Diagnostic, Diagnostics};

use crate::Catalog;
use crate::catalog::not_installed;
use crate::graph::{BoundResource, Graph};

pub struct Program {
    pub config: Arc<Config>,
    pub catalog: Catalog,
    pub builds: BTreeMap<ProviderSource, Build>,
    pub(crate) graph: Graph,
}

/// A `resource`, `data` or `ephemeral` block with what the graph knows of it.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'e> {
    pub block: &'e ResourceBlock,
    pub bound: &'e BoundResource,
}

impl Declared<'_> {
    /// Whether a create or a delete also runs provisioners or actions.
    pub fn runs_more_than_writes(self) -> bool {
        !self.block.provisioners.is_empty() || !self.block.lifecycle.action_triggers.is_empty()
    }
}

impl Program {
    /// Loads the schemas and binds the configuration to them. What does not fit is reported by validation and by a plan.
    /// `providers` has every one that the configuration or the state needs, the built-in one included.
    pub async fn build(
        config: Arc<Config>,
        providers: &BTreeMap<ProviderSource, Arc<dyn ProviderFactory>>,
    ) -> Result<Rc<Self>, Diagnostics> {
        let loading = providers.iter().map(|(source, factory)| async move {
            let build = Build::load(source.clone(), factory.clone()).await.map_err(|problem| {
                Diagnostic::error(problem.summary).detail(problem.detail).about(source).help("run `settle init` again")
            })?;
            Ok((source.clone(), build))
        });
        let builds: BTreeMap<_, _> = join_all(loading).await.into_iter().collect::<Result<_, Diagnostic>>()?;
        let catalog = Catalog(builds.iter().map(|(source, build)| (source.clone(), build.schemas.clone())).collect());
        let graph = Graph::build(&config, &catalog).map_err(|tangle| tangle.errors)?;
        Ok(Rc::new(Self { graph, config, catalog, builds }))
    }

    pub(crate) fn build_of(&self, source: &ProviderSource) -> Result<&Build, Diagnostic> {
        self.builds.get(source).ok_or_else(|| not_installed(source))
    }

    pub(crate) fn declared(&self, path: &ResourcePath) -> Option<Declared<'_>> {
        Some(Declared { block: self.config.resource(path)?, bound: self.graph.resources.get(path)? })
    }
}
