//! Variables, locals, outputs and checks.

use settle_config::{Output, Variable};
use settle_syntax::{Diagnostic, Severity, Span};
use settle_value::{Marks, Number, Str, Type, Value};

use super::conditions::Checked;
use super::frame::Frame;
use super::{Phase, Walk};
use crate::expression::evaluate_fully;
use crate::{Fallible, Input};

impl<'e> Walk<'e> {
    pub(super) fn evaluate_variable(&self, frame: &Frame<'e>, name: &Str) -> Fallible<()> {
        let variable = &frame.module.variables[name];
        let given = self.given(frame, variable)?;
        self.has_unstorable.update(|seen| seen || variable.ephemeral);
        let declared_marks = [(variable.sensitive, Marks::SENSITIVE), (variable.ephemeral, Marks::EPHEMERAL)];
        let mark = |value: Value| {
            declared_marks.iter().filter(|(on, _)| *on).fold(value, |it, (_, mark)| it.with_marks(*mark))
        };
        let ty = variable.constraint.as_ref().map_or(Type::Dynamic, |constraint| constraint.ty.without_optional());
        // The call has the error for an argument that it leaves out.
        let is_missing = given.is_none() && variable.default.is_none();
        let is_open = self.phase == Phase::Validate && (frame.address.is_root() || is_missing);
        let value = mark(if is_open { Value::unknown(ty.clone()) } else { final_value(variable, given.as_ref())? });
        if let Some(Input { span, .. }) = given.as_ref().filter(|given| !given.value.is_null())
            && let Some(notice) = variable.deprecated.as_ref().filter(|_| self.phase != Phase::Apply)
            // What validation does not know may turn out to be null.
            && (self.phase == Phase::Plan || value.is_known())
            && self.run.warns_of_variables_in(&frame.address.path())
        {
            let warning = Diagnostic::warning(format!("the variable `{name}` is deprecated")).detail(notice);
            self.run.runtime.report(warning.at(span.as_ref().unwrap_or(&variable.header)));
        }
        self.run.runtime.learn_secrets(&value);
        frame.variables.borrow_mut().insert(name.clone(), value);
        let place = given.and_then(|given| given.span).unwrap_or_else(|| variable.header.clone());
        let checked = Checked::named(frame, "var", name);
        self.check(&checked, &variable.validations, &self.scope(frame), Severity::Error)
            .map_err(|errors| errors.map(|error| error.label_first(&place, format!("the value of `{name}`"))))?;
        // A module must be valid whatever it is given.
        if self.phase == Phase::Validate {
            frame.variables.borrow_mut().insert(name.clone(), mark(Value::unknown(ty)));
        }
        Ok(())
    }

    fn given(&self, frame: &Frame<'e>, variable: &Variable) -> Fallible<Option<Input>> {
        let Some(((call, _), parents)) = frame.address.0.split_last() else {
            return Ok(self.inputs.get(&variable.name).cloned());
        };
        let Some(parent) = self.frame(&frame.address.ancestor(parents.len())) else { return Ok(None) };
        let Some(argument) = parent.module.calls[call].arguments.get(&variable.name) else { return Ok(None) };
        let value = evaluate_fully(&argument.value, &self.scope(&parent).within(&frame.repeat, None))?;
        if !variable.ephemeral && value.deep_marks().contains(Marks::EPHEMERAL) {
            return Err(Diagnostic::error(format!("the variable `{}` cannot take an ephemeral value", variable.name))
                .at(&argument.value.span)
                .help("declare it with `ephemeral = true`")
                .into());
        }
        Ok(Some(Input { value, span: Some(argument.value.span.clone()) }))
    }

    pub(super) fn evaluate_local(&self, frame: &Frame<'e>, name: &Str) -> Fallible<()> {
        let value = evaluate_fully(&frame.module.locals[name].value, &self.scope(frame))?;
        frame.locals.borrow_mut().insert(name.clone(), value);
        Ok(())
    }

    pub(super) fn evaluate_output(&self, frame: &Frame<'e>, name: &Str) -> Fallible<()> {
        let output = &frame.module.outputs[name];
        let scope = self.scope(frame);
        self.check(&Checked::named(frame, "output", name), &output.preconditions, &scope, self.condition_severity())?;
        let mut value = typed(output, evaluate_fully(&output.value, &scope)?)?;
        let is_root = frame.address.is_root();
        let refuse =
            |summary: String, span: &Span, help: &str| Err(Diagnostic::error(summary).at(span).help(help).into());
        if is_root && output.ephemeral && self.run.trial().is_none() {
            let summary = "an output of the root module cannot be ephemeral".to_owned();
            return refuse(summary, &output.header, "remove `ephemeral`; these outputs are kept in the state");
        }
        if !output.ephemeral && value.deep_marks().contains(Marks::EPHEMERAL) {
            let help =
                if is_root { "the root module's outputs are stored: leave it out" } else { "add `ephemeral = true`" };
            return refuse(format!("the output `{name}` cannot hold an ephemeral value"), &output.value.span, help);
        }
        if is_root && !output.sensitive && value.deep_marks().contains(Marks::SENSITIVE) {
            let summary = format!("the output `{name}` holds a sensitive value");
            return refuse(summary, &output.header, "add `sensitive = true` if that is meant");
        }
        if is_root {
            value = as_stored(&value);
        }
        for (is_declared, mark) in [(output.sensitive, Marks::SENSITIVE), (output.ephemeral, Marks::EPHEMERAL)] {
            value = if is_declared { value.with_marks(mark) } else { value };
        }
        // A caller must be valid whatever it gets, so to validation an output stays unknown.
        if self.phase != Phase::Validate {
            frame.outputs.borrow_mut().insert(name.clone(), value);
        }
        Ok(())
    }

    /// A failed assertion is a warning, and so is one that cannot be evaluated.
    pub(super) fn evaluate_check(&self, frame: &Frame<'e>, name: &Str) -> Fallible<()> {
        let assertions = &frame.module.checks[name].assertions;
        let result =
            self.check(&Checked::named(frame, "check", name), assertions, &self.scope(frame), Severity::Warning);
        self.note_undecided_check(frame, name);
        match result {
            Err(halt) if self.phase != Phase::Validate => {
                let errors = halt.into_errors();
                self.run.runtime.report(errors.map(|error| Diagnostic { severity: Severity::Warning, ..error }));
                Ok(())
            }
            result => result,
        }
    }
}

/// The value that the module sees: the given one or the default, converted.
pub fn final_value(variable: &Variable, given: Option<&Input>) -> Result<Value, Diagnostic> {
    let name = &variable.name;
    let place: &Span = given.and_then(|given| given.span.as_ref()).unwrap_or(&variable.header);
    let Some(given) = given.filter(|given| variable.nullable || !given.value.is_null()) else {
        return variable.default.clone().ok_or_else(|| match given {
            Some(_) => {
                Diagnostic::error(format!("the variable `{name}` cannot be null")).at(place).help("give it a value")
            }
            None => Diagnostic::error(format!("the variable `{name}` has no value"))
                .at(place)
                .help(format!("set it with -var {name}=…, in a .tfvars file, or as TF_VAR_{name}")),
        });
    };
    let Some(constraint) = &variable.constraint else { return Ok(given.value.clone()) };
    constraint.apply(given.value.clone()).map_err(|error| {
        // The path to the fault can hold the keys of a map.
        let is_secret = variable.sensitive || variable.ephemeral || !given.value.deep_marks().is_empty();
        let cause = if is_secret { error.message } else { error.to_string() };
        Diagnostic::error(format!("the value of the variable `{name}` has the wrong type"))
            .label(place, cause)
            .help(format!("give a value of type {}, as {} declares", constraint.ty, variable.header))
    })
}

fn typed(output: &Output, value: Value) -> Result<Value, Diagnostic> {
    let Some(constraint) = &output.constraint else { return Ok(value) };
    let is_secret = output.sensitive || output.ephemeral || !value.deep_marks().is_empty();
    constraint.apply(value).map_err(|error| {
        // The path to the fault can hold the keys of a map.
        let cause = if is_secret { error.message } else { error.to_string() };
        Diagnostic::error(format!("the value of the output `{}` has the wrong type", output.name))
            .label(&output.value.span, cause)
            .help(format!("give a value of type {}, or change the output's `type`", constraint.ty))
    })
}

/// A large number that came from a double prints with fewer digits than it has, and would never equal its stored form.
fn as_stored(value: &Value) -> Value {
    match value.as_number() {
        Some(number) => match number.to_i64() {
            Some(whole) => Value::number(whole).with_marks(value.marks()),
            None => Number::parse(&number.to_string())
                .map_or_else(|| value.clone(), Value::number)
                .with_marks(value.marks()),
        },
        None => value.map_children(|_, child| as_stored(child)),
    }
}
