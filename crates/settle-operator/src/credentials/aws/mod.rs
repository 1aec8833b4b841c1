//! AWS: an identity, the roles that it assumes, and where its calls go.

mod endpoint;
mod identity;
mod keys;
mod partition;
mod region;
mod roles;
mod services;

use settle_provider::Block;

use self::endpoint::Endpoint;
pub(super) use self::identity::token_secret_holder;
use super::Usage;
use super::draft::Draft;
use super::source::{self, Sources};
use super::spec::Field;

/// These fields have the names of their arguments.
pub(crate) const FLAGS: [&str; 5] = [
    "s3_use_path_style",
    "skip_credentials_validation",
    "skip_metadata_api_check",
    "skip_region_validation",
    "skip_requesting_account_id",
];

/// Also the region that was lent to the provider.
pub(super) fn draft<'a>(
    block: &'a Block,
    spec: &Field<'_>,
    sources: Sources<'_>,
    usage: Usage<'_>,
) -> Result<(Draft<'a>, Option<String>), String> {
    let credentials = spec.get("credentials");
    let mut draft = identity::draft(block, &credentials, sources)?;
    roles::append(&mut draft, &spec.get("assumeRoleChain"))?;
    for flag in FLAGS {
        draft.switch(flag, &spec.get(flag))?;
    }
    let endpoint = Endpoint::read(spec.get("endpoint"))?;
    let regions = region::choose(&draft, usage, &endpoint)?;
    if endpoint.redirects(&regions) && !matches!(source::kind(&credentials)?, "Secret" | "WebIdentity") {
        sources.refuse_tenant(&spec.get("endpoint"), "redirects the operator's identity")?;
    }
    endpoint.apply(&mut draft, &regions)?;
    if let Some(region) = &regions.lent {
        draft.arguments.insert("region".into(), region.as_str().into());
    }
    Ok((draft, regions.lent))
}
