//! The standard streams. A parent such as Node.js may leave them non-blocking, and they are then waited for here.

use std::io::{self, Stdin, Write};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

use crate::Echo;

/// Whether a terminal that does not set `TERM` can move its cursor.
pub const HAS_NAMELESS_TERMINALS: bool = false;

/// Writes without a buffer, so that it always knows how much has gone out.
pub struct Unbuffered<S>(pub S);

impl<S: AsFd> Write for Unbuffered<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        when_ready(&self.0, PollFlags::OUT, || Ok(rustix::io::write(&self.0, bytes)?))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `read` may be called again, and must then go on where it stopped.
pub fn read_input<T>(mut read: impl FnMut(Stdin) -> io::Result<T>) -> io::Result<T> {
    when_ready(io::stdin(), PollFlags::IN, || read(io::stdin()))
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

/// Hides what is typed for as long as it lives.
pub struct EchoOff(Option<Termios>);

impl EchoOff {
    pub fn of(echo: Echo) -> Self {
        // A job in the background is stopped if it changes the terminal's modes.
        let is_in_background = termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group != rustix::process::getpgrp());
        Self(termios::tcgetattr(io::stdin()).ok().filter(|_| !is_in_background).inspect(|modes| {
            let mut silent = modes.clone();
            silent.local_modes.remove(if echo == Echo::Everything { LocalModes::ECHO } else { LocalModes::ECHOCTL });
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &silent);
        }))
    }
}

impl Drop for EchoOff {
    fn drop(&mut self) {
        if let Some(modes) = &self.0 {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, modes);
        }
    }
}
