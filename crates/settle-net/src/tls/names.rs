//! The names in a certificate: whether one is the server's, and whether a CA may vouch for them.

use std::mem::discriminant;
use std::net::IpAddr;

use rustls::pki_types::ServerName;
use x509_cert::der::{self, AnyRef, Decode, Encode, Tagged};
use x509_cert::ext::pkix::NameConstraints;
use x509_cert::ext::pkix::constraints::name::GeneralSubtrees;
use x509_cert::ext::pkix::name::GeneralName::{self, DnsName, IpAddress, Rfc822Name, UniformResourceIdentifier};

/// Leaves out the kinds that say nothing about a server, so that an odd one among them does no harm.
pub(super) fn read(value: &[u8]) -> der::Result<Vec<GeneralName>> {
    const MAILBOX_HOST_URI_ADDRESS: [u8; 4] = [1, 2, 6, 7];
    let is_known = |name: &AnyRef| MAILBOX_HOST_URI_ADDRESS.contains(&name.tag().number().value());
    Vec::<AnyRef>::from_der(value)?.into_iter().filter(is_known).map(|it| Decode::from_der(&it.to_der()?)).collect()
}

/// Only alternative names count, never the subject's common name.
pub(super) fn include(names: &[GeneralName], server: &ServerName) -> bool {
    names.iter().any(|name| match (name, server) {
        (DnsName(pattern), ServerName::DnsName(host)) => stands_for(pattern.as_str(), host.as_ref()),
        (IpAddress(bytes), ServerName::IpAddress(wanted)) => {
            address(bytes.as_bytes()) == Some(IpAddr::from(*wanted).to_canonical())
        }
        _ => false,
    })
}

fn address(bytes: &[u8]) -> Option<IpAddr> {
    let parsed =
        <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
    Some(parsed.ok()?.to_canonical())
}

/// A wildcard stands for exactly one label, the first.
fn stands_for(pattern: &str, host: &str) -> bool {
    let host = host.strip_suffix('.').unwrap_or(host);
    match pattern.strip_prefix("*.") {
        Some(parent) => host.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(parent)),
        None => pattern.eq_ignore_ascii_case(host),
    }
}

fn bases(subtrees: &Option<GeneralSubtrees>) -> impl Iterator<Item = &GeneralName> {
    subtrees.iter().flatten().map(|subtree| &subtree.base)
}

fn is_known_kind(name: &GeneralName) -> bool {
    matches!(name, DnsName(_) | IpAddress(_) | Rfc822Name(_) | UniformResourceIdentifier(_))
}

pub(super) fn are_known_kinds(limits: &NameConstraints) -> bool {
    bases(&limits.permitted_subtrees).chain(bases(&limits.excluded_subtrees)).all(is_known_kind)
}

/// A name is bound only by the limits of its own kind.
pub(super) fn is_within(name: &GeneralName, limits: &NameConstraints) -> bool {
    let of_its_kind = |subtrees| {
        bases(subtrees).filter(|base| is_known_kind(base) && discriminant(*base) == discriminant(name)).collect()
    };
    let [permitted, excluded]: [Vec<_>; 2] = [&limits.permitted_subtrees, &limits.excluded_subtrees].map(of_its_kind);
    let is_excluded = |base: &&GeneralName| match (name, base) {
        (DnsName(pattern), DnsName(host)) if stands_for(pattern.as_str(), host.as_str()) => true,
        _ => is_below(name, base) != Some(false),
    };
    (permitted.is_empty() || permitted.iter().any(|base| is_below(name, base) == Some(true)))
        && !excluded.iter().any(is_excluded)
}

/// `None` if that cannot be told, which counts against the name.
fn is_below(name: &GeneralName, base: &GeneralName) -> Option<bool> {
    match (name, base) {
        (DnsName(name), DnsName(domain)) => is_in_domain(name.as_str(), domain.as_str()),
        (IpAddress(bytes), IpAddress(range)) => {
            let bytes = match address(bytes.as_bytes())? {
                IpAddr::V4(address) => address.octets().to_vec(),
                IpAddr::V6(address) => address.octets().to_vec(),
            };
            let (network, mask) = range.as_bytes().split_at(range.as_bytes().len() / 2);
            let mut parts = bytes.iter().zip(network).zip(mask);
            Some(network.len() == bytes.len() && parts.all(|((byte, network), mask)| byte & mask == network & mask))
        }
        (Rfc822Name(mailbox), Rfc822Name(base)) => match base.as_str().contains('@') {
            true => Some(mailbox.as_str().eq_ignore_ascii_case(base.as_str())),
            false => is_in_domain(mailbox.as_str().rsplit_once('@')?.1, base.as_str()),
        },
        (UniformResourceIdentifier(uri), UniformResourceIdentifier(domain)) => {
            let uri = url::Url::parse(uri.as_str()).ok()?;
            is_in_domain(uri.domain().filter(|host| host.parse::<IpAddr>().is_err())?, domain.as_str())
        }
        _ => None,
    }
}

/// With a leading dot, the domain itself is left out.
fn is_in_domain(name: &str, domain: &str) -> Option<bool> {
    if name.split('.').any(str::is_empty) {
        return None;
    }
    let name = name.to_ascii_lowercase();
    let rest = name.strip_suffix(&domain.to_ascii_lowercase());
    Some(
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.') || domain.is_empty() || domain.starts_with('.')),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_one_whole_label() {
        assert!(stands_for("*.A.test", "b.a.test."));
        for (pattern, host) in [("*.a.test", "a.test"), ("*.a.test", "c.b.a.test"), ("b*.test", "bb.test"), ("*", "a")]
        {
            assert!(!stands_for(pattern, host), "{pattern} for {host}");
        }
    }

    #[test]
    fn a_domain_ends_at_a_label() {
        for (name, domain) in [("a.test", "A.test"), ("b.a.test", "a.test"), ("b.a.test", ".a.test"), ("a.test", "")] {
            assert_eq!(is_in_domain(name, domain), Some(true), "{name} in {domain}");
        }
        assert_eq!(is_in_domain("ba.test", "a.test"), Some(false));
        assert_eq!(is_in_domain("a.test", ".a.test"), Some(false));
        assert_eq!(is_in_domain("a.test.", "a.test"), None);
    }
}
