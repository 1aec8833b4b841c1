//! Hands OpenPGP's hashes, keys and signatures to the crates that do the cryptography.

use rsa::signature::Verifier;
use rsa::signature::hazmat::PrehashVerifier;
use rsa::traits::{PublicKeyParts, SignatureScheme};
use rsa::{BoxedUint, Pkcs1v15Sign};

use super::fields::Fields;

const RSA: u8 = 1;
const RSA_FOR_SIGNING: u8 = 3;
const DSA: u8 = 17;
const ECDSA: u8 = 19;
pub const LEGACY_EDDSA: u8 = 22;
const ED25519: u8 = 27;
const ED448: u8 = 28;
pub const FOR_SIGNING: [u8; 7] = [RSA, RSA_FOR_SIGNING, DSA, ECDSA, LEGACY_EDDSA, ED25519, ED448];

// The object identifiers of curves.
const P256: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 3, 1, 7];
const P384: &[u8] = &[0x2b, 0x81, 4, 0, 34];
const P521: &[u8] = &[0x2b, 0x81, 4, 0, 35];
const SECP256K1: &[u8] = &[0x2b, 0x81, 4, 0, 10];
const LEGACY_ED25519: &[u8] = &[0x2b, 6, 1, 4, 1, 0xda, 0x47, 15, 1];

/// A larger key would only keep the machine busy.
const MOST_RSA_BITS: usize = 16_384;
const MOST_DSA_BITS: usize = 4096;
const MOST_EXPONENT_BYTES: usize = 3;

#[derive(Clone, Copy)]
pub enum Hash {
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
    Sha3_256,
    Sha3_512,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Holds,
    Fails,
    /// The key has an algorithm or a curve that settle lacks.
    Unknown,
}

impl Hash {
    /// MD5 and RIPEMD-160 are not taken, as in tofu.
    pub fn with_id(id: u8) -> Option<Self> {
        Some(match id {
            2 => Self::Sha1,
            8 => Self::Sha256,
            9 => Self::Sha384,
            10 => Self::Sha512,
            11 => Self::Sha224,
            12 => Self::Sha3_256,
            14 => Self::Sha3_512,
            _ => return None,
        })
    }

    /// `None` for data that was made to collide under SHA-1.
    pub fn of(self, data: &[u8]) -> Option<Vec<u8>> {
        Some(match self {
            Self::Sha1 => {
                Some(sha1_checked::Sha1::try_digest(data)).filter(|result| !result.has_collision())?.hash().to_vec()
            }
            Self::Sha224 => <sha2::Sha224 as sha2::Digest>::digest(data).to_vec(),
            Self::Sha256 => <sha2::Sha256 as sha2::Digest>::digest(data).to_vec(),
            Self::Sha384 => <sha2::Sha384 as sha2::Digest>::digest(data).to_vec(),
            Self::Sha512 => <sha2::Sha512 as sha2::Digest>::digest(data).to_vec(),
            Self::Sha3_256 => <sha3::Sha3_256 as sha3::Digest>::digest(data).to_vec(),
            Self::Sha3_512 => <sha3::Sha3_512 as sha3::Digest>::digest(data).to_vec(),
        })
    }

    /// In a signature of version 6, which may not use SHA-1.
    pub fn salt_length(self) -> Option<usize> {
        match self {
            Self::Sha1 => None,
            Self::Sha224 | Self::Sha256 | Self::Sha3_256 => Some(16),
            Self::Sha384 => Some(24),
            Self::Sha512 | Self::Sha3_512 => Some(32),
        }
    }

    /// The DER that names the hash in an RSA signature (RFC 8017, 9.2).
    fn digest_info(self) -> Box<[u8]> {
        let (last_arc, length) = match self {
            Self::Sha1 => return [0x30, 33, 0x30, 9, 6, 5, 0x2b, 14, 3, 2, 26, 5, 0, 4, 20].into(),
            Self::Sha256 => (1, 32),
            Self::Sha384 => (2, 48),
            Self::Sha512 => (3, 64),
            Self::Sha224 => (4, 28),
            Self::Sha3_256 => (8, 32),
            Self::Sha3_512 => (10, 64),
        };
        [0x30, 17 + length, 0x30, 13, 6, 9, 0x60, 0x86, 0x48, 1, 101, 3, 4, 2, last_arc, 5, 0, 4, length].into()
    }
}

/// The curves' crates share their names, but a function for all of them would need a page of bounds.
macro_rules! ecdsa {
    ($curve:ident, $width:literal, $key:ident, $digest:ident, $signature:ident) => {
        $key.integer().zip(pair($signature, $width)).and_then(|(point, pair)| {
            let key = $curve::ecdsa::VerifyingKey::from_sec1_bytes(point).ok()?;
            // `k256` takes only the lower of the two values of `s` that fit, and OpenPGP takes both.
            key.verify_prehash($digest, &$curve::ecdsa::Signature::from_slice(&pair).ok()?.normalize_s()).ok()
        })
    };
}

/// `key` and `signature` are the ends of their packets, whose form depends on the algorithm.
pub fn verify(algorithm: u8, key: &[u8], hash: Hash, digest: &[u8], signature: &[u8]) -> Verdict {
    let (mut key, signature) = (Fields(key), Fields(signature));
    let curve = if matches!(algorithm, ECDSA | LEGACY_EDDSA) { key.counted(1) } else { None };
    let proof = match (algorithm, curve) {
        (RSA | RSA_FOR_SIGNING, _) => verify_rsa(key, hash, digest, signature),
        (DSA, _) => verify_dsa(key, digest, signature),
        (ECDSA, Some(P256)) => ecdsa!(p256, 32, key, digest, signature),
        (ECDSA, Some(P384)) => ecdsa!(p384, 48, key, digest, signature),
        (ECDSA, Some(P521)) => ecdsa!(p521, 66, key, digest, signature),
        (ECDSA, Some(SECP256K1)) => ecdsa!(k256, 32, key, digest, signature),
        (LEGACY_EDDSA, Some(LEGACY_ED25519)) => {
            let point = key.integer().and_then(|point| point.strip_prefix(&[0x40]));
            point.zip(pair(signature, 32)).and_then(|(point, pair)| verify_ed25519(point, digest, &pair))
        }
        (ED25519, _) => verify_ed25519(key.0, digest, signature.0),
        (ED448, _) => verify_ed448(key.0, digest, signature.0),
        _ => return Verdict::Unknown,
    };
    proof.map_or(Verdict::Fails, |()| Verdict::Holds)
}

fn verify_rsa(mut key: Fields, hash: Hash, digest: &[u8], mut signature: Fields) -> Option<()> {
    let (modulus, exponent) = (key.integer()?, key.integer().filter(|it| it.len() <= MOST_EXPONENT_BYTES)?);
    let [modulus, exponent] = [modulus, exponent].map(BoxedUint::from_be_slice_vartime);
    let key = rsa::PublicKey::new_with_size_limits(modulus, exponent, rsa::PublicKey::MIN_SIZE..=MOST_RSA_BITS).ok()?;
    let scheme = Pkcs1v15Sign { hash_len: Some(digest.len()), prefix: hash.digest_info() };
    scheme.verify(&key, digest, &padded(signature.integer()?, key.size())?).ok()
}

fn verify_dsa(mut key: Fields, digest: &[u8], mut signature: Fields) -> Option<()> {
    let (p, q, g, y) = (key.integer()?, key.integer()?, key.integer()?, key.integer()?);
    // The crate panics unless the product of two numbers below `q` fits the width of `p`.
    if q.is_empty() || q.len() * 2 > p.len() || p.len() * 8 > MOST_DSA_BITS {
        return None;
    }
    let wide = |number: &[u8], like: &[u8]| Some(BoxedUint::from_be_slice_vartime(&padded(number, like.len())?));
    // GnuPG also makes keys of other sizes than those of FIPS 186.
    let group = dsa::Components::from_components_unchecked(wide(p, p)?, wide(q, q)?, wide(g, p)?).ok()?;
    let key = dsa::VerifyingKey::from_components(group, wide(y, p)?).ok()?;
    let signature = dsa::Signature::from_components(wide(signature.integer()?, q)?, wide(signature.integer()?, q)?)?;
    key.verify_prehash(digest, &signature).ok()
}

fn verify_ed25519(key: &[u8], digest: &[u8], signature: &[u8]) -> Option<()> {
    let key = ed25519_dalek::VerifyingKey::try_from(key).ok()?;
    key.verify(digest, &ed25519_dalek::Signature::from_slice(signature).ok()?).ok()
}

fn verify_ed448(key: &[u8], digest: &[u8], signature: &[u8]) -> Option<()> {
    let key = ed448_goldilocks::VerifyingKey::from_bytes(key.try_into().ok()?).ok()?;
    key.verify_raw(&ed448_goldilocks::Signature::from_slice(signature).ok()?, digest).ok()
}

/// Two integers, side by side and each `width` bytes wide.
fn pair(mut fields: Fields, width: usize) -> Option<Vec<u8>> {
    Some([padded(fields.integer()?, width)?, padded(fields.integer()?, width)?].concat())
}

fn padded(number: &[u8], width: usize) -> Option<Vec<u8>> {
    Some([&vec![0; width.checked_sub(number.len())?], number].concat())
}
