//! `templatefile` and `templatestring`.

use settle_syntax::{Call, Diagnostic, SourceFile, is_identifier, parse_template};
use settle_value::{Entries, Type, Value};

use super::files::read_text;
use super::signature::{ANY, Arguments, Function, Outcome, STRING, wrong_type};
use super::{CallError, Context};
use crate::evaluate::value_of;
use crate::failure::Failure;
use crate::{Environment, Reference, Scope, references};

/// Low enough for the stack of any thread.
const MOST_DEPTH: usize = 32;

pub(super) fn functions() -> Vec<Function> {
    let from_file = |args: &Arguments<'_>| render(args.text(0), &read_text(args)?, args);
    let from_text = |args: &Arguments<'_>| render("the template", args.text(0), args);
    vec![
        Function::new("templatefile", [STRING.with_inner_marks(), ANY], Type::Dynamic, from_file).nullable(),
        Function::new("templatestring", [STRING, ANY], Type::Dynamic, from_text).nullable().marked_once_known(),
    ]
}

fn render(name: &str, text: &str, args: &Arguments<'_>) -> Outcome {
    let too_deep = format!("templates call each other deeper than the limit of {MOST_DEPTH} levels");
    if args.context.scope.template_depth() >= MOST_DEPTH {
        return Err(CallError::new(too_deep));
    }
    let variables = args[1].entries().ok_or_else(|| wrong_type(1, "a map or object of variables", &args[1]))?;
    if let Some(name) = variables.keys().find(|name| !is_identifier(name)) {
        return Err(CallError::at(1, format!("`{name}` cannot be the name of a variable")));
    }
    let template = parse_template(&SourceFile::new(name, text)).map_err(|error| CallError::at(0, error))?;
    let scope = TemplateScope { variables, caller: args.context };
    // A missing variable is an error even where it would not be evaluated.
    for reference in references(&template) {
        scope.resolve(&reference).map_err(|error| CallError::at(1, error))?;
    }
    // Each level would otherwise repeat the cause with its own place in front.
    value_of(&template, &scope)
        .map_err(Failure::into_plain)
        .map_err(|error| CallError::new(if error.detail == too_deep { too_deep } else { error.to_string() }))
}

/// The given variables, and the caller's functions.
struct TemplateScope<'a> {
    variables: &'a Entries,
    caller: &'a Context<'a>,
}

impl Scope for TemplateScope<'_> {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        self.variables.get(reference.root).map(|value| (value.clone(), 0)).ok_or_else(|| {
            Diagnostic::error(format!("the template uses `{}`, which is not among its variables", reference.root))
                .at(reference.span)
        })
    }

    fn environment(&self) -> Option<&Environment> {
        Some(self.caller.environment)
    }

    fn call_provider(&self, call: &Call, arguments: Vec<Value>) -> Result<Value, Diagnostic> {
        self.caller.scope.call_provider(call, arguments)
    }

    fn note_file(&self, path: &std::path::Path) {
        self.caller.scope.note_file(path);
    }

    fn template_depth(&self) -> usize {
        self.caller.scope.template_depth() + 1
    }
}
