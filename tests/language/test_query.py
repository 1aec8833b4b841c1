"""`settle query`. The table, the JSON and the generated names are those of Terraform 1.15.5, unless a test says not."""

import json

import pytest

from mocks.toy.cloud import Cloud
from support.project import Project, actions

QUERY = "main.tfquery.hcl"
TRUST = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}


def add(cloud: Cloud, key: str, name: str) -> None:
    cloud.write(key, {"id": key, "name": name, "nickname": None, "fault": None})


@pytest.fixture
def things(project, toy):
    for key, name in (("1", "ant"), ("22", "ape"), ("3", "bee")):
        add(toy, key, name)
    project.configure("")
    return toy


def block(name: str = "all", arguments: str = "", config: str | None = None) -> str:
    inner = "" if config is None else f"config {{\n{config}\n}}\n"
    return f'list "toy_thing" "{name}" {{\nprovider = toy\n{arguments}\n{inner}}}\n'


def stream(project: Project, kind: str, *flags: str) -> list[dict[str, object]]:
    messages = map(json.loads, project.run("query", "-json", *flags).stdout.splitlines())
    return [message[kind] for message in messages if message["type"] == kind]


def found(project: Project, *flags: str) -> list[str]:
    hits = stream(project, "list_resource_found", *flags)
    return [f"{str(hit['address']).removeprefix('list.toy_thing.')} {hit['display_name']}" for hit in hits]


def generate(project: Project) -> dict[str, object]:
    """Returns the identity that each generated address imports, in a plan that does nothing else."""
    project.run("query", "-generate-config-out=found.tf")
    project.run("fmt", "-check", "found.tf")
    plan = project.save_plan()
    assert actions(plan) == {}
    imports = (it for it in plan["resource_changes"] if "importing" in it["change"])
    return {it["address"]: it["change"]["after"]["id"] for it in imports}


def test_a_query_prints_a_table_and_changes_nothing(project, things):
    project.write("main.tf", 'resource "toy_thing" "unmade" {}')
    project.write(QUERY, block(config='prefix = "a"') + block("none", config='prefix = "z"'))

    result = project.run("query")
    assert result.stdout.startswith("list.toy_thing.all   id=1    ant\nlist.toy_thing.all   id=22   ape\n\n")
    assert result.warnings.names("list.toy_thing.none")
    assert things.events() == ["list", "list"]
    assert not list(project.folder.glob("*tfstate*"))


def test_the_json_is_that_of_terraform(project, things):
    project.write(QUERY, block(arguments="include_resource = true", config='prefix = "b"'))
    where = {"address": "list.toy_thing.all", "resource_type": "toy_thing"}

    assert stream(project, "list_start") == [where | {"input_config": {"fail": None, "prefix": "b"}}]
    assert stream(project, "list_complete") == [where | {"total": 1}]
    hit = {"display_name": "bee", "identity": {"id": "3"}, "identity_version": 0, "resource_object": things.read("3")}
    assert stream(project, "list_resource_found") == [where | hit]

    assert project.run("query", "-json-into=found.json").stdout.names("id=3")
    assert '"list_resource_found"' in (project.folder / "found.json").read_text()

    [generated] = stream(project, "list_resource_found", "-generate-config-out=found.tf")
    assert generated["config"] == 'resource "toy_thing" "all_0" {\n  name = "bee"\n}'
    assert f"{generated['config']}\n\n{generated['import_config']}\n" in (project.folder / "found.tf").read_text()


def test_lists_repeat_and_refer_to_variables_locals_and_each_other(project, things):
    project.write("main.tf", 'locals { last = "b" }')
    project.write("more.tfvars", 'prefix = "a"')
    declarations = 'variable "prefix" {}\nvariable "most" { type = number }\n'
    names = "locals { names = toset([for it in list.toy_thing.a.data : it.state.name]) }\n"
    project.write(
        QUERY,
        declarations
        + names
        + block("a", "include_resource = true\nlimit = var.most", "prefix = var.prefix")
        + block("b", "for_each = local.names", "prefix = each.key")
        + block("c", "count = 2\ndepends_on = [list.toy_thing.b]", "prefix = local.last"),
    )

    flags = ("-var-file=more.tfvars", "-var", "most=1")
    assert found(project, *flags) == ["a ant", 'b["ant"] ant', "c[0] bee", "c[1] bee"]


def test_a_query_file_may_be_json(project, things):
    listed = {"provider": "toy.other", "limit": "${local.most}", "config": {"prefix": "a"}}
    blocks = {"provider": {"toy": {"alias": "other"}}, "locals": {"most": 1}, "list": {"toy_thing": {"all": listed}}}
    project.write("main.tfquery.json", json.dumps(blocks))

    assert found(project) == ["all ant"]


def test_a_list_sees_what_a_plan_would_know(project, things):
    project.write("main.tf", 'resource "toy_thing" "made" { name = "bee" }')
    project.write(QUERY, block(config='prefix = toy_thing.made.id == "" ? "" : toy_thing.made.name'))
    assert project.run("query", code=1).errors.names("list.toy_thing.all", "not known")

    project.apply()
    state = project.state_file.read_bytes()
    assert found(project) == ["all bee", "all bee"]
    assert project.state_file.read_bytes() == state


def test_the_default_limit_is_not_reached_in_silence(project, things):
    for number in range(100):
        add(things, f"n{number}", "many")
    project.write(QUERY, block())

    result = project.run("query")
    assert result.stdout.count("   id=") == 100
    assert result.warnings.names("limit")


@pytest.mark.parametrize("fault", ["throttle", "crash"])
def test_a_list_that_breaks_off_starts_over_without_repeats(project, things, fault):
    project.write(QUERY, block(config=f'fail = "{fault}"'))

    assert found(project) == ["all ant", "all ape", "all bee"]
    assert things.events() == ["list", "list"]


def test_a_failed_list_leaves_the_others_shown_and_no_file(project, things):
    project.write(QUERY, block("bad", config='fail = "error"') + block("good", "limit = 1"))

    result = project.run("query", "-generate-config-out=found.tf", code=1)
    assert result.stdout.endswith("list.toy_thing.good   id=1   ant\n\n")
    assert result.errors.names("list.toy_thing.bad", "the list was lost")
    assert not (project.folder / "found.tf").exists()


def test_secrets_stay_out_of_the_json(project, things):
    """Terraform names the paths, and prints the values too."""
    project.write(QUERY, 'variable "p" {\nsensitive = true\ndefault = "an"\n}\n' + block(config="prefix = var.p"))

    [start] = stream(project, "list_start")
    assert (start["input_config"], start["sensitive_attribute_paths"]) == ({"fail": None, "prefix": None}, [".prefix"])
    assert stream(project, "list_start", "-show-sensitive")[0]["input_config"] == {"fail": None, "prefix": "an"}


MISTAKES = {
    "no provider": ('list "toy_thing" "a" {}', 1, "provider"),
    "unknown alias": ('list "toy_thing" "a" {\nprovider = toy.absent\n}', 2, "toy.absent"),
    "unknown type": ('list "toy_lease" "a" { provider = toy }', 1, "toy_lease"),
    "provider that init cannot see": ('list "time_static" "a" { provider = time }', 1, "required_providers"),
    "other block": ('output "a" { value = 1 }', 1, "output"),
    "twice": (block() + block(), 5, "twice"),
    "argument outside config": (block(arguments='prefix = "a"'), 3, "prefix"),
    "unknown argument": (block(config='prefx = "a"'), 5, "prefix"),
    "refused by the provider": (block(config='fail = "softly"'), 4, "softly"),
    "negative limit": (block(arguments="limit = -1"), 3, "limit"),
    "fractional limit": (block(arguments="limit = 1.5"), 3, "limit"),
    "misspelt data": (block() + block("b", "count = length(list.toy_thing.all.dta)"), 7, "data"),
}


def test_mistakes_are_found_only_by_the_commands_that_read_query_files(project, things):
    for name, (text, line, word) in MISTAKES.items():
        project.write(QUERY, text)
        errors = project.run("validate", "-query", code=1).errors
        assert errors.blames(QUERY, line) and errors.names(word), name

    project.write(QUERY, "broken {")
    assert project.run("query", code=1).errors.blames(QUERY, 1)
    for command in ("init", "validate", "plan"):
        project.run(command)
    project.write(QUERY, "")
    assert project.run("query", code=1).errors.names("list")
    project.write(QUERY, 'list "toy_thing" "a" {provider=toy}')
    project.run("validate", "-query")
    assert project.run("fmt").stdout.names(QUERY)
    assert things.events() == []


def test_generated_blocks_import_and_change_nothing(project, things):
    text = '${file("x")} %{ if true } "\\\n\x1b[0m'
    add(things, "${4}", text)
    project.write(QUERY, block("each", 'for_each = toset(["a", "b"])', "prefix = each.key") + block("odd", "limit = 1"))

    assert "\\u001b" in project.run("query").stdout
    names = {"each_0_0": "1", "each_0_1": "22", "each_1_0": "3", "odd_0": "${4}"}
    assert generate(project) == {f"toy_thing.{name}": key for name, key in names.items()}

    before = (project.folder / "found.tf").read_text()
    assert project.run("query", "-generate-config-out=found.tf", code=1).errors.names("found.tf", "exists")
    assert (project.folder / "found.tf").read_text() == before


def test_no_name_and_no_object_is_generated_twice(project, things):
    """Terraform would write two blocks of one name, and import an object to several addresses."""
    project.write(QUERY, block(config='prefix = "ape"'))
    generate(project)
    project.apply()
    (project.folder / "found.tf").rename(project.folder / "main.tf")
    add(things, "4", "cow")
    project.write(QUERY, block() + block("zoo"))

    assert generate(project) == {"toy_thing.all_0_2": "1", "toy_thing.all_2": "3", "toy_thing.all_3": "4"}


def test_an_object_that_cannot_be_read_costs_no_blocks(project, things):
    things.write("4", {"id": "4", "name": "cow", "nickname": None, "fault": "unreadable"})
    project.write(QUERY, block())

    result = project.run("query", "-generate-config-out=found.tf")
    assert result.warnings.names("toy_thing.all_3", "reading is not allowed")
    assert (project.folder / "found.tf").read_text().count("import {") == 4


def test_generated_blocks_name_their_provider(project, things):
    other = 'provider "toy" {\nalias = "other"\nfor_each = toset(["x"])\n}\n'
    listed = block(arguments="limit = 1").replace("= toy", '= toy.other["x"]')
    project.write(QUERY, other + listed)
    assert project.run("query", "-generate-config-out=draft.txt").warnings.blames(QUERY, 1)

    project.write("main.tf", other)
    project.write(QUERY, listed)
    assert generate(project) == {"toy_thing.all_0": "1"}
    assert 'provider = toy.other["x"]' in (project.folder / "found.tf").read_text()


def test_real_objects_become_valid_blocks_with_all_their_tags(project, aws):
    """Terraform's blocks lack the role's tags, and the provider refuses its network and its subnet."""
    document = json.dumps({"Version": "2012-10-17", "Statement": [TRUST]})
    tag = {"Tags.member.1.Key": "team", "Tags.member.1.Value": "red"}
    aws.call("iam", Action="CreateRole", Version="2010-05-08", RoleName="old", AssumeRolePolicyDocument=document, **tag)
    created = aws.call("ec2", Action="CreateVpc", Version="2016-11-15", CidrBlock="10.9.0.0/16")
    network = created.partition("<vpcId>")[2].partition("<")[0]
    aws.call("ec2", Action="CreateSubnet", Version="2016-11-15", VpcId=network, CidrBlock="10.9.1.0/24")
    # The provider lists only the networks that its own account owns.
    settings = (project.folder / "aws.tf").read_text()
    project.write("aws.tf", settings.replace("skip_requesting_account_id  = true", ""))
    project.configure("")
    project.write(
        QUERY,
        """
        list "aws_iam_role" "roles" { provider = aws }
        list "aws_vpc" "networks" { provider = aws }

        list "aws_subnet" "subnets" {
          provider = aws
          for_each = toset(list.aws_vpc.networks.data[*].identity.id)

          config {
            filter {
              name   = "vpc-id"
              values = [each.key]
            }
          }
        }
        """,
    )

    assert sorted(generate(project)) == ["aws_iam_role.roles_0", "aws_subnet.subnets_0_0", "aws_vpc.networks_0"]
    assert 'team = "red"' in (project.folder / "found.tf").read_text()
    assert aws.changes() == []
