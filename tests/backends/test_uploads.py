"""A remote state names each create before it is sent, without being uploaded for each."""

import json
import shutil
import signal
import threading

from backends.stores import lock_id
from mocks.server import Reply
from support.processes import wait_until

# With this ballast, an upload soon costs too much to make one for every create.
ITEMS = """
    resource "terraform_data" "ballast" { input = format("%200000d", 0) }
    resource "restapi_object" "item" {
      count      = 300
      path       = "/objects"
      data       = jsonencode({ id = tostring(count.index) })
      depends_on = [terraform_data.ballast]
    }
"""


def named_items(state):
    stored = json.loads(state)
    items = (it["instances"] for it in stored["resources"] if it["name"] == "item")
    addresses = {f"restapi_object.item[{it['index_key']}]" for instances in items for it in instances}
    return addresses | set(stored["settle"].get("doubts", {}))


def test_every_create_is_named_when_it_arrives_and_uploads_stay_linear(project, state_server, rest):
    unnamed = []

    def check(request, handler):
        if request.is_write and f"restapi_object.item[{request.json['id']}]" not in named_items(state_server.state):
            unnamed.append(request.json)
        return handler(request)

    rest.faults.append(check)
    state_server.store.declare(project)
    project.configure(ITEMS)
    assert project.apply().is_settled
    assert (len(rest.objects), unnamed) == (300, [])
    assert state_server.uploaded_bytes < 20 * len(state_server.state)
    assert project.noted("doubts") == []


def test_objects_that_are_not_remote_need_no_notice(project, state_server):
    state_server.store.declare(project)
    project.configure('resource "terraform_data" "item" { count = 100 }')
    project.apply("-parallelism=1")
    assert len(project.run("state", "list").stdout.split()) == 100
    assert state_server.writes < 20


def test_creates_named_ahead_block_only_if_the_journal_is_lost(project, elsewhere, state_server, rest):
    stalled, released = [], threading.Event()

    def stall_after_100(request, handler):
        if not request.is_write or len(rest.objects) < 100:
            return handler(request)
        stalled.append(f"restapi_object.item[{request.json['id']}]")
        released.wait()
        return Reply(500)

    rest.faults.append(stall_after_100)
    state_server.store.declare(project)
    project.configure(ITEMS)
    running = project.start("apply", "-auto-approve")
    wait_until(lambda: len(stalled) == 10, "ten creates are in flight")
    running.send_to_group(signal.SIGKILL)
    project.finish(running, code=-signal.SIGKILL)
    released.set()
    project.run("force-unlock", "-force", lock_id(project.plan(code=1).errors))

    ignored = shutil.ignore_patterns("journals")
    shutil.copytree(project.folder, elsewhere.folder, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    assert set(stalled) < set(elsewhere.noted("doubts"))
    assert project.noted("doubts") == sorted(stalled)
