//! The tokens behind ephemeral resources, which lapse unless they are renewed.

use std::collections::BTreeMap;
use std::time::Duration;

use settle_provider::Lease;
use tokio::time::Instant;

use crate::audit::SECRETS_KEPT;
use crate::stage::World;

const PREFIX: &str = "hush-";
const RENEWAL_INTERVAL: Duration = Duration::from_secs(4);
const LIFETIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Vault {
    /// When each open token lapses.
    open: BTreeMap<String, Instant>,
    issued: u32,
    /// A renewal has failed in this run, so a lapse is not the engine's fault.
    pub has_failed: bool,
}

impl World {
    pub fn issue_token(&mut self) -> (String, Lease) {
        self.vault.issued += 1;
        let secret = format!("{PREFIX}{}", self.vault.issued);
        (secret.clone(), self.lease(secret))
    }

    pub fn lease(&mut self, secret: String) -> Lease {
        self.vault.open.insert(secret.clone(), Instant::now() + LIFETIME);
        Lease { private: secret.into_bytes(), renew_at: Some((self.time_of_day() + RENEWAL_INTERVAL).into()) }
    }

    pub fn close_token(&mut self, secret: &str) {
        self.vault.open.remove(secret);
    }

    /// Whether a call may go on with this token, which is empty if there is none.
    pub fn accepts(&mut self, secret: &str, path: &'static str) -> bool {
        if secret.is_empty() {
            return true;
        }
        self.log.reach(path);
        let is_valid = self.vault.open.get(secret).map(|lapses| Instant::now() < *lapses);
        match is_valid {
            None => self.log.fail(SECRETS_KEPT, format!("{secret} is used after it was closed")),
            Some(false) if !self.vault.has_failed && !self.audit.was_cut_short => {
                self.log.fail(SECRETS_KEPT, format!("{secret} is used, and was not renewed in time"));
            }
            Some(_) => {}
        }
        is_valid == Some(true)
    }

    pub fn check_no_secret_in(&mut self, bytes: &[u8]) {
        if self.vault.issued > 0 && String::from_utf8_lossy(bytes).contains(PREFIX) {
            self.log.fail(SECRETS_KEPT, "an ephemeral value is written to a file".into());
        }
    }

    /// Only a provider that refuses its settings, or a kill, keeps the engine from closing a token.
    pub fn check_tokens_closed(&mut self) {
        let left = std::mem::take(&mut self.vault.open).into_keys().next();
        if let Some(secret) = left.filter(|_| !self.killed.is_cancelled() && !self.audit.was_refused) {
            self.log.fail(SECRETS_KEPT, format!("{secret} was never closed"));
        }
        self.vault.has_failed = false;
    }
}
