//! The server on the loopback address to which the host sends the browser back.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::RangeInclusive;
use std::sync::mpsc;
use std::time::Duration;

use settle_syntax::Diagnostic;
use url::form_urlencoded;

use crate::http::Http;

const POLL_INTERVAL: Duration = Duration::from_millis(25);
const PATIENCE: Duration = Duration::from_secs(60);
/// A browser sends the cookies of everything else that has run on `localhost`.
const LARGEST_REQUEST: u64 = 1 << 20;

pub struct Callback {
    pub address: String,
    listener: TcpListener,
}

/// The code, or the host's reason for giving none.
type Outcome = Result<String, String>;

impl Callback {
    pub fn listen(ports: RangeInclusive<u16>) -> Result<Self, Diagnostic> {
        let listen = |port| -> io::Result<Self> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            Ok(Self { address: format!("http://localhost:{}/login", listener.local_addr()?.port()), listener })
        };
        ports.clone().find_map(|port| listen(port).ok()).ok_or_else(|| {
            Diagnostic::error("no port is free for the browser to come back to")
                .detail(format!("settle tried those from {} to {}.", ports.start(), ports.end()))
                .help("end the program that holds them, then run `settle login` again")
        })
    }

    /// Only a request with this `state` is the host's answer. Any page in the browser could send another.
    pub fn wait(&self, http: &Http, state: &str) -> Result<Outcome, Diagnostic> {
        let (sender, outcomes) = mpsc::channel();
        loop {
            http.check_not_stopped()?;
            if let Ok((connection, _)) = self.listener.accept() {
                let (sender, state) = (sender.clone(), state.to_owned());
                // A browser opens connections that it never uses. One that gets no thread is closed, and tried again.
                let _ =
                    std::thread::Builder::new().spawn(move || answer(&connection, &state).map(|it| sender.send(it)));
            }
            if let Ok(outcome) = outcomes.recv_timeout(POLL_INTERVAL) {
                return Ok(outcome);
            }
        }
    }
}

fn answer(mut connection: &TcpStream, state: &str) -> Option<Outcome> {
    connection.set_nonblocking(false).and(connection.set_read_timeout(Some(PATIENCE))).ok()?;
    let lines = BufReader::new(connection.take(LARGEST_REQUEST)).split(b'\n').map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.trim_ascii().is_empty()));
    let outcome = outcome(&String::from_utf8_lossy(head.first()?), state);
    let (status, text) = match outcome {
        Some(Ok(_)) => ("200 OK", "settle has the host's answer. Close this page, and go back to the terminal."),
        Some(Err(_)) => ("200 OK", "The host has refused the login. The terminal has its reason."),
        None => ("400 Bad Request", "This is not the answer that settle waits for."),
    };
    let headers = format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", text.len());
    // The code counts even if the browser has gone.
    let _ = connection.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}").as_bytes());
    outcome
}

fn outcome(request_line: &str, state: &str) -> Option<Outcome> {
    let (_, query) = request_line.split(' ').nth(1)?.split_once('?')?;
    let parameters = BTreeMap::from_iter(form_urlencoded::parse(query.as_bytes()));
    let parameter = |name: &str| parameters.get(name).filter(|value| !value.is_empty()).map(ToString::to_string);
    parameter("state").filter(|given| given == state)?;
    parameter("code").map(Ok).or_else(|| parameter("error_description").or(parameter("error")).map(Err))
}
