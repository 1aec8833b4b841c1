"""Which requests go through a proxy. The forms of `NO_PROXY` are tested in `settle-net`, without a network."""

import base64

import pytest

from backends.front import Front, Response, server_context
from backends.stores import Store
from mocks.server import listening
from support.certificates import AUTHORITY, LOOPBACK


@pytest.fixture
def bystander(state_server):
    with listening(Front(state_server)) as server:
        yield server


def first_requests(project, front, code=0):
    """Of tofu, and of settle."""
    for engine in (project.tofu, project.run):
        front.requests.clear()
        engine("init", "-reconfigure", code=code)
        yield front.requests[0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_this_machine_is_reached_directly(project, front, bystander, host):
    project.environment |= dict.fromkeys(["HTTP_PROXY", "ALL_PROXY"], f"http://{bystander.host}")
    front.store(f"http://{host}:{front.server_port}").declare(project)
    assert [request.target for request in first_requests(project, front)] == ["/state"] * 2
    assert not bystander.requests


@pytest.mark.parametrize(("scheme", "target"), [("http", "http://state.invalid/state"), ("https", "state.invalid:443")])
@pytest.mark.parametrize("is_upper", [True, False])
def test_proxy_without_a_scheme_and_with_a_login(project, front, bystander, make_certificate, scheme, target, is_upper):
    server = make_certificate(AUTHORITY, "subjectAltName=DNS:state.invalid")
    front.tls = server_context(server)
    proxy, name = f"me:p%40ss@{front.host}", f"{scheme}_proxy"
    project.environment |= {name.upper(): proxy, name: bystander.host} if is_upper else {name.upper(): "", name: proxy}
    project.environment |= {"ALL_PROXY": bystander.host, "NO_PROXY": ".state.invalid,state.invalid:1", "no_proxy": "*"}
    front.store(f"{scheme}://state.invalid").having(client_ca_certificate_pem=server.pem).declare(project)
    for request in first_requests(project, front):
        assert request.target == target
        assert request.header("Proxy-Authorization") == [f"Basic {base64.b64encode(b'me:p@ss').decode()}"]
    assert not bystander.requests


def test_proxy_may_speak_tls(project, front, make_certificate):
    proxy = make_certificate(AUTHORITY, LOOPBACK)
    front.tls = server_context(proxy)
    project.environment |= {"HTTP_PROXY": f"https://{front.host}", "SSL_CERT_FILE": str(proxy.path)}
    front.store("http://state.invalid").declare(project)
    assert [request.target for request in first_requests(project, front)] == ["http://state.invalid/state"] * 2


def test_socks_proxy_looks_up_the_name(project, front):
    project.environment["HTTP_PROXY"] = f"socks5://{front.host}"
    front.store("http://state.invalid").declare(project)
    assert [(it.method, it.target) for it in first_requests(project, front)] == [("SOCKS", "state.invalid")] * 2


def test_arguments_of_s3_outrank_the_variables(project, front, bystander):
    front.answer = lambda request: Response(403)
    project.environment |= {"HTTP_PROXY": bystander.host, "NO_PROXY": "*"}
    endpoints = dict.fromkeys(["s3", "dynamodb", "sts", "iam"], "http://s3.invalid")
    skips = dict.fromkeys(["skip_credentials_validation", "skip_requesting_account_id", "use_path_style"], True)
    login = {"access_key": "test", "secret_key": "test", "region": "us-east-1"}
    proxies = {"http_proxy": f"http://{front.host}", "https_proxy": "", "no_proxy": ".s3.invalid"}
    Store("s3", {"bucket": "states", "key": "state", "endpoints": endpoints} | skips | login | proxies).declare(project)
    for request in first_requests(project, front, code=1):
        assert request.target.startswith("http://s3.invalid/states")
    assert not bystander.requests


def test_installer_keeps_to_the_same_rules(project, front, bystander, make_certificate):
    server = make_certificate(AUTHORITY, "subjectAltName=DNS:modules.invalid,IP:127.0.0.1")
    front.tls = server_context(server)
    project.environment |= {"HTTPS_PROXY": front.host, "https_proxy": bystander.host, "SSL_CERT_FILE": str(server.path)}
    for host, first in [("modules.invalid", "CONNECT"), (front.host, "GET")]:
        project.write("main.tf", f'module "remote" {{ source = "https://{host}/module.zip" }}')
        for request in first_requests(project, front, code=1):
            assert request.method == first
            assert front.requests[-1].target == "/module.zip"
    assert not bystander.requests
