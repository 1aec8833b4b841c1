//! What names mean to an expression in a module instance.

use settle_address::{InstanceKey, Resource};
use settle_config::Repetition;
use settle_lang::{Environment, Reference, Scope};
use settle_syntax::{Call, Diagnostic};
use settle_value::{Marks, Str, Type, Value};

use super::expansion::Repeat;
use super::frame::Frame;
use super::{Phase, Walk, Wanted};
use crate::Run;
use crate::graph::referent::{Referent, attribute, literal_key};

pub(crate) struct FrameScope<'a, 'e> {
    walk: &'a Walk<'e>,
    frame: &'a Frame<'e>,
    repeat: Option<&'a Repeat>,
    /// The value of `self`.
    this: Option<&'a Value>,
}

impl<'e> Walk<'e> {
    pub fn scope<'a>(&'a self, frame: &'a Frame<'e>) -> FrameScope<'a, 'e> {
        FrameScope { walk: self, frame, repeat: None, this: None }
    }

    pub fn instance_scope<'a>(&'a self, wanted: &'a Wanted<'e>, this: Option<&'a Value>) -> FrameScope<'a, 'e> {
        self.scope(&wanted.frame).within(&wanted.repeat, this)
    }
}

impl<'a, 'e> FrameScope<'a, 'e> {
    pub fn within(self, repeat: &'a Repeat, this: Option<&'a Value>) -> Self {
        Self { repeat: Some(repeat), this, ..self }
    }

    fn resource(&self, resource: &Resource) -> Value {
        let is_single = |resource| {
            self.frame.module.resources.get(resource).is_some_and(|it| matches!(it.repetition, Repetition::Single))
        };
        if self.walk.phase == Phase::Validate && !is_single(resource) {
            Value::dynamic()
        } else {
            self.frame.resource(resource)
        }
    }

    fn call(&self, name: &Str, reference: &Reference<'_>) -> (Value, usize) {
        let child = |key: InstanceKey| self.walk.frame(&self.frame.address.child(name, key));
        let instance = |key: InstanceKey| child(key).map_or_else(Value::dynamic, |frame| frame.all_outputs());
        let called = || &self.walk.run.program.config.modules[&self.frame.address.path().child(name)];
        if let Some(call) = self.frame.module.calls.get(name).filter(|_| self.walk.phase == Phase::Validate) {
            let outputs = || instance(InstanceKey::Single).ty();
            let is_partly_typed =
                || called().outputs.values().any(|it| it.constraint.is_some()) && outputs().has_dynamic();
            match call.repetition {
                Repetition::Count(_) | Repetition::ForEach(_) if is_partly_typed() => return (Value::dynamic(), 1),
                Repetition::Count(_) => return (Value::unknown(Type::list(outputs())), 1),
                Repetition::ForEach(_) => return (Value::unknown(Type::map(outputs())), 1),
                Repetition::Enabled(_) => return (Value::unknown(outputs()), 1),
                Repetition::Single => {}
            }
        }
        let (key, position) = match literal_key(reference, 1) {
            Some(key) => (InstanceKey::from_value(key), 2),
            None => (Some(InstanceKey::Single), 1),
        };
        let Some(output) = attribute(reference, position) else { return (self.frame.call(name, called, instance), 1) };
        if let Some(outline) = self.frame.call_lacking(name, key.as_ref(), reference.name(1)) {
            return (outline, 1);
        }
        match key.and_then(child) {
            Some(frame) if frame.module.outputs.contains_key(output) => (frame.output(output), position + 1),
            Some(frame) => (frame.all_outputs(), position),
            None => (self.frame.unfinished_call(name, instance), 1),
        }
    }

    fn repetition(&self, reference: &Reference<'_>, name: &str) -> Result<Value, Diagnostic> {
        let repeat = self.repeat.cloned().unwrap_or_default();
        let (value, help) = match (&**reference.root, name) {
            ("count", "index") => (repeat.index, "it is only for blocks that have `count`"),
            ("each", "key") => (repeat.key, "it is only for blocks that have `for_each`"),
            ("each", "value") => (repeat.value, "it is only for blocks that have `for_each`"),
            _ => (None, "there are `count.index`, `each.key` and `each.value`"),
        };
        value.ok_or_else(|| unavailable(reference, name, help))
    }

    fn surroundings(&self, reference: &Reference<'_>, name: &str) -> Result<Value, Diagnostic> {
        let Run { program, inputs, .. } = self.walk.run;
        Ok(match (&**reference.root, name) {
            ("path", "module") => Value::string(self.frame.module.folder.as_str()),
            ("path", "root") => Value::string(program.config.root().folder.as_str()),
            ("path", "cwd") => Value::string(settle_sys::paths::slashed(&inputs.original_folder)),
            ("path", _) => {
                return Err(unavailable(reference, name, "there are `path.module`, `path.root` and `path.cwd`"));
            }
            (_, "workspace") => Value::string(inputs.workspace.as_str()),
            (_, "applying") if self.walk.phase == Phase::Validate => {
                Value::unknown(Type::Bool).with_marks(Marks::EPHEMERAL)
            }
            (_, "applying") => Value::bool(self.walk.phase == Phase::Apply).with_marks(Marks::EPHEMERAL),
            _ => return Err(unavailable(reference, name, "there are `terraform.workspace` and `terraform.applying`")),
        })
    }
}

fn unavailable(reference: &Reference<'_>, name: &str, help: &str) -> Diagnostic {
    Diagnostic::error(format!("`{}.{name}` cannot be used here", reference.root)).at(reference.span).help(help)
}

impl Scope for FrameScope<'_, '_> {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        let (referent, taken) = Referent::parse(reference)?;
        let computed = |value: Option<&Value>| value.cloned().unwrap_or_else(Value::dynamic);
        referent.check_declared(self.frame.module, reference)?;
        let value = match referent {
            Referent::Variable(name) => computed(self.frame.variables.borrow().get(name)),
            Referent::Local(name) => computed(self.frame.locals.borrow().get(name)),
            Referent::Resource(resource) => self.resource(&resource),
            Referent::Call(name) => return Ok(self.call(name, reference)),
            Referent::Repetition(name) => self.repetition(reference, name)?,
            Referent::Surroundings(name) => self.surroundings(reference, name)?,
            Referent::This => self.this.cloned().ok_or_else(|| {
                Diagnostic::error("`self` cannot be used here")
                    .at(reference.span)
                    .help("it is for provisioners and postconditions")
            })?,
        };
        Ok((value, taken))
    }

    fn environment(&self) -> Option<&Environment> {
        Some(&self.walk.environment)
    }

    fn note_file(&self, path: &std::path::Path) {
        // A pipe or a device would not give the same bytes twice, and might not end.
        if self.walk.phase == Phase::Plan && (path.is_file() || !path.exists()) {
            self.walk.files_read.borrow_mut().insert(path.to_owned());
        }
    }

    fn call_provider(&self, call: &Call, arguments: Vec<Value>) -> Result<Value, Diagnostic> {
        self.walk.call_provider_function(self.frame, call, arguments)
    }
}
