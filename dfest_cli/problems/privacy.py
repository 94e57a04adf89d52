"""Keeps other rows' text out of a model's errors, which are stored as a failed row's reason."""

import re
from dataclasses import dataclass
from functools import cached_property

from dfest_cli.errors import LONGEST_MESSAGE
from dfest_cli.features.categories import Category
from dfest_cli.features.schema import Schema

# These are concealed only in quotes, since otherwise they are likely to be the error's own words.
SHORTEST_BARE = 4
PLACEHOLDERS = {"unknown", "missing", "none", "null", "empty", "other", "invalid", "true", "false"}
# An error may list thousands of values, and only its start is ever stored.
MOST_CHARACTERS = 2 * LONGEST_MESSAGE


@dataclass(frozen=True)
class Concealer:
    """A search tries other rows' categories, and a model that fails on one often quotes it."""

    schema: Schema

    def __call__(self, message: str) -> str:
        """The start of the message, with a stand-in for each value that no explained row has."""
        longest = max(map(len, self._stand_ins), default=0)
        searched = message[: MOST_CHARACTERS + longest + 1]
        folded = searched.casefold()
        values = [value for value in self._stand_ins if value.casefold() in folded]
        if not values:
            return message[:MOST_CHARACTERS]

        # The longest go first, so that a value within another is not taken out of it.
        values.sort(key=len, reverse=True)
        concealed, end = "", 0
        for match in re.finditer("|".join(map(_pattern, values)), searched, re.IGNORECASE):
            if match.lastindex and match.start() < MOST_CHARACTERS:
                stand_in = self._stand_ins[values[match.lastindex - 1]]
                concealed += message[end : match.start()] + (stand_in or match[0])
                end = match.end()
        return concealed + message[end:MOST_CHARACTERS]

    @cached_property
    def _stand_ins(self) -> dict[str, str | None]:
        """What to write for each text of a category. It is None if an explained row has it."""
        stand_ins = {}
        own_texts = set()
        for at, feature in enumerate(self.schema.features):
            if not isinstance(feature, Category) or feature.kind == "one-hot":
                continue
            own_codes = set() if feature.is_dropped else set(self.schema.points[:, at].tolist())
            for code, value in enumerate(feature.levels):
                if isinstance(value, str) and value.strip():
                    stand_ins[value.strip()] = f"<another {feature.name}>"
                    if code in own_codes:
                        own_texts.add(value.strip().casefold())
        return {
            text: None if text.casefold() in own_texts else stand_in
            for text, stand_in in stand_ins.items()
        }


def _pattern(value: str) -> str:
    """It has one group, whose number says which value was found."""
    if len(value) < SHORTEST_BARE or value.casefold() in PLACEHOLDERS:
        return rf"(?<=['\"])({re.escape(value)})(?=['\"])"
    return rf"(?<!\w)({re.escape(value)})(?!\w)"
