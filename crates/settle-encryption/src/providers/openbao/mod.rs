//! The `openbao` key provider: data keys from the transit engine of OpenBao or Vault.

mod server;

use std::io;
use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use settle_value::Type;

use self::server::Server;
use super::{KeyProvider, Kind, NewKey, base64_field, object, to_base64};

pub(super) const KIND: Kind =
    Kind { name: "openbao", arguments, required: &["key_name"], blocks: &[], needs_metadata: true, new };

fn arguments() -> Type {
    object(&[(Type::String, "address token key_name transit_engine_path"), (Type::Number, "key_length")])
}

fn new(arguments: Arguments, folder: &Path) -> Result<Box<dyn KeyProvider>, Diagnostic> {
    let key_length = match arguments.count("key_length", &[]) {
        Ok(None | Some(0)) => 32,
        Ok(Some(length @ (16 | 32 | 64))) => length,
        _ => return Err(arguments.invalid("key_length", "give 16, 32 or 64")),
    };
    Ok(Box::new(Transit {
        server: Server::new(arguments, folder)?,
        engine_path: arguments.text("transit_engine_path").unwrap_or("transit".to_owned()),
        key_name: arguments.required("key_name", &[])?,
        key_length,
    }))
}

struct Transit {
    server: Server,
    engine_path: String,
    key_name: String,
    key_length: u32,
}

impl Transit {
    async fn ask(&self, action: &str, request: Json) -> io::Result<Json> {
        let answer = self.server.write(&format!("{}/{action}", self.engine_path), &self.key_name, &request).await?;
        Ok(answer["data"].clone())
    }
}

#[async_trait(?Send)]
impl KeyProvider for Transit {
    async fn make_key(&self) -> io::Result<NewKey> {
        let answer = self.ask("datakey/plaintext", json!({ "bits": self.key_length * 8 })).await?;
        let wrapped = answer["ciphertext"].as_str().filter(|text| !text.is_empty());
        let wrapped = wrapped.ok_or_else(|| io::Error::other("the answer has no `ciphertext`"))?;
        let metadata = json!({ "ciphertext": to_base64(wrapped.as_bytes()) });
        Ok(NewKey { key: base64_field(&answer, "plaintext", "the answer")?, metadata })
    }

    async fn recover_key(&self, metadata: &Json) -> io::Result<Vec<u8>> {
        let wrapped = base64_field(metadata, "ciphertext", "the file's metadata")?;
        let answer = self.ask("decrypt", json!({ "ciphertext": String::from_utf8_lossy(&wrapped) })).await?;
        base64_field(&answer, "plaintext", "the answer")
    }
}
