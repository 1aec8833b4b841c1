//! What a configuration declares. Expressions are kept unevaluated, and bodies that need a provider's schema unread.

use std::collections::BTreeMap;

use settle_address::{ModulePath, Moment, ProviderConfig, ProviderSource, Resource, ResourcePath, Target};
use settle_lang::TypeConstraint;
use settle_syntax::{Attribute, Block, Body, Diagnostics, Expr, Span};
use settle_value::{Marks, Path, Str, Type, Value};

use crate::is_local_source;

/// The root module and every module that it calls.
#[derive(Debug)]
pub struct Config {
    pub modules: BTreeMap<ModulePath, Module>,
    /// Every file that was read, by its path from the root module, so that a saved plan can carry them.
    /// Entries under `#modules/` are not files: they hold the folder of each installed module.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The value of `path.module`: a clean path from the working folder.
    pub folder: String,
    pub variables: BTreeMap<Str, Variable>,
    pub locals: BTreeMap<Str, Attribute>,
    pub outputs: BTreeMap<Str, Output>,
    /// Managed, data and ephemeral resources, with actions and the data sources of `check` blocks.
    pub resources: BTreeMap<Resource, ResourceBlock>,
    pub calls: BTreeMap<Str, ModuleCall>,
    pub providers: Vec<ProviderBlock>,
    /// By local name.
    pub required_providers: BTreeMap<Str, RequiredProvider>,
    /// The `provider_meta` blocks, by local name. They hold only constants.
    pub provider_metas: BTreeMap<Str, Block>,
    pub checks: BTreeMap<Str, CheckBlock>,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    pub imports: Vec<Import>,
    pub backend: Option<Backend>,
    /// Unread, and only in the root module. Override files are already merged into it.
    pub encryption: Option<Block>,
    pub late_errors: LateErrors,
}

/// Mistakes that show while loading, but that stop only a later phase, as in tofu. `init` and work on the state go on.
#[derive(Clone, Debug, Default)]
pub struct LateErrors {
    pub validation: Diagnostics,
    pub plan: Diagnostics,
    /// These count only where the module has an instance.
    pub instance: Diagnostics,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Str,
    pub header: Span,
    pub description: Option<String>,
    /// Absent where no `type` is given, which also means that text from the command line stays text.
    pub constraint: Option<TypeConstraint>,
    /// Already converted to the type.
    pub default: Option<Value>,
    pub written_default: Option<Expr>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub nullable: bool,
    /// `const`: whether its value must, or must not, be used while modules are loaded. Absent, it may be.
    pub is_constant: Option<bool>,
    pub deprecated: Option<String>,
    pub validations: Vec<Condition>,
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Clone, Debug)]
pub struct Condition {
    pub header: Span,
    pub condition: Expr,
    pub error_message: Expr,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Str,
    pub header: Span,
    pub description: Option<String>,
    pub value: Expr,
    pub constraint: Option<TypeConstraint>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub deprecated: Option<String>,
    /// Each is a bare reference, in native syntax even if the file is JSON.
    pub depends_on: Vec<Expr>,
    pub preconditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
pub enum Repetition {
    Single,
    Count(Expr),
    ForEach(Expr),
    /// `lifecycle { enabled = … }`
    Enabled(Expr),
}

#[derive(Clone, Debug)]
pub struct ResourceBlock {
    pub resource: Resource,
    pub header: Span,
    /// The provider's arguments: what is left without the meta-arguments.
    pub body: Body,
    pub repetition: Repetition,
    pub provider: ProviderChoice,
    /// The `provider` argument as it is written.
    pub provider_argument: Option<ProviderReference>,
    /// Each is a bare reference, in native syntax even if the file is JSON.
    pub depends_on: Vec<Expr>,
    pub lifecycle: Lifecycle,
    pub provisioners: Vec<Provisioner>,
    pub connection: Option<Body>,
    /// The `check` block that holds this data source.
    pub check: Option<Str>,
}

/// The provider configuration that a resource ends up with, after inheritance and `providers` maps.
#[derive(Clone, Debug)]
pub struct ProviderChoice {
    pub config: ProviderConfig,
    /// Picks an instance of a provider with `for_each`.
    pub key: Option<ProviderKey>,
}

#[derive(Clone, Debug)]
pub enum ProviderKey {
    /// From the resource's own `provider` argument, evaluated for each of its instances.
    Own(Expr),
    /// From the `providers` map of the call that leads to this module, evaluated for each instance of that call.
    Passed(ModulePath, Expr),
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: Option<Expr>,
    /// `destroy = false`
    pub skips_destroy: bool,
    pub action_triggers: Vec<ActionTrigger>,
    pub ignore_changes: IgnoreChanges,
    /// Each is a reference to a managed resource, in native syntax even if the file is JSON.
    pub replace_triggered_by: Vec<Expr>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
pub struct ActionTrigger {
    pub moments: Vec<Moment>,
    /// Each block, with its address in native syntax, whose key may be an expression.
    pub actions: Vec<(Resource, Expr)>,
    pub condition: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum IgnoreChanges {
    All,
    Paths(Vec<(Path, Span)>),
}

#[derive(Clone, Debug)]
pub struct Provisioner {
    pub kind: ProvisionerKind,
    pub header: Span,
    /// What is left without `when` and `on_failure`.
    pub body: Body,
    /// Its own `connection`, with the arguments that only its resource's has.
    pub connection: Option<settle_syntax::Block>,
    /// The arguments of its own `connection`, if its resource has one too.
    pub overriding: Vec<Str>,
    pub on_destroy: bool,
    pub continues_on_failure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProvisionerKind {
    LocalExec,
    RemoteExec,
    File,
}

impl ProvisionerKind {
    pub const ALL: [Self; 3] = [Self::LocalExec, Self::RemoteExec, Self::File];

    pub fn name(self) -> &'static str {
        match self {
            Self::LocalExec => "local-exec",
            Self::RemoteExec => "remote-exec",
            Self::File => "file",
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: Str,
    pub header: Span,
    pub source: String,
    /// The constraint on a module from a registry, as it is written.
    pub version: Option<String>,
    pub repetition: Repetition,
    pub arguments: BTreeMap<Str, Attribute>,
    /// Each is a bare reference, in native syntax even if the file is JSON.
    pub depends_on: Vec<Expr>,
    /// The `providers` map. Each resource's [`ProviderChoice`] already reflects it.
    pub providers: Vec<PassedProvider>,
    /// `ignore_nested_deprecations`
    pub hides_deprecations: bool,
}

#[derive(Clone, Debug)]
pub struct PassedProvider {
    pub in_child: ProviderReference,
    pub in_parent: ProviderReference,
}

/// A provider configuration as one module names it: `aws`, `aws.east` or `aws.by_region[each.key]`.
#[derive(Clone, Debug)]
pub struct ProviderReference {
    pub local_name: Str,
    pub alias: Option<Str>,
    pub key: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct ProviderBlock {
    pub address: ProviderConfig,
    pub local_name: Str,
    pub header: Span,
    /// What is left without `alias`, `version` and `for_each`.
    pub body: Body,
    pub for_each: Option<Expr>,
    /// It stands in a test file, and also sees the names of that.
    pub is_from_test: bool,
}

#[derive(Clone, Debug)]
pub struct RequiredProvider {
    pub source: ProviderSource,
    pub span: Span,
    pub versions: Vec<crate::VersionConstraint>,
    pub configuration_aliases: Vec<Str>,
}

#[derive(Clone, Debug)]
pub struct CheckBlock {
    pub name: Str,
    pub header: Span,
    pub assertions: Vec<Condition>,
}

/// Both addresses are relative to the module that holds the block, and both are modules or both resources.
#[derive(Clone, Debug)]
pub struct Moved {
    pub header: Span,
    pub from: Target,
    pub to: Target,
}

#[derive(Clone, Debug)]
pub struct Removed {
    pub header: Span,
    /// Relative to the module that holds the block, and without instance keys.
    pub from: Target,
    pub destroy: bool,
    pub provisioners: Vec<Provisioner>,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub header: Span,
    /// The address in native syntax, whose keys may be expressions.
    pub to: Expr,
    pub resource: ResourcePath,
    pub id: ImportId,
    pub for_each: Option<Expr>,
    /// The provider of the resource's block, or the one to generate its configuration with.
    pub provider: ProviderChoice,
}

#[derive(Clone, Debug)]
pub enum ImportId {
    Text(Expr),
    Identity(Expr),
}

#[derive(Clone, Debug)]
pub struct Backend {
    pub kind: Str,
    pub header: Span,
    pub body: Body,
}

impl Default for IgnoreChanges {
    fn default() -> Self {
        IgnoreChanges::Paths(Vec::new())
    }
}

impl Variable {
    /// A value with the marks that the declaration asks for.
    pub fn marked(&self, value: Value) -> Value {
        let mark = |is_declared: bool, mark: Marks| if is_declared { mark } else { Marks::NONE };
        value.with_marks(mark(self.sensitive, Marks::SENSITIVE) | mark(self.ephemeral, Marks::EPHEMERAL))
    }
}

impl Output {
    /// The type of its values, as far as `type` tells.
    pub fn ty(&self) -> Type {
        self.constraint.as_ref().map_or(Type::Dynamic, |constraint| constraint.ty.without_optional())
    }
}

impl Repetition {
    pub fn expression(&self) -> Option<&Expr> {
        match self {
            Repetition::Single => None,
            Repetition::Count(expr) | Repetition::ForEach(expr) | Repetition::Enabled(expr) => Some(expr),
        }
    }
}

impl Module {
    /// The provider that a local name such as `aws` means in this module.
    pub fn provider_source(&self, local_name: &str) -> ProviderSource {
        match self.required_providers.get(local_name) {
            Some(required) => required.source.clone(),
            None => ProviderSource::implied(local_name),
        }
    }
}

impl Config {
    pub fn root(&self) -> &Module {
        &self.modules[&ModulePath::default()]
    }

    pub fn resource(&self, path: &ResourcePath) -> Option<&ResourceBlock> {
        self.modules.get(&path.module)?.resources.get(&path.resource)
    }

    /// The `module` block that leads to a module.
    pub fn call(&self, path: &ModulePath) -> Option<&ModuleCall> {
        let (parent, name) = path.parent()?;
        self.modules.get(&parent)?.calls.get(name)
    }

    /// Whether every call that leads to a module has a path for its source.
    pub fn is_local(&self, path: &ModulePath) -> bool {
        self.calls_to(path).all(|call| is_local_source(&call.source))
    }

    /// The calls that lead to a module, innermost first.
    pub fn calls_to(&self, path: &ModulePath) -> impl Iterator<Item = &ModuleCall> {
        let lineage = std::iter::successors(Some(path.clone()), |path| path.parent().map(|(parent, _)| parent));
        lineage.filter_map(|path| self.call(&path))
    }

    pub fn provider(&self, address: &ProviderConfig) -> Option<&ProviderBlock> {
        self.modules.get(&address.module)?.providers.iter().find(|block| block.address == *address)
    }
}
