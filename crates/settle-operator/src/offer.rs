//! The kinds that one operator serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::api::ApiResource;
use settle_address::ProviderSource;
use settle_converge::Settings;
use settle_provider::{ResourceType, Schemas};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::{Path, Step, Type};

use crate::fields::shape::{Form, Shape};
use crate::naming;

#[derive(Clone, Debug)]
pub struct Kind {
    pub ty: ResourceType,
    pub resource: ApiResource,
    /// A top-level string argument, as the provider spells it, whose default is the external name.
    pub name_argument: Option<String>,
}

#[derive(Clone)]
pub struct Offer {
    pub source: ProviderSource,
    pub schemas: Arc<dyn Schemas>,
    /// Those of the chosen types, in the order of their names. With none, every installed kind is served.
    pub kinds: Vec<Kind>,
    pub provider_config: ApiResource,
}

impl Offer {
    pub fn new(
        source: ProviderSource,
        schemas: Arc<dyn Schemas>,
        types: &[String],
        settings: &Settings,
    ) -> Result<Offer, Diagnostics> {
        let mut types: Vec<&String> = types.iter().collect();
        types.sort();
        types.dedup();
        let mut errors = Diagnostics::default();
        let kinds = types.into_iter().filter_map(|name| errors.take(Kind::new(&source, &*schemas, name, settings)));
        let kinds: Vec<Kind> = kinds.collect();
        let provider_config = naming::provider_config(&source.name);
        errors.0.extend(shared_names(&provider_config, &kinds));
        errors.into_result(Offer { source, schemas, kinds, provider_config })
    }
}

impl Kind {
    fn new(
        source: &ProviderSource,
        schemas: &dyn Schemas,
        name: &str,
        settings: &Settings,
    ) -> Result<Kind, Diagnostic> {
        let ty = resource_type(source, schemas, name)?;
        let rule = settings.kind_rule(name);
        let resource = naming::resource(&source.name, name, &rule)?;
        if let Some((first, second)) = shared_field(Shape::Body(ty.block())) {
            return Err(Diagnostic::error(format!("`{name}` cannot be a kind"))
                .detail(format!("Its `{first}` and `{second}` would be one field."))
                .help("manage this type with `settle reconcile`"));
        }
        if let Some(argument) = &rule.name_argument {
            let attributes = ty.block().attributes.iter();
            let fit = attributes.filter(|(_, it)| it.is_configurable() && it.ty == Type::String);
            let fit = fit.filter(|(_, it)| !it.sensitive && !it.write_only).map(|(name, _)| &**name);
            if !fit.clone().any(|name| name == argument) {
                let help = format!("set `name_argument` in a `kind \"{name}\"` block of settle.hcl");
                return Err(Diagnostic::error(format!("`{argument}` cannot hold the name of a `{name}`"))
                    .detail("A `name_argument` is a top-level string argument that is not sensitive.")
                    .suggest(argument, fit, help));
            }
        }
        Ok(Kind { ty, resource, name_argument: rule.name_argument })
    }
}

pub(crate) fn resource_type(
    source: &ProviderSource,
    schemas: &dyn Schemas,
    name: &str,
) -> Result<ResourceType, Diagnostic> {
    let kind = settle_provider::Kind::Managed;
    if let Some(schema) = schemas.resource(kind, name) {
        return Ok(ResourceType::new(kind, name.into(), schema));
    }
    Err(match schemas.defect(kind, name) {
        Some(defect) => Diagnostic::error(format!("the schema of `{name}` is malformed"))
            .detail(defect)
            .help("choose another version of the provider"),
        None => Diagnostic::error(format!("the provider {source} has no resource type `{name}`")).suggest(
            name,
            schemas.type_names(kind),
            "give `-type` the type of a `resource` block",
        ),
    })
}

/// Within a group the API server wants plurals, singulars, kinds and list kinds all to differ.
fn shared_names(provider_config: &ApiResource, kinds: &[Kind]) -> Vec<Diagnostic> {
    let resources = kinds.iter().map(|kind| (&*kind.ty.name, &kind.resource));
    let mut owners = BTreeMap::new();
    let mut errors = Vec::new();
    for (ty, ApiResource { group, kind, plural, .. }) in [("provider", provider_config)].into_iter().chain(resources) {
        let names = [kind.clone(), kind.to_lowercase(), plural.clone(), format!("{kind}List")];
        let taken = names.into_iter().find_map(|name| {
            let owner = *owners.entry((group, name.clone())).or_insert(ty);
            (owner != ty).then_some((owner, name))
        });
        errors.extend(taken.map(|(owner, name)| {
            Diagnostic::error(format!("`{owner}` and `{ty}` would both be `{name}` in {group}"))
                .help(format!("give one another name in settle.hcl: `kind \"{ty}\" {{ kind = \"…\" }}`"))
        }));
    }
    errors
}

/// Two arguments with one field name, such as `rule_1` and `rule1`.
fn shared_field(shape: Shape<'_>) -> Option<(Path, Path)> {
    match shape.form() {
        Form::Primitive(_) | Form::Free => None,
        Form::Map(element) | Form::List(element) | Form::Set(element) | Form::Lone(element) => shared_field(element),
        Form::Object(fields) => {
            let mut arguments = BTreeMap::new();
            fields.iter().find_map(|field| {
                let step = || Step::Attribute(field.argument.clone());
                match arguments.insert(field.name(), field.argument) {
                    Some(other) => Some((Path::attribute(other.clone()), Path(vec![step()]))),
                    None => shared_field(field.shape).map(|(one, other)| (one.within(step()), other.within(step()))),
                }
            })
        }
    }
}
