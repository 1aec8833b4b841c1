//! `settle output`

use std::collections::BTreeMap;

use settle_state::StoredOutput;
use settle_syntax::Diagnostic;
use settle_value::{Str, Type, Value};

use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::OutputCommand;
use crate::view::{self, json, literal};

pub async fn run(context: &Context, command: &OutputCommand) -> CommandResult {
    let outputs = context.read_state(&context.root.root_config()?).await?.outputs;
    if context.wants_document(command.json) {
        context.terminal.print_document(&match &command.name {
            Some(name) => format!("{}\n", json::plain(find(&outputs, name)?)),
            None => format!("{:#}\n", json::outputs(&outputs)),
        })?;
    }
    if command.json {
        return Ok(Exit::Success);
    }
    let text = match &command.name {
        // Scripts read an output before the first apply, and tofu lets them.
        _ if outputs.is_empty() => String::new(),
        Some(name) if command.raw => raw(name, find(&outputs, name)?)?,
        Some(name) => format!("{}\n", literal::render(find(&outputs, name)?)),
        None => view::state::outputs(&outputs, context.flags.show_sensitive),
    };
    if outputs.is_empty() {
        context.check(Diagnostic::warning("the state has no outputs").help(HOW_TO_GET_ONE))?;
    }
    context.terminal.print_data(text)?;
    Ok(Exit::Success)
}

const HOW_TO_GET_ONE: &str = "an output gets there when an apply gives it a value other than null";

fn find<'a>(outputs: &'a BTreeMap<Str, StoredOutput>, name: &str) -> Result<&'a Value, Diagnostic> {
    let missing =
        || Diagnostic::error(format!("the state has no output `{name}`")).suggest(name, outputs.keys(), HOW_TO_GET_ONE);
    outputs.get(name).map(|output| &output.value).ok_or_else(missing)
}

fn raw(name: &str, value: &Value) -> Result<String, Diagnostic> {
    value.convert(&Type::String).ok().and_then(|text| text.as_str().map(str::to_owned)).ok_or_else(|| {
        let kind = if value.is_null() { "null".to_owned() } else { value.ty().to_string() };
        Diagnostic::error(format!("-raw prints strings, numbers and bools, and `{name}` is {kind}")).help("use -json")
    })
}
