"""The style of every figure, and its files."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart, and two more.
PALETTE = ["#0072B2", "#E69F00", "#CC79A7", "#7F7F7F", "#009E73", "#D55E00", "#56B4E9"]
PALETTE += ["#000000", "#8C6D31", "#6A3D9A"]
RISE, FALL = "#1B9E77", "#C2402A"


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    files: Mapping[str, bytes]  # by suffix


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


def picture(name: str, caption: str, figure: Figure) -> Picture:
    files = {}
    for suffix, metadata in (("png", {}), ("svg", {"Date": None})):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix, dpi=150, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once; the second format reuses it
        files[suffix] = buffer.getvalue()
    return Picture(name, caption, files)


def figure_files(pictures: list[Picture]) -> dict[str, bytes]:
    return {
        f"figures/{each.name}.{suffix}": content
        for each in pictures
        for suffix, content in each.files.items()
    }


def label(text: object, most: int = 40) -> str:
    """One printable line, short enough to leave room for the plot."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
