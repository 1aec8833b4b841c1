//! The calls of the `Provider` trait as gRPC messages.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use prost::Message;
use settle_value::{Path, Step, Value};

use super::catalog::Catalog;
use super::connection::Connection;
use super::protocol::Method;
use super::values::{self, decode, decode_identity, decode_object, encode, encode_identity, encode_stored};
use super::wire;
use super::{schema_decoding, streams};
use crate::{
    ApplyRequest, Changed, Found, FunctionSchema, Functions, ImportKey, Kind, Lease, ListRequest, MoveRequest, Object,
    PlanRequest, Problem, Provider, Reply, RequestLog, ResourceType, Schemas, StoredAttributes, WriteReply, Written,
};

/// Providers read this as a release of Terraform, and may switch features on by it.
const ENGINE_VERSION: &str = settle_syntax::TERRAFORM_VERSION;
const ABILITIES: Option<wire::EngineAbilities> = Some(wire::EngineAbilities { write_only: true });

pub struct Instance {
    connection: Connection,
    catalog: Arc<Catalog>,
}

impl Instance {
    pub fn new(connection: Connection, catalog: Arc<Catalog>) -> Self {
        Self { connection, catalog }
    }

    async fn ask<R: Message + Default + 'static, T>(
        &self,
        method: Method,
        call: impl Message + 'static,
        interpret: impl FnOnce(R) -> Reply<T>,
    ) -> Reply<T> {
        self.connection.call(method, call).await.map_or_else(Reply::failed, interpret)
    }

    /// A provider with a schema for `provider_meta` expects a value, if only a null.
    fn provider_meta(&self, ty: &ResourceType) -> Option<wire::Encoded> {
        let meta_type = self.catalog.provider_meta()?.ty();
        Some(encode(&ty.provider_meta.clone().unwrap_or_else(|| Value::null(meta_type.clone())), meta_type))
    }
}

/// The value is read only if no remark is an error.
fn answer<T>(remarks: Vec<wire::Remark>, value: impl FnOnce() -> Result<T, Problem>) -> Reply<T> {
    let reply = Reply { value: None, problems: values::problems(remarks) };
    if reply.has_errors() { reply } else { with_value(reply.problems, value()) }
}

fn with_value<T>(mut problems: Vec<Problem>, value: Result<T, Problem>) -> Reply<T> {
    Reply { value: value.map_err(|problem| problems.push(problem)).ok(), problems }
}

fn only_remarks(reply: wire::Remarks) -> Reply<()> {
    answer(reply.remarks, || Ok(()))
}

fn refuse_deferral(deferral: Option<wire::Nothing>) -> Result<(), Problem> {
    let detail = "It was told that it may not. Apply what its configuration depends on first, with `-target`.";
    deferral.map_or(Ok(()), |_| Err(Problem::error("the provider put off its answer", detail)))
}

fn body(value: &Value, ty: &ResourceType) -> Option<wire::Encoded> {
    Some(encode(value, ty.block().ty()))
}

fn config_call(ty: &ResourceType, config: &Value) -> wire::ConfigCall {
    // In the validation of a list, that field means something else.
    let abilities = ABILITIES.filter(|_| ty.kind != Kind::List);
    wire::ConfigCall { type_name: ty.name.to_string(), config: body(config, ty), abilities }
}

fn lease_call(ty: &ResourceType, lease: &Lease) -> wire::LeaseCall {
    wire::LeaseCall { type_name: ty.name.to_string(), private: lease.private.clone().into() }
}

#[async_trait]
impl Provider for Instance {
    async fn validate_provider(&self, config: &Value) -> Reply<()> {
        let call = wire::ValidateProviderCall { config: Some(encode(config, self.catalog.provider().ty())) };
        let interpret = |reply: wire::ValidateProviderReply| answer(reply.remarks, || Ok(()));
        self.ask(Method::ValidateProvider, call, interpret).await
    }

    async fn configure(&self, config: &Value) -> Reply<()> {
        let config = Some(encode(config, self.catalog.provider().ty()));
        let call = wire::ConfigureCall { engine_version: ENGINE_VERSION.into(), config, abilities: ABILITIES };
        self.ask(Method::Configure, call, only_remarks).await
    }

    async fn validate(&self, ty: &ResourceType, config: &Value) -> Reply<()> {
        let method = match ty.kind {
            Kind::Managed => Method::ValidateManaged,
            Kind::Data => Method::ValidateData,
            Kind::Ephemeral => Method::ValidateEphemeral,
            Kind::Action => Method::ValidateAction,
            Kind::List => Method::ValidateList,
        };
        self.ask(method, config_call(ty, config), only_remarks).await
    }

    async fn upgrade(&self, ty: &ResourceType, stored: StoredAttributes<'_>) -> Reply<Value> {
        let version = stored.schema_version;
        let call = match encode_stored(stored) {
            Ok(stored) => wire::UpgradeCall { type_name: ty.name.to_string(), version, stored: Some(stored) },
            Err(problem) => return Reply::failed(problem),
        };
        let interpret = |reply: wire::UpgradeReply| answer(reply.remarks, || decode(reply.value, ty.block().ty()));
        self.ask(Method::Upgrade, call, interpret).await
    }

    async fn read(&self, ty: &ResourceType, current: &Object) -> Reply<Object> {
        let call = wire::ReadCall {
            type_name: ty.name.to_string(),
            current: body(&current.value, ty),
            private: current.private.clone().into(),
            provider_meta: self.provider_meta(ty),
            abilities: ABILITIES,
            identity: encode_identity(current.identity.as_ref(), ty),
        };
        self.ask(Method::Read, call, |reply: wire::ReadReply| {
            answer(reply.remarks, || {
                refuse_deferral(reply.deferral)?;
                decode_object(ty, reply.value, reply.private, reply.identity)
            })
        })
        .await
    }

    async fn plan(&self, ty: &ResourceType, request: PlanRequest<'_>) -> Reply<Changed> {
        let call = wire::PlanCall {
            type_name: ty.name.to_string(),
            prior: body(&request.prior.value, ty),
            proposed: body(request.proposed, ty),
            config: body(request.config, ty),
            private: request.prior.private.clone().into(),
            provider_meta: self.provider_meta(ty),
            abilities: ABILITIES,
            identity: encode_identity(request.prior.identity.as_ref(), ty),
        };
        self.ask(Method::Plan, call, |reply: wire::PlanReply| {
            answer(reply.remarks, || {
                refuse_deferral(reply.deferral)?;
                Ok(Changed {
                    object: decode_object(ty, reply.value, reply.private, reply.identity)?,
                    requires_replace: reply.requires_replace.into_iter().map(values::path).collect(),
                    is_legacy: reply.is_legacy,
                })
            })
        })
        .await
    }

    async fn apply(&self, ty: &ResourceType, request: ApplyRequest<'_>) -> WriteReply {
        let call = wire::ApplyCall {
            type_name: ty.name.to_string(),
            prior: body(request.prior, ty),
            planned: body(&request.planned.value, ty),
            config: body(request.config, ty),
            private: request.planned.private.clone().into(),
            provider_meta: self.provider_meta(ty),
            identity: encode_identity(request.planned.identity.as_ref(), ty),
        };
        let reply: wire::ApplyReply = match self.connection.call(Method::Apply, call).await {
            Ok(reply) => reply,
            Err(problem) => return WriteReply { written: Written::NoAnswer, problems: vec![problem] },
        };
        let mut problems = values::problems(reply.remarks);
        // Even beside an error, an object says what now exists.
        let decoded = decode_object(ty, reply.value, reply.private, reply.identity).map_err(|it| problems.push(it));
        let written = decoded.map_or(Written::Unreadable, |object| Written::of(object, reply.is_legacy));
        WriteReply { written, problems }
    }

    async fn import(&self, ty: &ResourceType, key: ImportKey<'_>) -> Reply<Vec<Object>> {
        let (id, identity) = match key {
            ImportKey::Id(id) => (id.to_owned(), None),
            ImportKey::Identity(_) if ty.schema.identity.is_none() => {
                return Reply::unsupported("use an identity to import", &ty.name);
            }
            ImportKey::Identity(identity) => (String::new(), encode_identity(Some(identity), ty)),
        };
        let call = wire::ImportCall { type_name: ty.name.to_string(), id, abilities: ABILITIES, identity };
        self.ask(Method::Import, call, |reply: wire::ImportReply| {
            answer(reply.remarks, || {
                refuse_deferral(reply.deferral)?;
                let of_this_type = reply.objects.into_iter().filter(|object| object.type_name == *ty.name);
                of_this_type.map(|object| decode_object(ty, object.value, object.private, object.identity)).collect()
            })
        })
        .await
    }

    async fn read_data(&self, ty: &ResourceType, config: &Value) -> Reply<Value> {
        let call = wire::ReadDataCall {
            type_name: ty.name.to_string(),
            config: body(config, ty),
            provider_meta: self.provider_meta(ty),
            abilities: ABILITIES,
        };
        self.ask(Method::ReadData, call, |reply: wire::ReadDataReply| {
            answer(reply.remarks, || {
                refuse_deferral(reply.deferral)?;
                decode(reply.value, ty.block().ty())
            })
        })
        .await
    }

    async fn upgrade_identity(&self, ty: &ResourceType, version: u64, json: &str) -> Reply<Value> {
        let Some(schema) = &ty.schema.identity else { return Reply::unsupported("upgrade the identity of", &ty.name) };
        let stored = wire::Stored { json: Bytes::copy_from_slice(json.as_bytes()), ..Default::default() };
        let call = wire::UpgradeCall { type_name: ty.name.to_string(), version, stored: Some(stored) };
        let null = || Value::null(schema.attributes.ty().clone());
        self.ask(Method::UpgradeIdentity, call, |reply: wire::UpgradeIdentityReply| {
            answer(reply.remarks, || Ok(decode_identity(reply.identity, ty)?.unwrap_or_else(null)))
        })
        .await
    }

    async fn move_state(&self, ty: &ResourceType, request: MoveRequest<'_>) -> Reply<Object> {
        if !self.catalog.capabilities().moves_state {
            return Reply::unsupported("move an object to", &ty.name);
        }
        let stored = match encode_stored(request.attributes) {
            Ok(stored) => Some(stored),
            Err(problem) => return Reply::failed(problem),
        };
        let call = wire::MoveCall {
            from_provider: request.from_provider.into(),
            from_type: request.from_type.into(),
            from_version: request.attributes.schema_version,
            stored,
            type_name: ty.name.to_string(),
            private: Bytes::copy_from_slice(request.private),
        };
        self.ask(Method::Move, call, |reply: wire::MoveReply| {
            answer(reply.remarks, || decode_object(ty, reply.value, reply.private, reply.identity))
        })
        .await
    }

    async fn open_ephemeral(&self, ty: &ResourceType, config: &Value) -> Reply<(Value, Lease)> {
        self.ask(Method::Open, config_call(ty, config), |reply: wire::OpenReply| {
            answer(reply.remarks, || {
                refuse_deferral(reply.deferral)?;
                let lease = Lease { private: reply.private.into(), renew_at: values::time(reply.renew_at) };
                Ok((decode(reply.value, ty.block().ty())?, lease))
            })
        })
        .await
    }

    async fn renew_ephemeral(&self, ty: &ResourceType, lease: &Lease) -> Reply<Lease> {
        self.ask(Method::Renew, lease_call(ty, lease), |reply: wire::RenewReply| {
            let private = reply.private.map_or_else(|| lease.private.clone(), Vec::from);
            answer(reply.remarks, || Ok(Lease { private, renew_at: values::time(reply.renew_at) }))
        })
        .await
    }

    async fn close_ephemeral(&self, ty: &ResourceType, lease: &Lease) -> Reply<()> {
        self.ask(Method::Close, lease_call(ty, lease), only_remarks).await
    }

    async fn plan_action(&self, ty: &ResourceType, config: &Value) -> Reply<()> {
        let interpret = |reply: wire::PlanActionReply| answer(reply.remarks, || refuse_deferral(reply.deferral));
        self.ask(Method::PlanAction, config_call(ty, config), interpret).await
    }

    async fn invoke_action(
        &self,
        ty: &ResourceType,
        config: &Value,
        progress: &(dyn Fn(String) + Send + Sync),
    ) -> Reply<()> {
        streams::follow_action(self.connection.stream(Method::InvokeAction, config_call(ty, config)), progress).await
    }

    async fn list(&self, ty: &ResourceType, request: ListRequest<'_>) -> Reply<Vec<Found>> {
        let ListRequest { config, wants_values, limit, .. } = request;
        let call = wire::ListCall { type_name: ty.name.to_string(), config: body(config, ty), wants_values, limit };
        streams::collect_list(self.connection.stream(Method::List, call), request).await
    }

    async fn generate_config(&self, ty: &ResourceType, value: &Value) -> Reply<Value> {
        let call = wire::GenerateCall { type_name: ty.name.to_string(), value: body(value, ty) };
        let interpret = |reply: wire::GenerateReply| answer(reply.remarks, || decode(reply.config, ty.block().ty()));
        self.ask(Method::GenerateConfig, call, interpret).await
    }

    async fn functions(&self) -> Reply<Functions> {
        let reply: wire::FunctionsReply =
            match self.connection.call_if_offered(Method::Functions, wire::Nothing {}).await {
                Ok(reply) => reply.unwrap_or_default(),
                Err(problem) => return Reply::failed(problem),
            };
        let unreadable = |reason| Problem::error("the provider's list of functions cannot be read", reason);
        answer(reply.remarks, || schema_decoding::functions(&reply.functions).map_err(unreadable))
    }

    async fn call_function(&self, name: &str, schema: &FunctionSchema, arguments: &[Value]) -> Reply<Value> {
        let parameters = schema.parameters.iter().chain(schema.variadic.iter().cycle());
        let arguments = arguments.iter().zip(parameters).map(|(argument, it)| encode(argument, &it.ty)).collect();
        let call = wire::FunctionCall { name: name.into(), arguments };
        self.ask(Method::CallFunction, call, |reply: wire::FunctionReply| match reply.failure {
            None => with_value(Vec::new(), decode(reply.value, &schema.returns)),
            Some(wire::FunctionFailure { text, argument }) => {
                // The path holds the position of the argument at fault.
                let position = argument.and_then(|position| position.try_into().ok()).map(Step::Index);
                Reply::failed(Problem { path: Path(position.into_iter().collect()), ..Problem::error(text, "") })
            }
        })
        .await
    }

    fn request_log(&self) -> Option<&RequestLog> {
        Some(self.connection.request_log())
    }

    fn is_alive(&self) -> bool {
        self.connection.is_alive()
    }

    async fn interrupt(&self) {
        // The calls in progress report whatever is wrong with the plugin.
        let _: Result<wire::Nothing, _> = self.connection.call(Method::Interrupt, wire::Nothing {}).await;
    }

    async fn shut_down(&self) {
        self.connection.shut_down().await;
    }
}
