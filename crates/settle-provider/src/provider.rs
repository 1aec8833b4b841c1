//! The calls that the engine makes to a provider, whether it is a plugin or in this process.
//!
//! Marks on the values that are passed are ignored, and the values that come back have none.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use settle_syntax::Severity;
use settle_value::{Path, Str, Value};

use crate::{Block, Capabilities, FunctionSchema, Kind, RequestLog, ResourceSchema};

/// An error or warning in the provider's own words, or a failure to reach it.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    /// The argument that it is about. Empty if none.
    pub path: Path,
    /// No answer came, so what the call did is unknown. The process is of no further use.
    pub is_crash: bool,
}

/// A result with problems beside it, since a success may warn.
#[derive(Clone, Debug)]
pub struct Reply<T> {
    /// Absent only if `problems` has an error.
    pub value: Option<T>,
    pub problems: Vec<Problem>,
}

/// A type name with its schema, which says how its values travel.
#[derive(Clone, Debug)]
pub struct ResourceType {
    pub kind: Kind,
    pub name: Str,
    pub schema: Arc<ResourceSchema>,
    /// What the module that uses the type has to say to the provider, under [`Schemas::provider_meta`].
    pub provider_meta: Option<Value>,
}

/// A remote object as its provider describes it.
#[derive(Clone, Debug)]
pub struct Object {
    /// Null where there is no object.
    pub value: Value,
    /// The provider's own notes, which it wants back with the next call.
    pub private: Vec<u8>,
    /// Of the type that the schema's identity gives.
    pub identity: Option<Value>,
}

/// An object's attributes as a state file holds them, perhaps under an older schema.
#[derive(Clone, Copy, Debug)]
pub struct StoredAttributes<'a> {
    pub schema_version: u64,
    /// A JSON object.
    pub json: &'a str,
    /// The JSON is a flat map of strings, as the oldest states have.
    pub is_flat: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct PlanRequest<'a> {
    pub prior: &'a Object,
    pub proposed: &'a Value,
    pub config: &'a Value,
}

#[derive(Clone, Copy, Debug)]
pub struct ApplyRequest<'a> {
    pub prior: &'a Value,
    /// Its value is null for a deletion.
    pub planned: &'a Object,
    pub config: &'a Value,
}

/// The answer to a plan.
#[derive(Clone, Debug)]
pub struct Changed {
    pub object: Object,
    /// The paths whose change needs a new object.
    pub requires_replace: Vec<Path>,
    /// The provider is on the legacy SDK, which cannot keep to the rules on plans and results.
    pub is_legacy: bool,
}

/// What came back from a write. Errors can stand beside any of these.
#[derive(Clone, Debug)]
pub enum Written {
    Object {
        object: Object,
        is_legacy: bool,
    },
    /// The provider answered, and has no object.
    Nothing,
    /// The answer holds an object that does not fit the schema, so something may exist.
    Unreadable,
    /// The provider did not answer, so what the call did is unknown.
    NoAnswer,
}

#[derive(Clone, Debug)]
pub struct WriteReply {
    pub written: Written,
    /// Has an error if the answer is unreadable or absent.
    pub problems: Vec<Problem>,
}

pub type Functions = BTreeMap<Str, Arc<FunctionSchema>>;

#[derive(Clone, Copy, Debug)]
pub enum ImportKey<'a> {
    Id(&'a str),
    Identity(&'a Value),
}

#[derive(Clone, Copy, Debug)]
pub struct MoveRequest<'a> {
    /// As in `registry.opentofu.org/hashicorp/null`.
    pub from_provider: &'a str,
    pub from_type: &'a str,
    pub attributes: StoredAttributes<'a>,
    pub private: &'a [u8],
}

/// An open ephemeral resource.
#[derive(Clone, Debug)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<std::time::SystemTime>,
}

#[derive(Clone, Copy, Debug)]
pub struct ListRequest<'a> {
    pub config: &'a Value,
    /// The managed type of the objects.
    pub listed: &'a ResourceType,
    /// Asks for each object's attributes, which may cost the provider a read of each.
    pub wants_values: bool,
    pub limit: u64,
}

/// An object that a list has found.
#[derive(Clone, Debug)]
pub struct Found {
    pub display_name: String,
    pub identity: Value,
    /// Null unless it was asked for.
    pub value: Value,
}

/// What a provider offers. A type's schema is decoded when it is first asked for.
pub trait Schemas: Send + Sync {
    fn provider(&self) -> &Block;
    fn resource(&self, kind: Kind, name: &str) -> Option<Arc<ResourceSchema>>;
    fn type_names(&self, kind: Kind) -> Vec<Str>;
    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>>;
    fn function_names(&self) -> Vec<Str>;
    fn capabilities(&self) -> Capabilities;

    /// The schema of a module's `provider_meta` block, if the provider takes one.
    fn provider_meta(&self) -> Option<&Block> {
        None
    }

    fn function_text(&self, _name: &str) -> crate::FunctionText {
        crate::FunctionText::default()
    }

    /// Why `resource` gives nothing for a type that the provider does offer: its schema is malformed.
    fn defect(&self, _kind: Kind, _name: &str) -> Option<String> {
        None
    }
}

/// One build of a provider, from which any number of instances can be started.
#[async_trait]
pub trait ProviderFactory: Send + Sync {
    /// Its release, as in `6.46.0`.
    fn version(&self) -> String;
    async fn schemas(&self) -> Result<Arc<dyn Schemas>, Problem>;
    /// An instance that is not yet configured.
    async fn start(&self) -> Result<Arc<dyn Provider>, Problem>;

    /// Known to keep nothing from one call to the next, and to do nothing when it is configured. A schema cannot show
    /// that: a provider without settings may hold a tunnel, a counter or a mutex.
    fn is_stateless(&self) -> bool {
        false
    }
}

/// A running provider. It is configured at most once. The calls that have a default are those it need not offer.
#[async_trait]
pub trait Provider: Send + Sync {
    async fn validate_provider(&self, config: &Value) -> Reply<()>;
    async fn configure(&self, config: &Value) -> Reply<()>;
    async fn validate(&self, ty: &ResourceType, config: &Value) -> Reply<()>;
    /// Stored attributes as a value of the current schema.
    async fn upgrade(&self, ty: &ResourceType, stored: StoredAttributes<'_>) -> Reply<Value>;
    async fn read(&self, ty: &ResourceType, current: &Object) -> Reply<Object>;
    async fn plan(&self, ty: &ResourceType, request: PlanRequest<'_>) -> Reply<Changed>;
    async fn apply(&self, ty: &ResourceType, request: ApplyRequest<'_>) -> WriteReply;

    /// The objects of this type that the key stands for. They still need a read.
    async fn import(&self, ty: &ResourceType, _key: ImportKey<'_>) -> Reply<Vec<Object>> {
        Reply::unsupported("import", &ty.name)
    }

    async fn read_data(&self, ty: &ResourceType, _config: &Value) -> Reply<Value> {
        Reply::unsupported("read", &ty.name)
    }

    /// An identity that was stored as JSON under an older identity schema.
    async fn upgrade_identity(&self, ty: &ResourceType, _version: u64, _json: &str) -> Reply<Value> {
        Reply::unsupported("upgrade the identity of", &ty.name)
    }

    /// An object of another type as one of type `ty`.
    async fn move_state(&self, ty: &ResourceType, _request: MoveRequest<'_>) -> Reply<Object> {
        Reply::unsupported("move an object to", &ty.name)
    }

    async fn open_ephemeral(&self, ty: &ResourceType, _config: &Value) -> Reply<(Value, Lease)> {
        Reply::unsupported("open", &ty.name)
    }

    async fn renew_ephemeral(&self, ty: &ResourceType, _lease: &Lease) -> Reply<Lease> {
        Reply::unsupported("renew", &ty.name)
    }

    async fn close_ephemeral(&self, ty: &ResourceType, _lease: &Lease) -> Reply<()> {
        Reply::unsupported("close", &ty.name)
    }

    async fn plan_action(&self, ty: &ResourceType, _config: &Value) -> Reply<()> {
        Reply::unsupported("plan the action", &ty.name)
    }

    /// It is sent once. If no outcome arrives, the error has `is_crash`: the action may have run.
    async fn invoke_action(
        &self,
        ty: &ResourceType,
        _config: &Value,
        _progress: &(dyn Fn(String) + Send + Sync),
    ) -> Reply<()> {
        Reply::unsupported("invoke the action", &ty.name)
    }

    /// All that is found up to the limit, or nothing: a list that fails part of the way can be asked for again.
    async fn list(&self, ty: &ResourceType, _request: ListRequest<'_>) -> Reply<Vec<Found>> {
        Reply::unsupported("list", &ty.name)
    }

    /// An object's value, with null for all that does not belong in its configuration.
    async fn generate_config(&self, ty: &ResourceType, _value: &Value) -> Reply<Value> {
        Reply::unsupported("write the configuration of", &ty.name)
    }

    /// Once configured, a provider may offer functions that its schema does not list.
    async fn functions(&self) -> Reply<Functions> {
        Reply::ok(Functions::new())
    }

    /// The arguments are already converted to the parameters' types.
    async fn call_function(&self, name: &str, _schema: &FunctionSchema, _arguments: &[Value]) -> Reply<Value> {
        Reply::unsupported("call", name)
    }

    /// What its process has logged of its requests.
    fn request_log(&self) -> Option<&RequestLog> {
        None
    }

    /// False once its process is known to have ended.
    fn is_alive(&self) -> bool {
        true
    }

    /// Asks the calls in progress to return soon.
    async fn interrupt(&self) {}

    /// Ends the process, if there is one, and waits for that.
    async fn shut_down(&self) {}
}

impl Problem {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self { severity: Severity::Error, summary, detail, path: Path::default(), is_crash: false }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self { value: Some(value), problems: Vec::new() }
    }

    pub fn failed(problem: Problem) -> Self {
        Self { value: None, problems: vec![problem] }
    }

    pub(crate) fn unless_failed(value: T, problems: Vec<Problem>) -> Self {
        Self { value: (!problems.iter().any(Problem::is_error)).then_some(value), problems }
    }

    pub(crate) fn unsupported(verb: &str, name: &str) -> Self {
        Self::failed(Problem::error(format!("the provider cannot {verb} `{name}`"), ""))
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Reply<U> {
        Reply { value: self.value.map(change), problems: self.problems }
    }
}

impl WriteReply {
    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }
}

impl Written {
    pub fn of(object: Object, is_legacy: bool) -> Self {
        if object.value.is_null() { Self::Nothing } else { Self::Object { object, is_legacy } }
    }
}

impl Object {
    pub fn new(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }

    pub fn with_value(&self, value: Value) -> Self {
        Self { value, private: self.private.clone(), identity: self.identity.clone() }
    }
}

impl ResourceType {
    pub fn new(kind: Kind, name: Str, schema: Arc<ResourceSchema>) -> Self {
        Self { kind, name, schema, provider_meta: None }
    }

    pub fn block(&self) -> &Block {
        &self.schema.block
    }

    /// The value that stands for no object.
    pub fn null(&self) -> Value {
        Value::null(self.block().ty().clone())
    }
}
