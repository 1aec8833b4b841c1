//! TLS settings for all clients.
//!
//! rustls's own verifier knows only the web's profile of certificates. It refuses some that Go accepts (version 1, a
//! server's that is also a CA) and accepts some that Go refuses (under an expired root), so [`chain`] takes its place.

mod certificate;
mod chain;
mod curves;
mod identity;
mod names;
mod pem;
mod policy;
mod roots;
mod signature;

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::ring;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, SignatureScheme};
use rustls_platform_verifier::Verifier as SystemVerifier;

use self::certificate::Certificate;
use self::chain::Refusal;
use self::identity::Identity;

/// How much of the server's certificate is checked. The server must always prove that it has the certificate's key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Check {
    Nothing,
    Issuer,
    #[default]
    IssuerAndName,
}

/// Certificates and keys are PEM.
#[derive(Default)]
pub struct Tls {
    pub check: Check,
    /// They take the place of the system's.
    pub roots: Option<Vec<u8>>,
    /// The client's certificates and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Tls {
    pub fn config(&self) -> io::Result<ClientConfig> {
        self.build(None)
    }

    /// For a server whose certificate has this name, and not that of its host.
    pub fn config_for(&self, name: &str) -> io::Result<ClientConfig> {
        let invalid = |_| io::Error::other(format!("`{name}` cannot be the name of a server"));
        self.build(Some(ServerName::try_from(name.to_owned()).map_err(invalid)?))
    }

    fn build(&self, name: Option<ServerName<'static>>) -> io::Result<ClientConfig> {
        let roots = self.roots.as_deref().map(roots::given).transpose()?;
        // ring lacks post-quantum key exchange, but the alternative takes minutes to build.
        #[allow(deprecated)]
        let mut provider = ring::default_provider();
        provider.kx_groups.push(&curves::P521Exchange);
        let provider = Arc::new(provider);
        let is_for_system = settle_sys::JUDGES_CERTIFICATES && roots.is_none() && self.check == Check::IssuerAndName;
        let system =
            is_for_system.then(|| SystemVerifier::new(provider.clone())).transpose().map_err(io::Error::other)?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { check: self.check, roots, system, name }));
        Ok(match &self.identity {
            Some((chain, key)) => builder.with_client_cert_resolver(Arc::new(Identity::new(chain, key)?)),
            None => builder.with_no_client_auth(),
        })
    }
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    roots: Option<Vec<Certificate>>,
    /// As in Go, macOS and Windows judge for themselves. What they refuse, `SSL_CERT_FILE` may still vouch for.
    system: Option<SystemVerifier>,
    /// In place of the host's.
    name: Option<ServerName<'static>>,
}

fn parse(der: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::parse(der).map_err(|_| CertificateError::BadEncoding.into())
}

fn refused(refusal: Refusal) -> Error {
    Error::Other(OtherError(Arc::new(io::Error::other(format!("the server's certificate is refused: {refusal}")))))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let name = self.name.as_ref().unwrap_or(name);
        if let Some(system) = &self.system {
            let verdict = system.verify_server_cert(certificate, intermediates, name, ocsp, now);
            if verdict.is_ok() || roots::of_the_system().is_empty() {
                return verdict;
            }
        }
        if self.check != Check::Nothing {
            let certificate = parse(certificate)?;
            let intermediates: Vec<_> = intermediates.iter().filter_map(|der| parse(der).ok()).collect();
            let roots = self.roots.as_deref().unwrap_or_else(|| roots::of_the_system());
            chain::verify(&certificate, &intermediates, roots, Timestamp::now()).map_err(refused)?;
            if self.check == Check::IssuerAndName && !names::include(&certificate.names, name) {
                return Err(refused(Refusal::OtherName(name.to_str().into_owned())));
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_handshake(&signature::in_tls12(signed.scheme), message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_handshake(&signature::in_tls13(signed.scheme), message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        signature::schemes()
    }
}

fn verify_handshake(
    algorithms: &[signature::Algorithm],
    message: &[u8],
    certificate: &CertificateDer,
    signed: &DigitallySignedStruct,
) -> Result<HandshakeSignatureValid, Error> {
    match signature::is_valid(algorithms, &parse(certificate)?.key, message, signed.signature()) {
        true => Ok(HandshakeSignatureValid::assertion()),
        false => Err(refused(Refusal::Handshake)),
    }
}
