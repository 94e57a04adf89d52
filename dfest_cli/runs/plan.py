"""What a command wants done in a results folder: a benchmark's trials, or an analyst's rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple

from dfest_cli.errors import Outage
from dfest_cli.records.manifest import RunKind
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.storage.journal import Record
from dfest_cli.runs.workers import Workers
from dfest_cli.statuses import FAULTS


class Stale(NamedTuple):
    """Stored results that must not be reused, and why, in a sentence."""

    keys: Collection[str]
    why: str


class Plan(ABC, Generic[Record]):
    """Work by key. `runner.py` names the sets of keys.

    Attributes:
        unit: the word for one piece of work.
        outputs: the files that its report will write.
        origin: the config, or a few words for a run that has none.
        asked: the keys of the work that this command wants done.
        read_only: a folder that must not be written to.
        needs_review: whether a result can change while its key stays, as under a user's code.
    """

    kind: ClassVar[RunKind]
    unit: ClassVar[str]
    outputs: ClassVar[list[str]]
    name: str
    origin: Path | str
    asked: list[str]
    read_only: Path | None = None
    needs_review = True

    def take_over(self, folder: Folder[Record]) -> list[str]:
        """Takes in the folder's earlier work, and gives the keys that its files are to cover."""
        return self.asked

    def has_result(self, record: Record) -> bool:
        """Whether a stored record holds work that can be reused."""
        return record.status not in FAULTS

    def is_done(self, record: Record) -> bool:
        """Whether it also needs nothing more."""
        return self.has_result(record)

    def why_not_to_reuse(self, folder: Folder[Record]) -> str | None:
        """A reason to do the asked work again, even if every check of it would pass."""
        return None

    @abstractmethod
    def review(
        self, finished: Mapping[str, Record], to_redo: Collection[str], workers: Workers
    ) -> list[Stale]:
        """Asks the model which of the finished results would now come out otherwise.

        It raises `Outage` if the model cannot say. Results `to_redo` will be replaced in any case.
        """

    @abstractmethod
    def work(self, keys: Sequence[str], workers: Workers) -> Iterator[Record]:
        """Their records, as they finish."""

    def drop_stale_notes(self, folder: Folder[Record], planned: Collection[str]) -> None:
        """Takes out of the manifest what it says of results that are no longer among the stored."""
        return

    def add_notes(self, folder: Folder[Record], workers: Workers) -> None:
        """Adds to the manifest what the report needs besides the records."""
        return

    def outage(self, who: str, cause: str) -> Outage:
        return Outage(
            f"{who} cannot answer: {cause}. That is no sign of a change, so every stored "
            f"{self.unit} is kept, and nothing was run. Repeat the command once it answers, or "
            "choose another folder with --out."
        )
