//! Addresses of providers and their configurations.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use settle_value::Str;

use crate::{InstanceKey, ModulePath};

/// Where a provider comes from: `registry.opentofu.org/hashicorp/aws`.
///
/// The two public registries count as one host, so that a state written by either engine matches the configuration.
#[derive(Clone, Debug)]
pub struct ProviderSource {
    /// Absent where the configuration names no host.
    pub host: Option<Str>,
    pub namespace: Str,
    pub name: Str,
}

/// A `provider` block, or the empty default that stands in for one: `module.net.provider["…/aws"].east`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderConfig {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Str>,
}

/// One expansion of a `provider` block, which may have `for_each`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderInstance {
    pub config: ProviderConfig,
    pub key: InstanceKey,
}

impl ProviderSource {
    /// The default comes first.
    pub const PUBLIC_HOSTS: [&'static str; 2] = ["registry.opentofu.org", "registry.terraform.io"];

    pub fn built_in() -> Self {
        Self { host: Some("terraform.io".into()), namespace: "builtin".into(), name: "terraform".into() }
    }

    /// What a local name means when `required_providers` gives no source for it.
    pub fn implied(local_name: &str) -> Self {
        if local_name == "terraform" {
            return Self::built_in();
        }
        Self { host: None, namespace: "hashicorp".into(), name: local_name.into() }
    }

    pub fn is_built_in(&self) -> bool {
        self.identity() == ("builtin", "terraform", "terraform.io")
    }

    /// Whether it is known to keep its objects nowhere but in the state.
    pub fn is_logical(&self) -> bool {
        let is_official = self.is_public() && matches!(&*self.namespace, "hashicorp" | "opentofu");
        self.is_built_in() || (is_official && matches!(&*self.name, "null" | "random" | "time" | "tls"))
    }

    pub fn is_public(&self) -> bool {
        Self::PUBLIC_HOSTS.contains(&self.host_name())
    }

    pub fn host_name(&self) -> &str {
        self.host.as_deref().unwrap_or(Self::PUBLIC_HOSTS[0])
    }

    fn identity(&self) -> (&str, &str, &str) {
        (&self.namespace, &self.name, if self.is_public() { "" } else { self.host_name() })
    }
}

impl PartialEq for ProviderSource {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for ProviderSource {}

impl PartialOrd for ProviderSource {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ProviderSource {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl Hash for ProviderSource {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host_name(), self.namespace, self.name)
    }
}

impl fmt::Display for ProviderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}provider[\"{}\"]", self.module, if self.module.is_root() { "" } else { "." }, self.source)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

impl fmt::Display for ProviderInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.config, self.key)
    }
}
