"""The engines inherit no SSH_AUTH_SOCK, and every connection names the port of a server that its test has started."""

from collections.abc import Iterator

import pytest

from support import sshd, tools
from support.project import Project
from support.provisioning import Provisioning


@pytest.fixture
def server() -> Iterator[sshd.Sshd]:
    with sshd.prepared() as prepared:
        yield prepared


@pytest.fixture
def bastion() -> Iterator[sshd.Sshd]:
    with sshd.prepared() as prepared:
        yield prepared


@pytest.fixture
def settle(project: Project, server: sshd.Sshd) -> Provisioning:
    project.environment["PATH"] = str(project.folder / "no-programs")
    return Provisioning(project, server, tools.settle())


@pytest.fixture(params=["settle", "tofu"])
def either(request: pytest.FixtureRequest, settle: Provisioning) -> Provisioning:
    """The test's expectations hold for tofu too."""
    return settle if request.param == "settle" else Provisioning(settle.project, settle.server, tools.tofu())
