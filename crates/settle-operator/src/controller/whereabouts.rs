//! Where a provider's credentials lead. To other credentials every object looks gone, or like its namesake.

use std::rc::Rc;
use std::time::Duration;

use settle_lifecycle::rules::marks;
use settle_provider::{Kind, ResourceType};
use settle_value::Value;
use tokio::time::Instant;

use super::context::Context;
use super::memory::Home;
use super::outcome::{Attempt, Outcome};
use super::pass::{Progress, Unplaced};
use super::sites::Station;

/// New arguments are asked about at once. This is for what the provider finds in its surroundings.
const FRESHNESS: Duration = Duration::from_secs(60);
const AWS_IDENTITY: &str = "aws_caller_identity";
/// The arguments by which other providers name an account.
const ACCOUNT_ARGUMENTS: [&str; 4] = ["owner", "organization", "subscription_id", "account_id"];

#[derive(Clone)]
pub struct Whereabouts {
    pub home: Home,
    partition: Option<String>,
}

impl Context {
    pub async fn whereabouts(&self, station: &Station) -> Attempt<Whereabouts> {
        let mut known = station.whereabouts.lock().await;
        if let Some((_, fresh)) = known.as_ref().filter(|(asked, _)| asked.elapsed() < FRESHNESS) {
            return Ok(fresh.clone());
        }
        let arguments = &station.site.arguments;
        let text = |value: &Value, name: &str| value.get(name)?.as_str().map(str::to_owned).filter(|it| !it.is_empty());
        let may_ask = arguments.get("skip_requesting_account_id").and_then(Value::as_bool) != Some(true);
        let whereabouts = match self.catalog.offer.schemas.resource(Kind::Data, AWS_IDENTITY).filter(|_| may_ask) {
            Some(schema) => {
                let (ty, progress) = (ResourceType::new(Kind::Data, AWS_IDENTITY.into(), schema), Progress::default());
                let instance = station.site.instance(ty, Box::new(Unplaced), Rc::new(progress), &self.halt);
                let identity = instance.read_data().await.map_err(|halt| {
                    Outcome::error(format!(
                        "cannot tell which account the credentials lead to: {}",
                        Outcome::from(halt).message
                    ))
                })?;
                // Within an account, any keys see the same objects.
                let credentials = marks::digest(arguments.get("region").unwrap_or(arguments));
                let partition = text(&identity, "arn").and_then(|arn| arn.split(':').nth(1).map(str::to_owned));
                Whereabouts { home: Home { account: text(&identity, "account_id"), credentials }, partition }
            }
            None => {
                let account =
                    ACCOUNT_ARGUMENTS.iter().find_map(|name| text(arguments, name)).map(|it| it.to_lowercase());
                Whereabouts { home: Home { account, credentials: marks::digest(arguments) }, partition: None }
            }
        };
        Ok(known.insert((Instant::now(), whereabouts)).1.clone())
    }
}

impl Whereabouts {
    /// The variable `provider` of an `import_id`: the provider's arguments, and where they lead.
    pub fn for_templates(&self, arguments: &Value, region: Option<&str>) -> Value {
        let given = arguments.entries().into_iter().flatten().map(|(name, value)| (name.clone(), value.clone()));
        let found =
            [("account", self.home.account.as_deref()), ("partition", self.partition.as_deref()), ("region", region)];
        let found = found.into_iter().filter_map(|(name, text)| Some((name.into(), Value::string(text?))));
        Value::object(given.chain(found).collect::<std::collections::BTreeMap<_, _>>())
    }
}

/// The account in an ARN. Some have none.
pub fn account_in(arn: &str) -> Option<&str> {
    let account = arn.strip_prefix("arn:")?.split(':').nth(3)?;
    (!account.is_empty() && account.bytes().all(|byte| byte.is_ascii_digit())).then_some(account)
}
