//! Converts with a CRD's present schemas, which are fetched when they are first needed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::api::ObjectMeta;
use serde_json::Value as Json;
use settle_syntax::Diagnostic;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::annotations::UNCONVERTED;
use super::definition::Definitions;
use super::versions::Versions;

/// The API server sends a review for each object of a list.
const FRESHNESS: Duration = Duration::from_secs(1);
/// A busy API server is better served with the schemas at hand.
const LONGEST_CHECK: Duration = Duration::from_secs(2);

pub struct Catalog {
    definitions: Definitions,
    known: Mutex<HashMap<String, Known>>,
    /// One whole CRD in memory at a time, also when every kind is asked for at once.
    fetching: Mutex<()>,
}

#[derive(Clone)]
struct Known {
    versions: Arc<Versions>,
    edition: Edition,
    checked: Instant,
}

type Edition = (Option<String>, Option<i64>);

fn edition(metadata: &ObjectMeta) -> Edition {
    (metadata.uid.clone(), metadata.generation)
}

impl Catalog {
    pub fn new(definitions: Definitions) -> Self {
        Self { definitions, known: Mutex::default(), fetching: Mutex::default() }
    }

    pub async fn convert(&self, crd: &str, objects: &[Json], api_version: &str) -> Result<Vec<Json>, Diagnostic> {
        let with = |versions: &Versions| -> Result<Vec<Json>, _> {
            objects.iter().map(|object| versions.convert(object, api_version)).collect()
        };
        let versions = self.versions(crd, FRESHNESS).await?;
        let is_stopped = |object: &Json| object["metadata"]["annotations"].get(UNCONVERTED).is_some();
        match with(&versions) {
            Ok(converted) if !(versions.is_storage(api_version) && converted.iter().any(is_stopped)) => Ok(converted),
            // The CRD may have gained that field or version a moment ago.
            _ => with(&*self.versions(crd, Duration::ZERO).await?),
        }
    }

    async fn versions(&self, crd: &str, freshness: Duration) -> Result<Arc<Versions>, Diagnostic> {
        let asked = Instant::now();
        let known = self.known.lock().await.get(crd).cloned();
        if let Some(known) = known {
            if known.checked.elapsed() < freshness {
                return Ok(known.versions);
            }
            if !self.has_changed(crd, &known.edition).await {
                self.known.lock().await.entry(crd.to_owned()).and_modify(|known| known.checked = Instant::now());
                return Ok(known.versions);
            }
        }
        self.fetch(crd, asked).await
    }

    async fn has_changed(&self, crd: &str, known: &Edition) -> bool {
        let answer = timeout(LONGEST_CHECK, Box::pin(self.definitions.api.get_metadata(crd))).await;
        matches!(answer, Ok(Ok(now)) if edition(&now.metadata) != *known)
    }

    async fn fetch(&self, crd: &str, asked: Instant) -> Result<Arc<Versions>, Diagnostic> {
        let missing = || {
            Diagnostic::error(format!("`{crd}` is not a CRD of this operator's provider"))
                .help("check `spec.conversion` of the CRD, and the operator's -provider")
        };
        if !self.definitions.includes(crd) {
            return Err(missing());
        }
        let _turn = self.fetching.lock().await;
        if let Some(known) = self.known.lock().await.get(crd).filter(|known| known.checked > asked) {
            return Ok(known.versions.clone());
        }
        let definition = self.definitions.get(crd).await?.ok_or_else(missing)?;
        let versions = Arc::new(Versions::of(&definition)?);
        let known =
            Known { versions: versions.clone(), edition: edition(&definition.metadata), checked: Instant::now() };
        self.known.lock().await.insert(crd.to_owned(), known);
        Ok(versions)
    }
}
