//! What an expression can see: named values, and the surroundings of function calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use settle_syntax::{Accessor, AccessorKind, Call, Diagnostic, Expr, ExprKind, Span};
use settle_value::{Str, Value};

pub trait Scope {
    /// The value that a reference starts with, and how many of its accessors that took.
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic>;

    /// `None` where functions may not be called.
    fn environment(&self) -> Option<&Environment>;

    /// The value of a function's argument, if the scope keeps it from an earlier evaluation.
    fn remembered(&self, _argument: &Expr) -> Option<Value> {
        None
    }

    /// Calls a function named `provider::…`.
    fn call_provider(&self, call: &Call, _arguments: Vec<Value>) -> Result<Value, Diagnostic> {
        Err(Diagnostic::error("provider functions cannot be called here")
            .at(&call.name_span)
            .help("use a built-in function or a fixed value"))
    }

    /// Is told of each file that a function looks at.
    fn note_file(&self, _path: &Path) {}

    /// How many `templatefile` and `templatestring` calls enclose this scope.
    fn template_depth(&self) -> usize {
        0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// The absolute path of the root module's folder, from which relative paths start.
    pub folder: PathBuf,
    /// The same by the name that the shell had for it when the run began. It is for values: open nothing by it.
    pub named_folder: PathBuf,
    /// The result of `plantimestamp()`, which is unknown while validating.
    pub plan_time: Option<Timestamp>,
    /// Only an apply calls the functions that differ on every call, such as `uuid()`. Until then they are unknown.
    pub is_applying: bool,
}

/// A name and the accessors that follow it: `aws_subnet.private[0].id`.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub root: &'a Str,
    pub accessors: &'a [Accessor],
    pub span: &'a Span,
}

impl<'a> Reference<'a> {
    /// The accessor at `position`, if it is `.name` or `["name"]`.
    pub fn name(&self, position: usize) -> Option<&'a Str> {
        match &self.accessors.get(position)?.kind {
            AccessorKind::Attribute(name) => Some(name),
            AccessorKind::Index(key) => match &key.kind {
                ExprKind::Literal(value) => match value.data() {
                    settle_value::Data::String(name) => Some(name),
                    _ => None,
                },
                _ => None,
            },
            AccessorKind::Splat(_) => None,
        }
    }
}

/// A scope with a few more names, such as those of a `for`.
pub struct Bindings<'a> {
    pub outer: &'a dyn Scope,
    pub values: &'a [(&'a str, Value)],
}

impl Scope for Bindings<'_> {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        match self.values.iter().find(|(name, _)| **name == **reference.root) {
            Some((_, value)) => Ok((value.clone(), 0)),
            None => self.outer.resolve(reference),
        }
    }

    fn environment(&self) -> Option<&Environment> {
        self.outer.environment()
    }

    fn call_provider(&self, call: &Call, arguments: Vec<Value>) -> Result<Value, Diagnostic> {
        self.outer.call_provider(call, arguments)
    }

    fn note_file(&self, path: &Path) {
        self.outer.note_file(path);
    }

    fn template_depth(&self) -> usize {
        self.outer.template_depth()
    }
}

/// A scope of nothing but the given values.
#[derive(Default)]
pub struct Variables {
    pub values: BTreeMap<Str, Value>,
    pub environment: Option<Environment>,
}

impl Scope for Variables {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        self.values.get(reference.root).map(|value| (value.clone(), 0)).ok_or_else(|| {
            Diagnostic::error(format!("`{}` cannot be used here", reference.root)).at(reference.span).suggest(
                reference.root,
                self.values.keys(),
                "write a fixed value, and put text in double quotes",
            )
        })
    }

    fn environment(&self) -> Option<&Environment> {
        self.environment.as_ref()
    }
}
