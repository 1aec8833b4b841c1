//! Checking a signature against a bare public key, whatever certificate it came in.

use std::sync::LazyLock;

use rustls::SignatureScheme;
use rustls::crypto::{WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::{AlgorithmIdentifier, SignatureVerificationAlgorithm};
use x509_cert::der::EncodeValue;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

use super::curves;

pub(super) type Algorithm = &'static dyn SignatureVerificationAlgorithm;

#[allow(deprecated)]
static RING: LazyLock<WebPkiSupportedAlgorithms> =
    LazyLock::new(|| ring::default_provider().signature_verification_algorithms);

pub(super) fn schemes() -> Vec<SignatureScheme> {
    [RING.supported_schemes(), vec![SignatureScheme::ECDSA_NISTP521_SHA512]].concat()
}

/// In TLS 1.2 a scheme of ECDSA names only the hash. The curve that its name has comes first.
pub(super) fn in_tls12(scheme: SignatureScheme) -> Vec<Algorithm> {
    let of_ring = RING.mapping.iter().filter(|(known, _)| *known == scheme).flat_map(|(_, all)| all.iter().copied());
    let further = curves::ECDSA.iter().filter(|ecdsa| ecdsa.scheme == scheme).map(|ecdsa| ecdsa as Algorithm);
    of_ring.chain(further).collect()
}

pub(super) fn in_tls13(scheme: SignatureScheme) -> Vec<Algorithm> {
    use SignatureScheme::{RSA_PKCS1_SHA256, RSA_PKCS1_SHA384, RSA_PKCS1_SHA512};
    let is_retired = matches!(scheme, RSA_PKCS1_SHA256 | RSA_PKCS1_SHA384 | RSA_PKCS1_SHA512);
    in_tls12(scheme).into_iter().take(if is_retired { 0 } else { 1 }).collect()
}

pub(super) fn in_certificates(named: &AlgorithmIdentifierOwned) -> Vec<Algorithm> {
    let all = RING.all.iter().copied().chain(curves::ECDSA.iter().map(|ecdsa| ecdsa as Algorithm));
    all.filter(|algorithm| is_same(named, algorithm.signature_alg_id())).collect()
}

pub(super) fn is_valid(
    algorithms: &[Algorithm],
    key: &SubjectPublicKeyInfoOwned,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let algorithm = algorithms.iter().find(|algorithm| is_same(&key.algorithm, algorithm.public_key_alg_id()));
    let bits = key.subject_public_key.as_bytes();
    algorithm.zip(bits).is_some_and(|(algorithm, bits)| algorithm.verify_signature(bits, message, signature).is_ok())
}

fn is_same(named: &AlgorithmIdentifierOwned, known: AlgorithmIdentifier) -> bool {
    let mut encoded = Vec::new();
    named.encode_value(&mut encoded).is_ok() && encoded == *known
}
