"""An empty estate for each test."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

import pytest

from mocks.github import GitHub
from mocks.rest import Rest
from support import crossplane, github_kinds
from support.cluster import Cluster
from support.estate import Estate, Installation, install
from support.project import Project

Opener = Callable[..., Estate]


@pytest.fixture(scope="session")
def installations() -> dict[str, Installation]:
    """The latest of each provider, whose RBAC has replaced that of the one before."""
    return {}


@pytest.fixture
def open_estate(project: Project, cluster: Cluster, installations: dict[str, Installation]) -> Iterator[Opener]:
    """Takes a provider's source, and its types. Without any, it serves the CRDs of `crossplane`."""

    def opener(source: str, *types: str) -> Estate:
        if source not in installations or installations[source].types != types:
            installations[source] = (
                install(project, cluster, source, *types) if types else crossplane.install(project, cluster)
            )
        estate = Estate(project, cluster, installations[source])
        estate.clear()
        return cleanup.enter_context(closing(estate))

    with ExitStack() as cleanup:
        yield opener


@pytest.fixture
def github(project: Project) -> GitHub:
    mock = project.start_server(GitHub())
    # Credentials without a `base_url` must not lead to the real API.
    project.environment["GITHUB_BASE_URL"] = f"{mock.url}/"
    return mock


@pytest.fixture
def estate(open_estate: Opener, github: GitHub) -> Estate:
    estate = open_estate(github.source, *github_kinds.TYPES)
    estate.configure(github_kinds.credentials(github))
    return estate


@pytest.fixture
def rest_estate(open_estate: Opener, rest: Rest) -> Estate:
    estate = open_estate(rest.source, "restapi_object")
    estate.configure({"uri": rest.url, "write_returns_object": True})
    return estate


@pytest.fixture
def random_estate(open_estate: Opener) -> Estate:
    """A provider without arguments needs no ProviderConfig."""
    return open_estate("hashicorp/random", "random_password", "random_pet")
