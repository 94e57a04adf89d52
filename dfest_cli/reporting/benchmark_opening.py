"""How a benchmark's report begins: who wins, by how much, and on how many rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dfest_cli.reporting.contests import DECIMALS, Contest
from dfest_cli.reporting.opening import Headline, Opening
from dfest_cli.reporting.standings import LEVEL, p_in_words
from dfest_cli.reporting.statistics import TIE, sign_test
from dfest_cli.reporting.table import Table
from dfest_cli.reporting.trials import Trials


@dataclass(frozen=True)
class Duel:
    """The two rivals of a contest that have the best means. The counts are of rows."""

    contest: Contest
    first: str
    second: str
    first_mean: float
    second_mean: float
    wins: int
    losses: int
    n_rows: int

    @classmethod
    def of(cls, contest: Contest) -> Self:
        sign = contest.lead.sign
        values = contest.by_row(contest.lead)[contest.rivals].dropna()
        means = values.mean().round(DECIMALS)
        first, second = (sign * means).sort_values(ascending=False, kind="stable").index[:2]
        gains = sign * (values[first] - values[second])
        counts = int((gains > TIE).sum()), int((gains < -TIE).sum()), len(values)
        return cls(contest, first, second, means[first], means[second], *counts)

    @property
    def is_tie(self) -> bool:
        return self.first_mean == self.second_mean

    @property
    def p(self) -> float:
        return float(sign_test(self.wins, self.losses))

    @property
    def tally(self) -> str:
        return f"{self.wins}/{self.n_rows - self.wins - self.losses}/{self.losses}"

    def in_words(self) -> str:
        contest = self.contest
        where = ", ".join([_rows_of(contest, self.n_rows), *contest.words])
        measure = f"mean {contest.lead.title}"
        mean = f"{self.first_mean:.3f}"
        if self.is_tie:
            return f"{self.first} and {self.second} tie, over {where}, with a {measure} of {mean}."
        return (
            f"{self.first} wins, over {where}. Its {measure} is {mean}, against "
            f"{self.second_mean:.3f} for {self.second}."
        )


def duels_of(contests: Sequence[Contest]) -> list[Duel]:
    return [Duel.of(contest) for contest in contests if len(contest.rivals) > 1]


def opening(trials: Trials, contests: Sequence[Contest], n_planned: int) -> Opening:
    """It speaks of the first task and track at the largest budget, and counts the rest."""
    asides = [_statuses(trials, n_planned)]
    duels = duels_of(contests)
    if not duels:
        return Opening(_without_a_duel(contests), asides)
    in_first_arena = [each for each in duels if each.contest.arena is duels[0].contest.arena]
    duel = max(in_first_arena, key=lambda each: each.contest.most_queries)
    answer = duel.in_words()
    # One contest must not pass for the whole run.
    if len({each.first for each in duels}) > 1:
        answer += f" {_count_of_wins(duels)}"
    elif len(duels) > 1:
        asides.insert(0, _count_of_wins(duels))

    warnings = []
    if not duel.is_tie and (duel.p >= LEVEL or duel.wins < duel.losses):
        warnings.append(
            f"Row by row, that lead is not clear: {duel.first} is ahead on {duel.wins:,} and "
            f"behind on {duel.losses:,} (sign test, {p_in_words(duel.p)})."
        )
    if unranked := [each for each in duel.contest.saw if each not in duel.contest.rivals]:
        asides.append(
            f"Not ranked, as they have more than the oracle or lack rows: {', '.join(unranked)}."
        )
    lead = duel.contest.lead
    headlines = [
        Headline(
            f"{duel.first_mean - duel.second_mean:+.3f}",
            f"in {lead.title}, where {lead.better} is better",
        ),
        Headline(duel.tally, f"rows won, tied and lost against {duel.second}"),
    ]
    return Opening(answer, asides, warnings, headlines)


def winners_table(duels: Sequence[Duel]) -> Table:
    """It is empty for a lone contest, of which the opening says as much."""
    rows = [
        [
            duel.contest.short_name,
            f"{duel.first} {duel.first_mean:.3f}",
            f"{duel.second} {duel.second_mean:.3f}",
            duel.tally,
        ]
        for duel in duels
    ]
    measures = " or ".join(dict.fromkeys(duel.contest.lead.title for duel in duels))
    note = (
        f"A contest is one task, track and budget. These are by mean {measures}. The last column "
        "counts the first's rows against the second."
    )
    header = ["contest", "first", "second", "won/tied/lost"]
    title = "The first two of each contest"
    return Table(title, header, rows if len(rows) > 1 else [], note, n_keys=1)


def _rows_of(contest: Contest, n_rows: int) -> str:
    models = contest.blocks[0] if len(contest.blocks) == 1 else f"{len(contest.blocks)} models"
    return f"{n_rows:,} {'row' if n_rows == 1 else 'rows'} of {models}"


def _without_a_duel(contests: Sequence[Contest]) -> str:
    for contest in contests:
        for entry in contest.rivals:
            values = contest.by_row(contest.lead)[entry].dropna()
            where = ", ".join([_rows_of(contest, len(values)), *contest.words])
            mean = f"mean {contest.lead.title} is {values.mean():.3f}"
            return f"{entry} has no rival on {where}. Its {mean}."
    return "No explainer can be ranked."


def _count_of_wins(duels: Sequence[Duel]) -> str:
    wins = Counter(duel.first for duel in duels if not duel.is_tie)
    parts = [f"{name} wins {count}" for name, count in wins.most_common()]
    if n_tied := len(duels) - wins.total():
        parts.append(f"{n_tied} {'is' if n_tied == 1 else 'are'} tied")
    return f"Of all {len(duels)} contests, {', '.join(parts)}."


def _statuses(trials: Trials, n_planned: int) -> str:
    counts = trials.frame["status"].value_counts().to_dict()
    if n_planned > len(trials.frame):
        counts["not yet run"] = n_planned - len(trials.frame)
    return f"{n_planned:,} trials: {', '.join(f'{n:,} {status}' for status, n in counts.items())}."
