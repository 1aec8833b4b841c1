//! The digests by which a registry names its content.

use std::fmt;
use std::io::{self, Read, Write};

use sha2::{Sha256, Sha384, Sha512};

pub struct Digest {
    algorithm: &'static Algorithm,
    hex: String,
}

struct Algorithm {
    name: &'static str,
    hex_digits: usize,
    hash: fn(&mut dyn Read) -> io::Result<String>,
}

static ALGORITHMS: [Algorithm; 3] = [
    Algorithm { name: "sha256", hex_digits: 64, hash: hash::<Sha256> },
    Algorithm { name: "sha384", hex_digits: 96, hash: hash::<Sha384> },
    Algorithm { name: "sha512", hex_digits: 128, hash: hash::<Sha512> },
];

impl Digest {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, hex) = text.split_once(':')?;
        let algorithm = ALGORITHMS.iter().find(|it| it.name == name && it.hex_digits == hex.len())?;
        hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')).then(|| Self { algorithm, hex: hex.into() })
    }

    pub fn is_of(&self, mut content: impl Read) -> io::Result<bool> {
        Ok((self.algorithm.hash)(&mut content)? == self.hex)
    }

    /// The same as a lock file has it, which only a SHA-256 can be.
    pub fn as_zip_hash(&self) -> Option<String> {
        (self.algorithm.name == "sha256").then(|| format!("zh:{}", self.hex))
    }
}

fn hash<D: sha2::Digest + Write>(content: &mut dyn Read) -> io::Result<String> {
    let mut hasher = D::new();
    io::copy(content, &mut hasher)?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.algorithm.name, self.hex)
    }
}
