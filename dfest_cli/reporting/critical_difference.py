"""The critical-difference diagram, laid out once and drawn both as a picture and in LaTeX."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from matplotlib.figure import Figure

from dfest_cli.reporting.contests import Contest
from dfest_cli.reporting.drawing import Picture, label, picture, style
from dfest_cli.reporting.latex import escaped, fitted_float

# Lengths are in points, with y pointing down from the axis.
AXIS = 140.0
LINE_HEIGHT = 11.0
BAR_GAP = 4.0
LETTER = 4.4  # the usual width of one
TOP = -36.0
POINTS_AN_INCH = 58  # With fewer than 72, the picture's larger letters have room.


class _Stroke(NamedTuple):
    """A level or upright line, from its left or upper end."""

    x: float
    y: float
    right: float = 0.0
    down: float = 0.0
    is_thick: bool = False


class _Text(NamedTuple):
    x: float
    y: float
    text: str
    align: Literal["left", "center", "right"] = "center"


@dataclass
class Diagram:
    """The axis runs from x = 0 to `AXIS`, with a `margin` for names on each side."""

    name: str
    caption: str
    margin: float = 0.0
    bottom: float = 0.0
    strokes: list[_Stroke] = field(default_factory=list)
    texts: list[_Text] = field(default_factory=list)

    @classmethod
    def of(cls, contest: Contest) -> Self:
        """For a contest with two rivals or more."""
        standings = contest.standings(contest.lead)
        title = ", ".join([f"Mean ranks by {contest.lead.title}", *contest.words])
        caption = (
            f"{title}. Lower is better. A bar joins methods that Nemenyi's test cannot tell apart "
            f"at the 5% level. In brackets is what each saw. {standings.in_words()}"
        )
        diagram = cls(
            "_".join(filter(None, ["critical_difference", *contest.arena.words, contest.budget])),
            caption,
        )
        ranks = standings.mean_ranks
        per_rank = AXIS / (len(ranks) - 1)
        diagram._add_axis(len(ranks), per_rank, standings.critical_difference)

        groups = standings.groups()
        for place, (low, high) in enumerate(groups, start=1):
            start, length = (low - 1) * per_rank - 2, (high - low) * per_rank + 4
            diagram.strokes.append(_Stroke(start, 2 + BAR_GAP * place, length, is_thick=True))
        first_line = 2 + BAR_GAP * len(groups) + LINE_HEIGHT
        for place, (entry, rank) in enumerate(ranks.items()):
            is_left = place < len(ranks) / 2
            line = place if is_left else len(ranks) - 1 - place
            text = f"{label(entry, 1000)} ({contest.saw[entry] or 'no answer'}) {rank:.1f}"
            diagram._add_method(
                text, (rank - 1) * per_rank, first_line + line * LINE_HEIGHT, is_left
            )
        return diagram

    def _add_axis(self, n_methods: int, per_rank: float, critical: float) -> None:
        self.strokes.append(_Stroke(0, 0, right=AXIS))
        for rank in range(1, n_methods + 1, -(-n_methods // 14)):
            self.strokes.append(_Stroke((rank - 1) * per_rank, -3, down=3))
            self.texts.append(_Text((rank - 1) * per_rank, -9, str(rank)))
        length = critical * per_rank
        if length <= AXIS:
            self.strokes += [
                _Stroke(0, -21, right=length),
                _Stroke(0, -23, down=4),
                _Stroke(length, -23, down=4),
            ]
        self.texts.append(_Text(0, -29, f"critical difference {critical:.2f}", "left"))

    def _add_method(self, text: str, x: float, y: float, is_left: bool) -> None:
        self.strokes.append(_Stroke(x, 0, down=y))
        if is_left:
            self.strokes.append(_Stroke(-6, y, right=x + 6))
            self.texts.append(_Text(-9, y, text, "right"))
        else:
            self.strokes.append(_Stroke(x, y, right=AXIS + 6 - x))
            self.texts.append(_Text(AXIS + 9, y, text, "left"))
        self.margin = max(self.margin, 9 + LETTER * len(text))
        self.bottom = max(self.bottom, y + LINE_HEIGHT / 2)

    @property
    def _size(self) -> tuple[float, float]:
        return AXIS + 2 * self.margin, self.bottom - TOP

    def picture(self) -> Picture:
        width, height = self._size
        with style():
            figure = Figure(figsize=(width / POINTS_AN_INCH, height / POINTS_AN_INCH))
            axes = figure.add_axes(
                (0, 0, 1, 1), xlim=(-self.margin, AXIS + self.margin), ylim=(self.bottom, TOP)
            )
            axes.set_axis_off()
            for x, y, right, down, is_thick in self.strokes:
                axes.plot(
                    [x, x + right], [y, y + down], color="black", linewidth=2.5 if is_thick else 0.7
                )
            for x, y, text, align in self.texts:
                axes.text(x, y, text, ha=align, va="center", fontsize=8.5)
            return picture(self.name.replace(" ", "_"), self.caption, figure)

    def latex(self) -> str:
        """In LaTeX's own picture environment, so that it needs no package and no other file."""
        width, height = self._size
        lines = [
            r"\footnotesize\setlength{\unitlength}{1pt}%",
            rf"\begin{{picture}}({width:.1f},{height:.1f})({-self.margin:.1f},{-self.bottom:.1f})",
        ]
        for x, y, right, down, is_thick in self.strokes:
            line = rf"\line(0,-1){{{down:.1f}}}" if down else rf"\line(1,0){{{right:.1f}}}"
            thickness = rf"\linethickness{{{2 if is_thick else 0.4}pt}}"
            lines.append(rf"\put({x:.1f},{-y:.1f}){{{thickness}{line}}}")
        for x, y, text, align in self.texts:
            anchor = "" if align == "center" else f"[{align[0]}]"
            lines.append(rf"\put({x:.1f},{-y:.1f}){{\makebox(0,0){anchor}{{{escaped(text)}}}}}")
        return fitted_float("figure", self.caption, [*lines, r"\end{picture}%"])
