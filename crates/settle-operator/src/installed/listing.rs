//! Reads a cluster's CRDs into a catalog.

use kube::api::ListParams;
use kube::{Api, Client};

use super::{Catalog, Crd};

/// One CRD can take a megabyte.
pub const CRD_PAGE: u32 = 20;

impl Catalog {
    pub async fn learn_all(&self, client: Client) -> kube::Result<()> {
        let (crds, mut params) = (Api::<Crd>::all(client), ListParams::default().limit(CRD_PAGE));
        loop {
            let page = crds.list(&params).await?;
            page.items.iter().for_each(|crd| drop(self.learn(crd)));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }
}
