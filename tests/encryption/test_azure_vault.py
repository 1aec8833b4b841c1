"""The `azure_vault` key provider, on a mock of Key Vault."""

import base64
import json
import os

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from backends.azure_cloud import CLIENT, TENANT, Azure, decode, install_az, site_certificate
from backends.azure_cloud import SECRET as CLIENT_SECRET
from encryption.steps import SECRET, check_sharing, encrypt, keyed, target
from mocks.faults import first, refuse
from mocks.server import Reply

VAULT = 'vault_uri = "https://team.vault.azure.net/"\nvault_key_name = "states"\nkey_length = 32'
HSM = VAULT.replace("vault.azure", "managedhsm.azure") + "\nsymmetric = true\nsymmetric_key_size = 256"


def encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class KeyVault(Azure):
    """AES stands in for RSA too: a client sees only bytes."""

    def __init__(self, certificate):
        super().__init__("127.0.0.1:0", certificate)
        self.versions, self.resource = {}, None
        self.rotate()
        self.route(r"POST /keys/([^/]+)/(?:(\w+)/)?(encrypt|decrypt)", self._operate)

    def rotate(self):
        self.current = os.urandom(16).hex()
        self.versions[self.current] = AESGCM(os.urandom(32))

    def _operate(self, request, name, version, operation):
        host = request.headers["host"]
        resource = f"https://{host.partition('.')[2]}"
        if not self.accepts(request, resource):
            assert not request.body
            fields = (
                f'authorization="https://login.microsoftonline.com/{TENANT}", resource="{self.resource or resource}"'
            )
            return Reply(401, headers={"WWW-Authenticate": f"Bearer {fields}"})
        if name != "states":
            return Reply(404, {"error": {"code": "KeyNotFound", "message": f"There is no key {name}."}})
        version, given, is_symmetric = version or self.current, request.json, "managedhsm" in host
        assert request.query["api-version"] and given["alg"] == ("A256GCM" if is_symmetric else "RSA-OAEP-256")
        key, value, iv = self.versions[version], decode(given["value"]), os.urandom(12)
        if operation == "encrypt":
            sealed = key.encrypt(iv, value, None)
            fields = {"value": sealed[:-16], "iv": iv, "tag": sealed[-16:]} if is_symmetric else {"value": iv + sealed}
        elif is_symmetric:
            fields = {"value": key.decrypt(decode(given["iv"]), value + decode(given["tag"]), None)}
        else:
            assert given.keys() == {"alg", "value"}
            fields = {"value": key.decrypt(value[:12], value[12:], None)}
        answer = {field: encode(data) for field, data in fields.items()}
        return Reply(200, answer | {"kid": f"https://{host}/keys/{name}/{version}"})


@pytest.fixture
def vault(project, tmp_path_factory):
    server = project.start_server(KeyVault(site_certificate(tmp_path_factory.mktemp("azure"))))
    project.environment |= server.environment
    install_az(project)
    return server


def test_the_engines_share_a_state(project, vault):
    project.environment |= {"ARM_TENANT_ID": TENANT, "ARM_CLIENT_ID": CLIENT}
    project.write("secret", CLIENT_SECRET)
    check_sharing(project, keyed("azure_vault", f'{VAULT}\nclient_secret_file_path = "secret"'))
    assert set(vault.ways) == {"secret"}


def test_symmetric_key_is_used_in_the_version_that_encrypted(project, vault):
    # It is meant for the provider, and neither engine heeds it here.
    project.environment["ARM_USE_CLI"] = "false"
    encrypt(project, keyed("azure_vault", HSM), target())
    vault.faults.append(refuse(Reply(429), first(1, lambda request: bool(request.body))))
    project.apply()
    vault.rotate()
    project.tofu("apply", "-auto-approve", "-var=round=1")
    vault.rotate()
    assert project.output("kept") == f"{SECRET}-1"
    assert set(vault.ways) == {"cli"}


def test_vault_gets_no_token_for_another_service(project, vault):
    vault.resource = "https://management.azure.com"
    encrypt(project, keyed("azure_vault", VAULT), target())
    assert project.apply(code=1).errors.names("not its domain")
    assert not any("authorization" in request.headers for request in vault.log)


def test_a_failure_names_its_cause(project, vault):
    for arguments, named in [
        (VAULT.replace("states", "absent"), "KeyNotFound"),
        (VAULT.replace("states", "../other"), "vault_key_name"),
        (VAULT.replace("https", "http"), "vault_uri"),
        (VAULT.replace("32", "0"), "key_length"),
        (HSM.replace("256", "196"), "symmetric_key_size"),
    ]:
        encrypt(project, keyed("azure_vault", arguments), target())
        assert project.apply(code=1).errors.names("key_provider.azure_vault.main", named)


def test_stored_version_cannot_name_another_key(project, vault):
    encrypt(project, keyed("azure_vault", VAULT), target())
    project.apply()
    stored = json.loads(project.state_file.read_text())
    [(name, metadata)] = stored["meta"].items()
    changed = json.loads(base64.b64decode(metadata)) | {"key_version": "../other"}
    stored["meta"][name] = base64.b64encode(json.dumps(changed).encode()).decode()
    project.state_file.write_text(json.dumps(stored))
    assert project.run("output", code=1).errors.names("key_version")
