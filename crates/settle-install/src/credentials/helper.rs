//! A `credentials_helper`: a program that gets, stores and forgets tokens.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value as Json, json};
use settle_config::LooseVersion;
use settle_syntax::Diagnostic;

use crate::program;

const PREFIX: &str = "terraform-credentials-";

pub struct Helper {
    pub name: String,
    program: PathBuf,
    arguments: Vec<String>,
    /// By host. A helper may ask the user for a password each time that it runs.
    answers: Mutex<BTreeMap<String, Result<Option<String>, Diagnostic>>>,
}

impl Helper {
    /// The newest version, from the first folder that has it.
    pub fn find(name: &str, arguments: Vec<String>, folders: &[PathBuf]) -> Option<Self> {
        let files = folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let candidates = files.filter_map(|file| Some((version_of(file.file_name().to_str()?, name)?, file.path())));
        let (_, program) = candidates.filter(|(_, path)| path.is_file()).min_by(|a, b| b.0.compare(&a.0))?;
        Some(Self { name: name.into(), program, arguments, answers: Mutex::default() })
    }

    pub fn get(&self, host: &str) -> Result<Option<String>, Diagnostic> {
        let ask = || {
            let answer: Json = serde_json::from_slice(&self.run("get", host, "")?)
                .map_err(|error| self.failure("get", host, format!("Its answer is not JSON: {error}.")))?;
            Ok(answer["token"].as_str().map(String::from))
        };
        self.answers.lock().unwrap_or_else(PoisonError::into_inner).entry(host.into()).or_insert_with(ask).clone()
    }

    pub fn store(&self, host: &str, token: &str) -> Result<(), Diagnostic> {
        self.run("store", host, &json!({ "token": token }).to_string()).map(drop)
    }

    pub fn forget(&self, host: &str) -> Result<(), Diagnostic> {
        self.run("forget", host, "").map(drop)
    }

    fn run(&self, verb: &str, host: &str, input: &str) -> Result<Vec<u8>, Diagnostic> {
        let mut command = settle_sys::program(&self.program);
        let output = program::ask(command.args(&self.arguments).args([verb, host]), input).map_err(|error| {
            self.failure(verb, host, format!("`{}` cannot be run: {error}.", self.program.display()))
        })?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(self.failure(verb, host, program::complaint(&output, &output.stderr))),
        }
    }

    fn failure(&self, verb: &str, host: &str, cause: String) -> Diagnostic {
        Diagnostic::error(format!("the credentials helper `{}` cannot {verb} the token for `{host}`", self.name))
            .detail(cause)
            .help("check the helper, and the `credentials_helper` block of the CLI configuration")
    }
}

pub fn absence(name: &str) -> String {
    let (root, within) = settle_sys::HELPER_FOLDERS[0];
    format!("The credentials helper `{PREFIX}{name}` is not in `${root}/{within}`.")
}

/// Of a file such as `terraform-credentials-NAME_v1.2.3_x4.exe`, in which all after the name may be left out.
fn version_of(file: &str, name: &str) -> Option<LooseVersion> {
    let file = file.strip_prefix(PREFIX)?.to_lowercase();
    match file.strip_suffix(".exe").unwrap_or(&file).strip_prefix(name)? {
        "" => "0".parse().ok(),
        rest => rest.strip_prefix("_v")?.split("_x").next()?.parse().ok(),
    }
}
