//! The provider's region. A process is large, so as many objects as possible get the same one.

use super::endpoint::Endpoint;
use super::partition::{Partition, STANDARD};
use crate::credentials::draft::Draft;
use crate::credentials::{Usage, variable};

pub(super) struct Regions {
    /// Where the object is, if that is known.
    pub object: Option<String>,
    /// The provider's region, if that is not the one that it has anyway.
    pub lent: Option<String>,
    pub is_global: bool,
}

pub(super) fn choose(draft: &Draft<'_>, usage: Usage<'_>, endpoint: &Endpoint<'_>) -> Result<Regions, String> {
    let own = draft.text("region").map(str::to_owned);
    let own = own.or_else(|| variable("AWS_REGION")).or_else(|| variable("AWS_DEFAULT_REGION"));
    let (own, given) = (own.as_deref(), usage.region.filter(|region| !region.is_empty()));
    // It becomes part of a host's name.
    if given.is_some_and(|region| !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')) {
        return Err("`spec.forProvider.region` must be the name of a region, such as eu-west-1".into());
    }
    let is_global = !usage.type_takes_region && !is_before_version_6(draft);
    let object = match given {
        None if is_global => {
            let home = endpoint.partition.unwrap_or(STANDARD).home;
            own.filter(|own| endpoint.admits(own)).or(Some(home))
        }
        _ => given.or(own),
    };
    if let Some(region) = object {
        endpoint.check_partition(region)?;
    }
    let provider = object.map(|region| match Partition::of(region) {
        Some(partition) if usage.type_takes_region && !endpoint.depends_on(region) => {
            own.filter(|own| Partition::of(own) == Some(partition)).unwrap_or(partition.home)
        }
        _ => region,
    });
    let lent = provider.filter(|region| Some(*region) != own);
    Ok(Regions { object: object.map(str::to_owned), lent: lent.map(str::to_owned), is_global })
}

/// Until then no type takes `region`, so a type without it need not be global. Version 6 dropped OpsWorks.
fn is_before_version_6(draft: &Draft<'_>) -> bool {
    draft.block.inner("endpoints").is_some_and(|(_, endpoints)| endpoints.attributes.contains_key("opsworks"))
}
