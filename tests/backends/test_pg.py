"""Connection strings and tables of the `pg` backend. tofu is asked each time too."""

import os
import pwd
import shutil
import socket
import struct
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

import pytest

from backends.stores import Store
from support import postgresql
from support.certificates import AUTHORITY, LOOPBACK, Certificate, Maker
from support.postgresql import ADMIN, ADMIN_PASSWORD

LOGIN = f"user={ADMIN} password={ADMIN_PASSWORD}"
ITEM = 'resource "terraform_data" "item" { input = "é \\\\ \\"" }'


def check(project, text, refusal=None):
    """tofu writes a state and settle finds it, or else neither connects."""
    Store("pg", {"conn_str": text, "schema_name": f"team_{uuid.uuid4().hex}"}).declare(project)
    project.write("main.tf", ITEM)
    project.tofu("init", "-reconfigure", code=1 if refusal else 0)
    if refusal:
        assert project.run("init", "-reconfigure", code=1).errors.names(refusal)
    else:
        project.tofu("apply", "-auto-approve")
        project.assert_at_rest()


def plain(server):
    return f"host=127.0.0.1 port={server.port} sslmode=disable"


@pytest.mark.parametrize(
    "parameters",
    [
        "binary_parameters=yes disable_prepared_binary_result=yes fallback_application_name=ci krbsrvname=pg",
        "client_encoding=utf-8 datestyle='ISO, MDY' connect_timeout=0 sslsni=0 sslinline=false",
        "search_path='a, b' options='-c statement_timeout=60s' timezone = UTC",
        "sslrootcert=missing sslcert=missing sslkey=missing",
        "database=template1",
    ],
)
def test_parameters_of_the_driver_and_of_the_session(project, postgres, parameters):
    check(project, f"{plain(postgres)} {LOGIN} {parameters}")


def test_mistyped_parameter_is_refused(project, postgres):
    check(project, f"{plain(postgres)} {LOGIN} dbnam=other", "dbnam")


def test_empty_value_undoes_a_variable(project, postgres):
    project.environment |= {"PGDATABASE": "missing", "PGOPTIONS": "-c missing=1", "PGPASSWORD": ADMIN_PASSWORD}
    check(project, f"{plain(postgres)} user={ADMIN} dbname='' options=")


@pytest.mark.parametrize("ending", ["postgres?dbname=template1&flag", "template1?dbname=postgres#note"])
def test_database_named_twice_is_the_one_of_tofu(project, postgres, ending):
    project.environment["PGSSLMODE"] = "disable"
    check(project, f"postgres://{ADMIN}:{ADMIN_PASSWORD}@127.0.0.1:{postgres.port}/{ending}")


def test_unix_socket_with_a_password_file(project, postgres):
    lines = [f"other:*:*:{ADMIN}:wrong", "*:*:*:*:too:many", f"localhost:{postgres.port}:*:{ADMIN}:{ADMIN_PASSWORD}"]
    project.write(".pgpass", "\n".join(lines))
    (project.folder / ".pgpass").chmod(0o600)
    project.environment["HOME"] = str(project.folder)
    check(project, f"postgres:///postgres?host={postgres.folder}&port={postgres.port}&user={ADMIN}&sslmode=verify-full")


def test_user_is_the_account_by_default(project, postgres):
    name = pwd.getpwuid(os.getuid()).pw_name
    if name != ADMIN:
        postgres.query(f"CREATE ROLE \"{name}\" LOGIN SUPERUSER PASSWORD '{ADMIN_PASSWORD}'")
    project.environment["USER"] = "someone-else"
    check(project, f"{plain(postgres)} password={ADMIN_PASSWORD} dbname=postgres")


def test_server_without_tls_is_refused_by_default(project, postgres):
    check(project, f"host=127.0.0.1 port={postgres.port} {LOGIN}", "sslmode")


def test_connect_timeout_covers_a_silent_server(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        check(project, f"host=127.0.0.1 port={silent.getsockname()[1]} {LOGIN} connect_timeout=1", "connect_timeout")


def test_pooler_gets_each_parameter_by_itself_and_no_named_statement(project, postgres):
    """Like a pooler, the relay takes out a parameter that the server does not know."""
    statements = set()

    def hand_back(server, client):
        with suppress(OSError):
            while part := server.recv(65536):
                client.sendall(part)

    def relay(client):
        with (
            client,
            client.makefile("rb") as incoming,
            socket.create_connection(("127.0.0.1", postgres.port)) as server,
        ):
            threading.Thread(target=hand_back, args=(server, client), daemon=True).start()
            startup = incoming.read(struct.unpack("!I", incoming.read(4))[0] - 4).replace(b"pool\0a\0", b"")
            server.sendall(struct.pack("!I", len(startup) + 4) + startup)
            with suppress(OSError):
                while head := incoming.read(5):
                    body = incoming.read(struct.unpack("!I", head[1:])[0] - 4)
                    statements.update([body.partition(b"\0")[0]] if head.startswith(b"P") else [])
                    server.sendall(head + body)
                server.shutdown(socket.SHUT_RDWR)

    def accept(listener):
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        check(project, f"host=127.0.0.1 port={listener.getsockname()[1]} sslmode=disable {LOGIN} pool=a")
        project.run("destroy", "-auto-approve")
        listener.shutdown(socket.SHUT_RDWR)
    assert statements == {b""}


@pytest.mark.parametrize(
    ("name", "kind"), [("varchar(90)", "varchar"), ("text", "json"), ("{}.choice", "jsonb"), ("text", "bytea")]
)
def test_table_of_the_users_making(project, postgres, pg, name, kind):
    schema = pg.arguments["schema_name"]
    # Ids are the keys of locks, which other tests take too.
    columns = f"id integer GENERATED ALWAYS AS IDENTITY (START 1000000), name {name.format(schema)} UNIQUE, data {kind}"
    postgres.query(f"CREATE SCHEMA {schema}; CREATE TYPE {schema}.choice AS ENUM ('default')")
    postgres.query(f"CREATE TABLE {schema}.states ({columns})")
    pg.having(skip_table_creation=True, skip_index_creation=True).declare(project)
    project.configure(ITEM)
    project.apply()
    project.tofu("plan", "-detailed-exitcode")
    project.tofu("apply", "-auto-approve", "-replace=terraform_data.item")
    project.assert_at_rest()


@dataclass(frozen=True)
class Secured:
    """A server whose certificate has version 1, and so no names. The user `robot` logs in by certificate."""

    port: int
    root: Certificate
    robot: Certificate
    stranger: Certificate


@pytest.fixture(scope="module", params=["TLSv1.2", "TLSv1.3"])
def secured(request, tmp_path_factory):
    make = Maker(tmp_path_factory.mktemp("certificates"))
    root = make(AUTHORITY, key="RSA")
    own = make(by=root, name="localhost", key="RSA")
    rules = "hostssl all robot all cert\nhost all all all scram-sha-256\n"
    files = {"server.crt": own.pem, "server.key": own.key.read_text(), "root.crt": root.pem, "pg_hba.conf": rules}
    with postgresql.serving(files, ssl="on", ssl_ca_file="root.crt", ssl_max_protocol_version=request.param) as server:
        server.query("CREATE ROLE robot LOGIN SUPERUSER")
        yield Secured(server.port, root, make(by=root, name="robot"), make(AUTHORITY))


@pytest.mark.parametrize(
    ("parameters", "refusal"),
    [
        ("", None),
        ("sslrootcert=missing sslcert=missing", None),
        ("sslrootcert={root}", None),
        ("sslrootcert={stranger}", "issuer"),
        ("sslmode=verify-ca sslrootcert={root}", None),
        ("sslmode=verify-ca", "issuer"),
        ("sslmode=verify-ca sslrootcert=missing", "sslrootcert"),
        ("sslmode=verify-ca sslrootcert={root} host=localhost", "names"),
        ("sslmode=verify-ca sslrootcert={root} host=localhost sslsni=0", None),
        ("sslmode=verify-full sslrootcert={root} sslsni=0", "names"),
        ("sslcert={stranger} sslkey={stranger_key}", None),
    ],
)
def test_modes_of_tls(project, secured, parameters, refusal):
    files = {"root": secured.root.path, "stranger": secured.stranger.path, "stranger_key": secured.stranger.key}
    check(project, f"host=127.0.0.1 port={secured.port} {LOGIN} {parameters.format(**files)}", refusal)


def test_full_verification_of_a_self_signed_server(project, make_certificate):
    own = make_certificate(AUTHORITY, LOOPBACK)
    with postgresql.serving({"server.crt": own.pem, "server.key": own.key.read_text()}, ssl="on") as server:
        check(project, f"host=localhost port={server.port} {LOGIN} sslmode=verify-full sslrootcert={own.path}")


def test_client_certificate_inline_and_in_files(project, secured):
    address, robot = f"postgres://robot@127.0.0.1:{secured.port}/postgres?sslmode=verify-ca", secured.robot
    texts = {"sslrootcert": secured.root.pem, "sslcert": robot.pem, "sslkey": robot.key.read_text()}
    check(project, address + "&sslinline=true" + "".join(f"&{key}={quote(text)}" for key, text in texts.items()))
    project.environment["PGSSLROOTCERT"] = str(secured.root.path)
    check(project, f"{address}&sslcert={robot.path}&sslkey={robot.key}")

    # Only the account's own home counts.
    project.environment["HOME"] = str(project.folder)
    project.write(".postgresql/postgresql.crt", robot.pem)
    shutil.copy(robot.key, project.folder / ".postgresql/postgresql.key")
    check(project, address, "certificate")


def test_key_in_place_of_its_path_is_not_shown(project, secured):
    key = secured.robot.key.read_text()
    text = f"host=127.0.0.1 port={secured.port} user=robot sslcert={secured.robot.path} sslkey='{key}'"
    Store("pg", {"conn_str": text}).declare(project)
    result = project.run("init", code=1)
    assert result.errors.names("sslinline")
    assert key.splitlines()[1] not in result.output
