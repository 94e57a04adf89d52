"""Records as lines of JSON, only ever appended. A line is whole or it does not count."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from dfest_cli.errors import UserError
from dfest_cli.records import formats
from dfest_cli.records.manifest import RunKind
from dfest_cli.records.row import RowRecord
from dfest_cli.records.trial import TrialRecord

Record = TypeVar("Record", RowRecord, TrialRecord)


@dataclass(frozen=True)
class Journal(Generic[Record]):
    path: Path
    kind: RunKind

    def read(self, void: Mapping[str, int]) -> dict[str, Record]:
        """The last record under each key. For some, `void` gives the first line that counts."""
        records: dict[str, Record] = {}
        for number, line in enumerate(self._lines()):
            record = self._parsed(line)
            if record is not None and number >= void.get(record.key, 0):
                records[record.key] = record
        return records

    def count_lines(self) -> int:
        return sum(1 for _ in self._lines())

    @contextmanager
    def appending(self) -> Iterator[Callable[[Record], None]]:
        with self.path.open("a+b") as file:
            # A torn last line is ended first, so that it does not spoil the next one too.
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    file.write(b"\n")

            def append(record: Record) -> None:
                fields = {"format": formats.FORMAT, **record.to_json()}
                line = json.dumps(fields, separators=(",", ":"), allow_nan=False)
                file.write(f"{line}\n".encode())
                file.flush()

            yield append

    def _lines(self) -> Iterator[bytes]:
        if self.path.exists():
            with self.path.open("rb") as lines:
                yield from lines

    def _parsed(self, line: bytes) -> Any:
        """None for a line that a kill or a full disk has torn. Its work is then done again."""
        try:
            stored = json.loads(line)
            if self.kind == "explain":
                return RowRecord.from_json(formats.current_row(stored, self.path))
            return TrialRecord.from_json(formats.current_trial(stored, self.path))
        except UserError:
            raise
        except (ValueError, KeyError, TypeError):
            return None
