# What settle knows about resource types. The format is that of settle.hcl (docs/settings.md), whose rules come first.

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
