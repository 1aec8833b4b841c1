"""What is particular to states in Cloud Storage."""

import gzip
import json
import re
import signal
from base64 import b64encode
from dataclasses import replace

import pytest

from backends.gcs_store import LOCK, STATE, without_login
from backends.stores import lock_id
from mocks.faults import first, refuse, spoil_reply
from mocks.google.kms import crc32c
from mocks.google.server import GoogleServer, refusal
from mocks.server import Reply
from support import tools

NOTE = """
    variable "text" { default = "first" }
    resource "terraform_data" "note" { input = var.text }
    output "text" { value = terraform_data.note.output }
"""


def is_download(request):
    return request.path.endswith(".tfstate") and request.query.get("alt") == "media"


@pytest.fixture
def applied(project, gcs):
    gcs.declare(project)
    project.configure(NOTE)
    project.apply()


def test_either_engine_lifts_the_lock_of_the_other_by_the_id_that_both_show(project, google, applied):
    for holding, lift in ((tools.settle(), project.tofu), (tools.tofu(), project.run)):
        holder = project.start("apply", "-var=text=other", engine=holding)
        holder.wait_for_output("Only 'yes'")
        holder.send(signal.SIGKILL)
        project.finish(holder, code=-signal.SIGKILL)
        assert json.loads(google.storage.read(LOCK))["Path"] == f"gs://{google.storage.bucket}/{LOCK}"

        shown = lock_id(project.plan(code=1).errors)
        assert re.search(rf"ID:\s+{shown}\b", project.tofu("plan", code=1).errors)
        assert project.run("force-unlock", "-force", str(int(shown) + 1), code=1).errors.names(shown)
        lift("force-unlock", "-force", shown)
        assert google.storage.names() == [STATE]


def test_lock_that_cannot_be_read_still_counts(project, google, applied):
    google.storage.write(LOCK, b"not even JSON")
    project.run("force-unlock", "-force", lock_id(project.plan(code=1).errors))
    assert google.storage.names() == [STATE]


def test_lock_that_lands_behind_a_final_error_is_taken(project, google, applied):
    google.faults.append(spoil_reply(refusal(400, "of a proxy"), lambda request: request.query.get("name") == LOCK))
    project.assert_at_rest()
    assert google.storage.names() == [STATE]


def test_prefix_is_cleaned_and_listings_are_paged(project, google, gcs):
    gcs.having(prefix="/a/./b//c/../ü?#%20&/").declare(project)
    project.configure(NOTE)
    project.run("workspace", "new", "blue")
    project.apply(text="in blue")
    state = google.storage.read("a/b/ü?#%20&/blue.tfstate")
    for name in ("amber.tfstate", "c.tfstate", "d.tflock", "deeper/e.tfstate", "f.tfstate", "notes"):
        google.storage.write(f"a/b/ü?#%20&/{name}", state)
    assert project.run("workspace", "list").stdout.split() == ["default", "amber", "*", "blue", "c", "f"]

    gcs.having(prefix="/a/b/ü?#%20&").declare(project)
    project.tofu("init", "-reconfigure")
    assert project.tofu("output", "-raw", "text").stdout == "in blue"


def test_supplied_key(project, google, gcs):
    key, other = (b64encode(bytes([byte]) * 32).decode() for byte in (251, 2))
    project.write("key", f"{key}\r\n")
    gcs.declare(project)
    project.environment["GOOGLE_ENCRYPTION_KEY"] = "key"
    project.configure(NOTE)
    project.apply()
    assert google.storage.keys[STATE] and not google.storage.keys[LOCK]
    project.environment["GOOGLE_ENCRYPTION_KEY"] = key
    project.tofu("apply", "-auto-approve", "-var=text=second")
    assert project.output("text") == "second"

    for wrong, named in (("", "customer-supplied"), (other, "customer-supplied"), (key[4:], "32 bytes")):
        project.environment["GOOGLE_ENCRYPTION_KEY"] = wrong
        errors = project.plan(code=1).errors
        assert errors.names(named) and key[4:] not in errors


def test_key_in_kms(project, google, gcs):
    name = "projects/p/locations/l/keyRings/r/cryptoKeys/k"
    gcs.having(kms_encryption_key=name).declare(project)
    project.configure(NOTE)
    project.apply()
    assert google.storage.keys == {STATE: name, LOCK: None}
    project.environment["GOOGLE_ENCRYPTION_KEY"] = b64encode(bytes(32)).decode()
    assert project.plan(code=1).errors.names("encryption_key", "kms_encryption_key")


def test_damage_on_the_way_is_noticed(project, google, applied):
    def damage(request, proceed):
        if damages_upload(request):
            return proceed(replace(request, body=request.body.replace(b"second", b"sekond")))
        reply = proceed(request)
        return replace(reply, body=reply.body.replace(b"first", b"worst")) if damages_download(request) else reply

    damages_download, damages_upload = first(1, is_download), lambda request: b"second" in request.body
    google.faults.append(damage)
    assert project.output("text") == "first"
    assert project.apply(text="second", code=1).errors.names("CRC32C")
    assert b"sekond" not in google.storage.read(STATE)


def test_state_that_was_uploaded_packed_is_read(project, google, applied):
    state = google.storage.read(STATE)
    packed = gzip.compress(state)
    checksum = b64encode(crc32c(packed).to_bytes(4, "big")).decode()
    headers = {"X-Goog-Stored-Content-Encoding": "gzip", "X-Goog-Hash": f"crc32c={checksum}"}
    for reply in (
        Reply(200, state, headers=headers),
        Reply(200, packed, headers=headers | {"Content-Encoding": "gzip"}),
    ):
        google.faults[:] = [refuse(reply, is_download)]
        assert project.output("text") == "first"


def test_only_a_missing_object_is_an_empty_state(project, google, gcs, applied):
    def is_listing(request):
        return request.method == "GET" and request.path.endswith("/o")

    for faults, named in (
        ([refuse(Reply(404, b"<html>"), lambda request: True)], "404"),
        ([refuse(Reply(404, b"<html>"), is_download)], "404"),
        ([refuse(Reply(200), is_download)], "endpoint"),
        ([refuse(Reply(404), is_download), refuse(Reply(200, {}), is_listing)], "endpoint"),
        ([refuse(refusal(403, "no storage.objects.get"), is_download)], "storage.objects.get"),
    ):
        google.faults[:] = faults
        assert project.plan("-lock=false", code=1).errors.names(named)

    google.faults[:] = [refuse(refusal(404, "No such object: b/o"), is_download), refuse(refusal(403, ""), is_listing)]
    project.plan(code=2)

    google.faults.clear()
    for name, named in (("bucket-missing", "does not exist"), ("gs://b", "prefix")):
        gcs.having(bucket=name).declare(project)
        assert project.run("init", "-reconfigure", code=1).errors.names(named)


def test_redirect_takes_no_key_to_another_host(project, google, applied):
    other = project.start_server(GoogleServer(google.certificate))
    path = f"/storage/v1/b/{google.storage.bucket}/o/{STATE}?alt=media"
    google.faults[:] = [refuse(Reply(307, headers={"Location": google.url + path}), first(1, is_download))]
    assert project.output("text") == "first"
    google.faults[:] = [refuse(Reply(307, headers={"Location": other.url + path}), is_download)]
    assert project.plan(code=1).errors.names("307")
    assert not other.log


@pytest.mark.parametrize("endpoint", ["https://storage-a.p.googleapis.com/storage/v1/b", "storage-a.p.googleapis.com"])
def test_private_endpoint(project, google, endpoint):
    without_login(google).having(access_token="given-token").declare(project)
    project.environment["GOOGLE_STORAGE_CUSTOM_ENDPOINT"] = endpoint
    project.configure(NOTE)
    project.apply()
    assert project.tofu("output", "-raw", "text").stdout == "first"
    assert {it.headers["host"] for it in google.log} == {"storage-a.p.googleapis.com"}


def test_emulator_needs_no_login(project, google):
    without_login(google).declare(project)
    project.environment["STORAGE_EMULATOR_HOST"] = google.storage.emulator
    project.configure(NOTE)
    project.apply()
    assert project.tofu("output", "-raw", "text").stdout == "first"
    assert google.storage.names() == [STATE] and not google.log


def test_migration_there_and_back_takes_every_workspace(project, google, gcs):
    project.configure(NOTE)
    project.apply()
    project.run("workspace", "new", "blue")
    project.apply(text="in blue")
    gcs.declare(project)
    project.run("init", "-force-copy")
    assert google.storage.names() == ["team/a b/blue.tfstate", STATE]
    assert project.tofu("output", "-raw", "text").stdout == "in blue"

    project.apply(text="later")
    (project.folder / "backend.tf").unlink()
    project.run("init", "-force-copy")
    assert project.output("text") == "later"
    project.run("workspace", "select", "default")
    assert project.output("text") == "first"
