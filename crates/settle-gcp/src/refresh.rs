//! A person's login, which `gcloud auth application-default login` stores as a refresh token.

use std::io;

use reqwest::{Client, Url};
use serde_json::Value as Json;
use tokio::sync::Mutex;

use crate::token::{self, Token};
use crate::web::{accepted_json, address, required, send, text, within};

pub(crate) struct Refresh {
    url: Url,
    client_id: String,
    client_secret: String,
    /// The two services differ in where they want the client's name and secret.
    is_client_in_header: bool,
    /// An answer may replace it.
    refresh_token: Mutex<String>,
}

impl Refresh {
    pub fn of_user(file: &Json) -> io::Result<Self> {
        Self::new(file, token::oauth_url(file)?, false)
    }

    pub fn of_workforce_user(file: &Json, universe: &str) -> io::Result<Self> {
        let usual = format!("https://sts.{universe}/v1/oauthtoken");
        Self::new(file, address(text(file, "token_url").unwrap_or(&usual), "token_url")?, true)
    }

    fn new(file: &Json, url: Url, is_client_in_header: bool) -> io::Result<Self> {
        Ok(Self {
            url,
            client_id: required(file, "client_id")?.to_owned(),
            client_secret: text(file, "client_secret").unwrap_or_default().to_owned(),
            is_client_in_header,
            refresh_token: Mutex::new(required(file, "refresh_token")?.to_owned()),
        })
    }

    pub async fn token(&self, client: &Client) -> io::Result<Token> {
        let mut refresh_token = self.refresh_token.lock().await;
        let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", &refresh_token)];
        let mut request = client.post(self.url.clone());
        if self.is_client_in_header {
            request = request.basic_auth(&self.client_id, Some(&self.client_secret));
        } else {
            form.extend([("client_id", &*self.client_id), ("client_secret", &self.client_secret)]);
        }
        let reply = send(request.form(&form)).await.map_err(within("the login of gcloud cannot be renewed"))?;
        let answer = accepted_json(reply)
            .map_err(within("the login of gcloud is refused, so run `gcloud auth application-default login`"))?;
        if let Some(next) = text(&answer, "refresh_token") {
            next.clone_into(&mut refresh_token);
        }
        Token::described_by(&answer)
    }
}
