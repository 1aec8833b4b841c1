//! The certificates that are trusted outright.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, io};

use rustls::pki_types::CertificateDer;

use super::certificate::Certificate;
use super::pem;
use crate::variable;

/// Where the distributions of Linux keep theirs. The first that exists counts.
const BUNDLES: [&str; 6] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const FOLDERS: &str = "/etc/ssl/certs:/etc/pki/tls/certs";

pub(super) fn given(text: &[u8]) -> io::Result<Vec<Certificate>> {
    let roots = parse(pem::certificates(text));
    if roots.is_empty() { Err(io::Error::other("no certificate can be read from the CA's PEM")) } else { Ok(roots) }
}

/// Read on first use, which takes a while.
pub(super) fn of_the_system() -> &'static [Certificate] {
    static ROOTS: LazyLock<Vec<Certificate>> = LazyLock::new(|| match cfg!(target_os = "linux") {
        true => parse(files().iter().filter_map(|path| fs::read(path).ok()).flat_map(|text| pem::certificates(&text))),
        false => parse(rustls_native_certs::load_native_certs().certs.into_iter()),
    });
    &ROOTS
}

/// Each variable replaces only its own half, so a file of one company CA does not shut out the public ones.
fn files() -> BTreeSet<PathBuf> {
    let usual_bundle = || BUNDLES.iter().map(PathBuf::from).find(|path| path.exists());
    let bundle = variable("SSL_CERT_FILE").map(PathBuf::from).or_else(usual_bundle);
    let folders = variable("SSL_CERT_DIR").unwrap_or(FOLDERS.to_owned());
    let entries = env::split_paths(&folders).filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    // Most entries are links to the same few files.
    let in_folders = entries.filter_map(|entry| entry.path().canonicalize().ok()).filter(|path| path.is_file());
    in_folders.chain(bundle).collect()
}

fn parse(all: impl Iterator<Item = CertificateDer<'static>>) -> Vec<Certificate> {
    let mut seen = HashSet::new();
    all.filter(|der| seen.insert(der.to_vec())).filter_map(|der| Certificate::parse(&der).ok()).collect()
}
