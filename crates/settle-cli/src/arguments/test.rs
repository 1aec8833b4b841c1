//! The flags of `settle test`, and of the commands that read test files. The comments here are the help texts.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgAction, Args};
use settle_config::DEFAULT_TEST_FOLDER;

#[derive(Args, Clone)]
pub struct TestFolder {
    /// Where test files are, besides the working folder
    #[arg(long = "test-directory", value_name = "DIR", default_value = DEFAULT_TEST_FOLDER)]
    pub path: String,
}

#[derive(Args)]
pub struct TestFlags {
    /// Run only this file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub filter: Vec<String>,
    #[command(flatten)]
    pub test_folder: TestFolder,
    /// Fail a run whose apply leaves a plan that is not empty
    #[arg(long)]
    pub settled: bool,
    /// Never have more `parallel` runs going at once
    #[arg(long, value_name = "N", default_value = "10")]
    pub run_parallelism: NonZeroUsize,
    /// Print the plan or the state of each run
    #[arg(long)]
    pub verbose: bool,
    /// Print a line of JSON for each event
    #[arg(long)]
    pub json: bool,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit_xml: Option<PathBuf>,
    /// Retry, verify and hold; false makes one pass, as tofu does
    #[arg(long, action = ArgAction::Set, default_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub converge: bool,
}
