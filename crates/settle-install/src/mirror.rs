//! Folders of provider packages, in the unpacked or the packed layout.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use settle_address::ProviderSource;
use settle_config::Version;
use settle_syntax::Diagnostic;

use crate::package::{EXECUTABLE_PREFIX, Package};
use crate::{file_error, hosts};

/// The packages for one platform, unpacked ones first. A mirror that does not exist has none.
pub fn packages(mirror: &Path, source: &ProviderSource, platform: &str) -> Result<Vec<(Version, Package)>, Diagnostic> {
    let fitting = for_all_platforms(mirror, source)?.into_iter().filter(|(_, it, _)| it == platform);
    let mut packages: Vec<_> = fitting.map(|(version, _, package)| (version, package)).collect();
    packages.sort_by_key(|(_, package)| matches!(package, Package::Zip(_)));
    Ok(packages)
}

pub fn has_provider(mirror: &Path, source: &ProviderSource) -> bool {
    for_all_platforms(mirror, source).is_ok_and(|packages| !packages.is_empty())
}

/// Each with its version and platform.
fn for_all_platforms(mirror: &Path, source: &ProviderSource) -> Result<Vec<(Version, String, Package)>, Diagnostic> {
    let (prefix, mut packages) = (format!("{EXECUTABLE_PREFIX}{}_", source.name), Vec::new());
    let packed = |name: &str, path: PathBuf| {
        let name = name.to_lowercase();
        let parts: Vec<_> = name.strip_prefix(&prefix)?.strip_suffix(".zip")?.split('_').collect();
        let [version, system, processor, ..] = parts[..] else { return None };
        Some((version.parse().ok()?, format!("{system}_{processor}"), Package::Zip(path)))
    };
    for folder in folders_of(mirror, source)? {
        for (name, path) in entries(&folder)? {
            let Ok(version) = name.parse::<Version>() else {
                packages.extend(packed(&name, path));
                continue;
            };
            let builds = entries(&path)?.into_iter().filter(|(name, path)| name.contains('_') && path.is_dir());
            packages.extend(builds.map(|(platform, path)| (version.clone(), platform, Package::Folder(path))));
        }
    }
    Ok(packages)
}

/// A mirror may spell an address as its publisher does, such as `DataDog/datadog`.
fn folders_of(mirror: &Path, source: &ProviderSource) -> Result<Vec<PathBuf>, Diagnostic> {
    let below = |folders: Vec<PathBuf>, fits: &dyn Fn(&str) -> bool| {
        let listed = folders.iter().map(|folder| entries(folder)).collect::<Result<Vec<_>, _>>()?;
        Ok(listed.into_iter().flatten().filter(|(name, _)| fits(name)).map(|(_, path)| path).collect())
    };
    below(vec![mirror.into()], &|host| hosts::normal(host) == hosts::normal(source.host_name()))
        .and_then(|folders| below(folders, &|namespace| namespace.to_lowercase() == *source.namespace))
        .and_then(|folders| below(folders, &|name| name.to_lowercase() == *source.name))
}

/// Sorted by name.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>, Diagnostic> {
    let listed = match folder.read_dir() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        listed => listed.map_err(file_error("list", folder))?,
    };
    let mut entries: Vec<_> =
        listed.flatten().filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path()))).collect();
    entries.sort();
    Ok(entries)
}
