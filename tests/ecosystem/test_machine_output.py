"""What programs read, compared with what tofu gives them."""

import json
from typing import Any

import pytest

from mocks.faults import first, limit_concurrency, refuse
from mocks.server import error
from support import tools
from support.configurations import COMMIT, VERSION_FILE, variable, variables

POLICY = """
package main

deny contains message if {
    some change in input.resource_changes
    "delete" in change.change.actions
    message := sprintf("%s goes, as %s", [change.address, change.action_reason])
}

deny contains message if {
    some resource in input.planned_values.root_module.resources
    resource.values.file_permission == "0777"
    message := sprintf("%s is open to all", [resource.address])
}

deny contains message if {
    some resource in input.configuration.root_module.resources
    resource.provisioners
    message := sprintf("%s has a provisioner", [resource.address])
}

warn contains message if {
    some drift in input.resource_drift
    message := sprintf("%s has drifted", [drift.address])
}
"""


def plans(project, *flags: str) -> list[Any]:
    documents = []
    for run in (project.tofu, project.run):
        run("plan", "-out=saved.plan", *flags)
        documents.append(run("show", "-json", "saved.plan").json)
    return documents


def comparable(plan: Any) -> Any:
    """Sorts what tofu gives in no fixed order, and drops a mark that it leaves off the nulls of a replacement."""
    for change in plan.get("resource_changes", []):
        change["change"].get("replace_paths", []).sort()
    plan.get("relevant_attributes", []).sort(key=lambda it: (it["resource"], it["attribute"]))
    for resource in plan["planned_values"]["root_module"].get("resources", []):
        resource["sensitive_values"].pop("sensitive_content", None)
    return {name: member for name, member in plan.items() if name not in ("timestamp", "terraform_version", "settle")}


def without_version(state: Any) -> Any:
    return state | {"terraform_version": None}


@pytest.mark.parametrize("flags", [["-var=stage=2"], ["-replace=local_file.replaced"]])
def test_a_plan_is_the_same_document(stack, flags):
    theirs, ours = (comparable(it | {"prior_state": without_version(it["prior_state"])}) for it in plans(stack, *flags))
    assert ours == theirs


def test_a_state_and_a_configuration_are_the_same_documents(stack):
    for command in (["show", "-json"], ["show", "-config", "-json"]):
        assert without_version(stack.run(*command).json) == without_version(stack.tofu(*command).json)


def test_conftest_gives_the_same_verdicts(stack):
    stack.write("policy/main.rego", POLICY)
    verdicts = []
    for plan in plans(stack, "-var=stage=2"):
        stack.write("plan.json", json.dumps(plan))
        conftest = stack.start("test", "--output=json", "plan.json", engine=tools.folder() / "bin" / "conftest")
        (result,) = stack.finish(conftest, code=1).json
        verdicts.append(sorted(it["msg"] for it in result["failures"] + result["warnings"]))
    assert verdicts[0] == verdicts[1]
    assert {"local_file.replaced is open to all", "local_file.drifting has drifted"} < set(verdicts[1])


def messages(result) -> list[Any]:
    return [json.loads(line) for line in result.stdout.splitlines()]


def facts(stream: list[Any], *kinds: str) -> list[str]:
    kept = ({name: part for name, part in it.items() if name[0] != "@"} for it in stream if it["type"] in kinds)
    return sorted(json.dumps(it, sort_keys=True) for it in kept)


def test_a_plan_streams_the_same_messages(stack):
    theirs, ours = (messages(run("plan", "-json", "-var=stage=2")) for run in (stack.tofu, stack.run))
    kinds = ("refresh_start", "resource_drift", "planned_change", "change_summary", "outputs")
    assert facts(ours, *kinds) == facts(theirs, *kinds)
    assert (ours[0]["type"], ours[0]["ui"]) == ("version", theirs[0]["ui"])


def test_an_apply_streams_the_same_steps_and_no_secret(stack):
    def steps(stream: list[Any]) -> list[tuple[str, str, str]]:
        hooks = (it for it in stream if it["type"].startswith(("apply_", "provision_")))
        return sorted((it["type"], it["hook"]["resource"]["addr"], it["hook"].get("action", "")) for it in hooks)

    stack.tofu("destroy", "-auto-approve")
    theirs = messages(stack.tofu("apply", "-auto-approve", "-json"))
    destroyed = messages(stack.run("destroy", "-auto-approve", "-json"))
    applied = stack.run("apply", "-auto-approve", "-json")
    ours = messages(applied)
    assert set(steps(ours)) == set(steps(theirs))
    assert facts(ours, "change_summary") == facts(theirs, "change_summary")
    assert ours[-1]["outcome"]["settled"] and destroyed[-1]["outcome"]["settled"]
    assert "hunter2" not in applied.output
    assert messages(stack.run("refresh", "-json"))[-1]["outputs"]["password"] == {"sensitive": True, "type": "string"}


def test_the_stream_tells_how_an_apply_converged(project, github):
    github.faults.append(refuse(error(429, "Too Many Requests"), first(1)))
    github.variables.lag = 2
    project.configure(variables(1))
    by_type = {it["type"]: it for it in messages(project.apply("-json"))}
    assert {"settle_retry", "settle_lookup", "settle_verify"} < by_type.keys()
    assert by_type["settle_adopted"]["hook"]["resource"]["addr"] == "github_actions_variable.setting[0]"
    assert by_type["settle_outcome"]["outcome"]["settled"]


def test_the_stream_tells_of_narrowing(project, github):
    github.faults.append(limit_concurrency(2, error(429, "Too Many Requests")))
    project.configure(variables(6))
    hooks = [it["hook"] for it in messages(project.apply("-json")) if it["type"] == "settle_narrowed"]
    assert hooks and all("github" in it["provider"] and it["limit"] >= 1 and it["reason"] for it in hooks)


def test_the_stream_tells_of_a_further_round(project, github):
    project.configure(VERSION_FILE + variable("commit", COMMIT))
    project.apply()
    stream = messages(project.apply("-json", release="2.0"))
    (further,) = (it["round"] for it in stream if it["type"] == "settle_round")
    assert (further["number"], further["approved"]) == (2, True)
    changes = [(it["resource"]["addr"], it["action"]) for it in further["changes"]]
    assert changes == [("github_actions_variable.commit", "update")]
    assert stream[-1]["outcome"]["settled"]


def test_a_destroy_plan_has_the_same_changes_and_drift(stack):
    theirs, ours = plans(stack, "-destroy")
    for member in ("resource_changes", "resource_drift", "output_changes", "planned_values"):
        assert ours.get(member) == theirs.get(member), member


@pytest.mark.parametrize(
    "command", [["init"], ["get"], ["refresh"], ["apply", "-auto-approve"], ["destroy", "-auto-approve"]]
)
def test_streams_have_the_same_types_when_there_is_nothing_to_do(project, command):
    project.write("main.tf", "locals {}")
    theirs, ours = ({it["type"] for it in messages(run(*command, "-json"))} for run in (project.tofu, project.run))
    assert {it for it in ours if not it.startswith("settle_")} == theirs


def test_errors_are_part_of_the_stream(project):
    project.write("main.tf", 'output "x" { value = var.missing }')
    assert "-auto-approve" in messages(project.run("apply", "-json", code=1))[-1]["diagnostic"]["detail"]
    last = messages(project.run("plan", "-json", code=1))[-1]
    assert (last["@level"], last["diagnostic"]["range"]["start"]["line"]) == ("error", 1)


def test_the_version_has_the_name_that_settle_was_called_by(stack):
    assert stack.run("version", "-json").json["provider_selections"] == {
        "registry.opentofu.org/hashicorp/local": "2.9.0"
    }
    for link, name in (("tofu", "OpenTofu"), ("terraform", "Terraform"), ("terraform.EXE", "Terraform")):
        (stack.folder / link).symlink_to(tools.settle())
        first, second, *_ = stack.finish(stack.start("-version", engine=stack.folder / link)).stdout.splitlines()
        assert first.startswith(f"{name} v1.") and "settle" in second
