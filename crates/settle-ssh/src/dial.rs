//! One attempt to reach the target and log in, through the proxy and the bastion.

use std::sync::Arc;
use std::time::Duration;

use russh::client::{self, ChannelOpenHandle, Config, Handle, Msg};
use russh::keys::PublicKeyOrCertificate;
use russh::{Channel, Preferred, cipher, kex, mac};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::login::log_in;
use crate::{Address, Agent, Error, Host, Proxy, Route, TrustedKeys};

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// A host that is booting may accept a connection and never speak.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(60);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(2);
/// Two minutes of silence end a connection.
const MOST_UNANSWERED_KEEPALIVES: usize = 60;

pub(crate) type Session = Handle<Guard>;

/// Dropping it disconnects.
pub(crate) struct Link {
    pub target: Session,
    _bastion: Option<Session>,
}

/// Answers what the host asks of this side. All that is not named here is refused.
pub(crate) struct Guard {
    host: String,
    trusted: Option<TrustedKeys>,
    forwarded: Option<Agent>,
}

impl client::Handler for Guard {
    type Error = Error;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Error> {
        self.trusted.iter().try_for_each(|trusted| trusted.check(shown, &self.host))?;
        Ok(true)
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut client::Session,
    ) -> Result<(), Error> {
        if let Some(agent) = self.forwarded.clone() {
            reply.accept().await;
            tokio::spawn(agent.serve(channel));
        }
        Ok(())
    }
}

pub(crate) async fn dial(route: &Route) -> Result<Link, Error> {
    let Route { target, bastion, proxy, agent, .. } = route;
    let (proxy, agent) = (proxy.as_ref(), agent.as_ref());
    let Some(bastion) = bastion else {
        let target = enter(target, agent, agent, async || connect(&target.address, proxy).await).await?;
        return Ok(Link { target, _bastion: None });
    };
    let bastion = enter(bastion, agent, None, async || connect(&bastion.address, proxy).await).await;
    let bastion = bastion.map_err(|error| Error::AtBastion(Box::new(error)))?;
    let through_bastion = async || {
        let Address { name, port } = &target.address;
        let channel = bastion.channel_open_direct_tcpip(name, u32::from(*port), "0.0.0.0", 0).await;
        let unreachable = |error| Error::Unreachable(format!("the bastion gave no connection to the host: {error}"));
        Ok(channel.map_err(unreachable)?.into_stream())
    };
    let target = enter(target, agent, agent, through_bastion).await?;
    Ok(Link { target, _bastion: Some(bastion) })
}

async fn connect(address: &Address, proxy: Option<&Proxy>) -> Result<TcpStream, Error> {
    let connecting = async {
        let first = proxy.map_or(address, |proxy| &proxy.address);
        let mut stream = TcpStream::connect((&*first.name, first.port)).await?;
        stream.set_nodelay(true)?;
        if let Some(proxy) = proxy {
            proxy.tunnel(&mut stream, address).await?;
        }
        Ok(stream)
    };
    let result: std::io::Result<_> = timeout(CONNECT_LIMIT, connecting).await.unwrap_or_else(|late| Err(late.into()));
    let peer = if proxy.is_some() { "the proxy" } else { "the host" };
    result.map_err(|error| Error::Unreachable(format!("{peer} gave no connection: {error}")))
}

async fn enter<S: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
    host: &Host,
    signer: Option<&Agent>,
    forwarded: Option<&Agent>,
    open: impl AsyncFn() -> Result<S, Error>,
) -> Result<Session, Error> {
    let handshake = async |asks_for_certificate| {
        let (name, trusted) = (host.address.name.clone(), host.trusted.clone());
        let config = Arc::new(config(trusted.as_ref(), asks_for_certificate));
        let guard = Guard { host: name, trusted, forwarded: forwarded.cloned() };
        let greeting = timeout(HANDSHAKE_LIMIT, async { client::connect_stream(config, open().await?, guard).await });
        greeting.await.unwrap_or_else(|_| Err(Error::Unreachable("the host does not answer".to_owned())))
    };
    // A trusted key does not say whether it is an authority's, and a host shows only one key on each connection.
    let mut session = match handshake(host.trusted.is_some()).await {
        Err(error @ Error::Untrusted { is_certificate: true, .. }) => handshake(false).await.map_err(|_| error)?,
        other => other?,
    };
    log_in(&mut session, host, signer).await?;
    Ok(session)
}

fn config(trusted: Option<&TrustedKeys>, asks_for_certificate: bool) -> Config {
    let usual = Preferred::DEFAULT;
    let mut key = usual.key.to_vec();
    key.sort_by_key(|algorithm| !trusted.is_some_and(|trusted| trusted.has_type(algorithm)));
    // Last come those that tofu also offers, for hosts in FIPS mode and for old ones.
    let more_kex = [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521, kex::DH_G14_SHA1];
    let preferred = Preferred {
        host_key_certificates: if asks_for_certificate { key.clone() } else { Vec::new() }.into(),
        key: key.into(),
        kex: [&*usual.kex, &more_kex].concat().into(),
        cipher: [&*usual.cipher, &[cipher::AES_128_GCM]].concat().into(),
        mac: [&*usual.mac, &[mac::HMAC_SHA1]].concat().into(),
        ..usual
    };
    let mut config = Config::default();
    config.preferred = preferred;
    config.keepalive_interval = Some(KEEPALIVE_INTERVAL);
    config.keepalive_max = MOST_UNANSWERED_KEEPALIVES;
    config
}
