"""Which processes a command's memory and CPU time include."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.speed import processes
from benchmarks.speed.measure import measure
from benchmarks.speed.processes import Resident, Sampler, together_mb
from benchmarks.speed.results import BenchmarkError

BURN = "import time\nwhile time.process_time() < 0.2: pass\n"
# Lives until a whole sample has seen it.
HOLD = """
import os
held = b"x" * 2**26
open(f"ready-{os.getpid()}", "w").close()
while not os.path.exists("sampled"): time.sleep(0.01)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    sample = Sampler._sample

    def sample_and_say_so(sampler):
        are_ready = len(list(tmp_path.glob("ready-*"))) == 2
        sample(sampler)
        if are_ready:
            (tmp_path / "sampled").touch()

    monkeypatch.setattr(Sampler, "_sample", sample_and_say_so)
    (tmp_path / "burn.py").write_text(BURN)
    (tmp_path / "hold.py").write_text(BURN + HOLD)
    environment = {"PATH": os.environ["PATH"], "PYTHON": sys.executable}
    return lambda script, **options: measure(["sh", "-c", script], tmp_path, environment, **options)


CHILD_AND_GRANDCHILD = """"$PYTHON" hold.py & sh -c '"$PYTHON" hold.py; true'; wait"""


def test_children_and_grandchildren_count_as_providers(run):
    cost = run(CHILD_AND_GRANDCHILD)

    assert cost.engine_mb < 64
    assert 128 < cost.total_mb < 192
    assert cost.engine_cpu < 0.2 < 0.35 < cost.provider_cpu


def test_engines_beneath_a_driver_count_as_the_engine(run):
    cost = run(CHILD_AND_GRANDCHILD, engines=[Path(sys.executable)])

    assert cost.engine_mb > 128
    assert cost.provider_cpu < 0.35 < cost.engine_cpu


def test_provider_that_nothing_waits_for_is_counted(run):
    assert run('"$PYTHON" burn.py &').provider_cpu >= 0.2


def test_api_that_was_already_running_is_not_counted(run):
    holder = "held = b'x' * 2**26; print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as api:
        api.stdout.readline()
        cost = run(CHILD_AND_GRANDCHILD)
        api.communicate(b"\n")

    assert 128 < cost.total_mb < 192


def test_process_that_stays_is_ended_and_refused(run, monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "STRAGGLER_SECONDS", 0)

    with pytest.raises(BenchmarkError, match="left a process running"):
        run("sleep 600 & echo $! > pid")
    assert int((tmp_path / "pid").read_text()) not in processes.all_pids()


def test_pages_of_one_executable_count_once():
    engine, provider = (1, 1), (1, 2)

    assert together_mb([Resident(engine, 1, 20), Resident(provider, 2, 300), Resident(provider, 4, 200)]) == 327
