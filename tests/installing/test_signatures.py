"""Which keys may vouch for a release. Every verdict is also asked of tofu."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest

from installing.keys import (
    CRITICAL_NOTATION,
    CRITICAL_PACKET,
    CRITICAL_PRIVATE_PART,
    CRITICAL_TARGET,
    DAMAGED_NOTATION,
    FOR_SIGNING,
    KEY_EXPIRED,
    MAIN_USER,
    MAY_CERTIFY,
    MAY_ENCRYPT,
    MAY_SIGN,
    NOT_EXPORTABLE,
    PRIVATE_PACKET,
    SIGNATURE_EXPIRED,
    USER_AGAIN,
    SigningKey,
    armored,
    cut_within,
    in_legacy_framing,
    with_algorithm,
    with_issuer,
    with_unsigned,
)
from installing.registry import Page, Registry
from installing.steps import init_both, require
from support.project import Project

UNREADABLE, UNKNOWN, REVOKED = "cannot be read", "No key", "is revoked"


@dataclass
class Release:
    """`own` and its subkey `sub` are the publisher's."""

    own: SigningKey
    sub: SigningKey
    other: SigningKey
    sums: bytes

    def with_subkey(self, packets: bytes) -> "Offer":
        return [self.own.certificate(MAY_CERTIFY) + packets], self.sub.sign(self.sums)

    def with_keys(self, *keys: bytes | str) -> "Offer":
        return list(keys), self.own.sign(self.sums)

    def with_signature(self, signature: bytes) -> "Offer":
        return [self.own.armor], signature


# The registry's keys, as packets or armored, and the signature.
Offer = tuple[list[bytes | str], bytes]
Case = Callable[[Release], Offer]

GOOD: dict[str, Case] = {
    "subkey": lambda r: r.with_subkey(r.own.subkey(r.sub)),
    "second subkey": lambda r: r.with_subkey(r.own.subkey(r.other, MAY_ENCRYPT) + r.own.subkey(r.sub)),
    "renewed subkey": lambda r: r.with_subkey(r.own.subkey(r.sub, more=KEY_EXPIRED) + r.own.binding(r.sub, later=9)),
    "other subkey revoked": lambda r: r.with_subkey(
        r.own.subkey(r.other) + r.own.subkey_revocation(r.other) + r.own.subkey(r.sub)
    ),
    "endorsed key": lambda r: r.with_keys(r.own.certificate() + r.other.endorsement(r.own)),
    "old user revoked": lambda r: r.with_keys(
        r.own.certificate() + r.own.user(MAY_SIGN, MAIN_USER, b"Old", later=9) + r.own.user_revocation(b"Old")
    ),
    "main user decides": lambda r: r.with_keys(
        r.own.certificate(more=MAIN_USER) + r.own.user(MAY_CERTIFY, KEY_EXPIRED, b"New", later=9)
    ),
    "user given again": lambda r: r.with_keys(r.own.certificate(MAY_CERTIFY, MAIN_USER) + r.own.user(MAY_SIGN)),
    "private packet": lambda r: r.with_keys(r.own.certificate() + PRIVATE_PACKET),
    "beside an unknown algorithm": lambda r: r.with_keys(
        r.own.certificate() + with_algorithm(r.own.endorsement(r.own), 100)
    ),
    "consent by MD5, renewed": lambda r: r.with_subkey(
        r.sub.subkey_packet()
        + r.own.binding(r.sub, consent=r.sub.consent(r.own, digest="md5"))
        + r.own.binding(r.sub, later=9)
    ),
    "second in the list": lambda r: r.with_keys(r.other.armor, r.own.armor),
    "second in a block": lambda r: r.with_keys(r.other.certificate() + r.own.certificate()),
    "after a bare key in a block": lambda r: r.with_keys(r.other.packet + r.own.certificate()),
    "before an unreadable key": lambda r: r.with_keys(r.own.armor, "nonsense"),
    "renewed in the list": lambda r: r.with_keys(r.own.certificate(more=KEY_EXPIRED), r.own.armor),
    "untidy armor": lambda r: r.with_keys(
        "Our key:\n  " + r.own.armor.replace("\n\n", "\nVersion:\nComment: a\n \n").replace("\n", "\r\n").strip()
    ),
    "second signature": lambda r: r.with_signature(r.other.sign(r.sums) + r.own.sign(r.sums)),
    "SHA-1": lambda r: r.with_signature(r.own.sign(r.sums, digest="sha1")),
    "SHA-512": lambda r: r.with_signature(r.own.sign(r.sums, digest="sha512")),
    "SHA-3": lambda r: r.with_signature(r.own.sign(r.sums, digest="sha3-512")),
    "text": lambda r: r.with_signature(r.own.sign(r.sums.replace(b"\n", b"\r\n"), kind=1)),
    "legacy framing": lambda r: r.with_signature(in_legacy_framing(r.own.sign(r.sums))),
    "unsigned expiry": lambda r: r.with_signature(with_unsigned(r.own.sign(r.sums), SIGNATURE_EXPIRED)),
}
EXPIRED: dict[str, Case] = {
    "key": lambda r: r.with_keys(r.own.certificate(more=KEY_EXPIRED)),
    "user": lambda r: r.with_keys(r.own.certificate(more=SIGNATURE_EXPIRED)),
    "subkey": lambda r: r.with_subkey(r.own.subkey(r.sub, more=KEY_EXPIRED)),
    "binding": lambda r: r.with_subkey(r.own.subkey(r.sub, more=SIGNATURE_EXPIRED)),
    "owner of a subkey": lambda r: ([r.own.certificate(more=KEY_EXPIRED) + r.own.subkey(r.sub)], r.sub.sign(r.sums)),
    "signature": lambda r: r.with_signature(r.own.sign(r.sums, SIGNATURE_EXPIRED)),
    "signature from the future": lambda r: r.with_signature(r.own.sign(r.sums, later=10**6)),
}
BAD: dict[str, tuple[str, Case]] = {
    "subkey without a binding": (UNREADABLE, lambda r: r.with_subkey(r.sub.subkey_packet())),
    "subkey bound by another": (UNREADABLE, lambda r: r.with_subkey(r.other.subkey(r.sub))),
    "subkey without consent": (
        UNREADABLE,
        lambda r: r.with_subkey(r.sub.subkey_packet() + r.own.binding(r.sub, consent=b"")),
    ),
    "subkey of another owner": (
        UNREADABLE,
        lambda r: r.with_subkey(r.sub.subkey_packet() + r.own.binding(r.sub, consent=r.sub.consent(r.other))),
    ),
    "subkey for encryption": (UNKNOWN, lambda r: r.with_subkey(r.own.subkey(r.sub, MAY_ENCRYPT))),
    "subkey that signs no more": (
        UNKNOWN,
        lambda r: r.with_subkey(r.own.subkey(r.sub) + r.own.binding(r.sub, MAY_ENCRYPT, later=9)),
    ),
    "revoked subkey": (REVOKED, lambda r: r.with_subkey(r.own.subkey(r.sub) + r.own.subkey_revocation(r.sub))),
    "subkey of a revoked key": (
        REVOKED,
        lambda r: (
            [r.own.packet + r.own.revocation() + r.own.user(MAY_SIGN) + r.own.subkey(r.sub)],
            r.sub.sign(r.sums),
        ),
    ),
    "revoked and expired key": (
        REVOKED,
        lambda r: r.with_keys(r.own.packet + r.own.revocation() + r.own.user(MAY_SIGN, KEY_EXPIRED), r.own.armor),
    ),
    "revoked user": (REVOKED, lambda r: r.with_keys(r.own.certificate() + r.own.user_revocation())),
    "user given again and revoked": (
        UNKNOWN,
        lambda r: r.with_keys(r.own.certificate() + USER_AGAIN + r.own.user_revocation()),
    ),
    "damaged revocation": (
        UNREADABLE,
        lambda r: r.with_keys(r.own.packet + cut_within(r.own.revocation()) + r.own.user(MAY_SIGN)),
    ),
    "critical packet": (UNREADABLE, lambda r: r.with_keys(r.own.certificate() + CRITICAL_PACKET)),
    "key that only certifies": (UNKNOWN, lambda r: r.with_keys(r.own.certificate(MAY_CERTIFY))),
    "key without a user": (UNREADABLE, lambda r: r.with_keys(r.own.packet)),
    "altered user": (UNREADABLE, lambda r: r.with_keys(r.own.certificate().replace(b"Test <", b"Best <"))),
    "after an unreadable key": (UNREADABLE, lambda r: r.with_keys("nonsense", r.own.armor)),
    "second block": (UNKNOWN, lambda r: r.with_keys(r.other.armor + r.own.armor)),
    "after a false signature": ("does not fit", lambda r: r.with_signature(r.own.sign(b"a") + r.own.sign(r.sums))),
    "critical private part": ("No key", lambda r: r.with_signature(r.own.sign(r.sums, CRITICAL_PRIVATE_PART))),
    "critical target": (UNKNOWN, lambda r: r.with_signature(r.own.sign(r.sums, CRITICAL_TARGET))),
    "not exportable": (UNKNOWN, lambda r: r.with_signature(r.own.sign(r.sums, NOT_EXPORTABLE))),
    "another issuer named last": (UNKNOWN, lambda r: r.with_signature(with_issuer(r.own.sign(r.sums), r.other))),
    "damaged notation": (UNREADABLE, lambda r: r.with_signature(r.own.sign(r.sums, DAMAGED_NOTATION))),
    "critical notation": ("notation", lambda r: r.with_signature(r.own.sign(r.sums, CRITICAL_NOTATION))),
    "signature of another kind": ("does not fit", lambda r: r.with_signature(r.own.sign(r.sums, kind=0x13))),
    "consent of another kind": (
        UNREADABLE,
        lambda r: r.with_subkey(r.sub.subkey_packet() + r.own.binding(r.sub, consent=r.sub.consent(r.own, 0x18))),
    ),
    "unsigned permission": (
        UNKNOWN,
        lambda r: r.with_subkey(r.sub.subkey_packet() + with_unsigned(r.own.binding(r.sub, MAY_ENCRYPT), FOR_SIGNING)),
    ),
    "signature cut short": (UNREADABLE, lambda r: r.with_signature(r.own.sign(r.sums)[:-1])),
    "MD5": (UNKNOWN, lambda r: r.with_signature(r.own.sign(r.sums, digest="md5"))),
    "no signature": (UNKNOWN, lambda r: r.with_signature(b"")),
    "text for a signature": (UNREADABLE, lambda r: r.with_signature(b"<html></html>")),
}


@pytest.fixture(scope="session")
def more_keys(tmp_path_factory: pytest.TempPathFactory) -> list[SigningKey]:
    return [SigningKey(tmp_path_factory.mktemp("pgp") / "key.pem") for _ in range(2)]


def publish(project: Project, registry: Registry, more_keys: list[SigningKey], case: Case) -> None:
    registry.publish_provider("1.0.0")
    keys, signature = case(Release(registry.key, more_keys[0], more_keys[1], registry.pages["/files/1.0.0.sums"].body))
    listed = [{"ascii_armor": key if isinstance(key, str) else armored(key)} for key in keys]
    registry.amend(registry.release_path("1.0.0"), signing_keys={"gpg_public_keys": listed})
    registry.pages["/files/1.0.0.sig"] = Page(signature)
    require(project)


@pytest.mark.parametrize("name", GOOD)
def test_a_good_signature_is_taken(project: Project, registry: Registry, more_keys, name: str) -> None:
    publish(project, registry, more_keys, GOOD[name])
    project.environment |= {"OPENTOFU_ENFORCE_GPG_EXPIRATION": "true", "OPENTOFU_ENFORCE_GPG_VALIDATION": "true"}
    assert f"(signed, key ID {registry.key.id.hex().upper()})" in init_both(project)


@pytest.mark.parametrize(
    ("kind", "version", "digest"),
    [
        ("RSA", 6, "sha384"),
        ("DSA 1024/160", 4, "sha1"),
        ("DSA 2048/256", 4, "sha224"),
        ("EC P-256", 4, "sha512"),
        ("EC P-384", 6, "sha384"),
        ("EC P-521", 4, "sha256"),
        ("EC secp256k1", 4, "sha3-256"),
        ("ED25519 legacy", 4, "sha1"),
        ("ED25519", 6, "sha256"),
        ("ED448", 6, "sha512"),
    ],
)
def test_each_algorithm_tells_true_from_false(
    project: Project, registry: Registry, more_keys, kind: str, version: int, digest: str
) -> None:
    key = SigningKey(project.folder / "key.pem", kind, version)
    publish(project, registry, more_keys, lambda r: ([key.armor], key.sign(r.sums + b" ", digest=digest)))
    assert "does not fit" in project.run("init", code=1).output
    publish(project, registry, more_keys, lambda r: ([key.armor], key.sign(r.sums, digest=digest)))
    assert f"(signed, key ID {key.id.hex().upper()})" in init_both(project)


def test_version_6_has_rules_of_its_own(project: Project, registry: Registry, more_keys) -> None:
    legacy = SigningKey(project.folder / "legacy.pem", "ED25519 legacy", 6)
    publish(project, registry, more_keys, lambda r: ([legacy.armor], legacy.sign(r.sums)))
    init_both(project, code=1)
    key = SigningKey(project.folder / "key.pem", "ED25519", 6)
    publish(project, registry, more_keys, lambda r: ([key.armor], key.sign(r.sums)))
    signature = bytearray(registry.pages["/files/1.0.0.sig"].body)
    signature[-(1 + 1 + 16 + 64)] ^= 1  # In the start of the digest, before the counted salt and the proof.
    registry.pages["/files/1.0.0.sig"] = Page(bytes(signature))
    assert "does not fit" in init_both(project, code=1)


@pytest.mark.parametrize("name", EXPIRED)
def test_expiry_is_reported_and_refused_on_request(project: Project, registry: Registry, more_keys, name: str) -> None:
    publish(project, registry, more_keys, EXPIRED[name])
    project.environment["OPENTOFU_ENFORCE_GPG_VALIDATION"] = "true"
    assert "has expired" in init_both(project)
    project.environment["OPENTOFU_ENFORCE_GPG_EXPIRATION"] = "true"
    assert "has expired" in init_both(project, code=1)


@pytest.mark.parametrize("name", BAD)
def test_a_bad_signature_is_refused(project: Project, registry: Registry, more_keys, name: str) -> None:
    cause, case = BAD[name]
    publish(project, registry, more_keys, case)
    assert cause in init_both(project, code=1)
    assert not list(project.folder.glob(".terraform/**/terraform-provider-*"))
