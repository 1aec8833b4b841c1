//! Tunnels through an HTTP or a SOCKS5 proxy. Neither reads past the proxy's answer, since the host speaks first.

use std::io;
use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::Address;

const LONGEST_HTTP_ANSWER: usize = 64 * 1024;

const SOCKS_VERSION: u8 = 5;
const SOCKS_CONNECT: u8 = 1;
const NO_LOGIN: u8 = 0;
const PASSWORD_LOGIN: u8 = 2;
const PASSWORD_LOGIN_VERSION: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

pub struct Proxy {
    pub protocol: ProxyProtocol,
    pub address: Address,
    /// A user and a password.
    pub login: Option<(String, String)>,
}

#[derive(Clone, Copy)]
pub enum ProxyProtocol {
    Http,
    Socks5,
}

impl Proxy {
    /// Asks the proxy at the other end of `stream` to join it to `target`.
    pub(crate) async fn tunnel(&self, stream: &mut TcpStream, target: &Address) -> io::Result<()> {
        match self.protocol {
            ProxyProtocol::Http => self.http(stream, target).await,
            ProxyProtocol::Socks5 => {
                self.socks_login(stream).await?;
                socks_connect(stream, target).await
            }
        }
    }

    async fn http(&self, stream: &mut TcpStream, target: &Address) -> io::Result<()> {
        if target.name.contains(|it: char| it.is_whitespace() || it.is_control()) {
            return Err(io::Error::other("the host's name has a space or a line break"));
        }
        let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
        if let Some((user, password)) = &self.login {
            request += &format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(format!("{user}:{password}")));
        }
        stream.write_all(format!("{request}\r\n").as_bytes()).await?;
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
            if head.len() == LONGEST_HTTP_ANSWER {
                return Err(io::Error::other("its answer is not HTTP"));
            }
            head.push(stream.read_u8().await?);
        }
        match String::from_utf8_lossy(&head).split_whitespace().nth(1).and_then(|code| code.parse::<u16>().ok()) {
            Some(200..300) => Ok(()),
            Some(code) => Err(io::Error::other(format!("it answered with status {code}"))),
            None => Err(io::Error::other("its answer is not HTTP")),
        }
    }

    async fn socks_login(&self, stream: &mut TcpStream) -> io::Result<()> {
        let methods: &[u8] = if self.login.is_some() { &[NO_LOGIN, PASSWORD_LOGIN] } else { &[NO_LOGIN] };
        stream.write_all(&[vec![SOCKS_VERSION], counted(methods)?].concat()).await?;
        match (read(stream).await?, &self.login) {
            ([SOCKS_VERSION, NO_LOGIN], _) => Ok(()),
            ([SOCKS_VERSION, PASSWORD_LOGIN], Some((user, password))) => {
                let parts = [vec![PASSWORD_LOGIN_VERSION], counted(user.as_bytes())?, counted(password.as_bytes())?];
                stream.write_all(&parts.concat()).await?;
                match read(stream).await? {
                    [_, 0] => Ok(()),
                    _ => Err(io::Error::other("it refused the user and the password")),
                }
            }
            ([SOCKS_VERSION, _], _) => Err(io::Error::other("it asks for another kind of login")),
            _ => Err(io::Error::other("its answer is not SOCKS5")),
        }
    }
}

async fn socks_connect(stream: &mut TcpStream, target: &Address) -> io::Result<()> {
    let (kind, name) = match target.name.parse() {
        Ok(IpAddr::V4(address)) => (IPV4, address.octets().to_vec()),
        Ok(IpAddr::V6(address)) => (IPV6, address.octets().to_vec()),
        Err(_) => (NAME, counted(target.name.as_bytes())?),
    };
    stream.write_all(&[&[SOCKS_VERSION, SOCKS_CONNECT, 0, kind], &*name, &target.port.to_be_bytes()].concat()).await?;
    let bound_name_length = match read(stream).await? {
        [_, 0, _, IPV4] => 4,
        [_, 0, _, IPV6] => 16,
        [_, 0, _, NAME] => usize::from(stream.read_u8().await?),
        [_, code, _, _] => return Err(io::Error::other(format!("it answered with code {code}"))),
    };
    stream.read_exact(&mut vec![0; bound_name_length + size_of::<u16>()]).await.map(drop)
}

/// The bytes behind their number.
fn counted(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let length = u8::try_from(bytes.len()).map_err(|_| io::Error::other("SOCKS5 takes no name beyond 255 bytes"))?;
    Ok([&[length], bytes].concat())
}

async fn read<const LENGTH: usize>(stream: &mut TcpStream) -> io::Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}
