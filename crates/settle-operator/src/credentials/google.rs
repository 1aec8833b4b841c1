//! Google Cloud: a key file, an access token, or the pod's identity.

use serde_json::Value as Json;
use settle_provider::Block;

use super::draft::Draft;
use super::source::{self, Content, Sources};
use super::spec::Field;
use super::tenant;

/// The other types of key file take their secret from a file, a program or an address.
const SELF_CONTAINED: [&str; 2] = ["service_account", "authorized_user"];

pub(super) fn draft<'a>(block: &'a Block, spec: &Field<'_>, sources: Sources<'_>) -> Result<Draft<'a>, String> {
    let credentials = spec.get("credentials");
    let mut draft = Draft::empty(block);
    match source::kind(&credentials)? {
        "AccessToken" => {
            draft.set("access_token", sources.secret(&credentials)?.text, &credentials.get("source"))?;
            draft = sources.arguments(block, draft.arguments)?;
        }
        "ImpersonateServiceAccount" => {
            let name = credentials.get("impersonateServiceAccount").get("name");
            draft.set("impersonate_service_account", name.required_text()?, &name)?;
        }
        _ => {
            if let Some(content) = sources.common(&credentials)? {
                draft = from_content(block, &credentials, content, sources)?;
            }
        }
    }
    credentials.accept_all(&["impersonateServiceAccount", "upbound"]);
    draft.copy("project", &spec.get("projectID"))?;
    Ok(draft)
}

fn from_content<'a>(
    block: &'a Block,
    credentials: &Field<'_>,
    content: Content,
    sources: Sources<'_>,
) -> Result<Draft<'a>, String> {
    let (object, mut draft) = (content.object()?, Draft::empty(block));
    // Every key file has a `type`, and the provider has no such argument.
    if object.contains_key("type") {
        draft.set("credentials", content.text, credentials)?;
    } else {
        draft = sources.arguments(block, object)?;
    }
    if sources.is_tenant() {
        refuse_borrowing(&draft)?;
    }
    Ok(draft)
}

fn refuse_borrowing(draft: &Draft<'_>) -> Result<(), String> {
    let Some(key) = draft.text("credentials") else {
        let has_token = draft.text("access_token").is_some();
        return if has_token { Ok(()) } else { Err(tenant::borrowed_identity("`credentials` or `access_token`")) };
    };
    let key: Json = serde_json::from_str(key).unwrap_or_default();
    // Go reads names in any case, so `TYPE` could outrank `type`.
    let mut types = key.as_object().into_iter().flatten().filter(|(name, _)| name.eq_ignore_ascii_case("type"));
    match (types.next(), types.next()) {
        (Some((_, kind)), None) if SELF_CONTAINED.iter().any(|known| kind == known) => Ok(()),
        _ => Err(tenant::refusal(
            "a key file whose `type` is not service_account or authorized_user",
            "can read the operator's files",
        )),
    }
}
