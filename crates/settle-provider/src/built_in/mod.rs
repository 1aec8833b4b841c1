//! The provider `terraform.io/builtin/terraform`, which runs within the engine.

mod remote_state;
mod terraform_data;

use std::sync::Arc;

use async_trait::async_trait;
use settle_value::{Str, Type, Value};

use crate::{
    ApplyRequest, Block, Capabilities, Changed, FunctionSchema, ImportKey, Kind, MoveRequest, Object, Parameter,
    PlanRequest, Problem, Provider, ProviderFactory, Reply, ResourceSchema, ResourceType, Schemas, StoredAttributes,
    WriteReply, Written,
};

/// Each function with the type of its one parameter and of its result.
const FUNCTIONS: [(&str, Type, Type); 3] = [
    ("decode_tfvars", Type::String, Type::Dynamic),
    ("encode_expr", Type::Dynamic, Type::String),
    ("encode_tfvars", Type::Dynamic, Type::String),
];

/// What the built-in provider needs from crates that this one must not know.
#[async_trait]
pub trait Host: Send + Sync {
    /// The root outputs of a state as an object, or nothing if there is no such state.
    /// `config` is a wholly known object of the backend's arguments.
    async fn remote_outputs(&self, backend: &str, config: &Value, workspace: &str) -> Result<Option<Value>, Problem>;

    /// Whether a state that is missing there counts as one without outputs.
    fn starts_empty(&self, backend: &str, workspace: &str) -> bool;

    /// Calls `decode_tfvars`, `encode_expr` or `encode_tfvars`.
    fn call_function(&self, name: &str, argument: &Value) -> Result<Value, String>;
}

/// It keeps no state, so it serves as its own schemas and instances.
#[derive(Clone)]
pub struct BuiltIn {
    host: Arc<dyn Host>,
    configuration: Block,
    terraform_data: Arc<ResourceSchema>,
    remote_state: Arc<ResourceSchema>,
}

impl BuiltIn {
    pub fn new(host: Arc<dyn Host>) -> Self {
        let schema = |block| Arc::new(ResourceSchema { version: 0, block, identity: None });
        Self {
            host,
            configuration: Block::default(),
            terraform_data: schema(terraform_data::block()),
            remote_state: schema(remote_state::block()),
        }
    }

    fn type_of(&self, kind: Kind) -> Option<(&'static str, &Arc<ResourceSchema>)> {
        match kind {
            Kind::Managed => Some(("terraform_data", &self.terraform_data)),
            Kind::Data => Some(("terraform_remote_state", &self.remote_state)),
            Kind::Ephemeral | Kind::Action | Kind::List => None,
        }
    }
}

#[async_trait]
impl ProviderFactory for BuiltIn {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    async fn schemas(&self) -> Result<Arc<dyn Schemas>, Problem> {
        Ok(Arc::new(self.clone()))
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        Ok(Arc::new(self.clone()))
    }
}

impl Schemas for BuiltIn {
    fn provider(&self) -> &Block {
        &self.configuration
    }

    fn resource(&self, kind: Kind, name: &str) -> Option<Arc<ResourceSchema>> {
        self.type_of(kind).filter(|(offered, _)| *offered == name).map(|(_, schema)| schema.clone())
    }

    fn type_names(&self, kind: Kind) -> Vec<Str> {
        self.type_of(kind).map(|(name, _)| name.into()).into_iter().collect()
    }

    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>> {
        let (_, ty, returns) = FUNCTIONS.into_iter().find(|(offered, ..)| *offered == name)?;
        let parameter = Parameter { name: "input".into(), ty, allows_null: false, allows_unknown: false };
        Some(Arc::new(FunctionSchema { parameters: vec![parameter], variadic: None, returns }))
    }

    fn function_names(&self) -> Vec<Str> {
        FUNCTIONS.into_iter().map(|(name, ..)| name.into()).collect()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { moves_state: true, ..Capabilities::default() }
    }
}

#[async_trait]
impl Provider for BuiltIn {
    async fn validate_provider(&self, _config: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn configure(&self, _config: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn validate(&self, ty: &ResourceType, config: &Value) -> Reply<()> {
        let mut attributes = ty.block().attributes.iter();
        match attributes.find(|(name, it)| !it.is_configurable() && !attribute(config, name).is_null()) {
            Some((name, _)) => Reply::failed(problem_at(name, format!("`{name}` is read-only"), "Remove it.")),
            None if ty.kind == Kind::Data => reply(remote_state::validate(config)),
            None => Reply::ok(()),
        }
    }

    async fn upgrade(&self, ty: &ResourceType, stored: StoredAttributes<'_>) -> Reply<Value> {
        reply(stored_value(stored, ty.block().ty()))
    }

    async fn read(&self, _ty: &ResourceType, current: &Object) -> Reply<Object> {
        Reply::ok(Object::new(current.value.without_deep_marks()))
    }

    async fn plan(&self, _ty: &ResourceType, request: PlanRequest<'_>) -> Reply<Changed> {
        Reply::ok(terraform_data::plan(
            &request.prior.value.without_deep_marks(),
            request.proposed.without_deep_marks(),
        ))
    }

    async fn apply(&self, _ty: &ResourceType, request: ApplyRequest<'_>) -> WriteReply {
        let object = terraform_data::apply(request.planned.value.without_deep_marks()).object;
        WriteReply { written: Written::of(object, false), problems: Vec::new() }
    }

    async fn import(&self, ty: &ResourceType, key: ImportKey<'_>) -> Reply<Vec<Object>> {
        match key {
            ImportKey::Id(id) => Reply::ok(vec![terraform_data::import(id)]),
            ImportKey::Identity(_) => Reply::unsupported("use an identity to import", &ty.name),
        }
    }

    async fn read_data(&self, _ty: &ResourceType, config: &Value) -> Reply<Value> {
        remote_state::read(&*self.host, &config.without_deep_marks()).await.unwrap_or_else(Reply::failed)
    }

    async fn move_state(&self, _ty: &ResourceType, request: MoveRequest<'_>) -> Reply<Object> {
        reply(terraform_data::move_from(request))
    }

    async fn call_function(&self, name: &str, _schema: &FunctionSchema, arguments: &[Value]) -> Reply<Value> {
        let result = match arguments {
            [argument] => self.host.call_function(name, &argument.without_deep_marks()),
            _ => Err(format!("`{name}` takes one argument")),
        };
        reply(result.map_err(|message| Problem::error(message, "")))
    }
}

fn reply<T>(result: Result<T, Problem>) -> Reply<T> {
    result.map_or_else(Reply::failed, Reply::ok)
}

fn problem_at(attribute: &str, summary: String, detail: &str) -> Problem {
    Problem { path: settle_value::Path::attribute(attribute), ..Problem::error(summary, detail) }
}

fn attribute(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or(Value::null(Type::Dynamic))
}

fn with_attributes<const N: usize>(object: &Value, changes: [(&str, Value); N]) -> Value {
    let kept = object.entries().into_iter().flatten().map(|(name, value)| (name.clone(), value.clone()));
    Value::object(kept.chain(changes.map(|(name, value)| (name.into(), value))))
}

/// Null attributes that `ty` lacks are dropped: newer engines write some.
fn stored_value(stored: StoredAttributes<'_>, ty: &Type) -> Result<Value, Problem> {
    let unreadable = |reason: String| Problem::error("the stored attributes cannot be read", reason);
    if stored.is_flat {
        return Err(unreadable("They are in the flat form of old states. Apply once before this change.".into()));
    }
    let mut attributes: serde_json::Map<_, _> =
        serde_json::from_str(stored.json).map_err(|error| unreadable(error.to_string()))?;
    attributes.retain(|name, value| !value.is_null() || ty.attributes().is_some_and(|it| it.contains_key(&**name)));
    settle_value::json::from_json(&attributes.into(), ty).map_err(|error| unreadable(error.to_string()))
}
