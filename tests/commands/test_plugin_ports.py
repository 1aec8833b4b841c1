"""Plugins that listen on a port, as all do on Windows."""

import pytest

from support.certificates import AUTHORITY, LOOPBACK, PAST, Maker


@pytest.fixture
def listen_with(project, toy, tmp_path_factory):
    def configure(**details):
        certificate = Maker(tmp_path_factory.mktemp("plugin"))(AUTHORITY, LOOPBACK, **details)
        project.environment |= {"TOY_CERTIFICATE": certificate.pem, "TOY_KEY": certificate.key.read_text()}
        project.configure('resource "toy_thing" "a" { name = "a" }')

    return configure


def test_plugin_on_a_port_is_called_over_mutual_tls_as_by_tofu(project, toy, listen_with):
    listen_with()
    assert project.apply().is_settled
    assert toy.names() == ["a"]
    project.tofu("plan", "-detailed-exitcode")


def test_plugin_with_an_unfit_certificate_gets_no_call(project, toy, listen_with):
    listen_with(dates=PAST)
    assert "certificate is refused" in project.apply(code=1).errors
    assert toy.events() == []
