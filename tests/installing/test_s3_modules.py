"""`s3::` modules, from moto. AWS's own host names lead there through `AWS_ENDPOINT_URL`."""

import hashlib
import re
import ssl
from collections.abc import Iterator
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest

from installing.registry import Registry, zipped
from installing.steps import call, init_both, installed_by_both, package, start_over, tarred
from mocks.moto_front import MotoFront
from mocks.server import Handler, Reply, Request
from support import moto
from support.project import Project

OLD, NEW = zipped(package("old")), zipped(package("new"))
FOLDER = package("folder") | {"a b+ü%.txt": "odd", "empty/": ""}


def put(url: str, target: str, body: bytes = b"") -> str:
    """Returns the version of the object."""
    connection = HTTPConnection(urlsplit(url).netloc)
    scope = "AWS4-HMAC-SHA256 Credential=unused/20260101/us-east-1/s3/aws4_request"
    connection.request("PUT", target, body, {"Authorization": scope, "Content-Type": "application/octet-stream"})
    with connection.getresponse() as response:
        assert response.status == 200, response.read()
        return response.getheader("x-amz-version-id", "")


@pytest.fixture(scope="session")
def stocked() -> Iterator[tuple[str, str]]:
    """The URL of moto, and the first version of `net.zip`."""
    with moto.serving() as url:
        put(url, "/modules")
        put(url, "/modules?versioning", b"<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>")
        version = put(url, "/modules/net.zip", OLD)
        objects = {"net.zip": NEW, "packed": tarred(package("packed"))}
        objects |= {"sums": f"{hashlib.sha256(NEW).hexdigest()}  net.zip\n".encode()}
        objects |= {f"tree/{name}": text.encode() for name, text in FOLDER.items()}
        for key, body in objects.items():
            put(url, quote(f"/modules/{key}"), body)
        yield url, version


@pytest.fixture
def s3(project: Project, registry: Registry, stocked: tuple[str, str]) -> MotoFront:
    front = project.start_server(MotoFront(stocked[0]))
    project.environment |= {"AWS_ACCESS_KEY_ID": "ambient", "AWS_SECRET_ACCESS_KEY": "unused"}
    # A request that missed the endpoint would end at a server that is no proxy.
    project.environment |= {"AWS_ENDPOINT_URL": front.url, "HTTPS_PROXY": front.url, "HTTP_PROXY": front.url}
    return front


def signers(requests: list[Request]) -> set[str]:
    """Each as its key, region and session token."""
    scopes = [(re.findall(r"Credential=(\w+)/\d+/([\w-]+)/", it.header("Authorization"))[0], it) for it in requests]
    return {" ".join([*scope, it.header("X-Amz-Security-Token")]).strip() for scope, it in scopes}


def two_keys_to_a_page(request: Request, handler: Handler) -> Reply:
    if "list-type" in request.query:
        request.query = {**request.query, "max-keys": "2"}
    return handler(request)


def test_archives_and_folders_are_installed_as_by_tofu(
    project: Project, s3: MotoFront, stocked: tuple[str, str]
) -> None:
    s3.faults.append(two_keys_to_a_page)
    start = "s3::https://s3-eu-west-1.amazonaws.com/modules"
    call(
        project,
        latest=f"{start}/net.zip//parts/inner?checksum=sha256:{hashlib.sha256(NEW).hexdigest()}",
        listed=f"{start}/net.zip?checksum=file:{start}/sums",
        earlier=f"s3::https://modules.s3.eu-west-1.amazonaws.com/net.zip?version={stocked[1]}",
        packed="modules.s3-eu-west-1.amazonaws.com/packed?archive=tar.gz",
        folder="s3.amazonaws.com/modules/tree//parts/inner",
        slash="modules.s3.amazonaws.com/tree/",
    )
    files = installed_by_both(project)
    assert b"old" in files["earlier/main.tf"]
    assert b"new" in files["latest/main.tf"]
    assert files["folder/a b+ü%.txt"] == b"odd"
    assert signers(s3.log) == {"ambient eu-west-1", "ambient us-east-1"}
    project.tofu("validate")


def test_the_address_chooses_the_login(project: Project, s3: MotoFront) -> None:
    # This one is the backend's alone.
    project.environment["AWS_S3_ENDPOINT"] = "http://127.0.0.1:1"
    project.write("home/.aws/config", "[profile team]\nregion = eu-north-1")
    project.write("home/.aws/credentials", "[team]\naws_access_key_id = profiled\naws_secret_access_key = unused")
    start = "s3::https://s3-eu-west-1.amazonaws.com/modules/net.zip"
    keys = "aws_access_key_id=given&aws_access_key_secret=hush&aws_access_token=session"
    call(project, a=f"{start}?aws_profile=team", b=f"{start}?{keys}")
    for run in (project.tofu, project.run):
        start_over(project)
        s3.log.clear()
        output = run("get").output
        assert signers(s3.log) == {"profiled eu-north-1", "given eu-west-1 session"}
    assert "hush" not in output


def test_another_server_is_asked_at_its_own_address(
    project: Project, s3: MotoFront, stocked: tuple[str, str], tls: ssl.SSLContext
) -> None:
    other = project.start_server(MotoFront(stocked[0]), tls)
    call(project, a=f"s3::{other.url}/modules/net.zip?region=here", b=f"s3::{other.url}/modules/tree")
    init_both(project)
    assert signers(other.log) == {"ambient here", "ambient us-east-1"}
    assert not s3.log
    # Since OpenTofu 1.12.
    call(project, c=f"s3::{s3.url}/modules/net.zip")
    project.run("get")


def test_a_failure_is_named_and_installs_nothing(project: Project, s3: MotoFront) -> None:
    denial = Reply(403, b"<Error><Code>AccessDenied</Code></Error>")
    s3.faults.append(lambda request, handler: denial if request.query.get("prefix") == "secret" else handler(request))
    for rest, cause in {
        "modules/absent.zip": "NoSuchKey",
        "absent/tree": "NoSuchBucket",
        "modules/tre": "no objects under",
        "modules/secret": "AccessDenied",
        "modules": "a bucket and a key",
        f"modules/net.zip?checksum=md5:{'0' * 32}": "does not have the checksum",
        "modules/net.zip?aws_access_key_id=half": "aws_access_key_secret",
        "modules/net.zip?aws_profile=absent": "no AWS profile",
    }.items():
        call(project, a=f"s3::{s3.url}/{rest}")
        assert cause in project.run("get", code=1).stderr
        assert not (project.folder / ".terraform/modules/a").exists()
