//! Stored credentials: AWS's credentials file, or the provider's arguments as JSON.

use configparser::ini::Ini;
use serde_json::Value as Json;
use settle_provider::Block;

use crate::credentials::draft::Draft;
use crate::credentials::source::{Content, Sources};
use crate::credentials::tenant;

/// Settings of the default profile, their arguments, and whether they are required.
const SETTINGS: [(&str, &str, bool); 4] = [
    ("aws_access_key_id", "access_key", true),
    ("aws_secret_access_key", "secret_key", true),
    ("aws_session_token", "token", false),
    ("region", "region", false),
];
const KEYS: [&str; 2] = ["access_key", "secret_key"];

pub(super) fn draft<'a>(block: &'a Block, content: &Content, sources: Sources<'_>) -> Result<Draft<'a>, String> {
    if !content.text.starts_with('{') {
        return from_file(block, content);
    }
    let draft = sources.arguments(block, content.object()?)?;
    let has_keys = KEYS.iter().any(|key| draft.arguments.get(*key).is_some_and(|json| !json.is_null()));
    // The provider takes empty keys for none, and goes on to the operator's own.
    if has_keys && let Some(key) = KEYS.into_iter().find(|key| draft.text(key).is_none()) {
        return Err(content.fault(&format!("have no text as `{key}`: give both keys, or neither")));
    }
    if sources.is_tenant() {
        let has_token = |role: &Json| role["web_identity_token"].as_str().is_some_and(|token| !token.is_empty());
        match draft.blocks("assume_role_with_web_identity") {
            [] if !has_keys => return Err(tenant::borrowed_identity("`access_key` and `secret_key`")),
            roles if !roles.iter().all(has_token) => return Err(tenant::borrowed_identity("`web_identity_token`")),
            _ => {}
        }
    }
    Ok(draft)
}

fn from_file<'a>(block: &'a Block, content: &Content) -> Result<Draft<'a>, String> {
    // Its defaults are those of Crossplane's reader: names in any case, and comments from any `#` or `;`.
    let mut file = Ini::new();
    file.read(content.text.clone()).map_err(|_| content.fault("are neither INI nor JSON: correct their syntax"))?;
    let mut draft = Draft::empty(block);
    for (setting, argument, is_required) in SETTINGS {
        match file.get("default", setting).as_deref().map(unquoted).filter(|text| !text.is_empty()) {
            Some(text) => _ = draft.arguments.insert(argument.into(), text.into()),
            None if is_required => return Err(content.fault(&format!("have no `{setting}` in `[default]`: add it"))),
            None => {}
        }
    }
    Ok(draft)
}

fn unquoted(text: &str) -> &str {
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    ["\"\"\"", "`", "\"", "'"].into_iter().find_map(within).unwrap_or(text)
}
