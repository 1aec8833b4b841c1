//! Encrypting and decrypting small secrets with a key of Cloud KMS.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crc32c::crc32c;
use serde_json::json;

use crate::Login;
use crate::web::{accepted_json, address, encode, number, required};

const SCOPE: &str = "https://www.googleapis.com/auth/cloudkms";

pub struct KmsKey {
    /// `projects/…/locations/…/keyRings/…/cryptoKeys/…`
    name: String,
    login: Login,
}

impl KmsKey {
    /// `None` if that is not the name of a key, or of one of its versions.
    pub fn new(name: &str, login: Login) -> Option<Self> {
        let parts: Vec<_> = name.split('/').collect();
        let is_key = match parts[..] {
            ["projects", _, "locations", _, "keyRings", _, "cryptoKeys", _, ref rest @ ..] => {
                matches!(rest, [] | ["cryptoKeyVersions", _])
            }
            _ => false,
        };
        let is_valid = is_key && parts.iter().all(|part| !matches!(*part, "" | "." | ".."));
        is_valid.then(|| Self { name: parts.into_iter().map(encode).collect::<Vec<_>>().join("/"), login })
    }

    pub async fn encrypt(&self, plaintext: &[u8]) -> io::Result<Vec<u8>> {
        self.call(&format!("{}:encrypt", self.name), ("plaintext", plaintext), "ciphertext").await
    }

    /// The ciphertext names its version, and the service takes no other mention of one.
    pub async fn decrypt(&self, ciphertext: &[u8]) -> io::Result<Vec<u8>> {
        let key = self.name.split("/cryptoKeyVersions/").next().unwrap_or_default();
        self.call(&format!("{key}:decrypt"), ("ciphertext", ciphertext), "plaintext").await
    }

    /// Both ways have a checksum: a key that was damaged on its way would lock everyone out of the state.
    async fn call(&self, target: &str, (given, bytes): (&str, &[u8]), wanted: &str) -> io::Result<Vec<u8>> {
        let url = format!("https://cloudkms.{}/v1/{target}", self.login.universe);
        let body = json!({ given: BASE64_STANDARD.encode(bytes), format!("{given}Crc32c"): crc32c(bytes).to_string() });
        let request = self.login.client().await?.post(address(&url, "GOOGLE_CLOUD_UNIVERSE_DOMAIN")?).json(&body);
        let answer = accepted_json(self.login.send(SCOPE, request, |_| Ok(())).await?)?;
        let checksum = number(&answer, &format!("{wanted}Crc32c"));
        let result = BASE64_STANDARD.decode(required(&answer, wanted)?).ok();
        let result = result.filter(|bytes| checksum.is_none_or(|sum| sum == u64::from(crc32c(bytes))));
        result.ok_or_else(|| io::Error::other("the answer was damaged on its way: it fails its checksum"))
    }
}
