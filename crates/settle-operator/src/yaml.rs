//! Kubernetes objects as YAML.

use serde::{Serialize, Serializer};
use serde_json::Value as Json;
use settle_syntax::Diagnostic;

/// One document of a stream, with the line that opens it.
pub fn yaml_document(object: &Json) -> Result<String, Diagnostic> {
    let text = serde_saphyr::to_string(&Plain(object)).map_err(|error| {
        Diagnostic::error(format!("cannot write {} as YAML", object["metadata"]["name"])).detail(error.to_string())
    })?;
    Ok(format!("---\n{text}"))
}

/// The documents of a file.
pub fn yaml_documents(file: &str, text: &str) -> Result<Vec<Json>, Diagnostic> {
    serde_saphyr::from_multiple(text).map_err(|error| {
        Diagnostic::error(format!("{file} is not YAML")).detail(error.to_string()).help("correct it, or leave it out")
    })
}

/// With `arbitrary_precision`, a JSON number would reach any other format as a map with a private key.
struct Plain<'a>(&'a Json);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Number(number) => match number.as_i64() {
                Some(integer) => integer.serialize(serializer),
                None => number.as_f64().serialize(serializer),
            },
            Json::Array(items) => serializer.collect_seq(items.iter().map(Plain)),
            Json::Object(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, Plain(value)))),
            other => other.serialize(serializer),
        }
    }
}
