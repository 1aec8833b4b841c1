//! `gcs::` sources, in Google Cloud Storage.

use std::io;

use async_trait::async_trait;
use settle_gcp::{Bucket, Encryption, Endpoint, Login, LoginSettings};
use settle_net::variable;
use settle_syntax::Diagnostic;
use url::Url;

use super::Location;
use crate::modules::source::decoded_path;

pub struct Place {
    bucket: Bucket,
    key: String,
    generation: Option<String>,
}

impl Place {
    /// As in OpenTofu, only the bucket and the key are taken from the address. The host is always the service's own.
    pub fn new(url: &Url) -> Result<Self, Diagnostic> {
        let unfit = || {
            Diagnostic::error("this `gcs::` source does not name a bucket and a key at Google")
                .help("write it like `gcs::https://www.googleapis.com/storage/v1/BUCKET/KEY`")
        };
        let path = decoded_path(url);
        let is_googles = url.host_str().is_some_and(|host| host.ends_with(".googleapis.com"));
        let (true, &["", _, _, bucket, key]) = (is_googles, &*Vec::from_iter(path.splitn(5, '/'))) else {
            return Err(unfit());
        };
        let access_token = variable("GOOGLE_OAUTH_ACCESS_TOKEN");
        let login = Login::new(LoginSettings { access_token, ..LoginSettings::default() });
        let endpoint = Endpoint::new(None, &login).ok_or_else(|| {
            Diagnostic::error("the address of Cloud Storage is not valid")
                .help("check STORAGE_EMULATOR_HOST and GOOGLE_CLOUD_UNIVERSE_DOMAIN")
        })?;
        let generation = url.fragment().filter(|text| !text.is_empty()).map(str::to_owned);
        Ok(Self { bucket: Bucket::new(bucket, endpoint, login).ok_or_else(unfit)?, key: key.to_owned(), generation })
    }
}

#[async_trait(?Send)]
impl Location for Place {
    fn key(&self) -> &str {
        &self.key
    }

    fn version(&self) -> Option<&str> {
        self.generation.as_deref()
    }

    async fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        self.bucket.list(prefix, false).await
    }

    async fn read(&self, key: &str, version: Option<&str>) -> io::Result<Vec<u8>> {
        let content = match version.map(str::parse) {
            Some(Ok(generation)) => self.bucket.read_generation(key, generation).await?,
            Some(Err(_)) => return Err(io::Error::other("what follows `#` must be a generation, which is a number")),
            None => self.bucket.read(key, &Encryption::Usual).await?,
        };
        let generation = version.map(|number| format!(" of the generation {number}")).unwrap_or_default();
        content.ok_or_else(|| io::Error::other(format!("there is no object `{key}`{generation}")))
    }
}
