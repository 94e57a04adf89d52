"""Trials that can be ranked against each other: those of one task, track and budget."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dfest_cli.core import Metric
from dfest_cli.reporting.standings import Standings
from dfest_cli.reporting.statistics import TIE
from dfest_cli.reporting.trials import ARENA, DISTANCE, Trials

DECIMALS = 3  # Means that are shown alike are ranked alike.
_TASKS = {"nearest": "for the nearest flip", "clusters": "for clusters"}
_TRACKS = {"true": "with scores", "false": "from labels", "rounded": "with rounded scores"}

# By what it saw, the mark of a method that had more than the oracle and one row.
MARKS = {"inside": "sees inside", "survey": "shares a survey"}


@dataclass(frozen=True, eq=False)
class Arena:
    """One task and track.

    Attributes:
        words: those that tell it from the run's other arenas.
        metrics: those that have values in it, with the one that decides it first.
    """

    task: str
    track: str
    words: list[str]
    metrics: list[Metric]

    def part_of(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[(frame["task"] == self.task) & (frame["scores"] == self.track)]


@dataclass(frozen=True, eq=False)
class Contest:
    """
    Attributes:
        trials: the scored ones. Their `entry` is the explainer with its settings, and their
            `block` is the model with its size. Their `terms` are its distance and target in words.
        words: the arena's, and the budget if the run has several.
    """

    arena: Arena
    budget: str
    trials: pd.DataFrame
    words: list[str]

    @property
    def lead(self) -> Metric:
        return self.arena.metrics[0]

    @property
    def most_queries(self) -> float:
        return _limit(self.budget)

    @property
    def short_name(self) -> str:
        """As in `scores, 500`."""
        return re.sub(
            r"\b(with|from|at|for|the) | queries| flip|(?<=rounded) scores",
            "",
            ", ".join(self.words),
        )

    @cached_property
    def blocks(self) -> list[str]:
        return list(self.trials["block"].unique())

    def by_block(self) -> Iterator[Self]:
        """The contest on each model alone, if there are several."""
        if len(self.blocks) > 1:
            for _, trials in self.trials.groupby("block", sort=False):
                yield replace(self, trials=trials)

    @cached_property
    def saw(self) -> dict[Any, str]:
        """For each entry, in the run's order."""
        return what_each_saw(self.trials, "entry")

    @cached_property
    def rivals(self) -> list[str]:
        """Those that saw only the oracle, and that ran on every row that any of them did."""
        outside = [entry for entry, saw in self.saw.items() if saw not in MARKS]
        values = self.by_row(self.lead)[outside].dropna(how="all")
        return [entry for entry in outside if len(values) and values[entry].notna().all()]

    def by_row(self, metric: Metric) -> pd.DataFrame:
        """A line for each row of each model, and a column for each entry."""
        return self._by_row[metric.name]  # type: ignore[return-value]

    def standings(self, metric: Metric) -> Standings:
        """Over the models' means, or over the rows where there is only one model."""
        gains = metric.sign * self.by_row(metric)[self.rivals if metric.better else []]
        if len(self.blocks) == 1:
            return Standings.of((gains / TIE).round(), "row")
        return Standings.of(gains.groupby(level="block").mean().round(DECIMALS), "model")

    @cached_property
    def _by_row(self) -> pd.DataFrame:
        names = [metric.name for metric in (*self.arena.metrics, DISTANCE)]
        return self.trials.pivot(index=["block", "seed"], columns="entry", values=names)


def arenas_of(trials: Trials) -> Iterator[Arena]:
    frame = trials.frame
    for (task, track), own in frame.groupby(ARENA, sort=False):
        wanted = [metric for metric in trials.metrics if metric.suits(str(task))]
        measured = [metric for metric in wanted if own[metric.name].notna().any()]
        words = []
        if frame["task"].nunique() > 1:
            words.append(str(task))
        if frame["scores"].nunique() > 1 or track != "true":
            words.append(_TRACKS[str(track)])
        yield Arena(str(task), str(track), words, measured or wanted)


def contests_of(trials: Trials, arena: Arena) -> Iterator[Contest]:
    """An explainer with one budget stands in each contest whose budget it kept within."""
    frame = arena.part_of(trials.frame)
    frame = frame.assign(
        entry=names_without("max_queries", frame),
        block=short_names(frame),
        terms=frame["model"].map(trials.terms),
    )
    budgets = frame["variant"].str.extract(setting_of("max_queries"))[0]
    spent = frame.astype({"queries": float}).groupby(["entry", "block"])["queries"].mean()
    most_spent = frame["entry"].map(spent.groupby(level="entry").max())
    for budget in budgets.dropna().unique().tolist() or [""]:
        fits = budgets.isna() & ~(most_spent > _limit(budget))
        scored = frame[(fits | (budgets == budget)) & frame["scored"]]
        words = [_TASKS.get(word, word) for word in arena.words]
        if budget.isdigit():
            words.append(f"at {int(budget):,} queries")
        if len(scored):
            yield Contest(arena, budget, scored, words)


def _limit(budget: str) -> float:
    return float(budget) if budget.isdigit() else np.inf


def setting_of(option: str) -> str:
    """A pattern for a swept option within a `variant`. Its one group is the value."""
    return f"(?:^|, ){re.escape(option.removeprefix('option_'))}=([^,]*)"


def names_without(option: str, lines: pd.DataFrame) -> "pd.Series[str]":
    """Each line's explainer, with the values of its swept options other than this one."""
    others = lines["variant"].str.replace(setting_of(option), "", regex=True).str.strip(", ")
    return lines["explainer"] + np.where(others != "", " (" + others + ")", "")


def what_each_saw(lines: pd.DataFrame, column: str) -> dict[Any, str]:
    """For each name in the column, the most that it saw on any line."""
    order = [*MARKS, "scores", "labels", "nothing"]
    seen = lines.groupby(column, sort=False)["saw"].unique()
    return {
        name: next((each for each in order if each in list(own)), "") for name, own in seen.items()
    }


def short_names(lines: pd.DataFrame) -> "pd.Series[str]":
    """Of each line's model: its own name or its options' values, and its d if that varies."""
    models = lines["model"]
    shorter = {model: _short_name(model) for model in models.unique()}
    if len(set(shorter.values())) == len(shorter):
        models = models.map(shorter)
    varies = lines.groupby("model")["dims"].transform("nunique") > 1
    return models + np.where(varies, ", d = " + lines["dims"].astype(str), "")


def _short_name(model: str) -> str:
    if not re.match(r"\S+\(\w+=", model):
        return model
    return " ".join(re.sub(r"^table\(data=|^trained\(|\b(kind|data)=|[(),]", " ", model).split())
