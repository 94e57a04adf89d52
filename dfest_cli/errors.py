"""The errors that end a command with a message, and the wording that those messages share."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from traceback import extract_tb

LONGEST_MESSAGE = 400


class UserError(ValueError):
    """A mistake that the user can mend. The message gives its place and the remedy."""


class Outage(Exception):
    """A model or plug-in gives no answer, so nothing more can be run or checked."""


def suggest(name: object, known: Iterable[object]) -> str:
    """The remedy for an unknown name: the nearest known one, or else a list of them."""
    names = {str(each).casefold(): str(each) for each in known}
    if close := get_close_matches(str(name).casefold(), names, n=1):
        return f"Did you mean '{names[close[0]]}'?"
    if not names:
        return "Remove it."
    return f"Choose from: {shortlist(names.values())}."


def shortlist(names: Iterable[object], most: int = 12) -> str:
    listed = [str(name) for name in names]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def describe(
    error: BaseException, references: Iterable[str] = (), conceal: Callable[[str], str] = str
) -> str:
    """An exception on one line, with its place if that is in a `file.py:name` of `references`.

    `conceal` takes out of its message what must not be stored.
    """
    text = " ".join(conceal(str(error)).split())[:LONGEST_MESSAGE]
    if not isinstance(error, UserError):
        text = f"{type(error).__name__}: {text}"
    own_files = {reference.rpartition(":")[0] for reference in references}
    frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename in own_files]
    if frames:
        text += f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    return text


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise UserError(
            f"{purpose} needs the '{extra}' extra. "
            f"In your clone of dfest, run: pip install '.[{extra}]'"
        )
