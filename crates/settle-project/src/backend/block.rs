//! The settings in a `backend` block, and those that `-backend-config` adds.

use settle_backend::BackendSettings;
use settle_config::{Config, Variable, early_scope};
use settle_lang::{Scope, constant, evaluate};
use settle_syntax::{Attribute, Body, Diagnostic, Diagnostics, SourceFile, parse_expression, parse_file};
use settle_value::Value;

use crate::root_folder::RootFolder;

/// What the block alone says, if there is one.
pub fn declared(root: &RootFolder, config: &Config) -> Result<Option<BackendSettings>, Diagnostics> {
    let Some(block) = &config.root().backend else { return Ok(None) };
    let mut settings = BackendSettings::new(&block.kind).map_err(|error| error.at(&block.header))?;
    set_from_body(root, config, &mut settings, &block.body)?;
    Ok(Some(settings))
}

/// Each override is `name=value` or a file, and later ones win.
pub fn with_overrides(
    root: &RootFolder,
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
                let body = parse_file(&SourceFile::read(&root.base.join(text), text)?)?;
                set_from_body(root, config, &mut settings, &body)?;
            }
        }
    }
    Ok(settings)
}

fn set_from_body(
    root: &RootFolder,
    config: &Config,
    settings: &mut BackendSettings,
    body: &Body,
) -> Result<(), Diagnostics> {
    root.with_given_values(|given| {
        let values = |variable: &Variable| root.planned_value(variable).or_else(|| given(variable));
        Ok(set_all(settings, body, &early_scope(config, &values, &root.path, root.site(&root.workspace()?)))?)
    })
}

fn set_all(settings: &mut BackendSettings, body: &Body, scope: &dyn Scope) -> Result<(), Diagnostic> {
    for (index, inner) in body.blocks.iter().enumerate() {
        let refusal = |cause: String| Diagnostic::error(format!("the `{}` backend {cause}", settings.kind()));
        if !settings.takes_block(&inner.kind) {
            let error = refusal(format!("takes no `{}` block", inner.kind)).at(&inner.header);
            return Err(error.help(format!("remove it, or write `{} = {{ ... }}`", inner.kind)));
        }
        let is_repeated = body.blocks[..index].iter().any(|earlier| earlier.kind == inner.kind);
        if is_repeated || !inner.labels.is_empty() || !inner.body.blocks.is_empty() {
            let error = refusal(format!("takes one `{}` block, with no label and no block in it", inner.kind));
            return Err(error.at(&inner.header).help(format!("write it as `{} {{ name = value }}`", inner.kind)));
        }
        let entry = |argument: &Attribute| Ok((argument.name.clone(), stored_value(argument, scope)?));
        let entries = inner.body.attributes.iter().map(entry).collect::<Result<Vec<_>, Diagnostic>>()?;
        settings.set(&inner.kind, &Value::object(entries)).map_err(|error| error.at(&inner.header))?;
    }
    for argument in body.attributes.iter().filter(|argument| &*argument.name != "//") {
        let value = stored_value(argument, scope)?;
        settings.set(&argument.name, &value).map_err(|error| error.at(&argument.name_span))?;
    }
    Ok(())
}

fn stored_value(argument: &Attribute, scope: &dyn Scope) -> Result<Value, Diagnostic> {
    let value = evaluate(&argument.value, scope)?;
    if !value.deep_marks().is_empty() || !value.is_wholly_known() {
        return Err(Diagnostic::error("a backend's argument cannot be sensitive, ephemeral or known only on apply")
            .at(&argument.value.span)
            .help("it is stored in the data folder, so pass secrets through the backend's environment variables"));
    }
    Ok(value)
}
