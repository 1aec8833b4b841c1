//! The key that Cloud Storage encrypts an object with.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::RequestBuilder;
use sha2::{Digest, Sha256};

use crate::files::path_or_contents;

pub enum Encryption {
    /// Whatever the bucket does.
    Usual,
    /// Is sent with every read and write.
    SuppliedKey([u8; 32]),
    /// The name of a key in Cloud KMS.
    KmsKey(String),
}

impl Encryption {
    /// From base64, or the path of a file that has it.
    pub fn supplied(given: &str) -> io::Result<Self> {
        let mut text = path_or_contents(given)?;
        text.retain(|byte| !byte.is_ascii_whitespace());
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let key = BASE64_STANDARD.decode(text).ok().and_then(|key| key.try_into().ok());
        key.map(Self::SuppliedKey).ok_or_else(|| io::Error::other("give 32 bytes in base64, or a file that has them"))
    }

    pub(super) fn for_read(&self, request: RequestBuilder) -> RequestBuilder {
        let Self::SuppliedKey(key) = self else { return request };
        request
            .header("x-goog-encryption-algorithm", "AES256")
            .header("x-goog-encryption-key", BASE64_STANDARD.encode(key))
            .header("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(key)))
    }

    pub(super) fn for_write(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::KmsKey(name) => request.query(&[("kmsKeyName", name)]),
            _ => self.for_read(request),
        }
    }
}
