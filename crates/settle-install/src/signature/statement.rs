//! What a signature of version 4 or 6 states. None of it counts until a key has been found to have made it.

use self::Unusable::{Damaged, Unsupported};
use super::algorithms::{self, Hash};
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
    pub const EXPORTABLE: u8 = 4;
    pub const TRUST: u8 = 5;
    pub const TRUST_PATTERN: u8 = 6;
    pub const KEY_LIFETIME: u8 = 9;
    pub const ISSUER_ID: u8 = 16;
    pub const NOTATION: u8 = 20;
    pub const PRIMARY_USER: u8 = 25;
    pub const KEY_FLAGS: u8 = 27;
    pub const REVOCATION_REASON: u8 = 29;
    pub const EMBEDDED_SIGNATURE: u8 = 32;
    pub const ISSUER_FINGERPRINT: u8 = 33;
    pub const RECIPIENT: u8 = 35;
    pub const CIPHER_SUITES: u8 = 39;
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
    /// The last that it names.
    pub issuer_id: Option<[u8; 8]>,
    pub issuer_fingerprint: Option<Vec<u8>>,
    pub material: Vec<u8>,
    /// In the binding of a subkey, that subkey's signature on its primary key.
    pub consent: Option<Box<Signature>>,
    /// What is hashed before the subject, and after it.
    salt: Vec<u8>,
    trailer: Vec<u8>,
    /// Empty before version 6, where some programs got it wrong.
    start_of_digest: Vec<u8>,
}

pub enum Unusable {
    /// It has a broken hash, or demands what is not known here. It counts as absent.
    Unsupported,
    /// It cannot be passed over, since it may have been a revocation.
    Damaged,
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
    pub fn read(body: &[u8]) -> Result<Self, Unusable> {
        let (mut signature, embedded) = Self::read_outer(body)?;
        for body in embedded {
            let (consent, _) = Self::read_outer(body)?;
            if consent.kind != kind::PRIMARY_KEY_BINDING || signature.consent.replace(consent.into()).is_some() {
                return Err(Damaged);
            }
        }
        Ok(signature)
    }

    /// Leaves the signatures within it unread, since they could nest without end.
    fn read_outer(body: &[u8]) -> Result<(Self, Vec<&[u8]>), Unusable> {
        let mut fields = Fields(body);
        let (version, count_width) = match fields.byte().ok_or(Damaged)? {
            4 => (4, 2),
            6 => (6, 4),
            _ => return Err(Unsupported),
        };
        let Some(&[kind, algorithm, hash]) = fields.take(3) else { return Err(Damaged) };
        let hash = Hash::with_id(hash).filter(|hash| version == 4 || hash.salt_length().is_some());
        let hash = hash.filter(|_| algorithms::FOR_SIGNING.contains(&algorithm)).ok_or(Unsupported)?;
        let signed_parts = subpackets(&mut fields, count_width).ok_or(Damaged)?;
        let terms = Terms::read(&signed_parts, version)?;
        let signed = &body[..body.len() - fields.0.len()];
        let trailer = [signed, &[version, 0xff], &(signed.len() as u32).to_be_bytes()].concat();
        let unsigned_parts = subpackets(&mut fields, count_width).ok_or(Damaged)?;
        let start_of_digest = fields.take(2).ok_or(Damaged)?;
        let (start_of_digest, salt) = match version {
            4 => Default::default(),
            _ => {
                let salt = fields.counted(1).filter(|salt| Some(salt.len()) == hash.salt_length());
                (start_of_digest.to_vec(), salt.ok_or(Damaged)?.to_vec())
            }
        };
        let (mut issuer_id, mut issuer_fingerprint, mut embedded) = (None, None, Vec::new());
        for &(id, content) in signed_parts.iter().chain(&unsigned_parts) {
            match id & !part::CRITICAL {
                part::ISSUER_ID if version == 4 => issuer_id = Some(content.try_into().map_err(|_| Damaged)?),
                part::ISSUER_FINGERPRINT => {
                    issuer_id = Some(id_within(content).ok_or(Damaged)?);
                    issuer_fingerprint = content.get(1..).map(Vec::from);
                }
                part::EMBEDDED_SIGNATURE => embedded.push(content),
                _ => {}
            }
        }
        let signature = Self {
            kind,
            algorithm,
            hash,
            terms,
            issuer_id,
            issuer_fingerprint,
            material: fields.0.to_vec(),
            consent: None,
            salt,
            trailer,
            start_of_digest,
        };
        Ok((signature, embedded))
    }

    pub fn digest(&self, subject: &[&[u8]]) -> Option<Vec<u8>> {
        let digest = self.hash.of(&[&self.salt[..], &subject.concat(), &self.trailer].concat());
        digest.filter(|digest| digest.starts_with(&self.start_of_digest))
    }
}

impl Terms {
    fn read(parts: &[(u8, &[u8])], version: u8) -> Result<Self, Unusable> {
        let (mut terms, mut created) = (Self::default(), None);
        for &(id, content) in parts {
            let (id, is_critical) = (id & !part::CRITICAL, id & part::CRITICAL != 0);
            if !is_well_formed(id, content, version) {
                return Err(Damaged);
            }
            let first = content.first().copied().unwrap_or_default();
            let seconds = || content.try_into().map(u32::from_be_bytes).map_err(|_| Damaged);
            match id {
                part::CREATED => created = Some(seconds()?),
                part::LIFETIME => terms.lifetime = seconds()?,
                part::KEY_LIFETIME => terms.key_lifetime = seconds()?,
                part::NOTATION => terms.has_critical_notation |= is_critical,
                part::PRIMARY_USER => terms.is_primary_user = first != 0,
                part::KEY_FLAGS => terms.key_may_sign |= first & FLAG_FOR_SIGNING != 0,
                part::REVOCATION_REASON => terms.key_is_compromised = first == REASON_KEY_COMPROMISED,
                // It was meant for its maker's own use.
                part::EXPORTABLE if first == 0 => return Err(Unsupported),
                // The others that OpenTofu knows, such as preferences, have no bearing on a release.
                4..=6 | 11 | 16 | 21..=30 | 32 | 33 | 35 | 39 => {}
                _ if is_critical => return Err(Unsupported),
                _ => {}
            }
        }
        Ok(Self { created: created.ok_or(Damaged)?, ..terms })
    }
}

fn is_well_formed(id: u8, content: &[u8], version: u8) -> bool {
    match (id, content) {
        (part::EXPORTABLE | part::REVOCATION_REASON, _) => !content.is_empty(),
        (part::TRUST, _) => content.len() == 2,
        (part::TRUST_PATTERN, _) => content.ends_with(&[0]),
        (part::ISSUER_ID, _) => version == 4,
        (part::NOTATION, &[_, _, _, _, a, b, c, d, ref name_and_value @ ..]) => {
            name_and_value.len() == usize::from(u16::from_be_bytes([a, b])) + usize::from(u16::from_be_bytes([c, d]))
        }
        (part::NOTATION, _) => false,
        (part::PRIMARY_USER, _) => content.len() == 1,
        (part::RECIPIENT, _) => id_within(content).is_some(),
        (part::CIPHER_SUITES, _) => content.len().is_multiple_of(2),
        _ => true,
    }
}

/// Of a key's version and fingerprint.
fn id_within(content: &[u8]) -> Option<[u8; 8]> {
    match content.split_first()? {
        (..=4, fingerprint) if fingerprint.len() == 20 => fingerprint.last_chunk().copied(),
        (5.., fingerprint) if fingerprint.len() == 32 => fingerprint.first_chunk().copied(),
        _ => None,
    }
}

/// Each with its type.
fn subpackets<'a>(fields: &mut Fields<'a>, count_width: usize) -> Option<Vec<(u8, &'a [u8])>> {
    let (mut area, mut parts) = (Fields(fields.counted(count_width)?), Vec::new());
    while !area.0.is_empty() {
        let (id, content) = area.variably_counted()?.split_first()?;
        parts.push((*id, content));
    }
    Some(parts)
}
