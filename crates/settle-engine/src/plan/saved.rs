//! The file that `plan -out` writes: a first line with the format's version, then JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use settle_address::ProviderSource;
use settle_syntax::Diagnostic;
use settle_value::Str;

use crate::{Given, Plan};

const HEADING: &str = "settle plan ";
const FORMAT_VERSION: u64 = 4;

/// A plan with everything that it was made from, so that later edits cannot change what it does.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedPlan {
    pub plan: Plan,
    /// The configuration's files.
    pub files: BTreeMap<String, String>,
    /// The text of `settle.hcl`.
    pub settings: Option<String>,
    /// The version of each provider.
    pub providers: BTreeMap<ProviderSource, String>,
    pub workspace: String,
    pub converge: bool,
    /// The file of the state that it was made for, if that is local.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_file: Option<String>,
    /// The digest of the journal that it was made with, if the state did not have that yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal: Option<String>,
    /// Where each root variable was given its value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub given: BTreeMap<Str, Given>,
}

impl SavedPlan {
    pub fn encode(&self) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = format!("{HEADING}{FORMAT_VERSION}\n").into_bytes();
        serde_json::to_writer(&mut bytes, self).map_err(|error| {
            Diagnostic::error("the plan cannot be saved").detail(error.to_string()).help("apply it without -out")
        })?;
        Ok(bytes)
    }

    /// `name` is for messages.
    pub fn decode(bytes: &[u8], name: &str) -> Result<Self, Diagnostic> {
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let heading = parts.next().and_then(|line| str::from_utf8(line).ok());
        match heading.and_then(|line| line.strip_prefix(HEADING)?.trim().parse::<u64>().ok()) {
            Some(1..=FORMAT_VERSION) => serde_json::from_slice(parts.next().unwrap_or_default()).map_err(|error| {
                Diagnostic::error(format!("the plan in {name} is damaged")).detail(error.to_string()).help("plan again")
            }),
            Some(version) => Err(Diagnostic::error(format!("the plan in {name} has the newer format {version}"))
                .help("use the settle that wrote it, or plan again")),
            None => Err(Diagnostic::error(format!("{name} is not a plan that settle saved"))
                .help("make one with `settle plan -out=FILE`; plans of tofu and terraform cannot be used")),
        }
    }
}
