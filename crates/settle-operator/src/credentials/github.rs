//! GitHub, whose credentials are the provider's arguments in Crossplane too.

use serde_json::{Map, Value as Json};
use settle_provider::Block;

use super::draft::Draft;
use super::source::Sources;
use super::spec::Field;
use super::{tenant, variable};

/// In the provider these outrank `owner`, the first of them most.
const OWNER_VARIABLES: [&str; 2] = ["GITHUB_ORGANIZATION", "GITHUB_OWNER"];

pub(super) fn draft<'a>(block: &'a Block, spec: &Field<'_>, sources: Sources<'_>) -> Result<Draft<'a>, String> {
    let Some(content) = sources.common(&spec.get("credentials"))? else { return Ok(Draft::empty(block)) };
    let draft = sources.arguments(block, lowered(content.object()?))?;
    if sources.is_tenant() && draft.text("token").is_none() && draft.blocks("app_auth").is_empty() {
        return Err(tenant::borrowed_identity("`token` or `app_auth`"));
    }
    let ambient = OWNER_VARIABLES.into_iter().find_map(|name| Some((name, variable(name)?)));
    if let (Some(owner), None, Some((name, other))) = (draft.text("owner"), draft.text("organization"), ambient)
        && !owner.eq_ignore_ascii_case(&other)
    {
        return Err(content.fault(&format!("have an `owner` that {name} would override: unset that variable")));
    }
    Ok(draft)
}

/// Go, and so Crossplane, reads the names of JSON in any case.
fn lowered(object: Map<String, Json>) -> Map<String, Json> {
    fn within(json: Json) -> Json {
        match json {
            Json::Object(object) => Json::Object(lowered(object)),
            Json::Array(items) => items.into_iter().map(within).collect(),
            other => other,
        }
    }
    object.into_iter().map(|(name, json)| (name.to_ascii_lowercase(), within(json))).collect()
}
