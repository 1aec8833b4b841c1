//! `assumeRoleChain` to `assume_role` blocks.

use serde_json::{Map, Value as Json, json};

use crate::credentials::draft::Draft;
use crate::credentials::spec::Field;

/// The chain starts from the identity of the credentials, so from their role if they have one.
pub(super) fn append(draft: &mut Draft<'_>, chain: &Field<'_>) -> Result<(), String> {
    let links = chain.items()?.iter().map(role).collect::<Result<Vec<_>, _>>()?;
    if links.is_empty() {
        return Ok(());
    }
    let roles = [draft.blocks("assume_role"), &links].concat();
    let takes_one = draft.block.blocks.get("assume_role").is_some_and(|it| it.max_items == 1 || it.nesting.is_single());
    if takes_one && roles.len() > 1 {
        let count = roles.len();
        return Err(chain.fault(&format!("makes {count} roles, and this provider assumes one: use a later version")));
    }
    draft.set("assume_role", roles, chain)
}

fn role(link: &Field<'_>) -> Result<Json, String> {
    let tag = |tag: &Field<'_>| {
        Ok((tag.get("key").required_text()?.to_owned(), tag.get("value").text()?.unwrap_or_default().into()))
    };
    let tags = link.get("tags").items()?.iter().map(tag).collect::<Result<Map<_, _>, String>>()?;
    let keys = link.get("transitiveTagKeys").items()?;
    let keys = keys.iter().map(Field::required_text).collect::<Result<Vec<_>, _>>()?;
    Ok(json!({
        // The provider skips a block without a role, and would stay in the account before it.
        "role_arn": link.get("roleARN").required_text()?,
        "external_id": link.get("externalID").text()?,
        "tags": (!tags.is_empty()).then_some(tags),
        "transitive_tag_keys": (!keys.is_empty()).then_some(keys),
    }))
}
