//! The settings in a `backend` block, and those that `-backend-config` adds.

use std::cell::LazyCell;
use std::path::Path;

use settle_backend::BackendSettings;
use settle_config::{Config, Variable, early_scope};
use settle_lang::{Scope, constant, evaluate};
use settle_syntax::{Body, Diagnostic, Diagnostics, SourceFile, parse_expression, parse_file};
use settle_value::Value;

use crate::command::Context;

/// What the block alone says, if there is one.
pub fn declared(context: &Context, config: &Config) -> Result<Option<BackendSettings>, Diagnostics> {
    let Some(block) = &config.root().backend else { return Ok(None) };
    let mut settings = BackendSettings::new(&block.kind).map_err(|error| error.at(&block.header))?;
    set_from_body(context, config, &mut settings, &block.body)?;
    Ok(Some(settings))
}

/// Each override is `name=value` or a file, and later ones win.
pub fn with_overrides(
    context: &Context,
    config: &Config,
    mut settings: BackendSettings,
    overrides: &[String],
) -> Result<BackendSettings, Diagnostics> {
    for text in overrides.iter().filter(|text| !text.is_empty()) {
        match text.split_once('=') {
            Some((name, value)) if settings.takes_text(name.trim()) => {
                settings.set(name.trim(), &Value::string(value))?;
            }
            Some((name, value)) => {
                let expression = parse_expression(&SourceFile::new(format!("-backend-config={name}"), value))?;
                settings.set(name.trim(), &constant(&expression)?)?;
            }
            None => {
                let body = parse_file(&SourceFile::read(Path::new(text), text)?)?;
                set_from_body(context, config, &mut settings, &body)?;
            }
        }
    }
    Ok(settings)
}

fn set_from_body(
    context: &Context,
    config: &Config,
    settings: &mut BackendSettings,
    body: &Body,
) -> Result<(), Diagnostics> {
    let assignments = LazyCell::new(|| context.assignments());
    let inputs = |variable: &Variable| {
        context.planned_value(variable).or_else(|| Some(assignments.as_ref().ok()?.input(variable).ok()??.value))
    };
    let result = set_all(settings, body, &early_scope(config, &inputs, &context.folder, &context.workspace()?));
    // A default must not stand in for a value whose file could not be read.
    match LazyCell::get(&assignments) {
        Some(Err(errors)) => Err(errors.clone()),
        _ => Ok(result?),
    }
}

fn set_all(settings: &mut BackendSettings, body: &Body, scope: &dyn Scope) -> Result<(), Diagnostic> {
    if let Some(inner) = body.blocks.first() {
        let error = Diagnostic::error(format!("the `{}` backend takes no blocks", settings.kind()));
        return Err(error.at(&inner.header).help(format!("remove it, or write `{} = {{ ... }}`", inner.kind)));
    }
    for argument in body.attributes.iter().filter(|argument| &*argument.name != "//") {
        let value = evaluate(&argument.value, scope)?;
        if !value.deep_marks().is_empty() || !value.is_wholly_known() {
            return Err(Diagnostic::error(
                "a backend's argument cannot be sensitive, ephemeral or known only on apply",
            )
            .at(&argument.value.span)
            .help("it is stored in the data folder, so pass secrets through the backend's environment variables"));
        }
        settings.set(&argument.name, &value).map_err(|error| error.at(&argument.name_span))?;
    }
    Ok(())
}
