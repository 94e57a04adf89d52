"""How a result reads."""

from dataclasses import replace

import pytest

from dfest_cli.features.change import Change
from dfest_cli.results.flip import Flip
from dfest_cli.results.row import RowResult


def flip_of(rising, falling=""):
    changes = [Change(name, 0, 1, 0) for name in rising] + [Change(n, 1, 0, 0) for n in falling]
    return Flip(tuple(changes), 0.5, "yes", None, {})


def result_of(**parts):
    return RowResult(row=0, origin={}, status="ok", label="no", nearest=flip_of("a"), **parts)


@pytest.mark.parametrize(
    ("facts", "lines"),
    [
        ({}, []),
        ({"lower_bound": 0.5, "proved": True}, ["proved"]),
        ({"lower_bound": 0.25}, ["not proved; none is within 0.25"]),
        ({"lower_bound": 0.0}, ["not proved; none is within 0"]),
    ],
)
def test_only_a_proof_is_called_one(facts, lines):
    assert result_of(**facts).sections()["Nearest flip"][1:] == lines


def test_a_long_combination_is_told_as_its_difference_from_the_first():
    flips = [flip_of("abcde"), flip_of("abcdef"), flip_of("abcd", "e"), flip_of("ab")]
    lines = result_of(interactions=flips).sections()["Top interactions"]
    assert [line.removesuffix(" (distance 0.5, tied with 1)") for line in lines[1:]] == [
        "2. as 1, with f up",
        "3. as 1, with e down, without e up",
        "4. a up, b up",
    ]


def test_only_interactions_at_one_distance_are_called_tied():
    flips = [replace(flip_of(name), distance=far) for name, far in (("a", 1), ("b", 2), ("c", 2))]
    assert result_of(interactions=flips).sections()["Top interactions"] == [
        "1. a up (distance 1)",
        "2. b up (distance 2)",
        "3. c up (distance 2, tied with 2)",
    ]
