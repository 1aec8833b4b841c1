//! The schemas of the providers in use.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_address::{Mode, ProviderSource, Resource};
use settle_provider::{Kind, ResourceType, Schemas};
use settle_syntax::Diagnostic;

use crate::query::list_schema;

#[derive(Clone, Default)]
pub struct Catalog(pub BTreeMap<ProviderSource, Arc<dyn Schemas>>);

impl Catalog {
    pub fn schemas(&self, source: &ProviderSource) -> Result<&Arc<dyn Schemas>, Diagnostic> {
        self.0.get(source).ok_or_else(|| not_installed(source))
    }

    pub fn resource_type(&self, source: &ProviderSource, resource: &Resource) -> Result<ResourceType, Diagnostic> {
        let schemas = self.schemas(source)?;
        let name = &resource.type_name;
        let (kind, noun) = match resource.mode {
            Mode::Managed => (Kind::Managed, "resource type"),
            Mode::Action => (Kind::Action, "action"),
            Mode::Data => (Kind::Data, "data source"),
            Mode::Ephemeral => (Kind::Ephemeral, "ephemeral resource type"),
            Mode::List => (Kind::List, "list type"),
        };
        let schema = schemas.resource(kind, name).ok_or_else(|| {
            if let Some(defect) = schemas.defect(kind, name) {
                let error = Diagnostic::error(format!("the provider {source} has a malformed schema for `{name}`"));
                return error.detail(defect).help("try another version of the provider");
            }
            let error = Diagnostic::error(format!("the provider {source} has no {noun} `{name}`"));
            match (kind, schemas.resource(Kind::Data, name), schemas.resource(Kind::Managed, name)) {
                (Kind::Managed, Some(_), _) => error.help("it has a data source of that name: use a `data` block"),
                (Kind::Data, _, Some(_)) => error.help("it has a resource type of that name: use a `resource` block"),
                _ => error.suggest(name, schemas.type_names(kind), "check the name, and the version of the provider"),
            }
        })?;
        let schema = if kind == Kind::List { list_schema(&schema) } else { schema };
        Ok(ResourceType::new(kind, name.clone(), schema))
    }
}

pub(crate) fn not_installed(source: &ProviderSource) -> Diagnostic {
    Diagnostic::error(format!("the provider {source} is not installed")).help("run `settle init`")
}
