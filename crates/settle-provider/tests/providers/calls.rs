//! Each call, on providers of both protocols.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;
use settle_provider::{ApplyRequest, ImportKey, Kind, MoveRequest, Object, PlanRequest, StoredAttributes};
use settle_value::{Path, Step, Value};

use crate::support::{Running, Sandbox, body, success, text, written};

#[tokio::test]
async fn a_resource_is_created_read_replaced_and_deleted() {
    let sandbox = Sandbox::running("hashicorp/local");
    let local = Running::configured(&sandbox.factory(), json!({})).await;
    let ty = local.ty(Kind::Managed, "local_file");
    // Larger than gRPC's usual limit, in both directions.
    let content = "x".repeat(5 << 20);
    let created = local.create(&ty, &body(&ty, json!({"filename": "a.txt", "content": content}))).await;
    assert!(sandbox.path().join("a.txt").exists());
    assert!(success(local.provider.read(&ty, &created).await).value == created.value);

    let source = local.ty(Kind::Data, "local_file");
    let config = body(&source, json!({"filename": "a.txt"}));
    success(local.provider.validate(&source, &config).await);
    assert!(text(&success(local.provider.read_data(&source, &config).await), "content") == content);

    let config = body(&ty, json!({"filename": "a.txt", "content": "other"}));
    let request = PlanRequest { prior: &created, proposed: &config, config: &config };
    assert_eq!(success(local.provider.plan(&ty, request).await).requires_replace, [Path::attribute("content")]);

    let request = ApplyRequest { prior: &created.value, planned: &Object::new(ty.null()), config: &ty.null() };
    assert!(written(local.provider.apply(&ty, request).await).is_none());
    assert!(!sandbox.path().join("a.txt").exists());
}

#[tokio::test]
async fn stored_and_imported_objects_take_the_current_schema() {
    let sandbox = Sandbox::running("hashicorp/random");
    let random = Running::configured(&sandbox.factory(), json!({})).await;
    let ty = random.ty(Kind::Managed, "random_integer");
    let imported = success(random.provider.import(&ty, ImportKey::Id("5,1,9")).await);
    let attributes =
        StoredAttributes { schema_version: 0, json: r#"{"id":"5","min":1,"max":9,"result":5}"#, is_flat: false };
    assert_eq!(success(random.provider.upgrade(&ty, attributes).await), imported[0].value);

    let request = MoveRequest { from_provider: "example.com/a/b", from_type: "b_thing", attributes, private: &[] };
    let refusal = random.provider.move_state(&ty, request).await;
    assert!(refusal.problems[0].detail.contains("b_thing"), "{:?}", refusal.problems);
}

#[tokio::test]
async fn the_legacy_sdk_upgrades_flat_attributes() {
    let sandbox = Sandbox::running("integrations/github");
    let github = Running::start(&sandbox.factory()).await;
    let ty = github.ty(Kind::Managed, "github_issue_label");
    let stored = StoredAttributes { schema_version: 0, json: r#"{"id":"r:bug","name":"bug"}"#, is_flat: true };
    assert_eq!(text(&success(github.provider.upgrade(&ty, stored).await), "name"), "bug");
}

#[tokio::test]
async fn a_refusal_names_the_argument() {
    let sandbox = Sandbox::running("hashicorp/random");
    let random = Running::start(&sandbox.factory()).await;
    let ty = random.ty(Kind::Managed, "random_string");
    let reply = random.provider.validate(&ty, &body(&ty, json!({"length": 0}))).await;
    assert!(reply.has_errors() && !reply.problems[0].is_crash);
    assert_eq!(reply.problems[0].path, Path::attribute("length"));
}

#[tokio::test]
async fn an_ephemeral_resource_is_opened_and_closed() {
    let sandbox = Sandbox::running("hashicorp/random");
    let random = Running::configured(&sandbox.factory(), json!({})).await;
    let ty = random.ty(Kind::Ephemeral, "random_password");
    let config = body(&ty, json!({"length": 12}));
    success(random.provider.validate(&ty, &config).await);
    let (value, lease) = success(random.provider.open_ephemeral(&ty, &config).await);
    assert_eq!((text(&value, "result").len(), lease.renew_at), (12, None));
    let refusal = random.provider.renew_ephemeral(&ty, &lease).await;
    assert_eq!(refusal.problems[0].summary, "Ephemeral Resource Renew Not Implemented");
    success(random.provider.close_ephemeral(&ty, &lease).await);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_caller_may_block_its_thread_on_functions() {
    let sandbox = Sandbox::running("hashicorp/time");
    let time = futures::executor::block_on(Running::start(&sandbox.factory()));
    let schema = time.schemas.function("rfc3339_parse").unwrap();
    let parse = |text: &str| {
        futures::executor::block_on(time.provider.call_function("rfc3339_parse", &schema, &[Value::string(text)]))
    };
    // More calls than a task's budget allows without yielding.
    for _ in 0..300 {
        assert_eq!(success(parse("2020-01-02T03:04:05Z")).get("year"), Some(&Value::number(2020)));
    }
    assert_eq!(parse("noon").problems[0].path, Path(vec![Step::Index(0)]));
}

#[tokio::test]
async fn protocol_6_creates_and_reads() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            head.for_each(drop);
            let _ =
                write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 10\r\n\r\n{{\"id\":\"7\"}}");
            let _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    });
    let sandbox = Sandbox::running("mastercard/restapi");
    let restapi = Running::configured(&sandbox.factory(), json!({"uri": uri, "write_returns_object": true})).await;
    let ty = restapi.ty(Kind::Managed, "restapi_object");
    let created = restapi.create(&ty, &body(&ty, json!({"path": "/things", "data": r#"{"id":"7"}"#}))).await;
    assert_eq!(text(&success(restapi.provider.read(&ty, &created).await).value, "id"), "7");
    restapi.provider.interrupt().await;
    restapi.provider.shut_down().await;
}
