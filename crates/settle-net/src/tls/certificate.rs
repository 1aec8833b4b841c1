//! A certificate of any version, with what decides whether it is trusted.
//!
//! It is read field by field: `x509_cert::Certificate` refuses long serial numbers, dates before 1970 and the like.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use x509_cert::Version;
use x509_cert::der::asn1::{AnyRef, BitString, OctetStringRef};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5280 as oid;
use x509_cert::der::{self, Decode, Reader, Tag, TagMode, TagNumber, Tagged};
use x509_cert::ext::pkix::NameConstraints;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

use super::policy::Policies;
use super::{names, signature};

const ANY_PURPOSE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.37.0");
/// Among the bits of the key's usage.
const SIGNS_CERTIFICATES: usize = 5;

#[derive(Debug)]
pub(super) struct Certificate {
    /// All that the issuer signed. It is DER, as are `issuer` and `subject`.
    pub signed: Vec<u8>,
    algorithm: AlgorithmIdentifierOwned,
    signature: BitString,
    pub version: Version,
    pub issuer: Vec<u8>,
    pub subject: Vec<u8>,
    pub validity: [Timestamp; 2],
    pub key: SubjectPublicKeyInfoOwned,
    pub names: Vec<GeneralName>,
    pub is_authority: bool,
    /// How many CAs may stand between it and a server.
    pub most_below: Option<u64>,
    pub name_limits: Option<NameConstraints>,
    pub is_for_servers: bool,
    pub is_for_signing: bool,
    pub policies: Policies,
    /// Whether it is malformed, or makes a demand that is not checked here and must not be ignored.
    pub has_unknown_demand: bool,
}

impl Certificate {
    pub fn parse(bytes: &[u8]) -> der::Result<Self> {
        let (signed, algorithm, signature) =
            AnyRef::from_der(bytes)?.sequence(|parts| Ok((parts.tlv_bytes()?, parts.decode()?, parts.decode()?)))?;
        AnyRef::from_der(signed)?.sequence(|fields| {
            let version = fields.context_specific(TagNumber::N0, TagMode::Explicit)?.unwrap_or_default();
            let is_negative = fields.decode::<AnyRef>()?.value().first().is_some_and(|byte| *byte >= 0x80);
            if fields.decode::<AlgorithmIdentifierOwned>()? != algorithm {
                return Err(Tag::Sequence.value_error());
            }
            let mut certificate = Self {
                signed: signed.to_vec(),
                algorithm,
                signature,
                version,
                issuer: fields.tlv_bytes()?.to_vec(),
                validity: fields.sequence(|ends| Ok([time(ends.decode()?)?, time(ends.decode()?)?]))?,
                subject: fields.tlv_bytes()?.to_vec(),
                key: fields.decode()?,
                names: Vec::new(),
                is_authority: false,
                most_below: None,
                name_limits: None,
                is_for_servers: true,
                is_for_signing: true,
                policies: Policies::default(),
                has_unknown_demand: is_negative,
            };
            let extensions: Option<Vec<AnyRef>> = fields.context_specific(TagNumber::N3, TagMode::Explicit)?;
            let mut seen = BTreeSet::new();
            for extension in extensions.into_iter().flatten() {
                let (id, is_critical, value): (AnyRef, Option<bool>, OctetStringRef) =
                    extension.sequence(|parts| Ok((parts.decode()?, parts.decode()?, parts.decode()?)))?;
                // The library's type refuses very short and very long identifiers, none of which is known here.
                let outcome = id.decode_as().map_or(Ok(false), |id| certificate.take(id, value.as_bytes()));
                let is_fine = outcome.is_ok_and(|is_understood| is_understood || is_critical != Some(true));
                certificate.has_unknown_demand |= !is_fine || !seen.insert(id.value()) || version != Version::V3;
            }
            Ok(certificate)
        })
    }

    /// Returns whether the extension is wholly understood.
    fn take(&mut self, extension: ObjectIdentifier, value: &[u8]) -> der::Result<bool> {
        match extension {
            oid::ID_CE_SUBJECT_ALT_NAME => self.names = names::read(value)?,
            oid::ID_CE_BASIC_CONSTRAINTS => {
                let (is_authority, most_below) = AnyRef::from_der(value)?
                    .sequence(|parts| Ok((parts.decode::<Option<bool>>()?, parts.decode()?)))?;
                (self.is_authority, self.most_below) = (is_authority == Some(true), most_below);
            }
            oid::ID_CE_NAME_CONSTRAINTS => {
                return Ok(names::are_known_kinds(self.name_limits.insert(Decode::from_der(value)?)));
            }
            oid::ID_CE_KEY_USAGE => {
                let usage: Vec<bool> = BitString::from_der(value)?.bits().collect();
                self.is_for_signing = usage.get(SIGNS_CERTIFICATES) == Some(&true) || !usage.contains(&true);
            }
            oid::ID_CE_EXT_KEY_USAGE => {
                let purposes = Vec::<AnyRef>::from_der(value)?;
                let has = |wanted: ObjectIdentifier| purposes.contains(&AnyRef::from(&wanted));
                self.is_for_servers = purposes.is_empty() || has(oid::ID_KP_SERVER_AUTH) || has(ANY_PURPOSE);
            }
            oid::ID_CE_CERTIFICATE_POLICIES => self.policies.read_held(value)?,
            oid::ID_CE_POLICY_MAPPINGS => self.policies.read_mappings(value)?,
            oid::ID_CE_POLICY_CONSTRAINTS => self.policies.read_constraints(value)?,
            oid::ID_CE_INHIBIT_ANY_POLICY => self.policies.until_no_wildcard = Some(Decode::from_der(value)?),
            oid::ID_CE_CRL_DISTRIBUTION_POINTS => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn is_signed_by(&self, issuer: &Self) -> bool {
        let algorithms = signature::in_certificates(&self.algorithm);
        self.signature
            .as_bytes()
            .is_some_and(|bytes| signature::is_valid(&algorithms, &issuer.key, &self.signed, bytes))
    }
}

fn time(value: AnyRef) -> der::Result<Timestamp> {
    let text = str::from_utf8(value.value())?;
    let century = match value.tag() {
        Tag::UtcTime if text < "50" => "20",
        Tag::UtcTime => "19",
        _ => "",
    };
    let time =
        DateTime::strptime("%Y%m%d%H%M%SZ", format!("{century}{text}")).map_err(|_| value.tag().value_error())?;
    // The last day of 9999 stands for "never", and is out of range.
    Ok(Offset::UTC.to_timestamp(time).unwrap_or(Timestamp::MAX))
}
