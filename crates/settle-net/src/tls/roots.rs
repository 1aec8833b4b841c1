//! The certificates that are trusted outright.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, io};

use rustls::pki_types::CertificateDer;
use settle_sys::{CERTIFICATE_BUNDLES, CERTIFICATE_FOLDERS};

use super::certificate::Certificate;
use super::pem;
use crate::variable;

pub(super) fn given(text: &[u8]) -> io::Result<Vec<Certificate>> {
    let roots = parse(pem::certificates(text));
    if roots.is_empty() { Err(io::Error::other("no certificate can be read from the CA's PEM")) } else { Ok(roots) }
}

/// Read on first use, which takes a while.
pub(super) fn of_the_system() -> &'static [Certificate] {
    static ROOTS: LazyLock<Vec<Certificate>> = LazyLock::new(|| {
        parse(files().iter().filter_map(|path| fs::read(path).ok()).flat_map(|text| pem::certificates(&text)))
    });
    &ROOTS
}

/// Each variable replaces only its own half, so a file of one company CA does not shut out the public ones.
fn files() -> BTreeSet<PathBuf> {
    let usual_bundle = || CERTIFICATE_BUNDLES.iter().map(PathBuf::from).find(|path| path.exists());
    let bundle = variable("SSL_CERT_FILE").map(PathBuf::from).or_else(usual_bundle);
    let folders = match variable("SSL_CERT_DIR") {
        Some(folders) => Vec::from_iter(env::split_paths(&folders)),
        None => CERTIFICATE_FOLDERS.iter().map(PathBuf::from).collect(),
    };
    let entries = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    // Most entries are links to the same few files.
    let in_folders = entries.filter_map(|entry| entry.path().canonicalize().ok()).filter(|path| path.is_file());
    in_folders.chain(bundle).collect()
}

fn parse(all: impl Iterator<Item = CertificateDer<'static>>) -> Vec<Certificate> {
    let mut seen = HashSet::new();
    all.filter(|der| seen.insert(der.to_vec())).filter_map(|der| Certificate::parse(&der).ok()).collect()
}
