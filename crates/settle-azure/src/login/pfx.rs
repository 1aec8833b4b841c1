//! The keys and certificates in a PKCS #12 file. Its MAC is not checked: Entra ID judges the pair.

use std::io;
use std::num::NonZeroU32;

use aes::{Aes128, Aes192, Aes256};
use cbc::cipher::{Block, BlockCipher, BlockDecryptMut, InnerIvInit, KeyInit};
use cms::content_info::ContentInfo;
use cms::encrypted_data::EncryptedData;
use der::asn1::{ObjectIdentifier, OctetString};
use der::oid::db::rfc5911;
use der::{Any, Choice, Decode, DecodeValue};
use des::TdesEde3;
use pkcs12::cert_type::CertBag;
use pkcs12::kdf::{Pkcs12KeyType, derive_key};
use pkcs12::pbe_params::{EncryptedPrivateKeyInfo, Pbes2Params, Pkcs12PbeParams};
use pkcs12::pfx::Pfx;
use pkcs12::safe_bag::SafeContents;
use rc2::Rc2;
use ring::pbkdf2;
use sha1::Sha1;
use spki::AlgorithmIdentifierOwned as Algorithm;

const PBES2: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.5.13");
const PBKDF2: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.5.12");
const HMAC_SHA1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.2.7");
const HMAC_SHA256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.2.9");
const HMAC_SHA512: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.2.11");

/// As DER. The keys are PKCS #8.
#[derive(Default)]
pub(super) struct Contents {
    pub keys: Vec<Vec<u8>>,
    pub certificates: Vec<Vec<u8>>,
}

enum Fault {
    Unreadable,
    Unsupported(ObjectIdentifier),
}

impl From<der::Error> for Fault {
    fn from(_: der::Error) -> Self {
        Self::Unreadable
    }
}

struct Password<'a> {
    text: &'a str,
    /// For the older ciphers: UTF-16, with a zero at the end.
    wide: &'a [u8],
}

pub(super) fn open(bytes: &[u8], text: &str) -> io::Result<Contents> {
    let safes = Pfx::from_der(bytes).and_then(|pfx| Vec::<ContentInfo>::from_der(&octets(&pfx.auth_safe.content)?));
    let safes = safes.map_err(|_| io::Error::other("it is not a PFX: `openssl pkcs12 -export` makes one from PEM"))?;
    let wide: Vec<u8> = text.encode_utf16().chain([0]).flat_map(u16::to_be_bytes).collect();
    let contents = match read(&safes, &Password { text, wide: &wide }) {
        // Windows takes no password for no bytes at all.
        Err(Fault::Unreadable) if text.is_empty() => read(&safes, &Password { text, wide: &[] }),
        outcome => outcome,
    };
    contents.map_err(|fault| match fault {
        Fault::Unreadable => io::Error::other("`client_certificate_password` does not open the PFX"),
        Fault::Unsupported(id) => io::Error::other(format!("the PFX needs the algorithm {id}: export it with AES")),
    })
}

fn read(safes: &[ContentInfo], password: &Password) -> Result<Contents, Fault> {
    let mut contents = Contents::default();
    for safe in safes {
        let bags = match safe.content_type {
            rfc5911::ID_DATA => octets(&safe.content)?,
            rfc5911::ID_ENCRYPTED_DATA => {
                let sealed = safe.content.decode_as::<EncryptedData>()?.enc_content_info;
                let bytes = sealed.encrypted_content.ok_or(Fault::Unreadable)?;
                decrypt(&sealed.content_enc_alg, bytes.as_bytes(), password)?
            }
            other => return Err(Fault::Unsupported(other)),
        };
        for bag in SafeContents::from_der(&bags)? {
            let tagged = Any::from_der(&bag.bag_value)?;
            match bag.bag_id {
                pkcs12::PKCS_12_CERT_BAG_OID => {
                    contents.certificates.push(CertBag::from_der(tagged.value())?.cert_value.into_bytes());
                }
                pkcs12::PKCS_12_KEY_BAG_OID => contents.keys.push(tagged.value().to_vec()),
                pkcs12::PKCS_12_PKCS8_KEY_BAG_OID => {
                    let sealed = EncryptedPrivateKeyInfo::from_der(tagged.value())?;
                    let key = decrypt(&sealed.encryption_algorithm, sealed.encrypted_data.as_bytes(), password)?;
                    // Now and then a wrong password leaves what looks like padding.
                    Any::from_der(&key)?;
                    contents.keys.push(key);
                }
                _ => {}
            }
        }
    }
    Ok(contents)
}

fn decrypt(algorithm: &Algorithm, sealed: &[u8], password: &Password) -> Result<Vec<u8>, Fault> {
    let derive = |purpose, length| {
        let Pkcs12PbeParams { salt, iterations } = parameters(algorithm)?;
        Ok::<_, Fault>(derive_key::<Sha1>(password.wide, salt.as_bytes(), purpose, iterations, length))
    };
    let (key, iv) = (|length| derive(Pkcs12KeyType::EncryptionKey, length), || derive(Pkcs12KeyType::Iv, 8));
    match algorithm.oid {
        PBES2 => decrypt_modern(&parameters(algorithm)?, sealed, password.text),
        pkcs12::PKCS_12_PBE_WITH_SHAAND3_KEY_TRIPLE_DES_CBC => unchain::<TdesEde3>(&key(24)?, &iv()?, sealed),
        pkcs12::PKCS_12_PBEWITH_SHAAND40_BIT_RC2_CBC => unchain::<Rc2>(&key(5)?, &iv()?, sealed),
        other => Err(Fault::Unsupported(other)),
    }
}

fn decrypt_modern(scheme: &Pbes2Params, sealed: &[u8], password: &str) -> Result<Vec<u8>, Fault> {
    if scheme.kdf.oid != PBKDF2 {
        return Err(Fault::Unsupported(scheme.kdf.oid));
    }
    // The key's length and the hash may each be left out.
    let fields: Vec<Any> = parameters(&scheme.kdf)?;
    let [salt, rounds, optional @ ..] = &fields[..] else { return Err(Fault::Unreadable) };
    let (salt, rounds) = (octets(salt)?, NonZeroU32::new(rounds.decode_as()?).ok_or(Fault::Unreadable)?);
    let hash = optional.iter().find_map(|field| field.decode_as::<Algorithm>().ok());
    let hash = match hash.map_or(HMAC_SHA1, |hash| hash.oid) {
        HMAC_SHA1 => pbkdf2::PBKDF2_HMAC_SHA1,
        HMAC_SHA256 => pbkdf2::PBKDF2_HMAC_SHA256,
        HMAC_SHA512 => pbkdf2::PBKDF2_HMAC_SHA512,
        other => return Err(Fault::Unsupported(other)),
    };
    // A shorter key is the start of a longer one.
    let mut key = [0; 32];
    pbkdf2::derive(hash, rounds, &salt, password.as_bytes(), &mut key);
    let iv = || parameters(&scheme.encryption).map(OctetString::into_bytes);
    match scheme.encryption.oid {
        rfc5911::ID_AES_128_CBC => unchain::<Aes128>(&key[..16], &iv()?, sealed),
        rfc5911::ID_AES_192_CBC => unchain::<Aes192>(&key[..24], &iv()?, sealed),
        rfc5911::ID_AES_256_CBC => unchain::<Aes256>(&key, &iv()?, sealed),
        other => Err(Fault::Unsupported(other)),
    }
}

/// Decrypts CBC, and takes the padding off.
fn unchain<C: BlockCipher + BlockDecryptMut + KeyInit>(key: &[u8], iv: &[u8], sealed: &[u8]) -> Result<Vec<u8>, Fault> {
    let mode = C::new_from_slice(key).and_then(|cipher| cbc::Decryptor::inner_iv_slice_init(cipher, iv));
    let (mut mode, mut bytes) = (mode.map_err(|_| Fault::Unreadable)?, sealed.to_vec());
    for block in bytes.chunks_exact_mut(C::block_size()) {
        mode.decrypt_block_mut(Block::<C>::from_mut_slice(block));
    }
    let length = bytes.last().and_then(|&padding| bytes.len().checked_sub(padding.into()));
    bytes.truncate(length.ok_or(Fault::Unreadable)?);
    Ok(bytes)
}

fn parameters<'a, T: Choice<'a> + DecodeValue<'a>>(algorithm: &'a Algorithm) -> Result<T, Fault> {
    Ok(algorithm.parameters.as_ref().ok_or(Fault::Unreadable)?.decode_as()?)
}

fn octets(field: &Any) -> der::Result<Vec<u8>> {
    field.decode_as().map(OctetString::into_bytes)
}
