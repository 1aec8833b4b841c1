//! A certificate of any version, with the extensions that decide whether it is trusted.

use std::collections::BTreeSet;

use x509_cert::TbsCertificate;
use x509_cert::der::asn1::{AnyRef, BitString};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5280 as oid;
use x509_cert::der::{self, Decode, Reader, SliceReader, Tag};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, PolicyConstraints};
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use super::{names, signature};

const ANY_PURPOSE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.37.0");
/// Among the bits of the key's usage.
const SIGNS_CERTIFICATES: usize = 5;

#[derive(Debug)]
pub(super) struct Certificate {
    pub fields: TbsCertificate,
    /// `fields` as the issuer wrote and signed them.
    pub signed: Vec<u8>,
    signature: BitString,
    pub names: Vec<GeneralName>,
    pub authority: Option<BasicConstraints>,
    pub name_limits: Option<NameConstraints>,
    pub is_for_servers: bool,
    pub is_for_signing: bool,
    /// Whether it makes a demand that is not checked here, and must not be ignored.
    pub has_unknown_demand: bool,
}

impl Certificate {
    pub fn parse(bytes: &[u8]) -> der::Result<Self> {
        let x509_cert::Certificate { tbs_certificate: fields, signature_algorithm, signature } =
            Decode::from_der(bytes)?;
        let extensions = fields.extensions.clone().unwrap_or_default();
        let distinct: BTreeSet<_> = extensions.iter().map(|extension| extension.extn_id).collect();
        if signature_algorithm != fields.signature || distinct.len() < extensions.len() {
            return Err(Tag::Sequence.value_error());
        }
        let mut certificate = Self {
            fields,
            signed: SliceReader::new(AnyRef::from_der(bytes)?.value())?.tlv_bytes()?.to_vec(),
            signature,
            names: Vec::new(),
            authority: None,
            name_limits: None,
            is_for_servers: true,
            is_for_signing: true,
            has_unknown_demand: false,
        };
        for extension in extensions {
            let is_understood = certificate.take(extension.extn_id, extension.extn_value.as_bytes())?;
            certificate.has_unknown_demand |= extension.critical && !is_understood;
        }
        Ok(certificate)
    }

    /// Returns whether the extension is wholly understood.
    fn take(&mut self, extension: ObjectIdentifier, value: &[u8]) -> der::Result<bool> {
        match extension {
            oid::ID_CE_SUBJECT_ALT_NAME => self.names = Decode::from_der(value)?,
            oid::ID_CE_BASIC_CONSTRAINTS => self.authority = Some(Decode::from_der(value)?),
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
            // Policies decide nothing unless one is required.
            oid::ID_CE_POLICY_CONSTRAINTS => {
                self.has_unknown_demand |= PolicyConstraints::from_der(value)?.require_explicit_policy.is_some();
            }
            oid::ID_CE_CERTIFICATE_POLICIES | oid::ID_CE_POLICY_MAPPINGS | oid::ID_CE_INHIBIT_ANY_POLICY => {}
            oid::ID_CE_CRL_DISTRIBUTION_POINTS => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn key(&self) -> &SubjectPublicKeyInfoOwned {
        &self.fields.subject_public_key_info
    }

    pub fn is_signed_by(&self, issuer: &Self) -> bool {
        let algorithms = signature::in_certificates(&self.fields.signature);
        self.signature
            .as_bytes()
            .is_some_and(|bytes| signature::is_valid(&algorithms, issuer.key(), &self.signed, bytes))
    }
}
