# The built-in `connection` keys: what a connection Secret holds besides `attribute.NAME` for each sensitive attribute.
#
# A value is an expression over the type's attributes. A key whose value is null, empty or fails is left out.
# The keys are those of Crossplane's upjet providers, model-labelled from Crossplane's documentation, issue threads and
# public compositions. Applications read them, so a key is listed only if the form of its value is certain.
# No source confirms the key names of ElastiCache, OpenSearch and S3; each is the name of the attribute that it holds.

kind "aws_db_instance" {
  connection = {
    address  = address
    endpoint = endpoint # with the port
    host     = address
    password = password
    port     = port
    username = username
  }
}
kind "aws_docdb_cluster" {
  connection = {
    endpoint       = endpoint
    password       = master_password
    port           = port
    readerEndpoint = reader_endpoint
    username       = master_username
  }
}
kind "aws_elasticache_cluster" { connection = { cluster_address = cluster_address, port = port } }
kind "aws_elasticache_replication_group" {
  connection = {
    configuration_endpoint_address = configuration_endpoint_address
    port                           = port
    primary_endpoint_address       = primary_endpoint_address
    reader_endpoint_address        = reader_endpoint_address
  }
}
kind "aws_iam_access_key" { connection = { password = secret, username = id } }
kind "aws_memorydb_cluster" { connection = { cluster_endpoint_0_address = cluster_endpoint[0].address } }
kind "aws_mq_broker" {
  connection = {
    instance_0_console_url = instances[0].console_url
    instance_0_endpoint_0  = instances[0].endpoints[0]
    instance_0_endpoint_1  = instances[0].endpoints[1]
    instance_0_endpoint_2  = instances[0].endpoints[2]
    instance_0_endpoint_3  = instances[0].endpoints[3]
    instance_0_endpoint_4  = instances[0].endpoints[4]
    instance_1_console_url = instances[1].console_url
    instance_1_endpoint_0  = instances[1].endpoints[0]
    instance_1_endpoint_1  = instances[1].endpoints[1]
    instance_1_endpoint_2  = instances[1].endpoints[2]
    instance_1_endpoint_3  = instances[1].endpoints[3]
    instance_1_endpoint_4  = instances[1].endpoints[4]
  }
}
kind "aws_opensearch_domain" { connection = { endpoint = endpoint } }
kind "aws_rds_cluster" {
  connection = {
    endpoint        = endpoint # without the port
    master_username = master_username
    password        = master_password
    port            = port
    reader_endpoint = reader_endpoint
    username        = master_username
  }
}
kind "aws_s3_bucket" { connection = { arn = arn, id = id, region = region } }
kind "aws_sqs_queue" { connection = { url = url } }
