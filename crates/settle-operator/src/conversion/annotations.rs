//! The annotations in which an object carries what its version cannot say. Each is a JSON object with paths as keys.

use serde_json::{Map, Value as Json};

use super::path::{Path, Step};

/// Values that have no place in the object's version. In the storage version, they are all from the spec.
pub const UNCONVERTED: &str = "settle/unconverted";
/// The fields that were written under a former name, each with its present name.
pub const RENAMED: &str = "settle/renamed";
/// upjet's own `UNCONVERTED`. It leaves an entry behind when it puts the value back.
pub const UPJET_FIELDS: &str = "internal.upjet.crossplane.io/field-conversions";

pub type Entries = Map<String, Json>;

pub struct Annotation {
    name: &'static str,
    pub entries: Entries,
    /// As they were read.
    before: Entries,
}

impl Annotation {
    /// Text that is not a JSON object has no entries: one bad object must not make its whole kind unreadable.
    pub fn read(metadata: &Json, name: &'static str) -> Self {
        let text = metadata["annotations"][name].as_str();
        let entries: Entries = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        Self { name, before: entries.clone(), entries }
    }

    pub fn write(self, metadata: &mut Json) {
        if self.entries == self.before {
            return;
        }
        let path = Path::dotted("annotations").then(Step::Key(self.name.to_owned()));
        match self.entries.is_empty() {
            true => path.remove(metadata, 0),
            false => drop(path.put(metadata, Json::Object(self.entries).to_string().into())),
        }
    }
}
