//! The flags that make a command one for many root modules. The comments here are the help texts.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

#[derive(Args, Clone, Default)]
pub struct StackFlags {
    /// Work on every root module under this folder, in the order of their dependencies
    #[arg(long)]
    pub all: bool,
    /// Like -all, for those that have changed since this git revision, and those that follow them
    #[arg(long, value_name = "GIT-REF", value_parser = NonEmptyStringValueParser::new())]
    pub changed: Option<String>,
}

impl StackFlags {
    pub fn are_given(&self) -> bool {
        self.all || self.changed.is_some()
    }
}
