"""Puts oracles' questions to the model, so that many rows share each call.

A dialogue is a generator that yields a `Question` and is sent the model's output for it. Only an
`Oracle` makes questions, so every row that is sent has been counted.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Output
from dfest_cli.core.steps import Result, group_into_calls


class ModelFailed(Exception):
    """The model gave no answer. This is raised inside the dialogue whose points caused it."""


class Question(NamedTuple):
    function: Callable[[Floats], Output]
    points: Floats


Dialogue = Generator[Question, Output, Result]


def answer_alone(dialogue: Dialogue[Result]) -> Result:
    """Runs one dialogue to its end, with a call for each question."""
    output: Any = None
    while True:
        try:
            question = dialogue.send(output)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        output = question.function(question.points)


def answer_together(dialogues: Sequence[Dialogue[Result]]) -> list[Result]:
    """Runs dialogues side by side, and returns their results in order."""
    return _Rounds(dialogues).finish()


class _Rounds:
    """In each round, the questions for one function of the model are joined into one call."""

    def __init__(self, dialogues: Sequence[Dialogue[Any]]) -> None:
        self._dialogues = dialogues
        self._waiting: dict[int, Question] = {}
        self._results: list[Any] = [None] * len(dialogues)

    def finish(self) -> list[Any]:
        for position, dialogue in enumerate(self._dialogues):
            self._advance(position, dialogue.send, None)
        while self._waiting:
            by_function: dict[Any, dict[int, Floats]] = {}
            for position, question in self._waiting.items():
                by_function.setdefault(question.function, {})[position] = question.points
            for asking in by_function.values():
                for sharing in group_into_calls(asking):
                    self._call(sharing)
        return self._results

    def _call(self, sharing: list[int]) -> None:
        questions = [self._waiting[position] for position in sharing]
        try:
            output = questions[0].function(np.concatenate([each.points for each in questions]))
        except ModelFailed as failure:
            self._find_cause(sharing, failure)
            return
        for position, question in zip(sharing, questions, strict=True):
            count = len(question.points)
            self._advance(position, self._dialogues[position].send, output[:count])
            output = output[count:]

    def _find_cause(self, sharing: list[int], failure: ModelFailed) -> None:
        """Halves a failed call until the dialogue at fault is alone, so that the others go on."""
        if len(sharing) == 1:
            self._advance(sharing[0], self._dialogues[sharing[0]].throw, failure)
            return
        middle = len(sharing) // 2
        self._call(sharing[:middle])
        self._call(sharing[middle:])

    def _advance(self, position: int, resume: Callable[[Any], Question], answer: Any) -> None:
        try:
            self._waiting[position] = resume(answer)
        except StopIteration as stop:
            self._waiting.pop(position, None)
            self._results[position] = stop.value
