//! Which keys of an armored block may sign, and whether they are still good.

use std::cmp::Reverse;

use pgp::errors::Error;
use pgp::packet::{Packet, PublicKey, PublicSubkey, RevocationCode, Signature, SignatureType, SubpacketType, UserId};
use pgp::types::{KeyDetails, KeyVersion, Tag, Timestamp};

use super::packets::{self, critical_parts, is_issued_by};

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Good,
    /// Or not valid yet.
    Expired,
    /// By a critical notation, which sets a condition that settle cannot know.
    Restricted,
    Revoked,
}

pub struct SigningKey {
    /// The id of the primary key, by which people know a subkey too.
    pub owner: String,
    pub standing: Standing,
    key: Key,
}

enum Key {
    Primary(PublicKey),
    Subkey(PublicSubkey),
}

/// A primary key, a user or a subkey, with the signatures that follow it.
struct Part {
    tag: Tag,
    packet: Option<Packet>,
    signatures: Vec<Signature>,
}

/// The signatures with which a key's owner vouches for a part, and takes that back.
struct Binding<'a> {
    newest: Option<&'a Signature>,
    revocations: Vec<&'a Signature>,
}

enum Flaw {
    /// The key may be sound, but it uses an algorithm that settle lacks.
    Unsupported,
    Invalid(&'static str),
}

/// An invalid key is passed over, unless the block has no other.
pub fn signing_keys(armor: &str, now: Timestamp) -> Result<Vec<SigningKey>, &'static str> {
    let mut parts: Vec<Part> = Vec::new();
    for packet in packets::read(&packets::dearmor(armor)?) {
        match (packet?, parts.last_mut()) {
            ((_, Some(Packet::Signature(signature))), Some(part)) => part.signatures.push(signature),
            ((tag, packet), _) => parts.push(Part { tag, packet, signatures: Vec::new() }),
        }
    }
    let (mut keys, mut cause) = (None, None);
    for certificate in parts.chunk_by(|_, next| next.tag != Tag::PublicKey) {
        match keys_of(certificate, now) {
            Ok(more) => keys.get_or_insert_with(Vec::new).extend(more),
            Err(Flaw::Unsupported) => _ = keys.get_or_insert_with(Vec::new),
            Err(Flaw::Invalid(flaw)) => cause = Some(flaw),
        }
    }
    match (keys, cause) {
        (None, Some(cause)) => Err(cause),
        (keys, _) => Ok(keys.unwrap_or_default()),
    }
}

/// One signature of the owner's that does not hold spoils the whole certificate.
fn keys_of(certificate: &[Part], now: Timestamp) -> Result<Vec<SigningKey>, Flaw> {
    let [Part { packet: Some(Packet::PublicKey(primary)), signatures, .. }, parts @ ..] = certificate else {
        return Err(Flaw::Invalid("it has no primary key"));
    };
    let of_type = |wanted| signatures.iter().filter(move |it| it.typ() == Some(wanted));
    let direct =
        of_type(SignatureType::Key).filter(|it| primary.version() == KeyVersion::V6 && is_issued_by(it, primary));
    let own = Binding::of(direct.chain(of_type(SignatureType::KeyRevocation)), |it| it.verify_key(primary))?;
    let user = primary_user(primary, parts)?;
    let main = if primary.version() == KeyVersion::V6 { Some(&own) } else { user.as_ref() };
    let main = main.ok_or(Flaw::Invalid("its owner has signed no user ID"))?;
    let standing = main.standing(primary, now).max(own.standing(primary, now));

    let owner = primary.legacy_key_id().to_string().to_uppercase();
    let signing_key = |key, standing| SigningKey { owner: owner.clone(), standing, key };
    let mut keys = Vec::from_iter(main.may_sign().then(|| signing_key(Key::Primary(primary.clone()), standing)));
    for part in parts {
        let Some(Packet::PublicSubkey(subkey)) = &part.packet else { continue };
        match subkey_binding(primary, subkey, &part.signatures) {
            Ok(binding) if binding.may_sign() => {
                keys.push(signing_key(Key::Subkey(subkey.clone()), standing.max(binding.standing(subkey, now))));
            }
            Ok(_) | Err(Flaw::Unsupported) => {}
            Err(invalid) => return Err(invalid),
        }
    }
    Ok(keys)
}

/// Before version 6, a key's uses and lifetime are in the signature on its main user ID.
fn primary_user<'a>(primary: &PublicKey, parts: &'a [Part]) -> Result<Option<Binding<'a>>, Flaw> {
    let binding = |user: &UserId, part: &'a Part| {
        let own = part.signatures.iter().filter(|signature| is_issued_by(signature, primary));
        Binding::of(own, |signature| signature.verify_certification(primary, Tag::UserId, user))
    };
    let users = parts.iter().filter_map(|part| match &part.packet {
        Some(Packet::UserId(user)) => Some(binding(user, part)),
        _ => None,
    });
    let users = users.collect::<Result<Vec<_>, _>>()?.into_iter();
    let signed = users.filter(|user| user.newest.is_some() || !user.revocations.is_empty());
    Ok(signed.max_by_key(|it| (Reverse(it.revocations.len()), it.newest.map(|it| (it.is_primary(), created(it))))))
}

/// A signing subkey must sign its owner in turn, or anyone could claim it and its signatures.
fn subkey_binding<'a>(
    primary: &PublicKey,
    subkey: &PublicSubkey,
    signatures: &'a [Signature],
) -> Result<Binding<'a>, Flaw> {
    let binding = Binding::of(signatures.iter(), |signature| signature.verify_subkey_binding(primary, subkey))?;
    for signature in signatures.iter().filter(|signature| signature.key_flags().sign()) {
        let consent =
            signature.embedded_signature().ok_or(Flaw::Invalid("a signing subkey has not signed its owner"))?;
        consent.verify_primary_key_binding(subkey, primary)?;
    }
    binding.newest.ok_or(Flaw::Invalid("a subkey is not signed by its owner"))?;
    Ok(binding)
}

impl<'a> Binding<'a> {
    fn of(
        signatures: impl Iterator<Item = &'a Signature>,
        verify: impl Fn(&Signature) -> Result<(), Error>,
    ) -> Result<Self, Flaw> {
        use SignatureType::{CertRevocation, KeyRevocation, SubkeyRevocation};
        let mut binding = Self { newest: None, revocations: Vec::new() };
        for signature in signatures {
            verify(signature)?;
            if matches!(signature.typ(), Some(KeyRevocation | SubkeyRevocation | CertRevocation)) {
                binding.revocations.push(signature);
            } else if binding.newest.is_none_or(|newest| created(signature) > created(newest)) {
                binding.newest = Some(signature);
            }
        }
        Ok(binding)
    }

    fn may_sign(&self) -> bool {
        self.newest.is_some_and(|signature| signature.key_flags().sign())
    }

    fn standing(&self, key: &impl KeyDetails, now: Timestamp) -> Standing {
        let is_in_force = |revocation: &&Signature| {
            revocation.revocation_reason_code() == Some(&RevocationCode::KeyCompromised) || is_current(revocation, now)
        };
        if self.revocations.iter().any(is_in_force) {
            return Standing::Revoked;
        }
        let lifetime = self.newest.and_then(Signature::key_expiration_time).and_then(|it| it.as_secs());
        let of_key =
            if is_within(key.created_at().as_secs(), lifetime, now) { Standing::Good } else { Standing::Expired };
        let signatures = self.newest.into_iter().chain(self.newest.and_then(Signature::embedded_signature));
        signatures.map(|signature| Standing::of(signature, now)).fold(of_key, Standing::max)
    }
}

impl Standing {
    pub fn of(signature: &Signature, now: Timestamp) -> Self {
        if critical_parts(signature).any(|part| part.typ() == SubpacketType::Notation) {
            Standing::Restricted
        } else if is_current(signature, now) {
            Standing::Good
        } else {
            Standing::Expired
        }
    }
}

impl SigningKey {
    pub fn is_named_by(&self, signature: &Signature) -> bool {
        match &self.key {
            Key::Primary(key) => is_issued_by(signature, key),
            Key::Subkey(key) => is_issued_by(signature, key),
        }
    }

    pub fn has_made(&self, signature: &Signature, document: &[u8]) -> bool {
        match &self.key {
            Key::Primary(key) => signature.verify(key, document).is_ok(),
            Key::Subkey(key) => signature.verify(key, document).is_ok(),
        }
    }
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        match error {
            Error::Unsupported { .. } | Error::Unimplemented { .. } => Flaw::Unsupported,
            _ => Flaw::Invalid("a signature within it does not hold"),
        }
    }
}

fn created(signature: &Signature) -> u32 {
    signature.created().map_or(0, Timestamp::as_secs)
}

fn is_current(signature: &Signature, now: Timestamp) -> bool {
    is_within(created(signature), signature.signature_expiration_time().and_then(|it| it.as_secs()), now)
}

fn is_within(start: u32, lifetime: Option<u32>, now: Timestamp) -> bool {
    now.as_secs().checked_sub(start).is_some_and(|age| lifetime.is_none_or(|limit| age <= limit))
}
