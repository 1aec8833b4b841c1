use serde_json::{Value as Json, json};
use settle_converge::Settings;
use settle_operator::{Installation, Installed, manifests};

use crate::samples::{offer, server};

fn printed(converts: bool, selector: Option<&str>) -> Vec<Json> {
    let installation = Installation { converts, selector: selector.map(str::to_owned), ..Installation::default() };
    let offer = offer("acme/acme", &["acme_compute_server"], &server(), "").unwrap();
    manifests(&Installed::new(offer, Settings::built_in()), &installation)
}

fn of_kind(objects: &[Json], kind: &str) -> Option<Json> {
    objects.iter().find(|object| object["kind"] == kind).cloned()
}

#[test]
fn one_service_leads_to_the_pods_of_every_shard_before_they_are_ready() {
    let service = of_kind(&printed(true, None), "Service").unwrap();
    assert_eq!(service["spec"]["publishNotReadyAddresses"], true);
    assert_eq!(service["spec"]["selector"], json!({"settle/converts": "settle-acme"}));
    for shard in ["zone=east", "zone=west"] {
        let objects = printed(true, Some(shard));
        assert_eq!(of_kind(&objects, "Service").unwrap(), service);
        let pod = &of_kind(&objects, "Deployment").unwrap()["spec"]["template"];
        assert_eq!(pod["metadata"]["labels"]["settle/converts"], "settle-acme");
        let container = &pod["spec"]["containers"][0];
        assert_eq!(container["ports"][1], json!({"name": "conversion", "containerPort": 9443}));
        let flags = [json!("-conversion-listen=:9443"), json!("-conversion-service=settle-acme-conversion")];
        assert!(container["args"].as_array().unwrap().ends_with(&flags));
    }
}

#[test]
fn an_operator_that_does_not_convert_may_not_patch_crds() {
    assert!(!json!(printed(false, None)).to_string().contains("conversion"));
}
