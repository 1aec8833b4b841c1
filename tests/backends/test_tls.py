"""Which certificates are accepted, and which refused. tofu is asked each time too."""

import ssl
from dataclasses import replace

import pytest

from backends.front import Response, server_context
from backends.stores import Store
from support.certificates import AUTHORITY, FUTURE, LOOPBACK, PAST, openssl

both_versions = pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])


def check(project, front, refusal=None, host="127.0.0.1", **arguments):
    """`refusal` has words of settle's message. No request may reach a server that is refused."""
    front.store(f"https://{host}:{front.server_port}").having(retry_max=0, **arguments).declare(project)
    for engine in (project.tofu, project.run):
        front.requests.clear()
        result = engine("init", "-reconfigure", code=1 if refusal else 0)
        assert bool(front.requests) != bool(refusal)
    assert not refusal or result.errors.names(refusal)


def alone(server):
    return server, server


def under(make, root, *between, server=(LOOPBACK,), **how):
    """A server's certificate below a CA for each list of extensions in `between`, and its root."""
    issuer = root
    for extensions in between:
        issuer = make(*extensions, by=issuer)
    return make(*server, by=issuer, **how), root


REQUIRES_POLICY = "policyConstraints=requireExplicitPolicy:0"
LONG_ID = "1.3.6.1.4.1.311.21.8.16245382.12313948.10571683.3565079.1665071.100.15924968.15384388.1234567"


def with_policy(make, of_server, *of_issuer):
    issuer = [AUTHORITY, REQUIRES_POLICY, "certificatePolicies=1.2.3.4", *of_issuer]
    return under(make, make(AUTHORITY), issuer, server=[LOOPBACK, f"certificatePolicies={of_server}"])


def limited(make, limits, names=LOOPBACK):
    return under(make, make(AUTHORITY, f"nameConstraints=critical,{limits}"), [AUTHORITY], server=[names])


ACCEPTED = {
    "its own CA": lambda make: alone(make(AUTHORITY, LOOPBACK, key="RSA")),
    "self-signed and no CA": lambda make: alone(make("basicConstraints=CA:FALSE", LOOPBACK)),
    "trusted without its issuer": lambda make: alone(make(LOOPBACK, by=make(AUTHORITY))),
    "a CA below a CA": lambda make: under(make, make(AUTHORITY), server=[AUTHORITY, LOOPBACK]),
    "root of version 1": lambda make: under(make, make(key="RSA")),
    "intermediate": lambda make: under(make, make(f"{AUTHORITY},pathlen:1"), [f"{AUTHORITY},pathlen:0"]),
    "without limits": lambda make: under(
        make, make(f"{AUTHORITY},pathlen:2147483647"), dates=["19600101000000Z", "99991231235959Z"]
    ),
    "any purpose": lambda make: under(make, make(AUTHORITY), server=[LOOPBACK, "extendedKeyUsage=anyExtendedKeyUsage"]),
    "permitted names": lambda make: limited(make, "permitted;DNS:localhost,permitted;IP:127.0.0.0/255.0.0.0"),
    "required policy": lambda make: with_policy(make, f"{LONG_ID},1.2.3.4"),
    "any policy": lambda make: with_policy(make, "anyPolicy"),
    "mapped policy": lambda make: with_policy(make, "1.2.3.5", "policyMappings=1.2.3.4:1.2.3.5"),
    "root that requires a policy": lambda make: under(make, make(AUTHORITY, REQUIRES_POLICY)),
    "odd identifiers": lambda make: alone(make(f"{LOOPBACK},RID:1.2.3", "1.2.3=DER:0500", f"{LONG_ID}=DER:0500")),
    "P-384 with SHA-512": lambda make: under(make, make(AUTHORITY, key="P-384"), key="P-384", digest="sha512"),
    "P-521": lambda make: under(make, make(AUTHORITY, key="P-521"), key="P-521"),
    "Ed25519": lambda make: under(make, make(AUTHORITY, key="ED25519"), key="ED25519"),
}


@both_versions
@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted_certificate(project, front, make_certificate, case, version):
    server, root = ACCEPTED[case](make_certificate)
    front.tls = server_context(server, version)
    check(project, front, client_ca_certificate_pem=root.pem)


def forged(make, key):
    return make(LOOPBACK, by=make(AUTHORITY, name="root", key=key)), make(AUTHORITY, name="root", key=key)


ELSEWHERE = "subjectAltName=IP:127.0.0.2,DNS:a.test"
FOR_CLIENTS = "extendedKeyUsage=clientAuth"
REFUSED = {
    "another CA": ("issuer", lambda make: (make(AUTHORITY, LOOPBACK), make(AUTHORITY, LOOPBACK))),
    "a CA of the same name": ("signature", lambda make: forged(make, "P-256")),
    "a CA of the same name, on P-521": ("signature", lambda make: forged(make, "P-521")),
    "SHA-1": ("signature", lambda make: under(make, make(AUTHORITY, key="RSA"), digest="sha1")),
    "other name": ("names", lambda make: under(make, make(AUTHORITY), server=[ELSEWHERE])),
    "own CA, other name": ("names", lambda make: alone(make(AUTHORITY, ELSEWHERE))),
    "version 1, with a common name": ("names", lambda make: under(make, make(AUTHORITY), server=[], name="127.0.0.1")),
    "expired": ("valid", lambda make: under(make, make(AUTHORITY), dates=PAST)),
    "own CA, expired": ("valid", lambda make: alone(make(AUTHORITY, LOOPBACK, dates=PAST))),
    "not yet valid": ("valid", lambda make: under(make, make(AUTHORITY), dates=FUTURE)),
    "expired root": ("valid", lambda make: under(make, make(AUTHORITY, dates=PAST))),
    "for clients": ("servers", lambda make: alone(make(AUTHORITY, LOOPBACK, FOR_CLIENTS))),
    "root for clients": ("servers", lambda make: under(make, make(AUTHORITY, FOR_CLIENTS))),
    "root that is no CA": ("sign", lambda make: under(make, make("basicConstraints=CA:FALSE"))),
    "root whose key may not sign": ("sign", lambda make: under(make, make(AUTHORITY, "keyUsage=digitalSignature"))),
    "issued by a server": ("sign", lambda make: under(make, make(AUTHORITY), [ELSEWHERE])),
    "intermediate of version 1": ("sign", lambda make: under(make, make(AUTHORITY), [])),
    "too long": ("fewer", lambda make: under(make, make(f"{AUTHORITY},pathlen:0"), [AUTHORITY])),
    "critical extension": ("critical", lambda make: alone(make(LOOPBACK, "1.2.3.4=critical,ASN1:NULL"))),
    "missing policy": ("policy", lambda make: under(make, make(AUTHORITY), [AUTHORITY, REQUIRES_POLICY])),
    "policy twice": ("malformed", lambda make: alone(make(LOOPBACK, "2.5.29.32=DER:300c300406022a03300406022a03"))),
    "other policy": ("policy", lambda make: with_policy(make, "1.2.3.5")),
    "policy that is mapped away": (
        "policy",
        lambda make: with_policy(make, "1.2.3.4", "policyMappings=1.2.3.4:1.2.3.5"),
    ),
    "any policy, inhibited": ("policy", lambda make: with_policy(make, "anyPolicy", "inhibitAnyPolicy=0")),
    "name not permitted": ("vouch", lambda make: limited(make, "permitted;DNS:a.test")),
    "address excluded": ("vouch", lambda make: limited(make, "excluded;IP:127.0.0.0/255.0.0.0")),
    "wildcard excluded": ("vouch", lambda make: limited(make, "excluded;DNS:b.a.test", f"{LOOPBACK},DNS:*.a.test")),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_certificate(project, front, make_certificate, case):
    refusal, make_both = REFUSED[case]
    server, root = make_both(make_certificate)
    front.tls = server_context(server)
    check(project, front, refusal, client_ca_certificate_pem=root.pem)


def test_renewed_root_counts_beside_the_expired_one(project, front, make_certificate):
    old = make_certificate(AUTHORITY, name="root", dates=PAST)
    new = make_certificate(AUTHORITY, name="root", key=old.key)
    front.tls = server_context(make_certificate(LOOPBACK, by=old))
    check(project, front, host="localhost", client_ca_certificate_pem=old.pem + new.pem)


@both_versions
def test_version_1_is_accepted_without_verification(project, front, make_certificate, version):
    front.tls = server_context(make_certificate(by=make_certificate(AUTHORITY), key="RSA"), version)
    check(project, front, skip_cert_verification=True)


@both_versions
@pytest.mark.parametrize("skips", [False, True])
def test_server_without_the_key_is_refused(project, front, make_certificate, version, skips):
    server = make_certificate(AUTHORITY, LOOPBACK)
    # OpenSSL compares only the public half with the certificate. This byte is in the private half.
    key = bytearray(openssl("ec", "-in", server.key, "-outform", "DER"))
    key[20] ^= 1
    wrong = project.folder / "wrong.pem"
    wrong.write_text(ssl.DER_cert_to_PEM_cert(bytes(key)).replace("CERTIFICATE", "EC PRIVATE KEY"))
    front.tls = server_context(replace(server, key=wrong), version)
    check(project, front, "handshake", client_ca_certificate_pem=server.pem, skip_cert_verification=skips)


def ask_for_clients(front, server, authority, version=ssl.TLSVersion.TLSv1_3):
    front.tls = server_context(server, version)
    front.tls.verify_mode = ssl.CERT_REQUIRED
    front.tls.load_verify_locations(authority.path)


@both_versions
@pytest.mark.parametrize("kind", ["RSA", "P-256", "P-521", "ED25519"])
def test_client_certificate_of_version_1(project, front, make_certificate, version, kind):
    server = make_certificate(AUTHORITY, LOOPBACK)
    client = make_certificate(by=server, key=kind)
    ask_for_clients(front, server, server, version)
    login = {"client_certificate_pem": client.pem, "client_private_key_pem": client.key.read_text()}
    check(project, front, client_ca_certificate_pem=server.pem, **login)


@pytest.mark.parametrize("kind", ["RSA", "P-384", "P-521"])
@pytest.mark.parametrize("is_mislabelled", [False, True])
def test_traditional_key_in_one_file_with_its_chain(project, front, make_certificate, kind, is_mislabelled):
    server = make_certificate(AUTHORITY, LOOPBACK)
    client = make_certificate(FOR_CLIENTS, by=make_certificate(AUTHORITY, by=server), key=kind)
    ask_for_clients(front, server, server)
    key = openssl("pkey", "-traditional", "-in", client.key).decode()
    if is_mislabelled:
        key = key.replace("RSA PRIVATE", "PRIVATE").replace("EC PRIVATE", "PRIVATE")
    both = openssl("ecparam", "-name", "secp384r1").decode() + client.chain + key
    check(project, front, skip_cert_verification=True, client_certificate_pem=both, client_private_key_pem=both)


def test_key_of_another_certificate_is_refused(project, front, make_certificate):
    client, other = make_certificate(), make_certificate()
    front.tls = server_context(other)
    login = {"client_certificate_pem": client.pem, "client_private_key_pem": other.key.read_text()}
    check(project, front, "belong", skip_cert_verification=True, **login)


def test_bundle_may_have_other_text_and_damaged_blocks(project, front, make_certificate):
    server = make_certificate(AUTHORITY, LOOPBACK)
    front.tls = server_context(server)
    begin, end = "-----BEGIN CERTIFICATE-----\n", "-----END CERTIFICATE-----\n"
    damaged = f"# Größe\n{begin}!!\n{end}{begin}AAAA\n{end}{server.key.read_text()}{begin}AAAA\n"
    check(project, front, client_ca_certificate_pem=damaged + server.pem.replace("\n", "\r\n").strip())
    check(project, front, "PEM", client_ca_certificate_pem=damaged)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_variables_name_the_roots_unless_a_ca_is_given(project, front, make_certificate, variable):
    server, other = make_certificate(AUTHORITY, LOOPBACK), make_certificate(AUTHORITY)
    front.tls = server_context(server)
    check(project, front, "issuer")
    project.environment |= {"SSL_CERT_FILE": str(other.path), "SSL_CERT_DIR": str(other.path.parent)}
    project.environment[variable] = str(server.path) if "FILE" in variable else f"missing:{server.path.parent}"
    check(project, front)
    check(project, front, "issuer", client_ca_certificate_pem=other.pem)


def test_bundle_of_s3_replaces_the_roots(project, front, make_certificate):
    server, other = make_certificate(AUTHORITY, LOOPBACK), make_certificate(AUTHORITY)
    front.tls = server_context(server)
    front.answer = lambda request: Response(403)
    endpoints = dict.fromkeys(["s3", "dynamodb", "sts", "iam"], f"https://{front.host}")
    skips = dict.fromkeys(["skip_credentials_validation", "skip_requesting_account_id", "use_path_style"], True)
    login = {"access_key": "test", "secret_key": "test", "region": "us-east-1", "max_retries": 1}
    store = Store("s3", {"bucket": "states", "key": "state", "endpoints": endpoints} | skips | login)
    for bundle, system in [(server, other), (other, server)]:
        project.environment["SSL_CERT_FILE"] = str(system.path)
        store.having(custom_ca_bundle=str(bundle.path)).declare(project)
        for engine in (project.tofu, project.run):
            front.requests.clear()
            engine("init", "-reconfigure", code=1)
            assert bool(front.requests) == (bundle == server)


def test_answer_may_end_with_the_connection(project, front, make_certificate):
    front.tls = server_context(make_certificate())
    front.answer = lambda request: replace(front.forward(request), has_length=False)
    front.store(f"https://{front.host}").having(skip_cert_verification=True).declare(project)
    project.configure('resource "terraform_data" "item" {}')
    project.tofu("apply", "-auto-approve")
    project.assert_at_rest()

    # A connection that breaks before the state looks the same as an empty answer.
    front.answer = lambda request: Response(200, has_length=False)
    assert project.plan(code=1).errors.names("cannot read")
