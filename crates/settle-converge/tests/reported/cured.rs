//! Errors that went away after a wait or a second run. Where a report is of another client of the same API, or quotes
//! only the server's words, the provider's usual form is put around them.

use settle_converge::{Failure, Response};

use crate::{Case, check, create, response, update, waits};

const LAGS: &[Case] = &[
    // https://github.com/terraform-aws-modules/terraform-aws-rds/issues/393
    create(
        "aws_db_instance",
        "creating RDS DB Instance (read replica) (db): operation error RDS: CreateDBInstanceReadReplica, https \
         response error StatusCode: 400, RequestID: 1a, api error InvalidParameterValue: IAM role ARN value is \
         invalid or does not include the required permissions for: ENHANCED_MONITORING",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/issues/4233
    update(
        "aws_codebuild_project",
        "Error updating CodeBuild project (arn:aws:codebuild:us-west-2:111122223333:project/app): \
         InvalidInputException: CodeBuild is not authorized to perform: sts:AssumeRole on \
         arn:aws:iam::111122223333:role/build\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/issues/29737
    create(
        "aws_cloudwatch_log_subscription_filter",
        "putting CloudWatch Logs Subscription Filter (all): ValidationException: Make sure you have given CloudWatch \
         Logs permission to assume the provided role.\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/issues/17049
    create(
        "aws_cloudwatch_log_subscription_filter",
        "Error creating Cloudwatch log subscription filter: InvalidParameterException: Could not deliver test message \
         to specified Firehose stream. Check if the given Firehose stream is in ACTIVE state.",
    ),
    // https://github.com/go-to-k/cdkd/issues/2783
    create(
        "aws_sfn_state_machine",
        "creating Step Functions State Machine (flow): operation error SFN: CreateStateMachine, https response error \
         StatusCode: 400, RequestID: 1a, api error AccessDeniedException: The state machine IAM Role is not authorized \
         to access the Log Destination",
    ),
    // https://github.com/go-to-k/cdkd/pull/950
    create(
        "aws_sfn_state_machine",
        "creating Step Functions State Machine (flow): operation error SFN: CreateStateMachine, https response error \
         StatusCode: 400, RequestID: 1a, api error AccessDeniedException: Neither the global service principal \
         states.amazonaws.com, nor the regional one is authorized to assume the provided role.",
    ),
    // https://github.com/milliHQ/terraform-aws-next-js/issues/235
    // https://github.com/trussworks/terraform-aws-s3-anti-virus/issues/34
    create(
        "aws_s3_bucket_notification",
        "error putting S3 Bucket Notification Configuration: InvalidArgument: Unable to validate the following \
         destination configurations\n\tstatus code: 400, request id: 1A, host id: aGk=",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/issues/29080
    // https://github.com/mikesouza/serverless-associate-waf/issues/27
    create(
        "aws_wafv2_web_acl_association",
        "creating WAFv2 WebACL Association (acl,lb): WAFUnavailableEntityException: AWS WAF couldn’t retrieve the \
         resource that you requested. Retry your request.",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/issues/10025
    create(
        "aws_route",
        "Error creating route: InvalidTransitGatewayID.NotFound: The transitGateway ID 'tgw-0a1b' does not exist.\n\
         \tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/issues/29178
    // https://github.com/aws-solutions-library-samples/network-orchestration-for-aws-transit-gateway/issues/116
    create(
        "aws_ec2_transit_gateway_route_table_propagation",
        "creating EC2 Transit Gateway Route Table Propagation (tgw-rtb-0a_tgw-attach-0b): IncorrectState: \
         tgw-attach-0b is in invalid state\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-google/issues/8214
    // https://github.com/googleforgames/global-multiplayer-demo/issues/107
    create(
        "google_artifact_registry_repository",
        "Error creating Repository: googleapi: Error 403: Artifact Registry API has not been used in project 1234 \
         before or it is disabled. Enable it by visiting https://console.test/apis/overview?project=1234 then retry. \
         If you enabled this API recently, wait a few minutes for the action to propagate to our systems and retry.",
    ),
    // https://github.com/pulumi/pulumi-gcp/issues/1290
    create(
        "google_eventarc_trigger",
        "Error creating Trigger: googleapi: Error 400: Invalid resource state for \"\": Permission denied while using \
         the Eventarc Service Agent. If you recently started to use Eventarc, it may take a few minutes before all \
         necessary permissions are propagated to the Service Agent. Otherwise, verify that it has Eventarc Service \
         Agent role.",
    ),
    // https://github.com/konstructio/kubefirst/issues/1760
    create(
        "google_service_account_iam_member",
        "Error applying IAM policy for service account 'projects/p/serviceAccounts/a@p.iam.gserviceaccount.com': \
         Error setting IAM policy for service account 'projects/p/serviceAccounts/a@p.iam.gserviceaccount.com': \
         googleapi: Error 400: Identity Pool does not exist (p.svc.id.goog). Please check that you specified a valid \
         resource name as returned in the `name` attribute in the configuration API., badRequest",
    ),
    // https://github.com/hashicorp/terraform-provider-google/issues/11102
    create(
        "google_monitoring_alert_policy",
        "Error creating AlertPolicy: googleapi: Error 404: Cannot find metric(s) that match type = \
         \"logging.googleapis.com/user/faults\". If a metric was created recently, it could take up to 10 minutes to \
         become available. Please try again soon.",
    ),
    // https://github.com/GoogleCloudPlatform/gke-monitoring-tutorial/issues/40
    create(
        "google_monitoring_alert_policy",
        "Error creating AlertPolicy: googleapi: Error 404: The metric referenced by the provided filter is unknown. \
         Check the metric name and labels.",
    ),
    // https://github.com/hashicorp/terraform-provider-azurerm/issues/23927
    // https://github.com/Azure/terraform-azurerm-avm-res-keyvault-vault/issues/78
    create(
        "azurerm_key_vault_secret",
        "checking for presence of existing Secret \"token\" (Key Vault \"https://kv.vault.test/\"): \
         keyvault.BaseClient#GetSecret: Failure responding to request: StatusCode=403 -- Original Error: \
         autorest/azure: Service returned an error. Status=403 Code=\"Forbidden\" Message=\"Caller is not authorized \
         to perform action on resource.\\r\\nIf role assignments, deny assignments or role definitions were changed \
         recently, please observe propagation time.\\r\\nCaller: appid=1a\" InnerError={\"code\":\"ForbiddenByRbac\"}",
    ),
    // https://github.com/Azure/azure-rest-api-specs/issues/9467
    create(
        "azurerm_storage_data_lake_gen2_filesystem",
        "Error creating File System \"raw\" in Storage Account \"lake\": datalakestore.Client#Create: Failure \
         responding to request: StatusCode=403 -- Original Error: autorest/azure: Service returned an error. \
         Status=403 Code=\"AuthorizationPermissionMismatch\" Message=\"This request is not authorized to perform this \
         operation using this permission.\"",
    ),
    // https://github.com/hashicorp/terraform-provider-azurerm/issues/10602
    create("azurerm_role_assignment", "Error loading Role Definition List: could not find role 'Deployer'"),
    // https://github.com/Azure/Enterprise-Scale/issues/902
    create(
        "azurerm_management_group_policy_assignment",
        "creating Scoped Policy Assignment (Scope: \"/providers/Microsoft.Management/managementGroups/apps\"\nPolicy \
         Assignment Name: \"deny\"): unexpected status 400 with error: InvalidCreatePolicyAssignmentRequest: The \
         policy definition specified in policy assignment 'deny' is out of scope. Policy definitions should be \
         specified only at or above the policy assignment scope. If the management groups hierarchy changed recently \
         or if assigning a management group policy to new subscription, please allow up to 30 minutes for the \
         hierarchy changes to apply and try again.",
    ),
    // https://github.com/hashicorp/terraform-provider-azurerm/issues/22210
    create(
        "azurerm_monitor_metric_alert",
        "creating or updating Monitor Metric Alert (Metric Alert Name: \"busy\"): unexpected status 400 with error: \
         BadRequest: Couldn't find a metric named AppConnections. Make sure the name is correct.",
    ),
    // https://github.com/hashicorp/terraform-provider-azuread/issues/611
    // https://github.com/Azure/azure-cli/issues/14767
    create(
        "azuread_service_principal",
        "Could not create service principal: ServicePrincipalsClient.BaseClient.Post(): unexpected status 403 with \
         OData\nerror: Authorization_RequestDenied: When using this permission, the backing\napplication of the \
         service principal being created must in the local tenant",
    ),
    // https://github.com/kubernetes/kubernetes/issues/66689
    // https://github.com/pdtpartners/nix-snapshotter/issues/154
    create(
        "kubernetes_pod_v1",
        "pods \"web\" is forbidden: error looking up service account shop/default: serviceaccount \"default\" not \
         found",
    ),
    // https://github.com/hashicorp/terraform-provider-vault/issues/677
    // https://github.com/hashicorp/terraform-provider-vault/pull/1579
    create(
        "vault_generic_secret",
        "error writing to Vault: Error making API request.\n\nURL: PUT https://vault.test:8200/v1/kv/data/app\nCode: \
         400. Errors:\n\n* Upgrading from non-versioned to versioned data. This backend will be unavailable for a \
         brief period and will resume service shortly.",
    ),
    // https://github.com/hashicorp/terraform-provider-vault/pull/1955
    create(
        "vault_kv_secret_backend_v2",
        "error writing config data to kv/config, err=Error making API request.\n\nNamespace: team\nURL: PUT \
         https://vault.test:8200/v1/kv/config\nCode: 400. Errors:\n\n* Waiting for the primary to upgrade from \
         non-versioned to versioned data. This backend will be unavailable for a brief period and will resume service \
         when the primary is finished.",
    ),
    // https://github.com/integrations/terraform-provider-github/issues/195
    create("github_team_repository", "PUT https://api.github.test/teams/7/repos/acme/app: 404 Not Found []"),
    // https://github.com/integrations/terraform-provider-github/issues/983
    create(
        "github_branch_protection_v3",
        "PUT https://api.github.test/repos/acme/app/branches/main/protection: 404 Not Found []",
    ),
    // https://github.com/integrations/terraform-provider-github/issues/577
    create("github_branch_default", "PATCH https://api.github.test/repos/acme/app: 404 Not Found []"),
    // https://github.com/oracle/terraform-provider-oci/issues/109
    // https://github.com/oracle/terraform-provider-oci/issues/1356
    create(
        "oci_core_vcn",
        "404-NotAuthorizedOrNotFound, Authorization failed or requested resource not found.\nSuggestion: Either the \
         resource has been deleted or service Core Vcn need policy to access this resource.\nRequest Target: POST \
         https://iaas.test/20160918/vcns \nProvider version: 8.6.0, released on 2026-03-17. \nService: Core Vcn \n\
         Operation Name: CreateVcn \nOPC request ID: 1a/2B/3C",
    ),
];

/// These pass whatever this run has done.
const PASSING: &[Case] = &[
    // https://github.com/hashicorp/terraform-provider-aws/pull/18
    update(
        "aws_rds_cluster",
        "Error modifying RDS Cluster (db): InvalidDBClusterStateFault: Db Cluster is not available for modifcation \
         with status backing-up\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-aws/pull/3113
    create(
        "aws_sqs_queue",
        "Error creating SQS queue: AWS.SimpleQueueService.QueueDeletedRecently: You must wait 60 seconds after \
         deleting a queue before you can create another with the same name.\n\tstatus code: 400, request id: 1a",
    ),
    // https://github.com/hashicorp/terraform-provider-google/issues/3650
    update(
        "google_container_node_pool",
        "googleapi: Error 400: Operation operation-17-1a is currently upgrading cluster main. Please wait and try \
         again once it is done., failedPrecondition",
    ),
    // https://github.com/hashicorp/terraform-provider-kubernetes/issues/970
    create("kubernetes_service", "object is being deleted: services \"web\" already exists"),
    // https://github.com/carvel-dev/kapp/issues/106
    update("kubernetes_deployment_v1", "Failed to update deployment: etcdserver: leader changed"),
];

#[test]
fn a_lag_is_waited_for_only_after_a_change_of_this_run() {
    check(LAGS, |case| waits(case.after_change()));
    check(LAGS, |case| response(case.alone()) == Response::Fail);
}

#[test]
fn a_lag_behind_a_sibling_gets_one_try_alone() {
    check(LAGS, |case| response(Failure { overlapped: true, ..case.alone() }) == Response::RetryAlone);
}

#[test]
fn what_passes_by_itself_is_waited_for() {
    check(PASSING, |case| waits(case.alone()));
}

#[test]
fn no_create_is_repeated_once_a_server_error_or_a_wait_is_in_its_message() {
    for framing in ["status 501: ", "waiting for its creation: ", "reading it after creation: "] {
        for case in LAGS.iter().chain(PASSING) {
            let message = format!("{framing}{}", case.message).leak();
            let framed = Failure { overlapped: true, ..create(case.resource_type, message).after_change() };
            assert!([Response::Fail, Response::LookUp].contains(&response(framed)), "{message}");
        }
    }
}
