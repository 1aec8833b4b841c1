//! A query: the `list` blocks, and as much of a plan as they refer to. It changes neither objects nor the state.

mod adoption;
mod search;

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures::future::LocalBoxFuture;
use settle_address::{InstanceKey, Mode, ProviderInstance, ResourceInstance, ResourcePath};
use settle_provider::{Found, ResourceType};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Value;

pub(crate) use self::search::{list_schema, within_config};
use crate::plan::Planner;
use crate::schedule::{self, concurrently};
use crate::walk::expansion::unknown_instances;
use crate::walk::{Walk, Wanted};
use crate::{Fallible, Halt, PlanOptions, Run};

pub struct Query<'a> {
    /// Asks for the blocks that would bring each object under management.
    pub generates: bool,
    /// Told of each list as it begins, with the value of its `config` block, or null.
    pub on_start: &'a dyn Fn(&ResourceInstance, &Value),
}

/// What one instance of a `list` block has found.
pub struct Listing {
    pub address: ResourceInstance,
    pub hits: Vec<Hit>,
    listed: ResourceType,
    provider: ProviderInstance,
    /// Among the instances of its block, if that has `count` or `for_each`.
    position: Option<usize>,
}

pub struct Hit {
    pub found: Found,
    /// Absent unless it was asked for, and for an object that is managed or listed already.
    pub adoption: Option<Adoption>,
}

/// The text of the two blocks that bring an object under management.
pub struct Adoption {
    pub resource: String,
    pub import: String,
}

struct Searcher<'a> {
    query: Query<'a>,
    listings: RefCell<BTreeMap<ResourceInstance, Listing>>,
}

impl Listing {
    pub fn identity_version(&self) -> u64 {
        self.listed.schema.identity.as_ref().map_or(0, |schema| schema.version)
    }
}

impl Run {
    /// The lists in the order of their addresses. Beside errors, only those that were completed.
    pub fn query<'a>(
        &'a self,
        state: &'a State,
        query: Query<'a>,
        diagnostics: &'a mut Diagnostics,
    ) -> LocalBoxFuture<'a, Vec<Listing>> {
        Box::pin(async move {
            let searcher = Searcher { query, listings: RefCell::default() };
            self.supervise(async { self.runtime.reported(searcher.run(self, state).await) }).await;
            diagnostics.extend(self.runtime.take_reported());
            searcher.listings.into_inner().into_values().collect()
        })
    }
}

impl Searcher<'_> {
    async fn run(&self, run: &Run, state: &State) -> Fallible<()> {
        let graph = &run.program.graph;
        let list_at = |node| graph.resource_at(node).filter(|path| path.resource.mode == Mode::List);
        let needed = graph.ancestors((0..graph.nodes.len()).filter(|node| list_at(*node).is_some()));
        if !needed.contains(&true) {
            let error = Diagnostic::error("there is nothing to query");
            return Err(error.help("write a `list` block in a file whose name ends in `.tfquery.hcl`").into());
        }
        run.validated().await?;
        let options = PlanOptions::default();
        let planner = Planner::new(run, state, &options, run.runtime.now(), run.inputs.variables.clone(), None);
        let visit = async |node: usize| match list_at(node) {
            Some(path) => self.list_block(&planner.walk, path).await,
            None if needed[node] => planner.plan_node(node).await,
            None => Ok(()),
        };
        schedule::run_all(&graph.waits, visit).await?;
        if !self.query.generates {
            return Ok(());
        }
        let mut listings = self.listings.take();
        let written = adoption::write_blocks(&planner.walk, state, listings.values_mut()).await;
        self.listings.replace(listings);
        written
    }

    async fn list_block(&self, walk: &Walk<'_>, path: &ResourcePath) -> Fallible<()> {
        let declared = walk.run.program.declared(path).ok_or_else(Halt::impossible)?;
        let root = walk.frames(&path.module).pop().ok_or_else(Halt::impossible)?;
        let instances = walk.expand(&root, declared)?.ok_or_else(|| {
            unknown_instances(&declared.block.repetition).help("apply what it refers to first, or use a variable")
        })?;
        let numbered: Vec<(usize, Wanted<'_>)> = instances.into_iter().enumerate().collect();
        concurrently(&numbered, async |(position, wanted)| {
            let listing = wanted.blame(Box::pin(walk.search(wanted, &self.query)).await)?;
            let position = Some(*position).filter(|_| wanted.address.key != InstanceKey::Single);
            self.listings.borrow_mut().insert(wanted.address.clone(), Listing { position, ..listing });
            Ok(())
        })
        .await
    }
}
