//! The `checksum` in the address of a module's archive.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use settle_syntax::Diagnostic;
use sha2::Digest;
use url::Url;

use super::bucket;
use super::source::{Kind, Remote, decoded_path};
use crate::file_error;
use crate::hosts::Network;
use crate::http::{Request, shown};

struct Algorithm {
    name: &'static str,
    hex_digits: usize,
    digest: fn(&Path) -> io::Result<String>,
}

static ALGORITHMS: [Algorithm; 4] = [
    Algorithm { name: "md5", hex_digits: 32, digest: digest::<md5::Md5> },
    Algorithm { name: "sha1", hex_digits: 40, digest: digest::<sha1::Sha1> },
    Algorithm { name: "sha256", hex_digits: 64, digest: digest::<sha2::Sha256> },
    Algorithm { name: "sha512", hex_digits: 128, digest: digest::<sha2::Sha512> },
];

pub struct ArchiveChecksum {
    algorithm: &'static Algorithm,
    expected: String,
}

impl ArchiveChecksum {
    /// Reads `TYPE:DIGEST`, a digest alone, or `file:ADDRESS` for a list that has the archive.
    pub fn find(network: &Network, parameter: &str, archive: &Url) -> Result<Self, Diagnostic> {
        let checksum = match parameter.split_once(':') {
            Some(("file", list)) => return Self::from_list(network, list, archive),
            Some((name, digest)) => Self::new(Some(name), digest),
            None => Self::new(None, parameter),
        };
        checksum.ok_or_else(malformed)
    }

    pub fn check(&self, file: &Path, origin: &Url) -> Result<(), Diagnostic> {
        let actual = (self.algorithm.digest)(file).map_err(file_error("read", file))?;
        if actual.eq_ignore_ascii_case(&self.expected) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("`{}` does not have the checksum that its address gives", shown(origin)))
            .detail(format!("It has {}:{actual}.", self.algorithm.name))
            .help("if you trust the new archive, update `checksum`"))
    }

    /// Without a name, the length tells the algorithm.
    fn new(name: Option<&str>, digest: &str) -> Option<Self> {
        let algorithm = ALGORITHMS.iter().find(|algorithm| match name {
            Some(name) => algorithm.name.eq_ignore_ascii_case(name),
            None => algorithm.hex_digits == digest.len(),
        })?;
        digest.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| Self { algorithm, expected: digest.into() })
    }

    fn from_list(network: &Network, address: &str, archive: &Url) -> Result<Self, Diagnostic> {
        let (Remote { kind, url: list, .. }, _) = Remote::parse(address).map_err(|_| malformed())?;
        let (list_path, path) = (decoded_path(&list), decoded_path(archive));
        let content = match kind {
            Kind::Bucket(cloud) => bucket::read(&network.http, cloud, &list)?,
            Kind::Http => network.http.require(Request::to(&network.config.netrc.apply(&list)?))?.body,
            Kind::File => fs::read(&list_path).map_err(file_error("read", Path::new(&list_path)))?,
            _ => return Err(malformed()),
        };
        let (name, relative) = (path.rsplit('/').next().unwrap_or_default(), relative_to(&list_path, &path));
        let names = [name, &format!("*{name}"), &format!("?{name}"), &relative, &format!("./{relative}"), &path];
        let entry = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [algorithm, file, _, digest] => {
                let file = file.strip_prefix('(')?.strip_suffix(')')?;
                Self::new(Some(algorithm), digest).filter(|_| names.contains(&file))
            }
            [digest, file] => Self::new(None, digest).filter(|_| names.contains(&file)),
            [digest, ..] => Self::new(None, digest),
            [] => None,
        };
        String::from_utf8_lossy(&content).lines().find_map(entry).ok_or_else(|| {
            Diagnostic::error(format!("`{}` has no checksum for `{name}`", shown(&list)))
                .help("check the address after `checksum=file:`")
        })
    }
}

/// The way to `path` from the folder of the file `start`.
fn relative_to(start: &str, path: &str) -> String {
    let folder = start.rsplit_once('/').map_or("", |(folder, _)| folder).split('/');
    let shared = folder.clone().zip(path.split('/')).take_while(|(a, b)| a == b).count();
    Vec::from_iter(folder.skip(shared).map(|_| "..").chain(path.split('/').skip(shared))).join("/")
}

fn digest<D: Digest + Write>(file: &Path) -> io::Result<String> {
    let mut hasher = D::new();
    io::copy(&mut File::open(file)?, &mut hasher)?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn malformed() -> Diagnostic {
    Diagnostic::error("the `checksum` in the module's address cannot be read")
        .help("write `md5:`, `sha1:`, `sha256:` or `sha512:` and the digest in hexadecimal, or `file:` and a URL")
}
