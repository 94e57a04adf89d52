"""Keeps other rows' text out of a model's errors, which are stored as a failed row's reason."""

import re
from dataclasses import dataclass

from dfest_cli.features.categories import Category
from dfest_cli.features.schema import Schema

SHORTEST_BARE = 4  # A shorter value is concealed only in quotes, since it may be an ordinary word.


@dataclass(frozen=True)
class Concealer:
    """A search tries other rows' categories, and a model that fails on one often quotes it."""

    schema: Schema

    def __call__(self, message: str) -> str:
        # The longest go first, so that no part of one is left behind by another.
        for value, name in sorted(self._quoted_in(message), key=lambda pair: -len(pair[0])):
            edge = r"(?<!\w){}(?!\w)" if len(value) >= SHORTEST_BARE else r"(?<=['\"]){}(?=['\"])"
            pieces = re.split(edge.format(re.escape(value)), message)
            message = f"<another {name}>".join(pieces)
        return message

    def _quoted_in(self, message: str) -> list[tuple[str, str]]:
        """Each value that the message holds and no explained row has, with its feature's name."""
        found = []
        for at, feature in enumerate(self.schema.features):
            if not isinstance(feature, Category) or feature.kind == "one-hot":
                continue
            own_codes = set() if feature.is_dropped else set(self.schema.points[:, at].tolist())
            for code, value in enumerate(feature.levels):
                text = value.strip() if isinstance(value, str) else ""
                if text and text in message and code not in own_codes:
                    found.append((text, str(feature.name)))
        return found
