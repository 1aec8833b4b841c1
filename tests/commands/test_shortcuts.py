"""Caches and calls that are left out: each saves work, and none changes a result."""

import json
import shutil

import pytest

from support.project import actions

CONFIGURATION = """
variable "size" { default = 2 }
resource "random_pet" "name" { length = var.size }
resource "null_resource" "user" { triggers = { name = random_pet.name.id } }
"""


@pytest.fixture(autouse=True)
def configured(project):
    project.environment["XDG_CACHE_HOME"] = str(project.folder / "cache")
    project.configure(CONFIGURATION)


def calls(project, *arguments, code=0):
    """Runs a command, and returns the provider calls for resources, as `METHOD TYPE`."""
    log = project.folder / "provider.log"
    log.write_text("")
    project.environment |= {"TF_LOG_PROVIDER": "trace", "TF_LOG_PATH": str(log)}
    project.run(*arguments, code=code)
    requests = [line.split() for line in log.read_text().splitlines() if "Received request" in line]
    fields = [dict(word.replace('"', "").partition("=")[::2] for word in request) for request in requests]
    return sorted(f"{it['tf_rpc']} {it['tf_resource_type']}" for it in fields if "tf_resource_type" in it)


def upgraded(project):
    made = calls(project, "plan", "-detailed-exitcode")
    assert {"ReadResource null_resource", "ReadResource random_pet"} <= set(made)
    return [call.split()[1] for call in made if call.startswith("UpgradeResourceState")]


def test_only_what_another_release_or_engine_wrote_is_upgraded(project):
    project.apply()
    assert upgraded(project) == []

    state = json.loads(project.state_file.read_text())
    source = next(source for source in state["settle"]["writers"] if source.endswith("/random"))
    state["settle"]["writers"][source] = "hashicorp/random 1.0.0"
    project.state_file.write_text(json.dumps(state))
    assert upgraded(project) == ["random_pet"]

    project.set(size=3)
    project.tofu("apply", "-auto-approve")
    assert upgraded(project) == ["null_resource", "random_pet"]


def test_a_targeted_apply_does_not_vouch_for_the_other_objects(project):
    project.write("other.tf", 'resource "random_pet" "other" {}')
    project.tofu("apply", "-auto-approve")
    project.apply("-target=random_pet.name", size=3)

    made = calls(project, "plan", "-detailed-exitcode", code=2)
    assert made.count("UpgradeResourceState random_pet") == 2


def test_a_create_is_planned_again_only_if_its_arguments_were_not_known(project):
    made = calls(project, "apply", "-auto-approve")

    # One plan of each is that of the verification.
    assert made.count("PlanResourceChange random_pet") == 2
    assert made.count("PlanResourceChange null_resource") == 3


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[: len(data) // 2], bytes.swapcase])
def test_a_damaged_cache_changes_no_plan(project, damage):
    project.apply()
    expected = project.save_plan(size=3)["resource_changes"]
    files = [path for path in (project.folder / "cache").rglob("*") if path.is_file()]
    assert {path.parent.name for path in files} == {"checksums", "schemas"}

    for path in files:
        path.write_bytes(damage(path.read_bytes()))

    assert project.save_plan()["resource_changes"] == expected


def test_runs_at_one_time_fill_one_cache(project):
    project.environment["XDG_CACHE_HOME"] = str(project.folder / "empty")
    runs = [project.start("plan", "-lock=false", f"-out={number}.plan") for number in range(6)]

    for number, running in enumerate(runs):
        project.finish(running)
        planned = actions(project.run("show", "-json", f"{number}.plan").json)
        assert planned == {"random_pet.name": "create", "null_resource.user": "create"}
    assert len(list((project.folder / "empty/settle/schemas").iterdir())) == 2


def test_what_init_has_hashed_is_not_hashed_again_for_an_empty_cache(project):
    cache = project.folder / "empty"
    project.environment["XDG_CACHE_HOME"] = str(cache)

    project.run("validate")
    assert {path.name for path in cache.glob("settle/*")} == {"schemas"}

    shutil.rmtree(project.folder / ".terraform/checksums")
    project.run("validate")
    assert {path.name for path in cache.glob("settle/*")} == {"checksums", "schemas"}
