//! The webhook's self-signed certificate. Replicas and shards share it through a Secret: the first to create that wins.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use settle_syntax::Diagnostic;
use sha2::{Digest, Sha256};

use super::definition::call;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";

pub struct Identity {
    /// As PEM.
    pub certificate: Vec<u8>,
    pub tls: Arc<ServerConfig>,
}

pub async fn obtain(client: &Client, namespace: &str, host: &str) -> Result<Identity, Diagnostic> {
    // Named after the host, so that no certificate ever has to be replaced under a running replica.
    let name = format!("settle-conversion-{:.8x}", Sha256::digest(host));
    let secrets = Api::<Secret>::namespaced(client.clone(), namespace);
    let purpose = |verb| format!("{verb} the Secret {namespace}/{name}");
    let secret = match call(&purpose("read"), secrets.get_opt(&name)).await? {
        Some(secret) => secret,
        None => match call(&purpose("create"), secrets.create(&PostParams::default(), &make(&name, host)?)).await {
            Err(failure) if failure.is_conflict() => call(&purpose("read"), secrets.get(&name)).await?,
            created => created?,
        },
    };
    identity(secret).map_err(|error| {
        Diagnostic::error(format!("the Secret {namespace}/{name} holds no usable certificate: {error}"))
            .help("delete it and start again, which makes a new one")
    })
}

/// rcgen's certificates last for centuries. Expiry would protect nothing: only the CRDs that name it trust this one.
fn make(name: &str, host: &str) -> Result<Secret, Diagnostic> {
    let made = rcgen::generate_simple_self_signed([host.to_owned()]).map_err(|error| {
        Diagnostic::error(format!("cannot make a certificate for `{host}`: {error}"))
            .help("correct -conversion-service or -conversion-url")
    })?;
    let data = [(CERTIFICATE, made.cert.pem()), (KEY, made.signing_key.serialize_pem())];
    let labels = BTreeMap::from([("app.kubernetes.io/part-of".to_owned(), "settle".to_owned())]);
    Ok(Secret {
        metadata: ObjectMeta { name: Some(name.to_owned()), labels: Some(labels), ..ObjectMeta::default() },
        type_: Some("kubernetes.io/tls".to_owned()),
        data: Some(data.into_iter().map(|(key, pem)| (key.to_owned(), ByteString(pem.into_bytes()))).collect()),
        ..Secret::default()
    })
}

fn identity(secret: Secret) -> Result<Identity, Box<dyn Error>> {
    let mut data = secret.data.unwrap_or_default();
    let [certificate, key] = [CERTIFICATE, KEY].map(|name| data.remove(name).unwrap_or_default().0);
    // As in settle-net: the alternative to ring takes minutes to build.
    #[allow(deprecated)]
    let tls = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![CertificateDer::from_pem_slice(&certificate)?], PrivateKeyDer::from_pem_slice(&key)?)?;
    Ok(Identity { certificate, tls: Arc::new(tls) })
}
