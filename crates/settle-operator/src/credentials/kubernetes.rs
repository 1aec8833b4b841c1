//! Providers of Kubernetes itself, which fall back on the pod's service account. That one reads every Secret.

use serde_json::Value as Json;
use settle_provider::Block;

use super::draft::Draft;
use super::source::Sources;
use super::spec::Field;
use super::{plain, tenant};

pub(super) fn draft<'a>(block: &'a Block, spec: &Field<'_>, sources: Sources<'_>) -> Result<Draft<'a>, String> {
    let draft = plain(block, spec, sources)?;
    if sources.is_tenant() {
        // Helm has these arguments in a block.
        let whole = Json::Object(draft.arguments.clone());
        let cluster = draft.blocks("kubernetes").first().unwrap_or(&whole);
        let has = |name: &str| cluster[name].as_str().is_some_and(|text| !text.is_empty());
        if !has("host") || !["token", "client_key", "password"].into_iter().any(has) {
            return Err(tenant::borrowed_identity("a `host` and a `token`, `client_key` or `password`"));
        }
    }
    Ok(draft)
}
