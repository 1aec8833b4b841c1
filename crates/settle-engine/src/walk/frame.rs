//! The values of one module instance. Each is computed once and then shared.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use settle_address::{InstanceKey, ModuleInstance, Resource};
use settle_config::{Module, Output};
use settle_value::{Str, Type, Value};

use super::expansion::{Expansion, Repeat};

pub(crate) struct Frame<'e> {
    pub address: ModuleInstance,
    pub module: &'e Module,
    /// What `count` and `each` mean in the call that made this instance.
    pub repeat: Repeat,
    pub variables: RefCell<BTreeMap<Str, Value>>,
    pub locals: RefCell<BTreeMap<Str, Value>>,
    pub outputs: RefCell<BTreeMap<Str, Value>>,
    resources: RefCell<HashMap<Resource, ResourceValues>>,
    calls: RefCell<HashMap<Str, CallValues>>,
}

struct ResourceValues {
    expansion: Expansion,
    ty: Type,
    instances: HashMap<InstanceKey, Value>,
    /// Where a partial plan makes the instances differ from the expansion: one that is left unmade is `false`, and one
    /// that is left undeleted is `true`.
    exceptions: BTreeMap<InstanceKey, bool>,
    whole: Option<Value>,
}

struct CallValues {
    expansion: Expansion,
    whole: Option<Value>,
    /// The whole with every instance unknown.
    outline: Option<Value>,
}

impl<'e> Frame<'e> {
    pub fn new(address: ModuleInstance, module: &'e Module, repeat: Repeat) -> Self {
        let (variables, locals, outputs, resources, calls) = Default::default();
        Self { address, module, repeat, variables, locals, outputs, resources, calls }
    }

    pub fn set_resource(&self, resource: &Resource, expansion: Expansion, ty: &Type) {
        let (instances, exceptions, whole) = Default::default();
        let values = ResourceValues { expansion, ty: ty.clone(), instances, exceptions, whole };
        self.resources.borrow_mut().insert(resource.clone(), values);
    }

    pub fn set_instance(&self, resource: &Resource, key: InstanceKey, value: Value) {
        if let Some(values) = self.resources.borrow_mut().get_mut(resource) {
            values.instances.insert(key, value);
            values.whole = None;
        }
    }

    /// Leaves an instance out of its block's value, or adds one that the expansion lacks.
    pub fn set_exception(&self, resource: &Resource, key: InstanceKey, value: Option<Value>) {
        if let Some(values) = self.resources.borrow_mut().get_mut(resource) {
            values.exceptions.insert(key.clone(), value.is_some());
            values.instances.extend(value.map(|value| (key, value)));
            values.whole = None;
        }
    }

    pub fn has_expanded(&self, resource: &Resource) -> bool {
        self.resources.borrow().contains_key(resource)
    }

    /// How many instances a block has here, once that is known.
    pub fn resource_count(&self, resource: &Resource) -> Option<u64> {
        self.resources.borrow().get(resource).filter(|it| it.expansion.is_known()).map(|it| it.expansion.size())
    }

    /// How many instances a call has here, once that is known.
    pub fn call_count(&self, name: &str) -> Option<u64> {
        self.calls.borrow().get(name).filter(|it| it.expansion.is_known()).map(|it| it.expansion.size())
    }

    /// An instance that has no value, being outside what is planned, is unknown.
    pub fn resource(&self, resource: &Resource) -> Value {
        let mut resources = self.resources.borrow_mut();
        let Some(ResourceValues { expansion, ty, instances, exceptions, whole }) = resources.get_mut(resource) else {
            return Value::dynamic();
        };
        let instance = |key| instances.get(&key).cloned().unwrap_or_else(|| Value::unknown(ty.clone()));
        let gather = || match exceptions.is_empty() {
            true => expansion.gather(instance),
            false => expansion.except(exceptions).gather(instance),
        };
        whole.get_or_insert_with(gather).clone()
    }

    pub fn set_call(&self, name: &Str, expansion: Expansion) {
        self.calls.borrow_mut().insert(name.clone(), CallValues { expansion, whole: None, outline: None });
    }

    /// The value of a whole call. Whoever asks has waited for the module to finish, so it can be kept.
    pub fn call(&self, name: &str, called: impl Fn() -> &'e Module, instance: impl Fn(InstanceKey) -> Value) -> Value {
        match self.calls.borrow_mut().get_mut(name) {
            Some(CallValues { expansion, whole, .. }) => {
                whole.get_or_insert_with(|| as_collection(expansion.gather(instance), expansion, called())).clone()
            }
            None => Value::dynamic(),
        }
    }

    /// Like [`Frame::call`], for a module that may not have finished.
    pub fn unfinished_call(&self, name: &str, instance: impl Fn(InstanceKey) -> Value) -> Value {
        self.calls.borrow().get(name).map_or_else(Value::dynamic, |values| values.expansion.gather(instance))
    }

    /// If a call has no instance with this key or name, a value in which looking for it fails as it would in the whole.
    pub fn call_lacking(&self, name: &str, key: Option<&InstanceKey>, key_name: Option<&Str>) -> Option<Value> {
        let mut calls = self.calls.borrow_mut();
        let CallValues { expansion, outline, .. } = calls.get_mut(name)?;
        let is_lacking = match (&*expansion, key) {
            (Expansion::Count(count), Some(InstanceKey::Index(index))) => index >= count,
            (Expansion::Count(_), Some(InstanceKey::Single)) => true,
            (Expansion::Each(entries), _) => key_name.is_some_and(|name| !entries.contains_key(name)),
            _ => false,
        };
        is_lacking.then(|| outline.get_or_insert_with(|| expansion.gather(|_| Value::dynamic())).clone())
    }

    pub fn output(&self, name: &str) -> Value {
        let unknown = || Value::unknown(self.module.outputs.get(name).map_or(Type::Dynamic, Output::ty));
        self.outputs.borrow().get(name).cloned().unwrap_or_else(unknown)
    }

    pub fn all_outputs(&self) -> Value {
        Value::object(self.module.outputs.keys().map(|name| (name.clone(), self.output(name))))
    }
}

/// As in Terraform, the instances of a module whose outputs all have exact types form a list or a map, even if empty.
fn as_collection(instances: Value, expansion: &Expansion, called: &Module) -> Value {
    let element = Type::object(called.outputs.iter().map(|(name, output)| (name.clone(), output.ty())));
    let ty = match expansion {
        _ if called.outputs.is_empty() || element.has_dynamic() => return instances,
        Expansion::Count(_) => Type::list(element),
        Expansion::Each(_) => Type::map(element),
        _ => return instances,
    };
    instances.convert(&ty).unwrap_or(instances)
}
