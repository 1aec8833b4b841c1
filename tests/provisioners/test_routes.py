"""Bastions and proxies."""

import pytest

from support import tunnels
from support.provisioning import marks
from support.sshd import PASSWORD, USER


@pytest.fixture(autouse=True)
def started(server):
    server.start()


def through(bastion):
    return {"bastion_host": "127.0.0.1", "bastion_port": bastion.port}


def by_way_of(tunnel):
    login = {"proxy_user_name": tunnels.USER, "proxy_user_password": tunnels.PASSWORD}
    return {"proxy_host": "127.0.0.1", "proxy_port": tunnel.port, **login}


def test_bastion_has_the_targets_settings_by_default(either, server):
    either.apply(bastion_host="127.0.0.1")

    assert marks(server) == ["ran"]
    assert server.log.count(f"Accepted publickey for {USER}") == 2


@pytest.mark.parametrize("method", ["publickey", "password"])
def test_bastion_with_its_own_credentials(either, server, bastion, method):
    bastion.start()
    own = {"bastion_private_key": bastion.key.private} if method == "publickey" else {"bastion_password": PASSWORD}
    either.apply(bastion_user=USER, **through(bastion), **own)

    assert (marks(server), marks(bastion)) == (["ran"], [])
    assert f"Accepted {method}" in bastion.log


def test_bastion_with_a_certificate(either, server, bastion):
    authority = bastion.host_keys["ecdsa"]
    certificate = authority.certify(bastion.key, "-n", USER).read_text()
    bastion.authorize(f"cert-authority {authority.public}")
    bastion.start()
    either.apply(bastion_private_key=bastion.key.private, bastion_certificate=certificate, **through(bastion))

    assert marks(server) == ["ran"]


def test_each_host_key_is_checked(settle, server, bastion):
    bastion.start()
    arguments = through(bastion) | {"bastion_password": PASSWORD}
    target_key, bastion_key = server.host_keys["ecdsa"].public, bastion.host_keys["ecdsa"].public

    for wrong in ({"host_key": target_key}, {"bastion_host_key": target_key}):
        assert settle.first_refusal(**arguments, **wrong).stdout.names("bastion", "host key")
    assert "password" not in bastion.log
    assert settle.first_refusal(**arguments, host_key=bastion_key).stdout.names("host key")
    assert "publickey" not in server.log
    settle.apply(**arguments, host_key=target_key, bastion_host_key=bastion_key)
    assert marks(server) == ["ran"]


@pytest.mark.parametrize("scheme", [None, "https", "socks5"])
@pytest.mark.parametrize(("host", "written"), [("localhost", "localhost"), ("::1", "[::1]")])
def test_proxy(either, server, scheme, host, written):
    with tunnels.serving(server.port) as tunnel:
        either.apply(host=host, proxy_scheme=scheme, **by_way_of(tunnel))

    assert marks(server) == ["ran"]
    assert set(tunnel.asked_for) == {f"{written}:{server.port}"}


def test_proxy_leads_to_the_bastion(either, server, bastion):
    bastion.start()
    with tunnels.serving(bastion.port) as tunnel:
        either.apply(bastion_password=PASSWORD, **through(bastion), **by_way_of(tunnel))

    assert marks(server) == ["ran"]
    assert set(tunnel.asked_for) == {f"127.0.0.1:{bastion.port}"}


@pytest.mark.parametrize(("scheme", "reason"), [("http", "407"), ("socks5", "refused")])
def test_proxy_that_refuses(settle, server, scheme, reason):
    with tunnels.serving(server.port) as tunnel:
        result = settle.first_refusal(**by_way_of(tunnel) | {"proxy_scheme": scheme, "proxy_user_password": "hunter2"})

    assert result.stdout.names("proxy", reason)
    assert "hunter2" not in result.output
