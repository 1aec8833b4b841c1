"""The `consul` backend on a real agent: logins, large states, and sessions that end."""

import base64
import gzip
import json
import random
from dataclasses import replace
from urllib.parse import quote

import pytest

from backends.relay import Step
from backends.stores import lock_id
from mocks.faults import refuse
from mocks.server import Reply
from support import tools
from support.consul import SERVER_NAME
from support.processes import wait_until

NOTE = """
    variable "text" { default = "first" }
    output "text" {
      value     = var.text
      sensitive = true
    }
"""


def noise(size):
    return base64.b64encode(random.randbytes(size)).decode()


def start_holder(project, engine=None):
    holder = project.start("apply", "-var=text=held", engine=engine)
    holder.wait_for_output("Only 'yes'")
    return holder


@pytest.fixture
def path(consul):
    return consul.arguments["path"]


@pytest.fixture
def applied(project, consul):
    consul.declare(project)
    project.configure(NOTE)
    project.apply()
    return project


@pytest.fixture
def session(consul_agent, path):
    """The one that holds the lock now."""
    return lambda: (consul_agent.call("GET", f"kv/{quote(path)}/.lock") or [{}])[0].get("Session")


@pytest.mark.parametrize("compresses", [False, True])
def test_engines_take_turns_on_a_state_that_grows_and_shrinks(project, consul, consul_agent, path, compresses):
    consul.having(gzip=compresses).declare(project)
    project.configure(NOTE)
    project.apply(text=(text := noise(600_000)))
    assert project.tofu("output", "-raw", "text").stdout == text
    assert len(consul_agent.keys(path)) == 3

    project.set(text=(text := noise(600_000)))
    project.tofu("apply", "-auto-approve")
    assert project.output("text") == text
    project.apply(text="small")
    assert consul_agent.keys(path) == [path]
    stored = consul_agent.value(path)
    assert json.loads(gzip.decompress(stored) if compresses else stored)["outputs"]["text"]["value"] == "small"


def test_damaged_chunks_are_refused_and_those_of_a_workspace_go_with_it(applied, consul_agent, path):
    applied.run("workspace", "new", "blue")
    applied.apply(text=noise(300_000))
    chunk = json.loads(consul_agent.value(f"{path}-env:blue"))["chunks"][0]
    whole, address = consul_agent.value(chunk), f"kv/{quote(chunk)}"
    consul_agent.call("PUT", address, whole.replace(b'"serial"', b'"cereal"'))
    assert applied.plan(code=1).errors.names("hash")
    consul_agent.call("DELETE", address)
    assert applied.plan(code=1).errors.names("chunk", "missing")

    consul_agent.call("PUT", address, whole)
    applied.run("workspace", "select", "default")
    applied.run("workspace", "delete", "blue")
    assert consul_agent.keys(path) == [path]


def test_agent_with_a_lower_limit_gets_chunks(applied, relayed_consul, consul_agent, path):
    relayed_consul.relay.faults.append(refuse(Reply(413), lambda it: it.path == "/v1/txn" and len(it.body) > 5000))
    applied.apply(text=(text := noise(5000)))
    assert len(consul_agent.keys(path)) == 2
    assert applied.output("text") == text


def test_without_locks_a_write_does_not_undo_that_of_another(project, elsewhere, consul, session):
    for folder in (project, elsewhere):
        consul.having(lock=False).declare(folder)
        folder.configure(NOTE)
    holder = start_holder(project)
    assert not session()
    elsewhere.apply(text="faster")
    assert project.finish(holder, code=1, answer="yes\n").errors.names("another run has written")
    assert elsewhere.output("text") == "faster"


def test_session_is_renewed_and_replaced_when_it_ends(applied, relayed_consul, consul_agent, session):
    holder, first = start_holder(applied), session()
    wait_until(lambda: any(it.path.endswith(f"renew/{first}") for it in relayed_consul.relay.log), "it is renewed")
    consul_agent.call("PUT", f"session/destroy/{first}")
    wait_until(session, "the lock is taken again", 0.1)
    assert lock_id(applied.plan(code=1).errors) == session() != first
    applied.finish(holder, answer="yes\n")
    assert (applied.output("text"), session()) == ("held", None)


@pytest.mark.parametrize("has_rival", [False, True])
def test_write_takes_a_lost_lock_again_unless_another_has_it(applied, elsewhere, relayed_consul, session, has_rival):
    # The loss then shows only at the write.
    relayed_consul.relay.faults.append(refuse(Reply(200), lambda request: "/renew/" in request.path))
    holder = start_holder(applied)
    applied.run("force-unlock", "-force", session())
    if has_rival:
        relayed_consul.store.declare(elsewhere)
        elsewhere.configure(NOTE)
        start_holder(elsewhere)
    theirs = session()
    result = applied.finish(holder, code=int(has_rival), answer="yes\n")
    assert result.errors.names("lock was lost") == has_rival
    assert (applied.output("text"), session()) == ("first" if has_rival else "held", theirs)


def test_each_engine_lifts_the_lock_of_the_other(applied, consul_agent, path, session):
    for engine, lifter in [(tools.tofu(), applied.run), (tools.settle(), applied.tofu)]:
        start_holder(applied, engine).kill()
        assert lock_id(applied.plan(code=1).errors) == session()
        lifter("force-unlock", "-force", session())
        assert consul_agent.keys(path) == [path]


def test_token_needs_only_the_rights_that_tofu_needs(applied, consul_agent, path):
    def use(keys, sessions):
        rules = f'key_prefix "{path}" {{ policy = "{keys}" }}\nsession_prefix "" {{ policy = "{sessions}" }}'
        applied.environment["CONSUL_HTTP_TOKEN"] = consul_agent.token_with(rules)

    use("write", "write")
    applied.apply(text=noise(300_000))
    use("read", "write")
    assert applied.plan(code=1).errors.names("cannot lock", "Permission denied")
    assert applied.apply("-lock=false", text="second", code=1).errors.names("Permission denied")
    use("deny", "write")
    assert applied.run("state", "pull", code=1).errors.names("Permission denied")


def test_token_of_the_block_comes_before_the_file_and_that_before_the_variable(applied, consul, consul_agent):
    applied.write("token", f"{consul_agent.token}\r\n")
    applied.environment |= {"CONSUL_HTTP_TOKEN": "wrong", "CONSUL_HTTP_TOKEN_FILE": "token"}
    applied.assert_at_rest()
    applied.write("token", "wrong")
    assert "wrong" not in applied.plan(code=1).output
    replace(consul, environment={}).having(access_token=consul_agent.token).declare(applied)
    applied.run("init", "-reconfigure")
    applied.assert_at_rest()


def test_requests_go_where_those_of_tofu_go(project, relayed_consul, path):
    relay, seen = relayed_consul.relay, []
    relay.faults.append(refuse(Reply(404, headers={"X-Consul-Index": "1"}), lambda request: True))
    project.environment |= {"CONSUL_HTTP_AUTH": "me:a:b", "CONSUL_NAMESPACE": "team", "CONSUL_PARTITION": "east"}
    relayed_consul.store.having(address=f"{relay.url}/behind/proxy", datacenter="dc2").declare(project)
    for engine in [project.tofu, project.run]:
        relay.log.clear()
        engine("init", "-reconfigure")
        engine("workspace", "list")
        scope = ("dc", "ns", "partition")
        seen.append({(it.path, it.headers["authorization"], *map(it.query.get, scope)) for it in relay.log})
    assert seen[0] == seen[1]


def test_path_means_the_key_that_tofu_reads_for_it(applied, consul, path):
    consul.having(path="/./" + path.replace("/", "//")).declare(applied)
    applied.run("init", "-reconfigure")
    applied.assert_at_rest()
    applied.apply(text="second")
    assert applied.tofu("output", "-raw", "text").stdout == "second"


def test_404_from_something_else_is_not_an_empty_state(applied, relayed_consul):
    relayed_consul.relay.faults.append(refuse(Reply(404, b"<html>"), relayed_consul.during(Step.READ)))
    assert applied.plan(code=1).errors.names("404")


def test_unix_socket_and_tls(applied, consul, consul_agent):
    def check(code=0, **arguments):
        consul.having(**arguments).declare(applied)
        result = applied.run("init", "-reconfigure", code=code)
        assert code or applied.output("text") == applied.tofu("output", "-raw", "text").stdout == "first"
        return result

    check(address=f"unix://{consul_agent.socket}")
    files = {"cert_file": str(consul_agent.client.path), "key_file": str(consul_agent.client.key)}
    secured = {"address": consul_agent.tls_host, "scheme": "https", "ca_file": str(consul_agent.root.path)} | files
    assert check(1, **secured).errors.names("certificate")
    applied.environment["CONSUL_TLS_SERVER_NAME"] = f"{SERVER_NAME}:8501"
    check(**secured)

    applied.environment |= {
        "CONSUL_HTTP_ADDR": f"http://{consul_agent.tls_host}",
        "CONSUL_HTTP_SSL": "true",
        "CONSUL_CLIENT_CERT": files["cert_file"],
        "CONSUL_CLIENT_KEY": files["key_file"],
        "CONSUL_CAPATH": "roots",
    }
    applied.write("roots/ours.pem", consul_agent.root.pem)
    check(address=None)
    applied.environment |= {"CONSUL_CAPATH": "", "CONSUL_TLS_SERVER_NAME": "", "CONSUL_HTTP_SSL_VERIFY": "false"}
    check(address=None)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"path": None}, "path"),
        ({"path": "/"}, "path"),
        ({"path": "team/../../state"}, "path"),
        ({"scheme": "ftp"}, "scheme"),
        ({"cert_file": "backend.tf"}, "key_file"),
        ({"key_file": "-----BEGIN hush"}, "path"),
        ({"access_token": "hush\nhush"}, "token"),
    ],
)
def test_bad_settings_are_refused(project, consul, arguments, named):
    consul.having(**arguments).declare(project)
    errors = project.run("init", code=1).errors
    assert errors.names(named) and "hush" not in errors
