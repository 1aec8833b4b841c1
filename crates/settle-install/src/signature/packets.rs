//! Reading OpenPGP data (RFC 9580) into packets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fields::Fields;
use super::key::Key;
use super::statement::{Signature, Unusable};

pub enum Packet {
    Signature(Signature),
    DamagedSignature,
    /// `None` if it cannot be read.
    PrimaryKey(Option<Key>),
    Subkey(Key),
    User(Vec<u8>),
    /// Such as a photo, or a subkey that cannot be read. The signatures that follow are about it.
    Other,
}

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

/// Leaves out what means nothing here, and signatures that cannot be relied on. Nothing follows an error.
pub fn read(data: &[u8]) -> impl Iterator<Item = Result<Packet, &'static str>> {
    let mut fields = Fields(data);
    std::iter::from_fn(move || {
        while !fields.0.is_empty() {
            let Some((tag, body)) = frame(&mut fields).filter(|(tag, _)| !is_unknown_and_critical(*tag)) else {
                fields.0 = &[];
                return Some(Err("a packet is damaged"));
            };
            if let Some(packet) = interpret(tag, body) {
                return Some(Ok(packet));
            }
        }
        None
    })
}

fn is_unknown_and_critical(tag: u8) -> bool {
    matches!(tag, 0 | 15 | 16 | 19 | 22..=39)
}

fn interpret(tag: u8, body: Vec<u8>) -> Option<Packet> {
    match tag {
        2 => match Signature::read(&body) {
            Ok(signature) => Some(Packet::Signature(signature)),
            Err(Unusable::Damaged) => Some(Packet::DamagedSignature),
            Err(Unusable::Unsupported) => None,
        },
        6 => Some(Packet::PrimaryKey(Key::read(&body))),
        13 => Some(Packet::User(body)),
        14 => Some(Key::read(&body).map_or(Packet::Other, Packet::Subkey)),
        // Parts of messages, secret keys, photos and padding.
        1 | 3..=5 | 7..=9 | 11 | 17..=21 => Some(Packet::Other),
        // Markers, trust, and kinds that have no meaning yet.
        _ => None,
    }
}

/// The tag and the body of the next packet, in the present framing or the legacy one.
fn frame(fields: &mut Fields) -> Option<(u8, Vec<u8>)> {
    let first = fields.byte()?;
    match first >> 6 {
        0b11 => Some((first & 0x3f, body_in_parts(fields)?)),
        0b10 => {
            let body = match first & 0b11 {
                3 => std::mem::take(&mut fields.0),
                exponent => fields.counted(1 << exponent)?,
            };
            Some(((first >> 2) & 0xf, body.to_vec()))
        }
        _ => None,
    }
}

fn body_in_parts(fields: &mut Fields) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(partial @ 224..=254) = fields.0.first() {
        fields.byte()?;
        body.extend(fields.take(1 << (partial & 0x1f))?);
    }
    body.extend(fields.variably_counted()?);
    Some(body)
}
