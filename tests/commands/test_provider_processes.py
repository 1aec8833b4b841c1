"""Which process gets a call, and which calls it is spared."""

import json
import re
from hashlib import md5

import pytest

# A process counts as grown after 800 calls. The plan of a create takes two, and a whole apply five.
MANY = 600
NULLS = f"""
resource "null_resource" "item" {{
  count    = {MANY // 2}
  triggers = {{ number = count.index }}
}}
"""


@pytest.fixture
def verbose_toy(project, toy):
    project.environment["TOY_VERBOSE"] = "1"
    return toy


def events(toy, kind):
    return sorted(event.removeprefix(f"{kind} ") for event in toy.events() if event.startswith(f"{kind} "))


def logged(project, *arguments):
    """Runs a command, and also returns what its providers logged."""
    log = project.folder / "provider.log"
    log.write_text("")
    project.environment |= {"TF_LOG_PROVIDER": "debug", "TF_LOG_SDK": "off", "TF_LOG_PATH": str(log)}
    result = project.run(*arguments)
    return log.read_text(), result


def processes(project, *arguments):
    """Runs a command, and counts the processes of providers in Go that it starts."""
    log, result = logged(project, *arguments)
    return log.count("plugin address"), result


def test_a_stateless_provider_that_has_grown_is_replaced_and_no_call_is_lost(project):
    project.configure(NULLS)

    started, result = processes(project, "apply", "-auto-approve")

    assert started == 2
    assert result.is_settled
    assert len(project.addresses()) == MANY // 2


@pytest.mark.parametrize(("leases", "expected"), [(0, 2), (1, 1)])
def test_a_process_that_has_opened_an_ephemeral_resource_is_not_replaced(project, leases, expected):
    project.configure(f"""
        ephemeral "random_password" "secret" {{
          count  = {leases}
          length = 8
        }}
        resource "random_pet" "item" {{
          count  = {MANY}
          prefix = count.index
          lifecycle {{
            precondition {{
              condition     = alltrue([for it in ephemeral.random_password.secret : it.result != ""])
              error_message = "A password is empty."
            }}
          }}
        }}
    """)

    assert processes(project, "plan")[0] == expected


def test_any_other_provider_is_replaced_only_between_the_plan_and_its_apply(project, verbose_toy):
    project.configure(f"""
        resource "toy_thing" "first" {{
          provisioner "local-exec" {{ command = "exit 1" }}
        }}
        resource "toy_thing" "never_written" {{
          count      = {MANY}
          name       = count.index
          depends_on = [toy_thing.first]
        }}
    """)

    project.apply(code=1)

    kinds = [event.split()[0] for event in verbose_toy.events()]
    assert kinds == ["configure", *["validate"] * MANY, "configure", "write"]


@pytest.mark.parametrize("percent", ["", "50"])
def test_a_small_provider_collects_its_garbage_as_under_tofu(project, verbose_toy, percent):
    del project.environment["GOGC"]
    project.environment |= {"GOGC": percent} if percent else {}
    project.configure('resource "toy_thing" "one" {}')

    project.run("plan")

    assert events(verbose_toy, "configure") == [f"with GOGC={percent}"]


@pytest.mark.parametrize(("percent", "first_goal"), [("", 16), ("200", 8)])
def test_a_stateless_provider_collects_seldom_unless_told_otherwise(project, percent, first_goal):
    project.configure(NULLS)
    del project.environment["GOGC"]
    project.environment |= {"GODEBUG": "gctrace=1"} | ({"GOGC": percent} if percent else {})

    log, _ = logged(project, "plan")

    # Go first collects at 4 MB for every 100 percent.
    assert set(re.findall(r"gc 1 @.* (\d+) MB goal", log)) == {str(first_goal)}


THINGS = """
variable "names" { type = list(string) }
resource "toy_thing" "item" {
  count = length(var.names)
  name  = var.names[count.index]
}
"""


def diagnosed(project, names, code):
    """The addresses that a plan's diagnostics are about, by their summary."""
    project.set(names=names)
    messages = [json.loads(line) for line in project.run("plan", "-json", code=code).stdout.splitlines()]
    diagnostics = [message["diagnostic"] for message in messages if message["type"] == "diagnostic"]
    return sorted((diagnostic["summary"], diagnostic["address"]) for diagnostic in diagnostics)


def test_equal_arguments_are_validated_once_and_each_object_gets_the_warning(project, verbose_toy):
    project.configure(THINGS)

    found = diagnosed(project, ["doubtful", "plain", "doubtful", "plain", "other"], code=0)

    assert events(verbose_toy, "validate") == ["doubtful", "other", "plain"]
    assert found == [("That name is doubtful", f"toy_thing.item[{index}]") for index in (0, 2)]


def test_an_error_is_not_shared(project, verbose_toy):
    project.configure(THINGS)

    found = diagnosed(project, ["forbidden", "plain", "forbidden"], code=1)

    assert events(verbose_toy, "validate") == ["forbidden", "forbidden", "plain"]
    assert found == [("That name is forbidden", f"toy_thing.item[{index}]") for index in (0, 2)]


def test_each_configuration_of_a_provider_validates_for_itself(project, verbose_toy):
    project.configure("""
        variable "name" { default = "same" }
        provider "toy" { alias = "other" }
        resource "toy_thing" "one" { name = var.name }
        resource "toy_thing" "two" { name = var.name }
        resource "toy_thing" "elsewhere" {
          provider = toy.other
          name     = var.name
        }
    """)

    project.run("plan")

    assert events(verbose_toy, "validate") == ["same", "same"]


def test_calls_and_answers_larger_than_any_buffer_arrive_whole(project):
    text = "0123456789" * 50_000
    project.configure("""
        variable "text" {}
        resource "null_resource" "item" {
          count    = 3
          triggers = { text = "${count.index}${var.text}" }
        }
        output "digests" { value = [for it in null_resource.item : md5(it.triggers.text)] }
    """)

    project.apply(text=text)

    assert project.output("digests") == [md5(f"{index}{text}".encode()).hexdigest() for index in range(3)]
