//! The assertion that an application signs with its certificate's key.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PSS_SHA256, RsaKeyPair};
use serde_json::json;

use super::{Application, now, pfx};

const LIFETIME_SECONDS: i64 = 600;

pub(super) struct Certificate {
    key: RsaKeyPair,
    thumbprint: String,
    client: String,
    audience: String,
}

impl Certificate {
    pub fn new(pfx: &[u8], password: &str, application: &Application) -> io::Result<Self> {
        let contents = pfx::open(pfx, password)?;
        let key = contents.keys.first().ok_or_else(|| io::Error::other("the PFX has no private key"))?;
        let key = RsaKeyPair::from_pkcs8(key)
            .map_err(|_| io::Error::other("the private key in the PFX is not RSA of 2048 to 4096 bits"))?;
        // The issuers' certificates may come with it, in any order.
        let public = key.public().as_ref();
        let own = contents.certificates.iter().find(|der| der.windows(public.len()).any(|part| part == public));
        let own = own.ok_or_else(|| io::Error::other("the PFX has no certificate for its private key"))?;
        Ok(Self {
            thumbprint: BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, own)),
            key,
            client: application.client.clone(),
            audience: application.token_endpoint(),
        })
    }

    pub fn assertion(&self) -> io::Result<String> {
        let header = json!({ "alg": "PS256", "typ": "JWT", "x5t#S256": self.thumbprint });
        let claims = json!({
            "aud": self.audience,
            "iss": self.client,
            "sub": self.client,
            "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now(),
            "exp": now() + LIFETIME_SECONDS,
        });
        let text = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        let signing = self.key.sign(&RSA_PSS_SHA256, &SystemRandom::new(), text.as_bytes(), &mut signature);
        signing.map_err(|_| io::Error::other("the private key in the PFX cannot sign"))?;
        Ok(format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}
