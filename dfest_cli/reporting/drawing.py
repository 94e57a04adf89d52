"""The style of every figure, and its files."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from colorsys import hls_to_rgb
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from textwrap import wrap
from typing import Any
from unicodedata import east_asian_width

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

# Okabe and Ito's palette, which colour-blind readers can tell apart, and then others.
PALETTE = ["#0072B2", "#E69F00", "#CC79A7", "#7F7F7F", "#009E73", "#D55E00", "#56B4E9"]
PALETTE += ["#000000", "#8C6D31", "#6A3D9A", "#B5BD00", "#F781BF", "#00CFC1", "#882255"]
PALETTE += ["#117733", "#E41A1C", "#332288", "#B39DDB", "#FFB38A"]
_GOLDEN = 0.618034  # Steps of this share around the wheel of hues never meet.
_MARKERS, _LINES = "o^Dv<>P", ["-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))]
RISE, FALL = "#1B9E77", "#C2402A"


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    files: Mapping[str, bytes]  # by suffix
    inches: float  # its width
    lacks_font: bool = False  # whether the PNG spells some letters by their numbers
    has_one_bar: bool = False  # Such a chart compares nothing, so the page leaves it out.


@contextmanager
def style() -> Iterator[None]:
    settings = {
        "text.parse_math": False,  # a `$` in a name is a dollar
        "svg.fonttype": "none",
        "svg.hashsalt": "dfest",
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "axes.axisbelow": True,
        "grid.color": "#E6E6E6",
        "legend.frameon": False,
    }
    with mpl.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def look(number: int) -> dict[str, Any]:
    """A colour that no other number has, and a marker and line that set it further apart."""
    if number < len(PALETTE):
        colour = PALETTE[number]
    else:
        colour = to_hex(hls_to_rgb(number * _GOLDEN % 1, 0.3 + 0.1 * (number % 3), 0.7))
    marker, line = _MARKERS[number % len(_MARKERS)], _LINES[number // 10 % len(_LINES)]
    return {"color": colour, "marker": marker, "linestyle": line, "markersize": 4}


def picture(name: str, caption: str, figure: Figure) -> Picture:
    """A browser finds fonts for the SVG's text. For the PNG, those of this machine must do."""
    texts = {
        each: each.get_text() for each in figure.findobj(Text) if not each.get_text().isascii()
    }
    families, lacking = _fonts_for(frozenset("".join(texts.values())))
    for each in texts:
        each.set_fontfamily(families)
    spelt = {ord(letter): f"[{ord(letter):X}]" for letter in lacking}
    files = {}
    for suffix, metadata, table in (("png", {}, spelt), ("svg", {"Date": None}, {})):
        for each, text in texts.items():
            each.set_text(text.translate(table))
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix, dpi=150, metadata=metadata)
        if not lacking:
            figure.set_layout_engine(
                "none"
            )  # The other file has the same text, and so the same layout.
        files[suffix] = buffer.getvalue()
    return Picture(name, caption, files, figure.get_figwidth(), bool(lacking))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """As text of its own, since ticks rewrite theirs whenever they are drawn."""
    axes.set_yticks([])
    for place, name in enumerate(names):
        where = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        axes.annotate(name, (0, place), (-5, 0), ha="right", va="center", **where)  # type: ignore[arg-type]


def font_remarks(pictures: Sequence[Picture]) -> list[str]:
    remark = (
        "No font here has all the letters of your names, so the PNG figures give some by their "
        "Unicode numbers. The SVG files and the report show them. To mend that, install Noto fonts."
    )
    return [remark] * any(each.lacks_font for each in pictures)


@cache
def _fonts_for(letters: frozenset[str]) -> tuple[list[str], set[str]]:
    """The families that between them have the most of these, and the letters that none has."""
    families, lacking = ["DejaVu Sans"], {each for each in letters if not each.isspace()}
    installed = sorted(font_manager.fontManager.ttflist, key=lambda f: f.name != families[0])
    for font in installed:
        if lacking and font.style == "normal" and "last resort" not in font.name.casefold():
            has = font_manager.get_font(font.fname).get_char_index
            if found := {letter for letter in lacking if has(ord(letter))}:
                families, lacking = [*dict.fromkeys([*families, font.name])], lacking - found
    return [*families, "sans-serif"], lacking


def figure_files(pictures: list[Picture]) -> dict[str, bytes]:
    return {
        f"figures/{each.name}.{suffix}": content
        for each in pictures
        for suffix, content in each.files.items()
    }


def label(text: object, width: int = 40) -> str:
    """Printable, and folded to leave room for the plot. Nothing is cut, as names may end apart."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    is_wide = any(east_asian_width(letter) in "WF" for letter in line)
    return "\n".join(wrap(line, width // (1 + is_wide)))
