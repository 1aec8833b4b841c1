# The built-in `references`: the attribute of its target that a `…Ref` or `…Selector` field stands for, where the
# operator's default rule gives a value that the provider refuses or reads back in another form. Where an argument
# takes several forms, the entry is the one in the provider's own examples.
#
# A key is the dotted path of the populated argument, without indexes. The first block that has a key decides.
# Model-labelled from the CRDs of Crossplane's upjet providers and the documentation of the Terraform providers.

# AWS
kind "aws_ami_copy" { references = { kms_key_id = "arn" } }
kind "aws_api_gateway_authorizer" { references = { authorizer_credentials = "arn", authorizer_uri = "invoke_arn" } }
kind "aws_api_gateway_domain_name" { references = { regional_certificate_arn = "certificate_arn" } }
kind "aws_api_gateway_integration" { references = { uri = "invoke_arn" } }
kind "aws_api_gateway_resource" { references = { parent_id = "root_resource_id" } }
kind "aws_api_gateway_usage_plan" { references = { "api_stages.stage" = "stage_name" } }
kind "aws_apigatewayv2_authorizer" { references = { authorizer_uri = "invoke_arn" } }
kind "aws_apigatewayv2_integration" { references = { integration_uri = "invoke_arn" } }
kind "aws_apigatewayv2_route" { references = { target = "integrations/id" } }
kind "aws_appconfig_deployment" {
  references = {
    configuration_version = "version_number"
    kms_key_identifier    = "arn"
  }
}
kind "aws_appconfig_extension" { references = { "action_point.action.uri" = "arn" } }
kind "aws_appmesh_route" {
  references = {
    "spec.http_route.action.weighted_target.virtual_node" = "name"
    "spec.tcp_route.action.weighted_target.virtual_node"  = "name"
  }
}
kind "aws_appsync_resolver" { references = { "pipeline_config.functions" = "function_id" } }
kind "aws_backup_selection" { references = { not_resources = "arn", resources = "arn" } }
kind "aws_batch_compute_environment" {
  references = {
    "compute_resources.instance_role" = "arn"
    service_role                      = "arn"
  }
}
kind "aws_batch_job_queue" { references = { "compute_environment_order.compute_environment" = "arn" } }
kind "aws_bedrockagentcore_gateway_target" {
  references = {
    "credential_provider_configuration.api_key.provider_arn" = "credential_provider_arn"
    "credential_provider_configuration.oauth.provider_arn"   = "credential_provider_arn"
    gateway_identifier                                       = "gateway_id"
  }
}
kind "aws_bedrockagentcore_harness" {
  references = {
    "memory.agentcore_memory_configuration.retrieval_config.strategy_id" = "memory_strategy_id"
    "tool.config.agentcore_gateway.outbound_auth.oauth.provider_arn"     = "credential_provider_arn"
  }
}
kind "aws_cloudfront_distribution" {
  references = {
    "ordered_cache_behavior.lambda_function_association.lambda_arn" = "qualified_arn"
    "origin.s3_origin_config.origin_access_identity"                = "cloudfront_access_identity_path"
  }
}
kind "aws_cloudtrail" { references = { kms_key_id = "arn" } }
kind "aws_cloudtrail_event_data_store" { references = { kms_key_id = "arn" } }
kind "aws_cloudwatch_composite_alarm" { references = { alarm_actions = "arn", ok_actions = "arn" } }
kind "aws_cloudwatch_log_group" { references = { kms_key_id = "arn" } }
kind "aws_cloudwatch_metric_alarm" { references = { alarm_actions = "arn", ok_actions = "arn" } }
kind "aws_codeartifact_domain" { references = { encryption_key = "arn" } }
kind "aws_codeartifact_repository" { references = { "upstream.repository_name" = "repository" } }
kind "aws_codebuild_project" { references = { service_role = "arn" } }
kind "aws_codebuild_report_group" { references = { "export_config.s3_destination.encryption_key" = "arn" } }
kind "aws_codecommit_repository" { references = { kms_key_id = "arn" } }
kind "aws_codestarnotifications_notification_rule" { references = { resource = "arn", "target.address" = "arn" } }
kind "aws_cognito_identity_pool_provider_principal_tag" { references = { identity_provider_name = "endpoint" } }
kind "aws_cognito_user_pool" {
  references = {
    "lambda_config.create_auth_challenge"          = "arn"
    "lambda_config.custom_message"                 = "arn"
    "lambda_config.define_auth_challenge"          = "arn"
    "lambda_config.kms_key_id"                     = "arn"
    "lambda_config.post_authentication"            = "arn"
    "lambda_config.post_confirmation"              = "arn"
    "lambda_config.pre_authentication"             = "arn"
    "lambda_config.pre_sign_up"                    = "arn"
    "lambda_config.pre_token_generation"           = "arn"
    "lambda_config.user_migration"                 = "arn"
    "lambda_config.verify_auth_challenge_response" = "arn"
  }
}
kind "aws_config_config_rule" { references = { "source.source_identifier" = "arn" } }
kind "aws_connect_instance_storage_config" {
  references = {
    "storage_config.kinesis_video_stream_config.encryption_config.key_id" = "arn"
    "storage_config.s3_config.encryption_config.key_id"                   = "arn"
  }
}
kind "aws_connect_routing_profile" { references = { default_outbound_queue_id = "queue_id" } }
kind "aws_db_event_subscription" { references = { sns_topic = "arn", source_ids = "identifier" } }
kind "aws_db_instance" {
  references = {
    kms_key_id                      = "arn"
    performance_insights_kms_key_id = "arn"
    replicate_source_db             = "identifier"
  }
}
kind "aws_db_instance_automated_backups_replication" { references = { kms_key_id = "arn" } }
kind "aws_db_instance_role_association" { references = { db_instance_identifier = "identifier" } }
kind "aws_db_proxy_target" { references = { db_instance_identifier = "identifier" } }
kind "aws_db_snapshot" { references = { db_instance_identifier = "identifier" } }
kind "aws_db_snapshot_copy" { references = { kms_key_id = "arn", source_db_snapshot_identifier = "db_snapshot_arn" } }
kind "aws_dms_endpoint" { references = { service_access_role = "arn" } }
kind "aws_dms_replication_task" {
  references = {
    source_endpoint_arn = "endpoint_arn"
    target_endpoint_arn = "endpoint_arn"
  }
}
kind "aws_dms_s3_endpoint" { references = { server_side_encryption_kms_key_id = "arn" } }
kind "aws_docdb_cluster" { references = { kms_key_id = "arn" } }
kind "aws_docdb_global_cluster" { references = { source_db_cluster_identifier = "arn" } }
kind "aws_dsql_cluster_peering" { references = { clusters = "arn" } }
kind "aws_dx_gateway_association_proposal" { references = { dx_gateway_owner_account_id = "owner_account_id" } }
kind "aws_ebs_snapshot_copy" { references = { kms_key_id = "arn" } }
kind "aws_ebs_snapshot_import" { references = { kms_key_id = "arn" } }
kind "aws_ebs_volume" { references = { kms_key_id = "arn" } }
kind "aws_ec2_fleet" {
  references = {
    "launch_template_config.launch_template_specification.version" = "latest_version"
  }
}
kind "aws_ec2_managed_prefix_list" { references = { "entry.cidr" = "cidr_block" } }
kind "aws_ec2_managed_prefix_list_entry" { references = { cidr = "cidr_block" } }
kind "aws_ec2_transit_gateway_prefix_list_reference" {
  references = {
    transit_gateway_route_table_id = "association_default_route_table_id"
  }
}
kind "aws_ecr_repository" { references = { "encryption_configuration.kms_key" = "arn" } }
kind "aws_ecr_repository_creation_template" { references = { "encryption_configuration.kms_key" = "arn" } }
kind "aws_ecs_service" { references = { iam_role = "arn", task_definition = "arn" } }
kind "aws_efs_file_system" { references = { kms_key_id = "arn" } }
kind "aws_elastic_beanstalk_application" { references = { "appversion_lifecycle.service_role" = "arn" } }
kind "aws_elasticache_replication_group" { references = { kms_key_id = "arn" } }
kind "aws_elasticache_serverless_cache" { references = { kms_key_id = "arn" } }
kind "aws_elastictranscoder_pipeline" { references = { role = "arn" } }
kind "aws_evidently_feature" { references = { project = "name" } }
kind "aws_flow_log" { references = { deliver_cross_account_role = "arn", log_destination = "arn" } }
kind "aws_fsx_lustre_file_system" { references = { kms_key_id = "arn" } }
kind "aws_fsx_ontap_file_system" { references = { kms_key_id = "arn" } }
kind "aws_fsx_windows_file_system" { references = { kms_key_id = "arn" } }
kind "aws_gamelift_game_session_queue" { references = { destinations = "arn", notification_target = "arn" } }
kind "aws_glacier_vault" { references = { "notification.sns_topic" = "arn" } }
kind "aws_glue_crawler" { references = { role = "arn" } }
kind "aws_glue_data_catalog_encryption_settings" {
  references = {
    "data_catalog_encryption_settings.connection_password_encryption.aws_kms_key_id" = "arn"
    "data_catalog_encryption_settings.encryption_at_rest.sse_aws_kms_key_id"         = "arn"
  }
}
kind "aws_grafana_workspace" { references = { kms_key_id = "arn" } }
kind "aws_guardduty_malware_protection_plan" { references = { role = "arn" } }
kind "aws_identitystore_group_membership" { references = { member_id = "user_id" } }
kind "aws_imagebuilder_component" { references = { kms_key_id = "arn" } }
kind "aws_imagebuilder_container_recipe" { references = { kms_key_id = "arn" } }
kind "aws_instance" { references = { "ebs_block_device.kms_key_id" = "arn", "root_block_device.kms_key_id" = "arn" } }
kind "aws_iot_policy_attachment" { references = { policy = "name", target = "arn" } }
kind "aws_iot_thing_group" { references = { parent_group_name = "name" } }
kind "aws_iot_thing_principal_attachment" { references = { principal = "arn" } }
kind "aws_kinesisanalyticsv2_application" {
  references = {
    "application_configuration.application_code_configuration.code_content.s3_content_location.file_key" = "key"
    service_execution_role                                                                               = "arn"
  }
}
kind "aws_kms_grant" { references = { grantee_principal = "arn" } }
kind "aws_lakeformation_data_lake_settings" { references = { admins = "arn" } }
kind "aws_lambda_code_signing_config" {
  references = {
    "allowed_publishers.signing_profile_version_arns" = "version_arn"
  }
}
kind "aws_lambda_event_source_mapping" { references = { function_name = "arn" } }
kind "aws_lambda_function" { references = { role = "arn" } }
kind "aws_lambda_function_event_invoke_config" {
  references = {
    "destination_config.on_failure.destination" = "arn"
    "destination_config.on_success.destination" = "arn"
  }
}
kind "aws_lambda_layer_version" { references = { s3_bucket = "bucket", s3_key = "key" } }
kind "aws_lambda_layer_version_permission" { references = { version_number = "version" } }
kind "aws_launch_template" { references = { "block_device_mappings.ebs.kms_key_id" = "arn" } }
kind "aws_load_balancer_policy" { references = { "policy_attribute.value" = "policy_name" } }
kind "aws_location_tracker_association" { references = { consumer_arn = "collection_arn" } }
kind "aws_mq_broker" { references = { data_replication_primary_broker_arn = "arn" } }
kind "aws_msk_cluster" { references = { "logging_info.broker_logs.firehose.delivery_stream" = "name" } }
kind "aws_mskconnect_connector" {
  references = {
    "log_delivery.worker_log_delivery.firehose.delivery_stream" = "name"
  }
}
kind "aws_mskconnect_custom_plugin" { references = { "location.s3.file_key" = "key" } }
kind "aws_mwaa_environment" { references = { kms_key = "arn" } }
kind "aws_neptune_cluster" { references = { iam_roles = "arn", replication_source_identifier = "arn" } }
kind "aws_neptune_global_cluster" { references = { source_db_cluster_identifier = "arn" } }
kind "aws_network_interface_sg_attachment" { references = { network_interface_id = "primary_network_interface_id" } }
kind "aws_opensearch_domain" { references = { "encrypt_at_rest.kms_key_id" = "arn" } }
kind "aws_pipes_pipe" { references = { enrichment = "arn", source = "arn", target = "arn" } }
kind "aws_qldb_ledger" { references = { kms_key = "arn" } }
kind "aws_ram_principal_association" { references = { principal = "arn" } }
kind "aws_ram_resource_share_accepter" { references = { share_arn = "resource_share_arn" } }
kind "aws_rds_cluster" { references = { kms_key_id = "arn", performance_insights_kms_key_id = "arn" } }
kind "aws_rds_cluster_instance" { references = { performance_insights_kms_key_id = "arn" } }
kind "aws_rds_global_cluster" { references = { source_db_cluster_identifier = "arn" } }
kind "aws_redshift_cluster" { references = { iam_roles = "arn", kms_key_id = "arn" } }
kind "aws_redshift_scheduled_action" { references = { iam_role = "arn" } }
kind "aws_redshift_snapshot_copy_grant" { references = { kms_key_id = "arn" } }
kind "aws_redshiftserverless_namespace" { references = { iam_roles = "arn", kms_key_id = "arn" } }
kind "aws_route53_record" { references = { records = "public_ip" } }
kind "aws_s3_bucket_metric" { references = { "filter.access_point" = "arn" } }
kind "aws_s3_bucket_object" { references = { kms_key_id = "arn" } }
kind "aws_s3_bucket_replication_configuration" {
  references = {
    role                                                           = "arn"
    "rule.destination.bucket"                                      = "arn"
    "rule.destination.encryption_configuration.replica_kms_key_id" = "arn"
  }
}
kind "aws_s3_bucket_server_side_encryption_configuration" {
  references = {
    "rule.apply_server_side_encryption_by_default.kms_master_key_id" = "arn"
  }
}
kind "aws_s3_object" { references = { kms_key_id = "arn" } }
kind "aws_s3control_object_lambda_access_point" { references = { "configuration.supporting_access_point" = "arn" } }
kind "aws_s3control_storage_lens_configuration" {
  references = {
    "storage_lens_configuration.exclude.buckets" = "arn"
  }
}
kind "aws_sagemaker_domain" { references = { "default_user_settings.execution_role" = "arn" } }
kind "aws_sagemaker_workforce" { references = { "cognito_config.user_pool" = "user_pool_id" } }
kind "aws_sagemaker_workteam" {
  references = {
    "member_definition.cognito_member_definition.user_group" = "name"
    "member_definition.cognito_member_definition.user_pool"  = "user_pool_id"
  }
}
kind "aws_security_group_rule" { references = { cidr_blocks = "cidr_block", ipv6_cidr_blocks = "ipv6_cidr_block" } }
kind "aws_ses_identity_policy" { references = { identity = "arn" } }
kind "aws_sfn_activity" { references = { "encryption_configuration.kms_key_id" = "arn" } }
kind "aws_signer_signing_profile_permission" { references = { profile_version = "version" } }
kind "aws_sns_topic_subscription" { references = { endpoint = "arn" } }
kind "aws_spot_fleet_request" {
  references = {
    "launch_template_config.launch_template_specification.version" = "latest_version"
  }
}
kind "aws_ssoadmin_account_assignment" { references = { principal_id = "group_id" } }
kind "aws_timestreamwrite_database" { references = { kms_key_id = "arn" } }
kind "aws_transfer_connector" { references = { access_role = "arn" } }
kind "aws_transfer_server" { references = { logging_role = "arn" } }
kind "aws_transfer_user" { references = { role = "arn" } }
kind "aws_transfer_workflow" { references = { "steps.custom_step_details.target" = "arn" } }
kind "aws_verifiedaccess_endpoint" { references = { "cidr_options.cidr" = "cidr_block" } }
kind "aws_verifiedaccess_instance_logging_configuration" {
  references = {
    "access_logs.kinesis_data_firehose.delivery_stream" = "name"
  }
}
kind "aws_vpc_ipam_pool" { references = { source_ipam_pool_id = "id" } }
kind "aws_vpclattice_auth_policy" { references = { resource_identifier = "arn" } }
kind "aws_vpclattice_listener_rule" { references = { listener_identifier = "listener_id" } }
kind "aws_xray_encryption_config" { references = { key_id = "arn" } }

# GitHub
kind "github_branch_protection" { references = { repository_id = "node_id" } }
kind "github_branch_protection_v3" {
  references = {
    "required_pull_request_reviews.bypass_pull_request_allowances.teams" = "slug"
    "required_pull_request_reviews.dismissal_teams"                      = "slug"
    "restrictions.teams"                                                 = "slug"
  }
}
kind "github_emu_group_mapping" { references = { team_slug = "slug" } }
kind "github_repository_collaborators" { references = { "team.team_id" = "slug" } }
kind "github_repository_pull_request" { references = { head_ref = "branch" } }
