"""What `explain` found for a row, in the user's own units, and how it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, Self

import numpy as np

from dfest_cli.cells import display_label, display_name, plain
from dfest_cli.core.arrays import Clusters
from dfest_cli.features.change import Change, Swap
from dfest_cli.statuses import OK


@dataclass(frozen=True, eq=False)
class Flip:
    """A point at which the model gave `label`. `changes` lists every difference, largest first.

    For a regressor the label is the value reached. `synergy` is the share of the flip's effect on
    the score that its changes do not have alone. It is None for a model that gives only labels.
    """

    changes: tuple[Change, ...]
    distance: float
    label: Any
    synergy: float | None
    origin: Any = field(repr=False)  # the row: a Series, or an array

    @property
    def instability(self) -> float:
        return 1 / self.distance

    @property
    def point(self) -> Any:
        """The whole row with the changes made, as a Series or an array like the one given."""
        point = self.origin.copy()
        for column, value in (cell for change in self.changes for cell in change.cells):
            getattr(point, "iloc", point)[column] = value
        return point

    @property
    def cluster(self) -> Clusters:
        """-1, 0 or 1 for each column; 0 for a category."""
        cluster = np.zeros(len(self.origin), dtype=np.int8)
        for change in self.changes:
            cluster[change.column] = change.sign
        return cluster

    @property
    def combination(self) -> str:
        return ", ".join(sorted(change.way for change in self.changes))

    def __str__(self) -> str:
        *most, last = map(str, self.changes)
        return f"{', '.join(most)} and {last}" if most else last


@dataclass(frozen=True, eq=False, repr=False)
class RowResult:
    """`held` gives the reason for each feature that was kept fixed.

    The exact solver gives a `lower_bound`, nearer than which nothing flips, and says whether that
    has `proved` the nearest flip, or that there is none.
    """

    row: int
    status: str
    queries: int
    origin: Any
    label: Any = None
    reason: str = ""
    interactions: Sequence[Flip] = ()
    simplest: Sequence[Flip] = ()
    nearest: Flip | None = None
    held: Mapping[Any, str] = field(default_factory=dict)
    id: Any = None
    witnesses: Sequence[Any] = ()  # labels by which a resume knows the model again
    lower_bound: float | None = None
    proved: bool = False
    lone_categories: Sequence[Any] = ()  # those of which a change alone flips it
    advice_holds: bool | None = None  # whether a baseline's simplest flip still has its outcome

    @property
    def name(self) -> str:
        adds_nothing = self.id is None or str(self.id) == str(self.row)
        return f"Row {self.row}" if adds_nothing else f"Row {self.row} ({self.id})"

    @property
    def headline(self) -> str:
        """The flip with the fewest changes, or why there is none."""
        flip = self.simplest[0] if self.simplest else self.nearest
        return self.sentence(flip) if flip else f"{self.status}: {self.reason}"

    def sentence(self, flip: Flip) -> str:
        return f"{flip}: {display_label(self.label)} -> {display_label(flip.label, self.label)}"

    def sections(self, most_interactions: int = 8) -> dict[str, list[str]]:
        def measures(flip: Flip) -> str:
            synergy = f", synergy {flip.synergy:+.2g}" if flip.synergy else ""
            return f"(distance {flip.distance:.4g}{synergy})"

        def line(flip: Flip) -> str:
            return f"{self.sentence(flip)} {measures(flip)}"

        nearest = [line(self.nearest)] if self.nearest else []
        if self.nearest and self.simplest and _all_but_equal(self.nearest, self.simplest[-1]):
            nearest = ["the last of those"]
        if nearest and self.lower_bound is not None:
            nearest.append(
                "proved" if self.proved else f"not proved; none is within {self.lower_bound:.4g}"
            )
        ranked = _ranked(self.interactions[:most_interactions])
        by_reason: dict[str, list[str]] = {}
        for feature, reason in self.held.items():
            by_reason.setdefault(reason, []).append(display_name(feature))
        sections = {
            "Simplest flips": list(map(line, self.simplest)) or [self.reason] * bool(nearest),
            "Nearest flip": nearest,
            "Top interactions": [f"{text} {measures(flip)}" for text, flip in ranked],
            "Held fixed": [f"{', '.join(names)} ({why})" for why, names in by_reason.items()],
        }
        return {title: lines for title, lines in sections.items() if lines}

    def title(self) -> str:
        state = [display_label(self.label)] * (self.label is not None)
        state += [] if self.status == OK else [self.headline]
        return f"{self.name}: {'; '.join(state)} ({self.queries:,} queries)"

    def __repr__(self) -> str:
        lines = [self.title()]
        for title, entries in self.sections().items():
            lines += [f"  {title}", *(f"    {entry}" for entry in entries)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [f"<h4>{escape(self.title())}</h4>"]
        for title, entries in self.sections().items():
            items = "".join(f"<li>{escape(entry)}</li>" for entry in entries)
            parts.append(f"<b>{title}</b><ul>{items}</ul>")
        # The classes keep a notebook from reading a `$` in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def to_record(self) -> dict[str, Any]:
        def plain_flip(flip: Flip) -> dict[str, Any]:
            changes = [list(map(plain, change)) for change in flip.changes]
            for stored, change in zip(changes, flip.changes, strict=True):
                if isinstance(change, Swap):
                    stored.append([list(map(plain, cell)) for cell in change.cells])
            measures = {"distance": flip.distance, "synergy": flip.synergy}
            return {"changes": changes, "label": plain(flip.label), **measures}

        return {
            "row": self.row,
            "id": plain(self.id),
            "status": self.status,
            "reason": self.reason,
            "label": plain(self.label),
            "queries": self.queries,
            "values": {feature: plain(value) for feature, value in self.origin.items()},
            "held": dict(self.held),
            "interactions": list(map(plain_flip, self.interactions)),
            "simplest": list(map(plain_flip, self.simplest)),
            "nearest": self.nearest and plain_flip(self.nearest),
            "witnesses": list(map(plain, self.witnesses)),
            "lower_bound": plain(self.lower_bound),
            "proved": self.proved,
            "lone_categories": list(self.lone_categories),
            "advice_holds": self.advice_holds,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Its row comes back as a dict."""
        origin = record["values"]

        def flip(stored: Mapping[str, Any]) -> Flip:
            changes = tuple(
                Swap.of(Change(*change[:4]), change[4]) if change[4:] else Change(*change)
                for change in stored["changes"]
            )
            return Flip(changes, stored["distance"], stored["label"], stored["synergy"], origin)

        simple = ("row", "id", "status", "reason", "label", "queries", "held")
        return cls(
            **{name: record[name] for name in simple},
            origin=origin,
            lower_bound=None if record.get("lower_bound") is None else float(record["lower_bound"]),
            lone_categories=record.get("lone_categories", ()),
            advice_holds=record.get("advice_holds"),
            proved=record.get("proved", False),
            witnesses=record.get("witnesses", ()),
            interactions=list(map(flip, record["interactions"])),
            simplest=list(map(flip, record["simplest"])),
            nearest=record["nearest"] and flip(record["nearest"]),
        )


def _all_but_equal(nearest: Flip, simplest: Flip) -> bool:
    """Whether they differ only in how they were rounded."""
    same_moves = nearest.combination == simplest.combination
    return same_moves and simplest.distance < nearest.distance * 1.005


def _ranked(flips: Sequence[Flip]) -> list[tuple[str, Flip]]:
    """Each combination in words; a long one as its difference from the first."""
    texts = [flip.combination for flip in flips]
    first = {change.way for flip in flips[:1] for change in flip.changes}
    for place, flip in enumerate(flips[1:], start=1):
        ways = {change.way for change in flip.changes}
        if ways > first or len(ways ^ first) < len(ways) - 2:
            added = [f"with {way}" for way in sorted(ways - first)]
            dropped = [f"without {way}" for way in sorted(first - ways)]
            texts[place] = f"as 1, {', '.join(added + dropped)}"
    return [
        (f"{n}. {text}", flip) for n, (text, flip) in enumerate(zip(texts, flips, strict=True), 1)
    ]
