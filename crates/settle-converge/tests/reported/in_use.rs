//! Deletes of objects that are still in use.

use std::time::Duration;

use settle_converge::{Attempts, Budgets, Failure, Operation, Response, Settings};
use settle_syntax::SourceFile;

use crate::{Case, check, delete, response, waits};

/// A wait or a second destroy cured these.
const CURED: &[Case] = &[
    // https://github.com/hashicorp/terraform/issues/5899
    delete(
        "aws_db_subnet_group",
        "InvalidDBSubnetGroupStateFault: Cannot delete the subnet group 'nets' because at least one database instance: \
         db is still using it.\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/gigascience/gigadb-website/issues/902
    delete(
        "aws_db_parameter_group",
        "Error deleting DB parameter group: InvalidDBParameterGroupState: One or more database instances are still \
         members of this parameter group tuned, so the group cannot be deleted\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/pull/8752
    delete(
        "aws_ec2_transit_gateway",
        "error deleting EC2 Transit Gateway: IncorrectState: tgw-0a has non-deleted DirectConnect Gateway Attachments: \
         tgw-attach-0b.\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/microsoft/AzureTRE/pull/4511
    delete(
        "azurerm_network_interface",
        "deleting Network Interface (Network Interface Name: \"nic\"): performing Delete: unexpected status 400 (400 \
         Bad Request) with error: NicReservedForAnotherVm: Nic(s) in request is reserved for another Virtual Machine \
         for 180 seconds. Please provide another nic(s) or retry after 180 seconds.",
    ),
    // https://github.com/terraform-google-modules/terraform-google-sql-db/issues/323
    delete(
        "google_sql_user",
        "Error, failed to deleteuser app in instance db: googleapi: Error 400: Invalid request: failed to delete user \
         app: . role \"app\" cannot be dropped because some objects depend on it Details: 12 objects in database \
         shop., invalid",
    ),
    // https://github.com/scaleway/terraform-provider-scaleway/issues/801
    delete(
        "scaleway_rdb_user",
        "scaleway-sdk-go: http error 400 Bad Request: user cannot be dropped because some objects or privileges depend \
         on it",
    ),
];

/// The reports of these give only the wording: there, the user of the object was still alive.
const WORDINGS: &[Case] = &[
    // https://github.com/hashicorp/terraform-provider-aws/issues/16889
    delete(
        "aws_lb_target_group",
        "Error deleting Target Group: ResourceInUse: Target group 'web' is currently in use by a listener or a rule\n\
         \tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-azurerm/issues/6818
    delete(
        "azurerm_subnet",
        "Error deleting Subnet \"apps\": network.SubnetsClient#Delete: Failure sending request: StatusCode=400 -- \
         Original Error: Code=\"InUseSubnetCannotBeDeleted\" Message=\"Subnet apps is in use by /subscriptions/1a and \
         cannot be deleted.\"",
    ),
    // https://github.com/hashicorp/terraform-provider-google/issues/5423
    delete(
        "google_compute_network",
        "Error waiting for Deleting Network: The network resource 'projects/p/global/networks/n' is already being used \
         by 'projects/p/global/firewalls/ssh'",
    ),
    // https://github.com/hashicorp/terraform-provider-google/issues/19908
    delete(
        "google_service_networking_connection",
        "Unable to remove Service Networking Connection, err: Error waiting for Delete Service Networking Connection: \
         Error code 9, message: Failed to delete connection; Producer services (e.g. CloudSQL, Cloud Memstore, etc.) \
         are still using this connection.",
    ),
    // https://github.com/hashicorp/terraform-provider-google/issues/12968
    delete(
        "google_sql_database",
        "Error when reading or editing Database: googleapi: Error 400: Invalid request: failed to delete database \
         \"shop\". Detail: pq: database \"shop\" is being accessed by other users., invalid",
    ),
    // https://github.com/cloudflare/terraform-provider-cloudflare/pull/6575
    delete(
        "cloudflare_load_balancer_pool",
        "error deleting Cloudflare Load Balancer Pool: This object is referenced by other objects, delete them first. \
         (1005)",
    ),
    // https://github.com/cloudflare/terraform-provider-cloudflare/issues/5255
    delete("cloudflare_zero_trust_tunnel_cloudflared", "Cannot delete tunnel because it has active connections"),
    // https://github.com/DataDog/terraform-provider-datadog/issues/439
    delete(
        "datadog_monitor",
        r#"API error 401 Unauthorized: {"errors":["monitor [7,load] is referenced in slos: [1a,uptime]"]}"#,
    ),
    // Made up, for the other forms.
    delete("aws_security_group", "StatusCode: 400, api error DependencyViolation: sg-0a has a dependent object"),
    delete("aws_route53_zone", "StatusCode: 400, HostedZoneNotEmpty"),
    delete("azurerm_public_ip", r#"Code="PublicIPAddressCannotBeDeleted" Message="""#),
    delete("google_compute_disk", "resourceInUseByAnotherResource"),
    delete("google_compute_disk", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"),
    delete("example_volume", "422 the volume is still attached"),
    delete("example_address", "403 the address is associated with a server"),
    delete("example_network", "403 Can not delete VPC with members"),
    delete("example_team", "405 the team has dependents"),
    delete("example_folder", "400 the folder isn't empty"),
    delete("example_pool", "424 a pool cannot be deleted while it serves traffic"),
    delete("example_group", "400 Resource is currently used by another resource"),
    delete("example_group", "400 Cannot delete: 1 database uses this subnet group"),
    delete("example_group", "400 it is still required by database"),
    delete("example_group", "400 subnets has existing references"),
    delete("example_group", "400 other objects refer to it"),
    delete("example_group", "400 There are still resources in this group"),
    delete("example_group", "400 it cannot be deleted because it contains 1 instance"),
    delete("example_group", "400 must detach all policies first"),
    delete("example_group", "400 Cannot delete a network with active ports"),
    delete("example_group", "400 The group has 1 active instance"),
    delete("example_group", "400 violates foreign key constraint"),
];

const BUCKETS: &[Case] = &[
    delete(
        "aws_s3_bucket",
        "deleting S3 Bucket (logs): operation error S3: DeleteBucket, https response error StatusCode: 409, RequestID: \
         1A, api error BucketNotEmpty: The bucket you tried to delete is not empty",
    ),
    delete("google_storage_bucket", "Error trying to delete bucket logs containing objects without `force_destroy`"),
    delete(
        "oci_objectstorage_bucket",
        "409-BucketNotEmpty, Bucket named 'logs' is not empty.\nOperation Name: DeleteBucket",
    ),
];

/// How long a delete that keeps failing is tried.
fn patience(failure: Failure, budgets: &Budgets) -> Duration {
    let (mut attempts, mut elapsed) = (Attempts::default(), Duration::ZERO);
    while let Response::RetryAfter(wait) = attempts.respond(&Failure { elapsed, ..failure }, budgets, 1.0) {
        elapsed += wait;
    }
    elapsed
}

#[test]
fn a_delete_behind_a_deleted_dependant_gets_the_lag_budget() {
    let budgets = Budgets { lag: Duration::from_secs(3600), ..Budgets::default() };
    let gets_budget = |case: &Case| (3400..=3600).contains(&patience(case.after_change(), &budgets).as_secs());
    check(CURED, gets_budget);
    check(WORDINGS, gets_budget);
    for status in 400..500 {
        check(&[delete("example_network", format!("status {status}: it is in use").leak())], gets_budget);
    }
}

#[test]
fn a_conflict_keeps_its_longer_budget() {
    let case = delete("aws_iam_role", "StatusCode: 409, DeleteConflict: Cannot delete entity");
    assert!(patience(case.after_change(), &Budgets::default()).as_secs() > 240);
    assert!(patience(case.alone(), &Budgets::default()).as_secs() <= 20);
}

#[test]
fn nothing_else_waits_for_these_words() {
    for cases in [CURED, WORDINGS] {
        check(cases, |case| response(case.alone()) == Response::Fail);
        for operation in [Operation::Create, Operation::Update] {
            check(cases, |case| !waits(Case { operation, ..*case }.after_change()));
        }
    }
}

#[test]
fn a_delete_that_its_provider_has_long_tried_is_not_tried_alone() {
    let case = delete("aws_subnet", "StatusCode: 400, api error DependencyViolation: it has dependencies");
    assert_eq!(response(Failure { overlapped: true, ..case.alone() }), Response::Fail);
}

#[test]
fn a_bucket_waits_only_behind_its_objects() {
    let settings = Settings::built_in();
    check(BUCKETS, |case| waits(case.failure(&settings, Some("aws_s3_object"))));
    check(BUCKETS, |case| response(case.failure(&settings, Some("aws_s3_bucket_policy"))) == Response::Fail);
    check(BUCKETS, |case| response(case.alone()) == Response::Fail);
}

#[test]
fn the_users_blocks_come_first() {
    let text = r#"
        error "permanent" { text = "in use for good" }
        error "in_use" {
          text       = "occupied"
          dependants = "example_tenant"
        }
    "#;
    let settings = Settings::with_file(&SourceFile::new("settle.hcl", text)).expect("valid settings");
    let waits_after = |message, dependant| waits(delete("example_flat", message).failure(&settings, Some(dependant)));
    assert!(!waits_after("400 in use for good", "example_tenant"));
    assert!(waits_after("400 occupied", "example_tenant"));
    assert!(!waits_after("400 occupied", "example_sign"));
}
