"""The `tests` workload: its file, and what makes the benchmark refuse a figure."""

import re
import socket
from urllib.parse import urlsplit

import pytest

from benchmarks.speed import module_tests
from benchmarks.speed.results import BenchmarkError, Work
from benchmarks.speed.servers import unused_aws
from benchmarks.speed.tools import Engine
from benchmarks.speed.trial import Trial


def trial(folder, engine, summary):
    program = folder / engine
    program.write_text(f"#!/bin/sh\necho \"$1\" >> calls\necho '{summary}'\n")
    program.chmod(0o755)
    return Trial(Engine(engine, program, "1.0"), Work("tests", 2), folder, {})


@pytest.mark.parametrize("size", [2, 20])
def test_half_of_the_runs_apply_and_one_expects_a_failure(size):
    source = module_tests.source(size)

    assert len(set(re.findall(r'^run "(\w+)"', source, re.MULTILINE))) == size
    assert re.findall(r"command = (\w+)", source) == ["apply", "plan"] * (size // 2)
    assert source.count("expect_failures") == 1


@pytest.mark.parametrize(("engine", "calls"), [("settle", 3), ("tofu", 1), ("terraform", 1)])
def test_only_settle_repeats_the_step(tmp_path, engine, calls):
    trial(tmp_path, engine, "Success! 2 passed, 0 failed.").test()

    assert (tmp_path / "calls").read_text().split() == ["test"] * calls


@pytest.mark.parametrize("passed", [0, 12, 20])
def test_another_count_of_passed_runs_is_refused(tmp_path, passed):
    with pytest.raises(BenchmarkError, match="did not print `Success! 2 passed"):
        trial(tmp_path, "settle", f"Success! {passed} passed, 0 failed.").test()


def test_call_to_the_endpoint_is_refused():
    with pytest.raises(BenchmarkError, match="called the AWS endpoint"), unused_aws() as environment:
        endpoint = urlsplit(environment["AWS_ENDPOINT_URL"])
        with socket.create_connection((endpoint.hostname, endpoint.port)) as connection:
            assert connection.recv(1) == b""
