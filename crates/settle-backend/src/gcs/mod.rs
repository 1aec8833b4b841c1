//! The `gcs` backend: an object for each workspace, locked by an object beside it.

mod layout;
mod lock;

use std::io;

use async_trait::async_trait;
use settle_gcp::{Bucket, Encryption, Endpoint, Login, LoginSettings};
use settle_service::Arguments;
use settle_state::LockInfo;
use settle_syntax::Diagnostic;

use self::layout::Layout;
use crate::remote::{Attempt, Remote};

pub(crate) struct Gcs {
    bucket: Bucket,
    bucket_name: String,
    layout: Layout,
    /// Of states alone. A lock can be read without the key.
    encryption: Encryption,
    /// Buckets of one name at two services are not the same.
    foreign_origin: Option<String>,
}

impl Gcs {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        let bucket_name = arguments.required("bucket", &[])?;
        let login = Login::new(LoginSettings {
            universe: arguments.text_or("universe_domain", &["GOOGLE_BACKEND_UNIVERSE_DOMAIN"]),
            ..LoginSettings::new(arguments, &["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"])
        });
        let variables = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
        let custom = arguments.text_or("storage_custom_endpoint", &variables);
        let endpoint = Endpoint::new(custom.as_deref(), &login).ok_or_else(|| match custom {
            Some(_) => arguments.invalid("storage_custom_endpoint", "give an address like https://HOST/storage/v1/"),
            None => arguments.invalid("universe_domain", "give a domain; if STORAGE_EMULATOR_HOST is set, check that"),
        })?;
        let foreign_origin = endpoint.foreign_origin();
        let bucket = Bucket::new(&bucket_name, endpoint, login).ok_or_else(|| {
            arguments.invalid("bucket", "give only its name, without `gs://`; a folder within it goes in `prefix`")
        })?;
        let layout = Layout::new(&arguments.text("prefix").unwrap_or_default());
        Ok(Self { bucket, bucket_name, layout, encryption: encryption(arguments)?, foreign_origin })
    }
}

fn encryption(arguments: Arguments) -> Result<Encryption, Diagnostic> {
    let supplied = arguments.text_or("encryption_key", &["GOOGLE_ENCRYPTION_KEY"]);
    match (supplied, arguments.text_or("kms_encryption_key", &["GOOGLE_KMS_ENCRYPTION_KEY"])) {
        (Some(_), Some(_)) => Err(arguments.invalid(
            "encryption_key",
            "it cannot go with `kms_encryption_key`: remove one of them, or its environment variable",
        )),
        (Some(key), None) => {
            Encryption::supplied(&key).map_err(|error| arguments.invalid("encryption_key", error.to_string()))
        }
        (None, name) => Ok(name.map_or(Encryption::Usual, Encryption::KmsKey)),
    }
}

#[async_trait]
impl Remote for Gcs {
    fn locate(&self, workspace: &str) -> String {
        let origin = self.foreign_origin.as_deref().unwrap_or("gs:/");
        format!("{origin}/{}/{}", self.bucket_name, self.layout.state(workspace))
    }

    fn rations_writes(&self) -> bool {
        true
    }

    async fn workspaces(&self) -> io::Result<Vec<String>> {
        let names = self.bucket.list(&self.layout.prefix, true).await?;
        Ok(names.iter().filter_map(|name| self.layout.workspace_of(name)).collect())
    }

    async fn read(&self, workspace: &str) -> io::Result<Vec<u8>> {
        Ok(self.bucket.read(&self.layout.state(workspace), &self.encryption).await?.unwrap_or_default())
    }

    async fn write(&self, workspace: &str, bytes: &[u8]) -> io::Result<()> {
        self.bucket.write(&self.layout.state(workspace), bytes, &self.encryption).await
    }

    async fn delete(&self, workspace: &str) -> io::Result<()> {
        self.bucket.delete(&self.layout.state(workspace), None).await
    }

    async fn try_lock(&self, workspace: &str, lock: &LockInfo) -> io::Result<Attempt> {
        self.take_lock(&self.layout.lock(workspace), lock).await
    }

    async fn unlock(&self, workspace: &str, lock: &LockInfo) -> io::Result<bool> {
        self.lift_lock(&self.layout.lock(workspace), &lock.id).await
    }

    fn why_no_forced_unlock(&self) -> Option<&'static str> {
        None
    }
}
