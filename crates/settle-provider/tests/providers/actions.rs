//! How the end of an action is told, whatever that end is.

use std::fs;
use std::sync::Mutex;

use serde_json::json;
use settle_provider::Kind;

use crate::support::{Running, Sandbox, body, success};

#[tokio::test(flavor = "multi_thread")]
async fn an_action_is_sent_once_and_only_a_missing_outcome_is_a_crash() {
    let sandbox = Sandbox::toy();
    let toy = Running::configured(&sandbox.factory(), json!({})).await;
    let ty = toy.ty(Kind::Action, "toy_ping");
    let endings = [
        (None, None),
        (Some("error"), Some(false)),
        (Some("throttle"), Some(false)),
        (Some("silence"), Some(true)),
        (Some("crash"), Some(true)),
    ];
    for (fail, is_crash) in endings {
        let (config, steps) = (body(&ty, json!({ "message": "hi", "fail": fail })), Mutex::new(Vec::new()));
        success(toy.provider.validate(&ty, &config).await);
        success(toy.provider.plan_action(&ty, &config).await);

        let reply = toy.provider.invoke_action(&ty, &config, &|step| steps.lock().unwrap().push(step)).await;
        assert_eq!(reply.problems.first().map(|problem| problem.is_crash), is_crash, "{fail:?}: {reply:?}");
        assert_eq!(reply.value.is_some(), fail.is_none());
        // A dying process may take its last words with it.
        assert!(fail == Some("crash") || *steps.lock().unwrap() == ["sending hi", "sent hi"]);
    }
    assert_eq!(fs::read_to_string(sandbox.path().join("cloud.log")).unwrap(), "ping hi\n".repeat(endings.len()));
}
