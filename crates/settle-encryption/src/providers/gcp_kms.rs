//! The `gcp_kms` key provider: random keys, wrapped by Cloud KMS, with the login of the `gcs` backend.

use std::io;
use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use settle_gcp::{KmsKey, Login, LoginSettings};
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use settle_value::Type;

use super::{KeyProvider, Kind, NewKey, base64_field, object, random_bytes, to_base64};

pub(super) const KIND: Kind = Kind {
    name: "gcp_kms",
    arguments,
    required: &["kms_encryption_key", "key_length"],
    blocks: &[],
    needs_metadata: true,
    new,
};

fn arguments() -> Type {
    object(&[
        (Type::String, "kms_encryption_key credentials access_token impersonate_service_account"),
        (Type::list(Type::String), "impersonate_service_account_delegates"),
        (Type::Number, "key_length"),
    ])
}

fn new(arguments: Arguments, folder: &Path) -> Result<Box<dyn KeyProvider>, Diagnostic> {
    let length = arguments.count("key_length", &[]).ok().flatten().filter(|length| (1..=1024).contains(length));
    let length = length.ok_or_else(|| arguments.invalid("key_length", "give 1 to 1024 bytes; `aes_gcm` takes 32"))?;
    let mut login = LoginSettings::new(arguments, &["GOOGLE_CREDENTIALS"]);
    if let Some(path) = arguments.text("credentials").map(|given| folder.join(given)).filter(|path| path.exists()) {
        login.credentials = Some(path.display().to_string());
    }
    let key = KmsKey::new(&arguments.text("kms_encryption_key").unwrap_or_default(), Login::new(login));
    let key = key.ok_or_else(|| {
        arguments.invalid("kms_encryption_key", "write it like `projects/P/locations/L/keyRings/R/cryptoKeys/K`")
    })?;
    Ok(Box::new(WrappedKeys { key, length: length as usize }))
}

struct WrappedKeys {
    key: KmsKey,
    length: usize,
}

#[async_trait(?Send)]
impl KeyProvider for WrappedKeys {
    async fn make_key(&self) -> io::Result<NewKey> {
        let key = random_bytes(self.length)?;
        Ok(NewKey { metadata: json!({ "ciphertext": to_base64(&self.key.encrypt(&key).await?) }), key })
    }

    async fn recover_key(&self, metadata: &Json) -> io::Result<Vec<u8>> {
        self.key.decrypt(&base64_field(metadata, "ciphertext", "the file's metadata")?).await
    }
}
