# A small module for a queue's worker. benchmarks/speed/module_tests.py writes its test file.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "name" {
  type = string
  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{2,31}$", var.name))
    error_message = "The name must be 3 to 32 lower-case letters, digits and hyphens."
  }
}

variable "environment" {
  type = string
  validation {
    condition     = contains(["dev", "staging", "prod"], var.environment)
    error_message = "The environment must be dev, staging or prod."
  }
}

variable "timeout_seconds" {
  type = number
  validation {
    condition     = var.timeout_seconds >= 1 && var.timeout_seconds <= 900
    error_message = "The timeout must be from 1 to 900 seconds."
  }
}

variable "max_attempts" {
  type    = number
  default = 5
}

variable "settings" {
  type    = map(string)
  default = {}
}

locals {
  prefix = "${var.name}-${var.environment}"
  tags   = { Service = var.name, Environment = var.environment }
}

data "aws_caller_identity" "current" {}

data "aws_iam_policy_document" "assume" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "Service"
      identifiers = ["ecs-tasks.amazonaws.com"]
    }
  }
}

resource "aws_kms_key" "this" {
  description         = "Encrypts the data of ${local.prefix}"
  enable_key_rotation = true
  tags                = local.tags
}

resource "aws_sqs_queue" "failed" {
  name              = "${local.prefix}-failed"
  kms_master_key_id = aws_kms_key.this.arn
  tags              = local.tags
}

resource "aws_sqs_queue" "jobs" {
  name                       = "${local.prefix}-jobs"
  kms_master_key_id          = aws_kms_key.this.arn
  visibility_timeout_seconds = 6 * var.timeout_seconds
  redrive_policy             = jsonencode({ deadLetterTargetArn = aws_sqs_queue.failed.arn, maxReceiveCount = var.max_attempts })
  tags                       = local.tags
}

resource "aws_sns_topic" "alerts" {
  name = "${local.prefix}-alerts"
  tags = local.tags
}

resource "aws_cloudwatch_metric_alarm" "failures" {
  count               = var.environment == "prod" ? 1 : 0
  alarm_name          = "${local.prefix}-failures"
  namespace           = "AWS/SQS"
  metric_name         = "ApproximateNumberOfMessagesVisible"
  dimensions          = { QueueName = aws_sqs_queue.failed.name }
  statistic           = "Maximum"
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  period              = 300
  evaluation_periods  = 1
  alarm_actions       = [aws_sns_topic.alerts.arn]
}

resource "aws_cloudwatch_log_group" "worker" {
  name              = "/workers/${local.prefix}"
  retention_in_days = var.environment == "prod" ? 365 : 14
  kms_key_id        = aws_kms_key.this.arn
  tags              = local.tags
}

resource "aws_iam_role" "worker" {
  name               = local.prefix
  assume_role_policy = data.aws_iam_policy_document.assume.json
  tags               = local.tags
}

resource "aws_iam_role_policy" "consume" {
  name = "consume"
  role = aws_iam_role.worker.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource = aws_sqs_queue.jobs.arn },
      { Effect = "Allow", Action = ["kms:Decrypt"], Resource = aws_kms_key.this.arn },
    ]
  })
}

resource "aws_ssm_parameter" "setting" {
  for_each = var.settings
  name     = "/${local.prefix}/${each.key}"
  type     = "String"
  value    = each.value
  tags     = local.tags
}

check "retries" {
  assert {
    condition     = var.max_attempts > 1
    error_message = "With one attempt, any passing fault sends a job to the failed queue."
  }
}

output "queue_name" {
  value = aws_sqs_queue.jobs.name
}

output "role" {
  value = "${data.aws_caller_identity.current.account_id}/${aws_iam_role.worker.name}"
}
