"""The answer for a few rows, in sentences: what must change."""

from collections.abc import Sequence

from dfest_cli.cells import display_name, listed
from dfest_cli.features.change import Change
from dfest_cli.reporting.opening import Opening
from dfest_cli.results.row import RowResult

_VERBS = {1: "rises", -1: "falls", 0: "changes"}


def row_opening(results: Sequence[RowResult], is_regression: bool) -> Opening:
    answer = "\n".join(_sentence(result, is_regression) for result in results)
    asides = []
    if any(result.nearest for result in results):
        which = "usual one" if any(result.options for result in results) else "one"
        asides.append(
            f"A change that alters the outcome is called a flip. This is the {which} with the "
            "fewest changes that the search found, and the model has confirmed it. Others follow "
            "below."
        )
    return Opening(answer, asides)


def _sentence(result: RowResult, is_regression: bool) -> str:
    flip = next(iter([*result.options, *result.simplest]), result.nearest)
    if flip is None:
        sentence = f"{result.name} has no flip ({result.status}): {result.reason}."
        return f"{sentence} Most in its way: {result.obstacle}." if result.obstacle else sentence
    what = "prediction" if is_regression else "decision"
    before, after = result.shown(result.label), result.shown(flip.label, result.label)
    changes = listed(map(_in_words, flip.changes))
    sentence = f"{result.name}: the {what} goes from {before} to {after} if {changes}."
    if flip.following:
        sentence += f" With that, {listed(map(_in_words, flip.following))}."
    if flip.unusual:
        sentence += f" That is unusual: {flip.unusual}."
    return sentence


def _in_words(change: Change) -> str:
    before, after = change.ends
    return f"{display_name(change.feature)} {_VERBS[change.sign]} from {before} to {after}"
