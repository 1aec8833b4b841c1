//! Reading OpenPGP data into packets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{Packet, PacketParser, Signature, SignatureVersion, Subpacket, SubpacketType};
use pgp::types::{KeyDetails, Tag};

/// The content of the first block. Its checksum is not checked, as RFC 9580 asks.
pub fn dearmor(text: &str) -> Result<Vec<u8>, &'static str> {
    let mut lines = text.lines().map(str::trim).skip_while(|line| !line.starts_with("-----BEGIN "));
    if lines.next() != Some("-----BEGIN PGP PUBLIC KEY BLOCK-----") {
        return Err("it is not a public key block");
    }
    let is_end = |line: &str| line.starts_with("-----END ") || line.len() == 5 && line.starts_with('=');
    let body: String = lines.skip_while(|line| line.contains(':')).take_while(|line| !is_end(line)).collect();
    STANDARD.decode(body).map_err(|_| "its block is damaged")
}

/// Leaves out what means nothing here, and signatures that cannot be relied on.
/// A packet that cannot be read has only its tag.
pub fn read(data: &[u8]) -> impl Iterator<Item = Result<(Tag, Option<Packet>), &'static str>> {
    let mut parser = PacketParser::new(data);
    let packets = std::iter::from_fn(move || {
        let Ok(mut body) = parser.next_ref()? else { return Some(Err("a packet is damaged")) };
        let header = body.packet_header();
        Some(Ok((header.tag(), Packet::from_reader(header, &mut body).ok())))
    });
    packets.filter(|packet| match packet {
        Ok((_, Some(Packet::Signature(signature)))) => is_understood(signature),
        Ok((Tag::Signature | Tag::Marker | Tag::Padding | Tag::Trust, _)) => false,
        _ => true,
    })
}

fn is_understood(signature: &Signature) -> bool {
    use HashAlgorithm::{Sha1, Sha3_256, Sha3_512, Sha224, Sha256, Sha384, Sha512};
    matches!(signature.version(), SignatureVersion::V4 | SignatureVersion::V6)
        && matches!(signature.hash_alg(), Some(Sha1 | Sha224 | Sha256 | Sha384 | Sha512 | Sha3_256 | Sha3_512))
        && signature.created().is_some()
        && !critical_parts(signature)
            .any(|part| matches!(part.typ(), SubpacketType::Other(_) | SubpacketType::Experimental(_)))
}

/// The parts that a reader must understand, or else refuse the signature.
pub fn critical_parts(signature: &Signature) -> impl Iterator<Item = &Subpacket> {
    signature.config().into_iter().flat_map(|config| config.hashed_subpackets()).filter(|part| part.is_critical)
}

pub fn has_issuer(signature: &Signature) -> bool {
    !signature.issuer_key_id().is_empty() || !signature.issuer_fingerprint().is_empty()
}

pub fn is_issued_by(signature: &Signature, key: &impl KeyDetails) -> bool {
    signature.issuer_key_id().contains(&&key.legacy_key_id())
        || signature.issuer_fingerprint().contains(&&key.fingerprint())
}
