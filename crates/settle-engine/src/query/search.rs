//! One instance of a `list` block: its arguments, its call and its value.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_address::{Mode, Resource};
use settle_lifecycle::rules::marks;
use settle_lifecycle::{Dialect, Traffic};
use settle_provider::{Attribute, Block, Found, Kind, ListRequest, NestedBlock, Nesting, ResourceSchema, ResourceType};
use settle_syntax::Diagnostic;
use settle_value::{Path, Step, Type, Value};

use super::{Hit, Listing, Query};
use crate::walk::{Walk, Wanted};
use crate::{Fallible, Halt};

const DEFAULT_LIMIT: u64 = 100;
const CONFIG: &str = "config";
const LIMIT: &str = "limit";
const INCLUDE_RESOURCE: &str = "include_resource";

/// The schema of a whole `list` block, around the provider's for its `config`.
pub(crate) fn list_schema(of_provider: &ResourceSchema) -> Arc<ResourceSchema> {
    let block = of_provider.block.clone();
    let is_required =
        block.attributes.values().any(|it| it.required) || block.blocks.values().any(|it| it.min_items > 0);
    let config = NestedBlock { nesting: Nesting::Single, block, min_items: is_required.into(), max_items: 1 };
    let attributes = BTreeMap::from([
        (LIMIT.into(), Attribute::optional(Type::Number)),
        (INCLUDE_RESOURCE.into(), Attribute::optional(Type::Bool)),
        ("data".into(), Attribute::computed(Type::Dynamic)),
    ]);
    let block = Block::new(attributes, BTreeMap::from([(CONFIG.into(), config)]));
    Arc::new(ResourceSchema { version: of_provider.version, block, identity: None })
}

/// A provider's path as one from the top of the `list` block.
pub(crate) fn within_config(path: &Path) -> Path {
    path.clone().within(Step::Attribute(CONFIG.into()))
}

struct Search {
    /// With the provider's own schema.
    ty: ResourceType,
    listed: ResourceType,
    /// Null without a `config` block.
    written_config: Value,
    limit: Option<u64>,
    includes_resource: bool,
    /// The first argument that is not known.
    unknown: Option<&'static str>,
}

impl Search {
    fn config(&self) -> Value {
        if self.written_config.is_null() { self.ty.block().empty_value() } else { self.written_config.clone() }
    }
}

impl<'e> Walk<'e> {
    /// Nothing of a list is stored, so any of its arguments may be ephemeral.
    fn search_arguments(&self, wanted: &Wanted<'e>) -> Fallible<Search> {
        let (bound, catalog) = (wanted.declared.bound, &self.run.program.catalog);
        let source = &wanted.declared.block.provider.config.source;
        let schema = catalog.schemas(source)?.resource(Kind::List, &bound.ty.name).ok_or_else(Halt::impossible)?;
        let managed = Resource { mode: Mode::Managed, ..wanted.address.resource.clone() };
        let listed = catalog.resource_type(source, &managed)?;

        let arguments = bound.body.evaluate(bound.ty.block(), &self.instance_scope(wanted, None))?;
        let arguments = marks::with_sensitive(bound.ty.block(), &arguments, &[]);
        self.run.runtime.learn_secrets(&arguments);
        let argument = |name| arguments.get(name).cloned().unwrap_or_else(|| Value::null(Type::Dynamic));
        let limit = argument(LIMIT).as_number().map(|number| {
            number.to_i64().and_then(|limit| u64::try_from(limit).ok()).ok_or_else(|| {
                Diagnostic::error("`limit` must be a whole number, and not negative")
                    .at(bound.body.span_of(&Path::attribute(LIMIT)))
                    .help(format!("give the most objects to find; without it, that is {DEFAULT_LIMIT}"))
            })
        });
        Ok(Search {
            ty: ResourceType::new(Kind::List, bound.ty.name.clone(), schema),
            listed,
            written_config: argument(CONFIG),
            limit: limit.transpose()?,
            includes_resource: argument(INCLUDE_RESOURCE).as_bool() == Some(true),
            unknown: [CONFIG, LIMIT, INCLUDE_RESOURCE].into_iter().find(|name| !argument(name).is_wholly_known()),
        })
    }

    pub(crate) async fn validate_list(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let (program, runtime) = (&self.run.program, &self.run.runtime);
        let search = wanted.blame(self.search_arguments(wanted))?;
        let process = runtime.general_process(program.build_of(&wanted.declared.block.provider.config.source)?).await?;
        let reply = runtime.locally(Traffic::Compute, 0, process.validate(&search.ty, &search.config())).await?;
        runtime.accept(reply, |problem| {
            let path = problem.path.clone();
            program.place(runtime.diagnose(problem), &wanted.address.clone().into(), &path)
        })
    }

    pub(super) async fn search(&self, wanted: &Wanted<'e>, query: &Query<'_>) -> Fallible<Listing> {
        let (search, address) = (self.search_arguments(wanted)?, wanted.address.clone());
        if let Some(name) = search.unknown {
            let error = Diagnostic::error(format!("the `{name}` of this list is not known before an apply"));
            let place = wanted.declared.bound.body.span_of(&Path::attribute(name));
            return Err(error.at(place).help("apply what it refers to first, or use a variable").into());
        }
        let subject = self.run.subject(self.connection(wanted)?, search.ty.clone(), address.clone().into());
        let (config, limit) = (search.config(), search.limit.unwrap_or(DEFAULT_LIMIT));
        (query.on_start)(&address, &search.written_config);
        subject.validate(&config).await?;
        let wants_values = search.includes_resource || query.generates;
        let found = subject.list(ListRequest { config: &config, listed: &search.listed, wants_values, limit }).await?;
        if search.limit.is_none() && found.len() as u64 == limit {
            let warning = Diagnostic::warning(format!("the list stopped at {limit} objects, and there may be more"));
            self.run.runtime.report(warning.at(&wanted.declared.block.header).about(&address).help("set its `limit`"));
        }
        wanted.publish(Value::object([("data", Value::tuple(found.iter().map(element))), (CONFIG, config)]));
        Ok(Listing {
            address,
            hits: found.into_iter().map(|found| Hit { found, adoption: None }).collect(),
            listed: search.listed,
            provider: subject.connection.address.clone(),
            position: None,
        })
    }
}

fn element(Found { display_name, identity, value }: &Found) -> Value {
    let display_name = Value::string(display_name.as_str());
    Value::object([("display_name", display_name), ("identity", identity.clone()), ("state", value.clone())])
}
