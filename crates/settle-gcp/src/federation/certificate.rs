//! An X.509 certificate as the proof of identity.

use std::io;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Client;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value as Json;
use settle_net::{Tls, variable};

use crate::files::{of_gcloud, read, read_object};
use crate::web::{client, required, text, within};

pub(super) struct Certificate {
    /// It shows the certificate to the server.
    pub client: Client,
    /// The chain, from the own certificate up.
    pub proof: String,
}

impl Certificate {
    pub fn described_by(source: &Json) -> io::Result<Self> {
        let named = text(source, "certificate_config_location").map(str::to_owned);
        let named = named.or_else(|| variable("GOOGLE_API_CERTIFICATE_CONFIG")).map(PathBuf::from);
        let path = named.or_else(|| of_gcloud("certificate_config.json")).unwrap_or_default();
        let settings = read_object(&path)?;
        let file = |name| {
            let named = required(&settings["cert_configs"]["workload"], name);
            read(named.map_err(within(format!("in `{}`", path.display())))?)
        };
        let (own, key) = (file("cert_path")?, file("key_path")?);
        let issuers = text(source, "trust_chain_path").map(read).transpose()?.unwrap_or_default();
        let chain = CertificateDer::pem_slice_iter(&own).take(1).chain(CertificateDer::pem_slice_iter(&issuers));
        let chain: Result<Vec<_>, _> = chain.map(|der| der.map(|der| BASE64_STANDARD.encode(der))).collect();
        let mut chain = chain.map_err(|_| io::Error::other("the certificates are not PEM"))?;
        // The file of the chain may start with the own certificate.
        chain.dedup();
        let client = client(&Tls { identity: Some((own, key)), ..Tls::default() })?;
        Ok(Self { client, proof: Json::from(chain).to_string() })
    }
}
