//! Sensitive and ephemeral marks on the objects of resources.

use settle_provider::Block;
use settle_value::{Marks, Path, Value, msgpack};
use sha2::{Digest, Sha256};

use super::without_attributes;

/// Marks `paths` and whatever the schema calls sensitive.
pub fn with_sensitive(schema: &Block, value: &Value, paths: &[Path]) -> Value {
    let mut all = schema.paths_where(value, |attribute| attribute.sensitive);
    all.extend_from_slice(paths);
    value.with_marks_at(&all, Marks::SENSITIVE)
}

/// Providers return values without marks. This gives one the marks of the value that it came from.
pub fn like(schema: &Block, value: &Value, source: &Value) -> Value {
    with_sensitive(schema, value, &source.paths_marked(Marks::SENSITIVE))
}

/// The value without its write-only arguments, which are stored nowhere.
pub fn storable(schema: &Block, value: &Value) -> Value {
    without_attributes(schema, value, |attribute| attribute.write_only)
}

/// Tells whether a value has changed, without keeping it.
pub fn digest(value: &Value) -> String {
    let hash = Sha256::digest(msgpack::encode(value, &value.ty()));
    format!("{hash:.32x}")
}

/// The digest of a configuration that is wholly known.
pub fn config_digest(schema: &Block, config: &Value) -> Option<String> {
    Some(storable(schema, config)).filter(Value::is_wholly_known).map(|config| digest(&config))
}
