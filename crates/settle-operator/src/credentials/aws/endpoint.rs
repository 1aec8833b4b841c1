//! `endpoint` to the provider's `endpoints` block.

use serde_json::{Map, Value as Json};

use super::partition::Partition;
use super::region::Regions;
use super::services;
use crate::credentials::draft::Draft;
use crate::credentials::spec::Field;

pub(super) struct Endpoint<'a> {
    field: Field<'a>,
    url: Url<'a>,
    pub partition: Option<&'static Partition>,
}

#[derive(Clone, Copy)]
enum Url<'a> {
    Auto,
    Static(&'a str),
    Dynamic { protocol: &'a str, host: &'a str },
}

impl<'a> Endpoint<'a> {
    pub fn read(field: Field<'a>) -> Result<Self, String> {
        if !field.is_given() {
            return Ok(Self { field, url: Url::Auto, partition: None });
        }
        // They steer Crossplane's own clients, and the provider's have no such settings.
        field.accept_all(&["hostnameImmutable", "source"]);
        let id = field.get("partitionId");
        let unknown = || id.fault("is not a partition of AWS: use one such as aws, aws-cn or aws-us-gov");
        let partition = id.text()?.map(|id| Partition::named(id).ok_or_else(unknown)).transpose()?;
        Ok(Self { url: Url::read(&field.get("url"))?, field, partition })
    }

    pub fn admits(&self, region: &str) -> bool {
        self.partition.zip(Partition::of(region)).is_none_or(|(named, actual)| named == actual)
    }

    pub fn check_partition(&self, region: &str) -> Result<(), String> {
        let fault =
            || self.field.get("partitionId").fault(&format!("does not have the region {region}: correct either"));
        if self.admits(region) { Ok(()) } else { Err(fault()) }
    }

    /// Whether the addresses are good for this region alone.
    pub fn depends_on(&self, region: &str) -> bool {
        matches!(self.url_in(Some(region)), Url::Dynamic { .. })
    }

    pub fn redirects(&self, regions: &Regions) -> bool {
        !matches!(self.url_in(regions.object.as_deref()), Url::Auto)
    }

    /// In the partition's own domain the provider knows each service's host better than a pattern does.
    fn url_in(&self, region: Option<&str>) -> Url<'a> {
        match (self.url, region.and_then(Partition::of)) {
            (Url::Dynamic { protocol: "https", host }, Some(partition)) if host == partition.domain => Url::Auto,
            (url, _) => url,
        }
    }

    pub fn apply(&self, draft: &mut Draft<'_>, regions: &Regions) -> Result<(), String> {
        self.sign(draft, regions)?;
        let (listed, region) = (self.field.get("services"), regions.object.as_deref());
        let addresses: Map<String, Json> = match (self.url_in(region), region) {
            (Url::Auto, _) => {
                listed.accept();
                return Ok(());
            }
            (Url::Static(url), _) => self.services(draft)?.into_iter().map(|name| (name, url.into())).collect(),
            (Url::Dynamic { .. }, None) => {
                return Err(self.field.get("url").fault("is Dynamic, which needs a region: give the object one"));
            }
            (Url::Dynamic { .. }, _) if listed.items()?.is_empty() => {
                return Err(listed.fault("is missing: list the services that the Dynamic host has"));
            }
            (Url::Dynamic { protocol, host }, Some(region)) => {
                let address = |name: &str| match name {
                    "iam" => format!("{protocol}://iam.{host}"),
                    _ => format!("{protocol}://{name}.{region}.{host}"),
                };
                self.services(draft)?.into_iter().map(|name| (name.clone(), address(&name).into())).collect()
            }
        };
        if !draft.blocks("endpoints").is_empty() {
            return Err(self.field.fault("competes with `endpoints` in the credentials: remove either"));
        }
        draft.set("endpoints", addresses, &self.field)
    }

    /// STS is always among them: it issues the roles and tells the account, which have to be the endpoint's.
    fn services(&self, draft: &Draft<'_>) -> Result<Vec<String>, String> {
        let known = draft.block.inner("endpoints").map(|(_, block)| services::all(block)).unwrap_or_default();
        let listed = self.field.get("services").items()?;
        let mut names = if listed.is_empty() { known.clone() } else { vec!["sts"] };
        for item in listed {
            let name = item.required_text()?;
            if !known.contains(&name) {
                let next = "use a name from its `endpoints` block";
                return Err(item.fault(&format!("is `{name}`, which the provider does not know: {next}")));
            }
            names.push(name);
        }
        Ok(services::distinct(names).into_iter().map(str::to_owned).collect())
    }

    /// The provider signs in one way, so these fields may only say what it does anyway.
    fn sign(&self, draft: &mut Draft<'_>, regions: &Regions) -> Result<(), String> {
        let method = self.field.get("signingMethod");
        if method.text()?.is_some_and(|method| method != "v4") {
            return Err(method.fault("is not v4, which the provider signs with: remove it"));
        }
        let name = self.field.get("signingName");
        if let Some(given) = name.text()? {
            let listed = self.field.get("services").items()?;
            if listed.is_empty() || listed.iter().any(|service| service.text() != Ok(Some(given))) {
                return Err(name.fault("is not supported, since each service signs with its own name: remove it"));
            }
        }
        let field = self.field.get("signingRegion");
        let Some(signing) = field.text()? else { return Ok(()) };
        let region = regions.object.as_deref();
        let home = region.and_then(Partition::of).filter(|_| regions.is_global).map(|partition| partition.home);
        if region != Some(signing) && home != Some(signing) {
            return Err(field.fault("is not the object's region, which the provider signs with: remove it"));
        }
        // STS would otherwise sign with the region of the process.
        draft.set("sts_region", signing, &field)
    }
}

impl<'a> Url<'a> {
    fn read(url: &Field<'a>) -> Result<Self, String> {
        let (kind, fixed, dynamic) = (url.get("type"), url.get("static"), url.get("dynamic"));
        let url = match kind.required_text()? {
            "Static" => Self::Static(fixed.required_text()?),
            "Auto" => Self::Auto,
            "Dynamic" => {
                let protocol = dynamic.get("protocol");
                let Some(protocol @ ("http" | "https")) = protocol.text()? else {
                    return Err(protocol.fault("must be http or https"));
                };
                Self::Dynamic { protocol, host: dynamic.get("host").required_text()? }
            }
            _ => return Err(kind.fault("must be Static, Dynamic or Auto")),
        };
        // To overlook an emulator's address would be to reach the real AWS.
        if !matches!(url, Self::Static(_)) && fixed.text()?.is_some() {
            return Err(fixed.fault("is set, but the type is not Static: remove it, or change the type"));
        }
        dynamic.accept();
        Ok(url)
    }
}
