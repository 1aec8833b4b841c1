"""`login` and `logout`, credentials helpers and `.netrc`."""

import base64
import hashlib
import json
import signal
import socket
import ssl
from contextlib import nullcontext, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from installing.oci import basic
from installing.registry import Page, Registry, zipped
from installing.steps import SETTINGS, call, package, require, start_over, write_program
from mocks.server import Mock, Reply, Request
from support import tools
from support.processes import Running, wait_until
from support.project import Project

FILE = "home/.terraform.d/credentials.tfrc.json"
HELPER = "home/.terraform.d/plugins/terraform-credentials-vault"
# It keeps each host's entry in a file, in the folder that its first argument names.
HELPER_SCRIPT = """
echo "$2" >> "$1/calls"
case $2 in
  get) cat "$1/$3" 2>/dev/null || echo '{}' ;;
  store) cat > "$1/$3" ;;
  forget) rm "$1/$3" ;;
esac
"""


class Host(Mock):
    """Its one module is for those who have the token `issued`."""

    def __init__(self, location: str) -> None:
        super().__init__()
        login = {"client": "the-cli", "authz": "/authorize?tenant=a", "token": "/token", "scopes": ["read", "list"]}
        self.services: dict[str, Any] = {"modules.v1": "/modules/", "login.v1": login}
        self.asked: dict[str, str] = {}  # The query of the page on which the user has logged in.
        self.route("GET /.well-known/terraform.json", lambda _: Reply(200, self.services))
        self.route("POST /token", self._exchange)
        self.route("GET /api/v2/ping", lambda _: Reply(204))
        for path, answer in {
            "/api/v2/account/details": {"data": {"id": "1", "type": "users", "attributes": {"username": "ada"}}},
            "/modules/.*/versions": {"modules": [{"versions": [{"version": "1.0.0"}]}]},
            "/modules/.*/download": {"location": location},
        }.items():
            self.route(f"GET {path}", lambda request, answer=answer: self._guarded(request, answer))

    @property
    def name(self) -> str:
        return self.url.partition("//")[2]

    def _guarded(self, request: Request, answer: object) -> Reply:
        return Reply(200, answer) if request.header("Authorization") == "Bearer issued" else Reply(401, {})

    def _exchange(self, request: Request) -> Reply:
        form = dict(parse_qsl(request.body.decode()))
        verifier = form.pop("code_verifier")
        proof = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        expected = {"grant_type": "authorization_code", "code": "a code"}
        expected |= {name: self.asked[name] for name in ("client_id", "redirect_uri")}
        if form != expected or proof != self.asked["code_challenge"] or len(verifier) < 43:
            return Reply(400, {"error": "invalid_grant"})
        return Reply(200, {"access_token": "issued", "token_type": "bearer"})


@pytest.fixture
def host(project: Project, registry: Registry, tls: ssl.SSLContext) -> Host:
    registry.pages["/net.zip"] = Page(zipped(package("net")))
    host = project.start_server(Host(f"{registry.url}/net.zip"), tls)
    call(project, a=f"{host.name}/acme/net/any")
    write_program(
        project,
        "bin/xdg-open",
        f'echo "$1" > {project.folder}/draft; mv {project.folder}/draft {project.folder}/opened',
    )
    return host


def start_login(project: Project, host: Host, engine: Path | None = None) -> tuple[Running, str]:
    """Consents, and returns the page that the browser is asked to open."""
    opened = project.folder / "opened"
    opened.unlink(missing_ok=True)
    running = project.start("login", host.name, engine=engine)
    running.wait_for_output("Enter a value")
    running.type("yes\n")
    wait_until(opened.exists, "the browser opens")
    page = opened.read_text().strip()
    host.asked = dict(parse_qsl(urlsplit(page).query))
    return running, page


def come_back(host: Host, **query: str) -> int:
    """As the browser does. Returns the status."""
    back = urlsplit(host.asked["redirect_uri"])
    connection = HTTPConnection("127.0.0.1", back.port)
    connection.request("GET", f"{back.path}?{urlencode({'state': host.asked['state']} | query)}")
    with connection.getresponse() as response:
        return response.status


def log_in(project: Project, host: Host, engine: Path | None = None) -> str:
    running, _ = start_login(project, host, engine)
    # tofu may close its server as soon as it has the code, before it has answered.
    with suppress(ConnectionError) if engine else nullcontext():
        assert come_back(host, code="a code") == 200
    return project.finish(running).output


def stored(project: Project) -> Any:
    return json.loads((project.folder / FILE).read_text())


def test_each_engine_uses_and_forgets_the_token_of_the_other(project: Project, host: Host) -> None:
    others = {"credentials": {"other.test": {"token": "kept", "more": 1}}, "disable_checkpoint": True}
    project.write(FILE, json.dumps(others))
    assert "settle login" in project.run("get", code=1).stderr
    pages = []
    for engine, other in ((None, project.tofu), (tools.tofu(), project.run)):
        assert "issued" not in log_in(project, host, engine)
        assert stored(project) == others | {"credentials": others["credentials"] | {host.name: {"token": "issued"}}}
        assert (project.folder / FILE).stat().st_mode & 0o777 == 0o600
        pages.append(host.asked | dict.fromkeys(("state", "code_challenge", "redirect_uri")))
        start_over(project)
        other("get")
        other("logout", host.name)
        assert stored(project) == others
    assert pages[0] == pages[1]
    assert "No token is kept for app.terraform.io" in project.run("logout").stdout


def test_only_the_hosts_answer_ends_the_wait(project: Project, host: Host) -> None:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        host.services["login.v1"]["ports"] = [port, port]
        assert "port is free" in project.run("login", host.name, answer="yes\n", code=1).stderr
        host.services["login.v1"]["ports"] = [port, min(port + 200, 65535)]
        running, page = start_login(project, host)
    chosen = urlsplit(host.asked["redirect_uri"]).port or 0
    assert port < chosen <= port + 200
    with socket.create_connection(("127.0.0.1", chosen)):
        assert come_back(host, code="another", state="another") == 400
        assert come_back(host, code="a code") == 200
        assert page in project.finish(running).stdout
    assert stored(project) == {"credentials": {host.name: {"token": "issued"}}}


def test_a_login_that_fails_keeps_nothing(project: Project, host: Host) -> None:
    for query, cause in (({"error": "access_denied"}, "access_denied"), ({"code": "stale"}, "invalid_grant")):
        running, _ = start_login(project, host)
        come_back(host, **query)
        assert cause in project.finish(running, code=1).stderr
    running, _ = start_login(project, host)
    running.send(signal.SIGINT)
    assert "interrupted" in project.finish(running, code=1).stderr
    assert "cancelled" in project.run("login", host.name, answer="no\n", code=1).stderr
    assert "input is turned off" in project.run("login", "-input=false", host.name, code=1).stderr
    assert "not a host name" in project.run("login", host.url, code=1).stderr
    host.services["login.v1"]["grant_types"] = ["password"]
    assert "`authz_code`" in project.run("login", host.name, code=1).stderr
    project.write(SETTINGS, f'credentials "{host.name}" {{ token = "own" }}')
    for command in ("login", "logout"):
        assert "`credentials` block" in project.run(command, host.name, code=1).stderr
    assert not (project.folder / FILE).exists()


def test_a_token_from_the_hosts_page_is_checked_first(project: Project, host: Host) -> None:
    host.services = {"modules.v1": "/modules/", "tfe.v2": "/api/v2/"}
    assert "401" in project.run("login", host.name, answer="yes\nmistyped\n", code=1).stderr
    assert not (project.folder / FILE).exists()
    output = project.run("login", host.name, answer="yes\r\n issued \r\n").output
    assert output.names("ada", f"{host.url}/app/settings/tokens")
    assert "issued" not in output
    project.tofu("get")


def test_the_newest_helper_gets_stores_and_forgets(project: Project, host: Host) -> None:
    write_program(project, f"{HELPER}_v1.10.0", HELPER_SCRIPT)
    for older in ("", "_v1.9.0", "s_v2.0.0"):
        write_program(project, f"{HELPER}{older}", "exit 1")
    project.write(SETTINGS, f'credentials_helper "vault" {{ args = ["{project.folder}"] }}')
    for engine, other in ((None, project.tofu), (tools.tofu(), project.run)):
        log_in(project, host, engine)
        assert json.loads((project.folder / host.name).read_text()) == {"token": "issued"}
        start_over(project)
        project.write("calls", "")
        other("get")
        other("logout", host.name)
        assert (project.folder / "calls").read_text().split() == ["get", "forget"]
    assert not (project.folder / FILE).exists()


def test_a_helper_that_fails_is_named_where_a_token_is_needed(project: Project, host: Host, registry: Registry) -> None:
    project.write(SETTINGS, 'credentials_helper "vault" {}')
    assert "terraform-credentials-vault" in project.run("get", code=1).stderr
    write_program(project, HELPER, "echo the vault is sealed >&2; exit 1")
    assert "the vault is sealed" in project.run("get", code=1).stderr
    registry.publish_module("1.0.0", f"{registry.url}/net.zip")
    call(project, a="acme/net/any")
    project.run("get")


@pytest.mark.parametrize("file", ["home/.netrc", "named"])
def test_netrc_goes_where_tofu_sends_it(project: Project, registry: Registry, host: Host, file: str) -> None:
    project.write("home/.netrc", "default login unused password unused")
    project.write(file, f"machine 127.0.0.1 login no password no\nmachine {registry.host}\nlogin me password p@ss:%41/")
    project.environment |= {"NETRC": file} if file == "named" else {}
    archive = registry.pages["/own.zip"] = registry.pages["/net.zip"]
    host.route("GET /far.zip", lambda _: Reply(200, archive.body))
    registry.pages["/moved.zip"] = Page(status=302, headers={"Location": f"{host.url}/far.zip"})
    registry.pages["/ask"] = Page(headers={"X-Terraform-Get": f"{registry.url}/net.zip"})
    call(project, a=f"{registry.url}/ask", b=f"{registry.url}/moved.zip", c=f"https://own:hush@{registry.host}/own.zip")
    login = f"Basic {basic('me', 'p@ss:%41/')}"
    for run in (project.tofu, project.run):
        start_over(project)
        registry.requests.clear()
        host.log.clear()
        run("get")
        expected = dict.fromkeys(("/ask", "/net.zip", "/moved.zip"), login) | {"/own.zip": f"Basic {basic('own')}"}
        assert dict(registry.requests) == expected
        assert {request.header("Authorization") for request in host.log} == {""}


def test_netrc_goes_with_a_provider_that_is_refused_without(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    require(project)
    path, named = registry.archive_path("1.0.0"), f"machine {registry.host}"
    for entry, failures, code, sent in [
        (named, [], 0, {None}),
        (named, [401], 0, {None, f"Basic {basic('me')}"}),
        ("default", [401], 1, {None}),
    ]:
        project.write("home/.netrc", f"{entry} login me password hush")
        start_over(project)
        registry.requests.clear()
        registry.failures[path] = failures
        project.run("init", code=code)
        assert registry.authorizations(path) == sent
