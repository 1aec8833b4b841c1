//! This process, the programs that it runs, and the ones that it talks to.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, PipeReader};
use std::os::windows::io::OwnedHandle;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tokio::io::AsyncRead;
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient};
use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;

pub const SHELL: [&str; 2] = ["cmd", "/C"];
const TRIES_OF_A_BUSY_PIPE: u32 = 40;

pub type LocalStream = NamedPipeClient;

pub async fn connect_locally(path: &Path) -> io::Result<LocalStream> {
    let is_busy = |error: &io::Error| error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed());
    for _ in 1..TRIES_OF_A_BUSY_PIPE {
        match ClientOptions::new().open(path) {
            Err(error) if is_busy(&error) => tokio::time::sleep(Duration::from_millis(50)).await,
            outcome => return outcome,
        }
    }
    ClientOptions::new().open(path)
}

#[macro_export]
macro_rules! with_unix_socket {
    ($builder:expr, $path:expr) => {{
        drop($builder);
        Err(std::io::Error::other(format!(
            "`{}` is a Unix socket, which settle cannot use on Windows",
            $path.display()
        )))
    }};
}

/// `Command` alone finds only `.exe` files, and the clouds' tools are `.cmd` files.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    which::which(&name).map_or_else(|_| Command::new(&name), Command::new)
}

pub fn read_in_background(reader: PipeReader) -> io::Result<impl AsyncRead + Unpin> {
    Ok(tokio::fs::File::from_std(File::from(OwnedHandle::from(reader))))
}

pub fn prepare_process() {
    anstyle_query::windows::enable_ansi_colors();
}

/// There is no such limit.
pub fn raise_file_limit() {}

pub struct Interrupts(CtrlC, CtrlBreak, CtrlClose);

impl Interrupts {
    pub fn watch() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }
}
