"""How a row's result reads, in the terminal, in a notebook and on a page."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from dfest_cli.cells import display_name
from dfest_cli.results.flip import Flip
from dfest_cli.statuses import OK

if TYPE_CHECKING:
    from dfest_cli.results.row import RowResult

MOST_INTERACTIONS = 8
_SOURCES = {"trees": "read from the trees", "sampled": "sampled"}
ROUNDING = 1.005  # Two versions of one flip differ in distance by less than this factor.


def as_text(result: "RowResult") -> str:
    lines = [title(result)]
    for heading, entries in sections(result).items():
        lines.append(f"  {heading}")
        lines += [f"    {entry}" for entry in entries]
    return "\n".join(lines)


def as_html(result: "RowResult") -> str:
    parts = [f"<h4>{escape(title(result))}</h4>"]
    for heading, entries in sections(result).items():
        items = "".join(f"<li>{escape(entry)}</li>" for entry in entries)
        parts.append(f"<b>{heading}</b><ul>{items}</ul>")
    # The classes keep a notebook from reading a `$` in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def title(result: "RowResult") -> str:
    state = []
    if result.label is not None:
        state.append(result.shown(result.label))
    if result.status != OK:
        state.append(result.headline)
    return f"{result.name}: {'; '.join(state)} ({result.queries:,} queries)"


def sections(result: "RowResult") -> dict[str, list[str]]:
    """The lines under each heading that has any."""
    by_heading = {
        "Options": _option_lines(result),
        "Simplest flips": _simplest_lines(result),
        "Nearest flip": _nearest_lines(result),
        "Top interactions": _interaction_lines(result.interactions[:MOST_INTERACTIONS]),
        "Best score": _best_lines(result),
        "Most in the way": _obstacle_lines(result),
        "Held fixed": _held_lines(result),
    }
    return {heading: lines for heading, lines in by_heading.items() if lines}


def sentence(result: "RowResult", flip: Flip, measures: str = "") -> str:
    parts = [f"{flip.words}: {decisions(result, flip)}", measures, flip.warning]
    return " ".join(filter(None, parts))


def decisions(result: "RowResult", flip: Flip) -> str:
    return f"{result.shown(result.label)} -> {result.shown(flip.label, result.label)}"


def _measures(flip: Flip, tie: str = "") -> str:
    synergy = f", synergy {flip.synergy:+.2g}" if flip.synergy else ""
    return f"(distance {_distance(flip)}{tie}{synergy})"


def _distance(flip: Flip) -> str:
    return f"{flip.distance:.4g}"


def _option_lines(result: "RowResult") -> list[str]:
    if result.lacks_options:
        return ["none turned up that is a usual row and within the settings"]
    lines = []
    for rank, option in enumerate(result.options, start=1):
        lines.append(f"{rank}. {sentence(result, option, _measures(option))}")
        if option.ranges_from:
            lines.append(f"   holds for {option.ranges_in_words} ({_SOURCES[option.ranges_from]})")
    return lines


def _best_lines(result: "RowResult") -> list[str]:
    if result.best is None:
        return []
    reached, own, label = result.best
    if label is None:
        return [f"{result.shown(reached, own)}, from {result.shown(own)}"]
    return [f"a probability of {reached:.4g} for {result.shown(label)}, from {own:.4g}"]


def _obstacle_lines(result: "RowResult") -> list[str]:
    if not result.obstacle:
        return []
    without = "it flips" if result.flips_without_obstacle else "it would come nearer"
    return [f"{result.obstacle}; without that, {without}"]


def _simplest_lines(result: "RowResult") -> list[str]:
    if result.nearest and not result.simplest:
        return [result.reason]
    return [sentence(result, flip, _measures(flip)) for flip in result.simplest]


def _nearest_lines(result: "RowResult") -> list[str]:
    nearest = result.nearest
    if nearest is None:
        return []
    if result.simplest and _differ_only_in_rounding(nearest, result.simplest[-1]):
        lines = ["the last of those"]
    else:
        lines = [sentence(result, nearest, _measures(nearest))]
    if result.proved:
        lines.append("proved")
    elif result.lower_bound is not None:
        lines.append(f"not proved; none is within {result.lower_bound:.4g}")
    return lines


def _differ_only_in_rounding(nearest: Flip, simplest: Flip) -> bool:
    is_alike = nearest.ways == simplest.ways and nearest.unusual == simplest.unusual
    return is_alike and simplest.distance < nearest.distance * ROUNDING


def _interaction_lines(flips: Sequence[Flip]) -> list[str]:
    lines = []
    for rank, flip in enumerate(flips, start=1):
        words = flip.combination if rank == 1 else _beside_first(flip, flips[0])
        first_as_near = [_distance(each) for each in flips].index(_distance(flip)) + 1
        tie = f", tied with {first_as_near}" if first_as_near < rank else ""
        lines.append(f"{rank}. {words} {_measures(flip, tie)} {flip.warning}".strip())
    return lines


def _beside_first(flip: Flip, first: Flip) -> str:
    """A combination as its difference from the first, where that is clearly shorter."""
    ways, first_ways = set(flip.ways), set(first.ways)
    added = sorted(ways - first_ways)
    dropped = sorted(first_ways - ways)
    only_adds = bool(added) and not dropped
    if not only_adds and len(added) + len(dropped) >= len(ways) - 2:
        return flip.combination
    differences = [f"with {way}" for way in added] + [f"without {way}" for way in dropped]
    return f"as 1, {', '.join(differences)}"


def _held_lines(result: "RowResult") -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for feature, reason in result.held.items():
        by_reason.setdefault(reason, []).append(display_name(feature))
    return [f"{', '.join(names)} ({reason})" for reason, names in by_reason.items()]
