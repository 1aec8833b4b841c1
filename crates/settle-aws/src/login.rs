//! Credentials that `aws login` has left in its cache. They last minutes, so they are renewed and put back there.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use p256::SecretKey;
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use p256::pkcs8::DecodePrivateKey;
use reqwest::Method;
use serde_json::{Value as Json, json};
use settle_net::variable;
use settle_syntax::Diagnostic;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use uuid::Uuid;

use crate::network::{Network, usual_file};
use crate::service::{Call, Service};

const TOKEN_PATH: &str = "v1/token";
const KEY_PARTS: [&str; 3] = ["accessKeyId", "secretAccessKey", "sessionToken"];

pub(crate) struct Login {
    cache: PathBuf,
    sign_in: Service,
}

impl Login {
    /// `session` is the profile's `login_session`.
    pub fn new(session: &str, network: &Network) -> Result<Self, Diagnostic> {
        let folder = variable("AWS_LOGIN_CACHE_DIRECTORY").map_or_else(|| usual_file("login/cache"), Into::into);
        let cache = folder.join(format!("{:x}.json", Sha256::digest(session.trim())));
        let region = read(&cache).ok().and_then(|cached| text(&cached, "signInRegion").ok());
        Ok(Self { cache, sign_in: network.service_in("signin", region.unwrap_or(network.region.clone()))? })
    }

    /// The cache is read every time, since providers and other tools renew the same session.
    pub async fn credentials(&self, margin: Duration) -> io::Result<Credentials> {
        let cached = read(&self.cache)?;
        let credentials = keys(&cached)?;
        let lasts = |margin| credentials.expiry().is_some_and(|end| SystemTime::now() + margin < end);
        if lasts(margin) {
            return Ok(credentials);
        }
        match self.renew(cached).await {
            Err(_) if lasts(Duration::ZERO) => Ok(credentials),
            outcome => outcome.map_err(|error| io::Error::other(format!("the login cannot be renewed: {error}"))),
        }
    }

    async fn renew(&self, mut cached: Json) -> io::Result<Credentials> {
        let (client, token) = (text(&cached, "clientId")?, text(&cached, "refreshToken")?);
        let body = json!({ "clientId": client, "grantType": "refresh_token", "refreshToken": token }).to_string();
        let address = format!("{}/{TOKEN_PATH}", self.sign_in.url.as_str().trim_end_matches('/'));
        let proof = proof(&text(&cached, "dpopKey")?, &address)?;
        let headers = vec![("content-type", "application/json".to_owned()), ("dpop", proof)];
        let call = Call { method: Method::POST, target: TOKEN_PATH.to_owned(), headers, body: body.as_bytes() };
        let answer: Json = serde_json::from_slice(&self.sign_in.send(&call, None).await?.accepted()?.body)?;
        let life = Duration::from_secs(answer["expiresIn"].as_u64().ok_or_else(|| lacking("expiresIn"))?);
        let end = Timestamp::now().checked_add(life).map_err(io::Error::other)?;
        for name in KEY_PARTS {
            cached["accessToken"][name] = text(&answer["accessToken"], name)?.into();
        }
        cached["accessToken"]["expiresAt"] = format!("{end:.0}").into();
        cached["refreshToken"] = text(&answer, "refreshToken")?.into();
        // The old refresh token is spent, so without the new one the session would be lost to every tool.
        self.save(&cached)
            .map_err(|error| io::Error::other(format!("cannot write {}: {error}", self.cache.display())))?;
        keys(&cached)
    }

    /// Only its owner can read the file, and no reader sees half of it.
    fn save(&self, cached: &Json) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.cache.parent().unwrap_or(Path::new(".")))?;
        file.write_all(cached.to_string().as_bytes())?;
        file.persist(&self.cache).map(drop).map_err(|failure| failure.error)
    }
}

fn read(cache: &Path) -> io::Result<Json> {
    let parsed = fs::read(cache).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    parsed.map_err(|error| io::Error::other(format!("cannot read the login in {}: {error}", cache.display())))
}

fn keys(cached: &Json) -> io::Result<Credentials> {
    let [id, secret, token] = KEY_PARTS.map(|name| text(&cached["accessToken"], name));
    let end: Timestamp = text(&cached["accessToken"], "expiresAt")?.parse().map_err(io::Error::other)?;
    Ok(Credentials::new(id?, secret?, Some(token?), Some(end.into()), "login"))
}

fn text(object: &Json, name: &str) -> io::Result<String> {
    object[name].as_str().map(str::to_owned).ok_or_else(|| lacking(name))
}

fn lacking(name: &str) -> io::Error {
    io::Error::other(format!("the login has no `{name}`"))
}

/// Shows that the request comes from the holder of the session's key: a DPoP proof, as in RFC 9449.
fn proof(pem: &str, address: &str) -> io::Result<String> {
    let key = SecretKey::from_sec1_pem(pem.trim()).ok().or_else(|| SecretKey::from_pkcs8_pem(pem.trim()).ok());
    let key = SigningKey::from(key.ok_or_else(|| io::Error::other("its `dpopKey` is not a P-256 key"))?);
    let point = key.verifying_key().to_sec1_point(false);
    let [x, y] = [point.x(), point.y()].map(|part| part.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)));
    let header = json!({ "typ": "dpop+jwt", "alg": "ES256", "jwk": { "kty": "EC", "crv": "P-256", "x": x, "y": y } });
    let (id, now) = (Uuid::new_v4().to_string(), Timestamp::now().as_second());
    let claims = json!({ "jti": id, "htm": "POST", "htu": address, "iat": now });
    let message = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature: Signature = key.try_sign(message.as_bytes()).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature.to_bytes())))
}
