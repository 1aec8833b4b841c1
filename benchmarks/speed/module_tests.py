"""The test file of the `tests` workload. A `run` block has no `count`, so it is written out for each size."""

from string import Template

# The provider still validates what refers to these, so an engine's made-up strings would not do.
MOCKS = """\
mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "123456789012" }
  }
  mock_data "aws_iam_policy_document" {
    defaults = { json = "{}" }
  }
  mock_resource "aws_kms_key" {
    defaults = { arn = "arn:aws:kms:eu-west-1:123456789012:key/mock" }
  }
  mock_resource "aws_sns_topic" {
    defaults = { arn = "arn:aws:sns:eu-west-1:123456789012:mock" }
  }
}
"""

RUN = Template("""
run "${command}_$number" {
  command = $command
  variables {
    name            = "worker-$number"
    environment     = "$environment"
    timeout_seconds = $timeout
    max_attempts    = $attempts
    settings        = { log_level = "info", feature_$number = "on" }
  }
  assert {
    condition     = output.queue_name == "worker-$number-$environment-jobs"
    error_message = "The queue is not named after the service and its environment."
  }
  assert {
    condition     = aws_sqs_queue.jobs.visibility_timeout_seconds == $visibility
    error_message = "A job must stay hidden for six timeouts."
  }
  assert {
    condition     = length(aws_cloudwatch_metric_alarm.failures) == $alarms
    error_message = "Production, and only production, has an alarm."
  }
  assert {
    condition     = aws_ssm_parameter.setting["feature_$number"].name == "/worker-$number-$environment/feature_$number"
    error_message = "A setting is outside the service's path."
  }
$ending}
""")

# A plan may not know these values.
AFTER_APPLY = """\
  assert {
    condition     = jsondecode(aws_sqs_queue.jobs.redrive_policy).deadLetterTargetArn == aws_sqs_queue.failed.arn
    error_message = "Failed jobs do not reach the failed queue."
  }
  assert {
    condition     = output.role == "123456789012/${aws_iam_role.worker.name}"
    error_message = "The role is not in the caller's account."
  }
"""
EXPECTED_FAILURE = "  expect_failures = [check.retries]\n"
ENVIRONMENTS = ("prod", "dev", "staging")


def source(runs: int) -> str:
    """Applies and plans take turns, and the last plan fails the module's check."""
    return MOCKS + "".join(run(index, is_last=index == runs - 1) for index in range(runs))


def run(index: int, *, is_last: bool) -> str:
    is_apply = index % 2 == 0
    must_fail = is_last and not is_apply
    environment = ENVIRONMENTS[index % len(ENVIRONMENTS)]
    timeout = 30 + index % 600
    return RUN.substitute(
        number=index + 1,
        command="apply" if is_apply else "plan",
        environment=environment,
        timeout=timeout,
        visibility=6 * timeout,
        attempts=1 if must_fail else 5,
        alarms=int(environment == "prod"),
        ending=AFTER_APPLY if is_apply else EXPECTED_FAILURE if must_fail else "",
    )
