//! The key of a service account, whose signature is traded for a token.
//!
//! Google's Rust library would send the signature in place of a token, which not every service takes.

use std::io;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use reqwest::{Client, Url};
use rustls::SignatureScheme;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::Signer;
use serde_json::{Value as Json, json};

use crate::credentials::ANY_SERVICE;
use crate::login::PUBLIC_UNIVERSE;
use crate::token::{self, Token};
use crate::web::{required, send, text, within};

const LIFE: Duration = Duration::from_secs(3600);
/// Google refuses what was signed in its future, and this machine's clock may be ahead.
const BACKDATING_SECONDS: i64 = 10;

pub(crate) struct Key {
    account: String,
    id: Option<String>,
    signer: Box<dyn Signer>,
    /// Other universes have no such service, and take the signature itself.
    token_url: Option<Url>,
}

impl Key {
    pub fn described_by(file: &Json, universe: &str) -> io::Result<Self> {
        let key = PrivateKeyDer::from_pem_slice(required(file, "private_key")?.as_bytes()).ok();
        let signer =
            key.and_then(|key| any_supported_type(&key).ok()?.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]));
        let unfit = || io::Error::other("the key of the service account is not RSA of 2048 to 4096 bits in PEM");
        Ok(Self {
            account: required(file, "client_email")?.to_owned(),
            id: text(file, "private_key_id").map(str::to_owned),
            signer: signer.ok_or_else(unfit)?,
            token_url: (universe == PUBLIC_UNIVERSE).then(|| token::oauth_url(file)).transpose()?,
        })
    }

    pub async fn token(&self, client: &Client) -> io::Result<Token> {
        let Some(url) = &self.token_url else { return Ok(Token::lasting(&self.signed("sub", &self.account)?, LIFE)) };
        let assertion = self.signed("aud", url.as_str())?;
        let form = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &assertion)];
        let reply = send(client.post(url.clone()).form(&form)).await;
        reply.and_then(Token::issued).map_err(within(format!("cannot log in with the key of {}", self.account)))
    }

    /// A JWT with one claim besides the usual ones.
    fn signed(&self, claim: &str, value: &str) -> io::Result<String> {
        let mut header = json!({ "alg": "RS256", "typ": "JWT" });
        if let Some(id) = &self.id {
            header["kid"] = id.as_str().into();
        }
        let start = Timestamp::now().as_second() - BACKDATING_SECONDS;
        let end = start.saturating_add_unsigned(LIFE.as_secs());
        let claims = json!({ "iss": self.account, "scope": ANY_SERVICE, "iat": start, "exp": end, claim: value });
        let text = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = self.signer.sign(text.as_bytes()).map_err(io::Error::other)?;
        Ok(format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}
