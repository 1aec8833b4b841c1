//! The provider `sim`: calls that take time, meet the weather, and reach the cloud or not.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use settle_provider::{
    ApplyRequest, Changed, FunctionSchema, ImportKey, Lease, Object, PlanRequest, Problem, Provider,
};
use settle_provider::{ProviderFactory, Reply, ResourceType, Schemas, StoredAttributes, WriteReply, Written};
use settle_value::{Path, Type, Value, json};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::api::{Answer, EXPIRED, NOT_FOUND, THROTTLE, Verb, Write, read_error};
use crate::cloud::{Fields, Kind};
use crate::offer::{OFFER, fields_of, object_of, text_in};
use crate::stage::Stage;
use crate::weather::Fault;

pub struct Factory(pub Stage);

/// A function call blocks the thread, and may start and configure a process, so none of the three takes any time.
struct Process {
    stage: Stage,
    settings: OnceLock<Value>,
    /// What every call answers once the process has crashed or was interrupted.
    last_words: OnceLock<Problem>,
    ended: CancellationToken,
}

#[async_trait]
impl ProviderFactory for Factory {
    fn version(&self) -> String {
        "1.0.0".into()
    }

    async fn schemas(&self) -> Result<Arc<dyn Schemas>, Problem> {
        Ok(OFFER.clone())
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        let (settings, last_words, ended) = Default::default();
        Ok(Arc::new(Process { stage: self.0.clone(), settings, last_words, ended }))
    }
}

impl Process {
    fn end(&self, last_words: Problem) -> Problem {
        self.ended.cancel();
        self.last_words.get_or_init(|| last_words).clone()
    }

    fn crash(&self) -> Problem {
        self.end(Problem { is_crash: true, ..Problem::error("the plugin crashed", "") })
    }

    fn if_running<T>(&self, value: T) -> Reply<T> {
        self.last_words.get().map_or_else(|| Reply::ok(value), |problem| Reply::failed(problem.clone()))
    }

    /// One way between the provider and the API. A killed engine's calls get no further.
    async fn travel(&self, millis: u64) -> Result<(), Problem> {
        self.ended.run_until_cancelled(sleep(self.stage.up_to(millis))).await;
        let is_killed = self.stage.world().killed.is_cancelled();
        if is_killed {
            std::future::pending::<()>().await;
        }
        self.last_words.get().cloned().map_or(Ok(()), Err)
    }

    fn setting(&self, name: &str) -> &str {
        self.settings.get().map_or("", |settings| text_in(settings, name))
    }

    /// Takes a call that changes nothing as far as the API.
    async fn ask(&self) -> Result<(), Problem> {
        self.travel(100).await?;
        let world = &mut *self.stage.world();
        match world.weather.for_read(&mut world.random) {
            Some(Fault::Crash) => Err(self.crash()),
            Some(fault) => Err(Problem::error(read_error(fault), "")),
            None if world.accepts(self.setting("token"), "secret: in a provider's settings") => Ok(()),
            None => Err(Problem::error(EXPIRED, "")),
        }
    }

    async fn get(&self, kind: Kind, id: &str) -> Result<Option<Fields>, Problem> {
        let asked = self.ask().await;
        let mut world = self.stage.world();
        let read = asked.map(|()| world.serve_read(kind, id));
        world.log.note(|| format!("    read {kind:?} {id}: {:?}", read.as_ref().map_err(|problem| &problem.summary)));
        if !read.as_ref().is_err_and(|problem| problem.summary == THROTTLE) {
            world.note_read(kind, id, read.as_ref().ok().and_then(Option::as_ref));
        }
        read
    }

    /// One attribute of several objects. Like most data sources, it takes a missing one for an error.
    async fn look_up(&self, config: &Value) -> Result<String, Problem> {
        self.ask().await?;
        let (mut world, kind) = (self.stage.world(), Kind::of(text_in(config, "kind")));
        let ids = text_in(config, "ids").split_terminator(',');
        let found: Option<Vec<Fields>> = ids.map(|id| world.serve_read(kind, id)).collect();
        world.log.note(|| format!("    data source {}: {found:?}", text_in(config, "name")));
        let found = found.ok_or_else(|| Problem::error(NOT_FOUND, ""))?;
        world.note_data_read(text_in(config, "name"));
        Ok(found.iter().map(|it| it.get(text_in(config, "attribute"))).collect::<Vec<_>>().join("+"))
    }

    async fn send(&self, write: &Write) -> Result<Answer, Problem> {
        self.travel(200).await?;
        let (fault, answer) = {
            let world = &mut *self.stage.world();
            let fault = world.weather.for_write(write.verb == Verb::Delete, &mut world.random);
            (fault, world.serve(write, fault))
        };
        match fault {
            Some(Fault::Crash | Fault::CrashAfterEffect) => return Err(self.crash()),
            Some(Fault::Slow) => self.travel(60_000).await?,
            _ => self.travel(200).await?,
        }
        Ok(answer)
    }
}

#[async_trait]
impl Provider for Process {
    async fn validate_provider(&self, _config: &Value) -> Reply<()> {
        self.if_running(())
    }

    async fn configure(&self, config: &Value) -> Reply<()> {
        let world = &mut *self.stage.world();
        if world.audit.has_plan && world.weather.strikes(Fault::RefusedSettings, &mut world.random) {
            world.log.reach(Fault::RefusedSettings.name());
            (world.audit.was_refused, world.audit.was_cut_short) = (true, true);
            return Reply::failed(Problem::error("unexpected status code 403: the account is suspended", ""));
        }
        self.settings.set(config.clone()).expect("a process is configured once");
        self.if_running(())
    }

    async fn validate(&self, _ty: &ResourceType, _config: &Value) -> Reply<()> {
        self.if_running(())
    }

    async fn upgrade(&self, ty: &ResourceType, stored: StoredAttributes<'_>) -> Reply<Value> {
        self.if_running(json::decode(stored.json, ty.block().ty()).expect("the state holds what the schema allows"))
    }

    async fn read(&self, ty: &ResourceType, current: &Object) -> Reply<Object> {
        let read = self.get(Kind::of(&ty.name), &fields_of(&current.value).id).await;
        read.map_or_else(Reply::failed, |fields| Reply::ok(object_of(ty, fields)))
    }

    /// Like most importers, it accepts any id and leaves the rest to the read.
    async fn import(&self, ty: &ResourceType, key: ImportKey<'_>) -> Reply<Vec<Object>> {
        let ImportKey::Id(id) = key else { return Reply::failed(Problem::error("the type has no identity", "")) };
        self.if_running(vec![object_of(ty, Some(Fields { id: id.to_owned(), ..Fields::default() }))])
    }

    async fn plan(&self, ty: &ResourceType, request: PlanRequest<'_>) -> Reply<Changed> {
        let PlanRequest { prior, proposed, .. } = request;
        let value = proposed.map_children(|step, given| match step.name().map(|name| &**name) {
            Some("secret") => Value::null(Type::String),
            _ if !prior.value.is_null() => given.clone(),
            Some("id") if Kind::of(&ty.name) == Kind::Planned => proposed.get("name").unwrap_or(given).clone(),
            Some("id" | "arn") => Value::unknown(Type::String),
            _ => given.clone(),
        });
        let (requires_replace, is_legacy) =
            (["name", "zone"].map(Path::attribute).into(), self.stage.world().cloud.is_legacy);
        self.if_running(Changed { object: Object::new(value), requires_replace, is_legacy })
    }

    async fn apply(&self, ty: &ResourceType, request: ApplyRequest<'_>) -> WriteReply {
        let (verb, value) = match (request.prior, &request.planned.value) {
            (prior, planned) if prior.is_null() => (Verb::Create, planned),
            (prior, planned) if planned.is_null() => (Verb::Delete, prior),
            (_, planned) => (Verb::Update, planned),
        };
        let secrets = [self.setting("token"), text_in(request.config, "secret")].map(str::to_owned);
        self.stage.world().cloud.writes_in_flight += 1;
        let answer = self.send(&Write { verb, kind: Kind::of(&ty.name), fields: fields_of(value), secrets }).await;
        let cloud = &mut self.stage.world().cloud;
        cloud.writes_in_flight -= 1;
        match answer {
            Ok(Answer { error, is_unreadable: true, .. }) => {
                let errors = error.into_iter().chain(["the object does not fit its schema"]);
                WriteReply { written: Written::Unreadable, problems: errors.map(|it| Problem::error(it, "")).collect() }
            }
            Ok(Answer { object, error, .. }) => WriteReply {
                written: Written::of(object_of(ty, object), cloud.is_legacy),
                problems: error.into_iter().map(|error| Problem::error(error, "")).collect(),
            },
            Err(problem) if problem.is_crash => WriteReply { written: Written::NoAnswer, problems: vec![problem] },
            Err(problem) => WriteReply { written: Written::Nothing, problems: vec![problem] },
        }
    }

    async fn read_data(&self, _ty: &ResourceType, config: &Value) -> Reply<Value> {
        let result = self.look_up(config).await.inspect_err(|_| self.stage.reach("data: failed"));
        result.map_or_else(Reply::failed, |result| {
            let given = ["name", "kind", "ids", "attribute"].map(|name| (name, text_in(config, name).to_owned()));
            let texts = given.into_iter().chain([("result", result)]);
            Reply::ok(Value::object(texts.map(|(name, text)| (name, Value::string(text)))))
        })
    }

    async fn open_ephemeral(&self, _ty: &ResourceType, _config: &Value) -> Reply<(Value, Lease)> {
        self.ask().await.map_or_else(Reply::failed, |()| {
            let (secret, lease) = self.stage.world().issue_token();
            Reply::ok((Value::object([("secret", Value::string(secret))]), lease))
        })
    }

    async fn renew_ephemeral(&self, _ty: &ResourceType, lease: &Lease) -> Reply<Lease> {
        let asked = self.ask().await;
        let mut world = self.stage.world();
        world.vault.has_failed |= asked.is_err();
        world.log.reach(if asked.is_ok() { "secret: renewed" } else { "secret: renewal failed" });
        asked.map_or_else(Reply::failed, |()| Reply::ok(world.lease(String::from_utf8_lossy(&lease.private).into())))
    }

    async fn close_ephemeral(&self, _ty: &ResourceType, lease: &Lease) -> Reply<()> {
        self.stage.world().close_token(&String::from_utf8_lossy(&lease.private));
        self.if_running(())
    }

    async fn call_function(&self, _name: &str, _schema: &FunctionSchema, arguments: &[Value]) -> Reply<Value> {
        let (region, text) = (self.setting("region"), arguments[0].as_str().unwrap_or_default());
        match region {
            "home" => self.stage.reach("function: on the default configuration"),
            "away" => self.stage.reach("function: on an alias"),
            _ => {}
        }
        self.if_running(Value::string(format!("{region}.{text}")))
    }

    async fn interrupt(&self) {
        self.end(Problem::error("the operation was abandoned", ""));
    }
}
