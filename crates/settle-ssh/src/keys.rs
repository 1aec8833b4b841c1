//! A private key, with its certificate.

use std::fmt;
use std::sync::Arc;

use russh::keys::{Certificate, PrivateKey, decode_secret_key};

pub struct Identity {
    pub(crate) key: Arc<PrivateKey>,
    pub(crate) certificate: Option<Certificate>,
}

/// It leaves out what the parser said, which may quote the text.
#[derive(Debug, PartialEq, Eq)]
pub enum KeyError {
    NotPrivateKey,
    Encrypted,
    NotPublicKey,
    NotCertificate,
    CertifiesAnotherKey,
}

impl Identity {
    /// Reads a key in OpenSSH's format, or as PEM: PKCS #1, SEC 1 or PKCS #8.
    pub fn parse(text: &str) -> Result<Self, KeyError> {
        let trimmed = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let key = decode_secret_key(&trimmed, None).map_err(|error| match error {
            russh::keys::Error::KeyIsEncrypted => KeyError::Encrypted,
            _ if text.contains("ENCRYPTED") => KeyError::Encrypted,
            _ => KeyError::NotPrivateKey,
        })?;
        if key.is_encrypted() {
            return Err(KeyError::Encrypted);
        }
        Ok(Self { key: Arc::new(key), certificate: None })
    }

    pub fn certified_by(self, text: &str) -> Result<Self, KeyError> {
        let certificate = entries(text).next().and_then(|entry| Certificate::from_openssh(&entry).ok());
        let certificate = certificate.ok_or(KeyError::NotCertificate)?;
        if certificate.public_key() != self.key.public_key().key_data() {
            return Err(KeyError::CertifiesAnotherKey);
        }
        Ok(Self { certificate: Some(certificate), ..self })
    }
}

/// The type and the data on each line of a `.pub` file.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = String> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
}

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotPrivateKey => "is not an RSA, ECDSA or Ed25519 private key in PEM or OpenSSH format",
            Self::Encrypted => "is protected by a passphrase",
            Self::NotPublicKey => "is not a public key in OpenSSH format",
            Self::NotCertificate => "is not an OpenSSH certificate",
            Self::CertifiesAnotherKey => "was issued for another key",
        })
    }
}
