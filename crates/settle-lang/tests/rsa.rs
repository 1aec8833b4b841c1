//! `rsadecrypt` with each form of key. The key comes from a seed, so that none is kept in the repository.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;
use rsa::pkcs1::EncodeRsaPrivateKey;
use rsa::pkcs8::EncodePrivateKey;
use rsa::traits::{PrivateKeyParts, PublicKeyParts};
use rsa::{BigUint, Pkcs1v15Encrypt, RsaPrivateKey};
use settle_lang::{Environment, Variables, evaluate};
use settle_syntax::{SourceFile, parse_expression};
use settle_value::Value;
use ssh_key::{Mpint, private, public};

fn decrypt(ciphertext: &str, label: &str, key: &[u8]) -> Option<Value> {
    let pem = format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", STANDARD.encode(key));
    let values = [("ciphertext".into(), Value::string(ciphertext)), ("key".into(), Value::string(pem))].into();
    let environment = Some(Environment { folder: ".".into(), is_applying: true, ..Environment::default() });
    let call = parse_expression(&SourceFile::new("case", "rsadecrypt(ciphertext, key)")).expect("a call");
    evaluate(&call, &Variables { values, environment }).ok()
}

fn openssh_form(key: &RsaPrivateKey) -> Vec<u8> {
    let integer = |number: &BigUint| Mpint::from_positive_bytes(&number.to_bytes_be()).expect("an integer");
    let pair = private::RsaKeypair {
        public: public::RsaPublicKey { e: integer(key.e()), n: integer(key.n()) },
        private: private::RsaPrivateKey {
            d: integer(key.d()),
            iqmp: integer(&key.crt_coefficient().expect("two primes")),
            p: integer(&key.primes()[0]),
            q: integer(&key.primes()[1]),
        },
    };
    ssh_key::PrivateKey::from(pair).to_bytes().expect("a key").to_vec()
}

#[test]
fn every_form_of_key_decrypts() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let key = RsaPrivateKey::new(&mut random, 512).unwrap();
    let ciphertext = key.to_public_key().encrypt(&mut random, Pkcs1v15Encrypt, "pass é".as_bytes()).unwrap();
    let ciphertext = STANDARD.encode(ciphertext);
    let forms = [
        ("RSA PRIVATE KEY", key.to_pkcs1_der().unwrap().as_bytes().to_vec()),
        ("PRIVATE KEY", key.to_pkcs8_der().unwrap().as_bytes().to_vec()),
        ("OPENSSH PRIVATE KEY", openssh_form(&key)),
    ];
    for (label, bytes) in forms {
        assert_eq!(decrypt(&ciphertext, label, &bytes), Some(Value::string("pass é")), "{label}");
        assert_eq!(decrypt(&STANDARD.encode([7; 64]), label, &bytes), None, "{label} with another text");
        assert_eq!(decrypt(&ciphertext, label, &bytes[1..]), None, "a damaged {label}");
    }
}
