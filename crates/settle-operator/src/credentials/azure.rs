//! Azure: a service principal, a managed identity, or a federated token.

use serde_json::{Map, Value as Json, json};
use settle_provider::Block;

use super::draft::Draft;
use super::source::{self, Content, Sources};
use super::spec::Field;
use super::tenant;

/// A field of the spec, and its argument.
type Id = (&'static str, &'static str);

/// The keys of a service principal's JSON that count, and their arguments.
const PRINCIPAL: [(&str, &str); 6] = [
    ("clientId", "client_id"),
    ("clientSecret", "client_secret"),
    ("clientCertificate", "client_certificate"),
    ("clientCertificatePassword", "client_certificate_password"),
    ("subscriptionId", "subscription_id"),
    ("tenantId", "tenant_id"),
];
const CLIENT: Id = ("clientID", "client_id");
const SUBSCRIPTION: Id = ("subscriptionID", "subscription_id");
const TENANT: Id = ("tenantID", "tenant_id");
/// Where AKS mounts the token of a workload identity.
const DEFAULT_TOKEN_FILE: &str = "/var/run/secrets/azure/tokens/azure-identity-token";

pub(super) fn draft<'a>(block: &'a Block, spec: &Field<'_>, sources: Sources<'_>) -> Result<Draft<'a>, String> {
    let (mut draft, needed) = identity(block, spec, sources)?;
    for (field, argument) in [CLIENT, SUBSCRIPTION, TENANT, ("environment", "environment")] {
        draft.copy(argument, &spec.get(field))?;
    }
    // The operator's own variables would fill the gap, perhaps with another subscription.
    if let Some((field, _)) = needed.iter().find(|(_, argument)| draft.text(argument).is_none()) {
        return Err(spec.get(field).missing());
    }
    if !needed.is_empty() {
        draft.offer("use_cli", false);
        // Logging in must not write to the subscription, for which the identity may lack the right.
        match draft.takes("resource_provider_registrations") {
            true => draft.offer("resource_provider_registrations", "none"),
            false => draft.offer("skip_provider_registration", true),
        }
    }
    draft.switch("storage_use_azuread", &spec.get("storageUseAzureAD"))?;
    spec.accept_all(&["msiEndpoint", "oidcTokenFilePath"]);
    draft.offer("features", json!({}));
    Ok(draft)
}

/// Also the ids that the identity needs. An administrator's own arguments are left to the provider.
fn identity<'a>(
    block: &'a Block,
    spec: &Field<'_>,
    sources: Sources<'_>,
) -> Result<(Draft<'a>, &'static [Id]), String> {
    const ALL: &[Id] = &[CLIENT, SUBSCRIPTION, TENANT];
    let credentials = spec.get("credentials");
    let (source, mut draft) = (credentials.get("source"), Draft::empty(block));
    match source::kind(&credentials)? {
        kind @ ("SystemAssignedManagedIdentity" | "UserAssignedManagedIdentity") => {
            let endpoint = spec.get("msiEndpoint");
            if endpoint.text()?.is_some() {
                sources.refuse_tenant(&endpoint, "redirects the operator's identity")?;
            }
            draft.set("use_msi", true, &source)?;
            draft.copy("msi_endpoint", &endpoint)?;
            Ok((draft, if kind.starts_with("User") { ALL } else { &[SUBSCRIPTION, TENANT] }))
        }
        "OIDCTokenFile" => {
            sources.refuse_tenant(&source, "reads the operator's files")?;
            let path = spec.get("oidcTokenFilePath").text()?.unwrap_or(DEFAULT_TOKEN_FILE);
            draft.set("use_oidc", true, &source)?;
            draft.set("oidc_token_file_path", path, &source)?;
            Ok((draft, ALL))
        }
        _ => {
            let Some(content) = sources.common(&credentials)? else { return Ok((draft, &[])) };
            let object = content.object()?;
            if PRINCIPAL.iter().any(|(key, _)| object.contains_key(*key)) {
                return Ok((principal(draft, &credentials, &content, &object)?, ALL));
            }
            let draft = sources.arguments(block, object)?;
            match sources.is_tenant() {
                false => Ok((draft, &[])),
                true if has_secret(&draft) => Ok((draft, ALL)),
                true => Err(tenant::borrowed_identity("`client_secret` or `client_certificate`")),
            }
        }
    }
}

/// The other keys that `az` prints are the addresses of the cloud, which `spec.environment` chooses.
fn principal<'a>(
    mut draft: Draft<'a>,
    credentials: &Field<'_>,
    content: &Content,
    object: &Map<String, Json>,
) -> Result<Draft<'a>, String> {
    for (key, argument) in PRINCIPAL {
        match object.get(key) {
            Some(Json::String(text)) if !text.is_empty() => draft.set(argument, text.as_str(), credentials)?,
            None | Some(Json::Null | Json::String(_)) => {}
            Some(_) => return Err(content.fault(&format!("must have a string as `{key}`"))),
        }
    }
    if !has_secret(&draft) {
        return Err(content.fault("have neither `clientSecret` nor `clientCertificate`: add one"));
    }
    Ok(draft)
}

fn has_secret(draft: &Draft<'_>) -> bool {
    draft.text("client_secret").or(draft.text("client_certificate")).is_some()
}
