//! The `external` key provider: keys from a program of the user's.

use std::io;
use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use settle_value::Type;

use super::{KeyProvider, Kind, NewKey, base64_field, object};
use crate::program::Program;

pub(super) const KIND: Kind =
    Kind { name: "external", arguments, required: &["command"], blocks: &[], needs_metadata: false, new };

const MAGIC: &str = "OpenTofu-External-Key-Provider";

fn arguments() -> Type {
    object(&[(Type::list(Type::String), "command")])
}

fn new(arguments: Arguments, folder: &Path) -> Result<Box<dyn KeyProvider>, Diagnostic> {
    Ok(Box::new(External(Program::new(arguments, "command", folder, MAGIC)?)))
}

struct External(Program);

impl External {
    /// The key of this name, and the whole answer.
    ///
    /// For "no data" OpenTofu sends `null` since 1.12, and sent an object before. A program may know only one.
    async fn ask(&self, name: &str, data: &Json) -> io::Result<(Vec<u8>, Json)> {
        let key_for = |question: Json| async move {
            let answer = self.0.ask(&question).await?;
            Ok::<_, io::Error>((base64_field(&answer["keys"], name, "the program's answer")?, answer))
        };
        let as_object = json!({ "external_data": data });
        if !data.is_null() {
            return key_for(as_object).await;
        }
        match key_for(Json::Null).await {
            Err(error) if error.kind() != io::ErrorKind::TimedOut => key_for(as_object).await.map_err(|_| error),
            outcome => outcome,
        }
    }
}

#[async_trait(?Send)]
impl KeyProvider for External {
    async fn make_key(&self) -> io::Result<NewKey> {
        let (key, answer) = self.ask("encryption_key", &Json::Null).await?;
        let data = &answer["meta"]["external_data"];
        if !data.is_object() && !data.is_null() {
            return Err(io::Error::other("`meta.external_data` in the program's answer is not an object"));
        }
        Ok(NewKey { key, metadata: json!({ "external_data": data }) })
    }

    async fn recover_key(&self, metadata: &Json) -> io::Result<Vec<u8>> {
        Ok(self.ask("decryption_key", &metadata["external_data"]).await?.0)
    }
}
