//! This process, the programs that it runs, and the ones that it talks to.

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::path::Path;
use std::process::Command;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncRead;
use tokio::net::unix::pipe;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// The words before a command line.
pub const SHELL: [&str; 2] = ["/bin/sh", "-c"];
/// macOS refuses a higher limit, whatever the hard one is.
const MOST_FILES_ON_MACOS: u64 = 10_240;

/// A connection to another program on this machine.
pub type LocalStream = tokio::net::UnixStream;

pub async fn connect_locally(path: &Path) -> io::Result<LocalStream> {
    LocalStream::connect(path).await
}

/// Points a `reqwest` builder at a socket. The method exists only on Unix, so this cannot be a function.
#[macro_export]
macro_rules! with_unix_socket {
    ($builder:expr, $path:expr) => {
        Ok($builder.unix_socket($path))
    };
}

/// A program by its path, or by a name that is looked for in `PATH`.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    Command::new(name)
}

pub fn read_in_background(reader: PipeReader) -> io::Result<impl AsyncRead + Unpin> {
    pipe::Receiver::from_owned_fd(reader.into())
}

/// To be called first.
pub fn prepare_process() {
    // It starts a process with a limit of 256.
    if cfg!(target_os = "macos") {
        raise_file_limit();
    }
}

/// Lets this process have as many files and connections as it may.
pub fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let most = match cfg!(target_os = "macos") {
        true => limit.current.map(|now| limit.maximum.unwrap_or(u64::MAX).min(MOST_FILES_ON_MACOS).max(now)),
        false => limit.maximum,
    };
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, ..limit });
}

/// Requests to stop, from the keyboard or from another process. Once they are watched, none ends the process.
pub struct Interrupts([Signal; 2]);

impl Interrupts {
    pub fn watch() -> io::Result<Self> {
        // A write past `ulimit -f` then fails like one to a full disk, and does not end the process.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ)));
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
