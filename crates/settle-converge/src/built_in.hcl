# What settle knows about providers. The format is that of settle.hcl (docs/settings.md), whose rules come first.

# Errors. The first block that matches decides, so the order matters: a conflict, a throttle, a lag or a refusal lets a
# create be sent again, and so comes after every sign that the first one may have taken effect.

error "exists" {
  regex = [
    "(?i)already[ _]?exist",
    "BucketAlreadyOwnedByYou|QueueNameExists|InvalidPermission\\.Duplicate",
    "Duplicate(LoadBalancer|TargetGroup)Name|RoleAssignmentExists|StorageAccountAlreadyTaken",
  ]
}

error "exists" {
  text = ["has already been taken", "is already taken", "exists already", "duplicate key", "duplicate entry"]
}

# The provider has already waited for as long as the configuration allows.
error "permanent" {
  text = ["timeout while waiting for state", "timeout while waiting for resource", "timed out waiting for the condition"]
}

# No connection was made, in the only attempt at the write itself.
error "refused" {
  regex = [
    "dial tcp [^ ]+: (i/o timeout|connect: (connection timed out|no route to host|network is unreachable))",
    "x509: |TLS handshake timeout|server gave HTTP response to HTTPS client|unsupported protocol scheme",
  ]
  unless { status = ["4xx", "5xx"] }
  unless { regex = ["giving up after ([2-9]|\\d\\d)|exceeded maximum number of attempts", "(?i)\\b(get|head) \"?http"] }
}

error "unknown_outcome" {
  # From 520 on, a proxy lost touch with the server behind it.
  status = [408, 499, 500, 502, 504, 507, 520, 521, 522, 523, 524, 525, 526, 527, 598, 599]
}

error "unknown_outcome" {
  text = [
    # Time ran out.
    "timed out", "i/o timeout", "deadline exceeded", "DeadlineExceeded", "Client.Timeout", "request timeout",
    "RequestTimeout", "RequestTimeoutException", "gateway timeout", "gateway time-out", "GatewayTimeout",
    "timeout awaiting", "context canceled", "request canceled",
    # The connection broke.
    "connection reset", "reset by peer", "disconnect/reset", "broken pipe", "forcibly closed", "connection lost",
    "connection closed", "connection aborted", "connection broken", "closed network connection",
    "server closed idle connection", "server sent GOAWAY", "stream error", "unexpected EOF", "bad connection",
    # The server failed part of the way.
    "internal server error", "InternalServerError", "internal error", "InternalError", "InternalFailure", "bad gateway",
    # The plugin died.
    "plugin did not respond", "plugin crashed", "plugin exited", "transport is closing", "error reading from server",
    # There was an answer, but the provider could not use it.
    "deserialization failed", "may have been created", "*may* have been created", "couldn't get version/kind",
    # Kubernetes prints no status.
    "has prevented the request from succeeding", "may still be processing the request",
  ]
}

# As a Go error of its own. A 400 can complain about an "EOF" in the request.
error "unknown_outcome" {
  regex = ["(^|: )EOF\\b"]
  unless { status = ["4xx"] }
}

# "timeout" is also the name of many arguments.
error "unknown_outcome" {
  text = ["timeout"]
  unless { status = ["4xx"] }
  unless { text = ["must be", "invalid", "expected"] }
}

# The Go client that says this hides what its attempts were answered, be that 429 or 500.
error "unknown_outcome" {
  text = ["giving up after"]
  unless { regex = ["giving up after 1 attempt.*dial tcp.*(connection refused|no such host)"] }
}

# These come with a 409, but waiting does not cure them.
error "refused" {
  text = ["BucketNotEmpty", "MissingSubscriptionRegistration", "ScopeLocked"]
}

error "conflict" {
  status = [409, 412, 423]
}

error "conflict" {
  text = [
    "concurrent modification", "modified concurrently", "operation is in progress", "operation in progress",
    "operation is already in progress", "precondition failed",
    # AWS
    "OperationAborted", "ConcurrentModification", "ConcurrentModificationException", "ConcurrentUpdateException",
    "OperationInProgressException", "PriorRequestNotComplete", "OptimisticLockException", "WAFOptimisticLockException",
    "WAFStaleDataException", "ResourceContention",
    # Azure
    "AnotherOperationInProgress", "StorageAccountOperationInProgress", "ReferencedResourceNotProvisioned",
    # Google
    "concurrent policy changes", "operationInProgress", "resourceNotReady", "locked by another operation",
    # Kubernetes
    "the object has been modified", "the server reported a conflict",
    # Artifactory
    "could not merge and save new descriptor",
  ]
}

# PostgreSQL rolls the transaction back.
error "conflict" {
  providers = ["postgresql"]
  text      = ["tuple concurrently updated", "tuple concurrently deleted", "deadlock detected"]
}

error "throttle" {
  status = [429]
}

error "unavailable" {
  status = [503]
}

error "unavailable" {
  text = ["service unavailable", "ServiceUnavailable", "the server is currently unable to handle the request"]
}

error "throttle" {
  text = [
    "too many requests", "TooManyRequests", "rate limit exceeded", "rate limit reached", "rate limited", "rate-limited",
    "been throttled", "was throttled",
    # AWS
    "ThrottlingException", "EC2ThrottledException", "RequestThrottled", "RequestLimitExceeded", "rate exceeded",
    "TooManyRequestsException", "ProvisionedThroughputExceededException",
    # Google
    "rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED", "exceeded rate limits",
    # GitHub
    "secondary rate limit", "API rate limit", "rate reset in", "abuse detection mechanism",
  ]
}

# Spelt as error codes, since in lower case these could be an object's name.
error "throttle" {
  regex = ["(^|[ \"'=])(Throttling|SlowDown)($|[ :,.\"'])", "Quota exceeded for quota metric .* per minute"]
}

# The AWS SDK wanted to retry, and does not say after what.
error "unknown_outcome" {
  text = ["retry quota exceeded"]
}

error "lag" {
  text = [
    # AWS
    "invalid principal", "invalid principals", "unable to assume role", "cannot be assumed by Lambda",
    "invalid IAM instance profile", "the provided execution role does not have permissions",
    # Azure
    "PrincipalNotFound", "does not exist in the directory",
  ]
}

# Google
error "lag" {
  status = [400]
  regex  = ["Service account [^ ]+ does not exist"]
}

# On a delete.
error "lag" {
  status = ["4xx"]
  text   = ["DependencyViolation", "has a dependent object", "resourceInUseByAnotherResource"]
}

error "expired" {
  status = [401]
}

error "expired" {
  text = ["ExpiredToken", "ExpiredTokenException", "RequestExpired", "token has expired", "token is expired"]
}

# Nothing was reached.
error "refused" {
  text = ["connection refused", "no such host"]
  unless { status = ["5xx", 404] }
}

# Kubernetes' words for a 400, a 403 and a 422.
error "refused" {
  providers = ["kubernetes"]
  text      = ["the server rejected our request", "is forbidden:", "is invalid:"]
}

# Its maker says that a rule which reads as absent after its create was not made.
type "ionoscloud_firewall" { on_lost_create = "create_again" }

# Documents

type "aws_emr_security_configuration" { documents = ["configuration"] }
type "aws_cloudwatch_dashboard" { documents = ["dashboard_body"] }
type "aws_cloudwatch_event_rule" { documents = ["event_pattern"] }

type "*" {
  documents  = ["*policy*", "*_json", "*definition*", "*document*"]
  byte_exact = ["*content*", "*triggers*", "*keepers*", "*user_data*", "*custom_data*"]
}

# Import ids. Each names exactly one object within a provider configuration, and has the same form in every recent
# version of the provider.

# From version 6, most types have a `region` argument.
type "aws_*" { id_suffix = "@${region}" }

type "aws_cloudwatch_dashboard" { id = "${dashboard_name}" }
type "aws_cloudwatch_log_group" { id = "${name}" }
type "aws_cloudwatch_metric_alarm" { id = "${alarm_name}" }
type "aws_dynamodb_table" { id = "${name}" }
type "aws_ecr_lifecycle_policy" { id = "${repository}" }
type "aws_ecr_repository" { id = "${name}" }
type "aws_ecr_repository_policy" { id = "${repository}" }
type "aws_efs_backup_policy" { id = "${file_system_id}" }
type "aws_efs_file_system_policy" { id = "${file_system_id}" }
type "aws_emr_security_configuration" { id = "${name}" }
type "aws_iam_group" { id = "${name}" }
type "aws_iam_group_policy" { id = "${group}:${name}" }
type "aws_iam_group_policy_attachment" { id = "${group}/${policy_arn}" }
type "aws_iam_instance_profile" { id = "${name}" }
type "aws_iam_role" { id = "${name}" }
type "aws_iam_role_policy" { id = "${role}:${name}" }
type "aws_iam_role_policy_attachment" { id = "${role}/${policy_arn}" }
type "aws_iam_user" { id = "${name}" }
type "aws_iam_user_policy" { id = "${user}:${name}" }
type "aws_iam_user_policy_attachment" { id = "${user}/${policy_arn}" }
type "aws_kms_alias" { id = "${name}" }
type "aws_kms_key_policy" { id = "${key_id}" }
type "aws_lambda_function" { id = "${function_name}" }
type "aws_s3_bucket" { id = "${bucket}" }
type "aws_s3_bucket_accelerate_configuration" { id = "${bucket}" }
type "aws_s3_bucket_cors_configuration" { id = "${bucket}" }
type "aws_s3_bucket_lifecycle_configuration" { id = "${bucket}" }
type "aws_s3_bucket_logging" { id = "${bucket}" }
type "aws_s3_bucket_notification" { id = "${bucket}" }
type "aws_s3_bucket_object_lock_configuration" { id = "${bucket}" }
type "aws_s3_bucket_ownership_controls" { id = "${bucket}" }
type "aws_s3_bucket_policy" { id = "${bucket}" }
type "aws_s3_bucket_public_access_block" { id = "${bucket}" }
type "aws_s3_bucket_replication_configuration" { id = "${bucket}" }
type "aws_s3_bucket_request_payment_configuration" { id = "${bucket}" }
type "aws_s3_bucket_server_side_encryption_configuration" { id = "${bucket}" }
type "aws_s3_bucket_versioning" { id = "${bucket}" }
type "aws_s3_bucket_website_configuration" { id = "${bucket}" }
type "aws_secretsmanager_secret_policy" { id = "${secret_arn}" }
type "aws_sns_topic_policy" { id = "${arn}" }
type "aws_sqs_queue_policy" { id = "${queue_url}" }
type "aws_sqs_queue_redrive_allow_policy" { id = "${queue_url}" }
type "aws_sqs_queue_redrive_policy" { id = "${queue_url}" }
type "aws_ssm_parameter" { id = "${name}" }

type "google_compute_firewall" { id = "projects/${project}/global/firewalls/${name}" }
type "google_compute_network" { id = "projects/${project}/global/networks/${name}" }
type "google_folder_iam_policy" { id = "${folder}" }
type "google_kms_crypto_key_iam_policy" { id = "${crypto_key_id}" }
type "google_kms_key_ring_iam_policy" { id = "${key_ring_id}" }
type "google_organization_iam_policy" { id = "${org_id}" }
type "google_project_iam_policy" { id = "${project}" }
type "google_secret_manager_secret" { id = "projects/${project}/secrets/${secret_id}" }
type "google_service_account_iam_policy" { id = "${service_account_id}" }
type "google_storage_bucket" { id = "${name}" }
type "google_storage_bucket_iam_policy" { id = "${bucket}" }

type "github_actions_environment_variable" { id = "${repository}:${environment}:${variable_name}" }
type "github_actions_organization_variable" { id = "${variable_name}" }
type "github_actions_repository_permissions" { id = "${repository}" }
type "github_actions_variable" { id = "${repository}:${variable_name}" }
type "github_branch" { id = "${repository}:${branch}" }
type "github_branch_default" { id = "${repository}" }
type "github_branch_protection_v3" { id = "${repository}:${branch}" }
type "github_issue_label" { id = "${repository}:${name}" }
type "github_issue_labels" { id = "${repository}" }
type "github_repository" { id = "${name}" }
type "github_repository_collaborator" { id = "${repository}:${username}" }
type "github_repository_collaborators" { id = "${repository}" }
type "github_repository_environment" { id = "${repository}:${environment}" }
type "github_repository_topics" { id = "${repository}" }
type "github_team_membership" { id = "${team_id}:${username}" }
type "github_team_repository" { id = "${team_id}:${repository}" }

type "gitlab_branch" { id = "${project}:${name}" }
type "gitlab_branch_protection" { id = "${project}:${branch}" }
type "gitlab_group_variable" { id = "${group}:${key}:${environment_scope}" }
type "gitlab_instance_variable" { id = "${key}" }
type "gitlab_project_level_mr_approvals" { id = "${project}" }
type "gitlab_project_push_rules" { id = "${project}" }
type "gitlab_project_variable" { id = "${project}:${key}:${environment_scope}" }
type "gitlab_tag_protection" { id = "${project}:${tag}" }

type "kubernetes_cluster_role_binding_v1" { id = "${metadata[0].name}" }
type "kubernetes_cluster_role_v1" { id = "${metadata[0].name}" }
type "kubernetes_config_map_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }
type "kubernetes_deployment_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }
type "kubernetes_ingress_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }
type "kubernetes_namespace_v1" { id = "${metadata[0].name}" }
type "kubernetes_role_binding_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }
type "kubernetes_role_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }
type "kubernetes_secret_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }
type "kubernetes_service_account_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }
type "kubernetes_service_v1" { id = "${metadata[0].namespace}/${metadata[0].name}" }

type "artifactory_federated_*_repository" { id = "${key}" }
type "artifactory_local_*_repository" { id = "${key}" }
type "artifactory_remote_*_repository" { id = "${key}" }
type "artifactory_virtual_*_repository" { id = "${key}" }
type "artifactory_group" { id = "${name}" }
type "artifactory_user" { id = "${name}" }
