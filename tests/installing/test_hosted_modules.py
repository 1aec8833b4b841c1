"""Registries that serve the packages of their modules themselves, as they may for OpenTofu 1.12."""

import bz2
import lzma
from pathlib import Path

import pytest

from installing.registry import Page, Registry, Server, zipped
from installing.steps import call, package, tarred
from mocks.server import listening
from support.project import Project

FILES = package("hosted")
ARCHIVES = {
    "zip": zipped(FILES),
    "gzip": tarred(FILES),
    "bzip2": tarred(FILES, bz2.compress),
    "xz": tarred(FILES, lzma.compress),
    "tar": tarred(FILES, bytes),
}


def publish(project: Project, registry: Registry, location: str, wish: object, within: str = "") -> None:
    registry.publish_module("1.0.0", location)
    registry.amend("/modules/acme/net/any/1.0.0/download", use_registry_credentials=wish)
    project.environment["TF_TOKEN_my__registry_example_com"] = "secret"
    call(project, a=f"my-registry.example.com/acme/net/any{within}")


@pytest.mark.parametrize(("wish", "sent"), [(True, "Bearer secret"), (False, None), (None, None)])
def test_the_token_goes_with_the_download_on_request(
    project: Project, registry: Registry, wish: bool | None, sent: str | None
) -> None:
    registry.pages["/net.zip"] = Page(ARCHIVES["zip"])
    publish(project, registry, "/net.zip", wish)
    assert "secret" not in project.run("init").output
    assert registry.authorizations("/net.zip") == {sent}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_the_content_tells_the_format_and_the_address_is_plain(project: Project, registry: Registry, kind: str) -> None:
    registry.pages["/modules/acme/net/any/1.0.0/blobs//1"] = Page(ARCHIVES[kind])
    publish(project, registry, "blobs//1?checksum=theirs&archive=false", True, "//parts/inner")
    project.run("init")
    project.apply()
    assert project.output("a") == [[".terraform/modules/a/parts/inner", "hosted .terraform/modules/a"]]


def test_the_token_follows_no_redirect_to_another_origin(
    project: Project, registry: Registry, certificate: tuple[Path, Path]
) -> None:
    with listening(Server(certificate)) as elsewhere:
        registry.pages["/first"] = Page(status=302, headers={"Location": "/second"})
        registry.pages["/second"] = Page(status=307, headers={"Location": f"{elsewhere.url}/net"})
        elsewhere.pages["/net"] = Page(ARCHIVES["zip"])
        publish(project, registry, "/first", True)
        project.run("init")
    assert (registry.authorizations("/second"), elsewhere.authorizations()) == ({"Bearer secret"}, {None})


@pytest.mark.parametrize(
    ("location", "wish", "named"),
    [("/net", "true", "use_registry_credentials"), ("file:///net.zip", True, "HTTPS"), ("/net", True, "cannot unpack")],
)
def test_a_wrong_answer_is_refused(
    project: Project, registry: Registry, location: str, wish: object, named: str
) -> None:
    registry.pages["/net"] = Page(b"<html>Please log in</html>")
    publish(project, registry, location, wish)
    assert project.run("init", code=1).errors.names(named)
