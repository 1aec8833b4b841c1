//! `variable` blocks.

use settle_lang::{TypeConstraint, constant, references};
use settle_syntax::{Diagnostic, Diagnostics, Span};
use settle_value::Str;

use super::condition;
use super::reference::starts_with;
use crate::content::{Content, Schema};
use crate::{Variable, overrides};

pub(super) const SCHEMA: Schema = Schema {
    attributes: &["type", "default", "description", "sensitive", "ephemeral", "nullable", "deprecated", "const"],
    blocks: &[("validation", 0)],
    is_open: false,
};

/// A `module` block could not set these, since they mean something else there.
const RESERVED_NAMES: [&str; 10] =
    ["source", "version", "providers", "count", "for_each", "depends_on", "lifecycle", "locals", "provider", "_"];

pub(super) fn decode(name: &Str, mut content: Content, errors: &mut Diagnostics) -> Variable {
    if RESERVED_NAMES.contains(&&**name) {
        let error = Diagnostic::error(format!("a variable cannot be named `{name}`")).at(&content.header);
        errors.push(error.help("choose another name; this one has its own meaning in a `module` block"));
    }
    let mut variable = Variable {
        name: name.clone(),
        header: content.header.clone(),
        description: None,
        constraint: None,
        default: None,
        written_default: None,
        sensitive: false,
        ephemeral: false,
        nullable: true,
        is_constant: None,
        deprecated: None,
        validations: condition::decode_all(&mut content, "validation", errors),
    };
    let is_about_variable = |condition| references(condition).iter().any(|used| starts_with(used, "var", name));
    for stray in variable.validations.iter().filter(|validation| !is_about_variable(&validation.condition)) {
        let error =
            Diagnostic::error(format!("this validation does not look at `var.{name}`")).at(&stray.condition.span);
        errors.push(error.help("test the variable's value, or move the condition to a `precondition`"));
    }
    let default_span =
        content.known.attribute("default").map_or(&content.header, |default| &default.value.span).clone();
    set_arguments(&mut variable, &mut content, errors);
    errors.take(fit_default(&mut variable, &default_span));
    variable
}

/// The default is converted at each step, so an override of the type starts from the converted value.
pub(super) fn apply_override(variable: &mut Variable, mut changes: Content, errors: &mut Diagnostics) {
    errors.extend(overrides::conditions(&changes.known));
    set_arguments(variable, &mut changes, errors);
    errors.take(fit_default(variable, &changes.header));
}

fn set_arguments(variable: &mut Variable, content: &mut Content, errors: &mut Diagnostics) {
    if let Some(constraint) = content.optional("type") {
        variable.constraint = errors.take(TypeConstraint::parse(&constraint));
    }
    if let Some(default) = content.optional("default") {
        variable.default = errors.take(constant(&default));
        variable.written_default = Some(default);
    }
    variable.description = errors.take(content.text("description")).flatten().or(variable.description.take());
    variable.deprecated = errors.take(content.text("deprecated")).flatten().or(variable.deprecated.take());
    let mut flag = |name| errors.take(content.flag(name)).flatten();
    variable.sensitive = flag("sensitive").unwrap_or(variable.sensitive);
    variable.ephemeral = flag("ephemeral").unwrap_or(variable.ephemeral);
    variable.nullable = flag("nullable").unwrap_or(variable.nullable);
    variable.is_constant = flag("const").or(variable.is_constant);
}

fn fit_default(variable: &mut Variable, blamed: &Span) -> Result<(), Diagnostic> {
    let Some(default) = &mut variable.default else { return Ok(()) };
    let invalid =
        |fault: &str| Diagnostic::error(format!("the default of variable `{}` {fault}", variable.name)).at(blamed);
    if default.is_null() && !variable.nullable {
        return Err(invalid("is null, though `nullable` is false").help("give it another default, or none"));
    }
    if let Some(constraint) = &variable.constraint {
        *default = constraint.apply(default.clone()).map_err(|error| {
            invalid("does not fit its type").detail(error.to_string()).help("change the default or the type")
        })?;
    }
    Ok(())
}
