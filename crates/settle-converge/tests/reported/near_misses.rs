//! Errors that resemble those which a wait cures. Those without a source are made up.

use settle_converge::{ErrorClass, Failure, Response};

use crate::{Case, check, create, delete, response, update, waits};

const LASTING: &[Case] = &[
    // https://github.com/hashicorp/terraform-provider-aws/issues/23601
    update(
        "aws_rds_cluster",
        "InvalidDBClusterStateFault: Cannot modify engine version without a healthy primary instance in DB cluster: \
         db\n\tstatus code: 400, request id: 1a",
    ),
    update(
        "aws_rds_cluster",
        "StatusCode: 400, InvalidDBClusterStateFault: Db Cluster is not available for modification with status stopped",
    ),
    create(
        "aws_codebuild_project",
        "StatusCode: 400, AccessDeniedException: User: ci is not authorized to perform: codebuild:CreateProject",
    ),
    create(
        "aws_codebuild_project",
        "StatusCode: 403, AccessDenied: User: ci is not authorized to perform: sts:AssumeRole on resource: admin",
    ),
    create("aws_volume_attachment", "StatusCode: 400, IncorrectState: vol-0a is in invalid state"),
    // https://github.com/terraform-google-modules/terraform-google-iam/issues/219
    create(
        "google_project_iam_member",
        "Request `Create IAM Members roles/custom serviceAccount:a for project \"p\"` returned error: Error applying \
         IAM policy for project \"p\": Error setting IAM policy for project \"p\": googleapi: Error 400: Role \
         roles/custom is not supported for this resource., badRequest",
    ),
    create("google_container_node_pool", "googleapi: Error 400: Autopilot node pools are fixed., failedPrecondition"),
    create("google_sql_database", "googleapi: Error 403: The caller does not have permission, forbidden"),
    create("azurerm_key_vault_secret", r#"Status=403 Code="Forbidden" InnerError={"code":"ForbiddenByFirewall"}"#),
    create("azuread_service_principal", "unexpected status 403: Authorization_RequestDenied: Insufficient privileges"),
    create("kubernetes_service", r#"services "web" already exists"#),
    create("kubernetes_pod_v1", r#"pods "web" is forbidden: exceeded quota: compute"#),
    create("vault_generic_secret", "URL: PUT https://vault.test/v1/kv/app Code: 403. Errors: * permission denied"),
    create("github_team_repository", "PUT https://api.github.test/teams/7/repos/acme/app: 422 Validation Failed []"),
    // https://github.com/integrations/terraform-provider-github/issues/1745: the repository has been made by then.
    create("github_repository", "PUT https://api.github.test/repos/acme/app/vulnerability-alerts: 404 Not Found []"),
    create("oci_core_vcn", "400-InvalidParameter, bad block\nOperation Name: CreateVcn"),
    // Another provider's words.
    create("example_queue", "400 QueueDeletedRecently"),
    create("example_pod", r#"object is being deleted: pods "web" already exists"#),
    delete("aws_db_instance", "StatusCode: 400, it cannot be deleted while deletion protection is enabled"),
    delete(
        "aws_ecr_repository",
        "StatusCode: 400, RepositoryNotEmptyException: 'app' cannot be deleted because it still contains images",
    ),
    delete("aws_subnet", "timeout while waiting for state to become 'deleted' (timeout: 20m0s): DependencyViolation"),
    delete(
        "azurerm_resource_group",
        "the Resource Group still contains Resources. To skip this check: prevent_deletion_if_contains_resources = \
         false",
    ),
    delete("example_network", "status 501: it is in use"),
    delete("example_network", "400 the reason must not be empty"),
    delete("example_tunnel", "listen tcp 127.0.0.1:8080: bind: address already in use"),
];

const MAY_HAVE_BEEN_MADE: &[Case] = &[
    // https://github.com/hashicorp/terraform-provider-azurerm/issues/10479
    create(
        "azurerm_role_definition",
        "authorization.RoleDefinitionsClient#Get: Failure responding to request: StatusCode=404 -- Original Error: \
         autorest/azure: Service returned an error. Status=404 Code=\"RoleDefinitionDoesNotExist\"",
    ),
    create(
        "azurerm_key_vault_secret",
        r#"keyvault.BaseClient#GetSecret: Failure responding to request: StatusCode=403 {"code":"ForbiddenByRbac"}"#,
    ),
    // https://github.com/DataDog/terraform-provider-datadog/issues/2242
    create(
        "datadog_apm_retention_filter",
        "error retrieving retention filter: 400 Bad Request: {\"errors\":[\"This pipeline does not exist or is \
         outdated\"]}",
    ),
    // https://github.com/maddevsio/aws-eks-base/issues/363: a second run cures it, but it is a server's error.
    create(
        "helm_release",
        "1 error occurred:\n\t* Internal error occurred: failed calling webhook \"check.example.test\": failed to call \
         webhook: Post \"https://hook.system.svc:443/mutate?timeout=10s\": no endpoints available for service \"hook\"",
    ),
    create("kubernetes_deployment_v1", "Failed to create deployment: etcdserver: leader changed"),
    create("github_team_repository", "GET https://api.github.test/teams/7/repos/acme/app: 404 Not Found []"),
    create("google_pubsub_topic", "Error setting labels: googleapi: Error 429: Too many requests"),
    create("oci_core_vcn", "500-InternalError, Out of host capacity.\nOperation Name: CreateVcn"),
    create("oci_core_vcn", "404-NotAuthorizedOrNotFound, Not found.\nOperation Name: GetVcn"),
    create("oci_core_vcn", "429-TooManyRequests, Slow down.\nOperation Name: GetWorkRequest"),
    create("oci_core_vcn", "409-IncorrectState, It is provisioning.\nOperation Name: UpdateVcn"),
];

#[test]
fn what_lasts_is_not_waited_for_and_narrows_nothing() {
    check(LASTING, |case| response(case.after_change()) == Response::Fail);
    check(LASTING, |case| !case.after_change().meaning.class.is_pushback());
}

#[test]
fn a_create_that_may_have_worked_is_looked_up() {
    check(MAY_HAVE_BEEN_MADE, |case| response(Failure { overlapped: true, ..case.after_change() }) == Response::LookUp);
}

#[test]
fn the_status_of_an_oci_error_is_read() {
    let case = create("oci_core_subnet", "409-Conflict, The VCN is being modified.\nOperation Name: CreateSubnet");
    assert!(waits(case.alone()));
    assert_eq!(create("example_page", "409-page, not valid").alone().meaning.class, ErrorClass::Other);
}
