//! Which keys of an armored block may sign, and whether they are still good.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::algorithms::Verdict;
use super::key::Key;
use super::packets::{self, Packet};
use super::statement::{Signature, kind};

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

/// A primary key, a user or a subkey, with the signatures that follow it.
struct Part {
    packet: Packet,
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
pub fn signing_keys(armor: &str, now: u64) -> Result<Vec<SigningKey>, &'static str> {
    let mut parts: Vec<Part> = Vec::new();
    for packet in packets::read(&packets::dearmor(armor)?) {
        match (packet?, parts.last_mut()) {
            (Packet::Signature(signature), Some(part)) => part.signatures.push(signature),
            (packet, _) => parts.push(Part { packet, signatures: Vec::new() }),
        }
    }
    let (mut keys, mut cause) = (None, None);
    for certificate in parts.chunk_by(|_, next| !matches!(next.packet, Packet::PrimaryKey(_))) {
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
fn keys_of(certificate: &[Part], now: u64) -> Result<Vec<SigningKey>, Flaw> {
    let [Part { packet: Packet::PrimaryKey(Some(primary)), signatures, .. }, parts @ ..] = certificate else {
        return Err(Flaw::Invalid("it has no primary key"));
    };
    if parts.iter().any(|part| matches!(part.packet, Packet::DamagedSignature)) {
        return Err(Flaw::Invalid("a signature within it is damaged"));
    }
    let is_direct = |it: &&Signature| primary.version == 6 && it.kind == kind::DIRECT_KEY && primary.is_named_by(it);
    let revocations = certificate.iter().flat_map(|part| &part.signatures).filter(|it| it.kind == kind::KEY_REVOCATION);
    let own = Binding::of(signatures.iter().filter(is_direct).chain(revocations), |signature| {
        primary.judge(signature, &[kind::DIRECT_KEY, kind::KEY_REVOCATION], &[&primary.as_signed])
    })?;
    let user = primary_user(primary, parts)?;
    let main = if primary.version == 6 { Some(&own) } else { user.as_ref() };
    let main = main.ok_or(Flaw::Invalid("its owner has signed no user ID"))?;
    if primary.version == 6 && own.newest.is_none() {
        return Err(Flaw::Invalid("its owner has not signed it"));
    }
    let standing = main.standing(primary, now).max(own.standing(primary, now));

    let owner = format!("{:016X}", u64::from_be_bytes(primary.id));
    let signing_key = |key: &Key, standing| SigningKey { owner: owner.clone(), standing, key: key.clone() };
    let mut keys = Vec::from_iter(main.may_sign().then(|| signing_key(primary, standing)));
    for part in parts {
        let Packet::Subkey(subkey) = &part.packet else { continue };
        match subkey_binding(primary, subkey, &part.signatures) {
            Ok(binding) if binding.may_sign() => {
                keys.push(signing_key(subkey, standing.max(binding.standing(subkey, now))));
            }
            Ok(_) | Err(Flaw::Unsupported) => {}
            Err(invalid) => return Err(invalid),
        }
    }
    Ok(keys)
}

/// Before version 6, a key's uses and lifetime are in the signature on its main user ID.
fn primary_user<'a>(primary: &Key, parts: &'a [Part]) -> Result<Option<Binding<'a>>, Flaw> {
    let mut users = BTreeMap::new();
    for part in parts {
        let Packet::User(user) = &part.packet else { continue };
        let subject = [&primary.as_signed[..], &[0xb4], &(user.len() as u32).to_be_bytes(), user];
        let own = part.signatures.iter().filter(|signature| primary.is_named_by(signature));
        let binding = Binding::of(own, |signature| primary.judge(signature, &kind::ON_USER, &subject))?;
        // A user ID that comes again, as with a revocation that was appended, replaces the earlier one.
        if binding.newest.is_some() || !binding.revocations.is_empty() {
            users.insert(user, binding);
        }
    }
    let rank = |signature: &Signature| (signature.terms.is_primary_user, signature.terms.created);
    Ok(users.into_values().max_by_key(|user| (Reverse(user.revocations.len()), user.newest.map(rank))))
}

/// A signing subkey must sign its owner in turn, or anyone could claim it and its signatures.
fn subkey_binding<'a>(primary: &Key, subkey: &Key, signatures: &'a [Signature]) -> Result<Binding<'a>, Flaw> {
    let both = [&primary.as_signed[..], &subkey.as_signed];
    let binding = Binding::of(signatures.iter(), |signature| {
        primary.judge(signature, &[kind::SUBKEY_BINDING, kind::SUBKEY_REVOCATION], &both)
    })?;
    for signature in signatures.iter().filter(|signature| signature.terms.key_may_sign) {
        let consent = signature.consent.as_ref().ok_or(Flaw::Invalid("a signing subkey has not signed its owner"))?;
        demand(subkey.judge(consent, &[kind::PRIMARY_KEY_BINDING], &both))?;
    }
    binding.newest.ok_or(Flaw::Invalid("a subkey is not signed by its owner"))?;
    Ok(binding)
}

fn demand(verdict: Verdict) -> Result<(), Flaw> {
    match verdict {
        Verdict::Holds => Ok(()),
        Verdict::Fails => Err(Flaw::Invalid("a signature within it does not hold")),
        Verdict::Unknown => Err(Flaw::Unsupported),
    }
}

impl<'a> Binding<'a> {
    fn of(
        signatures: impl Iterator<Item = &'a Signature>,
        judge: impl Fn(&Signature) -> Verdict,
    ) -> Result<Self, Flaw> {
        let mut binding = Self { newest: None, revocations: Vec::new() };
        for signature in signatures {
            demand(judge(signature))?;
            if matches!(signature.kind, kind::KEY_REVOCATION | kind::SUBKEY_REVOCATION | kind::USER_REVOCATION) {
                binding.revocations.push(signature);
            } else if binding.newest.is_none_or(|newest| signature.terms.created > newest.terms.created) {
                binding.newest = Some(signature);
            }
        }
        Ok(binding)
    }

    fn may_sign(&self) -> bool {
        self.newest.is_some_and(|signature| signature.terms.key_may_sign)
    }

    fn standing(&self, key: &Key, now: u64) -> Standing {
        let is_in_force = |revocation: &&Signature| revocation.terms.key_is_compromised || is_current(revocation, now);
        if self.revocations.iter().any(is_in_force) {
            return Standing::Revoked;
        }
        let lifetime = self.newest.map_or(0, |signature| signature.terms.key_lifetime);
        let of_key = if is_within(key.created, lifetime, now) { Standing::Good } else { Standing::Expired };
        let consent = self.newest.and_then(|signature| signature.consent.as_deref());
        let signatures = self.newest.into_iter().chain(consent);
        signatures.map(|signature| Standing::of(signature, now)).fold(of_key, Standing::max)
    }
}

impl Standing {
    pub fn of(signature: &Signature, now: u64) -> Self {
        if signature.terms.has_critical_notation {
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
        signature.issuer_id == Some(self.key.id)
    }

    pub fn has_made(&self, signature: &Signature, document: &[u8]) -> bool {
        let text = (signature.kind == kind::TEXT_DOCUMENT).then(|| with_crlf(document));
        let kinds = [kind::BINARY_DOCUMENT, kind::TEXT_DOCUMENT];
        self.key.judge(signature, &kinds, &[text.as_deref().unwrap_or(document)]) == Verdict::Holds
    }
}

/// The form in which a text is signed.
fn with_crlf(text: &[u8]) -> Vec<u8> {
    let mut signed = Vec::new();
    for byte in text {
        if *byte == b'\n' && signed.last() != Some(&b'\r') {
            signed.push(b'\r');
        }
        signed.push(*byte);
    }
    signed
}

fn is_current(signature: &Signature, now: u64) -> bool {
    is_within(signature.terms.created, signature.terms.lifetime, now)
}

fn is_within(start: u32, lifetime: u32, now: u64) -> bool {
    now.checked_sub(start.into()).is_some_and(|age| lifetime == 0 || age <= lifetime.into())
}
