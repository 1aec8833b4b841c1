//! The configuration within a plan: each expression as its value if that is fixed, and else as what it refers to.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};
use settle_address::{Mode, ModulePath, ProviderConfig};
use settle_config::{Config, Module, ModuleCall, Repetition, ResourceBlock, VersionConstraint};
use settle_engine::Catalog;
use settle_lang::{Reference, constant, references};
use settle_provider::{Block, Nesting};
use settle_syntax::{AccessorKind, Body, Expr, ExprKind};

use super::members::{merged, sparse, unless_empty};
use super::value::plain;

pub fn configuration(config: &Config, catalog: &Catalog) -> Json {
    Describer { config, catalog, is_alone: false }.all()
}

/// For `show -module`. Without schemas, blocks cannot be told from arguments, so this has no expressions.
pub fn lone_module(config: &Config) -> Json {
    Describer { config, catalog: &Catalog::default(), is_alone: true }.all()
}

struct Describer<'a> {
    config: &'a Config,
    catalog: &'a Catalog,
    is_alone: bool,
}

impl Describer<'_> {
    fn all(&self) -> Json {
        let root = self.module(&ModulePath::default(), self.config.root());
        sparse([("provider_config", unless_empty(self.providers())), ("root_module", Some(root))])
    }

    fn expressions(&self, json: Json) -> Option<Json> {
        (!self.is_alone).then_some(json)
    }

    fn providers(&self) -> Json {
        let modules = self.config.modules.values();
        let used =
            modules.clone().flat_map(|module| module.resources.values()).map(|block| (&block.provider.config, None));
        // Alone, a module also tells of the providers that only the modules below it use.
        let required = self.config.root().required_providers.values().filter(|_| self.is_alone);
        let required: Vec<_> = required
            .map(|it| ProviderConfig { module: ModulePath::default(), source: it.source.clone(), alias: None })
            .collect();
        let used = required.iter().map(|address| (address, None)).chain(used);
        let declared = modules.flat_map(|module| &module.providers).map(|block| (&block.address, Some(&block.body)));
        let describe = |(address, arguments): (&ProviderConfig, Option<&Body>)| {
            let name = self.local_name(address);
            let required =
                self.config.modules.get(&address.module).and_then(|module| module.required_providers.get(name));
            let versions = required.map(|required| VersionConstraint::all_of(&required.versions).to_string());
            let schema = self.catalog.0.get(&address.source).map(|schemas| schemas.provider());
            let description = sparse([
                ("name", Some(json!(name))),
                ("full_name", Some(json!(address.source.to_string()))),
                ("alias", address.alias.as_deref().map(Json::from)),
                ("version_constraint", versions.and_then(unless_empty)),
                ("module_address", unless_empty(address.module.to_string())),
                ("expressions", arguments.and_then(|it| self.expressions(body(it, schema))).and_then(unless_empty)),
            ]);
            (self.provider_key(address), description)
        };
        used.chain(declared).collect::<BTreeMap<_, _>>().into_iter().map(describe).collect()
    }

    fn local_name<'a>(&'a self, address: &'a ProviderConfig) -> &'a str {
        let mut required =
            self.config.modules.get(&address.module).into_iter().flat_map(|module| &module.required_providers);
        required.find(|(_, required)| required.source == address.source).map_or(&address.source.name, |(name, _)| name)
    }

    fn provider_key(&self, address: &ProviderConfig) -> String {
        let module = if address.module.is_root() { String::new() } else { format!("{}:", address.module) };
        let alias = address.alias.as_ref().map(|alias| format!(".{alias}")).unwrap_or_default();
        format!("{module}{}{alias}", self.local_name(address))
    }

    fn module(&self, path: &ModulePath, module: &Module) -> Json {
        let flag = |is_set: bool| is_set.then_some(json!(true));
        let variables = module.variables.iter().map(|(name, variable)| {
            let members = [
                ("default", variable.default.as_ref().map(plain)),
                ("description", variable.description.as_deref().and_then(unless_empty)),
                ("sensitive", flag(variable.sensitive)),
                ("ephemeral", flag(variable.ephemeral)),
                ("deprecated", variable.deprecated.as_deref().map(Json::from)),
                ("required", flag(variable.default.is_none())),
                (
                    "type",
                    variable.constraint.as_ref().map(|constraint| settle_value::json::type_to_json(&constraint.ty)),
                ),
            ];
            (&**name, sparse(members))
        });
        let outputs = module.outputs.iter().map(|(name, output)| {
            let members = [
                ("expression", self.expressions(expression(&output.value))),
                ("description", output.description.as_deref().and_then(unless_empty)),
                ("sensitive", flag(output.sensitive)),
                ("depends_on", dependencies(&output.depends_on)),
            ];
            (&**name, sparse(members))
        });
        let (actions, mut resources): (Vec<_>, Vec<_>) =
            module.resources.values().partition(|block| block.resource.mode == Mode::Action);
        resources.sort_by_key(|block| std::cmp::Reverse(block.resource.mode));
        let calls = module.calls.iter().map(|(name, call)| (&**name, self.call(&path.child(name), call)));
        sparse([
            ("variables", unless_empty(variables.collect::<Json>())),
            ("outputs", unless_empty(outputs.collect::<Json>())),
            ("resources", unless_empty(resources.into_iter().map(|block| self.resource(block)).collect::<Json>())),
            ("actions", unless_empty(actions.into_iter().map(|block| self.resource(block)).collect::<Json>())),
            ("module_calls", unless_empty(calls.collect::<Json>())),
        ])
    }

    fn call(&self, path: &ModulePath, call: &ModuleCall) -> Json {
        let arguments: Json =
            call.arguments.iter().map(|(name, argument)| (&**name, expression(&argument.value))).collect();
        let members = sparse([
            ("source", Some(json!(call.source))),
            ("version_constraint", call.version.as_deref().map(Json::from)),
            ("expressions", self.expressions(arguments).and_then(unless_empty)),
            ("module", self.config.modules.get(path).map(|module| self.module(path, module))),
            ("depends_on", dependencies(&call.depends_on)),
        ]);
        merged(members, self.expressions(repetition(&call.repetition)).unwrap_or_default())
    }

    fn resource(&self, block: &ResourceBlock) -> Json {
        let schema =
            self.catalog.resource_type(&block.provider.config.source, &block.resource).ok().map(|ty| ty.schema);
        let provisioners = block.provisioners.iter().map(|it| {
            sparse([("type", Some(json!(it.kind.name()))), ("expressions", self.expressions(body(&it.body, None)))])
        });
        let members = sparse([
            ("address", Some(json!(block.resource.to_string()))),
            ("mode", (block.resource.mode != Mode::Action).then(|| json!(block.resource.mode.name()))),
            ("type", Some(json!(&*block.resource.type_name))),
            ("name", Some(json!(&*block.resource.name))),
            ("provider_config_key", Some(json!(self.provider_key(&block.provider.config)))),
            (
                "expressions",
                self.expressions(body(&block.body, schema.as_ref().map(|it| &it.block))).and_then(unless_empty),
            ),
            ("schema_version", schema.map(|schema| json!(schema.version))),
            ("provisioners", unless_empty(provisioners.collect::<Json>())),
            ("depends_on", dependencies(&block.depends_on)),
        ]);
        merged(members, self.expressions(repetition(&block.repetition)).unwrap_or_default())
    }
}

fn repetition(repetition: &Repetition) -> Json {
    match repetition {
        Repetition::Count(count) => sparse([("count_expression", unless_empty(expression(count)))]),
        Repetition::ForEach(keys) => sparse([("for_each_expression", unless_empty(expression(keys)))]),
        Repetition::Single | Repetition::Enabled(_) => json!({}),
    }
}

fn dependencies(addresses: &[Expr]) -> Option<Json> {
    unless_empty(
        addresses.iter().flat_map(references).filter_map(|reference| prefixes(&reference).pop()).collect::<Json>(),
    )
}

/// The format has no place for `dynamic` blocks, so they are left out.
fn body(content: &Body, schema: Option<&Block>) -> Json {
    let attributes =
        content.attributes.iter().map(|attribute| (attribute.name.to_string(), expression(&attribute.value)));
    let mut members: Map<String, Json> = attributes.collect();
    for block in &content.blocks {
        let Some(nested) = schema.and_then(|schema| schema.blocks.get(&block.kind)) else { continue };
        let inner = body(&block.body, Some(&nested.block));
        let member = members.entry(&*block.kind).or_insert(Json::Null);
        *member = match (nested.nesting, member.take(), block.labels.first()) {
            (Nesting::Single | Nesting::Group, ..) => inner,
            (Nesting::Map, earlier, Some(label)) => merged(json!({ &*label.text: inner }), earlier),
            (_, Json::Array(mut earlier), _) => {
                earlier.push(inner);
                Json::Array(earlier)
            }
            _ => json!([inner]),
        };
    }
    Json::Object(members)
}

fn expression(expr: &Expr) -> Json {
    let found: Vec<String> =
        references(expr).iter().flat_map(|reference| prefixes(reference).into_iter().rev()).collect();
    let value = found.is_empty().then(|| constant(expr).ok()).flatten();
    sparse([("constant_value", value.as_ref().map(plain)), ("references", unless_empty(found))])
}

/// The address of what is referred to, and then that with each further fixed step.
fn prefixes(reference: &Reference<'_>) -> Vec<String> {
    let steps_in_address = match &**reference.root {
        "self" => 0,
        "data" | "ephemeral" => 2,
        "module" if reference.accessors.get(1).is_some_and(|it| is_fixed_index(&it.kind)) => 2,
        _ => 1,
    };
    let steps = reference.accessors.iter().map_while(|accessor| match &accessor.kind {
        AccessorKind::Attribute(name) => Some(format!(".{name}")),
        AccessorKind::Index(Expr { kind: ExprKind::Literal(key), .. }) => Some(format!("[{key}]")),
        _ => None,
    });
    let growing = [String::new()].into_iter().chain(steps).scan(reference.root.to_string(), |text, step| {
        text.push_str(&step);
        Some(text.clone())
    });
    growing.skip(steps_in_address).collect()
}

fn is_fixed_index(accessor: &AccessorKind) -> bool {
    matches!(accessor, AccessorKind::Index(Expr { kind: ExprKind::Literal(_), .. }))
}
