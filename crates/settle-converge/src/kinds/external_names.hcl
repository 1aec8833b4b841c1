# How Crossplane's external name relates to the objects of upjet's AWS and GitHub kinds.
#
# `name_argument`  The argument that the external name fills. Those in names.hcl are not repeated.
# `name_prefix`    What that argument has before the external name.
# `id_attribute`   The attribute that holds the external name, in a type that has no `id`.
# `derives_id`     The arguments decide the id, in a way that no template spells.
# `import_id`      The import id, unless it is just the name or built_in.hcl has it. It is null if the name does not
#                  lead to the object: the server assigns the id, or the type cannot be imported.
#
# A name argument is one that upjet's CRD leaves out of `forProvider`. The rest is model-labelled from the schemas
# and the documentation of the Terraform providers.
# An id whose form differs between recent provider versions is left out.

kind "aws_accessanalyzer_analyzer" { name_argument = "analyzer_name" }
kind "aws_accessanalyzer_archive_rule" {
  name_argument = "rule_name"
  import_id     = "${analyzer_name}/${rule_name}"
}
kind "aws_account_alternate_contact" { import_id = "${join("/", compact([account_id, alternate_contact_type]))}" }
kind "aws_acmpca_policy" { import_id = "${resource_arn}" }
kind "aws_amplify_backend_environment" {
  name_argument = "environment_name"
  import_id     = "${app_id}/${environment_name}"
}
kind "aws_amplify_branch" {
  name_argument = "branch_name"
  import_id     = "${app_id}/${branch_name}"
}
kind "aws_api_gateway_account" { import_id = "${provider.account}" }
kind "aws_api_gateway_documentation_version" { import_id = "${rest_api_id}/${version}" }
kind "aws_api_gateway_gateway_response" { import_id = "${rest_api_id}/${response_type}" }
kind "aws_api_gateway_integration" { import_id = "${rest_api_id}/${resource_id}/${http_method}" }
kind "aws_api_gateway_integration_response" {
  import_id = "${rest_api_id}/${resource_id}/${http_method}/${status_code}"
}
kind "aws_api_gateway_method" { import_id = "${rest_api_id}/${resource_id}/${http_method}" }
kind "aws_api_gateway_method_response" { import_id = "${rest_api_id}/${resource_id}/${http_method}/${status_code}" }
kind "aws_api_gateway_method_settings" { import_id = "${rest_api_id}/${stage_name}/${method_path}" }
kind "aws_api_gateway_model" { import_id = "${rest_api_id}/${name}" }
kind "aws_api_gateway_rest_api_policy" { import_id = "${rest_api_id}" }
kind "aws_api_gateway_stage" { import_id = "${rest_api_id}/${stage_name}" }
kind "aws_apigatewayv2_domain_name" { name_argument = "domain_name" }
kind "aws_apigatewayv2_stage" {
  name_argument = "name"
  import_id     = "${api_id}/${name}"
}
kind "aws_app_cookie_stickiness_policy" {
  name_argument = "name"
  import_id     = "${load_balancer}:${lb_port}:${name}"
}
kind "aws_appautoscaling_policy" {
  name_argument = "name"
  import_id     = "${service_namespace}/${resource_id}/${scalable_dimension}/${name}"
}
kind "aws_appautoscaling_target" { import_id = "${service_namespace}/${resource_id}/${scalable_dimension}" }
kind "aws_appflow_flow" { name_argument = "name" }
kind "aws_appintegrations_event_integration" { name_argument = "name" }
kind "aws_applicationinsights_application" { name_argument = "resource_group_name" }
kind "aws_appmesh_gateway_route" { import_id = "${mesh_name}/${virtual_gateway_name}/${name}" }
kind "aws_appmesh_mesh" { name_argument = "name" }
kind "aws_appmesh_route" { import_id = "${mesh_name}/${virtual_router_name}/${name}" }
kind "aws_appmesh_virtual_gateway" { import_id = "${mesh_name}/${name}" }
kind "aws_appmesh_virtual_node" { import_id = "${mesh_name}/${name}" }
kind "aws_appmesh_virtual_router" { import_id = "${mesh_name}/${name}" }
kind "aws_appmesh_virtual_service" { import_id = "${mesh_name}/${name}" }
kind "aws_apprunner_connection" { name_argument = "connection_name" }
kind "aws_appstream_directory_config" { import_id = "${directory_name}" }
kind "aws_appstream_fleet" { import_id = "${name}" }
kind "aws_appstream_fleet_stack_association" { import_id = "${fleet_name}/${stack_name}" }
kind "aws_appstream_image_builder" { name_argument = "name" }
kind "aws_appstream_stack" { import_id = "${name}" }
kind "aws_appstream_user" {
  name_argument = "user_name"
  import_id     = "${user_name}/${authentication_type}"
}
kind "aws_appstream_user_stack_association" { import_id = "${user_name}/${authentication_type}/${stack_name}" }
kind "aws_appsync_api_cache" { import_id = "${api_id}" }
kind "aws_appsync_datasource" {
  name_argument = "name"
  import_id     = "${api_id}-${name}"
}
kind "aws_appsync_resolver" { import_id = "${api_id}-${type}-${field}" }
kind "aws_athena_data_catalog" { name_argument = "name" }
kind "aws_athena_database" { name_argument = "name" }
kind "aws_athena_workgroup" { name_argument = "name" }
kind "aws_autoscaling_group_tag" { import_id = "${autoscaling_group_name},${tag[0].key}" }
kind "aws_autoscaling_lifecycle_hook" { import_id = "${autoscaling_group_name}/${name}" }
kind "aws_autoscaling_policy" { import_id = "${autoscaling_group_name}/${name}" }
kind "aws_autoscaling_schedule" { import_id = "${autoscaling_group_name}/${scheduled_action_name}" }
kind "aws_autoscalingplans_scaling_plan" { import_id = "${name}" }
kind "aws_backup_framework" { import_id = "${name}" }
kind "aws_backup_global_settings" { import_id = "${provider.account}" }
kind "aws_backup_region_settings" { import_id = "${provider.region}" }
kind "aws_backup_report_plan" { import_id = "${name}" }
kind "aws_backup_vault" { name_argument = "name" }
kind "aws_backup_vault_lock_configuration" { import_id = "${backup_vault_name}" }
kind "aws_backup_vault_notifications" { import_id = "${backup_vault_name}" }
kind "aws_backup_vault_policy" { import_id = "${backup_vault_name}" }
kind "aws_batch_compute_environment" { name_argument = "name" }
kind "aws_batch_job_queue" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:batch:${provider.region}:${provider.account}:job-queue/${name}"
}
kind "aws_batch_scheduling_policy" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:batch:${provider.region}:${provider.account}:scheduling-policy/${name}"
}
kind "aws_bedrock_guardrail" { id_attribute = "guardrail_id" }
kind "aws_bedrockagentcore_agent_runtime" { id_attribute = "agent_runtime_id" }
kind "aws_bedrockagentcore_agent_runtime_endpoint" { import_id = "${agent_runtime_id},${name}" }
kind "aws_bedrockagentcore_api_key_credential_provider" { name_argument = "name" }
kind "aws_bedrockagentcore_browser" { id_attribute = "browser_id" }
kind "aws_bedrockagentcore_code_interpreter" { id_attribute = "code_interpreter_id" }
kind "aws_bedrockagentcore_evaluator" { id_attribute = "evaluator_id" }
kind "aws_bedrockagentcore_gateway" { id_attribute = "gateway_id" }
kind "aws_bedrockagentcore_gateway_target" { id_attribute = "target_id" }
kind "aws_bedrockagentcore_harness" { id_attribute = "harness_id" }
kind "aws_bedrockagentcore_memory_strategy" { id_attribute = "memory_strategy_id" }
kind "aws_bedrockagentcore_oauth2_credential_provider" { name_argument = "name" }
kind "aws_bedrockagentcore_online_evaluation_config" { id_attribute = "online_evaluation_config_id" }
kind "aws_bedrockagentcore_policy" { id_attribute = "policy_id" }
kind "aws_bedrockagentcore_policy_engine" { id_attribute = "policy_engine_id" }
kind "aws_bedrockagentcore_resource_policy" {
  id_attribute = "resource_arn"
  import_id    = "${resource_arn}"
}
kind "aws_bedrockagentcore_token_vault_cmk" { id_attribute = "token_vault_id" }
kind "aws_bedrockagentcore_workload_identity" { name_argument = "name" }
kind "aws_budgets_budget" {
  name_argument = "name"
  import_id     = "${coalesce(account_id, provider.account)}:${name}"
}
kind "aws_chime_voice_connector" {
  name_argument = "name"
  import_id     = null
}
kind "aws_chime_voice_connector_group" {
  name_argument = "name"
  import_id     = null
}
kind "aws_chime_voice_connector_logging" { import_id = "${voice_connector_id}" }
kind "aws_chime_voice_connector_origination" { import_id = "${voice_connector_id}" }
kind "aws_chime_voice_connector_streaming" { import_id = "${voice_connector_id}" }
kind "aws_chime_voice_connector_termination" { import_id = "${voice_connector_id}" }
kind "aws_chime_voice_connector_termination_credentials" { import_id = "${voice_connector_id}" }
kind "aws_cloud9_environment_membership" { import_id = "${environment_id}#${user_arn}" }
kind "aws_cloudformation_stack" { import_id = "${name}" }
kind "aws_cloudformation_stack_set" {
  name_argument = "name"
  import_id     = "${name}${call_as == "DELEGATED_ADMIN" ? ",DELEGATED_ADMIN" : ""}"
}
kind "aws_cloudfront_monitoring_subscription" { import_id = "${distribution_id}" }
kind "aws_cloudfront_origin_request_policy" { import_id = null }
kind "aws_cloudfront_realtime_log_config" {
  import_id = "arn:${provider.partition}:cloudfront::${provider.account}:realtime-log-config/${name}"
}
kind "aws_cloudsearch_domain" { name_argument = "name" }
kind "aws_cloudsearch_domain_service_access_policy" { import_id = "${domain_name}" }
kind "aws_cloudtrail" {
  import_id = "arn:${provider.partition}:cloudtrail:${provider.region}:${provider.account}:trail/${name}"
}
kind "aws_cloudwatch_event_bus_policy" { import_id = "${event_bus_name}" }
kind "aws_cloudwatch_event_permission" {
  import_id = "${event_bus_name == "default" ? "" : "${event_bus_name}/"}${statement_id}"
}
kind "aws_cloudwatch_event_rule" {
  name_argument = "name"
  import_id     = "${event_bus_name == "default" ? "" : "${event_bus_name}/"}${name}"
}
kind "aws_cloudwatch_event_target" {
  import_id = "${event_bus_name == "default" ? "" : "${event_bus_name}/"}${rule}/${target_id}"
}
kind "aws_cloudwatch_log_account_policy" { import_id = "${policy_name}:${policy_type}" }
kind "aws_cloudwatch_log_metric_filter" { import_id = "${log_group_name}:${name}" }
kind "aws_cloudwatch_log_stream" { import_id = "${log_group_name}:${name}" }
kind "aws_cloudwatch_log_subscription_filter" { import_id = "${log_group_name}|${name}" }
kind "aws_cloudwatch_metric_stream" { import_id = "${name}" }
kind "aws_codeartifact_domain" {
  import_id = "arn:${provider.partition}:codeartifact:${provider.region}:${provider.account}:domain/${domain}"
}
kind "aws_codeartifact_domain_permissions_policy" {
  import_id = "arn:${provider.partition}:codeartifact:${provider.region}:${coalesce(domain_owner, provider.account)}:domain/${domain}"
}
kind "aws_codeartifact_repository" {
  import_id = "arn:${provider.partition}:codeartifact:${provider.region}:${coalesce(domain_owner, provider.account)}:repository/${domain}/${repository}"
}
kind "aws_codeartifact_repository_permissions_policy" {
  import_id = "arn:${provider.partition}:codeartifact:${provider.region}:${coalesce(domain_owner, provider.account)}:repository/${domain}/${repository}"
}
kind "aws_codebuild_project" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:codebuild:${provider.region}:${provider.account}:project/${name}"
}
kind "aws_codebuild_report_group" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:codebuild:${provider.region}:${provider.account}:report-group/${name}"
}
kind "aws_codebuild_webhook" { import_id = "${project_name}" }
kind "aws_codecommit_approval_rule_template" { name_argument = "name" }
kind "aws_codecommit_approval_rule_template_association" {
  import_id = "${approval_rule_template_name},${repository_name}"
}
kind "aws_codecommit_repository" { name_argument = "repository_name" }
kind "aws_codedeploy_app" { name_argument = "name" }
kind "aws_codedeploy_deployment_config" { name_argument = "deployment_config_name" }
kind "aws_codedeploy_deployment_group" {
  name_argument = "deployment_group_name"
  import_id     = "${app_name}:${deployment_group_name}"
}
kind "aws_codeguruprofiler_profiling_group" { name_argument = "name" }
kind "aws_codepipeline" { name_argument = "name" }
kind "aws_codepipeline_webhook" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:codepipeline:${provider.region}:${provider.account}:webhook:${name}"
}
kind "aws_cognito_identity_pool_provider_principal_tag" { import_id = "${identity_pool_id}:${identity_provider_name}" }
kind "aws_cognito_identity_pool_roles_attachment" { import_id = "${identity_pool_id}" }
kind "aws_cognito_identity_provider" { import_id = "${user_pool_id}:${provider_name}" }
kind "aws_cognito_resource_server" { import_id = "${user_pool_id}|${identifier}" }
kind "aws_cognito_risk_configuration" { import_id = "${join(":", compact([user_pool_id, client_id]))}" }
kind "aws_cognito_user" {
  name_argument = "username"
  import_id     = "${user_pool_id}/${username}"
}
kind "aws_cognito_user_group" { import_id = "${user_pool_id}/${name}" }
kind "aws_cognito_user_in_group" { import_id = "${user_pool_id},${group_name},${username}" }
kind "aws_cognito_user_pool_domain" { import_id = "${domain}" }
kind "aws_cognito_user_pool_ui_customization" { import_id = "${user_pool_id},${client_id}" }
kind "aws_config_config_rule" { name_argument = "name" }
kind "aws_config_configuration_aggregator" { name_argument = "name" }
kind "aws_config_configuration_recorder" { name_argument = "name" }
kind "aws_config_configuration_recorder_status" { name_argument = "name" }
kind "aws_config_conformance_pack" { name_argument = "name" }
kind "aws_config_delivery_channel" { name_argument = "name" }
kind "aws_config_remediation_configuration" { name_argument = "config_rule_name" }
kind "aws_connect_lambda_function_association" { import_id = "${instance_id},${function_arn}" }
kind "aws_connect_user_hierarchy_structure" { import_id = "${instance_id}" }
kind "aws_cur_report_definition" { name_argument = "report_name" }
kind "aws_dax_cluster" { name_argument = "cluster_name" }
kind "aws_dax_parameter_group" { name_argument = "name" }
kind "aws_dax_subnet_group" { name_argument = "name" }
kind "aws_db_cluster_snapshot" { import_id = "${db_cluster_snapshot_identifier}" }
kind "aws_db_instance" { import_id = "${identifier}" }
kind "aws_db_instance_role_association" { import_id = "${db_instance_identifier},${role_arn}" }
kind "aws_db_proxy_default_target_group" { import_id = "${db_proxy_name}" }
kind "aws_db_proxy_endpoint" { import_id = "${db_proxy_name}/${db_proxy_endpoint_name}" }
kind "aws_db_snapshot_copy" { import_id = "${target_db_snapshot_identifier}" }
kind "aws_detective_member" { import_id = "${graph_arn}/${account_id}" }
kind "aws_directory_service_conditional_forwarder" { import_id = "${directory_id}:${remote_domain_name}" }
kind "aws_dms_certificate" { name_argument = "certificate_id" }
kind "aws_dms_endpoint" { name_argument = "endpoint_id" }
kind "aws_dms_event_subscription" { name_argument = "name" }
kind "aws_dms_replication_instance" { name_argument = "replication_instance_id" }
kind "aws_dms_replication_subnet_group" { name_argument = "replication_subnet_group_id" }
kind "aws_dms_replication_task" { name_argument = "replication_task_id" }
kind "aws_dms_s3_endpoint" { name_argument = "endpoint_id" }
kind "aws_docdb_cluster" { name_argument = "cluster_identifier" }
kind "aws_docdb_cluster_instance" { name_argument = "identifier" }
kind "aws_docdb_cluster_parameter_group" { name_argument = "name" }
kind "aws_docdb_cluster_snapshot" { name_argument = "db_cluster_snapshot_identifier" }
kind "aws_docdb_event_subscription" { name_argument = "name" }
kind "aws_docdb_global_cluster" { import_id = "${global_cluster_identifier}" }
kind "aws_docdb_subnet_group" { name_argument = "name" }
kind "aws_dsql_cluster" { id_attribute = "identifier" }
kind "aws_dsql_cluster_peering" {
  id_attribute = "identifier"
  import_id    = "${identifier}"
}
kind "aws_dx_gateway_association" { import_id = "${dx_gateway_id}/${associated_gateway_id}" }
kind "aws_dynamodb_kinesis_streaming_destination" { import_id = "${table_name},${stream_arn}" }
kind "aws_dynamodb_resource_policy" { import_id = "${resource_arn}" }
kind "aws_dynamodb_tag" { import_id = "${resource_arn},${key}" }
kind "aws_ec2_availability_zone_group" { name_argument = "group_name" }
kind "aws_ec2_instance_state" { import_id = "${instance_id}" }
kind "aws_ec2_managed_prefix_list_entry" { import_id = "${prefix_list_id},${cidr}" }
kind "aws_ec2_tag" { import_id = "${resource_id},${key}" }
kind "aws_ec2_transit_gateway_prefix_list_reference" {
  import_id = "${transit_gateway_route_table_id}_${prefix_list_id}"
}
kind "aws_ec2_transit_gateway_route" { import_id = "${transit_gateway_route_table_id}_${destination_cidr_block}" }
kind "aws_ec2_transit_gateway_route_table_association" {
  import_id = "${transit_gateway_route_table_id}_${transit_gateway_attachment_id}"
}
kind "aws_ec2_transit_gateway_route_table_propagation" {
  import_id = "${transit_gateway_route_table_id}_${transit_gateway_attachment_id}"
}
kind "aws_ecr_pull_through_cache_rule" { import_id = "${ecr_repository_prefix}" }
kind "aws_ecr_registry_policy" { import_id = "${provider.account}" }
kind "aws_ecr_registry_scanning_configuration" { import_id = "${provider.account}" }
kind "aws_ecr_replication_configuration" { import_id = "${provider.account}" }
kind "aws_ecr_repository_creation_template" { import_id = "${prefix}" }
kind "aws_ecrpublic_repository" { name_argument = "repository_name" }
kind "aws_ecrpublic_repository_policy" { import_id = "${repository_name}" }
kind "aws_ecs_account_setting_default" { import_id = "${name}" }
kind "aws_ecs_capacity_provider" {
  import_id = "arn:${provider.partition}:ecs:${provider.region}:${provider.account}:capacity-provider/${name}"
}
kind "aws_ecs_cluster_capacity_providers" { import_id = "${cluster_name}" }
kind "aws_ecs_service" { import_id = "${regex("[^/]+$", coalesce(cluster, "default"))}/${name}" }
kind "aws_eks_access_entry" { import_id = "${cluster_name}:${principal_arn}" }
kind "aws_eks_access_policy_association" { import_id = "${cluster_name}#${principal_arn}#${policy_arn}" }
kind "aws_eks_addon" { import_id = "${cluster_name}:${addon_name}" }
kind "aws_eks_capability" { import_id = "${cluster_name},${capability_name}" }
kind "aws_eks_fargate_profile" {
  name_argument = "fargate_profile_name"
  import_id     = "${cluster_name}:${fargate_profile_name}"
}
kind "aws_eks_identity_provider_config" { import_id = "${cluster_name}:${oidc[0].identity_provider_config_name}" }
kind "aws_eks_node_group" { import_id = "${cluster_name}:${node_group_name}" }
kind "aws_elastic_beanstalk_application" { name_argument = "name" }
kind "aws_elastic_beanstalk_application_version" {
  name_argument = "name"
  import_id     = null
}
kind "aws_elastic_beanstalk_configuration_template" {
  name_argument = "name"
  import_id     = null
}
kind "aws_elasticache_parameter_group" { import_id = "${name}" }
kind "aws_elasticsearch_domain" { name_argument = "domain_name" }
kind "aws_elasticsearch_domain_saml_options" { name_argument = "domain_name" }
kind "aws_emr_security_configuration" { name_argument = "name" }
kind "aws_evidently_feature" {
  name_argument = "name"
  import_id     = "${name}:${project}"
}
kind "aws_evidently_segment" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:evidently:${provider.region}:${provider.account}:segment/${name}"
}
kind "aws_gamelift_game_session_queue" { name_argument = "name" }
kind "aws_glacier_vault" { name_argument = "name" }
kind "aws_glacier_vault_lock" { import_id = "${vault_name}" }
kind "aws_glue_catalog_database" {
  name_argument = "name"
  import_id     = "${coalesce(catalog_id, provider.account)}:${name}"
}
kind "aws_glue_catalog_table" {
  name_argument = "name"
  import_id     = "${coalesce(catalog_id, provider.account)}:${database_name}:${name}"
}
kind "aws_glue_catalog_table_optimizer" { import_id = "${catalog_id},${database_name},${table_name},${type}" }
kind "aws_glue_classifier" { name_argument = "name" }
kind "aws_glue_connection" {
  name_argument = "name"
  import_id     = "${coalesce(catalog_id, provider.account)}:${name}"
}
kind "aws_glue_crawler" { name_argument = "name" }
kind "aws_glue_data_catalog_encryption_settings" { import_id = "${coalesce(catalog_id, provider.account)}" }
kind "aws_glue_job" { name_argument = "name" }
kind "aws_glue_registry" {
  name_argument = "registry_name"
  import_id     = "arn:${provider.partition}:glue:${provider.region}:${provider.account}:registry/${registry_name}"
}
kind "aws_glue_resource_policy" { import_id = "${provider.region}" }
kind "aws_glue_security_configuration" { name_argument = "name" }
kind "aws_glue_trigger" { name_argument = "name" }
kind "aws_glue_user_defined_function" {
  name_argument = "name"
  import_id     = "${coalesce(catalog_id, provider.account)}:${database_name}:${name}"
}
kind "aws_glue_workflow" { name_argument = "name" }
kind "aws_grafana_license_association" { import_id = "${workspace_id}" }
kind "aws_grafana_workspace_saml_configuration" { import_id = "${workspace_id}" }
kind "aws_guardduty_filter" {
  name_argument = "name"
  import_id     = "${detector_id}:${name}"
}
kind "aws_guardduty_member" { import_id = "${detector_id}:${account_id}" }
kind "aws_iam_account_alias" { name_argument = "account_alias" }
kind "aws_iam_account_password_policy" { import_id = "iam-account-password-policy" }
kind "aws_iam_openid_connect_provider" {
  import_id = "arn:${provider.partition}:iam::${provider.account}:oidc-provider/${trimprefix(url, "https://")}"
}
kind "aws_iam_policy" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:iam::${provider.account}:policy${path}${name}"
}
kind "aws_iam_saml_provider" { import_id = "arn:${provider.partition}:iam::${provider.account}:saml-provider/${name}" }
kind "aws_iam_user_login_profile" { import_id = "${user}" }
kind "aws_iam_virtual_mfa_device" {
  import_id = "arn:${provider.partition}:iam::${provider.account}:mfa${path}${virtual_mfa_device_name}"
}
kind "aws_iot_authorizer" { name_argument = "name" }
kind "aws_iot_domain_configuration" { name_argument = "name" }
kind "aws_iot_policy" { name_argument = "name" }
kind "aws_iot_provisioning_template" { name_argument = "name" }
kind "aws_iot_role_alias" { import_id = "${alias}" }
kind "aws_iot_thing" { name_argument = "name" }
kind "aws_iot_thing_group" { name_argument = "name" }
kind "aws_iot_thing_group_membership" { import_id = "${thing_group_name}/${thing_name}" }
kind "aws_iot_thing_type" { import_id = "${name}" }
kind "aws_iot_topic_rule" { name_argument = "name" }
kind "aws_keyspaces_keyspace" { name_argument = "name" }
kind "aws_keyspaces_table" { import_id = "${keyspace_name}/${table_name}" }
kind "aws_kinesis_analytics_application" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:kinesisanalytics:${provider.region}:${provider.account}:application/${name}"
}
kind "aws_kinesis_firehose_delivery_stream" {
  import_id = "arn:${provider.partition}:firehose:${provider.region}:${provider.account}:deliverystream/${name}"
}
kind "aws_kinesisanalyticsv2_application" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:kinesisanalytics:${provider.region}:${provider.account}:application/${name}"
}
kind "aws_kinesisanalyticsv2_application_snapshot" {
  name_argument = "snapshot_name"
  import_id     = "${application_name}/${snapshot_name}"
}
kind "aws_kms_alias" {
  name_argument = "name"
  name_prefix   = "alias/"
}
kind "aws_lambda_alias" { import_id = "${function_name}/${name}" }
kind "aws_lambda_function_event_invoke_config" { import_id = "${join(":", compact([function_name, qualifier]))}" }
kind "aws_lambda_function_url" { import_id = "${join("/", compact([function_name, qualifier]))}" }
kind "aws_lambda_permission" { import_id = "${join(":", compact([function_name, qualifier]))}/${statement_id}" }
kind "aws_lambda_provisioned_concurrency_config" { import_id = "${function_name},${qualifier}" }
kind "aws_lambda_runtime_management_config" { import_id = "${function_name},${qualifier}" }
kind "aws_lb_listener_certificate" { import_id = "${listener_arn}_${certificate_arn}" }
kind "aws_lex_bot" { name_argument = "name" }
kind "aws_lex_bot_alias" {
  name_argument = "name"
  import_id     = "${bot_name}:${name}"
}
kind "aws_lex_intent" { name_argument = "name" }
kind "aws_lex_slot_type" { name_argument = "name" }
kind "aws_licensemanager_association" { import_id = "${resource_arn},${license_configuration_arn}" }
kind "aws_lightsail_bucket" { name_argument = "name" }
kind "aws_lightsail_certificate" { name_argument = "name" }
kind "aws_lightsail_container_service" { name_argument = "name" }
kind "aws_lightsail_disk" { name_argument = "name" }
kind "aws_lightsail_disk_attachment" { import_id = "${disk_name},${instance_name}" }
kind "aws_lightsail_domain_entry" {
  name_argument = "name"
  import_id     = "${name},${domain_name},${type},${target}"
}
kind "aws_lightsail_instance" { name_argument = "name" }
kind "aws_lightsail_lb" { name_argument = "name" }
kind "aws_lightsail_lb_attachment" { import_id = "${lb_name},${instance_name}" }
kind "aws_lightsail_lb_certificate" {
  name_argument = "name"
  import_id     = "${lb_name},${name}"
}
kind "aws_lightsail_lb_stickiness_policy" { name_argument = "lb_name" }
kind "aws_lightsail_static_ip" { import_id = "${name}" }
kind "aws_lightsail_static_ip_attachment" { import_id = "${static_ip_name}" }
kind "aws_location_geofence_collection" { name_argument = "collection_name" }
kind "aws_location_place_index" { name_argument = "index_name" }
kind "aws_location_route_calculator" { name_argument = "calculator_name" }
kind "aws_location_tracker" { name_argument = "tracker_name" }
kind "aws_location_tracker_association" { import_id = "${tracker_name}|${consumer_arn}" }
kind "aws_macie2_member" { import_id = "${account_id}" }
kind "aws_media_convert_queue" { name_argument = "name" }
kind "aws_media_package_channel" { import_id = "${channel_id}" }
kind "aws_media_store_container" { name_argument = "name" }
kind "aws_media_store_container_policy" { import_id = "${container_name}" }
kind "aws_memorydb_acl" { name_argument = "name" }
kind "aws_memorydb_cluster" { name_argument = "name" }
kind "aws_memorydb_multi_region_cluster" { id_attribute = "multi_region_cluster_name" }
kind "aws_memorydb_parameter_group" { name_argument = "name" }
kind "aws_memorydb_snapshot" { name_argument = "name" }
kind "aws_memorydb_subnet_group" { name_argument = "name" }
kind "aws_memorydb_user" { name_argument = "user_name" }
kind "aws_msk_cluster_policy" { import_id = "${cluster_arn}" }
kind "aws_msk_scram_secret_association" { import_id = "${cluster_arn}" }
kind "aws_msk_single_scram_secret_association" { import_id = "${cluster_arn},${secret_arn}" }
kind "aws_mwaa_environment" { name_argument = "name" }
kind "aws_neptune_cluster" { name_argument = "cluster_identifier" }
kind "aws_neptune_cluster_endpoint" {
  name_argument = "cluster_endpoint_identifier"
  import_id     = "${cluster_identifier}:${cluster_endpoint_identifier}"
}
kind "aws_neptune_cluster_instance" { name_argument = "identifier" }
kind "aws_neptune_cluster_parameter_group" { name_argument = "name" }
kind "aws_neptune_cluster_snapshot" { name_argument = "db_cluster_snapshot_identifier" }
kind "aws_neptune_event_subscription" { name_argument = "name" }
kind "aws_neptune_global_cluster" { name_argument = "global_cluster_identifier" }
kind "aws_neptune_parameter_group" { name_argument = "name" }
kind "aws_neptune_subnet_group" { name_argument = "name" }
kind "aws_network_acl_rule" { import_id = "${network_acl_id}:${rule_number}:${protocol}:${egress}" }
kind "aws_network_interface_sg_attachment" { import_id = "${network_interface_id}_${security_group_id}" }
kind "aws_networkfirewall_firewall" {
  import_id = "arn:${provider.partition}:network-firewall:${provider.region}:${provider.account}:firewall/${name}"
}
kind "aws_networkfirewall_firewall_policy" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:network-firewall:${provider.region}:${provider.account}:firewall-policy/${name}"
}
kind "aws_networkfirewall_logging_configuration" { import_id = "${firewall_arn}" }
kind "aws_networkmanager_customer_gateway_association" { import_id = "${global_network_id},${customer_gateway_arn}" }
kind "aws_networkmanager_link_association" { import_id = "${global_network_id},${link_id},${device_id}" }
kind "aws_networkmanager_transit_gateway_connect_peer_association" {
  import_id = "${global_network_id},${transit_gateway_connect_peer_arn}"
}
kind "aws_networkmanager_transit_gateway_registration" { import_id = "${global_network_id},${transit_gateway_arn}" }
kind "aws_networkmonitor_monitor" { name_argument = "monitor_name" }
kind "aws_opensearch_domain" { import_id = "${domain_name}" }
kind "aws_opensearch_domain_policy" { import_id = "esd-policy-${domain_name}" }
kind "aws_opensearch_domain_saml_options" { import_id = "${domain_name}" }
kind "aws_opensearchserverless_access_policy" {
  name_argument = "name"
  import_id     = "${name}/${type}"
}
kind "aws_opensearchserverless_lifecycle_policy" {
  name_argument = "name"
  import_id     = "${name}/${type}"
}
kind "aws_opensearchserverless_security_config" {
  name_argument = "name"
  import_id     = "${type}/${provider.account}/${name}"
}
kind "aws_opensearchserverless_security_policy" {
  name_argument = "name"
  import_id     = "${name}/${type}"
}
kind "aws_organizations_delegated_administrator" { import_id = "${account_id}/${service_principal}" }
kind "aws_organizations_policy_attachment" { import_id = "${target_id}:${policy_id}" }
kind "aws_osis_pipeline" { name_argument = "pipeline_name" }
kind "aws_pinpoint_sms_channel" { import_id = "${application_id}" }
kind "aws_pipes_pipe" { name_argument = "name" }
kind "aws_prometheus_alert_manager_definition" { import_id = "${workspace_id}" }
kind "aws_prometheus_rule_group_namespace" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:aps:${provider.region}:${provider.account}:rulegroupsnamespace/${workspace_id}/${name}"
}
kind "aws_qldb_ledger" { name_argument = "name" }
kind "aws_quicksight_group" { import_id = "${coalesce(aws_account_id, provider.account)}/${namespace}/${group_name}" }
kind "aws_ram_principal_association" { import_id = "${resource_share_arn},${principal}" }
kind "aws_ram_resource_association" { import_id = "${resource_share_arn},${resource_arn}" }
kind "aws_rds_cluster_activity_stream" { import_id = "${resource_arn}" }
kind "aws_rds_cluster_role_association" { import_id = "${db_cluster_identifier},${role_arn}" }
kind "aws_rds_instance_state" {
  id_attribute = "identifier"
  import_id    = "${identifier}"
}
kind "aws_redshift_authentication_profile" { name_argument = "authentication_profile_name" }
kind "aws_redshift_cluster" { name_argument = "cluster_identifier" }
kind "aws_redshift_endpoint_access" { name_argument = "endpoint_name" }
kind "aws_redshift_event_subscription" { name_argument = "name" }
kind "aws_redshift_hsm_client_certificate" { name_argument = "hsm_client_certificate_identifier" }
kind "aws_redshift_hsm_configuration" { name_argument = "hsm_configuration_identifier" }
kind "aws_redshift_parameter_group" { import_id = "${name}" }
kind "aws_redshift_scheduled_action" { name_argument = "name" }
kind "aws_redshift_snapshot_copy_grant" { import_id = "${snapshot_copy_grant_name}" }
kind "aws_redshift_snapshot_schedule" { name_argument = "identifier" }
kind "aws_redshift_snapshot_schedule_association" { import_id = "${cluster_identifier}/${schedule_identifier}" }
kind "aws_redshift_subnet_group" { name_argument = "name" }
kind "aws_redshiftserverless_endpoint_access" { name_argument = "endpoint_name" }
kind "aws_redshiftserverless_namespace" { name_argument = "namespace_name" }
kind "aws_redshiftserverless_resource_policy" { import_id = "${resource_arn}" }
kind "aws_redshiftserverless_snapshot" { name_argument = "snapshot_name" }
kind "aws_redshiftserverless_workgroup" { name_argument = "workgroup_name" }
kind "aws_resourcegroups_group" { name_argument = "name" }
kind "aws_route" {
  import_id = "${route_table_id}_${coalesce(destination_cidr_block, destination_ipv6_cidr_block, destination_prefix_list_id)}"
}
kind "aws_route53_hosted_zone_dnssec" { import_id = "${hosted_zone_id}" }
kind "aws_route53_record" { import_id = "${zone_id}_${name}_${join("_", compact([type, set_identifier]))}" }
kind "aws_route53_vpc_association_authorization" { import_id = "${zone_id}:${vpc_id}" }
kind "aws_route53_zone_association" { import_id = "${zone_id}:${vpc_id}:${coalesce(vpc_region, provider.region)}" }
kind "aws_route53recoveryreadiness_cell" { name_argument = "cell_name" }
kind "aws_route53recoveryreadiness_readiness_check" { name_argument = "readiness_check_name" }
kind "aws_route53recoveryreadiness_recovery_group" { name_argument = "recovery_group_name" }
kind "aws_route53recoveryreadiness_resource_set" { name_argument = "resource_set_name" }
kind "aws_route_table_association" { import_id = "${coalesce(subnet_id, gateway_id)}/${route_table_id}" }
kind "aws_rum_app_monitor" { name_argument = "name" }
kind "aws_s3_account_public_access_block" { import_id = "${coalesce(account_id, provider.account)}" }
kind "aws_s3_bucket_abac" {
  id_attribute = "bucket"
  import_id    = "${bucket}"
}
kind "aws_s3_bucket_acl" { import_id = "${join(",", compact([bucket, expected_bucket_owner, acl]))}" }
kind "aws_s3_bucket_analytics_configuration" { import_id = "${bucket}:${name}" }
kind "aws_s3_bucket_intelligent_tiering_configuration" { import_id = "${bucket}:${name}" }
kind "aws_s3_bucket_inventory" { import_id = "${bucket}:${name}" }
kind "aws_s3_bucket_metric" { import_id = "${bucket}:${name}" }
kind "aws_s3_bucket_object" { import_id = "${bucket}/${key}" }
kind "aws_s3_object" { import_id = "${bucket}/${key}" }
kind "aws_s3control_access_point_policy" { import_id = "${access_point_arn}" }
kind "aws_s3control_multi_region_access_point" {
  import_id = "${coalesce(account_id, provider.account)}:${details[0].name}"
}
kind "aws_s3control_multi_region_access_point_policy" {
  import_id = "${coalesce(account_id, provider.account)}:${details[0].name}"
}
kind "aws_s3control_object_lambda_access_point" { import_id = "${coalesce(account_id, provider.account)}:${name}" }
kind "aws_s3control_object_lambda_access_point_policy" {
  import_id = "${coalesce(account_id, provider.account)}:${name}"
}
kind "aws_s3control_storage_lens_configuration" { import_id = "${coalesce(account_id, provider.account)}:${config_id}" }
kind "aws_s3vectors_index" {
  id_attribute = "index_arn"
  import_id    = "arn:${provider.partition}:s3vectors:${provider.region}:${provider.account}:bucket/${vector_bucket_name}/index/${index_name}"
}
kind "aws_s3vectors_vector_bucket" {
  id_attribute = "vector_bucket_arn"
  import_id    = "arn:${provider.partition}:s3vectors:${provider.region}:${provider.account}:bucket/${vector_bucket_name}"
}
kind "aws_s3vectors_vector_bucket_policy" {
  id_attribute = "vector_bucket_arn"
  import_id    = "${vector_bucket_arn}"
}
kind "aws_sagemaker_app_image_config" { name_argument = "app_image_config_name" }
kind "aws_sagemaker_code_repository" { name_argument = "code_repository_name" }
kind "aws_sagemaker_device" { import_id = "${device_fleet_name}/${device[0].device_name}" }
kind "aws_sagemaker_device_fleet" { name_argument = "device_fleet_name" }
kind "aws_sagemaker_endpoint" { name_argument = "name" }
kind "aws_sagemaker_endpoint_configuration" { name_argument = "name" }
kind "aws_sagemaker_feature_group" { name_argument = "feature_group_name" }
kind "aws_sagemaker_image" { name_argument = "image_name" }
kind "aws_sagemaker_mlflow_tracking_server" { name_argument = "tracking_server_name" }
kind "aws_sagemaker_model" { name_argument = "name" }
kind "aws_sagemaker_model_package_group" { name_argument = "model_package_group_name" }
kind "aws_sagemaker_model_package_group_policy" { import_id = "${model_package_group_name}" }
kind "aws_sagemaker_notebook_instance" { name_argument = "name" }
kind "aws_sagemaker_notebook_instance_lifecycle_configuration" { name_argument = "name" }
kind "aws_sagemaker_servicecatalog_portfolio_status" { import_id = "${provider.region}" }
kind "aws_sagemaker_studio_lifecycle_config" { name_argument = "studio_lifecycle_config_name" }
kind "aws_sagemaker_workforce" { name_argument = "workforce_name" }
kind "aws_sagemaker_workteam" { name_argument = "workteam_name" }
kind "aws_scheduler_schedule" { import_id = "${coalesce(group_name, "default")}/${name}" }
kind "aws_scheduler_schedule_group" { import_id = "${name}" }
kind "aws_schemas_registry" { name_argument = "name" }
kind "aws_schemas_schema" { import_id = "${name}/${registry_name}" }
kind "aws_secretsmanager_secret_rotation" { import_id = "${startswith(secret_id, "arn:") ? secret_id : null}" }
kind "aws_security_group_rule" { derives_id = true }
kind "aws_securityhub_account" { import_id = "${provider.account}" }
kind "aws_securityhub_action_target" {
  name_argument = "identifier"
  import_id     = "arn:${provider.partition}:securityhub:${provider.region}:${provider.account}:action/custom/${identifier}"
}
kind "aws_securityhub_member" { import_id = "${account_id}" }
kind "aws_servicecatalog_budget_resource_association" { import_id = "${budget_name}:${resource_id}" }
kind "aws_servicecatalog_portfolio_share" { import_id = "${portfolio_id}:${type}:${principal_id}" }
kind "aws_servicecatalog_principal_portfolio_association" {
  import_id = "${accept_language},${principal_arn},${portfolio_id},${principal_type}"
}
kind "aws_servicecatalog_product_portfolio_association" {
  import_id = "${accept_language}:${portfolio_id}:${product_id}"
}
kind "aws_servicecatalog_tag_option_resource_association" { import_id = "${tag_option_id}:${resource_id}" }
kind "aws_servicequotas_service_quota" { import_id = "${service_code}/${quota_code}" }
kind "aws_ses_active_receipt_rule_set" { import_id = "${rule_set_name}" }
kind "aws_ses_configuration_set" { name_argument = "name" }
kind "aws_ses_domain_dkim" { name_argument = "domain" }
kind "aws_ses_domain_identity" { name_argument = "domain" }
kind "aws_ses_domain_mail_from" { import_id = "${domain}" }
kind "aws_ses_email_identity" { import_id = "${email}" }
kind "aws_ses_event_destination" {
  name_argument = "name"
  import_id     = "${configuration_set_name}/${name}"
}
kind "aws_ses_identity_notification_topic" { import_id = "${identity}|${notification_type}" }
kind "aws_ses_identity_policy" { import_id = "${identity}|${name}" }
kind "aws_ses_receipt_filter" { name_argument = "name" }
kind "aws_ses_receipt_rule" { import_id = "${rule_set_name}:${name}" }
kind "aws_ses_receipt_rule_set" { import_id = "${rule_set_name}" }
kind "aws_ses_template" { name_argument = "name" }
kind "aws_sesv2_configuration_set" { name_argument = "configuration_set_name" }
kind "aws_sesv2_configuration_set_event_destination" {
  import_id = "${configuration_set_name}|${event_destination_name}"
}
kind "aws_sesv2_dedicated_ip_pool" { name_argument = "pool_name" }
kind "aws_sesv2_email_identity" { name_argument = "email_identity" }
kind "aws_sesv2_email_identity_feedback_attributes" { name_argument = "email_identity" }
kind "aws_sesv2_email_identity_mail_from_attributes" { name_argument = "email_identity" }
kind "aws_sfn_activity" {
  import_id = "arn:${provider.partition}:states:${provider.region}:${provider.account}:activity:${name}"
}
kind "aws_sfn_state_machine" {
  import_id = "arn:${provider.partition}:states:${provider.region}:${provider.account}:stateMachine:${name}"
}
kind "aws_signer_signing_profile" { name_argument = "name" }
kind "aws_signer_signing_profile_permission" { import_id = "${profile_name}/${statement_id}" }
kind "aws_sns_platform_application" {
  name_argument = "name"
  import_id     = "arn:${provider.partition}:sns:${provider.region}:${provider.account}:app/${platform}/${name}"
}
kind "aws_sns_topic" { import_id = "arn:${provider.partition}:sns:${provider.region}:${provider.account}:${name}" }
kind "aws_spot_datafeed_subscription" { import_id = "spot-datafeed-subscription" }
kind "aws_sqs_queue" { derives_id = true }
kind "aws_ssm_patch_group" { import_id = "${patch_group},${baseline_id}" }
kind "aws_ssm_resource_data_sync" { name_argument = "name" }
kind "aws_ssm_service_setting" { import_id = "${setting_id}" }
kind "aws_ssoadmin_account_assignment" {
  import_id = "${principal_id},${principal_type},${target_id},${target_type},${permission_set_arn},${instance_arn}"
}
kind "aws_ssoadmin_customer_managed_policy_attachment" {
  import_id = "${customer_managed_policy_reference[0].name},${customer_managed_policy_reference[0].path},${permission_set_arn},${instance_arn}"
}
kind "aws_ssoadmin_instance_access_control_attributes" { import_id = "${instance_arn}" }
kind "aws_ssoadmin_managed_policy_attachment" {
  import_id = "${managed_policy_arn},${permission_set_arn},${instance_arn}"
}
kind "aws_ssoadmin_permission_set_inline_policy" { import_id = "${permission_set_arn},${instance_arn}" }
kind "aws_ssoadmin_permissions_boundary_attachment" { import_id = "${permission_set_arn},${instance_arn}" }
kind "aws_swf_domain" { name_argument = "name" }
kind "aws_timestreamwrite_database" { name_argument = "database_name" }
kind "aws_timestreamwrite_table" { import_id = "${table_name}:${database_name}" }
kind "aws_transcribe_language_model" { name_argument = "model_name" }
kind "aws_transcribe_vocabulary" { name_argument = "vocabulary_name" }
kind "aws_transcribe_vocabulary_filter" { name_argument = "vocabulary_filter_name" }
kind "aws_transfer_tag" { import_id = "${resource_arn},${key}" }
kind "aws_transfer_user" {
  name_argument = "user_name"
  import_id     = "${server_id}/${user_name}"
}
kind "aws_verifiedaccess_instance_logging_configuration" { import_id = "${verifiedaccess_instance_id}" }
kind "aws_verifiedaccess_instance_trust_provider_attachment" {
  import_id = "${verifiedaccess_instance_id}/${verifiedaccess_trust_provider_id}"
}
kind "aws_volume_attachment" { import_id = "${device_name}:${volume_id}:${instance_id}" }
kind "aws_vpc_dhcp_options_association" { import_id = "${vpc_id}" }
kind "aws_vpc_endpoint_route_table_association" { import_id = "${vpc_endpoint_id}/${route_table_id}" }
kind "aws_vpc_endpoint_security_group_association" { import_id = "${vpc_endpoint_id}/${security_group_id}" }
kind "aws_vpc_endpoint_subnet_association" { import_id = "${vpc_endpoint_id}/${subnet_id}" }
kind "aws_vpc_ipam_pool_cidr" { import_id = "${cidr}_${ipam_pool_id}" }
kind "aws_vpc_peering_connection_options" { import_id = "${vpc_peering_connection_id}" }
kind "aws_vpclattice_auth_policy" { import_id = "${resource_identifier}" }
kind "aws_vpclattice_resource_policy" { import_id = "${resource_arn}" }
kind "aws_wafv2_web_acl_association" { import_id = "${web_acl_arn},${resource_arn}" }
kind "aws_wafv2_web_acl_logging_configuration" { import_id = "${resource_arn}" }
kind "aws_xray_encryption_config" { import_id = "${provider.region}" }
kind "aws_xray_sampling_rule" { name_argument = "rule_name" }
kind "github_actions_organization_secret" { import_id = "${secret_name}" }
kind "github_actions_repository_access_level" { import_id = "${repository}" }
kind "github_branch_default" { name_argument = "repository" }
kind "github_branch_protection" { import_id = "${repository_id}:${pattern}" }
kind "github_team_members" { import_id = "${team_id}" }
kind "github_team_sync_group_mapping" { import_id = "${team_slug}" }
