"""Mirrors, folders and the ways of real registries, with tofu beside settle."""

import base64
import gzip
import signal
import socket
from collections.abc import Iterator

import pytest

from installing.registry import Page, Registry, Server, json_page, zipped
from installing.steps import SETTINGS, init_both, lock, require, start_over
from mocks.server import listening
from support.project import Project

FOLDER = "/m/registry.opentofu.org/hashicorp/null"
ARCHIVE = zipped({"terraform-provider-null": "mirrored"})
LOGIN, BASIC = "me%40acme:pass%2Fword", "Basic " + base64.b64encode(b"me@acme:pass/word").decode()


@pytest.fixture
def elsewhere(certificate) -> Iterator[Server]:
    server = Server(certificate)
    with listening(server):
        yield server


def serve_mirror(project: Project, registry: Registry, url: str, archive: str = "a.zip", more: str = "") -> None:
    registry.pages[f"{FOLDER}/index.json"] = json_page({"versions": {"1.0.0": {}}})
    registry.pages[f"{FOLDER}/1.0.0.json"] = json_page({"archives": {registry.platform: {"url": archive}}})
    registry.pages[f"{FOLDER}/a.zip"] = Page(ARCHIVE)
    project.write(SETTINGS, f'provider_installation {{\nnetwork_mirror {{\nurl = "{url}"\n{more}\n}}\n}}\n')
    require(project)


@pytest.mark.parametrize("has_token", [False, True])
@pytest.mark.parametrize(
    ("archive", "gets_login"),
    [
        ("a.zip", True),
        (f"{FOLDER}/a.zip", True),
        ("/moved", True),
        ("/sent-away", False),
        ("https://OWN/a.zip", False),
        ("https://OTHER/a.zip", False),
        ("//OTHER/a.zip", False),
    ],
)
def test_a_mirrors_login_goes_where_tofu_sends_it(
    project: Project, registry: Registry, elsewhere: Server, archive: str, gets_login: bool, has_token: bool
) -> None:
    archive = archive.replace("OWN", registry.host).replace("OTHER", elsewhere.host)
    serve_mirror(project, registry, f"https://{LOGIN}@{registry.host}/m/", archive)
    registry.pages["/a.zip"] = elsewhere.pages["/a.zip"] = Page(ARCHIVE)
    registry.pages["/moved"] = Page(status=302, headers={"Location": "/a.zip"})
    registry.pages["/sent-away"] = Page(status=302, headers={"Location": f"{elsewhere.url}/a.zip"})
    if has_token:
        project.write("home/.terraform.d/token.tfrc", f'credentials "{registry.host}" {{ token = "secret" }}')
    seen = []
    for run in (project.tofu, project.run):
        start_over(project)
        output = run("init").output
        seen.append(dict(registry.requests + elsewhere.requests))
        registry.requests.clear()
        elsewhere.requests.clear()
    assert seen[0] == seen[1]
    assert seen[1][f"{FOLDER}/1.0.0.json"] == ("Bearer secret" if has_token else BASIC)
    assert [it for path, it in seen[1].items() if path.endswith(".zip")] == [BASIC if gets_login else None]
    assert "pass" not in output + lock(project)


@pytest.mark.parametrize("page", [Page(status=401), Page(status=404), Page(b"damaged")])
@pytest.mark.parametrize("file", ["index.json", "1.0.0.json", "a.zip"])
def test_no_message_shows_a_mirrors_login(project: Project, registry: Registry, file: str, page: Page) -> None:
    serve_mirror(project, registry, f"https://{LOGIN}@{registry.host}/m/")
    registry.pages[f"{FOLDER}/{file}"] = page
    output = project.run("init", code=1).output
    assert registry.host in output
    assert "word" not in output
    assert "acme" not in output


def test_a_mirror_in_a_bucket_is_read(project: Project, registry: Registry) -> None:
    serve_mirror(project, registry, f"{registry.url}/m/index.html")
    page = registry.pages[f"{FOLDER}/index.json"]
    page.body, page.headers["Content-Encoding"] = gzip.compress(page.body), "gzip"
    assert "v1.0.0" in init_both(project)


def test_an_answer_may_end_by_closing_the_connection(project: Project, registry: Registry) -> None:
    serve_mirror(project, registry, f"{registry.url}/m/")
    for page in registry.pages.values():
        page.has_length = False
    assert "v1.0.0" in init_both(project)


def test_the_count_of_retries_can_be_raised(project: Project, registry: Registry) -> None:
    for more, code in (("", 1), ("download_retry_count = 3", 0)):
        serve_mirror(project, registry, f"{registry.url}/m/", more=more)
        registry.failures[f"{FOLDER}/a.zip"] = [503] * 3
        project.run("init", code=code)
    assert registry.count(".zip") == 3 + 4


def test_an_interrupt_ends_the_wait_for_a_silent_server(project: Project, registry: Registry) -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        serve_mirror(project, registry, f"{registry.url}/m/", f"http://127.0.0.1:{silent.getsockname()[1]}/a.zip")
        running = project.start("init")
        with silent.accept()[0]:
            running.send(signal.SIGINT)
            assert "interrupted" in project.finish(running, code=1).stderr


def test_a_signed_package_may_come_over_plain_http(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    plain = Server(None)
    plain.pages["/a.zip"] = registry.pages[registry.archive_path("1.0.0")]
    registry.amend(registry.release_path("1.0.0"), download_url=f"{plain.url}/a.zip")
    require(project)
    with listening(plain):
        assert "signed" in init_both(project)
        plain.pages["/a.zip"] = Page(ARCHIVE)
        assert "does not have the checksum" in init_both(project, code=1)


def test_a_release_for_another_platform_is_refused(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    registry.amend(registry.release_path("1.0.0"), os="plan9")
    require(project)
    assert "another platform" in init_both(project, code=1)


@pytest.mark.parametrize(
    ("file", "version"),
    [
        ("registry.opentofu.org/HashiCorp/Null/Terraform-Provider-Null_1.0.0_PLATFORM.zip", "1.0.0"),
        ("registry.opentofu.org/hashicorp/null/1.0/PLATFORM/terraform-provider-null", "1.0.0"),
        ("registry.opentofu.org/hashicorp/null/README", "2.0.0"),
        ("registry.terraform.io/hashicorp/null/terraform-provider-null_0.1.0_PLATFORM.zip", "2.0.0"),
    ],
)
def test_a_local_package_replaces_the_registry(project: Project, registry: Registry, file: str, version: str) -> None:
    registry.publish_provider("2.0.0")
    path = project.folder / "terraform.d/plugins" / file.replace("PLATFORM", registry.platform)
    path.parent.mkdir(parents=True)
    path.write_bytes(ARCHIVE)
    require(project)
    assert f"v{version}" in init_both(project)
    require(project, folder="child")
    assert f"v{version}" in project.run("-chdir=child", "init").stdout
    assert f"v{version}" in project.tofu("-chdir=child", "init", "-upgrade").stdout


def test_the_first_plugin_cache_that_is_set_counts(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    for name in ("a", "b"):
        project.write(f"home/.terraform.d/{name}.tfrc", f'plugin_cache_dir = "$HOME/{name}"')
        (project.folder / "home" / name).mkdir()
    require(project)
    init_both(project)
    assert list((project.folder / "home/a").iterdir())
    assert not list((project.folder / "home/b").iterdir())
