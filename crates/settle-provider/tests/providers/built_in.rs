//! The built-in provider. The expectations are what tofu does.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use settle_provider::{BuiltIn, Host, ImportKey, Kind, MoveRequest, PlanRequest, Problem, StoredAttributes};
use settle_value::{Path, Type, Value};

use crate::support::{Running, success};

struct OneState;

#[async_trait]
impl Host for OneState {
    async fn remote_outputs(&self, _: &str, config: &Value, workspace: &str) -> Result<Option<Value>, Problem> {
        Ok((workspace == "default").then(|| config.clone()))
    }

    fn starts_empty(&self, _: &str, _: &str) -> bool {
        false
    }

    fn call_function(&self, name: &str, argument: &Value) -> Result<Value, String> {
        Ok(Value::string(format!("{name} {argument}")))
    }
}

async fn built_in() -> Running {
    Running::configured(&BuiltIn::new(Arc::new(OneState)), json!({})).await
}

fn overlay(base: &Value, changes: Json) -> Value {
    let changes = settle_value::json::from_untyped_json(&changes).expect("plain JSON");
    Value::object([base, &changes].into_iter().flat_map(|it| it.entries().cloned().unwrap_or_default()))
}

#[tokio::test]
async fn input_updates_and_triggers_replace() {
    let built_in = built_in().await;
    let ty = built_in.ty(Kind::Managed, "terraform_data");
    let prior = built_in.create(&ty, &overlay(&ty.block().empty_value(), json!({"input": 1}))).await;
    assert_eq!(prior.value.get("output"), Some(&Value::number(1)));
    for (changes, unknown, replaces) in [
        (json!({}), "", false),
        (json!({"input": "1"}), "output", false),
        (json!({"input": null}), "output", false),
        (json!({"triggers_replace": 1}), "id output", true),
        (json!({"triggers_replace": 1, "input": null}), "id", true),
    ] {
        let proposed = &overlay(&prior.value, changes);
        let plan =
            success(built_in.provider.plan(&ty, PlanRequest { prior: &prior, proposed, config: proposed }).await);
        let attributes = plan.object.value.entries().unwrap().iter();
        let names: Vec<_> = attributes.filter(|(_, value)| !value.is_known()).map(|(name, _)| &**name).collect();
        assert_eq!((names.join(" ").as_str(), !plan.requires_replace.is_empty()), (unknown, replaces));
    }
    assert_eq!(built_in.provider.validate(&ty, &prior.value).await.problems[0].path, Path::attribute("id"));
}

#[tokio::test]
async fn objects_come_from_imports_states_and_null_resources() {
    let built_in = built_in().await;
    let ty = built_in.ty(Kind::Managed, "terraform_data");
    let stored = |json| StoredAttributes { schema_version: 0, json, is_flat: false };
    let imported = success(built_in.provider.import(&ty, ImportKey::Id("a")).await).remove(0).value;
    assert_eq!(success(built_in.provider.upgrade(&ty, stored(r#"{"id":"a","newer":null}"#)).await), imported);
    assert!(built_in.provider.upgrade(&ty, stored(r#"{"id":"a","newer":1}"#)).await.has_errors());

    let request = MoveRequest {
        from_provider: "registry.terraform.io/hashicorp/null",
        from_type: "null_resource",
        attributes: stored(r#"{"id":"a","triggers":{"v":"1"}}"#),
        private: &[],
    };
    let moved = success(built_in.provider.move_state(&ty, request).await).value;
    assert_eq!(moved, overlay(&imported, json!({"triggers_replace": {"v": "1"}})));
    assert!(built_in.provider.move_state(&ty, MoveRequest { from_type: "random_id", ..request }).await.has_errors());
}

#[tokio::test]
async fn remote_outputs_override_defaults() {
    let built_in = built_in().await;
    let ty = built_in.ty(Kind::Data, "terraform_remote_state");
    let arguments = json!({"backend": "local", "config": {"a": 1}, "defaults": {"a": 0, "b": 2}});
    let config = overlay(&ty.block().empty_value(), arguments);
    let read = success(built_in.provider.read_data(&ty, &config).await);
    assert_eq!(read, overlay(&config, json!({"outputs": {"a": 1, "b": 2}})));
    assert!(built_in.provider.read_data(&ty, &overlay(&config, json!({"workspace": "absent"}))).await.has_errors());
    assert!(built_in.provider.validate(&ty, &overlay(&config, json!({"defaults": [1]}))).await.has_errors());
}

#[tokio::test]
async fn functions_go_to_the_host() {
    let built_in = built_in().await;
    let schema = built_in.schemas.function("encode_expr").unwrap();
    assert_eq!(schema.returns, Type::String);
    let result = built_in.provider.call_function("encode_expr", &schema, &[Value::number(1)]).await;
    assert_eq!(success(result), Value::string("encode_expr 1"));
}
