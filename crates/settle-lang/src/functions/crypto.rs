//! Hashes, identifiers and decryption.

use md5::Md5;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::{BigUint, Pkcs1v15Encrypt, RsaPrivateKey};
use settle_value::{Type, Value};
use sha1::Sha1;
use sha2::digest::DynDigest;
use sha2::{Sha256, Sha512};
use uuid::Uuid;

use super::CallError;
use super::encoding::{from_base64, to_base64};
use super::files::read_in_pieces;
use super::signature::{Arguments, Function, NUMBER, Outcome, STRING, blame};

const DEFAULT_BCRYPT_COST: u32 = 10;
const MOST_BCRYPT_BYTES: usize = 72;

pub(super) fn functions() -> Vec<Function> {
    let hashes = [
        hash::<Md5>("md5", "filemd5", hex),
        hash::<Sha1>("sha1", "filesha1", hex),
        hash::<Sha256>("sha256", "filesha256", hex),
        hash::<Sha512>("sha512", "filesha512", hex),
        hash::<Sha256>("base64sha256", "filebase64sha256", to_base64),
        hash::<Sha512>("base64sha512", "filebase64sha512", to_base64),
    ];
    let others = [
        Function::new("bcrypt", [STRING], Type::String, bcrypt).variadic(NUMBER).impure(),
        Function::new("rsadecrypt", [STRING, STRING], Type::String, rsa_decrypt),
        // All 128 bits are random, with no version among them.
        Function::new("uuid", [], Type::String, |_| Ok(Value::string(Uuid::from_bytes(random()?).to_string())))
            .impure(),
        Function::new("uuidv5", [STRING, STRING], Type::String, named_uuid),
    ];
    hashes.into_iter().flatten().chain(others).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// The function that hashes a string, and the one that hashes a file.
fn hash<D: DynDigest + Default>(
    of_text: &'static str,
    of_file: &'static str,
    show: fn(&[u8]) -> String,
) -> [Function; 2] {
    [
        Function::on_text(of_text, move |text| {
            let mut digest = D::default();
            digest.update(text.as_bytes());
            Ok(show(&digest.finalize_reset()))
        }),
        Function::new(of_file, [STRING], Type::String, move |args| {
            let mut digest = D::default();
            read_in_pieces(args, |piece| digest.update(piece))?;
            Ok(Value::string(show(&digest.finalize_reset())))
        }),
    ]
}

fn random() -> Outcome<[u8; 16]> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(CallError::new)?;
    Ok(bytes)
}

fn bcrypt(args: &Arguments<'_>) -> Outcome {
    if args.len() > 2 {
        return Err(CallError::at(2, format!("expected 1 or 2 arguments, found {}", args.len())));
    }
    if args.text(0).len() > MOST_BCRYPT_BYTES {
        return Err(CallError::at(0, format!("bcrypt takes at most {MOST_BCRYPT_BYTES} bytes")));
    }
    let cost = match args.integer(1)? {
        ..4 => DEFAULT_BCRYPT_COST,
        cost @ ..32 => cost as u32,
        _ => return Err(CallError::at(1, "the cost may be at most 31")),
    };
    let hash = bcrypt::hash_with_salt(args.text(0), cost, random()?).map_err(CallError::new)?;
    Ok(Value::string(hash.format_for_version(bcrypt::Version::TwoA)))
}

fn named_uuid(args: &Arguments<'_>) -> Outcome {
    let namespace = match args.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other.parse().map_err(|_| CallError::at(0, "the namespace is dns, url, oid, x500 or a UUID"))?,
    };
    Ok(Value::string(Uuid::new_v5(&namespace, args.text(1).as_bytes()).to_string()))
}

fn rsa_decrypt(args: &Arguments<'_>) -> Outcome {
    let ciphertext = from_base64(args.text(0)).map_err(blame(0))?;
    let key = private_key(args.text(1));
    let key = key.ok_or_else(|| CallError::at(1, "expected an RSA private key in PEM form, without a passphrase"))?;
    let plain =
        key.decrypt(Pkcs1v15Encrypt, &ciphertext).map_err(|_| CallError::new("the key does not decrypt this"))?;
    Ok(Value::string(String::from_utf8_lossy(&plain)))
}

/// Takes any line width and surrounding text, which the strict PEM readers refuse.
fn private_key(pem: &str) -> Option<RsaPrivateKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let bytes = from_base64(&rest.split_once("-----END ")?.0.replace([' ', '\t'], "")).ok()?;
    match label {
        "RSA PRIVATE KEY" => RsaPrivateKey::from_pkcs1_der(&bytes).ok(),
        "PRIVATE KEY" => RsaPrivateKey::from_pkcs8_der(&bytes).ok(),
        "OPENSSH PRIVATE KEY" => {
            let key = ssh_key::PrivateKey::from_bytes(&bytes).ok()?;
            let pair = key.key_data().rsa()?;
            let [n, e, d, p, q] = [&pair.public.n, &pair.public.e, &pair.private.d, &pair.private.p, &pair.private.q]
                .map(|integer| BigUint::from_bytes_be(integer.as_bytes()));
            RsaPrivateKey::from_components(n, e, d, vec![p, q]).ok()
        }
        _ => None,
    }
}
