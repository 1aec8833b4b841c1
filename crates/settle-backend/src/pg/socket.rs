//! A connection up to and with its startup message.
//!
//! tokio-postgres can put further parameters only into `options`, which poolers refuse or hand on to a server that
//! does. So the message is written here, with each parameter by itself, as lib/pq writes it.

use std::io;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::BytesMut;
use futures::future::select_ok;
use postgres_protocol::message::frontend;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;

/// The head start that each of a host's addresses has over the next.
const HEAD_START: Duration = Duration::from_millis(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(120);
/// The connection holds the lock, and is idle for as long as a slow resource takes.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub(super) struct Encryption {
    pub config: Arc<ClientConfig>,
    pub name: ServerName<'static>,
    pub is_required: bool,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub(super) struct Socket {
    stream: Box<dyn Stream>,
    /// The first write of tokio-postgres is its own startup message, which is dropped.
    is_first_write: bool,
}

impl Socket {
    /// A `host` that starts with a slash is the folder of a Unix socket.
    pub async fn open(
        host: &str,
        port: u16,
        encryption: Option<&Encryption>,
        parameters: &[(String, String)],
    ) -> io::Result<Self> {
        let mut stream: Box<dyn Stream> = match encryption {
            _ if host.starts_with('/') => {
                Box::new(settle_sys::connect_locally(&Path::new(host).join(format!(".s.PGSQL.{port}"))).await?)
            }
            Some(encryption) => encrypt(dial(host, port).await?, encryption).await?,
            None => Box::new(dial(host, port).await?),
        };
        let mut message = BytesMut::new();
        frontend::startup_message(parameters.iter().map(|(key, value)| (&**key, &**value)), &mut message)?;
        stream.write_all(&message).await?;
        stream.flush().await?;
        Ok(Self { stream, is_first_write: true })
    }
}

async fn dial(host: &str, port: u16) -> io::Result<TcpStream> {
    let attempt = |(address, place)| {
        Box::pin(async move {
            sleep(HEAD_START * place).await;
            timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await?
        })
    };
    let attempts: Vec<_> = lookup_host((host, port)).await?.zip(0..).map(attempt).collect();
    if attempts.is_empty() {
        return Err(io::Error::other("the host has no address"));
    }
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
    Ok(stream)
}

async fn encrypt(mut stream: TcpStream, encryption: &Encryption) -> io::Result<Box<dyn Stream>> {
    let mut request = BytesMut::new();
    frontend::ssl_request(&mut request);
    stream.write_all(&request).await?;
    match stream.read_u8().await? {
        b'S' => {
            Ok(Box::new(TlsConnector::from(encryption.config.clone()).connect(encryption.name.clone(), stream).await?))
        }
        b'N' if !encryption.is_required => Ok(Box::new(stream)),
        _ => Err(io::Error::other("the server does not support TLS, and `sslmode` is not `disable`")),
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if std::mem::take(&mut self.is_first_write) {
            return Poll::Ready(Ok(bytes.len()));
        }
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
