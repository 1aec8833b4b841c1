"""The generated workloads, the commands that run on them, and what makes the benchmark refuse a plan's figure."""

import json
import re
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

from benchmarks.speed import chain, stacks, vpc
from benchmarks.speed.__main__ import engines_for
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
    stacks.write(tmp_path / "plain", 13, for_terragrunt=False)
    stacks.write(tmp_path / "units", 13, for_terragrunt=True)

    def paths(file):
        return re.findall(r'"\.\./([\w-]+)', file.read_text())

    reads = {folder.name: paths(folder / "stack.tf") for folder in (tmp_path / "plain").iterdir()}
    assert reads == {folder.name: paths(folder / "terragrunt.hcl") for folder in (tmp_path / "units").iterdir()}
    assert len(reads) == 13
    assert sorted(name for name in reads if not reads[name]) == ["network-000", "network-010"]
    assert reads["service-012"] == ["network-010", "data-011"]


def test_stacks_are_planned_with_one_command(tmp_path):
    ours = trial(tmp_path, work="stacks:2")
    theirs = trial(tmp_path, engine="tofu", work="stacks:2", terragrunt=Path("terragrunt"))

    assert ours.command("plan", "-detailed-exitcode")[1:] == ["plan", "-all", "-detailed-exitcode"]
    assert " ".join(theirs.command("plan", "-detailed-exitcode")) == "terragrunt run --all -- plan -detailed-exitcode"


def test_plan_that_skips_an_object_is_refused(tmp_path):
    instances = [{"attributes": {"id": name}} for name in ("/app/first", "/app/second")]
    state = {"resources": [{"mode": "managed", "type": "aws_ssm_parameter", "instances": instances}]}
    (tmp_path / "terraform.tfstate").write_text(json.dumps(state))
    first = json.dumps({"url": "/?Name=%2Fapp%2Ffirst", "body": "", "body_encoded": False})
    second = json.dumps({"url": "/", "body": b64encode(b"/app/second").decode(), "body_encoded": True})
    record = tmp_path / "record"

    trial(tmp_path, f"echo '{first}\n{second}' >> record", record=record).plan_once()
    with pytest.raises(BenchmarkError, match="did not refresh the aws_ssm_parameter `/app/second`"):
        trial(tmp_path, f"echo '{first}' >> record", record=record).plan_once()


@pytest.mark.parametrize(("cache", "found"), [(Cache.WARM, "old"), (Cache.AFTER_INIT, "init"), (Cache.COLD, "*")])
def test_what_a_plan_finds_in_the_cache(tmp_path, cache, found):
    (tmp_path / "cache" / "old").mkdir(parents=True)
    script = '[ "$1" = init ] && /bin/mkdir -p cache/init; echo cache/* > found'

    trial(tmp_path, script, cache=cache).plan_once()

    assert (tmp_path / "found").read_text() == f"cache/{found}\n"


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
