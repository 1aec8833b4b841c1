"""The `gcp_kms` key provider, on a mock of Cloud KMS."""

import json
from dataclasses import replace

from encryption.steps import SECRET, check_sharing, encrypt, keyed, target
from mocks.faults import first, refuse
from mocks.google.logins import CLIENT
from mocks.google.server import refusal

KEY = "projects/p/locations/global/keyRings/r/cryptoKeys/k"


def method(more='access_token = "given-token"', key=KEY, length=32):
    return keyed("gcp_kms", f'kms_encryption_key = "{key}"\nkey_length = {length}\n{more}')


def test_the_engines_share_a_state_as_an_impersonated_account(project, google):
    project.write("login.json", json.dumps({"type": "authorized_user", "refresh_token": "secret-of-person"} | CLIENT))
    login = """
        credentials                           = "login.json"
        impersonate_service_account           = "keys@p.test"
        impersonate_service_account_delegates = ["a@p.test"]
    """
    with google.kms.serving_grpc():
        check_sharing(project, method(login))
    assert google.kms.callers == {"person > a@p.test > keys@p.test"}


def test_the_version_of_a_key_and_throttling(project, google):
    google.logins.has_machine_account = True
    project.environment["GOOGLE_BACKEND_CREDENTIALS"] = "only for the backend"
    encrypt(project, method("", f"{KEY}/cryptoKeyVersions/3", 16), target())
    google.faults.append(refuse(refusal(429, "Quota exceeded"), first(1)))
    project.apply()
    assert project.output("kept") == f"{SECRET}-0"
    asked = [it.path.removeprefix(f"/v1/{KEY}") for it in google.writes()]
    assert asked == ["/cryptoKeyVersions/3:encrypt"] * 2 + [":decrypt"]


def test_a_failure_names_its_cause(project, google):
    def damage(request, proceed):
        reply = proceed(request)
        return replace(reply, body=reply.body | {"ciphertext": "AAAA"})

    for declaration, faults, named in (
        (method(key="k"), [], "kms_encryption_key"),
        (method(length=1025), [], "key_length"),
        (method(""), [], "gcloud auth application-default login"),
        (method(), [refuse(refusal(403, "Permission 'useToEncrypt' denied"))], "useToEncrypt"),
        (method(), [damage], "checksum"),
    ):
        google.faults[:] = faults
        encrypt(project, declaration, target())
        assert project.apply(code=1).errors.names("key_provider.gcp_kms.main", named)

    google.faults.clear()
    project.apply()
    encrypt(project, method(key=f"{KEY}-other"), target())
    assert project.plan(code=1).errors.names("ciphertext is invalid")
