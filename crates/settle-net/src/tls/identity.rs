//! The client's own certificate.

use std::io;
use std::sync::Arc;

use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::sign::CertifiedKey;
use x509_cert::der::Encode;

use super::certificate::Certificate;
use super::{curves, pem};

#[derive(Debug)]
pub(super) struct Identity {
    key: Arc<CertifiedKey>,
    /// Of every certificate in the chain, as DER.
    issuers: Vec<Vec<u8>>,
}

impl Identity {
    pub fn new(chain: &[u8], key: &[u8]) -> io::Result<Self> {
        let chain: Vec<_> = pem::certificates(chain).collect();
        let own = chain.first().and_then(|der| Certificate::parse(der).ok());
        let own = own.ok_or_else(|| io::Error::other("the client's certificate cannot be read as PEM"))?;
        let key = pem::private_key(key)
            .ok_or_else(|| io::Error::other("the client's private key is not PEM, or it is encrypted"))?;
        let key = any_supported_type(&key).ok().or_else(|| curves::p521_signing_key(&key)).ok_or_else(|| {
            io::Error::other("the client's private key is not RSA of 2048 to 4096 bits, ECDSA or Ed25519")
        })?;
        if key.public_key().map(|public| public.to_vec()) != own.key.to_der().ok() {
            return Err(io::Error::other("the client's private key does not belong to its certificate"));
        }
        let issuers = chain.iter().filter_map(|der| Some(Certificate::parse(der).ok()?.issuer)).collect();
        Ok(Self { key: Arc::new(CertifiedKey::new(chain, key)), issuers })
    }
}

impl ResolvesClientCert for Identity {
    /// A server that would refuse this certificate may still let in a client that shows none.
    fn resolve(&self, wanted_issuers: &[&[u8]], _schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let is_wanted = self.issuers.iter().any(|issuer| wanted_issuers.contains(&issuer.as_slice()));
        (is_wanted || wanted_issuers.is_empty()).then(|| self.key.clone())
    }

    fn has_certs(&self) -> bool {
        true
    }
}
