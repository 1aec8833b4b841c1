//! The standard streams.

use std::io::{self, BufRead, Read, StderrLock, StdoutLock};

use settle_sys::{Unbuffered, read_input};

pub fn output() -> Unbuffered<StdoutLock<'static>> {
    Unbuffered(io::stdout().lock())
}

pub fn errors() -> Unbuffered<StderrLock<'static>> {
    Unbuffered(io::stderr().lock())
}

pub fn read_all() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_input(|mut input| input.read_to_end(&mut bytes)).map(|_| bytes)
}

/// There is none at the end of the input.
pub fn read_line() -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    read_input(|input| input.lock().read_until(b'\n', &mut bytes))?;
    bytes.as_slice().lines().next().transpose()
}
