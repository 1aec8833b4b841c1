"""What is refused, and how early. No server runs here."""

import pytest

from support.provisioning import MARK, Expression


@pytest.mark.parametrize(
    ("provisioner", "named"),
    [
        ('"remote-exec" {}', "inline"),
        ('"remote-exec" { inline = null }', "inline"),
        ('"remote-exec" {\ninline = ["a"]\nscript = "b"\n}', "script"),
        ('"remote-exec" {\nscripts = ["a"]\nscript = "b"\n}', "scripts"),
        ('"remote-exec" { command = "a" }', "command"),
        ('"file" { destination = "a" }', "source"),
        ('"file" { content = "a" }', "destination"),
        ('"file" {\nsource = "a"\ncontent = ""\ndestination = "a"\n}', "content"),
        ('"remote-exec" {\nscript = "a"\nconnection { port = "a" }\n}', "port"),
        ('"remote-exec" {\nscript = "a"\nconnection { user = var.absent }\n}', "absent"),
        ('"chef" {}', "chef"),
    ],
)
def test_validate_refuses(either, provisioner, named):
    either.configure(f"provisioner {provisioner}")

    assert either.run("validate", code=1).errors.names(named)


@pytest.mark.parametrize("provisioner", [MARK, 'provisioner "local-exec" { command = "true" }'])
def test_validate_refuses_an_unknown_argument(either, provisioner):
    either.configure(provisioner, hots="a")

    assert either.run("validate", code=1).errors.names("hots")


def test_unknown_argument_is_allowed_where_a_connection_overrides_another(either, settle):
    either.configure('provisioner "remote-exec" {\nscript = "a"\nconnection { hots = "a" }\n}')
    either.run("validate")

    assert settle.run("plan").warnings.names("hots", "host")


def test_validate_asks_for_a_host(either):
    either.project.write("main.tf", f'resource "terraform_data" "a" {{\nconnection {{ user = "a" }}\n{MARK}\n}}')

    assert either.run("validate", code=1).errors.names("host")


@pytest.mark.parametrize("value", ["null", '""'])
def test_validate_asks_for_a_destination(settle, value):
    settle.configure(f'provisioner "file" {{\ncontent = "a"\ndestination = {value}\n}}')

    assert settle.run("validate", code=1).errors.names("destination")


def test_missing_connection_fails_the_apply(either):
    either.project.write("main.tf", f'resource "terraform_data" "a" {{\n{MARK}\n}}')
    either.run("validate")

    assert either.run("apply", "-auto-approve", code=1).errors.names("connection")


@pytest.mark.parametrize(
    ("name", "value"), [("host", None), ("host", ""), ("port", 70000), ("port", 1.5), ("target_platform", "plan9")]
)
def test_bad_value_fails_at_once(settle, name, value):
    assert settle.apply(code=1, **{name: value}).errors.names(name)


def test_conflict_that_only_the_apply_can_see(settle):
    block = 'provisioner "remote-exec" {\ninline = ["true"]\nscript = self.id\n}'

    assert settle.apply(block, code=1).errors.names("only one")


def test_winrm_is_refused_by_validate(settle):
    settle.configure(type="winrm")

    assert settle.run("validate", code=1).errors.names("winrm")


@pytest.mark.parametrize("kind", ["winrm", "telnet"])
def test_type_is_refused_before_the_object_is_created(settle, kind):
    settle.project.set(kind=kind)
    result = settle.apply(beside='variable "kind" {}', type=Expression("var.kind"), code=1)

    assert result.errors.names("type", "ssh")
    assert settle.project.addresses() == []


def test_winrm_is_refused_when_the_apply_learns_of_it(settle):
    block = 'provisioner "remote-exec" {\ninline = ["true"]\non_failure = continue\n}'

    assert settle.apply(block, type=Expression('self.id == "" ? "ssh" : "winrm"'), code=1).errors.names("winrm")
    assert settle.is_tainted


def test_winrm_that_nothing_uses_is_allowed(either):
    either.apply(f"count = 0\n{MARK}", type="winrm")
    result = either.apply('provisioner "local-exec" { command = "echo here" }', type="winrm", https=True)

    assert "(local-exec): here" in result.stdout
