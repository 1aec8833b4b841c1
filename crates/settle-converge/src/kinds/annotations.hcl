# The built-in `external_name`s: what Crossplane keeps in the annotation, where that is neither the object's name nor
# its id. Crossplane finds an object that settle has created only under this form.

kind "aws_api_gateway_gateway_response" { external_name = "${rest_api_id}/${response_type}" }
kind "aws_api_gateway_integration" { external_name = "${rest_api_id}/${resource_id}/${http_method}" }
kind "aws_api_gateway_integration_response" {
  external_name = "${rest_api_id}/${resource_id}/${http_method}/${status_code}"
}
kind "aws_api_gateway_method" { external_name = "${rest_api_id}/${resource_id}/${http_method}" }
kind "aws_api_gateway_method_response" { external_name = "${rest_api_id}/${resource_id}/${http_method}/${status_code}" }
kind "aws_api_gateway_method_settings" { external_name = "${rest_api_id}/${stage_name}/${method_path}" }
kind "aws_api_gateway_stage" { external_name = "${rest_api_id}/${stage_name}" }
kind "aws_appsync_api_key" { external_name = regex("[^:]+$", id) }
kind "aws_bedrock_guardrail" { external_name = "${guardrail_id},${version}" }
kind "aws_bedrockagentcore_agent_runtime_endpoint" { external_name = "${agent_runtime_id}:${name}" }
kind "aws_cloudformation_stack" { external_name = regex("[^/]+$", id) }
kind "aws_codeartifact_domain" { external_name = domain }
kind "aws_codeartifact_repository" { external_name = repository }
kind "aws_eks_capability" { external_name = "${cluster_name},${capability_name}" }
kind "aws_eks_identity_provider_config" { external_name = regex("[^:]+$", id) }
kind "aws_identitystore_group" { external_name = regex("[^/]+$", id) }
kind "aws_identitystore_group_membership" { external_name = regex("[^/]+$", id) }
kind "aws_identitystore_user" { external_name = regex("[^/]+$", id) }
kind "aws_iot_topic_rule_destination" { external_name = regex("[^/]+$", id) }
kind "aws_lambda_runtime_management_config" { external_name = "${function_name},${coalesce(qualifier, "$LATEST")}" }
kind "aws_mskconnect_connector" { external_name = regex("^[^/]+/[^/]+/(.+)$", id)[0] }
kind "aws_mskconnect_custom_plugin" { external_name = regex("^[^/]+/[^/]+/(.+)$", id)[0] }
kind "aws_mskconnect_worker_configuration" { external_name = regex("^[^/]+/[^/]+/(.+)$", id)[0] }
kind "aws_networkfirewall_rule_group" { external_name = name }
kind "aws_networkmonitor_probe" { external_name = regex("[^,]+$", id) }
kind "aws_ssoadmin_permissions_boundary_attachment" { external_name = regex("[^/]+$", permission_set_arn) }
