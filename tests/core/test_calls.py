"""Dialogues share calls, and one that makes the model fail does not stop the others."""

import numpy as np

from dfest_cli.core.calls import ModelFailed, Question, answer_together


def asking(function, *values):
    answers = []
    try:
        for value in values:
            answers += (yield Question(function, np.array([[value]]))).tolist()
    except ModelFailed as failure:
        answers.append(str(failure))
    return answers


def test_questions_for_one_function_share_each_call():
    calls = []

    def double(points):
        calls.append(("double", len(points)))
        return 2 * points[:, 0]

    def negate(points):
        calls.append(("negate", len(points)))
        return -points[:, 0]

    answers = answer_together([asking(double, 1, 2), asking(negate, 3), asking(double, 4)])
    assert answers == [[2, 4], [-3], [8]]
    assert calls == [("double", 2), ("negate", 1), ("double", 1)]


def test_only_the_dialogue_at_fault_fails():
    def fussy(points):
        if (points == 5).any():
            raise ModelFailed("not 5")
        return points[:, 0]

    answers = answer_together([asking(fussy, value, 0) for value in range(1, 8)])
    assert answers == [[1, 0], [2, 0], [3, 0], [4, 0], ["not 5"], [6, 0], [7, 0]]
