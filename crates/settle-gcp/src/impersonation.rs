//! Acting as a service account, with credentials that may make its tokens.

use std::io;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use reqwest::{Client, Url};
use serde_json::{Value as Json, json};

use crate::credentials::{ANY_SERVICE, Credentials};
use crate::token::Token;
use crate::web::{accepted_json, address, encode, number, required, within};

const ACCOUNTS: &str = "projects/-/serviceAccounts/";
const ACTION: &str = ":generateAccessToken";
const USUAL_LIFE_SECONDS: u64 = 3600;

pub(crate) struct Impersonation {
    source: Credentials,
    url: Url,
    request: Json,
}

/// The account that an address impersonates.
pub(crate) fn account_in(url: &str) -> Option<String> {
    let (_, account) = url.strip_suffix(ACTION)?.rsplit_once('/')?;
    Some(percent_decode_str(account).decode_utf8_lossy().into_owned())
}

impl Impersonation {
    pub fn of_account(
        source: Credentials,
        account: &str,
        delegates: &[String],
        universe: &str,
        scope: &str,
    ) -> io::Result<Self> {
        let url = format!("https://iamcredentials.{universe}/v1/{ACCOUNTS}{}{ACTION}", encode(account));
        let request = request(delegates.iter().map(String::as_str), scope, USUAL_LIFE_SECONDS);
        Ok(Self { source, url: address(&url, "universe_domain")?, request })
    }

    pub fn described_by(file: &Json, source: Credentials) -> io::Result<Self> {
        const FIELD: &str = "service_account_impersonation_url";
        let delegates = file["delegates"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let life = number(&file["service_account_impersonation"], "token_lifetime_seconds").filter(|life| *life > 0);
        let request = request(delegates, ANY_SERVICE, life.unwrap_or(USUAL_LIFE_SECONDS));
        Ok(Self { source, url: address(required(file, FIELD)?, FIELD)?, request })
    }

    pub async fn token(&self, client: &Client) -> io::Result<Token> {
        let reply = self.source.send(client, client.post(self.url.clone()).json(&self.request), |_| Ok(())).await?;
        let account = account_in(self.url.path()).unwrap_or_else(|| "the service account".to_owned());
        accepted_json(reply).and_then(|answer| issued(&answer)).map_err(within(format!("cannot impersonate {account}")))
    }
}

fn request<'a>(delegates: impl Iterator<Item = &'a str>, scope: &str, life_seconds: u64) -> Json {
    let delegates: Vec<_> = delegates.map(|name| format!("{ACCOUNTS}{}", name.trim_start_matches(ACCOUNTS))).collect();
    json!({ "delegates": delegates, "scope": [scope], "lifetime": format!("{life_seconds}s") })
}

fn issued(answer: &Json) -> io::Result<Token> {
    let end: Timestamp = required(answer, "expireTime")?.parse().map_err(io::Error::other)?;
    let life = end.duration_since(Timestamp::now()).try_into().unwrap_or_default();
    Ok(Token::lasting(required(answer, "accessToken")?, life))
}
