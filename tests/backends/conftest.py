"""A fresh state on each kind of backend."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from backends.front import Front
from backends.gcs import with_token
from backends.stores import Moto, StateServer, Store, serving_moto
from backends.strict_aws import StrictAws
from mocks.google.cloud import Google
from mocks.server import listening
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
def gcs(google: Google, elsewhere: Project) -> Store:
    elsewhere.environment |= google.environment()
    return with_token(google)


@pytest.fixture(params=["s3", "dynamodb", "gcs", "pg", "http"])
def store(request: pytest.FixtureRequest) -> Store:
    chosen: Store = request.getfixturevalue(request.param)
    return chosen


@pytest.fixture
def elsewhere(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Project]:
    """A second folder, as on another machine."""
    folder: Path = tmp_path_factory.mktemp("elsewhere")
    with ExitStack() as cleanup:
        yield Project(folder, cleanup)
