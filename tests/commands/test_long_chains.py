"""Long lists of dependencies are held and ordered in parts. They must mean what short ones do."""

import json

import pytest

# More than one part's worth, and in an order that is not that of the names.
LENGTH = 80
LINKS = list(range(LENGTH))


def chain(lifecycle=""):
    blocks = ['variable "release" { default = 1 }']
    for link in LINKS:
        waits = f"depends_on = [terraform_data.link{link - 1}]" if link else ""
        blocks.append(
            f'resource "terraform_data" "link{link}" {{\ntriggers_replace = var.release\n{waits}\n{lifecycle}\n}}'
        )
    return "\n".join(blocks)


def steps(result, module=""):
    """What was begun and finished, in order."""
    events = [json.loads(line) for line in result.stdout.splitlines()]
    hooks = [(event["type"], event["hook"]) for event in events if event["type"] in ("apply_start", "apply_complete")]
    return [
        (kind, hook["action"], int(hook["resource"]["resource_name"].removeprefix("link")))
        for kind, hook in hooks
        if hook["resource"]["module"] == module
    ]


def one_by_one(action, links):
    return [(kind, action, link) for link in links for kind in ("apply_start", "apply_complete")]


def stored_dependencies(project):
    resources = json.loads(project.state_file.read_text())["resources"]
    return {resource["name"]: resource["instances"][0].get("dependencies") for resource in resources}


def test_dependencies_are_stored_as_tofu_stores_them(project):
    project.configure(chain())
    project.tofu("apply", "-auto-approve")
    expected = stored_dependencies(project)
    project.assert_at_rest()
    project.state_file.unlink()

    project.run("plan", "-out=saved.plan")
    project.run("apply", "saved.plan")

    assert stored_dependencies(project) == expected
    assert len(expected[f"link{LENGTH - 1}"]) == LENGTH - 1


@pytest.mark.parametrize("creates_first", [False, True])
def test_replacements_keep_their_order(project, creates_first):
    project.configure(chain(lifecycle=f"lifecycle {{ create_before_destroy = {json.dumps(creates_first)} }}"))
    project.apply()
    creates, deletes = one_by_one("create", LINKS), one_by_one("delete", reversed(LINKS))

    assert steps(project.apply("-json", release=2)) == (creates + deletes if creates_first else deletes + creates)


def test_each_module_instance_is_deleted_in_order_once_its_blocks_are_gone(project):
    project.write("chain/main.tf", chain())
    project.configure('module "chain" {\nsource = "./chain"\ncount = 2\n}')
    project.apply()
    project.write("main.tf", "")

    result = project.apply("-json")

    for module in ["module.chain[0]", "module.chain[1]"]:
        assert steps(result, module) == one_by_one("delete", reversed(LINKS))


def test_a_dependency_counts_where_the_links_between_are_gone(project):
    project.configure(chain())
    project.apply()
    ends = [LINKS[0], LINKS[-1]]
    project.run("state", "rm", *(f"terraform_data.link{link}" for link in LINKS[1:-1]))
    project.write("main.tf", "")

    assert steps(project.apply("-json")) == one_by_one("delete", reversed(ends))
