"""All the services together."""

from dataclasses import dataclass
from pathlib import Path

from support.certificates import AUTHORITY, Certificate, Maker, openssl

from .kms import Kms
from .logins import Logins
from .server import GoogleServer
from .storage import Storage

HOSTS = ("*.googleapis.com", "*.mtls.googleapis.com", "*.p.googleapis.com", "*.universe.test")


@dataclass(frozen=True)
class Lasting:
    """What is too slow to make for each test."""

    emulator: str
    certificate: Certificate
    account_key: Path

    @staticmethod
    def make(emulator: str, folder: Path) -> "Lasting":
        make, key = Maker(folder), folder / "account.pem"
        openssl("genpkey", "-algorithm", "RSA", "-out", key)
        names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
        return Lasting(emulator, make(names, by=make(AUTHORITY)), key)


class Google(GoogleServer):
    def __init__(self, lasting: Lasting) -> None:
        super().__init__(lasting.certificate)
        self.logins = Logins(self, lasting.account_key)
        self.storage = Storage(self, self.logins, lasting.emulator)
        self.kms = Kms(self, self.logins)
