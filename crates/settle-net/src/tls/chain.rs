//! Whether a server's certificate leads to a trusted one.

use std::fmt;

use jiff::Timestamp;
use x509_cert::Version;
use x509_cert::der::Decode;
use x509_cert::name::Name;

use super::certificate::Certificate;
use super::{names, policy};

/// The server chooses the intermediates, so the search among them needs an end.
const MOST_SIGNATURES: usize = 100;

pub(super) enum Refusal {
    UnknownIssuer(String),
    OtherName(String),
    Handshake,
    /// The subject of a certificate in the chain, and what is wrong with it.
    Flaw(String, String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnknownIssuer(issuer) => write!(f, "its issuer {issuer:?} is not among the trusted certificates"),
            Self::OtherName(name) => write!(f, "{name} is not among its alternative names"),
            Self::Handshake => write!(f, "the handshake is not signed with its key, or the key is too short"),
            Self::Flaw(subject, flaw) => write!(f, "{subject:?} {flaw}"),
        }
    }
}

fn shown(name: &[u8]) -> String {
    Name::from_der(name).unwrap_or_default().to_string()
}

fn require(certificate: &Certificate, is_met: bool, flaw: &str) -> Result<(), Refusal> {
    if is_met { Ok(()) } else { Err(Refusal::Flaw(shown(&certificate.subject), flaw.to_owned())) }
}

pub(super) fn verify(
    server: &Certificate,
    intermediates: &[Certificate],
    roots: &[Certificate],
    now: Timestamp,
) -> Result<(), Refusal> {
    check_alone(server, now)?;
    if roots.iter().any(|root| root.signed == server.signed) {
        return Ok(());
    }
    Search { intermediates, roots, now, signatures_left: MOST_SIGNATURES }.extend(&[], server)
}

struct Search<'a> {
    intermediates: &'a [Certificate],
    roots: &'a [Certificate],
    now: Timestamp,
    signatures_left: usize,
}

impl Search<'_> {
    /// Tries each issuer of `last`, since a CA may have several certificates of which only one is still good.
    fn extend(&mut self, below: &[&Certificate], last: &Certificate) -> Result<(), Refusal> {
        let chain = [below, &[last]].concat();
        let mut refusal = Refusal::UnknownIssuer(shown(&last.issuer));
        let roots = self.roots.iter().map(|root| (root, true));
        for (issuer, is_root) in roots.chain(self.intermediates.iter().map(|other| (other, false))) {
            if issuer.subject != last.issuer || chain.iter().any(|seen| seen.signed == issuer.signed) {
                continue;
            }
            let Some(left) = self.signatures_left.checked_sub(1) else { break };
            self.signatures_left = left;
            let outcome = require(last, last.is_signed_by(issuer), "has a wrong signature, or one that is too weak")
                .and_then(|()| check_alone(issuer, self.now))
                .and_then(|()| check_as_issuer(issuer, is_root, &chain))
                .and_then(|()| match is_root {
                    true => require(chain[0], policy::are_met(&chain), "lacks the policy that a CA requires"),
                    false => self.extend(&chain, issuer),
                });
            match outcome {
                Ok(()) => return Ok(()),
                Err(latest) => refusal = latest,
            }
        }
        Err(refusal)
    }
}

/// What holds for every certificate of a chain, the root too.
fn check_alone(certificate: &Certificate, now: Timestamp) -> Result<(), Refusal> {
    let [start, end] = certificate.validity;
    let is_current = (start.as_second()..=end.as_second()).contains(&now.as_second());
    require(certificate, is_current, &format!("is valid only from {start} to {end}"))?;
    require(certificate, certificate.is_for_servers, "is not meant for servers")?;
    require(
        certificate,
        !certificate.has_unknown_demand,
        "has a negative serial number, or an extension that is malformed, or critical and not supported",
    )
}

/// `chain` runs from the server's certificate to the one that `issuer` signed.
fn check_as_issuer(issuer: &Certificate, is_root: bool, chain: &[&Certificate]) -> Result<(), Refusal> {
    // Before version 3 a certificate had no way to say so.
    let is_authority = issuer.is_authority || is_root && issuer.version != Version::V3;
    require(issuer, is_authority && issuer.is_for_signing, "may not sign certificates")?;
    let between = chain.len() as u64 - 1;
    require(issuer, issuer.most_below.is_none_or(|most| between <= most), "allows fewer CAs below it")?;
    let mut names = chain.iter().flat_map(|certificate| &certificate.names);
    let is_within = issuer.name_limits.as_ref().is_none_or(|limits| names.all(|name| names::is_within(name, limits)));
    require(issuer, is_within, "may not vouch for these names")
}
