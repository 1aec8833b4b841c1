"""A finished command. Its messages are judged by what they name, and not by their wording."""

import json
import re
from dataclasses import dataclass
from typing import Any

DECORATION = re.compile(r"\x1b\[[0-9;]*m")
DIAGNOSTIC = re.compile(r"^[│ ]*(Error|Warning)\b", re.MULTILINE | re.IGNORECASE)


class Text(str):
    def names(self, *words: str) -> bool:
        """Whether each is there as a whole word, wherever the lines break."""
        flat = " ".join(self.split())
        return all(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", flat, re.IGNORECASE) for word in words)

    def blames(self, file: str, line: int) -> bool:
        """Whether it points at that line, or shows it in an excerpt of that file."""
        in_excerpt = file in self and re.search(rf"^\s*{line} [|│]", self, re.MULTILINE)
        return bool(in_excerpt or re.search(rf"{re.escape(file)}(:|,? line ){line}\b", self))


@dataclass(frozen=True, repr=False)
class Result:
    command: str
    code: int
    stdout: Text
    stderr: Text

    @staticmethod
    def of(command: str, code: int, stdout: str, stderr: str) -> "Result":
        return Result(command, code, Text(DECORATION.sub("", stdout)), Text(DECORATION.sub("", stderr)))

    @property
    def output(self) -> Text:
        return Text(self.stdout + self.stderr)

    @property
    def errors(self) -> Text:
        return self._diagnostics("error")

    @property
    def warnings(self) -> Text:
        return self._diagnostics("warning")

    @property
    def closing_line(self) -> Text:
        return Text(self.stdout.strip().rpartition("\n")[2])

    @property
    def is_settled(self) -> bool:
        return self.closing_line.lower().startswith("settled")

    @property
    def is_unsettled(self) -> bool:
        return self.closing_line.lower().startswith("not settled")

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    def _diagnostics(self, severity: str) -> Text:
        """Leaves out the plan above them, which names every address."""
        found = []
        for stream in (self.stdout, self.stderr):
            _, *parts = DIAGNOSTIC.split(stream)
            found += [text for kind, text in zip(parts[::2], parts[1::2], strict=True) if kind.lower() == severity]
        return Text("".join(found))

    def __repr__(self) -> str:
        return f"<{self.command}: exit {self.code}>"
