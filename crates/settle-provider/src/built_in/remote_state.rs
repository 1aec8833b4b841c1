//! The data source `terraform_remote_state`, which reads the outputs of another configuration.

use settle_syntax::Severity;
use settle_value::{Entries, Type, Value};

use super::{Host, attribute, problem_at, with_attributes};
use crate::{Attribute, Block, Problem, Reply};

pub fn block() -> Block {
    Block::of_attributes([
        ("backend", Attribute::required(Type::String)),
        ("config", Attribute::optional(Type::Dynamic)),
        ("defaults", Attribute::optional(Type::Dynamic)),
        ("outputs", Attribute::computed(Type::Dynamic)),
        ("workspace", Attribute::optional(Type::String)),
    ])
}

pub fn validate(config: &Value) -> Result<(), Problem> {
    ["config", "defaults"].into_iter().try_for_each(|name| {
        let value = attribute(config, name);
        match value.ty() {
            Type::Object(_) | Type::Map(_) | Type::Dynamic => Ok(()),
            _ if value.is_null() => Ok(()),
            ty => Err(problem_at(
                name,
                format!("`{name}` must be an object, not {ty}"),
                "Write it as `{ name = value }`.",
            )),
        }
    })
}

pub async fn read(host: &dyn Host, config: &Value) -> Result<Reply<Value>, Problem> {
    validate(config)?;
    let text = |name| config.get(name).and_then(Value::as_str);
    let backend = text("backend")
        .ok_or_else(|| problem_at("backend", "`backend` is null".into(), "Name a backend, such as `local`."))?;
    let workspace = text("workspace").unwrap_or("default");
    let arguments = Value::object(entries(&attribute(config, "config")));
    let stored = host.remote_outputs(backend, &arguments, workspace).await?;
    let mut problems = Vec::new();
    if stored.is_none() {
        let summary = format!("the `{backend}` backend has no state for the workspace `{workspace}`");
        let help = "Check `config` and `workspace`, or apply the other configuration first.";
        let missing = problem_at("config", summary, help);
        if !host.starts_empty(backend, workspace) {
            return Err(missing);
        }
        problems.push(Problem { severity: Severity::Warning, ..missing });
    }
    let outputs = entries(&attribute(config, "defaults")).into_iter().chain(stored.iter().flat_map(entries));
    Ok(Reply { value: Some(with_attributes(config, [("outputs", Value::object(outputs))])), problems })
}

fn entries(value: &Value) -> Entries {
    value.entries().cloned().unwrap_or_default()
}
