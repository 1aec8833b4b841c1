//! `oci_mirror`: a repository for each provider, a tag for each version, and under that a manifest for each platform.

use settle_address::ProviderSource;
use settle_config::Version;
use settle_lang::{Variables, evaluate_as, references};
use settle_syntax::{Diagnostic, Expr, SourceFile, parse_template};
use settle_value::{Type, Value};

use super::RepositoryName;
use super::repository::{Descriptor, IMAGE, INDEX};
use crate::Trust;
use crate::download::Download;
use crate::hosts::Network;

const PROVIDER: &str = "application/vnd.opentofu.provider";
const TARGET: &str = "application/vnd.opentofu.provider-target";
const SYMBOLS: [&str; 3] = ["hostname", "namespace", "type"];

pub struct OciMirror {
    template: Expr,
}

impl OciMirror {
    /// The template may leave out those parts of a provider's address that are `fixed` by `include`.
    pub fn new(template: &str, fixed: [bool; 3]) -> Result<Self, Diagnostic> {
        let mistake = |cause: String| Diagnostic::error(format!("`repository_template` {cause}"));
        let template = parse_template(&SourceFile::new("repository_template", template))
            .map_err(|error| mistake(format!("cannot be read: {}", error.summary)))?;
        let used = Vec::from_iter(references(&template).into_iter().map(|reference| &**reference.root));
        if let Some(other) = used.iter().find(|name| !SYMBOLS.contains(name)) {
            return Err(mistake(format!("can use `hostname`, `namespace` and `type`, but not `{other}`")));
        }
        if let Some((name, _)) = SYMBOLS.iter().zip(fixed).find(|(name, is_fixed)| !is_fixed && !used.contains(name)) {
            return Err(mistake(format!("must use `{name}`, unless `include` allows only one")));
        }
        Ok(Self { template })
    }

    pub fn repository_of(&self, source: &ProviderSource) -> Result<RepositoryName, Diagnostic> {
        let failure = |cause: String| {
            Diagnostic::error(format!("`repository_template` gives no repository for `{source}`"))
                .detail(cause)
                .help("correct `oci_mirror` in the CLI configuration")
        };
        let parts = [source.host_name(), &source.namespace, &source.name].map(Value::string);
        let scope = Variables { values: SYMBOLS.map(Into::into).into_iter().zip(parts).collect(), environment: None };
        let value = evaluate_as(&self.template, &Type::String, "the template", &scope);
        let value = value.map_err(|error| failure(format!("It fails: {}.", error.summary)))?;
        let text = value.as_str().unwrap_or_default();
        RepositoryName::parse(text).ok_or_else(|| failure(format!("`{text}` is not a host and a path in lower case.")))
    }

    pub fn versions(&self, network: &Network, source: &ProviderSource) -> Result<Vec<Version>, Diagnostic> {
        let tags = network.repository(&self.repository_of(source)?)?.tags(&network.http)?;
        // `1.2` may be another name for the newest `1.2.x`, and is no version of its own.
        let version = |tag: &String| tag.replace('_', "+").parse().ok().filter(|version| tag_of(version) == *tag);
        Ok(tags.iter().filter_map(version).collect())
    }

    pub fn package(
        &self,
        network: &Network,
        source: &ProviderSource,
        version: &Version,
        platform: &str,
    ) -> Result<Option<Download>, Diagnostic> {
        let (http, repository) = (&network.http, network.repository(&self.repository_of(source)?)?);
        let Some(index) = repository.manifest(http, &tag_of(version), [INDEX, PROVIDER])? else { return Ok(None) };
        let targets = Vec::from_iter(index.manifests.iter().flatten().filter(|it| it.artifact_type == TARGET));
        let fits = |target: &&&Descriptor| {
            let own = target.platform.as_ref().filter(|it| it.os_version.is_empty());
            own.is_some_and(|it| format!("{}_{}", it.os, it.architecture) == platform)
        };
        let unusable = |cause: &str| repository.unusable(format!("The index of {version} {cause}."));
        let digest = match Vec::from_iter(targets.iter().filter(fits))[..] {
            [] if targets.is_empty() => return Err(unusable(&format!("lists nothing of the type `{TARGET}`"))),
            [] => return Ok(None),
            [target] => repository.digest(target)?,
            _ => return Err(unusable(&format!("lists {platform} more than once"))),
        };
        let manifest = repository.manifest(http, &digest.to_string(), [IMAGE, TARGET])?;
        let zip = repository.zip(&manifest.ok_or_else(|| unusable("lists a manifest that the repository lacks"))?)?;
        let hash = zip.digest.as_zip_hash().ok_or_else(|| unusable("leads to a zip whose digest is no SHA-256"))?;
        Ok(Some(Download {
            url: zip.url,
            repository: Some(repository),
            expected: vec![hash],
            size: Some(zip.size),
            vouched: Vec::new(),
            trust: Trust::Checksum,
        }))
    }
}

/// A tag cannot hold a `+`.
fn tag_of(version: &Version) -> String {
    version.to_string().replace('+', "_")
}
