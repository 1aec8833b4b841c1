# Where the CRDs of upjet's AWS and GitHub providers use other names than settle and the Terraform providers.
#
# `crd_group`  The first label of the CRD's API group, if settle derives another.
# `crd_kind`   The CRD's kind, if settle derives another and the fields do not single out the type.
# `fields`     A field that only the CRD has, in any of its versions, and the argument that it stands for. It is null if
#              the field only serves as a key for Kubernetes' merging.
# `generates`  A switch that has a secret generated, and the argument whose Secret it fills.
#
# The facts are from the CRDs and the providers' schemas. Each argument comes from the first block that gives it, so a
# pattern sorts after the narrower ones.

kind "aws_app_cookie_stickiness_policy" { crd_group = "elb" }
kind "aws_autoscaling_attachment" { fields = { alb_target_group_arn = "lb_target_group_arn" } }
kind "aws_cloudcontrolapi_*" { crd_group = "cloudcontrol" }
kind "aws_codedeploy_*" { crd_group = "deploy" }
kind "aws_codepipeline" { crd_group = "codepipeline" }
kind "aws_cognito_identity_pool*" { crd_group = "cognitoidentity" }
kind "aws_cognito_*" { crd_group = "cognitoidp" }
kind "aws_config_configuration_recorder_status" { crd_kind = "AWSConfigurationRecorderStatus" }
kind "aws_config_*" { crd_group = "configservice" }
kind "aws_db_instance" {
  fields    = { name = "db_name" }
  generates = { auto_generate_password = "password" }
}
kind "aws_directory_service_*" { crd_group = "ds" }
kind "aws_docdb_cluster" { generates = { auto_generate_password = "master_password" } }
kind "aws_dx_*" { crd_group = "directconnect" }
kind "aws_elastic_beanstalk_*" { crd_group = "elasticbeanstalk" }
kind "aws_elasticache_replication_group" {
  fields    = { replication_group_description = "description", number_cache_clusters = "num_cache_clusters" }
  generates = { auto_generate_auth_token = "auth_token" }
}
kind "aws_kinesis_analytics_*" { crd_group = "kinesisanalytics" }
kind "aws_kinesis_video_*" { crd_group = "kinesisvideo" }
kind "aws_lb_cookie_stickiness_policy" { crd_group = "elb" }
kind "aws_lb_listener" { fields = { "default_action.index" = null } }
kind "aws_lb_ssl_negotiation_policy" { crd_group = "elb" }
kind "aws_lex_*" { crd_group = "lexmodels" }
kind "aws_load_balancer_*" { crd_group = "elb" }
kind "aws_media_convert_*" { crd_group = "mediaconvert" }
kind "aws_media_package_*" { crd_group = "mediapackage" }
kind "aws_media_store_*" { crd_group = "mediastore" }
kind "aws_mskconnect_*" { crd_group = "kafkaconnect" }
kind "aws_prometheus_*" { crd_group = "amp" }
kind "aws_proxy_protocol_policy" { crd_group = "elb" }
kind "aws_rds_cluster" { generates = { auto_generate_password = "master_password" } }
kind "aws_route53_resolver_config" { crd_group = "route53" }
kind "aws_route53_resolver_query_log_config" { crd_kind = "QueryLogConfig" }
kind "aws_route53_resolver_*" { crd_group = "route53resolver" }
kind "aws_s3_access_point" { crd_group = "s3control" }
kind "aws_s3_account_public_access_block" { crd_group = "s3control" }
kind "aws_serverlessapplicationrepository_*" { crd_group = "serverlessrepo" }
kind "aws_service_discovery_private_dns_namespace" { crd_kind = "PrivateDNSNamespace" }
kind "aws_service_discovery_public_dns_namespace" { crd_kind = "PublicDNSNamespace" }
kind "aws_service_discovery_*" { crd_group = "servicediscovery" }
kind "aws_snapshot_create_volume_permission" { crd_group = "ec2" }
kind "aws_wafv2_rule_group" { fields = { rule_json = "rules_json" } }
