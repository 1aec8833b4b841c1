//! A public key of version 4 or 6.

use super::algorithms::{self, Hash, Verdict};
use super::fields::Fields;
use super::statement::Signature;

#[derive(Clone)]
pub struct Key {
    pub version: u8,
    /// In seconds since 1970, like all times here.
    pub created: u32,
    pub id: [u8; 8],
    fingerprint: Vec<u8>,
    /// What stands for the key in a signature about it.
    pub as_signed: Vec<u8>,
    algorithm: u8,
    material: Vec<u8>,
}

impl Key {
    pub fn read(body: &[u8]) -> Option<Self> {
        let mut fields = Fields(body);
        let (version, created, algorithm) = (fields.byte()?, fields.number(4)?, fields.byte()?);
        let (as_signed, material) = match version {
            4 => ([&[0x99][..], &u16::try_from(body.len()).ok()?.to_be_bytes(), body].concat(), fields.0),
            6 if algorithm != algorithms::LEGACY_EDDSA => {
                ([&[0x9b][..], &u32::try_from(body.len()).ok()?.to_be_bytes(), body].concat(), fields.counted(4)?)
            }
            _ => return None,
        };
        let fingerprint = if version == 4 { Hash::Sha1 } else { Hash::Sha256 }.of(&as_signed)?;
        let id = *if version == 4 { fingerprint.last_chunk() } else { fingerprint.first_chunk() }?;
        Some(Self { version, created, id, fingerprint, as_signed, algorithm, material: material.to_vec() })
    }

    /// This is only a claim.
    pub fn is_named_by(&self, signature: &Signature) -> bool {
        signature.issuer_fingerprint.as_ref().map_or(signature.issuer_id == Some(self.id), |it| *it == self.fingerprint)
    }

    /// Whether this key has made the signature on `subject`, and meant it as one of `kinds`.
    pub fn judge(&self, signature: &Signature, kinds: &[u8], subject: &[&[u8]]) -> Verdict {
        match signature.digest(subject).filter(|_| kinds.contains(&signature.kind)) {
            Some(digest) if signature.algorithm == self.algorithm => {
                algorithms::verify(self.algorithm, &self.material, signature.hash, &digest, &signature.material)
            }
            _ => Verdict::Fails,
        }
    }
}
