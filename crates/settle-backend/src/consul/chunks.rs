//! A state that is too large for one key. That key then lists the chunks, which are named after the state's MD5.

use std::io;

use md5::{Digest, Md5};
use serde_json::{Value as Json, json};

use super::agent::Agent;

/// Consul's usual limit on a value.
const CHUNK_SIZE: usize = 512 * 1024;
/// The same limit holds for a whole transaction, in which the value is in base64.
pub(super) const MOST_UNCHUNKED: usize = CHUNK_SIZE / 4 * 3 - 4096;

pub(super) struct Chunks {
    hash: String,
    keys: Vec<String>,
}

fn hash_of(state: &[u8]) -> String {
    format!("{:x}", Md5::digest(state))
}

fn folder(state_key: &str, hash: &str) -> String {
    format!("{}/tfstate.{hash}/", state_key.trim_end_matches('/'))
}

impl Chunks {
    pub fn listed_in(value: &[u8]) -> Option<Self> {
        let list: Json = serde_json::from_slice(value).ok()?;
        let keys = serde_json::from_value(list.get("chunks")?.clone()).ok()?;
        Some(Self { hash: list["current-hash"].as_str()?.to_owned(), keys })
    }

    /// `payload` is the state as it is stored.
    pub async fn write(agent: &Agent, state_key: &str, state: &[u8], payload: &[u8]) -> io::Result<Self> {
        let mut chunks = Self { hash: hash_of(state), keys: Vec::new() };
        for (index, chunk) in payload.chunks(CHUNK_SIZE).enumerate() {
            let key = format!("{}{index}", folder(state_key, &chunks.hash));
            agent.put(&key, chunk).await?;
            chunks.keys.push(key);
        }
        Ok(chunks)
    }

    pub fn list(&self) -> Vec<u8> {
        json!({ "chunks": self.keys, "current-hash": self.hash }).to_string().into_bytes()
    }

    pub fn are_of(&self, state: &[u8]) -> bool {
        self.hash == hash_of(state)
    }

    /// None if one is missing.
    pub async fn read(&self, agent: &Agent) -> io::Result<Option<Vec<u8>>> {
        let mut payload = Vec::new();
        for key in &self.keys {
            let Some(entry) = agent.get(key).await? else { return Ok(None) };
            payload.extend(entry.value);
        }
        Ok(Some(payload))
    }

    pub async fn delete(&self, agent: &Agent, state_key: &str) -> io::Result<()> {
        agent.delete_below(&folder(state_key, &self.hash)).await
    }
}
