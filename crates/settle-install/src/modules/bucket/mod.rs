//! Modules in a cloud's object store: one archive, or all the objects under a prefix.

#[cfg(feature = "gcp")]
mod gcs;
#[cfg(feature = "aws")]
mod s3;

use std::fs;
use std::io;
use std::path::{Component, Path};

use async_trait::async_trait;
use settle_syntax::Diagnostic;
use url::Url;

use super::source::Cloud;
use crate::http::{Http, shown};
use crate::{archive, file_error};

/// The place in a bucket that a source names, with a login for it.
#[async_trait(?Send)]
trait Location {
    /// The name of an archive, or the prefix of a folder.
    fn key(&self) -> &str;

    /// The version of the archive, if the source names one.
    fn version(&self) -> Option<&str>;

    /// From every page of the listing. A refusal is an error.
    async fn keys(&self, prefix: &str) -> io::Result<Vec<String>>;

    /// A missing object is an error.
    async fn read(&self, key: &str, version: Option<&str>) -> io::Result<Vec<u8>>;
}

/// Reads the address, and sends nothing yet.
fn locate(cloud: Cloud, url: &Url) -> Result<Box<dyn Location>, Diagnostic> {
    #[cfg(not(all(feature = "aws", feature = "gcp")))]
    let left_out = |feature| settle_service::left_out(&format!("the means to fetch `{}`", shown(url)), feature);
    match cloud {
        #[cfg(feature = "aws")]
        Cloud::Aws => Ok(Box::new(s3::Place::new(url)?)),
        #[cfg(not(feature = "aws"))]
        Cloud::Aws => Err(left_out("aws")),
        #[cfg(feature = "gcp")]
        Cloud::Google => Ok(Box::new(gcs::Place::new(url)?)),
        #[cfg(not(feature = "gcp"))]
        Cloud::Google => Err(left_out("gcp")),
    }
}

/// The one object that `url` names.
pub fn read(http: &Http, cloud: Cloud, url: &Url) -> Result<Vec<u8>, Diagnostic> {
    wait_for(http, url, async {
        let location = locate(cloud, url)?;
        location.read(location.key(), location.version()).await.map_err(|error| failure(url, &error))
    })
}

/// Makes `folder` of the objects under the prefix that `url` names.
pub fn copy_folder(http: &Http, cloud: Cloud, url: &Url, folder: &Path) -> Result<(), Diagnostic> {
    wait_for(http, url, async {
        let location = locate(cloud, url)?;
        let keys = location.keys(location.key()).await.map_err(|error| failure(url, &error))?;
        let files = files_among(&keys, location.key()).map_err(|error| failure(url, &error))?;
        if files.is_empty() {
            return Err(Diagnostic::error(format!("there are no objects under `{}`", shown(url)))
                .help("check the address; if this is an archive, add `?archive=zip` or `?archive=tar.gz` to it"));
        }
        let mut left = archive::MODULE.bytes;
        for (key, name) in files {
            let content = location.read(key, None).await.map_err(|error| failure(url, &error))?;
            let too_large = || io::Error::other(format!("it has more than {} MiB", archive::MODULE.bytes >> 20));
            left = left.checked_sub(content.len() as u64).ok_or_else(|| failure(url, &too_large()))?;
            let path = folder.join(name);
            let written = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, content));
            written.map_err(file_error("write", &path))?;
        }
        Ok(())
    })
}

/// Each key in the folder `prefix`, with its path there. A listing of `net` also has the keys of `network/`.
fn files_among<'a>(keys: &'a [String], prefix: &str) -> io::Result<Vec<(&'a str, &'a Path)>> {
    let start = if prefix.is_empty() || prefix.ends_with('/') { prefix.to_owned() } else { format!("{prefix}/") };
    let files = keys.iter().filter(|key| !key.ends_with('/'));
    let files = files.filter_map(|key| Some((&**key, Path::new(key.strip_prefix(&start)?.trim_start_matches('/')))));
    let files = Vec::from_iter(files);
    let leads_down = |name: &Path| name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
    if let Some((key, _)) = files.iter().find(|(_, name)| !leads_down(name)) {
        return Err(io::Error::other(format!("its object `{key}` could lead outside the package")));
    }
    if files.len() as u64 > archive::MODULE.entries {
        return Err(io::Error::other(format!("it has more than {} objects", archive::MODULE.entries)));
    }
    Ok(files)
}

/// The clouds' clients are asynchronous, and the installer may be called with no runtime around it.
fn wait_for<T>(http: &Http, url: &Url, work: impl Future<Output = Result<T, Diagnostic>>) -> Result<T, Diagnostic> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| failure(url, &error))?;
    let outcome = runtime.block_on(http.stop.run_until_cancelled(work));
    // A name that is still being looked up must not hold up an interrupt.
    runtime.shutdown_background();
    outcome.unwrap_or_else(|| Err(crate::http::interrupted()))
}

fn failure(url: &Url, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot fetch `{}`", shown(url)))
        .detail(error.to_string())
        .help("check the address, and that your login to the cloud may read it")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(keys: &[&str], prefix: &str) -> Result<Vec<String>, String> {
        let keys = Vec::from_iter(keys.iter().map(ToString::to_string));
        let files = files_among(&keys, prefix).map_err(|error| error.to_string())?;
        Ok(files.iter().map(|(_, name)| name.display().to_string()).collect())
    }

    #[test]
    fn only_the_files_of_the_folder_are_taken() {
        let keys = ["net", "net/", "net//a", "net/b/", "net/b/c", "network/d"];
        assert_eq!(names(&keys, "net").unwrap(), ["a", "b/c"]);
        assert_eq!(names(&keys, "net/").unwrap(), ["a", "b/c"]);
        assert_eq!(names(&keys[4..], "").unwrap(), ["net/b/c", "network/d"]);
        assert!(names(&["net/../a"], "net").unwrap_err().contains("outside the package"));
    }
}
