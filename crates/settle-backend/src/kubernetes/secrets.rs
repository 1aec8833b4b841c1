//! A state in gzip, in one Secret as in tofu. If it is too large for one, it goes on in `NAME-part-1` and so on, as in
//! terraform.
//!
//! Parts cannot be replaced together. While they are, a copy of the new state stands in for them.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::{MOST_TRIES, STATE, Workspace, keeps_changing};
use crate::gzip;

/// The most that a Secret holds.
const PART_SIZE: usize = 1024 * 1024;
/// On a copy, the digest of the first part that was there when it was made. It counts only while that still is.
const REPLACES: &str = "settle/replaces";

#[derive(Clone, Copy, PartialEq)]
enum Series {
    State,
    Copy,
}

struct Part {
    secret: Json,
    bytes: Vec<u8>,
}

impl Part {
    fn new(secret: Json) -> io::Result<Self> {
        let bytes = BASE64_STANDARD.decode(secret["data"][STATE].as_str().unwrap_or_default());
        Ok(Self { bytes: bytes.map_err(io::Error::other)?, secret })
    }
}

/// tofu makes the Secret before it has anything to put in it.
fn join(parts: &[Part]) -> io::Result<Vec<u8>> {
    let packed = parts.iter().map(|part| &*part.bytes).collect::<Vec<_>>().concat();
    if packed.is_empty() { Ok(packed) } else { gzip::expand(&packed) }
}

fn digest_of_first(parts: &[Part]) -> String {
    format!("{:x}", Sha256::digest(parts.first().map_or(&[][..], |part| &part.bytes)))
}

impl Workspace<'_> {
    fn part_name(&self, series: Series, index: usize) -> String {
        match (series, index) {
            (Series::State, 0) => self.secret_name.clone(),
            (Series::State, _) => format!("{}-part-{index}", self.secret_name),
            (Series::Copy, _) => format!("{}-copy-{index}", self.secret_name),
        }
    }

    async fn part(&self, series: Series, index: usize) -> io::Result<Option<Part>> {
        let name = self.part_name(series, index);
        match self.backend.api.get(&format!("{}/{name}", self.backend.secrets())).await? {
            Some(secret) if name != self.secret_name && !self.owns(&secret) => {
                Err(io::Error::other(format!("the Secret {name} is needed for this state, and belongs to another")))
            }
            found => found.map(Part::new).transpose(),
        }
    }

    /// Only a full part has a next one, so a role may be limited to the name of a small state.
    async fn parts(&self, series: Series) -> io::Result<Vec<Part>> {
        let mut parts: Vec<Part> = Vec::new();
        while parts.last().is_none_or(|part| part.bytes.len() >= PART_SIZE) {
            let Some(part) = self.part(series, parts.len()).await? else { break };
            parts.push(part);
        }
        Ok(parts)
    }

    /// None if there is no Secret.
    pub async fn read(&self) -> io::Result<Option<Vec<u8>>> {
        let mut tries = 1..MOST_TRIES;
        loop {
            let parts = self.parts(Series::State).await?;
            let error = match join(&parts) {
                Ok(state) => return Ok(Some(state).filter(|_| !parts.is_empty())),
                Err(error) if parts.len() == 1 && parts[0].bytes.len() < PART_SIZE => return Err(error),
                Err(error) => error,
            };
            let copy = self.parts(Series::Copy).await?;
            let replaced = copy.first().and_then(|part| part.secret["metadata"]["annotations"][REPLACES].as_str());
            if let Some(state) = join(&copy).ok().filter(|_| replaced == Some(&digest_of_first(&parts))) {
                return Ok(Some(state));
            }
            // A reader without the lock may have met the end of a write.
            tries.next().ok_or(error)?;
        }
    }

    /// Keeps what others have added to the Secret.
    fn filled(&self, series: Series, index: usize, old: Option<&Part>, bytes: &[u8], replaces: &str) -> Json {
        let blank =
            || json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": self.part_name(series, index) } });
        let mut secret = old.map_or_else(blank, |old| old.secret.clone());
        let entries = |object: &Json| object.as_object().cloned().unwrap_or_default();
        // terraform finds the parts by all of the labels, and must not find a copy.
        let mut labels = self.labels();
        labels.extend(entries(&secret["metadata"]["labels"]));
        let mut notes = entries(&secret["metadata"]["annotations"]);
        notes.insert("encoding".to_owned(), "gzip".into());
        if series == Series::Copy {
            labels.remove(STATE);
            notes.insert(REPLACES.to_owned(), replaces.into());
        }
        let mut data = entries(&secret["data"]);
        data.insert(STATE.to_owned(), BASE64_STANDARD.encode(bytes).into());
        (secret["metadata"]["labels"], secret["metadata"]["annotations"]) = (labels.into(), notes.into());
        secret["data"] = data.into();
        secret
    }

    /// The first part comes last, as it decides which state is read. `old` is what the series is known to hold.
    async fn store(&self, series: Series, packed: &[u8], old: &[Part], replaces: &str) -> io::Result<()> {
        'parts: for (index, bytes) in packed.chunks(PART_SIZE).enumerate().rev() {
            for earlier_tries in 0..MOST_TRIES {
                let fresh = if earlier_tries == 0 { None } else { self.part(series, index).await? };
                let found = if earlier_tries == 0 { old.get(index) } else { fresh.as_ref() };
                let secret = self.filled(series, index, found, bytes, replaces);
                let is_stored = found.is_some_and(|found| found.secret == secret);
                if is_stored || self.backend.api.save(&self.backend.secrets(), &secret).await? {
                    continue 'parts;
                }
            }
            return Err(keeps_changing("Secret"));
        }
        Ok(())
    }

    /// From the last, so that an interruption leaves none that cannot be found.
    async fn remove(&self, parts: &[Part]) -> io::Result<()> {
        for part in parts.iter().rev() {
            self.backend.api.delete(&self.backend.secrets(), &part.secret).await?;
        }
        Ok(())
    }

    async fn remove_copy(&self) -> io::Result<()> {
        self.remove(&self.parts(Series::Copy).await?).await
    }

    pub async fn write(&self, state: &[u8]) -> io::Result<()> {
        let (packed, old) = (gzip::compress(state)?, self.parts(Series::State).await?);
        let count = packed.len().div_ceil(PART_SIZE);
        // If the parts are already a mix, the copy that stands in for them must stay whole.
        if count > 1 && old.len() > 1 && join(&old).is_ok() {
            self.store(Series::Copy, &packed, &[], &digest_of_first(&old)).await?;
        }
        self.store(Series::State, &packed, &old, "").await?;
        if old.len() > 1 {
            // The state is saved, whatever becomes of these.
            self.remove(old.get(count..).unwrap_or_default()).await.ok();
            self.remove_copy().await.ok();
        }
        Ok(())
    }

    pub async fn delete_secrets(&self) -> io::Result<()> {
        let parts = self.parts(Series::State).await?;
        let Some((first, rest)) = parts.split_first() else { return Ok(()) };
        if !self.owns(&first.secret) {
            return Err(io::Error::other(format!("the Secret {} lacks the labels of this state", self.secret_name)));
        }
        self.backend.api.delete(&self.backend.secrets(), &first.secret).await?;
        self.remove(rest).await?;
        if rest.is_empty() { Ok(()) } else { self.remove_copy().await }
    }
}
