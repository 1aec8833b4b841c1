//! OpenPGP signatures on a provider's list of checksums, judged as OpenTofu judges them.

mod algorithms;
mod fields;
mod key;
mod keyring;
mod packets;
mod statement;

use std::time::UNIX_EPOCH;

use self::keyring::{SigningKey, Standing};
use self::packets::Packet;
use crate::Trust;

/// What the user demands beyond the default.
#[derive(Clone, Copy, Default)]
pub struct SignaturePolicy {
    /// Even OpenTofu's registry, which lacks the keys of some providers, must name a signing key.
    pub requires_key: bool,
    /// By default expiry is only reported: releases outlive their keys, and the registry vouches for the key now.
    pub refuses_expired: bool,
}

/// Tries the registry's keys in order, and says why if none will do.
pub fn verify<'a>(
    document: &[u8],
    signatures: &[u8],
    armored_keys: impl Iterator<Item = &'a str>,
    policy: SignaturePolicy,
) -> Result<Trust, String> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let mut expired = None;
    for armor in armored_keys {
        let unreadable = |cause| format!("A key that the registry gives cannot be read: {cause}.");
        let keys = keyring::signing_keys(armor, now).map_err(unreadable)?;
        match find_signer(document, signatures, &keys, now)? {
            Some((key_id, Standing::Good)) => return Ok(Trust::Signed { key_id, has_expired: false }),
            Some((key_id, Standing::Expired)) => _ = expired.get_or_insert(key_id),
            Some((key_id, Standing::Revoked)) => return Err(format!("The key {key_id} that signed it is revoked.")),
            Some((_, Standing::Restricted)) => return Err("Its key or signature has a critical notation.".into()),
            None => {}
        }
    }
    match expired {
        Some(key_id) if policy.refuses_expired => {
            Err(format!("The key {key_id} or its signature has expired, and `OPENTOFU_ENFORCE_GPG_EXPIRATION` is set."))
        }
        Some(key_id) => Ok(Trust::Signed { key_id, has_expired: true }),
        None => {
            Err("No key that the registry gives for the provider, and that may sign, has made the signature.".into())
        }
    }
}

/// The first signature that names one of the keys decides, whatever follows it.
fn find_signer(
    document: &[u8],
    signatures: &[u8],
    keys: &[SigningKey],
    now: u64,
) -> Result<Option<(String, Standing)>, String> {
    let unreadable = |cause: &str| format!("The signature cannot be read: {cause}.");
    for packet in packets::read(signatures) {
        let Ok(Packet::Signature(signature)) = packet else {
            return Err(unreadable("it is not an OpenPGP signature in binary form"));
        };
        if signature.issuer_id.is_none() {
            return Err(unreadable("it does not name its key"));
        }
        let mut named = keys.iter().filter(|key| key.is_named_by(&signature)).peekable();
        if named.peek().is_some() {
            let key = named.find(|key| key.has_made(&signature, document));
            let key = key.ok_or("The signature does not fit the list of checksums.")?;
            return Ok(Some((key.owner.clone(), key.standing.max(Standing::of(&signature, now)))));
        }
    }
    Ok(None)
}
