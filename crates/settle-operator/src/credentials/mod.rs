//! A ProviderConfig, as Crossplane's users write it, to the provider's arguments.
//!
//! Nothing here calls the cluster. The operator's own variables and files are read where the spec points to them.
//! An error is one sentence that names the field and the next step, and never a secret.

pub(crate) mod aws;
mod azure;
mod draft;
mod github;
mod google;
mod kubernetes;
mod source;
mod spec;
mod tenant;

use std::collections::BTreeMap;

use serde_json::Value as Json;
use settle_provider::Block;
use settle_value::Value;

use self::draft::Draft;
use self::source::Sources;
use self::spec::{Field, Spec};
use crate::fields::SecretKeyRef;

#[derive(Clone, Copy)]
pub struct Config<'a> {
    /// The name in the provider's source address, such as `aws`.
    pub provider: &'a str,
    /// The schema of the provider's configuration.
    pub block: &'a Block,
    pub spec: &'a Json,
    /// That of a namespaced ProviderConfig, which belongs to a tenant.
    pub namespace: Option<&'a str>,
}

/// What the managed object says about its region.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage<'a> {
    /// `spec.forProvider.region`.
    pub region: Option<&'a str>,
    /// Whether its resource type has a configurable `region` argument.
    pub type_takes_region: bool,
}

#[derive(Clone, Debug)]
pub struct Login {
    /// Secrets are marked as sensitive.
    pub arguments: Value,
    /// The provider's `region`, if the usage decided it. Logins of one ProviderConfig that agree here are equal.
    pub region: Option<String>,
}

/// The providers whose ProviderConfigs have fields or forms of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Aws,
    Azure,
    GitHub,
    Google,
    Kubernetes,
    Plain,
}

impl Dialect {
    pub(crate) fn of(provider: &str) -> Self {
        match provider {
            "aws" => Self::Aws,
            "azurerm" => Self::Azure,
            "github" => Self::GitHub,
            "google" | "google-beta" => Self::Google,
            "kubernetes" | "kubectl" | "helm" => Self::Kubernetes,
            _ => Self::Plain,
        }
    }
}

impl Config<'_> {
    /// The Secrets to fetch for [`Self::login`].
    pub fn secrets(&self) -> Result<Vec<SecretKeyRef>, String> {
        let spec = Spec::new(self.spec);
        let credentials = spec.root().get("credentials");
        let holder = match (Dialect::of(self.provider), source::kind(&credentials)?) {
            (_, "Secret") | (Dialect::Google, "AccessToken") => Some(credentials),
            (Dialect::Aws, "WebIdentity") => aws::token_secret_holder(&credentials)?,
            _ => None,
        };
        holder.iter().map(|holder| source::secret_ref(holder, self.namespace)).collect()
    }

    pub fn login(&self, secrets: &BTreeMap<SecretKeyRef, Vec<u8>>, usage: Usage<'_>) -> Result<Login, String> {
        let spec = Spec::new(self.spec);
        let (root, sources) = (spec.root(), Sources { secrets, namespace: self.namespace });
        // It paces Crossplane's retries, and the operator has a pace of its own.
        root.get("reconciliationPolicy").accept();
        // Crossplane, too, reads only what belongs to the chosen source.
        root.get("credentials").accept_all(&["secretRef", "env", "fs"]);
        let (draft, region) = match Dialect::of(self.provider) {
            Dialect::Aws => aws::draft(self.block, &root, sources, usage)?,
            Dialect::Azure => (azure::draft(self.block, &root, sources)?, None),
            Dialect::GitHub => (github::draft(self.block, &root, sources)?, None),
            Dialect::Google => (google::draft(self.block, &root, sources)?, None),
            Dialect::Kubernetes => (kubernetes::draft(self.block, &root, sources)?, None),
            Dialect::Plain => (plain(self.block, &root, sources)?, None),
        };
        spec.refuse_unread()?;
        Ok(Login { arguments: draft.finish()?, region })
    }
}

/// The credentials are the provider's arguments, if there are any.
fn plain<'a>(block: &'a Block, spec: &Field<'_>, sources: Sources<'_>) -> Result<Draft<'a>, String> {
    match sources.common(&spec.get("credentials"))? {
        Some(content) => sources.arguments(block, content.object()?),
        None => Ok(Draft::empty(block)),
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}
