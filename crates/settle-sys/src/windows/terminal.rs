//! The standard streams.

use std::io::{self, Stdin, Write};
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::System::Console::{ENABLE_ECHO_INPUT, GetConsoleMode, SetConsoleMode};

use crate::Echo;

pub const HAS_NAMELESS_TERMINALS: bool = true;

/// It goes through the standard library, which turns text into the console's UTF-16.
pub struct Unbuffered<S>(pub S);

impl<S: Write> Write for Unbuffered<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.0.flush().map(|()| written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn read_input<T>(mut read: impl FnMut(Stdin) -> io::Result<T>) -> io::Result<T> {
    read(io::stdin())
}

pub struct EchoOff(Option<u32>);

impl EchoOff {
    pub fn of(echo: Echo) -> Self {
        let mut mode = 0;
        // SAFETY: the call only fills `mode`, and fails if the handle is not a console's.
        let is_console = unsafe { GetConsoleMode(io::stdin().as_raw_handle(), &mut mode) } != 0;
        // A console shows no control keys.
        Self((is_console && echo == Echo::Everything).then_some(mode).inspect(|mode| set(mode & !ENABLE_ECHO_INPUT)))
    }
}

impl Drop for EchoOff {
    fn drop(&mut self) {
        self.0.into_iter().for_each(set);
    }
}

fn set(mode: u32) {
    // SAFETY: the call takes no pointer.
    unsafe { SetConsoleMode(io::stdin().as_raw_handle(), mode) };
}
