//! The state file, its journal and its lock. The fixtures pin the formats: add new ones, and never rewrite these.

mod format;
mod journal;
mod local;
mod memory;
mod remote;

use settle_address::ResourceInstance;
use settle_state::State;

const STATE: &str = include_str!("fixtures/version_4.json");
const NOTES: &str = include_str!("fixtures/notes_version_2.json");
const NOTES_1: &str = include_str!("fixtures/notes_version_1.json");
const WRITERS: &str = include_str!("fixtures/writers_version_1.json");
/// Continues `STATE`.
const JOURNAL: &str = include_str!("fixtures/journal_version_2.jsonl");
const JOURNAL_1: &str = include_str!("fixtures/journal_version_1.jsonl");

fn decode(text: impl AsRef<[u8]>) -> State {
    State::decode(text.as_ref(), "it").expect("a valid state")
}

fn instance(address: &str) -> ResourceInstance {
    address.parse().expect("a valid address")
}
