//! `settle providers schema -json`

use serde_json::{Map, Value as Json, json};
use settle_project::providers::{self, Providers};
use settle_provider::{Attribute, Block, Description, IdentitySchema, Kind, NestedBlock, Nesting, Parameter, Schemas};
use settle_syntax::Diagnostic;
use settle_value::json::type_to_json;

use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};

pub async fn run(context: &Context) -> CommandResult {
    let config = context.root.config()?;
    let state = context.read_state(&config).await?;
    let catalog = Providers::installed(&context.root, &config, &state, Some(context))?.catalog().await?;
    let mut all = Map::new();
    for source in providers::requirements([&config], &state).keys() {
        let Some(schemas) = catalog.0.get(source) else { continue };
        all.insert(source.to_string(), provider(&**schemas).map_err(|error| error.about(source))?);
    }
    let document = without_empty(json!({ "format_version": "1.0", "provider_schemas": all }));
    context.terminal.print_data(format!("{document}\n"))?;
    Ok(Exit::Success)
}

fn provider(schemas: &dyn Schemas) -> Result<Json, Diagnostic> {
    let mut identities = Map::new();
    let mut types = |kind| {
        let describe = |name: settle_value::Str| {
            let schema = schemas.resource(kind, &name).ok_or_else(|| {
                Diagnostic::error(format!("the schema of `{name}` cannot be read"))
                    .detail(schemas.defect(kind, &name).unwrap_or_default())
                    .help("tell the provider's author")
            })?;
            identities.extend(schema.identity.as_ref().map(|it| (name.to_string(), identity(it))));
            let version = json!((kind != Kind::Action).then_some(schema.version));
            Ok((name.to_string(), object([("version", version), ("block", block(&schema.block))])))
        };
        schemas.type_names(kind).into_iter().map(describe).collect::<Result<Map<_, _>, Diagnostic>>()
    };
    let (managed, data, ephemeral) = (types(Kind::Managed)?, types(Kind::Data)?, types(Kind::Ephemeral)?);
    let (lists, actions) = (types(Kind::List)?, types(Kind::Action)?);
    let functions =
        schemas.function_names().into_iter().filter_map(|it| Some((it.to_string(), function(schemas, &it)?)));
    Ok(object([
        ("provider", json!({ "version": 0, "block": block(schemas.provider()) })),
        ("resource_schemas", managed.into()),
        ("data_source_schemas", data.into()),
        ("ephemeral_resource_schemas", ephemeral.into()),
        ("list_resource_schemas", lists.into()),
        ("action_schemas", actions.into()),
        ("resource_identity_schemas", identities.into()),
        ("functions", functions.collect()),
    ]))
}

fn block(schema: &Block) -> Json {
    object([
        ("attributes", attributes(schema)),
        ("block_types", schema.blocks.iter().map(|(name, it)| (name.to_string(), nested_block(it))).collect()),
        ("description", json!(schema.description.text)),
        ("description_kind", markup(&schema.description)),
        ("deprecated", json!(schema.deprecated)),
        ("deprecation_message", json!(schema.deprecation_message)),
    ])
}

fn nested_block(nested: &NestedBlock) -> Json {
    let bound = |count: usize| json!((count > 0).then_some(count));
    object([
        ("nesting_mode", mode(nested.nesting)),
        ("block", block(&nested.block)),
        ("min_items", bound(nested.min_items)),
        ("max_items", bound(nested.max_items)),
    ])
}

fn attributes(schema: &Block) -> Json {
    schema.attributes.iter().map(|(name, it)| (name.to_string(), attribute(it))).collect()
}

fn attribute(schema: &Attribute) -> Json {
    let shape = match &schema.nested {
        Some((nesting, inner)) => {
            ("nested_type", object([("attributes", attributes(inner)), ("nesting_mode", mode(*nesting))]))
        }
        None => ("type", type_to_json(&schema.ty)),
    };
    object([
        shape,
        ("description", json!(schema.description.text)),
        ("description_kind", markup(&schema.description)),
        ("deprecated", json!(schema.deprecated)),
        ("deprecation_message", json!(schema.deprecation_message)),
        ("required", json!(schema.required)),
        ("optional", json!(schema.optional)),
        ("computed", json!(schema.computed)),
        ("sensitive", json!(schema.sensitive)),
        ("write_only", json!(schema.write_only)),
    ])
}

fn identity(schema: &IdentitySchema) -> Json {
    let describe = |attribute: &Attribute| {
        without_empty(json!({
            "type": type_to_json(&attribute.ty),
            "description": attribute.description.text,
            "required_for_import": attribute.required,
            "optional_for_import": attribute.optional,
        }))
    };
    let attributes: Json =
        schema.attributes.attributes.iter().map(|(name, it)| (name.to_string(), describe(it))).collect();
    json!({ "version": schema.version, "attributes": attributes })
}

fn function(schemas: &dyn Schemas, name: &str) -> Option<Json> {
    let (signature, text) = (schemas.function(name)?, schemas.function_text(name));
    let mut descriptions = text.parameters.iter();
    let mut describe = |parameter: &Parameter| {
        without_empty(json!({
            "name": parameter.name,
            "description": descriptions.next(),
            "type": type_to_json(&parameter.ty),
            "is_nullable": parameter.allows_null,
        }))
    };
    let parameters: Vec<_> = signature.parameters.iter().map(&mut describe).collect();
    Some(without_empty(json!({
        "description": text.description,
        "summary": text.summary,
        "deprecation_message": text.deprecation,
        "return_type": type_to_json(&signature.returns),
        "parameters": parameters,
        "variadic_parameter": signature.variadic.as_ref().map(describe),
    })))
}

fn markup(description: &Description) -> Json {
    json!(if description.is_markdown { "markdown" } else { "plain" })
}

fn mode(nesting: Nesting) -> Json {
    json!(match nesting {
        Nesting::Single => "single",
        Nesting::Group => "group",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    })
}

/// Unlike `json!`, this does not copy its parts, which may be large.
fn object<const N: usize>(fields: [(&str, Json); N]) -> Json {
    without_empty(fields.into_iter().collect())
}

/// The format leaves out every field that has nothing to say.
fn without_empty(mut object: Json) -> Json {
    if let Json::Object(fields) = &mut object {
        fields.retain(|_, value| match value {
            Json::Null | Json::Bool(false) => false,
            Json::String(text) => !text.is_empty(),
            Json::Array(items) => !items.is_empty(),
            Json::Object(inner) => !inner.is_empty(),
            _ => true,
        });
    }
    object
}
