//! The JSON document that holds a ciphertext, and what is needed besides the keys to read it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const VERSION: &str = "v0";

/// What each key provider stored, under its address or its alias.
pub(crate) type Metadata = BTreeMap<String, Bytes>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    #[serde(flatten, skip_deserializing)]
    identity: Identity,
    pub meta: Metadata,
    pub encrypted_data: Bytes,
    encryption_version: String,
}

/// The part of a state that is repeated in clear, for backends that compare versions of it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineage: Option<String>,
}

impl Identity {
    pub fn of_state(state: &[u8]) -> Self {
        serde_json::from_slice(state).unwrap_or_default()
    }
}

#[derive(Deserialize)]
struct Signs {
    encryption_version: Option<String>,
    encrypted_data: Option<IgnoredAny>,
}

impl Envelope {
    pub fn new(identity: Identity, meta: Metadata, ciphertext: Vec<u8>) -> Self {
        Self { identity, meta, encrypted_data: Bytes(ciphertext), encryption_version: VERSION.into() }
    }

    /// `None` for anything that does not claim to be encrypted.
    pub fn read(stored: &[u8]) -> Result<Option<Self>, String> {
        // The search spares a large clear state one more parse.
        let Some(text) = str::from_utf8(stored).ok().filter(|text| text.contains("\"encrypted_data\"")) else {
            return Ok(None);
        };
        match serde_json::from_str(text) {
            Ok(Signs { encryption_version: Some(version), .. }) if version != VERSION => {
                Err(format!("its encryption has the format `{version}`, and settle knows only `{VERSION}`"))
            }
            Ok(Signs { encrypted_data: Some(_), .. }) => serde_json::from_str(text).map_err(|error| error.to_string()),
            _ => Ok(None),
        }
    }
}

/// Bytes that JSON holds as base64.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Bytes).map_err(serde::de::Error::custom)
    }
}
