//! Fetching a provider's package, and holding it against what its source has said of it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use settle_address::ProviderSource;
use settle_syntax::Diagnostic;
use url::Url;

use crate::archive;
use crate::checksum::Checksums;
use crate::hosts::Network;
use crate::http::{Http, Meter, Request, shown};
use crate::oci::Repository;
use crate::package::{Staged, require_executable};
use crate::{Trust, file_error};

pub struct Download {
    pub url: Url,
    /// The OCI repository whose login goes with the request.
    pub repository: Option<Arc<Repository>>,
    /// The package must have one of these hashes, if there are any.
    pub expected: Vec<String>,
    /// The length of the zip, if the source gives it.
    pub size: Option<u64>,
    /// The hashes of the release on every platform, which go into the lock file with this one.
    pub vouched: Vec<String>,
    pub trust: Trust,
}

/// A package that has passed its source's checks, but not yet those of the lock file.
pub struct Fetched {
    pub staged: Staged,
    pub of_files: String,
    pub of_zip: String,
    /// What to record in the lock file.
    pub hashes: BTreeSet<String>,
}

impl Download {
    /// Unpacks the package beside `target`.
    ///
    /// OpenTofu sends no login from `.netrc`, and Terraform does. A stale one must not spoil a public download.
    pub fn fetch(
        &self,
        network: &Network,
        of: &ProviderSource,
        target: &Path,
        checksums: Checksums,
        meter: Meter,
    ) -> Result<Fetched, Diagnostic> {
        let fetch = |request: Request| self.fetch_by(&network.http, request, of, target, checksums, meter);
        match &self.repository {
            Some(repository) => fetch(repository.request(&self.url)),
            None => fetch(Request::to(&self.url))
                .or_else(|error| fetch(Request::to(&network.config.netrc.named_for(&self.url).ok_or(error)?))),
        }
    }

    fn fetch_by(
        &self,
        http: &Http,
        request: Request,
        of: &ProviderSource,
        target: &Path,
        checksums: Checksums,
        meter: Meter,
    ) -> Result<Fetched, Diagnostic> {
        let mut staged = Staged::beside(target).map_err(file_error("write", target))?;
        let digest = http.download(request, &staged.archive(), archive::PROVIDER.bytes, meter)?;
        let of_zip = format!("zh:{digest}");
        let mismatch = || {
            Diagnostic::error(format!("the download of `{of}` does not have the checksum that its source gives"))
                .detail(format!("It came from `{}`.", shown(&self.url)))
                .help("try again; if it stays so, the package has been altered, and its publisher should know")
        };
        let is_vouched_for = self.expected.is_empty() || self.expected.contains(&of_zip);
        // Only an `h1:` hash calls for unpacking what is not yet trusted.
        if !is_vouched_for && !self.expected.iter().any(|hash| hash.starts_with("h1:")) {
            return Err(mismatch());
        }
        let received = staged.archive().metadata().map_err(file_error("read", target))?.len();
        if let Some(size) = self.size.filter(|size| *size != received) {
            return Err(Diagnostic::error(format!(
                "the download of `{of}` does not have the size that its source gives"
            ))
            .detail(format!("`{}` has {received} bytes, and not {size}.", shown(&self.url)))
            .help("do not use this release; tell whoever runs the registry"));
        }
        let of_files = staged
            .unpack_provider(&staged.archive())
            .and_then(|()| checksums.of_staged(&staged))
            .map_err(|error| unpacking_error(&self.url, &error))?;
        if !is_vouched_for && !self.expected.contains(&of_files) {
            return Err(mismatch());
        }
        require_executable(&staged.folder(), &of.name, &shown(&self.url))?;
        let confirmed = self.expected.iter().filter(|hash| **hash == of_zip);
        let hashes = self.vouched.iter().chain(confirmed).chain([&of_files]).cloned().collect();
        Ok(Fetched { staged, of_files, of_zip, hashes })
    }
}

pub fn unpacking_error(url: &Url, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot unpack `{}`", shown(url)))
        .detail(error.to_string())
        .help("check the free space; if the archive is at fault, tell its publisher")
}
