"""Credentials, host keys, and hosts that are not ready. Keyboard-interactive needs PAM, so settle-ssh tests that."""

import pytest

from support import sshd
from support.processes import wait_until
from support.provisioning import MARK, Expression, marks
from support.sshd import PASSWORD, USER, Key


def test_password(either, server):
    server.start()
    result = either.apply(private_key=None, password=PASSWORD)

    assert marks(server) == ["ran"]
    assert PASSWORD not in result.output


def test_key_and_then_password(either, server):
    server.start("AuthenticationMethods publickey,password")
    either.apply(password=PASSWORD)

    assert marks(server) == ["ran"]


@pytest.mark.parametrize("form", ["pem", "pem_pkcs8", "openssh"])
@pytest.mark.parametrize("kind", ["RSA", "ECDSA P256", "ECDSA P384", "ECDSA P521", "ED25519"])
def test_keys_of_the_tls_provider(settle, server, kind, form):
    algorithm, _, curve = kind.partition(" ")
    key = f'resource "tls_private_key" "k" {{\nalgorithm = "{algorithm}"\necdsa_curve = "{curve or "P256"}"\n}}\n'
    key += 'output "public" { value = tls_private_key.k.public_key_openssh }'
    settle.project.configure(key)
    settle.project.apply()
    server.authorize(settle.project.output("public"))
    server.start()
    settle.apply(beside=key, private_key=Expression(f"tls_private_key.k.private_key_{form}"))

    assert marks(server) == ["ran"]


def test_key_from_an_ephemeral_variable_with_crlf(either, server):
    server.start()
    either.project.set(key=server.key.private.replace("\n", "\r\n"))
    block = 'provisioner "remote-exec" { inline = ["echo shown"] }'
    result = either.apply(block, 'variable "key" { ephemeral = true }', private_key=Expression("var.key"))

    assert "(remote-exec): shown" in result.stdout


def test_password_from_an_ephemeral_resource(settle, server):
    server.start()
    lease = 'ephemeral "random_password" "p" { length = 8 }'
    settle.project.configure(lease)
    password = Expression(f'substr("${{ephemeral.random_password.p.result}}{PASSWORD}", 8, -1)')
    settle.apply(beside=lease, private_key=None, password=password)

    assert marks(server) == ["ran"]


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_certificate(either, server, tmp_path, kind):
    authority, key = Key(tmp_path / "authority"), Key(tmp_path / "key", kind)
    server.authorize(f"cert-authority {authority.public}")
    server.start()
    either.apply(private_key=key.private, certificate=authority.certify(key, "-n", USER).read_text())

    assert marks(server) == ["ran"]


def test_unusable_keys_fail_at_once_and_are_not_quoted(settle, server, tmp_path):
    locked, authority = Key(tmp_path / "locked", "ed25519", "-N", "phrase"), Key(tmp_path / "authority")
    for name, text, flaw in [
        ("private_key", locked.private, "passphrase"),
        ("private_key", server.key.private[:120], "private key"),
        ("certificate", server.key.private, "certificate"),
        ("certificate", authority.certify(locked, "-n", USER).read_text(), "another key"),
        ("host_key", server.key.private, "public key"),
    ]:
        result = settle.apply(code=1, **{name: text})
        assert result.errors.names(name, flaw)
        assert max(text.split(), key=len) not in result.output


def test_refused_login_ends_at_the_timeout_and_shows_no_secret(settle, server):
    server.start()
    settle.project.environment["TF_LOG"] = "trace"
    settle.project.set(host="127.0.0.1")
    arguments = {"host": Expression("var.host"), "user": "stranger", "password": "hunter2"}
    result = settle.apply(beside='variable "host" { sensitive = true }', code=1, timeout="3s", **arguments)

    assert result.errors.names("timeout")
    assert not any(secret in result.output for secret in ("hunter2", "127.0.0.1", server.key.private.split("\n")[2]))
    assert settle.is_tainted


def test_host_that_is_still_booting(settle, server):
    server.authorize("")
    settle.configure()
    running = settle.project.start("apply", "-auto-approve")
    running.wait_for_output("Connection refused")
    server.start()
    running.wait_for_output("login was refused")
    server.authorize(server.key.public)
    settle.project.finish(running)

    assert marks(server) == ["ran"]


def test_ipv6_address(settle, server):
    server.start()

    assert f"[::ffff:127.0.0.1]:{server.port}" in settle.apply(host="::ffff:127.0.0.1").stdout
    assert marks(server) == ["ran"]


@pytest.mark.parametrize(
    "settings",
    [
        ["KexAlgorithms ecdh-sha2-nistp256", "Ciphers aes128-gcm@openssh.com"],
        ["KexAlgorithms diffie-hellman-group14-sha1", "Ciphers aes128-ctr", "MACs hmac-sha1"],
    ],
)
def test_host_with_few_algorithms(either, server, settings):
    server.start(*settings)
    either.apply()

    assert marks(server) == ["ran"]


def test_host_that_gives_no_terminal(settle, server):
    server.start("PermitTTY no")
    settle.apply()

    assert marks(server) == ["ran"]


def test_silent_script_is_kept_alive(either, server):
    server.start("LogLevel DEBUG1")
    either.configure('provisioner "remote-exec" { inline = ["until test -e done; do sleep 0.1; done"] }')
    running = either.project.start("apply", "-auto-approve", engine=either.engine)
    wait_until(lambda: "rtype keepalive" in server.log, "the host is asked whether it is there")
    (server.home / "done").touch()

    either.project.finish(running)


def test_host_without_scp(either, server):
    server.start(f"SetEnv PATH={server.home}")

    assert either.apply(code=1).errors.names("scp")


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_host_key_of_any_type_that_the_host_has(settle, server, kind):
    server.host_keys["rsa"] = Key(server.folder / "rsa", "rsa", "-b", "2048")
    certificate = Key(server.folder / "authority").certify(server.host_keys["ed25519"], "-h", "-n", "127.0.0.1")
    server.start(f"HostCertificate {certificate}")
    settle.apply(host_key=server.host_keys[kind].public)

    assert marks(server) == ["ran"]


def test_host_certificate(either, server):
    authority = Key(server.folder / "authority")
    server.start(f"HostCertificate {authority.certify(server.host_keys['ecdsa'], '-h', '-n', '127.0.0.1')}")
    either.apply(host_key=authority.public)

    assert marks(server) == ["ran"]


@pytest.mark.parametrize(
    ("flags", "flaw"),
    [(None, "SHA256"), (["-n", "elsewhere"], "other host names"), (["-n", "127.0.0.1", "-V", "-2d:-1d"], "expired")],
)
def test_untrusted_host_is_sent_no_credential(settle, server, flags, flaw):
    trusted = Key(server.folder / "trusted")
    certificates = [trusted.certify(server.host_keys["ed25519"], "-h", *flags)] if flags else []
    server.start("LogLevel DEBUG1", *(f"HostCertificate {path}" for path in certificates))

    assert settle.first_refusal(host_key=trusted.public, password=PASSWORD).stdout.names("host key", flaw)
    assert "kex: host key algorithm" in server.log
    assert "userauth-request" not in server.log


def test_agent_is_used_and_forwarded_by_default(either, server):
    server.start()
    with sshd.agent([server.key]) as socket:
        either.project.environment["SSH_AUTH_SOCK"] = socket
        either.apply(2 * 'provisioner "remote-exec" { inline = ["ssh-add -L >> marks"] }\n', private_key=None)

    assert marks(server) == 2 * [server.key.public.strip()]


def test_agent_can_be_switched_off(either, server):
    server.start()
    with sshd.agent([server.key]) as socket:
        either.project.environment["SSH_AUTH_SOCK"] = socket
        either.apply('provisioner "remote-exec" { inline = ["echo x$SSH_AUTH_SOCK >> marks"] }', agent=False)

    assert marks(server) == ["x"]


@pytest.mark.parametrize("by", ["comment", "file"])
def test_agent_identity_is_offered_first(either, server, tmp_path, by):
    server.start("MaxAuthTries 2")
    either.project.write("login.pub", server.key.public)
    with sshd.agent([*(Key(tmp_path / f"other{number}") for number in range(3)), server.key]) as socket:
        either.project.environment["SSH_AUTH_SOCK"] = socket
        either.apply(private_key=None, agent_identity={"comment": "user", "file": "login"}[by])

    assert marks(server) == ["ran"]


def test_missing_agent_matters_only_if_it_is_asked_for(settle, server, tmp_path):
    server.start()
    settle.project.environment["SSH_AUTH_SOCK"] = str(tmp_path / "gone")

    assert settle.apply(MARK, agent=True, code=1).errors.names("SSH_AUTH_SOCK")
    settle.apply()
    assert marks(server) == ["ran"]
