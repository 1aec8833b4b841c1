//! Asking a helper program.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

/// `input` must be short, since it is written before anything is read.
pub fn ask(command: &mut Command, input: &str) -> io::Result<Output> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // A program that does not read its input is judged by how it ends.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    child.wait_with_output()
}

/// What a program that failed has `said`, or else how it ended.
pub fn complaint(output: &Output, said: &[u8]) -> String {
    match String::from_utf8_lossy(said).trim() {
        "" => format!("It ended with {}, and gave no reason.", output.status),
        text => text.to_owned(),
    }
}
