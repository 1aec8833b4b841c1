//! Certificate policies, by section 6.1 of RFC 5280. Any policy will do, so they matter only if a CA requires one.

use std::collections::BTreeSet;

use x509_cert::der::asn1::AnyRef;
use x509_cert::der::{self, Decode, Tag, Tagged};
use x509_cert::ext::pkix::PolicyConstraints;

use super::certificate::Certificate;

/// The bytes of an identifier, which may be longer than a library's type for them allows.
type Policy = Vec<u8>;
/// 2.5.29.32.0
const ANY: &[u8] = &[0x55, 0x1d, 0x20, 0];

/// What one certificate says of policies. A count is of the certificates below it that the rule does not bind yet.
#[derive(Debug, Default)]
pub(super) struct Policies {
    held: BTreeSet<Policy>,
    /// From its issuer's name for a policy to its own.
    mappings: Vec<(Policy, Policy)>,
    until_required: Option<u32>,
    until_unmapped: Option<u32>,
    pub until_no_wildcard: Option<u32>,
}

impl Policies {
    pub fn read_held(&mut self, value: &[u8]) -> der::Result<()> {
        for entry in Vec::<Vec<AnyRef>>::from_der(value)? {
            let policy = entry.first().filter(|it| it.tag() == Tag::ObjectIdentifier && !it.value().is_empty());
            if !policy.is_some_and(|policy| self.held.insert(policy.value().to_vec())) {
                return Err(Tag::Sequence.value_error());
            }
        }
        Ok(())
    }

    pub fn read_mappings(&mut self, value: &[u8]) -> der::Result<()> {
        let pairs = Vec::<[AnyRef; 2]>::from_der(value)?;
        self.mappings = pairs.iter().map(|[from, to]| (from.value().to_vec(), to.value().to_vec())).collect();
        Ok(())
    }

    pub fn read_constraints(&mut self, value: &[u8]) -> der::Result<()> {
        let constraints = PolicyConstraints::from_der(value)?;
        (self.until_required, self.until_unmapped) =
            (constraints.require_explicit_policy, constraints.inhibit_policy_mapping);
        Ok(())
    }
}

/// `chain` runs from the server's certificate to the last one below the root.
pub(super) fn are_met(chain: &[&Certificate]) -> bool {
    let mut valid = BTreeSet::from([ANY.to_vec()]);
    let [mut until_required, mut until_unmapped, mut until_no_wildcard] = [u32::MAX; 3];
    for (position, certificate) in chain.iter().enumerate().rev() {
        let own = &certificate.policies;
        // A CA's certificate for its own new key is not a step of the chain.
        let is_step = position == 0 || certificate.issuer != certificate.subject;
        let named = own.held.iter().filter(|it| *it != ANY && (valid.contains(*it) || valid.contains(ANY)));
        let takes_all = own.held.contains(ANY) && (until_no_wildcard > 0 || !is_step);
        valid = named.chain(valid.iter().filter(|_| takes_all)).cloned().collect();
        if position == 0 {
            return !valid.is_empty() || until_required > 1 && own.until_required != Some(0);
        }
        if own.mappings.iter().any(|(from, to)| from == ANY || to == ANY) {
            return false;
        }
        let applies = |from: &Policy| until_unmapped > 0 && (valid.contains(from) || valid.contains(ANY));
        let renamed: Vec<Policy> =
            own.mappings.iter().filter(|(from, _)| applies(from)).map(|it| it.1.clone()).collect();
        own.mappings.iter().for_each(|(from, _)| _ = valid.remove(from));
        valid.extend(renamed);
        let next = |count: u32, limit: Option<u32>| count.saturating_sub(is_step.into()).min(limit.unwrap_or(u32::MAX));
        until_required = next(until_required, own.until_required);
        until_unmapped = next(until_unmapped, own.until_unmapped);
        until_no_wildcard = next(until_no_wildcard, own.until_no_wildcard);
    }
    true
}
