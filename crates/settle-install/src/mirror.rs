//! Folders of provider packages, in the unpacked or the packed layout.

use std::path::Path;

use settle_address::ProviderSource;
use settle_config::Version;
use settle_syntax::Diagnostic;

use crate::file_error;
use crate::package::Package;

/// The packages for one platform, unpacked ones first. A mirror that does not exist has none.
pub fn packages(mirror: &Path, source: &ProviderSource, platform: &str) -> Result<Vec<(Version, Package)>, Diagnostic> {
    let folder = mirror.join(source.to_string());
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(file_error("list", &folder))?,
    };
    let (prefix, suffix) = (format!("terraform-provider-{}_", source.name), format!("_{platform}.zip"));
    let package = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        match name.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(&suffix)) {
            Some(version) => Some((version.parse().ok()?, Package::Zip(entry.path()))),
            None => {
                let unpacked = Some(entry.path().join(platform)).filter(|path| path.is_dir())?;
                Some((name.parse().ok()?, Package::Folder(unpacked)))
            }
        }
    };
    let mut packages: Vec<_> = entries.flatten().filter_map(package).collect();
    packages.sort_by_key(|(_, package)| matches!(package, Package::Zip(_)));
    Ok(packages)
}
