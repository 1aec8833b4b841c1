"""A stack that is planned ahead of the changes of those before it, and again in its turn."""

import pytest

from backends.stores import ENCRYPTION
from support.configurations import variable
from support.stacks import output, relay, row, write_stack


def test_downstream_plan_has_known_outputs_and_leaves_unknown_ones_open(project):
    upstream = 'variable "name" {}\noutput "name" { value = var.name }\n' + relay("var.name")
    write_stack(project, "first", upstream)
    write_stack(project, "second", relay("{ name = local.first.name, made = local.first.value }"), reads=["first"])
    project.apply("-all", "-var=name=old")

    shown = project.plan("-all", "-var=name=new", code=2).stdout.partition("Stack second")[2]
    assert 'name = "old" -> "new"' in shown
    assert 'made = "old" -> (known after apply)' in shown


def test_stack_whose_input_turns_out_the_same_is_not_written(project, github):
    write_stack(project, "first", relay('"same"'))
    write_stack(project, "second", variable("copy", "local.first.value"), reads=["first"])
    project.run("init", "-all")
    project.apply("-all")
    write_stack(project, "first", relay('"same"', "triggers_replace = 1"))
    github.log.clear()

    assert row(project.apply("-all").stdout, "second") == "settled"
    assert not github.writes()


@pytest.fixture
def keyed(project):
    """The keys of `second` are not known until `first` is applied."""
    write_stack(project, "first", 'variable "keys" { type = list(string) }\n' + relay("var.keys"))
    write_stack(
        project, "second", 'resource "terraform_data" "each" { for_each = toset(local.first.value) }', ["first"]
    )
    assert project.apply("-all", '-var=keys=["a","b"]').is_settled
    return lambda: project.run("-chdir=second", "state", "list").stdout.count("terraform_data.each")


def test_person_is_asked_again_for_what_no_plan_showed(project, keyed):
    left = project.run("apply", "-all", '-var=keys=["a"]', answer="yes\nno\n", code=1)
    assert row(left.stdout, "second").startswith("not applied") and keyed() == 2
    assert left.errors.names('terraform_data.each["b"]')

    project.run("apply", "-all", '-var=keys=["b"]', answer="yes\nyes\n")
    assert keyed() == 1


def test_auto_approve_does_all_that_it_would_in_each_folder(project, keyed):
    assert project.apply("-all", '-var=keys=["c"]').is_settled
    assert keyed() == 1


def test_saved_plan_writes_nothing_that_it_did_not_show(project, keyed):
    project.run("plan", "-all", '-var=keys=["a","b","c"]', "-out=all.plan")

    assert project.run("apply", "all.plan", code=1).is_unsettled
    assert keyed() == 2


def test_saved_plan_keeps_what_it_has_read_and_misses_a_variable_before_any_write(project):
    write_stack(project, "first", relay("1"))
    reader = 'variable "token" { ephemeral = true }\ndata "local_file" "it" { filename = "read.txt" }\n'
    write_stack(project, "second", reader + relay("[local.first.value, data.local_file.it.content]"), ["first"])
    project.write("second/read.txt", "planned")
    project.run("init", "-all")
    project.run("plan", "-all", "-var=token=a", "-out=all.plan")
    project.write("second/read.txt", "later")

    assert project.run("apply", "all.plan", code=1).errors.names("token", "second")
    project.run("apply", "-var=token=b", "all.plan")
    assert output(project, "second") == [1, "planned"]


WRITES_FILE = """
    resource "terraform_data" "it" {
      input = "made"
      provisioner "local-exec" { command = "printf made > ../made.txt" }
    }
    output "value" { value = terraform_data.it.output }
"""


@pytest.mark.parametrize(
    "text",
    [
        'data "local_file" "it" { filename = "../made.txt" }\n' + relay("data.local_file.it.content"),
        'locals { text = file("../made.txt") }\n' + relay("local.text"),
        "import {\nto = terraform_data.it\nid = local.first.value\n}\n" + relay("local.first.value"),
        'provider "null" {\nalias = "by"\nfor_each = { made = 1 }\n}\n'
        'resource "null_resource" "it" { provider = null.by[local.first.value] }\n' + relay("local.first.value"),
    ],
    ids=["data source", "file", "import id", "provider key"],
)
def test_what_needs_the_stack_before_it_is_left_for_its_turn(project, text):
    write_stack(project, "first", WRITES_FILE)
    write_stack(project, "second", text, ["first"])
    project.run("init", "-all")

    assert project.apply("-all").is_settled
    assert output(project, "second") == "made"


def test_protected_object_fails_the_plan_only_if_it_is_known_to_be_replaced(project):
    upstream = 'variable "n" {}\nvariable "name" {}\noutput "name" { value = var.name }\n'
    write_stack(project, "first", upstream + relay('"same"', "triggers_replace = var.n"))
    protected = "triggers_replace = local.first.value\nlifecycle { prevent_destroy = true }"
    write_stack(project, "second", relay("1", protected), ["first"])
    project.apply("-all", "-var=n=1", "-var=name=same")

    assert row(project.apply("-all", "-var=n=2", "-var=name=same").stdout, "second") == "settled"
    write_stack(project, "second", relay("1", protected.replace(".value", ".name")), ["first"])
    assert project.plan("-all", "-var=n=2", "-var=name=other", code=1).errors.names("prevent_destroy", "second")


def test_output_that_is_about_to_go_fails_its_reader_in_the_plan(project):
    write_stack(project, "first", relay("1"))
    write_stack(project, "second", relay("local.first.value"), ["first"])
    project.apply("-all")
    write_stack(project, "first", relay("1").replace('output "value"', 'output "renamed"'))

    assert project.plan("-all", code=1).errors.blames("second/main.tf", 2)


def test_reader_of_a_stack_that_writes_nothing_finds_its_state(project):
    write_stack(project, "first", 'resource "terraform_data" "none" { count = 0 }')
    write_stack(project, "second", relay('try(local.first.value, "none")'), ["first"])

    assert project.apply("-all").is_settled


def test_state_whose_address_is_not_known_yet_is_waited_for_and_destroyed_last(project):
    logged = 'provisioner "local-exec" {\nwhen = destroy\ncommand = "basename $PWD >> ../destroyed"\n}'
    hidden = """
        data "terraform_remote_state" "next" {
          backend = "local"
          config  = { path = "../${local.index.value}/terraform.tfstate" }
        }
    """
    write_stack(project, "index", relay('"net"'))
    write_stack(project, "app", hidden + relay("data.terraform_remote_state.next.outputs.value", logged), ["index"])
    write_stack(project, "mid", relay("local.index.value"), ["index"])
    write_stack(project, "net", relay('"via ${local.mid.value}"', logged), ["mid"])

    assert project.apply("-all").is_settled
    assert output(project, "app") == "via net"
    assert "app" in row(project.plan("-all", "-destroy", code=2).stdout, "net")
    project.run("destroy", "-all", "-auto-approve")
    assert (project.folder / "destroyed").read_text().split() == ["app", "net"]


def test_encrypted_state_is_read_only_with_its_key(project):
    write_stack(project, "first", ENCRYPTION + relay('"hunter2"'))
    write_stack(project, "second", relay("length(local.first.value)"), ["first"])

    assert project.apply("-all", code=1).errors.names("second", "encrypted")
    assert not [file for file in project.folder.rglob("*.tfstate*") if "hunter2" in file.read_text()]
    remote = "remote_state_data_sources {\ndefault { method = method.aes_gcm.main }\n}\nstate {"
    project.write("second/encryption.tf", ENCRYPTION.replace("state {", remote))
    assert project.apply("-all").is_settled
