//! Starting a plugin, and reading where it listens.

use std::error::Error;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::time::timeout;

use super::channel::Channel;
use super::process::{EXIT_PATIENCE, Process, Program};
use super::protocol::Protocol;
use super::transport::{Address, Transport};

const PATIENCE: Duration = Duration::from_secs(60);
/// It has room for a certificate.
const LONGEST_LINE: u64 = 16 << 10;

struct Handshake {
    protocol: Protocol,
    address: Address,
    /// The plugin's, in base64. Empty if it does not use TLS.
    certificate: String,
}

/// A failure is a sentence, and leaves no process behind.
pub async fn start(program: &Program) -> Result<(Process, Protocol, Channel), String> {
    let (mut process, mut handshake) = launch(program, Transport::usual()).await?;
    // A plugin that others could call is started again, with a certificate to insist on.
    if process.transport.leaves_open(&handshake.address) {
        process.end().await;
        if let Address::Socket(path) = &handshake.address {
            let _ = std::fs::remove_file(path);
        }
        (process, handshake) = launch(program, Transport::with_tls()).await?;
    }
    match process.transport.connect(handshake.address, &handshake.certificate).await {
        Ok(channel) => Ok((process, handshake.protocol, channel)),
        Err(error) => Err(give_up(&process, format!("cannot connect to its socket: {}.", root_cause(&error))).await),
    }
}

async fn launch(program: &Program, transport: io::Result<Transport>) -> Result<(Process, Handshake), String> {
    let started = async { Process::start(program, transport?).await };
    let (process, stdout) = started.await.map_err(|error| error.to_string())?;
    let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
    let read = timeout(PATIENCE, (&mut stdout).take(LONGEST_LINE).read_until(b'\n', &mut line)).await;
    tokio::spawn(process.output.recorder().drain(stdout));
    let handshake = match read {
        Ok(_) => parse(String::from_utf8_lossy(&line).trim()),
        Err(_) => Err(format!("it did not announce itself within {} seconds.", PATIENCE.as_secs())),
    };
    match handshake {
        Ok(handshake) => Ok((process, handshake)),
        Err(cause) => Err(give_up(&process, cause).await),
    }
}

async fn give_up(process: &Process, cause: String) -> String {
    let ending = process.ending_within(EXIT_PATIENCE).await.map(|ending| format!(" It ended ({ending})."));
    process.end().await;
    process.with_last_output(cause + &ending.unwrap_or_default())
}

/// Reads `1|5|unix|SOCKET|grpc|` or `1|5|tcp|HOST:PORT|grpc|CERTIFICATE`.
fn parse(line: &str) -> Result<Handshake, String> {
    match line.split('|').collect::<Vec<_>>()[..] {
        ["1", version @ ("5" | "6"), network @ ("unix" | "tcp"), address, "grpc", ref rest @ ..] => Ok(Handshake {
            protocol: if version == "5" { Protocol::V5 } else { Protocol::V6 },
            address: if network == "tcp" { Address::Port(address.into()) } else { Address::Socket(address.into()) },
            certificate: rest.first().copied().unwrap_or_default().to_owned(),
        }),
        ["1", "5" | "6", _, _, ..] => Err(format!("it does not offer gRPC on a socket or a port, but `{line}`.")),
        ["1", version, _, _, ..] => Err(format!("it speaks plugin protocol {version}, and settle speaks 5 and 6.")),
        [""] => Err("it printed no handshake.".into()),
        _ => Err(format!("it printed `{line}` in place of a handshake.")),
    }
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
