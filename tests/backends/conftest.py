"""A fresh state on each kind of backend."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from backends import pg_relay
from backends.azurerm_store import azure, azure_certificate, azurerm, azurite, relayed_azurerm  # noqa: F401
from backends.consul_store import consul, consul_agent, relayed_consul  # noqa: F401
from backends.front import Front
from backends.gcs_store import gcs, relayed_gcs  # noqa: F401
from backends.kubernetes_store import kubernetes, relayed_kubernetes  # noqa: F401
from backends.relay import Relay, Relayed, Step
from backends.stores import REMOTE, Moto, StateServer, Store, serving_moto
from backends.strict_aws import StrictAws
from mocks.server import Reply, Request, error, listening
from support import postgresql
from support.certificates import Maker
from support.project import Project


@pytest.fixture(scope="session")
def moto() -> Iterator[Moto]:
    with serving_moto() as server:
        yield server


@pytest.fixture(scope="session")
def postgres() -> Iterator[postgresql.Server]:
    with postgresql.serving() as server:
        yield server


@pytest.fixture
def state_server() -> Iterator[StateServer]:
    with listening(StateServer()) as server:
        yield server


@pytest.fixture
def front(state_server: StateServer) -> Iterator[Front]:
    with listening(Front(state_server)) as server:
        yield server


@pytest.fixture
def make_certificate(tmp_path_factory: pytest.TempPathFactory) -> Maker:
    return Maker(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def http(state_server: StateServer) -> Store:
    return state_server.store


@pytest.fixture
def s3(moto: Moto) -> Store:
    return moto.store(f"bucket-{uuid.uuid4().hex}").having(use_lockfile=True)


@pytest.fixture
def strict_aws() -> Iterator[StrictAws]:
    with listening(StrictAws()) as server:
        yield server


@pytest.fixture
def dynamodb(s3: Store) -> Store:
    return s3.having(use_lockfile=False, dynamodb_table=s3.arguments["bucket"])


@pytest.fixture
def pg(postgres: postgresql.Server) -> Store:
    login = f"{postgresql.ADMIN}:{postgresql.ADMIN_PASSWORD}"
    address = f"postgres://{login}@127.0.0.1:{postgres.port}/postgres?sslmode=disable"
    return Store("pg", {"conn_str": address, "schema_name": f"team_{uuid.uuid4().hex}"})


@pytest.fixture
def local(tmp_path_factory: pytest.TempPathFactory) -> Store:
    return Store("local", {"path": str(tmp_path_factory.mktemp("shared") / "team.tfstate")})


@pytest.fixture(params=REMOTE)
def store(request: pytest.FixtureRequest) -> Store:
    chosen: Store = request.getfixturevalue(request.param)
    return chosen


@pytest.fixture(params=REMOTE)
def relayed(request: pytest.FixtureRequest) -> Relayed:
    chosen: Relayed = request.getfixturevalue(f"relayed_{request.param}")
    return chosen


@pytest.fixture
def relayed_http(project: Project, http: Store) -> Relayed:
    relay = project.start_server(Relay(http.arguments["address"]))
    store = http.having(**dict.fromkeys(["address", "lock_address", "unlock_address"], f"{relay.url}/state"))
    steps = {"GET": Step.READ, "POST": Step.WRITE, "LOCK": Step.LOCK, "UNLOCK": Step.UNLOCK}
    return Relayed(store, relay, lambda request: steps[request.method], error(429, "Slow down"), error(403, "No"))


def _relayed_aws(project: Project, store: Store) -> Relayed:
    def step_of(request: Request) -> Step | None:
        if request.path.endswith(".tfstate"):
            return {"GET": Step.READ, "HEAD": Step.READ, "PUT": Step.WRITE}.get(request.method)
        if request.path.endswith(".tflock"):
            return {"PUT": Step.LOCK, "DELETE": Step.UNLOCK}.get(request.method)
        action = "" if b"-md5" in request.body else request.headers.get("x-amz-target", "").rpartition(".")[2]
        return {"PutItem": Step.LOCK, "DeleteItem": Step.UNLOCK}.get(action)

    def refusal(status: int, code: str) -> Reply:
        return Reply(status, f"<Error><Code>{code}</Code></Error>".encode(), "application/xml")

    relay = project.start_server(Relay(store.arguments["endpoints"]["s3"]))
    store = store.having(endpoints=dict.fromkeys(store.arguments["endpoints"], relay.url))
    return Relayed(store, relay, step_of, refusal(503, "SlowDown"), refusal(403, "AccessDenied"))


@pytest.fixture
def relayed_s3(project: Project, s3: Store) -> Relayed:
    return _relayed_aws(project, s3)


@pytest.fixture
def relayed_dynamodb(project: Project, dynamodb: Store) -> Relayed:
    return _relayed_aws(project, dynamodb)


@pytest.fixture
def relayed_pg(project: Project, postgres: postgresql.Server, pg: Store) -> Relayed:
    relay = project.start_server(pg_relay.PgRelay(postgres.port))
    store = pg.having(conn_str=pg.arguments["conn_str"].replace(f"127.0.0.1:{postgres.port}", relay.host))
    return Relayed(store, relay, pg_relay.step_of, pg_relay.THROTTLED, pg_relay.DENIED)


@pytest.fixture
def elsewhere(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Project]:
    """A second folder, as on another machine."""
    folder: Path = tmp_path_factory.mktemp("elsewhere")
    with ExitStack() as cleanup:
        yield Project(folder, cleanup)
