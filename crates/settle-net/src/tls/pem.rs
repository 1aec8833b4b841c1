//! Reading PEM. Other text and damaged blocks are passed over.

use rustls::pki_types::pem::{PemObject, SectionKind};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Each block is read by itself, so that one without an end does not spoil the next.
fn blocks(text: &[u8]) -> Vec<(SectionKind, Vec<u8>)> {
    let text = format!("\n{}", String::from_utf8_lossy(text));
    let read = |rest| PemObject::from_pem_slice(format!("-----BEGIN {rest}\n").as_bytes()).ok();
    text.split("\n-----BEGIN ").skip(1).filter_map(read).collect()
}

pub(super) fn certificates(text: &[u8]) -> impl Iterator<Item = CertificateDer<'static>> + use<> {
    blocks(text).into_iter().filter(|(kind, _)| *kind == SectionKind::Certificate).map(|(_, der)| der.into())
}

/// The content tells the key's format, since labels are often wrong.
pub(super) fn private_key(text: &[u8]) -> Option<PrivateKeyDer<'static>> {
    let is_key =
        |kind| matches!(kind, SectionKind::PrivateKey | SectionKind::RsaPrivateKey | SectionKind::EcPrivateKey);
    blocks(text).into_iter().find(|(kind, _)| is_key(*kind))?.1.try_into().ok()
}
