"""An audit's answer in sentences: how many decisions are fragile, and how sure that is."""

from collections import Counter
from typing import Any

from dfest_cli.cells import display_name, number
from dfest_cli.config.source import flat
from dfest_cli.errors import shortlist
from dfest_cli.reporting.audit import Audit
from dfest_cli.reporting.comparison import LEAST_ROWS, segment_name
from dfest_cli.reporting.opening import Headline, Opening
from dfest_cli.reporting.table import MOST_TIED, percent
from dfest_cli.results.findings import Tried

MOST_UNITS = 3


def audit_opening(audit: Audit) -> Opening:
    if not audit.findings.n_counted:
        answer = f"None of the {len(audit.results):,} rows could be measured."
        return Opening(answer, [_left_out(audit)])
    asides = [f"{_rows(audit)} {_left_out(audit)}".strip(), _certainty(audit)]
    return Opening(_answer(audit), asides, _warnings(audit), _headlines(audit))


def _answer(audit: Audit) -> str:
    whole = audit.segments.iloc[0]
    what = "predictions" if audit.is_regression else "decisions"
    has_target = audit.selection is not None and audit.selection.has_target
    flip = "reach the target" if has_target else "flip to another outcome"
    size = f"a distance of {audit.within:g}"
    if moves := _in_own_units(audit):
        size = f"about {', or '.join(moves)} ({size})"
    return (
        f"{percent(whole['fragile_share'])} of {whole['rows']:,} {what} are fragile, which means "
        f"that they {flip} on a change of at most {size}."
    )


def _in_own_units(audit: Audit) -> list[str]:
    """The limit for fragile, as a move of each number that the nearest flips most often use."""
    flips = [result.nearest for result in audit.results if result.nearest]
    uses = Counter(flat(flip.changes[0].feature) for flip in flips)
    shown = {flat(each.feature): display_name(each.feature) for f in flips for each in f.changes}
    moves = []
    for feature in sorted(audit.features, key=lambda each: -uses[each.name]):
        move = (feature.scale or 0) * audit.within
        # A whole number cannot move by less than 1.
        if move >= 1 or (move and feature.kind != "whole number"):
            name = shown.get(feature.name, feature.name)
            moves.append(f"{number(float(f'{move:.2g}'))} in {name}")
    return moves[:MOST_UNITS]


def _rows(audit: Audit) -> str:
    whole = audit.segments.iloc[0]
    choice = audit.selection.choice if audit.selection else {}
    data = audit.selection.sources.get("data") if audit.selection else None
    kind = "a random sample of " if choice.get("sample") == len(audit.results) else ""
    words = [f"This covers {kind}{len(audit.results):,} rows"]
    if data:
        words.append(f"from {data}")
    if choice.get("where"):
        words.append(f"where {choice['where']}")
    if choice.get("decision"):
        words.append(f"with the decision {audit.results[0].shown(choice['decision'])}")
        if audit.judgement:
            words.append("in the baseline")
    interval = f"{percent(whole['fragile_low'])} to {percent(whole['fragile_high'])}"
    return f"{' '.join(words)}. Among all such rows the share is likely {interval}."


def _left_out(audit: Audit) -> str:
    whole = audit.segments.iloc[0]
    counts = {"have the target already": whole["already_target"], "failed": whole["failed"]}
    apart = [f"{count:,} that {what}" for what, count in counts.items() if count]
    return f"The share leaves out {' and '.join(apart)}." if apart else ""


def _certainty(audit: Audit) -> str:
    findings, misses = audit.findings, audit.findings.misses
    counted = [each for each in findings.outcomes if each.counts]
    n_unproved = sum(not each.proved for each in counted)
    if not n_unproved:
        return "Every distance is proved to be the least."
    which = "Each distance is" if n_unproved == len(counted) else f"{n_unproved:,} distances are"
    bound = f"{which} only an upper bound: the flip is real, but a nearer one may exist"
    if not misses.n_looked_at + misses.n_others:
        return f"{bound}."
    bound += ", so the true share may be higher."
    if not misses.n_looked_at:
        return f"{bound} How many the search missed was not measured."
    return bound if findings.had_too_small_a_budget else f"{bound} {_second_look(audit)}."


def _second_look(audit: Audit) -> str:
    misses = audit.findings.misses
    return (
        f"A much harder search of {misses.n_looked_at:,} sturdy (not fragile) rows found "
        f"{misses.n_fragile or 'none'} fragile after all"
    )


def _warnings(audit: Audit) -> list[str]:
    findings = audit.findings
    warnings = []
    if n_failed := sum(each.has_failed for each in findings.outcomes):
        warnings.append(f"{n_failed:,} of {len(audit.results):,} rows failed or were unstable.")
    if findings.had_too_small_a_budget:
        found = audit.segments["fragile_share"][0]
        likely = found + findings.misses.expected / findings.n_counted
        warnings.append(
            f"The budget was too small. {_second_look(audit)}, so the true share is nearer "
            f"{likely:.0%}. Raise --max-queries, or use --exact."
        )
    return warnings


def _headlines(audit: Audit) -> list[Headline]:
    whole = audit.segments.iloc[0]
    headlines = _most_fragile_segment(audit)
    if audit.categories["flipped"].notna().any():
        meaning = "flip when one category changes"
        if audit.findings.values_tried is not Tried.ALL:
            meaning = f"or more {meaning}, from a sample of the values"
        headlines.append(Headline(percent(whole["one_category_share"]), meaning))
    if whole["unusual_share"] > 0:
        meaning = "of the nearest flips are unusual, which means unlike the rows of the data"
        headlines.append(Headline(percent(whole["unusual_share"]), meaning))
    if whole["no_flip_share"]:
        headlines.append(Headline(percent(whole["no_flip_share"]), "have no flip that was found"))
    return headlines


def _most_fragile_segment(audit: Audit) -> list[Headline]:
    segments: Any = audit.segments[1:]
    sizeable = segments[segments["rows"] >= LEAST_ROWS]
    highest = sizeable["fragile_share"].max()
    if len(sizeable) < 2 or not highest:
        return []
    worst = sizeable[sizeable["fragile_share"] == highest]
    names = shortlist(map(segment_name, worst["by"], worst["segment"]), MOST_TIED)
    place = "tied as the most fragile segments" if len(worst) > 1 else "the most fragile segment"
    meaning = f"are fragile in {names}, {place} of {LEAST_ROWS} rows or more"
    return [Headline(percent(highest), meaning)]
