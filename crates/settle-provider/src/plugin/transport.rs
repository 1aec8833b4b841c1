//! The way to a plugin. Whoever can take it can use the provider's credentials.
//!
//! A socket is in a folder that only its user can enter. On a port, each side accepts only the certificate that the
//! other has made for this one process.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use settle_net::{Check, Tls};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio_rustls::TlsConnector;

use super::channel::{self, Channel};

const HOST: &str = "localhost";

pub struct Transport {
    socket_folder: Option<TempDir>,
    identity: Option<Identity>,
}

/// As PEM.
struct Identity {
    certificate: String,
    key: String,
}

pub enum Address {
    Socket(PathBuf),
    Port(String),
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

impl Transport {
    /// Without TLS where that is safe: making and checking certificates takes longer than a small provider's start.
    pub fn usual() -> io::Result<Self> {
        match settle_sys::private_socket_folder()? {
            None => Self::with_tls(),
            socket_folder => Ok(Self { socket_folder, identity: None }),
        }
    }

    pub fn with_tls() -> io::Result<Self> {
        let identity = Identity::new().map_err(io::Error::other)?;
        Ok(Self { socket_folder: settle_sys::private_socket_folder()?, identity: Some(identity) })
    }

    /// Whether other users may be able to connect. An older plugin puts its socket among the temporary files.
    pub fn leaves_open(&self, address: &Address) -> bool {
        let is_private = |socket: &PathBuf| {
            self.socket_folder.as_ref().is_some_and(|folder| socket.starts_with(folder))
                || socket.metadata().ok().is_none_or(|file| settle_sys::mode_of(&file) & 0o022 == 0)
        };
        self.identity.is_none() && !matches!(address, Address::Socket(socket) if is_private(socket))
    }

    pub fn offer(&self, command: &mut Command) {
        // Inherited when settle itself runs under a plugin. They would change the handshake or open the socket.
        for name in ["PLUGIN_CLIENT_CERT", "PLUGIN_MULTIPLEX_GRPC", "PLUGIN_UNIX_SOCKET_GROUP"] {
            command.env_remove(name);
        }
        // Any free port. On Windows a plugin from before mid-2019 does not start without a range.
        command.envs([("PLUGIN_MIN_PORT", "0"), ("PLUGIN_MAX_PORT", "0")]);
        command.envs(self.socket_folder.iter().map(|folder| ("PLUGIN_UNIX_SOCKET_DIR", folder.path())));
        command.envs(self.identity.iter().map(|identity| ("PLUGIN_CLIENT_CERT", &identity.certificate)));
    }

    pub async fn connect(&self, address: Address, certificate: &str) -> io::Result<Channel> {
        let tls = self.identity.as_ref().map(|identity| identity.connector(certificate)).transpose()?;
        channel::over(open(address, tls).await?).await
    }

    pub fn clean_up(&self) {
        let _ = self.socket_folder.as_ref().map(std::fs::remove_dir_all);
    }
}

async fn open(address: Address, tls: Option<TlsConnector>) -> io::Result<Box<dyn Stream>> {
    let mut stream: Box<dyn Stream> = match address {
        Address::Socket(path) => Box::new(settle_sys::connect_locally(&path).await?),
        Address::Port(address) => {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Box::new(stream)
        }
    };
    if let Some(tls) = tls {
        stream = Box::new(tls.connect(HOST.try_into().map_err(io::Error::other)?, stream).await?);
    }
    Ok(stream)
}

impl Identity {
    fn new() -> Result<Self, rcgen::Error> {
        let (key, mut parameters) = (KeyPair::generate()?, CertificateParams::new([HOST.to_owned()])?);
        // The plugin takes it for the one root that it trusts.
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self { certificate: parameters.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    fn connector(&self, theirs: &str) -> io::Result<TlsConnector> {
        let theirs = BASE64_STANDARD_NO_PAD.decode(theirs.trim_end_matches('=')).ok().filter(|der| !der.is_empty());
        let theirs = theirs.ok_or_else(|| io::Error::other("it has no certificate, so any user could call it"))?;
        let root =
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(theirs));
        let identity = (self.certificate.clone().into(), self.key.clone().into());
        let mut config = Tls { check: Check::Issuer, roots: Some(root.into()), identity: Some(identity) }.config()?;
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Arc::new(config).into())
    }
}
