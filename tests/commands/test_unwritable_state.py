"""What has come back from a provider is kept somewhere, even if the state cannot be written."""

import json
import resource
import subprocess

import pytest

from backends.stores import ENCRYPTION
from mocks.faults import Stall, first
from support import tools

ITEM = """
    resource "restapi_object" "item" {
      path = "/objects"
      data = jsonencode({ id = "one", text = "a-secret", padding = format("%9000d", 0) })
    }
"""


def apply_with(project, rest, mishap):
    """Returns what the apply prints. That goes to a pipe, which no limit on files concerns."""
    rest.faults.append(stall := Stall(first(1)))
    command = [tools.settle(), "apply", "-auto-approve"]
    with subprocess.Popen(
        command, cwd=project.folder, env=project.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            stall.wait_until_reached()
            mishap(process.pid)
        finally:
            stall.release()
        output = process.communicate()[0].decode()
    assert process.returncode == 1, output
    return output


def fill_the_disk(pid):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, 4096))


def test_results_go_to_errored_tfstate(project, rest):
    project.configure(ITEM)

    def put_a_folder_in_its_place(_):
        project.state_file.unlink()
        project.state_file.mkdir()

    output = apply_with(project, rest, put_a_folder_in_its_place)
    assert "state push errored.tfstate" in output
    assert "a-secret" not in output.partition("Error")[2]
    assert project.tofu("state", "list", "-state=errored.tfstate").stdout == "restapi_object.item\n"


@pytest.mark.parametrize("plans_first", [False, True])
def test_failing_that_they_go_to_the_output(project, rest, plans_first):
    project.configure(ITEM)
    output = apply_with(project, rest, fill_the_disk)
    assert json.loads(project.state_file.read_bytes())["resources"] == []
    assert not (project.folder / "errored.tfstate").exists()

    project.write("errored.tfstate", next(line for line in output.splitlines() if '"lineage"' in line))
    if plans_first:
        assert project.plan(code=2).warnings.names("in doubt")
    project.run("state", "push", "errored.tfstate")
    project.assert_at_rest()
    assert len(rest.objects) == 1


def test_an_encrypted_state_stays_so_in_the_output(project, rest):
    project.configure(ITEM + ENCRYPTION)
    failure = apply_with(project, rest, fill_the_disk).partition("Error")[2]
    assert "encrypted_data" in failure
    assert "a-secret" not in failure
