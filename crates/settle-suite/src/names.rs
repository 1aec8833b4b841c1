//! What `var` and `run` mean in a test file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use settle_config::{Config, Reading, TestFile, Variable};
use settle_engine::{Input, final_value};
use settle_lang::{Environment, Reference, Scope, evaluate};
use settle_project::Assignments;
use settle_syntax::{Attribute, Diagnostic};
use settle_value::{Marks, Str, Value};

/// How many of a file's variables may each lead to the next. They are evaluated by recursion.
const MAX_CHAIN: usize = 100;

/// The file's variables that have been needed so far. Each is evaluated once, so that `uuid()` names one thing.
pub(crate) type Computed = Rc<RefCell<BTreeMap<Str, Value>>>;

pub(crate) struct Names {
    pub file: Rc<TestFile>,
    pub reading: Reading,
    pub outside: Rc<Assignments>,
    pub config: Arc<Config>,
    /// The outputs of the runs that have ended.
    pub runs: BTreeMap<Str, Value>,
    pub computed: Computed,
    pub environment: Environment,
    pub being_computed: RefCell<Vec<Str>>,
}

impl Names {
    /// What the module gets for a variable that its run does not set.
    pub fn input(&self, variable: &Variable) -> Result<Option<Input>, Diagnostic> {
        let Some(value) = self.of_file(&variable.name)? else { return self.outside.input(variable) };
        let written = self.file.variables.get(&variable.name);
        Ok(Some(Input { value, span: written.map(|it| it.value.span.clone()) }))
    }

    pub fn assigned(&self, attribute: &Attribute) -> Result<Value, Diagnostic> {
        let value = evaluate(&attribute.value, self)?;
        if value.is_wholly_known() {
            return Ok(value);
        }
        Err(Diagnostic::error(format!("the value of `{}` is not known", attribute.name))
            .label(&attribute.value.span, "this uses an output of a run that only plans")
            .help("have that run apply, or use a value that its plan knows"))
    }

    /// The file's value, or else one from outside.
    pub fn of_file_or_outside(&self, name: &Str) -> Result<Option<Value>, Diagnostic> {
        self.of_file(name)?.map_or_else(|| self.of_outside(name), |value| Ok(Some(value)))
    }

    fn of_file(&self, name: &Str) -> Result<Option<Value>, Diagnostic> {
        if let Some(value) = self.computed.borrow().get(name) {
            return Ok(Some(value.clone()));
        }
        if let Some(declaration) = self.file.declarations.get(name) {
            return self.declared(declaration).map(Some);
        }
        // Within its own expression, a name means the value from outside.
        let attribute = self.file.variables.get(name).filter(|_| !self.being_computed.borrow().contains(name));
        let Some(attribute) = attribute else { return Ok(None) };
        if self.being_computed.borrow().len() >= MAX_CHAIN {
            let error = Diagnostic::error(format!("this goes through more than {MAX_CHAIN} variables"));
            return Err(error.at(&attribute.name_span).help("shorten the chain"));
        }
        self.being_computed.borrow_mut().push(name.clone());
        let value = self.assigned(attribute);
        self.being_computed.borrow_mut().pop();
        self.computed.borrow_mut().insert(name.clone(), value.clone()?);
        value.map(Some)
    }

    fn declared(&self, variable: &Variable) -> Result<Value, Diagnostic> {
        Ok(variable.marked(final_value(variable, self.outside.input(variable)?.as_ref())?))
    }

    fn of_outside(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        match self.config.root().variables.get(name) {
            Some(variable) => Ok(self.outside.input(variable)?.map(|input| input.value)),
            None => Ok(self.outside.untyped(name, self.reading == Reading::Terraform)),
        }
    }

    fn variable(&self, name: &Str) -> Result<Option<Value>, Diagnostic> {
        let default = || self.config.root().variables.get(name).and_then(|variable| variable.default.clone());
        match self.reading {
            Reading::Terraform => Ok(self.of_file_or_outside(name)?.or_else(default)),
            Reading::OpenTofu => {
                self.of_outside(name)?.or_else(default).map_or_else(|| self.of_file(name), |it| Ok(Some(it)))
            }
        }
    }

    pub fn outputs(&self, name: &str, reference: &Reference<'_>) -> Result<Value, Diagnostic> {
        self.runs.get(name).cloned().ok_or_else(|| {
            let error =
                Diagnostic::error(format!("no run named `{name}` has ended before this one")).at(reference.span);
            error.suggest(name, self.runs.keys(), "name a run that stands earlier in the file")
        })
    }
}

impl Scope for Names {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        match (&**reference.root, reference.name(0)) {
            // OpenTofu takes them from the state, where they have no marks.
            ("run", Some(name)) if self.reading == Reading::OpenTofu => {
                Ok((self.outputs(name, reference)?.stripped_of(Marks::SENSITIVE), 1))
            }
            ("run", Some(name)) => Ok((self.outputs(name, reference)?, 1)),
            ("var", Some(name)) => self.variable(name)?.map(|value| (value, 1)).ok_or_else(|| {
                let error = Diagnostic::error(format!("the variable `{name}` has no value in this test file"));
                let names = self.file.variables.keys().chain(self.file.declarations.keys());
                error.at(reference.span).suggest(name, names, "set it in the file's `variables` block, or with -var")
            }),
            _ => Err(Diagnostic::error(format!("`{}` cannot be used here", reference.span.text()))
                .at(reference.span)
                .help("outside of assertions, a test file sees only `var.NAME` and `run.NAME`")),
        }
    }

    fn environment(&self) -> Option<&Environment> {
        Some(&self.environment)
    }
}
