//! An access token, and when to ask for the next.

use std::io;
use std::time::{Duration, SystemTime};

use reqwest::Url;
use serde_json::Value as Json;
use settle_service::Reply;

use crate::web::{accepted_json, address, number, required, text};

/// Enough for a request's retries, and less than the metadata server leaves of a token that it gives out again.
const MARGIN: Duration = Duration::from_secs(180);
const USUAL_LIFE: Duration = Duration::from_secs(3600);
const LONGEST_LIFE: Duration = Duration::from_secs(12 * 3600);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);

/// Where a key or a person's login is traded for a token.
pub(crate) fn oauth_url(file: &Json) -> io::Result<Url> {
    address(text(file, "token_uri").unwrap_or("https://oauth2.googleapis.com/token"), "token_uri")
}

#[derive(Clone)]
pub(crate) struct Token {
    pub value: String,
    /// By the wall clock, which goes on while a laptop sleeps.
    due: SystemTime,
}

impl Token {
    pub fn lasting(value: &str, life: Duration) -> Self {
        let life = life.min(LONGEST_LIFE);
        Self { value: value.to_owned(), due: SystemTime::now() + (life - MARGIN.min(life / 2)) }
    }

    /// From an answer in OAuth's form.
    pub fn issued(reply: Reply) -> io::Result<Self> {
        Self::described_by(&accepted_json(reply)?)
    }

    pub fn described_by(answer: &Json) -> io::Result<Self> {
        let life = number(answer, "expires_in").map_or(USUAL_LIFE, Duration::from_secs);
        Ok(Self::lasting(required(answer, "access_token")?, life))
    }

    pub fn is_due(&self) -> bool {
        SystemTime::now() >= self.due
    }

    pub fn postpone_renewal(&mut self) {
        self.due = SystemTime::now() + PAUSE_AFTER_FAILURE;
    }
}
