//! How long to wait for a server, and how often to ask it again.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// Settings can only raise these, since they are more than OpenTofu's defaults already.
#[derive(Clone, Copy)]
pub struct Retries {
    pub for_documents: u32,
    pub for_downloads: u32,
    /// For the whole of one answer.
    pub document_timeout: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self { for_documents: 2, for_downloads: 2, document_timeout: Duration::from_secs(30) }
    }
}

impl Retries {
    /// Takes a setting of the CLI configuration, or its environment variable. Any other is passed over.
    pub fn raise(&mut self, name: &str, value: &str) {
        let Ok(number) = value.parse::<u32>() else { return };
        match name {
            "retry_count" | "TF_REGISTRY_DISCOVERY_RETRY" => self.for_documents = self.for_documents.max(number),
            "download_retry_count" | "TF_PROVIDER_DOWNLOAD_RETRY" => {
                self.for_downloads = self.for_downloads.max(number);
            }
            "request_timeout_seconds" | "TF_REGISTRY_CLIENT_TIMEOUT" => {
                let timeout = Duration::from_secs(number.into()).min(LONGEST_TIMEOUT);
                self.document_timeout = self.document_timeout.max(timeout);
            }
            _ => {}
        }
    }
}

pub const VARIABLES: [&str; 3] =
    ["TF_REGISTRY_DISCOVERY_RETRY", "TF_PROVIDER_DOWNLOAD_RETRY", "TF_REGISTRY_CLIENT_TIMEOUT"];

/// The pause before each retry.
pub fn pauses(count: u32) -> impl Iterator<Item = Duration> {
    (0..count).map(|done| FIRST_PAUSE.saturating_mul(4_u32.saturating_pow(done)).min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_only_raise_the_defaults() {
        let mut retries = Retries::default();
        for (name, value) in VARIABLES.into_iter().zip(["5", "1", "120"]).chain([("retry_count", "many")]) {
            retries.raise(name, value);
        }
        assert_eq!((retries.for_documents, retries.for_downloads, retries.document_timeout.as_secs()), (5, 2, 120));
        assert_eq!(pauses(100).last(), Some(LONGEST_PAUSE));
    }
}
