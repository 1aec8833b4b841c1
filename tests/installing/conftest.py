"""A project whose registry hosts all lead to one server on the loopback address."""

import ssl
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from installing.keys import SigningKey, make_certificate
from installing.registry import Registry
from installing.steps import package
from mocks.server import listening
from support.project import Project

HOSTS = ("registry.opentofu.org", "registry.terraform.io", "my-registry.example.com")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> tuple[Path, Path]:
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def tls(certificate: tuple[Path, Path]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    return context


@pytest.fixture(scope="session")
def signing_key(tmp_path_factory: pytest.TempPathFactory) -> SigningKey:
    return SigningKey(tmp_path_factory.mktemp("pgp") / "key.pem")


@pytest.fixture
def registry(project: Project, certificate: tuple[Path, Path], signing_key: SigningKey) -> Iterator[Registry]:
    """Further settings go into other files of `home/.terraform.d`."""
    registry = Registry(certificate, signing_key)
    services = f'"providers.v1" = "{registry.url}/providers/"\n"modules.v1" = "{registry.url}/modules/"'
    project.write("home/.tofurc", "".join(f'host "{host}" {{\nservices = {{\n{services}\n}}\n}}\n' for host in HOSTS))
    del project.environment["TF_CLI_CONFIG_FILE"]
    project.environment |= {"HOME": str(project.folder / "home"), "SSL_CERT_FILE": str(certificate[0])}
    # git may use no network at all.
    project.environment |= {"GIT_ALLOW_PROTOCOL": "file", "GIT_CONFIG_NOSYSTEM": "1"}
    with listening(registry):
        yield registry


@pytest.fixture
def repository(project: Project, registry: Registry) -> Path:
    """It has the tags `v1` and `release/v2`, and git takes it for `acme/net` on GitHub."""
    folder = project.folder / "acme/net.git"
    aliases = "insteadOf = https://github.com/\ninsteadOf = ssh://git@github.com/"
    user = "[user]\nname = Test\nemail = test@example.com"
    project.write("home/.gitconfig", f'[url "file://{project.folder}/"]\n{aliases}\n{user}\n')
    for tag in ("v1", "release/v2"):
        for name, text in package(tag).items():
            project.write(f"acme/net.git/{name}", text)
        for command in (["init"], ["add", "."], ["commit", "-m", tag], ["tag", tag]):
            subprocess.run(["git", *command], cwd=folder, env=project.environment, check=True, capture_output=True)
    return folder
