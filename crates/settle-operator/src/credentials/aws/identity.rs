//! Who the provider is before it assumes any role.

use serde_json::{Value as Json, json};
use settle_provider::Block;

use super::keys;
use crate::credentials::draft::Draft;
use crate::credentials::source::{self, Sources};
use crate::credentials::spec::Field;
use crate::credentials::variable;

const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const AGENT: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
/// No argument selects the agent of Pod Identity, and the provider asks it only if none of these is set.
const BEFORE_AGENT: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_PROFILE", TOKEN_FILE];

pub(super) fn draft<'a>(block: &'a Block, credentials: &Field<'_>, sources: Sources<'_>) -> Result<Draft<'a>, String> {
    let (source, mut draft) = (credentials.get("source"), Draft::empty(block));
    let kind = source::kind(credentials)?;
    // Without its variables the provider would go on to the node's role, which may be another account's.
    let injected = |name: &str| {
        let next = "give the operator's service account its role, and restart the pod";
        variable(name).ok_or_else(|| source.fault(&format!("is {kind}, but {name} is not set: {next}")))
    };
    credentials.accept_all(&["upbound", "webIdentity"]);
    match kind {
        "IRSA" => {
            let role = json!({
                "role_arn": injected("AWS_ROLE_ARN")?,
                "session_name": variable("AWS_ROLE_SESSION_NAME"),
                "web_identity_token_file": injected(TOKEN_FILE)?,
            });
            draft.set("assume_role_with_web_identity", role, &source)?;
        }
        "PodIdentity" => {
            injected(AGENT)?;
            if let Some(name) = BEFORE_AGENT.into_iter().find(|name| variable(name).is_some()) {
                return Err(source.fault(&format!("is {kind}, which {name} would override: unset that variable")));
            }
        }
        "WebIdentity" => {
            draft.set("assume_role_with_web_identity", web_identity(credentials, sources)?, &source)?;
        }
        // In Crossplane it gives no credentials at all.
        "None" => sources.refuse_tenant(&source, "leaves the provider to use the operator's credentials")?,
        _ => {
            if let Some(content) = sources.common(credentials)? {
                draft = keys::draft(block, &content, sources)?;
            }
        }
    }
    Ok(draft)
}

/// The field whose `secretRef` leads to the token of a web identity, if a Secret holds that.
pub(in crate::credentials) fn token_secret_holder<'a>(credentials: &Field<'a>) -> Result<Option<Field<'a>>, String> {
    let token = credentials.get("webIdentity").get("tokenConfig");
    Ok((token.get("source").text()? == Some("Secret")).then_some(token))
}

fn web_identity(credentials: &Field<'_>, sources: Sources<'_>) -> Result<Json, String> {
    let identity = credentials.get("webIdentity");
    let mut role = json!({
        "role_arn": identity.get("roleARN").required_text()?,
        "session_name": identity.get("roleSessionName").text()?,
    });
    let token = identity.get("tokenConfig");
    token.accept_all(&["secretRef", "fs"]);
    if !token.is_given() {
        sources.refuse_tenant(&identity, "without a `tokenConfig` reads the operator's token")?;
        let unset = || token.fault(&format!("is missing, and {TOKEN_FILE} is not set: set either"));
        role["web_identity_token_file"] = variable(TOKEN_FILE).ok_or_else(unset)?.into();
        return Ok(role);
    }
    let source = token.get("source");
    match source.required_text()? {
        "Secret" => role["web_identity_token"] = sources.secret(&token)?.text.into(),
        "Filesystem" => {
            sources.refuse_tenant(&source, "reads the operator's files")?;
            // The provider reads it again as it is renewed.
            role["web_identity_token_file"] = token.get("fs").get("path").required_text()?.into();
        }
        _ => return Err(source.fault("must be Secret or Filesystem")),
    }
    Ok(role)
}
