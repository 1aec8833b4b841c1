"""CRDs in the style of Crossplane's, on moto."""

from collections.abc import Callable, Iterator
from typing import Any

import boto3  # type: ignore[import-untyped]
import pytest

from mocks.moto_front import MotoFront
from support import crossplane
from support.cluster import Cluster, serving
from support.estate import Estate, Installation


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """A cluster apart, since these CRDs have the names of settle's own."""
    with serving(tmp_path_factory.mktemp("crossplane")) as server:
        yield server


@pytest.fixture(scope="session")
def installations() -> dict[str, Installation]:
    return {}


@pytest.fixture
def aws_estate(aws: MotoFront, open_estate: Callable[..., Estate]) -> Estate:
    """Its credentials are a file without a region, as Crossplane's users have them. It ends before moto does."""
    estate = open_estate(crossplane.SOURCE)
    place = estate.put_secret("aws", credentials="[default]\naws_access_key_id = one\naws_secret_access_key = two\n")
    for kind in ("ProviderConfig", "ClusterProviderConfig"):
        estate.submit(kind, {"name": "default"}, {"credentials": {"source": "Secret", "secretRef": place}})
    return estate


@pytest.fixture
def cloud(aws: MotoFront) -> Callable[..., Any]:
    """Gives a service's client, which goes past the log."""
    keys = {"aws_access_key_id": "one", "aws_secret_access_key": "two"}
    return lambda service, region="eu-west-1": boto3.client(service, region, endpoint_url=aws.moto_url, **keys)
