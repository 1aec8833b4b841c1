"""The same object under a new key."""

import time

import pytest

from support.configurations import deploy_key
from support.project import actions

FLAG = "github_actions_variable.flag"
BY_COUNT, BY_KEY = ("count = length(var.names)", "var.names[count.index]"), ("for_each = var.names", "each.value")


def flags(repetition, name, extra=""):
    return f"""
        variable "names" {{}}
        variable "value" {{ default = "on" }}

        resource "github_actions_variable" "flag" {{
          {repetition}
          repository    = "app"
          variable_name = {name}
          value         = var.value
          {extra}
        }}
    """


def moves(plan):
    return {it["previous_address"]: it["address"] for it in plan["resource_changes"] if "previous_address" in it}


def test_objects_follow_their_ids_through_any_edit_of_a_list(project, github):
    project.configure(flags(*BY_COUNT))
    project.apply(names=list("ABCD"))

    for names in ("BCD", "XBCD", "DCBX", "CBXY", "YZ", "Z"):
        before, writes = github.variables.values(field="id"), len(github.writes())
        assert project.apply(names=list(names)).is_settled
        after = github.variables.values(field="id")
        assert sorted(after) == sorted(names)
        assert all(after[name] == before[name] for name in after.keys() & before.keys())
        assert len(github.writes()) - writes == len(after.keys() ^ before.keys())
    project.assert_at_rest()


def test_saved_plan_shows_the_moves_and_tofu_takes_the_state(project, github):
    project.configure(flags(*BY_COUNT))
    project.apply(names=list("ABC"))

    plan = project.save_plan(names=list("BC"), value="off")
    assert moves(plan) == {f"{FLAG}[1]": f"{FLAG}[0]", f"{FLAG}[2]": f"{FLAG}[1]", f"{FLAG}[0]": f"{FLAG}[2]"}
    assert actions(plan) == {f"{FLAG}[0]": "update", f"{FLAG}[1]": "update", f"{FLAG}[2]": "delete"}
    assert project.run("show", "-summary", "saved.plan").stdout.names(f"- {FLAG}[0] #", f"{FLAG}[1] -> {FLAG}[0]")
    assert project.run("apply", "saved.plan").is_settled
    assert github.variables.values() == {"B": "off", "C": "off"}
    project.tofu("init")
    project.tofu("plan", "-detailed-exitcode")


def test_move_destroys_nothing_that_is_protected(project, github):
    project.configure(flags(*BY_KEY, "lifecycle { prevent_destroy = true }"))
    project.apply(names={"a": "A", "b": "B"})

    assert project.apply(f"-target={FLAG}", names={"first": "A", "a": "B"}).stdout.names("0 to add", "0 to destroy")
    assert project.plan(code=1, names={"a": "A"}).errors.names("prevent_destroy")
    assert not github.writes("DELETE")


def test_keys_of_a_module_change(project, github):
    project.write_module("flags", flags(*BY_COUNT))
    project.configure("""
        variable "teams" {}

        module "team" {
          source   = "./flags"
          for_each = var.teams
          names    = each.value
        }
    """)
    project.apply(teams={"red": ["A", "B"]})

    assert project.apply(teams={"blue": ["B"], "green": ["A"]}).is_settled
    assert len(github.writes()) == 2


@pytest.mark.parametrize(
    ("extra", "flag"),
    [
        ("", "-converge=false"),
        ("", f'-replace={FLAG}["a"]'),
        ('provisioner "local-exec" { command = "true" }', "-refresh=true"),
    ],
    ids=["as tofu", "replacement asked for", "provisioner"],
)
def test_no_move_where_a_new_object_may_be_the_point(project, github, extra, flag):
    project.configure(flags(*BY_KEY, extra))
    project.apply(names={"a": "A"})

    assert moves(project.save_plan(flag, names={"b": "A"})) == {}


@pytest.mark.parametrize(
    ("extra", "other"),
    [
        ("depends_on = [github_repository_deploy_key.parent]", deploy_key("parent", "each.value", BY_KEY[0])),
        ("", f'resource "terraform_data" "setup" {{\nlifecycle {{ replace_triggered_by = [{FLAG}] }}\n}}'),
    ],
    ids=["its parent is created again", "a trigger names it"],
)
def test_no_move_that_another_block_would_miss(project, github, extra, other):
    project.configure(flags(*BY_KEY, extra) + other)
    project.apply(names={"a": "A"})

    assert moves(project.save_plan(names={"b": "A"})) == {}


def test_object_that_is_pushed_into_another_module_instance_keeps_its_order_and_its_protection(project, github):
    def slow_child(request, proceed):
        time.sleep(0.3 if request.method == "DELETE" and request.path.endswith(f"/{child_of_a}") else 0)
        deleted.extend([request.path.rpartition("/")[2]] if request.method == "DELETE" else [])
        return proceed(request)

    parent = flags("", "var.names", "lifecycle { prevent_destroy = var.protect }")
    project.write_module("pair", 'variable "protect" {}' + parent + deploy_key("child", f"{FLAG}.variable_name"))
    project.configure("""
        variable "names" {}
        variable "protected" {
          type    = number
          default = -1
        }

        module "pair" {
          source  = "./pair"
          count   = length(var.names)
          names   = var.names[count.index]
          protect = count.index == var.protected
        }
    """)
    project.apply(names=list("AB"))
    assert project.plan("-var=protected=0", code=1, names=list("BC")).errors.names("prevent_destroy")

    child_of_a, deleted = str(github.keys.values("title", "id")["A"]), []
    github.faults.append(slow_child)
    assert project.apply().is_settled
    assert deleted.index(child_of_a) < deleted.index("A")
    assert "B" not in deleted


def test_count_of_objects_that_are_renamed_in_place_deletes_the_removed_one(project, github):
    project.configure("""
        variable "names" {}

        resource "github_issue_label" "team" {
          count      = length(var.names)
          repository = "app"
          name       = var.names[count.index]
          color      = "00ff00"
        }
    """)
    project.apply(names=list("abc"))
    before = github.labels.values(field="id")

    assert project.apply(names=list("bc")).is_settled
    assert github.labels.values(field="id") == {name: before[name] for name in "bc"}


def test_without_a_sure_id_a_move_is_only_suggested(project, github):
    project.configure("""
        variable "key" {}
        variable "titles" {}

        resource "random_password" "secret" {
          for_each = toset([var.key])
          length   = 16
        }

        resource "github_repository_deploy_key" "ci" {
          count      = length(var.titles)
          repository = "app"
          title      = var.titles[count.index]
          key        = "ssh-ed25519 AAAA"
        }
    """)
    project.apply(key="june", titles=["a", "b"])

    result = project.plan(code=2, key="july", titles=["b"])
    assert result.stdout.names("2 to add", "3 to destroy")
    assert result.warnings.names("moved", 'random_password.secret["june"]', 'random_password.secret["july"]')
    assert result.warnings.names("github_repository_deploy_key.ci[1]", "github_repository_deploy_key.ci[0]", "for_each")
