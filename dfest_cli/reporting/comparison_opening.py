"""A comparison's answer in sentences: whether the new model passes, and why."""

from dataclasses import replace
from math import isnan

from dfest_cli.errors import shortlist
from dfest_cli.reporting.audit_gate import Judgement
from dfest_cli.reporting.comparison import ROUNDING, advice_held
from dfest_cli.reporting.opening import Headline, Opening, Tone
from dfest_cli.reporting.table import MOST_TIED, from_to, percent, points
from dfest_cli.reporting.verdict import Verdict


def comparison_opening(judgement: Judgement, n_differing: int, alone: Opening) -> Opening:
    """`alone` is what would be said of the new model if it had no baseline."""
    new, old = _model_names(judgement)
    if judgement.obstacle:
        answer = f"No verdict on {new} against {old}: {judgement.obstacle}."
        tone = Tone.DOUBT
    elif judgement.faults:
        answer = f"FAIL: {new} is worse than {old}: {'; '.join(judgement.faults)}."
        tone = Tone.FAIL
    else:
        answer = f"PASS: {new} is no worse than {old}: {_why_it_passes(judgement)}."
        tone = Tone.PASS
    asides = [*_worsened_most(judgement), f"Under the new model: {alone.answer}", *alone.asides]
    return replace(
        alone,
        answer=answer,
        asides=[*asides, *judgement.left_out()],
        headlines=_headlines(judgement, n_differing),
        tone=tone,
    )


def _model_names(judgement: Judgement) -> list[str]:
    """A name is followed by a digest in brackets, which only two of one name need."""
    in_full = [judgement.new.scope.model, judgement.old.scope.model]
    short = [name.partition(" (SHA")[0] for name in in_full]
    if short[0] != short[1]:
        return short
    return [f"the new {in_full[0]}", f"the baseline's {in_full[1]}"]


def _why_it_passes(judgement: Judgement) -> str:
    whole = judgement.segments[0]
    shares = from_to(whole.fragile_before, whole.fragile_after)
    reasons = [f"the fragile share of all {whole.rows:,} rows went {shares}"]
    if whole.verdict(judgement.tolerances.fragile_share) is Verdict.BETTER:
        reasons[0] += ", which is better"
    if not all(isnan(each.change) for each in judgement.categories[1:]):
        reasons.append("no category flips many more rows")
    return f"{', '.join(reasons)}, and {percent(judgement.changed_share)} of the decisions changed"


def _worsened_most(judgement: Judgement) -> list[str]:
    """A rise that is more than chance comes before a larger one in a handful of rows."""
    tolerance = judgement.tolerances.fragile_share
    segments = judgement.segments[1:]
    risen = [each for each in segments if each.change > 0]
    if not risen:
        return ["No segment has more fragile rows than before."] if segments else []
    risen = [each for each in risen if each.verdict(tolerance) is Verdict.WORSE] or risen
    most = max(each.change for each in risen)
    worst = [each for each in risen if each.change >= most - ROUNDING]
    if len(worst) > 1:
        names = shortlist((each.name for each in worst), MOST_TIED)
        return [
            f"These segments tie as the ones that worsened most, by {points(most)} points: {names}."
        ]
    (only,) = worst
    shares = from_to(only.fragile_before, only.fragile_after)
    verdict = only.verdict(tolerance)
    remark = "" if verdict is Verdict.WORSE else f" ({verdict.value})"
    return [
        f"The segment that worsened most is {only.name}. The fragile share of its {only.rows:,} "
        f"rows went {shares}{remark}."
    ]


def _headlines(judgement: Judgement, n_differing: int) -> list[Headline]:
    if not judgement.rows:
        return []
    headlines = [
        Headline(f"{judgement.changed_decisions.total():,}", "decisions differ from the baseline's")
    ]
    held, tried = advice_held(judgement.new.outcomes)
    if tried:
        headlines.append(
            Headline(percent(held / tried), f"of its {tried:,} simplest flips still hold")
        )
    return [*headlines, Headline(f"{n_differing:,}", "rows differ in their decision or flips")]
