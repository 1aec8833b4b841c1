//! A provider that calls nothing: what a mock or an override answers for one instance.

use async_trait::async_trait;
use settle_config::Reading;
use settle_provider::{
    ApplyRequest, Attribute, Changed, ImportKey, Lease, Object, PlanRequest, Problem, Provider, Reply, ResourceType,
    StoredAttributes, WriteReply, Written,
};
use settle_value::{Path, Value, json};

use crate::made_up::Maker;

#[derive(Clone)]
pub(crate) struct Double {
    pub reading: Reading,
    pub given: Option<Given>,
    pub is_override: bool,
    /// Tells this instance in this run from all others.
    pub identity: String,
}

/// The values of a `mock_resource`, a `mock_data` or an override.
#[derive(Clone)]
pub(crate) struct Given {
    pub values: Value,
    /// The file and line, for messages.
    pub place: String,
    pub is_known_in_plan: bool,
}

fn is_unset(attribute: &Attribute, value: &Value) -> bool {
    value.is_null() || !attribute.optional
}

impl Double {
    fn complete(
        &self,
        ty: &ResourceType,
        object: &Value,
        is_open: fn(&Attribute, &Value) -> bool,
        postpones: bool,
    ) -> Reply<Value> {
        // OpenTofu gives all objects of a type the same made-up values, and tests come to rely on that.
        let seed = if self.reading == Reading::OpenTofu { &*ty.name } else { &self.identity };
        let maker = Maker { reading: self.reading, seed, is_open, postpones };
        let (object, given) = (object.without_deep_marks(), self.given.as_ref());
        maker.complete(ty.block(), &object, given.map(|given| &given.values), &Path::default()).map_or_else(
            |error| {
                let place = given.map_or("", |given| &given.place);
                let detail = format!("{}. The value is given at {place}.", error.message);
                Reply::failed(Problem::error(format!("the test's value for `{}` cannot be used", error.path), detail))
            },
            Reply::ok,
        )
    }
}

#[async_trait]
impl Provider for Double {
    async fn validate_provider(&self, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn configure(&self, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    /// The engine asks the provider itself.
    async fn validate(&self, _: &ResourceType, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn upgrade(&self, ty: &ResourceType, stored: StoredAttributes<'_>) -> Reply<Value> {
        json::decode(stored.json, ty.block().ty()).map_or_else(
            |error| Reply::failed(Problem::error("the stored object does not fit its schema", error.to_string())),
            Reply::ok,
        )
    }

    async fn read(&self, _: &ResourceType, current: &Object) -> Reply<Object> {
        Reply::ok(current.with_value(current.value.without_deep_marks()))
    }

    async fn plan(&self, ty: &ResourceType, request: PlanRequest<'_>) -> Reply<Changed> {
        let planned = match self.reading {
            Reading::OpenTofu => self.complete(ty, request.config, is_unset, false),
            Reading::Terraform if request.prior.value.is_null() => {
                let is_known = self.given.as_ref().is_some_and(|given| given.is_known_in_plan);
                self.complete(ty, request.proposed, is_unset, !is_known)
            }
            Reading::Terraform => Reply::ok(request.proposed.without_deep_marks()),
        };
        planned.map(|value| Changed { object: Object::new(value), requires_replace: Vec::new(), is_legacy: false })
    }

    async fn apply(&self, ty: &ResourceType, request: ApplyRequest<'_>) -> WriteReply {
        let Reply { value, problems } = match self.reading {
            Reading::OpenTofu => Reply::ok(request.planned.value.without_deep_marks()),
            Reading::Terraform => self.complete(ty, &request.planned.value, |_, value| !value.is_known(), false),
        };
        // A create that fails with no object would be in doubt, though nothing was made.
        let value = value.unwrap_or_else(|| request.planned.value.without_deep_marks().unknown_as_null());
        WriteReply { written: Written::of(Object::new(value), false), problems }
    }

    async fn import(&self, ty: &ResourceType, _: ImportKey<'_>) -> Reply<Vec<Object>> {
        if !self.is_override {
            let detail = "Give the object an `override_resource` block, which stands in for what is imported.";
            return Reply::failed(Problem::error("a mocked provider has nothing to import", detail));
        }
        self.complete(ty, &ty.block().empty_value(), is_unset, false).map(|value| vec![Object::new(value)])
    }

    async fn read_data(&self, ty: &ResourceType, config: &Value) -> Reply<Value> {
        self.complete(ty, config, is_unset, false)
    }

    async fn open_ephemeral(&self, ty: &ResourceType, config: &Value) -> Reply<(Value, Lease)> {
        self.complete(ty, config, is_unset, false).map(|value| (value, Lease { private: Vec::new(), renew_at: None }))
    }

    async fn plan_action(&self, _: &ResourceType, _: &Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn invoke_action(&self, _: &ResourceType, _: &Value, _: &(dyn Fn(String) + Send + Sync)) -> Reply<()> {
        Reply::ok(())
    }

    async fn close_ephemeral(&self, _: &ResourceType, _: &Lease) -> Reply<()> {
        Reply::ok(())
    }
}
