//! `oci://` sources: a manifest with the module's package as a zip.

use std::fs::File;

use settle_syntax::Diagnostic;
use url::Url;

use super::digest::Digest;
use super::name::{RepositoryName, is_tag};
use super::repository::IMAGE;
use crate::archive::{self, Format};
use crate::download::unpacking_error;
use crate::file_error;
use crate::hosts::{Network, host_of};
use crate::package::Staged;

const MODULE: &str = "application/vnd.opentofu.modulepkg";

/// Fills the folder of `staged`.
pub fn fetch_module(network: &Network, url: &Url, staged: &Staged) -> Result<(), Diagnostic> {
    let name = RepositoryName::parse(&format!("{}{}", host_of(url), url.path())).ok_or_else(|| {
        Diagnostic::error("this `oci://` source does not name a repository")
            .help("write it like `oci://example.com/acme/net?tag=1.2.0`, with the path in lower case")
    })?;
    let (reference, repository) = (reference(url)?, network.repository(&name)?);
    let manifest = repository.manifest(&network.http, &reference, [IMAGE, MODULE])?.ok_or_else(|| {
        Diagnostic::error(format!("the repository `{name}` has no `{reference}`"))
            .help("check `source`; a private repository also needs a login")
    })?;
    let (zip, file) = (repository.zip(&manifest)?, staged.archive());
    network.http.download(repository.request(&zip.url), &file, archive::MODULE.bytes, &|_, _| {})?;
    if !File::open(&file).and_then(|content| zip.digest.is_of(content)).map_err(file_error("read", &file))? {
        return Err(repository.altered("package", &zip.digest));
    }
    archive::unpack(&file, Format::Zip, &staged.folder(), archive::MODULE).map_err(|error| unpacking_error(url, &error))
}

fn reference(url: &Url) -> Result<String, Diagnostic> {
    match &Vec::from_iter(url.query_pairs())[..] {
        [] => Ok("latest".into()),
        [(name, tag)] if name == "tag" && is_tag(tag) => Ok(tag.to_string()),
        [(name, digest)] if name == "digest" && Digest::parse(digest).is_some() => Ok(digest.to_string()),
        _ => Err(Diagnostic::error("an `oci://` source takes one well-formed `tag` or `digest`, and nothing else")
            .help("write `?tag=1.2.0`, or `?digest=sha256:` and 64 hexadecimal digits")),
    }
}
