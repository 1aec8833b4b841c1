"""`mock_provider`, the three kinds of override, and the providers of a test file."""

import pytest

from mocks.rest import Rest
from support.processes import wait_until
from support.suites import FILE, assert_ends, block, claim, run

PLAN = "command = plan"
QUEUES = """
data "aws_caller_identity" "me" {}
resource "aws_sns_topic" "news" { count = 2 }
resource "aws_sqs_queue" "inbox" { name = "inbox-${data.aws_caller_identity.me.account_id}" }
"""
SUBSCRIPTION = """
resource "aws_sns_topic_subscription" "it" {
  topic_arn = aws_sns_topic.news[0].arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.inbox.arn
}
"""
ACCOUNT = block('mock_data "aws_caller_identity"', 'defaults = { account_id = "42" }')


def mock(*lines):
    return block('mock_provider "aws"', *lines)


def override(kind, target, values, *more):
    argument = "outputs" if kind == "module" else "values"
    return block(f"override_{kind}", f"target = {target}", f"{argument} = {values}", *more)


@pytest.fixture
def unreached(project):
    """An AWS that no call may reach."""
    api = project.start_server(Rest())
    project.environment["AWS_ENDPOINT_URL"] = api.url
    yield
    assert not api.log


@pytest.mark.usefixtures("unreached")
class TestMockedProvider:
    def test_values_come_from_the_run_the_file_the_mock_or_are_made_up(self, project):
        project.write("main.tf", QUEUES)
        queue = "aws_sqs_queue.inbox"
        project.write(
            FILE,
            mock(ACCOUNT, block('mock_resource "aws_sqs_queue"', 'defaults = { url = "mock", arn = "mock" }'))
            + override("resource", "aws_sns_topic.news", '{ owner = "file" }')
            + run(
                "mocked",
                PLAN,
                claim(f'{queue}.name == "inbox-42" && {queue}.url == "mock" && length({queue}.id) > 3'),
                claim(f'aws_sns_topic.news[1].owner == "file" && length({queue}.tags_all) == 0'),
            )
            + run("overridden", override("resource", queue, '{ url = "run" }'), claim(f'{queue}.url == "run"')),
        )

        result = assert_ends(project, mocked="pass", overridden="pass")
        assert "Terraform" not in result.stdout

    def test_file_that_passes_only_in_terraform_is_run_as_terraform_runs_it(self, project):
        project.write("main.tf", QUEUES + SUBSCRIPTION)
        project.write(FILE, mock(ACCOUNT) + run("it", PLAN, claim('aws_sqs_queue.inbox.name == "inbox-42"')))

        assert_ends(project, as_in_tofu=False, it="pass")
        assert project.run("test").warnings.names(FILE, "Terraform", "invalid ARN")

        (project.folder / FILE).rename(project.folder / "tests/main.tofutest.hcl")
        assert project.run("test", code=1).errors.names("invalid ARN")

    def test_earlier_runs_are_repeated_for_the_other_reading(self, project):
        project.write("main.tf", QUEUES)
        distinct = claim("aws_sns_topic.news[0].id != aws_sns_topic.news[1].id")
        project.write(FILE, mock() + run("made") + run("distinct", PLAN, distinct))

        assert_ends(project, as_in_tofu=False, made="pass", distinct="pass")

    def test_terraform_s_syntax(self, project):
        project.write("main.tf", QUEUES)
        project.write("testing/aws/shared.tfmock.hcl", ACCOUNT)
        project.write("testing/aws/.hidden.tfmock.hcl", ACCOUNT)
        second = override("resource", "aws_sns_topic.news[1]", '{ owner = upper("me") }', "override_during = plan")
        project.write(
            FILE,
            mock('source = "./testing/aws"', second)
            + run("known", PLAN, claim('aws_sns_topic.news[1].owner == "ME" && aws_sqs_queue.inbox.name == "inbox-42"'))
            + run("unknown", PLAN, claim('aws_sns_topic.news[0].owner != "ME"')),
        )

        assert_ends(project, as_in_tofu=False, known="pass", unknown="error")

    def test_provider_still_validates_and_is_started_once(self, project):
        project.write("main.tf", 'variable "delay" {}\nresource "aws_sqs_queue" "it" { delay_seconds = var.delay }')
        delays = {"short": 1, "long": 900, "endless": 901}
        runs = "".join(run(name, block("variables", f"delay = {delay}")) for name, delay in delays.items())
        project.write(FILE, mock() + runs)
        project.write("tests/other.tftest.hcl", mock() + run("other", block("variables", "delay = 2")))
        project.run("init")
        running, plugins = project.start("test"), set()

        def has_ended():
            plugins.update(running.children())
            return "passed" in running.output

        wait_until(has_ended, "the suite ends")
        result = project.finish(running, code=1)
        assert result.stdout.names("3 passed, 1 failed")
        assert result.errors.names("delay_seconds", "901")
        assert len(plugins) == 1


def thing(name, provider="restapi"):
    arguments = [f"provider = {provider}", 'path = "/objects"', f'data = jsonencode({{ id = "{name}" }})']
    return block(f'resource "restapi_object" "{name}"', *arguments)


def test_overridden_objects_and_modules_reach_no_api(project, rest):
    project.write_module("store", thing("inner") + 'output "id" { value = restapi_object.inner.id }')
    project.write("main.tf", thing("real") + thing("fake") + 'module "store" { source = "./store" }')
    project.write(
        FILE,
        override("resource", "restapi_object.fake", '{ api_response = "made up" }')
        + override("module", "module.store", '{ id = "given" }')
        + run("it", claim('module.store.id == "given" && restapi_object.fake.api_response == "made up"')),
    )

    assert_ends(project, it="pass")
    assert {request.json["id"] for request in rest.writes() if request.method == "POST"} == {"real"}
    assert not rest.objects


def test_providers_of_the_file_take_the_module_s_place_and_use_earlier_runs(project, rest):
    other = project.start_server(Rest())
    project.write("requirements.tf", "")
    aliased = 'restapi = { source = "mastercard/restapi", configuration_aliases = [restapi.far] }'
    project.write("main.tf", block("terraform", block("required_providers", aliased)) + thing("a", "restapi.far"))
    project.write("setup/main.tf", f'output "url" {{ value = "{other.url}" }}')
    project.write(
        FILE,
        block('provider "restapi"', 'alias = "late"', "uri = run.setup.url", "write_returns_object = true")
        + run("setup", block("module", 'source = "./setup"'))
        + run("main", "providers = { restapi.far = restapi.late }"),
    )

    assert_ends(project, as_in_tofu=False, setup="pass", main="pass")
    assert other.writes()
    assert not other.objects
    assert not rest.log


def test_real_run_is_not_repeated_for_the_other_reading(project, rest):
    project.write("main.tf", thing("real"))
    project.write(FILE, run("it", claim('restapi_object.real.id == "other"')))
    project.run("init")

    project.run("test", code=1)

    assert [request.method for request in rest.writes()] == ["POST", "DELETE"]
