"""The generated workloads, the commands that run on them, and what makes the benchmark refuse a plan's figure."""

import json
import re
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

from benchmarks.speed import chain, stacks, vpc
from benchmarks.speed.__main__ import engines_for
from benchmarks.speed.method import costs
from benchmarks.speed.results import BenchmarkError, Cost, Work
from benchmarks.speed.tools import Engine, Tools
from benchmarks.speed.trial import Cache, Trial


def trial(folder, script="", engine="settle", work="aws:4", **fields):
    program = folder / engine
    program.write_text(f"#!/bin/sh\n{script}\necho 'No changes.'\n")
    program.chmod(0o755)
    environment = {"XDG_CACHE_HOME": str(folder / "cache")}
    return Trial(Engine(engine, program, "1.0"), Work.parse(work), folder, environment, **fields)


def test_each_link_refers_to_the_one_before():
    assert re.findall(r"link_(\d+)", chain.source(3)) == ["0", "1", "0", "2", "1"]


def test_terragrunt_is_told_the_order_that_the_remote_states_give(tmp_path):
    stacks.write(tmp_path, 13)

    def found(pattern, file_name):
        return {file.parent.name: re.findall(pattern, file.read_text()) for file in tmp_path.glob(f"*/{file_name}")}

    reads = found(r"config .*/([\w-]+)\.tfstate", "stack.tf")
    assert reads == found(r'"\.\./([\w-]+)', "terragrunt.hcl")
    assert len(reads) == 13
    assert sorted(name for name in reads if not reads[name]) == ["network-000", "network-010"]
    assert reads["service-012"] == ["network-010", "data-011"]


def test_stacks_are_planned_with_one_command(tmp_path):
    ours = trial(tmp_path, work="stacks:2")
    theirs = trial(tmp_path, engine="tofu", work="stacks:2", terragrunt=Path("terragrunt"))

    assert ours.command("plan", "-detailed-exitcode")[1:] == ["plan", "-all", "-detailed-exitcode"]
    assert " ".join(theirs.command("plan", "-detailed-exitcode")) == "terragrunt run --all -- plan -detailed-exitcode"


@pytest.mark.parametrize(
    ("type_name", "attributes", "read"),
    [
        ("aws_ssm_parameter", {"id": "/app/level"}, "Name=%2Fapp%2Flevel"),
        # Each of these is also named by the read of another object.
        ("aws_route", {"id": "r-1", "route_table_id": "rtb-1"}, "Action=DescribeRouteTables&RouteTableId.1=rtb-1"),
        ("aws_iam_role", {"id": "task"}, "Action=GetRole&RoleName=task"),
        ("aws_iam_role_policy", {"id": "task:logs", "name": "logs"}, "Action=GetRolePolicy&PolicyName=logs"),
    ],
)
def test_plan_that_skips_an_object_is_refused(tmp_path, type_name, attributes, read):
    resources = [
        {"mode": "managed", "type": name, "instances": [{"attributes": values}]}
        for name, values in (("aws_route_table", {"id": "rtb-1"}), (type_name, attributes))
    ]
    (tmp_path / "terraform.tfstate").write_text(json.dumps({"resources": resources}))
    others = ["Action=DescribeRouteTables&RouteTableId.1=rtb-1", "Action=GetRolePolicy&PolicyName=logs&RoleName=task"]

    def plan(*bodies):
        requests = [{"url": "/", "body": b64encode(body.encode()).decode(), "body_encoded": True} for body in bodies]
        lines = "\n".join(map(json.dumps, requests))
        trial(tmp_path, f"echo '{lines}' >> record", record=tmp_path / "record").plan_once()

    plan(*others, read)
    with pytest.raises(BenchmarkError, match=f"did not refresh the {type_name} `{attributes['id']}`"):
        plan(*others)


@pytest.mark.parametrize(("cache", "found"), [(Cache.WARM, "old"), (Cache.AFTER_INIT, "init"), (Cache.COLD, "*")])
def test_what_a_plan_finds_in_the_cache(tmp_path, cache, found):
    (tmp_path / "cache" / "old").mkdir(parents=True)
    script = '[ "$1" = init ] && /bin/mkdir -p cache/init; echo cache/* > found'

    trial(tmp_path, script, cache=cache).plan_once()

    assert (tmp_path / "found").read_text() == f"cache/{found}\n"


def test_chain_is_applied_by_settle_and_planned_by_all_from_its_state(tmp_path):
    link = {"mode": "managed", "type": "null_resource", "provider": "registry.opentofu.org/hashicorp/null"}
    state = json.dumps({"resources": [link | {"instances": [{"attributes": {}}]}]})

    def engine(name, host, apply="exit 1"):
        script = f"case $1 in apply) {apply};; plan) grep -q {host} terraform.tfstate || exit 2;; esac"
        return trial(tmp_path, script, engine=name).engine

    engines = [
        engine("tofu", "registry.opentofu.org"),
        engine("terraform", "registry.terraform.io"),
        engine("settle", "registry.opentofu.org", f"echo '{state}' > terraform.tfstate"),
    ]
    rows = costs(Tools(tmp_path, tmp_path, None), engines, Work("chain", 1))

    steps = [f"{engine.name} {step}" for engine, step, _ in rows]
    assert steps == ["settle apply", "settle plan", "tofu plan", "terraform plan"]


@pytest.mark.parametrize(
    ("engine", "walls", "counted"),
    [("tofu", [21], 21), ("tofu", [19, 30, 25], 25), ("settle", [30, 21, 25], 25)],
)
def test_only_a_slow_rival_runs_once(tmp_path, engine, walls, counted):
    costs = [Cost(wall, 0, 0, 0) for wall in walls]

    assert trial(tmp_path, engine=engine).median(lambda: costs.pop(0)).wall == counted
    assert not costs


def test_terraform_runs_the_largest_work_only_on_request():
    assert engines_for(Work("wide", 1000), None) == ["settle", "tofu", "terraform"]
    assert engines_for(Work("wide", 10000), None) == ["settle", "tofu"]
    assert engines_for(Work("wide", 10000), ["terraform"]) == ["terraform"]


def test_public_module_is_the_pinned_commit_and_no_other(tmp_path, monkeypatch):
    origin = tmp_path / "origin"
    (origin / vpc.EXAMPLE).mkdir(parents=True)
    (origin / vpc.EXAMPLE / "main.tf").write_text("# pinned")

    def git(*arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *author, *arguments], cwd=origin, text=True).strip()

    git("init")
    git("add", ".")
    git("commit", "--message=Pin")
    git("tag", vpc.TAG)
    (origin / vpc.EXAMPLE / "main.tf").write_text("# edited")
    monkeypatch.setattr(vpc, "ADDRESS", origin.as_uri())
    downloaded, given = Tools(tmp_path, tmp_path, None), Tools(tmp_path, tmp_path, origin)

    for tools in (downloaded, given):
        with pytest.raises(BenchmarkError, match=f"with the commit {vpc.COMMIT}"):
            vpc.repository(tools)
    monkeypatch.setattr(vpc, "COMMIT", git("rev-parse", "HEAD"))
    for name, tools in (("downloaded", downloaded), ("given", given)):
        assert (vpc.write(tmp_path / name, vpc.repository(tools)) / "main.tf").read_text() == "# pinned"
