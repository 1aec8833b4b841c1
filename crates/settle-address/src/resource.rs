//! Addresses of modules and resources. A declaration and its instances differ in type.

use std::fmt;
use std::sync::Arc;

use settle_value::{Str, Value, quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Action,
    Data,
    Ephemeral,
    /// Only in query files.
    List,
    Managed,
}

/// A `resource`, `data`, `ephemeral` or `action` block within its module: `aws_subnet.private`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub mode: Mode,
    pub type_name: Str,
    pub name: Str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    Single,
    Index(u64),
    Key(Str),
}

/// A module in the configuration, whatever its instances: `module.net.module.subnets`. The root is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(pub Arc<[Str]>);

/// One expansion of a module: `module.net["eu"].module.subnets[0]`. The root is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleInstance(pub Arc<[(Str, InstanceKey)]>);

/// A block in the configuration, whatever its instances: `module.net.aws_subnet.private`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourcePath {
    pub module: ModulePath,
    pub resource: Resource,
}

/// One expansion of a block: `module.net["eu"].aws_subnet.private[0]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceInstance {
    pub module: ModuleInstance,
    pub resource: Resource,
    pub key: InstanceKey,
}

/// An address as a person writes it in `-target`, `moved` or `state list`: a module or a resource, where a missing
/// key at the end stands for every instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Module(ModuleInstance),
    Resource(ResourceInstance),
}

impl Mode {
    /// The word for it in state files and JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Mode::Action => "action",
            Mode::Data => "data",
            Mode::Ephemeral => "ephemeral",
            Mode::List => "list",
            Mode::Managed => "managed",
        }
    }

    /// The kind of block that declares it.
    pub fn keyword(self) -> &'static str {
        if self == Mode::Managed { "resource" } else { self.name() }
    }
}

impl InstanceKey {
    pub fn to_value(&self) -> Option<Value> {
        match self {
            InstanceKey::Single => None,
            InstanceKey::Index(index) => Some(Value::number(*index)),
            InstanceKey::Key(key) => Some(Value::string(key.clone())),
        }
    }

    /// The key that a known string or whole number stands for.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some(key) => Some(InstanceKey::Key(key.into())),
            None => value.as_number()?.to_u64().map(InstanceKey::Index),
        }
    }
}

impl ModulePath {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, call: &Str) -> Self {
        Self(self.0.iter().chain([call]).cloned().collect())
    }

    pub fn keyless(&self) -> ModuleInstance {
        ModuleInstance(self.0.iter().map(|call| (call.clone(), InstanceKey::Single)).collect())
    }

    /// The path of what lies at `below` within this module.
    pub fn join(&self, below: &ModulePath) -> Self {
        Self(self.0.iter().chain(&*below.0).cloned().collect())
    }

    /// The calling module and the name of the call.
    pub fn parent(&self) -> Option<(ModulePath, &Str)> {
        self.0.split_last().map(|(call, rest)| (Self(rest.into()), call))
    }

    /// Whether `other` is this module or lies within it.
    pub fn contains(&self, other: &ModulePath) -> bool {
        other.0.starts_with(&self.0)
    }
}

impl ModuleInstance {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, call: &Str, key: InstanceKey) -> Self {
        Self(self.0.iter().cloned().chain([(call.clone(), key)]).collect())
    }

    /// The enclosing instance that is `depth` calls below the root.
    pub fn ancestor(&self, depth: usize) -> Self {
        Self(self.0.iter().take(depth).cloned().collect())
    }

    pub fn path(&self) -> ModulePath {
        ModulePath(self.0.iter().map(|(call, _)| call.clone()).collect())
    }
}

impl ResourcePath {
    /// The address of the block as that of an instance, with no key anywhere.
    pub fn keyless(&self) -> ResourceInstance {
        ResourceInstance { module: self.module.keyless(), resource: self.resource.clone(), key: InstanceKey::Single }
    }
}

impl ResourceInstance {
    pub fn path(&self) -> ResourcePath {
        ResourcePath { module: self.module.path(), resource: self.resource.clone() }
    }
}

impl Target {
    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        match self {
            Target::Module(module) => module_contains(module, &instance.module),
            Target::Resource(target) => {
                target.resource == instance.resource
                    && target.module == instance.module
                    && (target.key == InstanceKey::Single || target.key == instance.key)
            }
        }
    }

    /// Whether some instance of the block could be contained.
    pub fn touches(&self, block: &ResourcePath) -> bool {
        match self {
            Target::Module(module) => module.path().contains(&block.module),
            Target::Resource(target) => target.path() == *block,
        }
    }
}

fn module_contains(outer: &ModuleInstance, inner: &ModuleInstance) -> bool {
    let Some(((call, key), parents)) = outer.0.split_last() else { return true };
    inner.0.starts_with(parents)
        && inner
            .0
            .get(parents.len())
            .is_some_and(|step| step.0 == *call && (*key == InstanceKey::Single || step.1 == *key))
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode != Mode::Managed {
            write!(f, "{}.", self.mode.name())?;
        }
        write!(f, "{}.{}", self.type_name, self.name)
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InstanceKey::Single => Ok(()),
            InstanceKey::Index(index) => write!(f, "[{index}]"),
            InstanceKey::Key(key) => write!(f, "[{}]", quote(key)),
        }
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_steps(f, self.0.iter().map(|call| (call, &InstanceKey::Single)))
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_steps(f, self.0.iter().map(|(call, key)| (call, key)))
    }
}

fn write_steps<'a>(f: &mut fmt::Formatter<'_>, steps: impl Iterator<Item = (&'a Str, &'a InstanceKey)>) -> fmt::Result {
    let mut last = None;
    for (call, key) in steps {
        match crate::is_stack_step(call) {
            true => f.write_str(call)?,
            false => write!(f, "{}module.{call}{key}", gap_after(last))?,
        }
        last = Some(call);
    }
    Ok(())
}

fn gap_after(step: Option<&Str>) -> &'static str {
    if step.is_some_and(|step| !crate::is_stack_step(step)) { "." } else { "" }
}

impl fmt::Display for ResourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, gap_after(self.module.0.last()), self.resource)
    }
}

impl fmt::Display for ResourceInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{}{}",
            self.module,
            gap_after(self.module.0.last().map(|(call, _)| call)),
            self.resource,
            self.key
        )
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Module(module) => module.fmt(f),
            Target::Resource(instance) => instance.fmt(f),
        }
    }
}
