//! Which host keys are accepted.

use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use crate::keys::entries;
use crate::{Error, KeyError};

/// Each is the host's own key, or that of an authority which has signed its certificate.
#[derive(Clone)]
pub struct TrustedKeys(Vec<PublicKey>);

impl TrustedKeys {
    /// One key on each line. Lines that hold none are passed over.
    pub fn parse(text: &str) -> Result<Self, KeyError> {
        let keys: Vec<_> = entries(text).filter_map(|entry| PublicKey::from_openssh(&entry).ok()).collect();
        if keys.is_empty() { Err(KeyError::NotPublicKey) } else { Ok(Self(keys)) }
    }

    pub(crate) fn has_type(&self, algorithm: &Algorithm) -> bool {
        let is_rsa = matches!(algorithm, Algorithm::Rsa { .. });
        self.0.iter().any(|key| key.algorithm() == *algorithm || is_rsa && key.algorithm().is_rsa())
    }

    /// The host has already proved that it holds the key that it shows.
    pub(crate) fn check(&self, shown: &PublicKeyOrCertificate, host: &str) -> Result<(), Error> {
        let (key, certificate) = match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => (key.key_data(), None),
            PublicKeyOrCertificate::Certificate(certificate) => (certificate.public_key(), Some(certificate)),
        };
        if self.0.iter().any(|trusted| trusted.key_data() == key) {
            return Ok(());
        }
        let shown = match certificate.map(|certificate| self.flaw(certificate, host)) {
            Some(None) => return Ok(()),
            Some(Some(flaw)) => format!("a certificate that {flaw}"),
            None => format!("the {} key {}", key.algorithm(), key.fingerprint(HashAlg::Sha256)),
        };
        Err(Error::Untrusted { shown, is_certificate: certificate.is_some() })
    }

    fn flaw(&self, certificate: &Certificate, host: &str) -> Option<&'static str> {
        let authority = self.0.iter().find(|key| key.key_data() == certificate.signature_key());
        let Some(authority) = authority else { return Some("another authority has signed") };
        let names = certificate.valid_principals();
        if certificate.validate([&authority.fingerprint(HashAlg::Sha256)]).is_err() {
            Some("has expired, is not valid yet, or has a false signature")
        } else if !certificate.cert_type().is_host() || !certificate.critical_options().is_empty() {
            Some("is not meant for a host")
        } else if !names.is_empty() && !names.iter().any(|name| name == host) {
            Some("is for other host names")
        } else {
            None
        }
    }
}
