//! What the built-in provider borrows: other configurations' states, and the language's own syntax.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use settle_encryption::Encryption;
use settle_lang::functions::tfvars;
use settle_provider::{Host, Problem};
use settle_state::State;
use settle_syntax::Diagnostic;
use settle_value::Value;

use crate::workspace::check_workspace_name;
use crate::{backend, places};

/// A host without keys, which reads only states in clear.
pub struct LocalHost;

/// The host of a run, which opens states as the run's `encryption` block says.
#[derive(Default)]
pub struct HostWithKeys {
    pub(crate) keys: Encryption,
    /// Where the path of a local state starts. Empty for the working folder.
    pub(crate) base: PathBuf,
    pub(crate) neighbours: Option<Arc<dyn Neighbours>>,
}

/// The states that the same process has open, and may be about to change.
pub trait Neighbours: Send + Sync {
    /// Nothing if the state at this [place](crate::places) is not among them, and no outputs if it does not exist.
    fn outputs(&self, place: &str) -> Option<Option<Value>>;

    /// How that state is written.
    fn encryption(&self, place: &str) -> Encryption;
}

#[async_trait]
impl Host for LocalHost {
    async fn remote_outputs(&self, backend: &str, config: &Value, workspace: &str) -> Result<Option<Value>, Problem> {
        HostWithKeys::default().remote_outputs(backend, config, workspace).await
    }

    fn starts_empty(&self, backend: &str, workspace: &str) -> bool {
        settle_backend::starts_empty(backend, workspace)
    }

    fn call_function(&self, name: &str, argument: &Value) -> Result<Value, String> {
        match name {
            "decode_tfvars" => tfvars::decode_tfvars(argument.as_str().ok_or("the argument must be a string")?),
            "encode_tfvars" => tfvars::encode_tfvars(argument).map(Value::string),
            "encode_expr" => tfvars::encode_expr(argument).map(Value::string),
            _ => Err(format!("the built-in provider has no function `{name}`")),
        }
    }
}

#[async_trait]
impl Host for HostWithKeys {
    async fn remote_outputs(&self, backend: &str, config: &Value, workspace: &str) -> Result<Option<Value>, Problem> {
        self.read_outputs(backend, config, workspace).await.map_err(|Diagnostic { summary, detail, help, .. }| {
            Problem::error(summary, format!("{detail}\n{}", help.unwrap_or_default()).trim())
        })
    }

    fn starts_empty(&self, backend: &str, workspace: &str) -> bool {
        settle_backend::starts_empty(backend, workspace)
    }

    fn call_function(&self, name: &str, argument: &Value) -> Result<Value, String> {
        LocalHost.call_function(name, argument)
    }
}

impl HostWithKeys {
    pub fn among(self, neighbours: Arc<dyn Neighbours>) -> Self {
        Self { neighbours: Some(neighbours), ..self }
    }

    async fn read_outputs(&self, kind: &str, arguments: &Value, workspace: &str) -> Result<Option<Value>, Diagnostic> {
        check_workspace_name(workspace)?;
        let backend = backend::named(kind, arguments, &self.base)?;
        let place = places::of(&backend, workspace);
        if let Some((neighbours, outputs)) = self.neighbours.as_ref().and_then(|it| Some((it, it.outputs(&place)?))) {
            // Only a reader with the key may have them. A run that only plans may have no right to encrypt.
            let specimen = match neighbours.encryption(&place).seal_state(b"{}") {
                Ok(specimen) => specimen,
                Err(_) => backend.read(workspace).await?,
            };
            return outputs.map(|outputs| self.keys.open_remote_state(&specimen).map(|_| outputs)).transpose();
        }
        let stored = backend.read(workspace).await?;
        if stored.is_empty() {
            return Ok(None);
        }
        let state = State::decode(&self.keys.open_remote_state(&stored)?, &backend.locate(workspace))?;
        Ok(Some(Value::object(state.outputs.into_iter().map(|(name, output)| (name, output.value)))))
    }
}
