//! Validations, preconditions, postconditions and assertions, and the record of how they came out.

use std::cell::RefCell;
use std::collections::BTreeMap;

use settle_address::Mode;
use settle_config::{Condition, Config};
use settle_lang::{Scope, evaluate_as, with_values};
use settle_state::{CheckResult, CheckStatus, CheckedObject};
use settle_syntax::{Diagnostic, Diagnostics, Severity};
use settle_value::{Str, Type, Value};

use super::frame::Frame;
use super::{Phase, Walk, Wanted};
use crate::Fallible;
use crate::expression::evaluate_fully;

/// The thing that conditions belong to.
pub(crate) enum Checked<'a, 'e> {
    Named { frame: &'a Frame<'e>, keyword: &'static str, name: &'a Str },
    Instance(&'a Wanted<'e>),
}

impl<'a, 'e> Checked<'a, 'e> {
    pub fn named(frame: &'a Frame<'e>, keyword: &'static str, name: &'a Str) -> Self {
        Checked::Named { frame, keyword, name }
    }

    /// The address of its declaration, and its own.
    pub(super) fn addresses(&self) -> (String, String) {
        match self {
            Checked::Instance(wanted) => (wanted.address.path().to_string(), wanted.address.to_string()),
            Checked::Named { frame, keyword, name } => {
                (qualified(frame.address.path(), keyword, name), qualified(&frame.address, keyword, name))
            }
        }
    }
}

fn qualified(module: impl ToString, keyword: &str, name: &str) -> String {
    format!("{}.{keyword}.{name}", module.to_string()).trim_start_matches('.').to_owned()
}

/// The outcomes so far, by declaration and by object.
#[derive(Default)]
pub(crate) struct Checks(RefCell<BTreeMap<String, BTreeMap<String, CheckedObject>>>);

impl Checks {
    pub fn record(&self, checked: &Checked<'_, '_>, status: CheckStatus, message: Option<String>) {
        let (declaration, object_addr) = checked.addresses();
        let mut outcomes = self.0.borrow_mut();
        let entry = outcomes.entry(declaration).or_default().entry(object_addr.clone());
        let object = entry.or_insert(CheckedObject { object_addr, status, failure_messages: Vec::new() });
        object.status = object.status.max(status);
        object.failure_messages.extend(message);
    }

    /// A result for everything that has conditions. What was never reached is unknown, unless the walk was complete.
    pub fn results(&self, config: &Config, is_complete: bool) -> Vec<CheckResult> {
        let mut declared: Vec<(&str, String)> = Vec::new();
        for (path, module) in &config.modules {
            let variables = module.variables.values().filter(|it| !it.validations.is_empty());
            declared.extend(variables.map(|it| ("var", qualified(path, "var", &it.name))));
            let outputs = module.outputs.values().filter(|it| !it.preconditions.is_empty());
            declared.extend(outputs.map(|it| ("output", qualified(path, "output", &it.name))));
            declared.extend(module.checks.keys().map(|name| ("check", qualified(path, "check", name))));
            for (resource, block) in module.resources.iter().filter(|(resource, _)| resource.mode != Mode::Ephemeral) {
                if !block.lifecycle.preconditions.is_empty() || !block.lifecycle.postconditions.is_empty() {
                    let path = settle_address::ResourcePath { module: path.clone(), resource: resource.clone() };
                    declared.push(("resource", path.to_string()));
                }
            }
        }
        let outcomes = self.0.borrow();
        let result = |(kind, config_addr): (&str, String)| {
            let objects: Option<Vec<CheckedObject>> =
                outcomes.get(&config_addr).map(|it| it.values().cloned().collect());
            let status = objects.iter().flatten().map(|object| object.status).max();
            let status = status.unwrap_or(if is_complete { CheckStatus::Pass } else { CheckStatus::Unknown });
            CheckResult { object_kind: kind.to_owned(), config_addr, status, objects }
        };
        declared.into_iter().map(result).collect()
    }
}

impl<'e> Walk<'e> {
    pub(super) fn condition_severity(&self) -> Severity {
        if self.is_lenient { Severity::Warning } else { Severity::Error }
    }

    pub fn check_preconditions(&self, wanted: &Wanted<'e>) -> Fallible<()> {
        let conditions = &wanted.declared.block.lifecycle.preconditions;
        self.check(
            &Checked::Instance(wanted),
            conditions,
            &self.instance_scope(wanted, None),
            self.condition_severity(),
        )
    }

    /// Publishes an instance's value, and checks its postconditions against it.
    pub fn conclude(&self, wanted: &Wanted<'e>, value: Value) -> Fallible<()> {
        wanted.publish(value.clone());
        let conditions = &wanted.declared.block.lifecycle.postconditions;
        self.check(
            &Checked::Instance(wanted),
            conditions,
            &self.instance_scope(wanted, Some(&value)),
            self.condition_severity(),
        )
    }

    /// A condition that does not hold has the given severity. One that cannot be evaluated is an error.
    pub(super) fn check(
        &self,
        checked: &Checked<'_, 'e>,
        conditions: &[Condition],
        scope: &dyn Scope,
        severity: Severity,
    ) -> Fallible<()> {
        // Validation cannot tell whether a resource has instances, and a check only ever warns.
        let counts =
            self.phase != Phase::Validate || matches!(checked, Checked::Named { keyword: "var" | "output", .. });
        let mut problems = Diagnostics::default();
        for condition in conditions {
            let outcome = problems.take(evaluate_as(&condition.condition, &Type::Bool, "the condition", scope));
            if self.phase == Phase::Validate && !matches!(checked, Checked::Named { keyword: "var", .. }) {
                problems.take(evaluate_fully(&condition.error_message, scope));
            }
            let (status, message) = match outcome.map(|outcome| outcome.as_bool()) {
                None => (CheckStatus::Error, None),
                Some(Some(true)) => (CheckStatus::Pass, None),
                Some(Some(false)) if counts => (CheckStatus::Fail, Some(message(condition, scope))),
                Some(_) => (CheckStatus::Unknown, None),
            };
            problems.extend(message.as_ref().map(|message| {
                let failed =
                    Diagnostic::new(severity, format!("a condition of {} does not hold", checked.addresses().1))
                        .label(&condition.condition.span, "this is false")
                        .detail(message);
                self.note_failed_check(checked, &failed);
                with_values(failed, &condition.condition, scope)
            }));
            self.checks.record(checked, status, message);
            // A later rule of a variable may rely on the earlier ones.
            if problems.has_errors() && matches!(checked, Checked::Named { keyword: "var", .. }) {
                break;
            }
        }
        if problems.has_errors() {
            return Err(problems.into());
        }
        self.run.runtime.report(problems);
        Ok(())
    }
}

fn message(condition: &Condition, scope: &dyn Scope) -> String {
    match evaluate_as(&condition.error_message, &Type::String, "the error message", scope) {
        Ok(message) if !message.marks().is_empty() => {
            "Its message is hidden, because it holds a sensitive value.".to_owned()
        }
        Ok(message) => message.as_str().unwrap_or("Its message is not known until apply.").trim().to_owned(),
        Err(error) => format!("Its message cannot be evaluated: {error}"),
    }
}
