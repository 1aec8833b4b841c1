"""`gcs::` modules, from the emulator of Cloud Storage. Google's host names lead there through a proxy."""

import hashlib

import pytest

from installing.registry import zipped
from installing.steps import call, installed_by_both, package, tarred
from mocks.faults import refuse
from mocks.google.server import refusal

ARCHIVE = zipped(package("zipped"))


@pytest.fixture
def start(google):
    """Of the address of each object, without the scheme."""
    objects = {"net.zip": ARCHIVE, "packed": tarred(package("packed")), "tree/a b+ü%.txt": b"odd"}
    for name, content in (objects | {f"tree/{name}": text.encode() for name, text in package("tree").items()}).items():
        google.storage.write(name, content)
    return f"www.googleapis.com/storage/v1/{google.storage.bucket}"


def test_archives_and_folders_are_installed_as_by_tofu(project, google, start):
    google.logins.has_machine_account = True
    project.environment |= {"GOOGLE_CREDENTIALS": "not for modules", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT": "a@p.test"}
    call(
        project,
        archive=f"gcs::https://{start}/net.zip//parts/inner?checksum=sha256:{hashlib.sha256(ARCHIVE).hexdigest()}",
        pinned=f"gcs::https://{start}/net.zip#{google.storage.generation('net.zip')}",
        packed=f"{start}/packed?archive=tar.gz",
        folder=f"{start}/tree//parts/inner",
        slash=f"gcs::https://{start}/tree/",
    )
    files = installed_by_both(project)
    assert b"zipped" in files["pinned/main.tf"]
    assert files["folder/a b+ü%.txt"] == b"odd"
    assert {*google.storage.callers} == {("machine", None)}


def test_a_failure_is_named_and_installs_nothing(project, google, start):
    call(project, a=f"{start}/net.zip")
    assert project.run("get", code=1).errors.names("gcloud auth application-default login")

    project.environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = "given-token"
    google.faults.append(refuse(refusal(403, "no storage.objects.list"), lambda it: it.query.get("prefix") == "secret"))
    for source, cause in {
        f"{start}/absent.zip": "no object",
        f"{start}/net.zip#1": "generation 1",
        f"{start}/net.zip#latest": "a number",
        f"{start}-absent/tree": "bucket does not exist",
        f"{start}/tre": "no objects under",
        f"{start}/secret": "storage.objects.list",
        start: "a bucket and a key",
        "other.test/storage/v1/bucket/tree": "at Google",
    }.items():
        call(project, a=f"gcs::https://{source}")
        assert project.run("get", code=1).errors.names(cause)
        assert not (project.folder / ".terraform/modules/a").exists()
