"""What the toy provider's processes and the test share: objects as files, and a log of events."""

import json
from pathlib import Path

Thing = dict[str, str | None]


class Cloud:
    def __init__(self, working_folder: Path) -> None:
        self._things, self._log = working_folder / "cloud", working_folder / "cloud.log"
        self._things.mkdir(exist_ok=True)
        self._log.touch()

    def names(self) -> list[str]:
        return sorted(json.loads(path.read_text())["name"] for path in self._things.iterdir())

    def things(self) -> list[Thing]:
        return [json.loads(path.read_text()) for path in sorted(self._things.iterdir())]

    def read(self, key: str) -> Thing | None:
        path = self._things / key
        return json.loads(path.read_text()) if path.exists() else None

    def write(self, key: str, thing: Thing) -> None:
        (self._things / key).write_text(json.dumps(thing))

    def delete(self, key: str) -> None:
        (self._things / key).unlink(missing_ok=True)

    def events(self) -> list[str]:
        return self._log.read_text().splitlines()

    def record(self, event: str) -> None:
        with self._log.open("a") as log:
            log.write(f"{event}\n")
