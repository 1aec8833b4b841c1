use serde_json::json;

use super::harness::{Case, in_environment, secret};

/// A region that is not lent is that of the credentials, if they have one.
#[track_caller]
fn check(case: Case<'_>, lent: Option<&str>, own: Option<&str>) {
    assert_eq!(case.login().unwrap().region.as_deref(), lent);
    assert_eq!(case.arguments()["region"].as_str(), lent.or(own));
}

#[test]
fn regions_share_a_process_within_their_partition() {
    in_environment("regions::regions_share_a_process_within_their_partition", &[], || {
        let (bare, irish) = (|| secret("aws", "{}"), || secret("aws", r#"{"region": "eu-west-1"}"#));
        for (region, without_own, with_own) in [
            (None, None, None),
            (Some(""), None, None),
            (Some("eu-west-1"), Some("us-east-1"), None),
            (Some("ap-south-2"), Some("us-east-1"), None),
            (Some("cn-north-1"), Some("cn-northwest-1"), Some("cn-northwest-1")),
            (Some("us-gov-east-1"), Some("us-gov-west-1"), Some("us-gov-west-1")),
            (Some("RegionOne"), Some("RegionOne"), Some("RegionOne")),
        ] {
            check(bare().regional(region), without_own, None);
            check(irish().regional(region), with_own, Some("eu-west-1"));
        }
        for (region, without_own, with_own) in [
            (None, Some("us-east-1"), None),
            (Some("eu-west-1"), Some("eu-west-1"), None),
            (Some("us-west-2"), Some("us-west-2"), Some("us-west-2")),
        ] {
            check(bare().global(region), without_own, None);
            check(irish().global(region), with_own, Some("eu-west-1"));
        }
        let china = json!({"partitionId": "aws-cn", "url": {"type": "Auto"}});
        check(bare().with("endpoint", china.clone()).global(None), Some("cn-northwest-1"), None);
        check(irish().with("endpoint", china.clone()).global(None), Some("cn-northwest-1"), None);
        bare()
            .with("endpoint", china)
            .regional(Some("us-east-2"))
            .fails("`spec.endpoint.partitionId` does not have the region us-east-2: correct either");
        // In version 5 a type without `region` may well be regional.
        check(secret("aws@5", "{}").global(None), None, None);
        check(secret("aws@5", "{}").global(Some("us-west-2")), Some("us-west-2"), None);
        check(secret("acme", "{}").global(Some("us-west-2")), None, None);
        bare()
            .regional(Some("a.b/"))
            .fails("`spec.forProvider.region` must be the name of a region, such as eu-west-1");
    });
}

#[test]
fn the_operators_region_counts_as_the_providers_own() {
    for name in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        in_environment("regions::the_operators_region_counts_as_the_providers_own", &[(name, "eu-west-1")], || {
            check(secret("aws", "{}").regional(Some("us-west-2")), None, None);
            check(secret("aws", "{}").global(None), None, None);
            check(secret("aws", "{}").regional(Some("cn-north-1")), Some("cn-northwest-1"), None);
            check(secret("aws", r#"{"region": "cn-north-1"}"#).regional(Some("eu-west-1")), Some("us-east-1"), None);
        });
    }
}
