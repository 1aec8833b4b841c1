//! The program behind an `external` key provider or method. It prints a line that names its protocol, reads JSON, and
//! prints JSON.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use serde_json::{Deserializer, Value as Json};
use settle_service::Arguments;
use settle_syntax::Diagnostic;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

/// As in tofu.
const PATIENCE: Duration = Duration::from_secs(60);
const VERSION: u64 = 1;

pub(crate) struct Program {
    name: String,
    arguments: Vec<String>,
    folder: PathBuf,
    magic: &'static str,
}

impl Program {
    /// The one in the argument `name`. It runs in `folder`, and must greet with `magic`.
    pub fn new(arguments: Arguments, name: &str, folder: &Path, magic: &'static str) -> Result<Self, Diagnostic> {
        let mut words = arguments.texts(name).into_iter();
        let program = words.next().filter(|program| !program.is_empty());
        let name =
            program.ok_or_else(|| arguments.invalid(name, "give a list: the program, and then its arguments"))?;
        Ok(Self { name, arguments: words.collect(), folder: folder.to_owned(), magic })
    }

    /// An error quotes nothing of the standard output, which has keys and states in it.
    pub async fn ask(&self, question: &Json) -> io::Result<Json> {
        let name = &self.name;
        let output = timeout(PATIENCE, self.run(question.to_string().as_bytes())).await.map_err(|_| {
            io::Error::new(
                io::ErrorKind::TimedOut,
                format!("`{name}` gave no answer in {} seconds", PATIENCE.as_secs()),
            )
        })?;
        let output = output.map_err(|cause| io::Error::other(format!("`{name}` cannot be run: {cause}")))?;
        self.answer(&output).map_err(|problem| {
            let said = String::from_utf8_lossy(&output.stderr);
            io::Error::other(format!("`{name}` {problem}\n{said}").trim_end().to_owned())
        })
    }

    async fn run(&self, input: &[u8]) -> io::Result<Output> {
        // Systems differ in whether a relative path starts from the child's folder or from the parent's.
        let is_path = self.name.contains(std::path::is_separator);
        let path = if is_path { self.folder.join(&self.name) } else { PathBuf::from(&self.name) };
        let mut command = Command::from(settle_sys::program(path));
        command.args(&self.arguments).current_dir(&self.folder).kill_on_drop(true);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdin = child.stdin.take();
        let write = async {
            if let Some(mut stdin) = stdin {
                // A program need not read its input.
                let _ = stdin.write_all(input).await;
            }
        };
        tokio::join!(write, child.wait_with_output()).1
    }

    fn answer(&self, output: &Output) -> Result<Json, String> {
        if !output.status.success() {
            return Err(format!("ended with {}", output.status));
        }
        let mut documents = Deserializer::from_slice(&output.stdout).into_iter().map_while(Result::<Json, _>::ok);
        let header = documents.next().map(with_lowercase_names).unwrap_or_default();
        if header["magic"] != self.magic || header["version"].as_u64() != Some(VERSION) {
            return Err(format!(r#"did not begin with the line {{"magic":"{}","version":{VERSION}}}"#, self.magic));
        }
        documents.next().map(with_lowercase_names).ok_or_else(|| "gave no JSON after its first line".to_owned())
    }
}

/// The protocol's names match in any case, as in Go. Those within `external_data` are the program's own.
fn with_lowercase_names(json: Json) -> Json {
    let Json::Object(fields) = json else { return json };
    let fields = fields.into_iter().map(|(name, value)| match name.to_lowercase() {
        name if name == "external_data" => (name, value),
        name => (name, with_lowercase_names(value)),
    });
    fields.collect()
}
