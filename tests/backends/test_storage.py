"""What every backend must withstand: lost answers, throttling, a held lock, a killed run and a denied permission."""

import shutil
import signal
import threading

import pytest

from backends.relay import HANG_UP, Step
from backends.stores import REMOTE, lock_id
from mocks.faults import first, refuse, spoil_reply
from mocks.server import Reply
from support.processes import wait_until

NOTE = """
    variable "text" { default = "first" }
    resource "terraform_data" "note" { input = var.text }
    output "text" { value = terraform_data.note.output }
"""
QUESTION = "Only 'yes'"
EVERY = ["local", *REMOTE]
# The others end with their process or connection.
LASTING_LOCKS = [name for name in REMOTE if name != "pg"]


class OncePerAddress:
    """Picks the first request to each address: every call of a step meets the fault, and its repeat does not."""

    def __init__(self, relayed, *steps):
        self._relayed, self._steps, self._seen = relayed, steps, set()

    def __call__(self, request):
        step = self._relayed.step_of(request)
        is_new = step in self._steps and (step, request.method, request.path) not in self._seen
        self._seen.add((step, request.method, request.path))
        return is_new

    @property
    def has_met_all(self):
        return {step for step, *_ in self._seen} >= set(self._steps)


@pytest.fixture
def applied(project, relayed):
    """It has a state, and a change to apply."""
    relayed.store.declare(project)
    project.configure(NOTE)
    project.apply()
    project.set(text="second")
    return project


def start_holder(project, store):
    store.declare(project)
    project.configure(NOTE)
    holder = project.start("apply", "-var=text=held")
    holder.wait_for_output(QUESTION)
    return holder


def assert_saved_and_free(project, relayed):
    relayed.relay.faults.clear()
    assert "Warning" not in project.plan(code=0).output


@pytest.mark.parametrize("step", Step)
def test_lost_answer_is_no_failure(project, relayed, step):
    relayed.store.declare(project)
    project.configure(NOTE)
    for text in ["first", "second"]:
        picked = OncePerAddress(relayed, step)
        relayed.relay.faults.append(spoil_reply(HANG_UP, picked))
        assert project.apply(text=text).is_settled
        assert picked.has_met_all
        assert_saved_and_free(project, relayed)


def test_repeated_unlock_leaves_the_lock_of_the_next_run(applied, elsewhere, relayed):
    is_due, rivals = first(1, relayed.during(Step.UNLOCK)), []

    def let_a_rival_in(request, proceed):
        reply = proceed(request)
        if not is_due(request):
            return reply
        rivals.append(start_holder(elsewhere, relayed.store))
        return HANG_UP

    relayed.relay.faults.append(let_a_rival_in)
    applied.apply()
    assert applied.plan(code=1).errors.names("locked")
    elsewhere.finish(rivals[0], answer="yes\n")
    assert applied.output("text") == "held"


def test_throttled_calls_are_repeated(applied, relayed):
    picked = OncePerAddress(relayed, *Step)
    relayed.relay.faults.append(refuse(relayed.throttled, picked))
    assert applied.apply().is_settled
    assert picked.has_met_all
    assert_saved_and_free(applied, relayed)


@pytest.mark.parametrize(
    ("relayed", "step", "answer"),
    [
        *((name, Step.WRITE, HANG_UP if name == "pg" else Reply(503)) for name in REMOTE),
        ("kubernetes", Step.UNLOCK, HANG_UP),
    ],
    indirect=["relayed"],
)
def test_outage_that_outlasts_the_retries_is_waited_for(applied, relayed, step, answer):
    has_begun, reads = threading.Event(), []

    def be_away_until_asked_twice(request, proceed):
        if relayed.step_of(request) == step:
            has_begun.set()
        if not has_begun.is_set() or len(reads) >= 2:
            return proceed(request)
        reads.extend([request] if relayed.step_of(request) == Step.READ else [])
        return answer

    relayed.relay.faults.append(be_away_until_asked_twice)
    assert applied.apply().is_settled
    assert len(reads) == 2
    assert_saved_and_free(applied, relayed)


@pytest.mark.parametrize("relayed", ["http"], indirect=True)
def test_wait_for_an_outage_is_explained(applied, relayed):
    has_begun = threading.Event()

    def is_away(request):
        if relayed.step_of(request) == Step.WRITE:
            has_begun.set()
        return has_begun.is_set()

    relayed.relay.faults.append(refuse(Reply(503), is_away))
    running = applied.start("apply", "-auto-approve")
    running.wait_for_output("Backend: Still away")
    relayed.relay.faults.clear()
    result = applied.finish(running)
    assert result.is_settled
    assert result.stderr.names("save the state", "127.0.0.1", "cannot serve now")


def test_denied_read_is_not_an_empty_state(applied, relayed):
    relayed.relay.faults.append(refuse(relayed.denied, relayed.during(Step.READ)))
    relayed.relay.log.clear()
    assert applied.apply(code=1).errors.names("cannot")
    applied.run("state", "pull", code=1)
    assert not any(map(relayed.during(Step.WRITE), relayed.relay.log))
    applied.set(text="first")
    assert_saved_and_free(applied, relayed)


def test_denied_write_leaves_a_state_to_push(applied, elsewhere, relayed):
    relayed.relay.faults.append(refuse(relayed.denied, relayed.during(Step.WRITE)))
    assert applied.apply(code=1).errors.names("state push errored.tfstate")
    relayed.relay.faults.clear()

    relayed.store.declare(elsewhere)
    elsewhere.configure(NOTE)
    assert elsewhere.output("text") == "first"
    elsewhere.run("state", "push", str(applied.folder / "errored.tfstate"))
    elsewhere.plan(code=0, text="second")


def test_denied_lock_leaves_what_needs_none(applied, relayed):
    relayed.relay.faults.append(refuse(relayed.denied, relayed.during(Step.LOCK)))
    assert applied.apply("-lock-timeout=1h", code=1).errors.names("cannot lock")
    applied.plan("-lock=false", code=0, text="first")
    assert_saved_and_free(applied, relayed)


@pytest.mark.parametrize("relayed", LASTING_LOCKS, indirect=True)
def test_denied_unlock_fails_the_command_and_names_the_lock(applied, relayed):
    relayed.relay.faults.append(refuse(relayed.denied, relayed.during(Step.UNLOCK)))
    stuck = lock_id(applied.apply(code=1).errors)
    relayed.relay.faults.clear()
    assert lock_id(applied.plan(code=1).errors) == stuck
    applied.run("force-unlock", "-force", stuck)
    assert_saved_and_free(applied, relayed)


@pytest.mark.parametrize("store", EVERY, indirect=True)
def test_held_lock_keeps_a_run_out_until_it_is_free(project, elsewhere, store):
    holder = start_holder(project, store)
    store.declare(elsewhere)
    elsewhere.configure(NOTE)
    elsewhere.set(text="held")
    # It starts first, so that it has met the lock by the time the others have.
    patient = elsewhere.start("plan", "-detailed-exitcode", "-lock-timeout=3m")
    assert elsewhere.apply(code=1).errors.names("locked", "apply", "-lock-timeout")
    elsewhere.plan("-lock=false", code=2)
    project.finish(holder, answer="yes\n")
    elsewhere.finish(patient)


@pytest.mark.parametrize("store", LASTING_LOCKS, indirect=True)
def test_lock_of_a_killed_run_says_how_to_lift_it(project, store):
    holder = start_holder(project, store)
    holder.send(signal.SIGKILL)
    project.finish(holder, code=-signal.SIGKILL)

    refusal = project.plan(code=1).errors
    assert refusal.names("apply") and "@" in refusal
    project.run("force-unlock", "-force", "another-id", code=1)
    project.run("force-unlock", lock_id(refusal), answer="no\n", code=1)
    project.plan(code=1)
    project.run("force-unlock", lock_id(refusal), answer="yes\n")
    project.plan(code=2)


@pytest.mark.parametrize("store", EVERY, indirect=True)
def test_creates_in_flight_are_named_after_the_folder_is_gone(project, store, rest):
    arrived, released = [], threading.Event()

    def never_answer(request, handler):
        if not request.is_write:
            return handler(request)
        arrived.append(request)
        released.wait()
        return Reply(500)

    rest.faults.append(never_answer)
    store.declare(project)
    project.configure("""
        resource "restapi_object" "item" {
          count = 3
          path  = "/objects"
          data  = jsonencode({ name = "item-${count.index}" })
        }
    """)
    running = project.start("apply", "-auto-approve")
    wait_until(lambda: len(arrived) == 3, "all creates are sent")
    running.send_to_group(signal.SIGKILL)
    project.finish(running, code=-signal.SIGKILL)
    released.set()
    shutil.rmtree(project.folder / ".terraform")

    project.run("init")
    if store.kind not in ("local", "pg"):
        project.run("force-unlock", "-force", lock_id(project.plan(code=1).errors))
    assert project.noted("doubts") == [f"restapi_object.item[{index}]" for index in range(3)]
