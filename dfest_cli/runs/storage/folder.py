"""A results folder belongs to one config, and only files that dfest wrote are ever replaced."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

from dfest_cli.errors import UserError, shortlist
from dfest_cli.records import formats
from dfest_cli.records.manifest import Manifest, RunKind
from dfest_cli.runs.storage.journal import Journal, Record
from dfest_cli.runs.storage.provenance import digest
from dfest_cli.statuses import FAULTS

MANIFEST = "run.json"
JOURNAL = "records.jsonl"


@dataclass
class Folder(Generic[Record]):
    """Changes to the manifest reach the disk at the next `save`."""

    path: Path
    manifest: Manifest

    @staticmethod
    def open(path: Path) -> "Folder[Any]":
        try:
            stored = json.loads((path / MANIFEST).read_bytes())
            current = formats.current_manifest(stored, path / MANIFEST)
            return Folder(path, Manifest.model_validate(current))
        except FileNotFoundError:
            message = f"{path} has no {MANIFEST}. Give the folder that a run wrote."
        except UserError:
            raise
        except (ValueError, KeyError, TypeError):
            remedy = "Restore it, or use another folder."
            message = f"{path / MANIFEST} is damaged or not dfest's. {remedy}"
        raise UserError(message)

    @staticmethod
    def open_or_start(path: Path, kind: RunKind) -> "Folder[Any]":
        if (path / MANIFEST).exists():
            return Folder.open(path)
        folder: Folder[Any] = Folder(path, Manifest(kind=kind, origin=None, planned=[], files=[]))
        folder._refuse_strangers([JOURNAL])
        return folder

    # Reading

    @cached_property
    def stored(self) -> dict[str, Record]:
        """Every record that counts, planned or not."""
        return self._journal.read(self.manifest.void)

    def is_finished(self, key: str) -> bool:
        return key in self.stored and self.stored[key].status not in FAULTS

    def records(self) -> list[Record]:
        """Those of the planned work, in its order. Some may be missing, but not all."""
        records = [self.stored[key] for key in self.manifest.planned if key in self.stored]
        if not records:
            raise UserError(f"{self.path} has no finished work. Repeat the command that made it.")
        return records

    def contents(self) -> str:
        """A digest of the plan, the records and the built files, as they are on disk."""
        file_digests = []
        for name in (JOURNAL, *self.manifest.files):
            with suppress(FileNotFoundError), (self.path / name).open("rb") as file:
                file_digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return digest([self.manifest.planned, file_digests])

    # Writing

    def claim(
        self, kind: RunKind, origin: Path | str, planned: list[str], outputs: list[str]
    ) -> None:
        """Takes the folder for a run that will write `outputs`, unless that would cost anything.

        Another origin may take over only if it plans all that the folder's own did.
        """
        if isinstance(origin, Path):
            # The path is relative, so that a project can move with its results.
            origin = Path(os.path.relpath(origin.resolve(), self.path.resolve())).as_posix()
        earlier = self.manifest
        loses_nothing = earlier.origin == origin or set(earlier.planned) <= set(planned)
        if earlier.kind != kind or not loses_nothing:
            raise UserError(
                f"{self.path} holds the results of another run ({earlier.origin}). "
                "Choose another folder with --out."
            )
        self._refuse_strangers(outputs)
        self.manifest.origin = origin

    def void(self, keys: Collection[str]) -> None:
        """The records so far under these keys no longer count. They stay in the journal."""
        if keys:
            self.manifest.void |= dict.fromkeys(keys, self._journal.count_lines())
        for key in keys:
            del self.stored[key]

    def start(self, name: str, planned: list[str]) -> None:
        """Saves the plan, and that it is not yet complete."""
        self.manifest.name = name
        self.manifest.planned = planned
        self.manifest.complete = None
        self.manifest.audit = None
        self.manifest.synergy_is_instability = False
        self.save()

    @contextmanager
    def appending(self) -> Iterator[Callable[[Record], None]]:
        with self._journal.appending() as append_line:

            def append(record: Record) -> None:
                append_line(record)
                self.stored[record.key] = record

            yield append

    def save(self) -> None:
        fields = {"format": formats.FORMAT, **self.manifest.model_dump()}
        _replace(self.path / MANIFEST, json.dumps(fields, indent=1).encode() + b"\n")

    def write(self, files: Mapping[str, bytes]) -> None:
        """Makes these the folder's built files, and removes those of an earlier build."""
        self._refuse_strangers(files)
        earlier = set(self.manifest.files)
        # The files are listed before they are written, so that a crash leaves no orphan.
        self.manifest.files = sorted(earlier | set(files))
        self.save()
        for name, content in files.items():
            _replace(self.path / name, content)
        for name in earlier - set(files):
            if (self.path / name).resolve().is_relative_to(self.path.resolve()):
                (self.path / name).unlink(missing_ok=True)
        self.manifest.files = sorted(files)
        self.save()

    @property
    def _journal(self) -> Journal[Record]:
        return Journal(self.path / JOURNAL, self.manifest.kind)

    def _refuse_strangers(self, names: Iterable[str]) -> None:
        ours = set(self.manifest.files)
        strangers = [name for name in names if name not in ours and (self.path / name).exists()]
        if strangers:
            raise UserError(
                f"{self.path} has files that dfest did not write and would replace: "
                f"{shortlist(strangers)}. Move them, or choose another folder with --out."
            )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds the folder for one process. The system frees the lock if that process is killed."""
    from filelock import FileLock, Timeout

    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".dfest.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another dfest is writing to {path}. Wait for it to end.") from None
    with lock:
        yield


def _replace(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, and never half of it."""
    path.parent.mkdir(exist_ok=True)
    partial = path.with_name(f".{path.name}.dfest-partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
