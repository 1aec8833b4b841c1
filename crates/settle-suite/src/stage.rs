//! A run that is ready to be planned, and the part that it plays towards the engine.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use settle_address::{ModuleInstance, ProviderConfig, ResourceInstance};
use settle_config::{Reading, TestRun};
use settle_engine::{Input, Program, Trial};
use settle_lang::{Environment, Reference, Scope};
use settle_provider::Provider;
use settle_syntax::{Call, Diagnostic, Diagnostics};
use settle_value::{Str, Value};

use crate::assertions::{Findings, examine};
use crate::doubles::Doubles;
use crate::expectations::FailedChecks;
use crate::names::Names;
use crate::tests::Subject;

/// All that is fixed before a run plans. The last run that applied lends its own to the clean-up.
pub(crate) struct Prepared {
    pub position: usize,
    pub program: Rc<Program>,
    pub names: Names,
    /// The run's own variables, and the values of the module's.
    pub variables: BTreeMap<Str, Input>,
    pub doubles: Doubles,
}

/// One plan or apply of a run.
pub(crate) struct Stage {
    pub prepared: Rc<Prepared>,
    pub examines: bool,
    /// The objects that this file has made, and that `prevent_destroy` does not keep from the clean-up.
    pub disposable: BTreeSet<ResourceInstance>,
    pub failed_checks: FailedChecks,
    pub findings: RefCell<Option<Findings>>,
}

impl Prepared {
    pub fn new(
        position: usize,
        subject: &Subject,
        program: Rc<Program>,
        names: Names,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let (run, mut errors) = (&names.file.runs[position], Diagnostics::default());
        let mut variables = BTreeMap::new();
        for (name, attribute) in &run.variables {
            let span = Some(attribute.value.span.clone());
            variables.extend(errors.take(names.assigned(attribute)).map(|value| (name.clone(), Input { value, span })));
        }
        for variable in subject.config.root().variables.values().filter(|it| !run.variables.contains_key(&it.name)) {
            variables.extend(errors.take(names.input(variable)).flatten().map(|input| (variable.name.clone(), input)));
        }
        // A message would quote the line, and the secret with it.
        for (name, input) in &mut variables {
            if subject.config.root().variables.get(name).is_some_and(|it| it.sensitive || it.ephemeral) {
                input.span = None;
            }
        }
        errors.into_result(())?;
        let doubles = Doubles::of(run, subject, &names, warnings)?;
        Ok(Self { position, program, names, variables, doubles })
    }

    pub fn run(&self) -> &TestRun {
        &self.names.file.runs[self.position]
    }

    pub fn is_real(&self, instance: &ResourceInstance, provider: &ProviderConfig) -> bool {
        self.doubles.double(instance, provider).is_none()
    }
}

impl Stage {
    pub fn new(prepared: &Rc<Prepared>, examines: bool) -> Self {
        let (disposable, failed_checks, findings) = Default::default();
        Self { prepared: prepared.clone(), examines, disposable, failed_checks, findings }
    }
}

impl Trial for Stage {
    fn mock(&self, provider: &ProviderConfig) -> Option<Arc<dyn Provider>> {
        Some(Arc::new(self.prepared.doubles.mock(provider)?))
    }

    fn double(&self, instance: &ResourceInstance, provider: &ProviderConfig) -> Option<Arc<dyn Provider>> {
        Some(Arc::new(self.prepared.doubles.double(instance, provider)?))
    }

    fn module_outputs(&self, module: &ModuleInstance) -> Option<Value> {
        self.prepared.doubles.module_outputs(module)
    }

    fn provider_scope<'a>(&'a self, module: &'a dyn Scope) -> Box<dyn Scope + 'a> {
        // Terraform configures a file's providers once, from the file's own values.
        let variables = match self.prepared.names.reading {
            Reading::OpenTofu => Variables::OfModule,
            Reading::Terraform => Variables::OfFile,
        };
        Box::new(Around { module, prepared: Some(&self.prepared), outputs: None, variables })
    }

    fn may_destroy(&self, instance: &ResourceInstance) -> bool {
        self.disposable.contains(instance)
    }

    fn note_failed_check(&self, object: &str, diagnostic: &Diagnostic) {
        self.failed_checks.note(object, diagnostic);
    }

    fn examines(&self) -> bool {
        self.examines
    }

    fn examine(&self, module: &dyn Scope, outputs: Value) {
        self.findings.replace(Some(examine(&self.prepared, module, outputs)));
    }
}

/// For validation, in which nothing that a test file gives is known.
pub(crate) struct Unstaged;

impl Trial for Unstaged {
    fn provider_scope<'a>(&'a self, module: &'a dyn Scope) -> Box<dyn Scope + 'a> {
        Box::new(Around { module, prepared: None, outputs: None, variables: Variables::OfModule })
    }
}

/// The scope of the module under test, with the names that a test file adds.
pub(crate) struct Around<'a> {
    pub module: &'a dyn Scope,
    pub prepared: Option<&'a Prepared>,
    pub outputs: Option<&'a Value>,
    pub variables: Variables,
}

/// Which value counts for a variable that the module declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variables {
    /// Converted to its type.
    OfModule,
    AsGiven,
    OfFile,
}

impl Around<'_> {
    fn variable(&self, prepared: &Prepared, name: &Str) -> Result<Option<Value>, Diagnostic> {
        let declared = prepared.names.config.root().variables.get(name);
        let given = || prepared.variables.get(name).map(|input| input.value.clone());
        let value = match (declared, self.variables) {
            (Some(_), Variables::OfModule) => None,
            (Some(_), Variables::AsGiven) => given(),
            (_, Variables::OfFile) => prepared.names.of_file_or_outside(name)?.or_else(given),
            (None, _) => given().map_or_else(|| prepared.names.of_file_or_outside(name), |it| Ok(Some(it)))?,
        };
        Ok(value.map(|value| declared.map_or(value.clone(), |variable| variable.marked(value))))
    }
}

impl Scope for Around<'_> {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        match (&**reference.root, reference.name(0), self.prepared) {
            ("run" | "var", _, None) => Ok((Value::dynamic(), 0)),
            ("run", Some(name), Some(prepared)) => Ok((prepared.names.outputs(name, reference)?, 1)),
            ("run", _, Some(prepared)) => prepared.names.resolve(reference),
            ("var", Some(name), Some(prepared)) if let Some(value) = self.variable(prepared, name)? => Ok((value, 1)),
            ("var", Some(name), Some(prepared)) if !prepared.names.config.root().variables.contains_key(name) => {
                prepared.names.resolve(reference)
            }
            ("output", Some(name), _) if let Some(outputs) = self.outputs => {
                outputs.get(name).map(|value| (value.clone(), 1)).ok_or_else(|| {
                    let error = Diagnostic::error(format!("the module under test has no output `{name}`"));
                    let names = outputs.entries().into_iter().flat_map(|entries| entries.keys());
                    error.at(reference.span).suggest(name, names, "declare it, or correct the reference")
                })
            }
            _ => self.module.resolve(reference),
        }
    }

    fn environment(&self) -> Option<&Environment> {
        self.module.environment()
    }

    fn call_provider(&self, call: &Call, arguments: Vec<Value>) -> Result<Value, Diagnostic> {
        self.module.call_provider(call, arguments)
    }
}
