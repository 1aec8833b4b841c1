# Types whose objects are items of another type's list, in the format of settle.hcl (docs/settings.md).

entry "aws_security_group_rule" {
  when   = { type = "ingress" }
  holder = "aws_security_group"
  list   = "ingress"
  link   = { security_group_id = "id" }
  key = [
    "protocol", "from_port", "to_port", "cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids",
    "source_security_group_id", "self",
  ]
}

entry "aws_vpc_security_group_ingress_rule" {
  holder = "aws_security_group"
  list   = "ingress"
  link   = { security_group_id = "id" }
  key = [
    "ip_protocol", "from_port", "to_port", "cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id",
  ]
}

entry "aws_security_group_rule" {
  when   = { type = "egress" }
  holder = "aws_security_group"
  list   = "egress"
  link   = { security_group_id = "id" }
  key = [
    "protocol", "from_port", "to_port", "cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids",
    "source_security_group_id", "self",
  ]
}

entry "aws_vpc_security_group_egress_rule" {
  holder = "aws_security_group"
  list   = "egress"
  link   = { security_group_id = "id" }
  key = [
    "ip_protocol", "from_port", "to_port", "cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id",
  ]
}

entry "aws_security_group_rule" {
  when   = { type = "ingress" }
  holder = "aws_default_security_group"
  list   = "ingress"
  link   = { security_group_id = "id" }
  key = [
    "protocol", "from_port", "to_port", "cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids",
    "source_security_group_id", "self",
  ]
}

entry "aws_vpc_security_group_ingress_rule" {
  holder = "aws_default_security_group"
  list   = "ingress"
  link   = { security_group_id = "id" }
  key = [
    "ip_protocol", "from_port", "to_port", "cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id",
  ]
}

entry "aws_security_group_rule" {
  when   = { type = "egress" }
  holder = "aws_default_security_group"
  list   = "egress"
  link   = { security_group_id = "id" }
  key = [
    "protocol", "from_port", "to_port", "cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids",
    "source_security_group_id", "self",
  ]
}

entry "aws_vpc_security_group_egress_rule" {
  holder = "aws_default_security_group"
  list   = "egress"
  link   = { security_group_id = "id" }
  key = [
    "ip_protocol", "from_port", "to_port", "cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id",
  ]
}

entry "aws_route" {
  holder = "aws_route_table"
  list   = "route"
  link   = { route_table_id = "id" }
  key    = ["destination_cidr_block", "destination_ipv6_cidr_block", "destination_prefix_list_id"]
}

entry "aws_route" {
  holder = "aws_default_route_table"
  list   = "route"
  link   = { route_table_id = "id" }
  key    = ["destination_cidr_block", "destination_ipv6_cidr_block", "destination_prefix_list_id"]
}

entry "aws_vpn_gateway_route_propagation" {
  holder = "aws_route_table"
  list   = "propagating_vgws"
  link   = { route_table_id = "id" }
  key    = ["vpn_gateway_id"]
}

entry "aws_network_acl_rule" {
  when   = { egress = "false" }
  holder = "aws_network_acl"
  list   = "ingress"
  link   = { network_acl_id = "id" }
  key    = ["rule_number", "cidr_block", "ipv6_cidr_block"]
}

entry "aws_network_acl_rule" {
  when   = { egress = "true" }
  holder = "aws_network_acl"
  list   = "egress"
  link   = { network_acl_id = "id" }
  key    = ["rule_number", "cidr_block", "ipv6_cidr_block"]
}

entry "aws_network_acl_rule" {
  when   = { egress = "false" }
  holder = "aws_default_network_acl"
  list   = "ingress"
  link   = { network_acl_id = "id" }
  key    = ["rule_number", "cidr_block", "ipv6_cidr_block"]
}

entry "aws_network_acl_rule" {
  when   = { egress = "true" }
  holder = "aws_default_network_acl"
  list   = "egress"
  link   = { network_acl_id = "id" }
  key    = ["rule_number", "cidr_block", "ipv6_cidr_block"]
}

entry "aws_network_acl_association" {
  holder = "aws_network_acl"
  list   = "subnet_ids"
  link   = { network_acl_id = "id" }
  key    = ["subnet_id"]
}

entry "aws_ec2_managed_prefix_list_entry" {
  holder = "aws_ec2_managed_prefix_list"
  list   = "entry"
  link   = { prefix_list_id = "id" }
  key    = ["cidr"]
}

entry "aws_iam_role_policy" {
  holder = "aws_iam_role"
  list   = "inline_policy"
  link   = { role = "name" }
  key    = ["name"]
}

entry "aws_iam_role_policy_attachment" {
  holder = "aws_iam_role"
  list   = "managed_policy_arns"
  link   = { role = "name" }
  key    = ["policy_arn"]
}

entry "aws_iam_role_policy" {
  holder = "aws_iam_role_policies_exclusive"
  list   = "policy_names"
  link   = { role = "role_name" }
  key    = ["name"]
}

entry "aws_iam_role_policy_attachment" {
  holder = "aws_iam_role_policy_attachments_exclusive"
  list   = "policy_arns"
  link   = { role = "role_name" }
  key    = ["policy_arn"]
}

entry "aws_iam_role_policy_attachment" {
  holder = "aws_iam_policy_attachment"
  list   = "roles"
  link   = { policy_arn = "policy_arn" }
  key    = ["role"]
}

entry "aws_iam_user_policy" {
  holder = "aws_iam_user_policies_exclusive"
  list   = "policy_names"
  link   = { user = "user_name" }
  key    = ["name"]
}

entry "aws_iam_user_policy_attachment" {
  holder = "aws_iam_user_policy_attachments_exclusive"
  list   = "policy_arns"
  link   = { user = "user_name" }
  key    = ["policy_arn"]
}

entry "aws_iam_user_policy_attachment" {
  holder = "aws_iam_policy_attachment"
  list   = "users"
  link   = { policy_arn = "policy_arn" }
  key    = ["user"]
}

entry "aws_iam_group_policy" {
  holder = "aws_iam_group_policies_exclusive"
  list   = "policy_names"
  link   = { group = "group_name" }
  key    = ["name"]
}

entry "aws_iam_group_policy_attachment" {
  holder = "aws_iam_group_policy_attachments_exclusive"
  list   = "policy_arns"
  link   = { group = "group_name" }
  key    = ["policy_arn"]
}

entry "aws_iam_group_policy_attachment" {
  holder = "aws_iam_policy_attachment"
  list   = "groups"
  link   = { policy_arn = "policy_arn" }
  key    = ["group"]
}

entry "aws_autoscaling_attachment" {
  holder = "aws_autoscaling_group"
  list   = "target_group_arns"
  link   = { autoscaling_group_name = "name" }
  key    = ["lb_target_group_arn"]
}

entry "aws_autoscaling_attachment" {
  holder = "aws_autoscaling_group"
  list   = "load_balancers"
  link   = { autoscaling_group_name = "name" }
  key    = ["elb"]
}

entry "aws_route53_zone_association" {
  holder = "aws_route53_zone"
  list   = "vpc"
  link   = { zone_id = "zone_id" }
  key    = ["vpc_id"]
}

entry "aws_vpc_endpoint_route_table_association" {
  holder = "aws_vpc_endpoint"
  list   = "route_table_ids"
  link   = { vpc_endpoint_id = "id" }
  key    = ["route_table_id"]
}

entry "aws_vpc_endpoint_subnet_association" {
  holder = "aws_vpc_endpoint"
  list   = "subnet_ids"
  link   = { vpc_endpoint_id = "id" }
  key    = ["subnet_id"]
}

entry "aws_vpc_endpoint_security_group_association" {
  holder = "aws_vpc_endpoint"
  list   = "security_group_ids"
  link   = { vpc_endpoint_id = "id" }
  key    = ["security_group_id"]
}

entry "azurerm_network_security_rule" {
  holder = "azurerm_network_security_group"
  list   = "security_rule"
  link   = { network_security_group_name = "name", resource_group_name = "resource_group_name" }
  key    = ["name"]
}

entry "azurerm_route" {
  holder = "azurerm_route_table"
  list   = "route"
  link   = { route_table_name = "name", resource_group_name = "resource_group_name" }
  key    = ["name"]
}

entry "azurerm_subnet" {
  holder = "azurerm_virtual_network"
  list   = "subnet"
  link   = { virtual_network_name = "name", resource_group_name = "resource_group_name" }
  key    = ["name"]
}

entry "azurerm_key_vault_access_policy" {
  holder = "azurerm_key_vault"
  list   = "access_policy"
  link   = { key_vault_id = "id" }
  key    = ["object_id"]
}

entry "azuread_group_member" {
  holder = "azuread_group"
  list   = "members"
  link   = { group_object_id = "object_id" }
  key    = ["member_object_id"]
}

entry "google_project_iam_member" {
  holder = "google_project_iam_binding"
  list   = "members"
  link   = { project = "project", role = "role", condition = "condition" }
  key    = ["member"]
}

entry "google_project_iam_member" {
  holder = "google_project_iam_policy"
  list   = "policy_data"
  link   = { project = "project" }
  key    = ["role", "member"]
}

entry "google_folder_iam_member" {
  holder = "google_folder_iam_binding"
  list   = "members"
  link   = { folder = "folder", role = "role", condition = "condition" }
  key    = ["member"]
}

entry "google_folder_iam_member" {
  holder = "google_folder_iam_policy"
  list   = "policy_data"
  link   = { folder = "folder" }
  key    = ["role", "member"]
}

entry "google_organization_iam_member" {
  holder = "google_organization_iam_binding"
  list   = "members"
  link   = { org_id = "org_id", role = "role", condition = "condition" }
  key    = ["member"]
}

entry "google_organization_iam_member" {
  holder = "google_organization_iam_policy"
  list   = "policy_data"
  link   = { org_id = "org_id" }
  key    = ["role", "member"]
}

entry "google_service_account_iam_member" {
  holder = "google_service_account_iam_binding"
  list   = "members"
  link   = { service_account_id = "service_account_id", role = "role", condition = "condition" }
  key    = ["member"]
}

entry "google_service_account_iam_member" {
  holder = "google_service_account_iam_policy"
  list   = "policy_data"
  link   = { service_account_id = "service_account_id" }
  key    = ["role", "member"]
}

entry "google_storage_bucket_iam_member" {
  holder = "google_storage_bucket_iam_binding"
  list   = "members"
  link   = { bucket = "bucket", role = "role", condition = "condition" }
  key    = ["member"]
}

entry "google_storage_bucket_iam_member" {
  holder = "google_storage_bucket_iam_policy"
  list   = "policy_data"
  link   = { bucket = "bucket" }
  key    = ["role", "member"]
}

entry "github_issue_label" {
  holder = "github_issue_labels"
  list   = "label"
  link   = { repository = "repository" }
  key    = ["name"]
}

entry "github_repository_collaborator" {
  holder = "github_repository_collaborators"
  list   = "user"
  link   = { repository = "repository" }
  key    = ["username"]
}

entry "github_team_membership" {
  holder = "github_team_members"
  list   = "members"
  link   = { team_id = "team_id" }
  key    = ["username"]
}
