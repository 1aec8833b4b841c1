//! The standard streams. A parent such as Node.js may leave them non-blocking, and they are then waited for here.

use std::io::{self, BufRead, Read, StderrLock, StdoutLock, Write};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

/// Writes without a buffer, so that it always knows how much has gone out.
pub struct Output<S>(S);

pub fn output() -> Output<StdoutLock<'static>> {
    Output(io::stdout().lock())
}

pub fn errors() -> Output<StderrLock<'static>> {
    Output(io::stderr().lock())
}

impl<S: AsFd> Write for Output<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        when_ready(&self.0, PollFlags::OUT, || Ok(rustix::io::write(&self.0, bytes)?))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn read_all() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    when_ready(io::stdin(), PollFlags::IN, || io::stdin().read_to_end(&mut bytes)).map(|_| bytes)
}

/// There is none at the end of the input.
pub fn read_line() -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    when_ready(io::stdin(), PollFlags::IN, || io::stdin().lock().read_until(b'\n', &mut bytes))?;
    bytes.as_slice().lines().next().transpose()
}

fn when_ready<T>(stream: impl AsFd, wanted: PollFlags, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                retry_on_intr(|| poll(&mut [PollFd::new(&stream, wanted)], None))?
            }
            result => return result,
        };
    }
}
