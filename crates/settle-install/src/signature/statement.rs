//! What a signature of version 4 or 6 states. None of it counts until a key has been found to have made it.

use super::algorithms::Hash;
use super::fields::Fields;

/// What a signature is meant to say. That is signed too, so that one kind cannot be passed off as another.
pub mod kind {
    pub const BINARY_DOCUMENT: u8 = 0x00;
    pub const TEXT_DOCUMENT: u8 = 0x01;
    pub const SUBKEY_BINDING: u8 = 0x18;
    pub const PRIMARY_KEY_BINDING: u8 = 0x19;
    pub const DIRECT_KEY: u8 = 0x1f;
    pub const KEY_REVOCATION: u8 = 0x20;
    pub const SUBKEY_REVOCATION: u8 = 0x28;
    pub const USER_REVOCATION: u8 = 0x30;
    /// The four grades of certification, and its revocation.
    pub const ON_USER: [u8; 5] = [0x10, 0x11, 0x12, 0x13, USER_REVOCATION];
}

/// The types of subpacket that are used here.
mod part {
    pub const CREATED: u8 = 2;
    pub const LIFETIME: u8 = 3;
    pub const KEY_LIFETIME: u8 = 9;
    pub const ISSUER_ID: u8 = 16;
    pub const NOTATION: u8 = 20;
    pub const PRIMARY_USER: u8 = 25;
    pub const KEY_FLAGS: u8 = 27;
    pub const REVOCATION_REASON: u8 = 29;
    pub const EMBEDDED_SIGNATURE: u8 = 32;
    pub const ISSUER_FINGERPRINT: u8 = 33;
    /// A reader must understand a subpacket with this bit, or else refuse the signature.
    pub const CRITICAL: u8 = 0x80;
}

const FLAG_FOR_SIGNING: u8 = 0x02;
const REASON_KEY_COMPROMISED: u8 = 2;

pub struct Signature {
    pub kind: u8,
    pub algorithm: u8,
    pub hash: Hash,
    pub terms: Terms,
    /// IDs and fingerprints.
    pub issuers: Vec<Vec<u8>>,
    pub material: Vec<u8>,
    embedded: Option<Vec<u8>>,
    /// What is hashed before the subject, and after it.
    salt: Vec<u8>,
    trailer: Vec<u8>,
}

/// They come only from the signed subpackets. Anyone can add to the others.
#[derive(Default)]
pub struct Terms {
    pub created: u32,
    /// In seconds. Zero is for ever.
    pub lifetime: u32,
    pub key_lifetime: u32,
    pub key_may_sign: bool,
    pub is_primary_user: bool,
    pub key_is_compromised: bool,
    pub has_critical_notation: bool,
}

impl Signature {
    /// `None` if it is damaged, has a broken hash, or demands what is not known here.
    pub fn read(body: &[u8]) -> Option<Self> {
        let mut fields = Fields(body);
        let (version, kind, algorithm) = (fields.byte()?, fields.byte()?, fields.byte()?);
        let hash = Hash::with_id(fields.byte()?)?;
        let count_width = match version {
            4 => 2,
            6 => 4,
            _ => return None,
        };
        let signed_parts = subpackets(fields.counted(count_width)?)?;
        let signed = body.get(..body.len() - fields.0.len())?;
        let trailer = [signed, &[version, 0xff], &u32::try_from(signed.len()).ok()?.to_be_bytes()].concat();
        let unsigned_parts = subpackets(fields.counted(count_width)?)?;
        let _start_of_digest = fields.take(2)?;
        let salt = match version {
            4 => &[],
            _ => fields.counted(1).filter(|salt| Some(salt.len()) == hash.salt_length())?,
        };
        let (mut issuers, mut embedded) = (Vec::new(), None);
        for (id, content) in signed_parts.iter().chain(&unsigned_parts) {
            match id & !part::CRITICAL {
                part::ISSUER_ID => issuers.push(content.to_vec()),
                part::ISSUER_FINGERPRINT => issuers.push(content.get(1..)?.to_vec()),
                part::EMBEDDED_SIGNATURE => _ = embedded.get_or_insert_with(|| content.to_vec()),
                _ => {}
            }
        }
        let (terms, material) = (Terms::read(&signed_parts)?, fields.0.to_vec());
        Some(Self { kind, algorithm, hash, terms, issuers, material, embedded, salt: salt.to_vec(), trailer })
    }

    /// In the binding of a subkey, that subkey's signature on its primary key.
    pub fn embedded(&self) -> Option<Self> {
        Self::read(self.embedded.as_ref()?)
    }

    pub fn digest(&self, subject: &[&[u8]]) -> Option<Vec<u8>> {
        self.hash.of(&[&self.salt[..], &subject.concat(), &self.trailer].concat())
    }
}

impl Terms {
    fn read(parts: &[(u8, &[u8])]) -> Option<Self> {
        let (mut terms, mut created) = (Self::default(), None);
        for (id, content) in parts {
            let (is_critical, first) = (id & part::CRITICAL != 0, content.first().copied().unwrap_or_default());
            let seconds = || (*content).try_into().ok().map(u32::from_be_bytes);
            match id & !part::CRITICAL {
                part::CREATED => created = Some(seconds()?),
                part::LIFETIME => terms.lifetime = seconds()?,
                part::KEY_LIFETIME => terms.key_lifetime = seconds()?,
                part::NOTATION => terms.has_critical_notation |= is_critical,
                part::PRIMARY_USER => terms.is_primary_user = first != 0,
                part::KEY_FLAGS => terms.key_may_sign |= first & FLAG_FOR_SIGNING != 0,
                part::REVOCATION_REASON => terms.key_is_compromised = first == REASON_KEY_COMPROMISED,
                // The others of RFC 9580, such as preferences, have no bearing on a release.
                4..=7 | 11 | 12 | 16 | 21..=35 | 39 => {}
                _ if is_critical => return None,
                _ => {}
            }
        }
        Some(Self { created: created?, ..terms })
    }
}

/// Each with its type.
fn subpackets(area: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let (mut fields, mut parts) = (Fields(area), Vec::new());
    while !fields.0.is_empty() {
        let (id, content) = fields.variably_counted()?.split_first()?;
        parts.push((*id, content));
    }
    Some(parts)
}
