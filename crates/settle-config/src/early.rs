//! Evaluation while modules are still being loaded, when only variables, locals and paths have values.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use settle_lang::{Environment, Reference, Scope, evaluate};
use settle_syntax::{Call, Diagnostic, Expr, Span};
use settle_value::{Marks, Str, Value};

use crate::content::as_text;
use crate::{Config, Module, ModuleCall, Variable};

/// How many variables and locals may each lead to the next. They are evaluated by recursion.
const MAX_CHAIN: usize = 100;

/// Where a run takes place.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub workspace: &'a str,
    /// The root module's folder as the shell names it, for `path.cwd` and `abspath`.
    pub named_folder: &'a Path,
}

/// What the scopes of all modules share.
pub(crate) struct EarlyContext<'a> {
    inputs: &'a dyn Fn(&Variable) -> Option<Value>,
    environment: Environment,
    workspace: String,
    /// What is being evaluated, for messages.
    purpose: &'static str,
    chain_length: Cell<usize>,
    /// What has no value yet is unknown for now, and not an error.
    allows_unknown: Cell<bool>,
    /// A variable of the root module was needed, and has no value.
    lacks_input: Cell<bool>,
}

/// The call that leads to a module, and the scope of its arguments. The root has none.
pub(crate) type Caller<'a> = Option<(&'a ModuleCall, &'a EarlyScope<'a>)>;

pub(crate) struct EarlyScope<'a> {
    pub module: &'a Module,
    caller: Caller<'a>,
    context: Rc<EarlyContext<'a>>,
    /// The root of a reference, `count` or `each`, with its value in one instance of a block.
    repeat: Option<(&'static str, Value)>,
    /// A value that is still being computed is `None`.
    values: RefCell<HashMap<ValueKey, Option<Value>>>,
}

/// The two names of a reference, and whether unknown values were allowed.
type ValueKey = (Str, Str, bool);

/// What a `backend` or `encryption` block can see: the root module's variables and locals, paths and the workspace.
///
/// `folder` is the absolute path of the root module. `inputs` is asked only for the variables that are used.
pub fn early_scope<'a>(
    config: &'a Config,
    inputs: &'a dyn Fn(&Variable) -> Option<Value>,
    folder: &Path,
    site: Site<'_>,
) -> impl Scope + use<'a> {
    let context = EarlyContext::for_modules(inputs, folder.into(), site);
    let context = EarlyContext { purpose: "a setting of the state", ..context };
    EarlyScope::new(config.root(), None, Rc::new(context))
}

impl<'a> EarlyContext<'a> {
    pub fn for_modules(inputs: &'a dyn Fn(&Variable) -> Option<Value>, folder: PathBuf, site: Site<'_>) -> Self {
        Self {
            inputs,
            environment: Environment { folder, named_folder: site.named_folder.into(), ..Environment::default() },
            workspace: site.workspace.to_owned(),
            purpose: "the source of a module",
            chain_length: Cell::new(0),
            allows_unknown: Cell::new(false),
            lacks_input: Cell::new(false),
        }
    }
}

impl<'a> EarlyScope<'a> {
    pub fn new(module: &'a Module, caller: Caller<'a>, context: Rc<EarlyContext<'a>>) -> Self {
        Self { module, caller, context, repeat: None, values: RefCell::default() }
    }

    pub fn in_instance(&self, repeat: Option<(&'static str, Value)>) -> Self {
        Self { repeat, values: self.values.clone(), ..Self::new(self.module, self.caller, self.context.clone()) }
    }

    pub fn of_call(&'a self, call: &'a ModuleCall, module: &'a Module) -> Self {
        Self::new(module, Some((call, self)), self.context.clone())
    }

    /// Nothing unless it is wholly known before any provider runs.
    pub fn known_value(&self, expr: &Expr) -> Option<Value> {
        self.early_value(expr).ok().filter(Value::is_wholly_known).map(|value| value.without_deep_marks())
    }

    /// Whether this module, or one that leads to it, is the one in `folder`.
    pub fn is_within(&self, folder: &str) -> bool {
        self.module.folder == folder || self.caller.is_some_and(|(_, caller)| caller.is_within(folder))
    }

    fn root_folder(&self) -> &str {
        self.caller.map_or(self.module.folder.as_str(), |(_, caller)| caller.root_folder())
    }

    pub fn source_text(&self, source: &Expr) -> Result<String, Diagnostic> {
        as_text(&self.plain_value(source, "source")?, "source", &source.span)
    }

    pub fn version_text(&self, version: &Expr) -> Result<Option<String>, Diagnostic> {
        let value = self.plain_value(version, "version")?;
        (!value.is_null()).then(|| as_text(&value, "version", &version.span)).transpose()
    }

    /// The arguments that the caller gives to `const` variables, where they cannot be computed yet.
    pub fn inconstant_arguments(&self) -> Vec<Diagnostic> {
        let Some((call, caller)) = self.caller else { return Vec::new() };
        let constants = self.module.variables.values().filter(|variable| variable.is_constant == Some(true));
        let check = |variable: &Variable| {
            let argument = &call.arguments.get(&variable.name)?.value;
            // A variable of the root module may still be asked for.
            let cause = caller.early_value(argument).err().filter(|_| !self.context.lacks_input.get())?;
            let summary = format!("the variable `{}` is `const`, and this value is not constant", variable.name);
            let error = Diagnostic::error(summary).at(&argument.span).label(&variable.header, "declared here");
            Some(error.detail(cause.to_string()).help("build it from variables and locals, or remove `const`"))
        };
        constants.filter_map(check).collect()
    }

    /// As in Terraform, what has no value yet does no harm unless the result depends on it. The second evaluation
    /// then tells which reference is at fault.
    fn early_value(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        self.context.allows_unknown.set(true);
        let value = evaluate(expr, self);
        self.context.allows_unknown.set(false);
        match value {
            Ok(value) if !value.is_wholly_known() => evaluate(expr, self).map(|_| value),
            result => result,
        }
    }

    fn unknown_or(&self, error: Diagnostic) -> Result<Value, Diagnostic> {
        if self.context.allows_unknown.get() { Ok(Value::dynamic()) } else { Err(error) }
    }

    fn plain_value(&self, expr: &Expr, argument: &str) -> Result<Value, Diagnostic> {
        let value = self.early_value(expr)?;
        if !value.deep_marks().is_empty() || !value.is_known() {
            let summary = format!("the {argument} of a module cannot be sensitive, ephemeral or known only on apply");
            return Err(Diagnostic::error(summary).at(&expr.span).help("build it from plain variables and locals"));
        }
        Ok(value)
    }

    fn named_value(&self, root: &Str, name: &Str, span: &Span) -> Result<Value, Diagnostic> {
        let key = (root.clone(), name.clone(), self.context.allows_unknown.get());
        if let Some(known) = self.values.borrow().get(&key) {
            return known.clone().ok_or_else(|| {
                Diagnostic::error(format!("`{root}.{name}` depends on itself")).at(span).help("break the cycle")
            });
        }
        let chain_length = self.context.chain_length.get();
        if chain_length >= MAX_CHAIN {
            let error =
                Diagnostic::error(format!("{} goes through more than {MAX_CHAIN} named values", self.context.purpose));
            return Err(error.at(span).help("shorten the chain"));
        }
        self.values.borrow_mut().insert(key.clone(), None);
        self.context.chain_length.set(chain_length + 1);
        let value = if &**root == "var" { self.variable(name, span) } else { self.local(name, span) };
        self.context.chain_length.set(chain_length);
        match &value {
            Ok(value) => self.values.borrow_mut().insert(key, Some(value.clone())),
            Err(_) => self.values.borrow_mut().remove(&key),
        };
        value
    }

    fn local(&self, name: &str, span: &Span) -> Result<Value, Diagnostic> {
        let local =
            self.module.locals.get(name).ok_or_else(|| undeclared("local", name, self.module.locals.keys(), span))?;
        evaluate(&local.value, self)
    }

    fn variable(&self, name: &str, span: &Span) -> Result<Value, Diagnostic> {
        let variables = &self.module.variables;
        let variable = variables.get(name).ok_or_else(|| undeclared("var", name, variables.keys(), span))?;
        if variable.is_constant == Some(false) {
            let summary = format!("variable `{name}` is not constant, and {} needs it", self.context.purpose);
            let error = Diagnostic::error(summary).at(span).label(&variable.header, "declared with `const = false`");
            return self.unknown_or(error.help("set `const = true`, or use another value"));
        }
        let given = match self.caller {
            None => (self.context.inputs)(variable),
            Some((call, scope)) => {
                call.arguments.get(name).map(|argument| evaluate(&argument.value, scope)).transpose()?
            }
        };
        let given = given.filter(|value| variable.nullable || !value.is_null());
        let Some(mut value) = given.or_else(|| variable.default.clone()) else {
            self.context.lacks_input.set(true);
            let summary = format!("variable `{name}` has no value, and {} needs it", self.context.purpose);
            let error = Diagnostic::error(summary).at(&variable.header).label(span, "needed here");
            return self.unknown_or(error.help("give it a default or a value, for `init` as for every other command"));
        };
        if let Some(constraint) = &variable.constraint {
            value = constraint.apply(value).map_err(|error| {
                let summary = format!("the value of variable `{name}` does not fit its type");
                Diagnostic::error(summary)
                    .at(&variable.header)
                    .detail(error.to_string())
                    .help("change the value or the type")
            })?;
        }
        let sensitive = if variable.sensitive { Marks::SENSITIVE } else { Marks::NONE };
        let ephemeral = if variable.ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
        Ok(value.with_marks(sensitive).with_marks(ephemeral))
    }
}

fn undeclared<'a>(root: &str, name: &str, declared: impl Iterator<Item = &'a Str>, span: &Span) -> Diagnostic {
    Diagnostic::error(format!("`{root}.{name}` is not declared")).at(span).suggest(
        name,
        declared,
        "declare it in this module",
    )
}

impl Scope for EarlyScope<'_> {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        if let Some((_, value)) = self.repeat.as_ref().filter(|(root, _)| **root == **reference.root) {
            return Ok((value.clone(), 0));
        }
        let value = match (&**reference.root, reference.name(0)) {
            ("var" | "local", Some(name)) => self.named_value(reference.root, name, reference.span)?,
            ("path", Some(name)) if &**name == "module" => Value::string(self.module.folder.as_str()),
            ("path", Some(name)) if &**name == "root" => Value::string(self.root_folder()),
            ("path", Some(name)) if &**name == "cwd" => {
                Value::string(settle_sys::paths::slashed(&self.context.environment.named_folder))
            }
            ("terraform" | "tofu", Some(name)) if &**name == "workspace" => {
                Value::string(self.context.workspace.as_str())
            }
            _ => {
                let purpose = self.context.purpose;
                let error =
                    Diagnostic::error(format!("`{}` has no value yet when {purpose} is needed", reference.span.text()));
                let help = "use only variables, locals, `path` and `terraform.workspace` there";
                return Ok((self.unknown_or(error.at(reference.span).help(help))?, reference.accessors.len()));
            }
        };
        Ok((value, 1))
    }

    fn call_provider(&self, call: &Call, _arguments: Vec<Value>) -> Result<Value, Diagnostic> {
        let error = Diagnostic::error(format!("no provider runs yet when {} is needed", self.context.purpose));
        self.unknown_or(error.at(&call.name_span).help("use a built-in function or a fixed value"))
    }

    fn environment(&self) -> Option<&Environment> {
        Some(&self.context.environment)
    }
}
