use serde_json::{Value as Json, json};

use super::harness::{Case, in_environment, secret};

const URL: &str = "http://127.0.0.1:4566";

fn at(url: Json) -> Case<'static> {
    secret("aws", r#"{"region": "eu-west-1"}"#).with("endpoint.url", url)
}

fn fixed() -> Case<'static> {
    at(json!({"type": "Static", "static": URL}))
}

fn dynamic(host: &str) -> Case<'static> {
    at(json!({"type": "Dynamic", "dynamic": {"protocol": "https", "host": host}}))
}

#[test]
fn a_static_address_serves_the_listed_services_and_sts() {
    let expected = |endpoints| json!({"region": "eu-west-1", "endpoints": [endpoints]});
    let emulator = fixed().with("endpoint.hostnameImmutable", true).with("endpoint.source", "Custom");
    emulator.gives(expected(json!({"iam": URL, "s3": URL, "sts": URL})));
    for (listed, name) in [(json!(["s3"]), "s3"), (json!(["s3api", "s3", "sts"]), "s3"), (json!(["s3api"]), "s3api")] {
        fixed().with("endpoint.services", listed).gives(expected(json!({name: URL, "sts": URL})));
    }
    fixed().with("endpoint.services", json!(["sts"])).gives(expected(json!({"sts": URL})));
}

#[test]
fn a_dynamic_address_is_for_one_region() {
    let case = dynamic("cloud.test").with("endpoint.services", json!(["iam", "s3"])).regional(Some("us-west-2"));
    assert_eq!(case.login().unwrap().region.as_deref(), Some("us-west-2"));
    case.gives(json!({"region": "us-west-2", "endpoints": [{
        "iam": "https://iam.cloud.test",
        "s3": "https://s3.us-west-2.cloud.test",
        "sts": "https://sts.us-west-2.cloud.test",
    }]}));
    dynamic("cloud.test").fails("`spec.endpoint.services` is missing: list the services that the Dynamic host has");
    in_environment("endpoints::a_dynamic_address_is_for_one_region", &[], || {
        let case = dynamic("cloud.test").holding(b"{}");
        case.fails("`spec.endpoint.url` is Dynamic, which needs a region: give the object one");
    });
}

#[test]
fn the_provider_finds_the_addresses_of_aws_itself() {
    dynamic("amazonaws.com.cn").regional(Some("cn-north-1")).gives(json!({"region": "cn-northwest-1"}));
    at(json!({"type": "Auto"})).with("endpoint.services", json!(["s3"])).gives(json!({"region": "eu-west-1"}));
}

#[test]
fn signing_may_only_say_what_happens_anyway() {
    let case = fixed().with("endpoint.services", json!(["s3"])).with("endpoint.signingName", "s3");
    let case = case.with("endpoint.signingMethod", "v4").with("endpoint.signingRegion", "us-east-1");
    let expected = json!({"region": "eu-west-1", "sts_region": "us-east-1", "endpoints": [{"s3": URL, "sts": URL}]});
    case.clone().regional(Some("us-east-1")).gives(expected.clone());
    case.global(None).gives(expected);
}

#[test]
fn what_the_provider_cannot_do_is_refused() {
    for (path, value, expected) in [
        (
            "signingName",
            json!("s3"),
            "signingName` is not supported, since each service signs with its own name: remove it",
        ),
        ("signingMethod", json!("v2"), "signingMethod` is not v4, which the provider signs with: remove it"),
        (
            "signingRegion",
            json!("us-east-1"),
            "signingRegion` is not the object's region, which the provider signs with: remove it",
        ),
        (
            "services",
            json!(["s3", "s4"]),
            "services[1]` is `s4`, which the provider does not know: use a name from its `endpoints` block",
        ),
        (
            "partitionId",
            json!("moon"),
            "partitionId` is not a partition of AWS: use one such as aws, aws-cn or aws-us-gov",
        ),
        ("url.static", json!(""), "url.static` is missing: set it"),
        ("url.type", json!("Auto"), "url.static` is set, but the type is not Static: remove it, or change the type"),
        ("url.type", json!("static"), "url.type` must be Static, Dynamic or Auto"),
        ("url.type", json!("Dynamic"), "url.dynamic.protocol` must be http or https"),
        ("url.port", json!(1), "url.port` is not supported: remove it"),
    ] {
        fixed().with(&format!("endpoint.{path}"), value).fails(&format!("`spec.endpoint.{expected}"));
    }
    fixed()
        .holding(br#"{"endpoints": {"s3": "x"}}"#)
        .fails("`spec.endpoint` competes with `endpoints` in the credentials: remove either");
}
