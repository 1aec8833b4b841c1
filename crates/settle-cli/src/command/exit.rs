//! How a command ends.

use std::process::ExitCode;

use settle_syntax::Diagnostics;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    /// The cause has been reported.
    Failure,
    /// There is more to do, and `-detailed-exitcode` asked to be told.
    Unsettled,
    /// `fmt` has reported an error.
    FormatFailure,
    /// `fmt -check` has found a file to change.
    NotFormatted,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Exit::Success => 0,
            Exit::Failure => 1,
            Exit::Unsettled | Exit::FormatFailure => 2,
            Exit::NotFormatted => 3,
        }
    }
}

/// The errors of a command that gives up are reported for it.
pub type CommandResult = Result<Exit, Diagnostics>;

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.code())
    }
}
