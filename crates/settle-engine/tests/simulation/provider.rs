//! The provider `sim`: calls that take time, meet the weather, and reach the cloud or not.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use settle_provider::{
    ApplyRequest, Attribute, Block, Capabilities, Changed, FunctionSchema, ImportKey, Object, PlanRequest, Problem,
    Provider, ProviderFactory, Reply, ResourceSchema, ResourceType, Schemas, StoredAttributes, WriteReply, Written,
};
use settle_value::{Path, Str, Type, Value, json};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::cloud::{Fields, Kind};
use crate::stage::{Stage, World};
use crate::weather::Fault;

/// Within what settle waits for a young object that reads as gone.
pub const LONGEST_LAG: Duration = Duration::from_secs(3);
/// Within the budget of a look-up.
pub const LONGEST_HIDING: Duration = Duration::from_secs(12);

pub struct Factory(pub Stage);

struct Offer {
    settings: Block,
    resource: Arc<ResourceSchema>,
}

static OFFER: LazyLock<Arc<Offer>> = LazyLock::new(|| {
    let given = ["name", "zone", "value"].map(|name| (name, Attribute::required(Type::String)));
    let computed = ["id", "arn"].map(|name| (name, Attribute::computed(Type::String)));
    let block = Block::of_attributes(given.into_iter().chain(computed));
    Arc::new(Offer {
        // Settle takes a provider without settings for one that reaches no API.
        settings: Block::of_attributes([("endpoint", Attribute::optional(Type::String))]),
        resource: Arc::new(ResourceSchema { version: 0, block, identity: None }),
    })
});

struct Process {
    stage: Stage,
    /// What every call answers once the process has crashed or was interrupted.
    last_words: OnceLock<Problem>,
    ended: CancellationToken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

#[derive(Debug)]
pub struct Write {
    pub verb: Verb,
    pub kind: Kind,
    pub fields: Fields,
}

/// What the API says to a write.
#[derive(Debug, Default)]
struct Answer {
    object: Option<Fields>,
    error: Option<&'static str>,
}

const CONFLICT: &str = "unexpected status code 409: another change is being made";
const THROTTLE: &str = "unexpected status code 429: too many requests, retry after 2 seconds";
const RACE: &str = "unexpected status code 400: revision 17 cannot be folded in";
const UNSEEN_DEPENDENCY: &str = "unexpected status code 400: Invalid principal in policy";
const TIMEOUT: &str = "unexpected status code 504: please try again";
const EXISTS: &str = "unexpected status code 409: an object of that name already exists";
const NOT_FOUND: &str = "unexpected status code 404: no such object";

impl Schemas for Offer {
    fn provider(&self) -> &Block {
        &self.settings
    }

    fn resource(&self, kind: settle_provider::Kind, _name: &str) -> Option<Arc<ResourceSchema>> {
        (kind == settle_provider::Kind::Managed).then(|| self.resource.clone())
    }

    fn type_names(&self, _kind: settle_provider::Kind) -> Vec<Str> {
        Kind::ALL.map(|kind| kind.type_name().into()).into()
    }

    fn function(&self, _name: &str) -> Option<Arc<FunctionSchema>> {
        None
    }

    fn function_names(&self) -> Vec<Str> {
        Vec::new()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }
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
        Ok(Arc::new(Process { stage: self.0.clone(), last_words: OnceLock::new(), ended: CancellationToken::new() }))
    }
}

/// What is unknown or null comes out empty.
pub fn fields_of(value: &Value) -> Fields {
    let text = |name| value.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
    Fields { id: text("id"), name: text("name"), zone: text("zone"), value: text("value"), arn: text("arn") }
}

fn object_of(ty: &ResourceType, fields: Option<Fields>) -> Object {
    Object::new(fields.map_or_else(
        || ty.null(),
        |Fields { id, name, zone, value, arn }| {
            let texts = [("id", id), ("name", name), ("zone", zone), ("value", value), ("arn", arn)];
            Value::object(texts.map(|(name, text)| (name, Value::string(text))))
        },
    ))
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

    async fn get(&self, kind: Kind, id: &str) -> Result<Option<Fields>, Problem> {
        self.travel(100).await?;
        let World { weather, random, cloud, log, .. } = &mut *self.stage.world();
        let fault = weather.for_read(random);
        let read = match fault {
            Some(Fault::Crash) => Err(self.crash()),
            Some(Fault::Throttle) => Err(Problem::error(THROTTLE, "")),
            Some(_) => Err(Problem::error(TIMEOUT, "")),
            None => Ok(cloud.read(kind, id, log)),
        };
        log.note(|| format!("    read {kind:?} {id}: {:?}", read.as_ref().map_err(|problem| &problem.summary)));
        read
    }

    async fn send(&self, write: &Write) -> Result<Answer, Problem> {
        self.travel(200).await?;
        let (fault, answer) = {
            let world = &mut *self.stage.world();
            let fault = world.weather.for_write(&mut world.random);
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

impl World {
    fn serve(&mut self, write: &Write, fault: Option<Fault>) -> Answer {
        self.check_sent(write);
        fault.iter().for_each(|fault| self.log.reach(fault.name()));
        let answer = match self.refusal(fault) {
            // Some providers return the planned values with a failed update.
            Some(error) => {
                Answer { object: Some(write.fields.clone()).filter(|_| write.verb == Verb::Update), error: Some(error) }
            }
            None => self.carry_out(write, fault),
        };
        self.log.note(|| format!("    {write:?}\n      -> {answer:?}"));
        match fault {
            Some(Fault::TimeoutAfterEffect) => Answer { object: None, error: Some(TIMEOUT) },
            _ => answer,
        }
    }

    fn refusal(&mut self, fault: Option<Fault>) -> Option<&'static str> {
        match fault {
            _ if self.weather.is_storm => {
                self.log.reach("call: refused in a storm");
                Some(THROTTLE)
            }
            Some(Fault::Conflict) => Some(CONFLICT),
            Some(Fault::Throttle) => Some(THROTTLE),
            Some(Fault::UnseenDependency) => Some(UNSEEN_DEPENDENCY),
            Some(Fault::Timeout | Fault::Crash) => Some(TIMEOUT),
            _ if self.weather.races && self.cloud.writes_in_flight > 1 => {
                self.log.reach("call: refused for overlapping another");
                Some(RACE)
            }
            _ => None,
        }
    }

    fn carry_out(&mut self, write: &Write, fault: Option<Fault>) -> Answer {
        let Write { kind, ref fields, .. } = *write;
        let failed = |error| Answer { object: None, error: Some(error) };
        let done = |object| Answer { object: Some(object), error: None };
        let longest_lag = match (fault, write.verb) {
            (Some(Fault::Hidden | Fault::TimeoutAfterEffect), Verb::Create) => LONGEST_HIDING,
            (Some(Fault::Lag | Fault::TimeoutAfterEffect), _) => LONGEST_LAG,
            (Some(Fault::Partial), _) if self.random.bool() => LONGEST_LAG,
            _ => Duration::ZERO,
        };
        let lag = if self.random.u32(..4) == 0 { Duration::ZERO } else { longest_lag.mul_f64(self.random.f64()) };
        match write.verb {
            Verb::Create if self.cloud.find(kind, &fields.name).is_some() => failed(EXISTS),
            Verb::Create => {
                self.check_create_accepted(write);
                let (serial, object) = self.cloud.create(kind, fields, lag, &mut self.log);
                self.note_birth(write, serial);
                if matches!(fault, Some(Fault::Lost | Fault::Vanished)) {
                    self.cloud.delete(kind, &object.id);
                }
                match fault {
                    Some(Fault::Lost | Fault::Hidden) => Answer::default(),
                    Some(Fault::Partial) => Answer { error: self.random.choice([THROTTLE, TIMEOUT]), ..done(object) },
                    _ => done(object),
                }
            }
            Verb::Update if fault == Some(Fault::Lost) => done(fields.clone()),
            Verb::Update => self.cloud.update(kind, fields, lag, &mut self.log).map_or(failed(NOT_FOUND), done),
            Verb::Delete => match self.cloud.delete(kind, &fields.id) {
                Some(remote) => {
                    self.check_deleted(&remote);
                    Answer::default()
                }
                None => failed(NOT_FOUND),
            },
        }
    }
}

#[async_trait]
impl Provider for Process {
    async fn validate_provider(&self, _config: &Value) -> Reply<()> {
        self.if_running(())
    }

    async fn configure(&self, _config: &Value) -> Reply<()> {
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
        self.stage.world().cloud.writes_in_flight += 1;
        let answer = self.send(&Write { verb, kind: Kind::of(&ty.name), fields: fields_of(value) }).await;
        let cloud = &mut self.stage.world().cloud;
        cloud.writes_in_flight -= 1;
        match answer {
            Ok(Answer { object, error }) => WriteReply {
                written: Written::of(object_of(ty, object), cloud.is_legacy),
                problems: error.into_iter().map(|error| Problem::error(error, "")).collect(),
            },
            Err(problem) if problem.is_crash => WriteReply { written: Written::NoAnswer, problems: vec![problem] },
            Err(problem) => WriteReply { written: Written::Nothing, problems: vec![problem] },
        }
    }

    async fn interrupt(&self) {
        self.end(Problem::error("the operation was abandoned", ""));
    }
}
