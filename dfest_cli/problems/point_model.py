"""A model of a table, as the stages need it: one that takes points."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from dfest_cli.core import Goal, Predictor
from dfest_cli.core.arrays import Floats, Output
from dfest_cli.core.inside import Inside
from dfest_cli.features.schema import Schema
from dfest_cli.models.caller import Caller
from dfest_cli.problems.jumps import with_jumps


class PointModel(ABC):
    @property
    @abstractmethod
    def goal(self) -> Goal:
        """What counts as a flip. It has no row's own label yet."""

    @abstractmethod
    def predictor(self) -> Predictor:
        """For an oracle."""

    @abstractmethod
    def read_inside(self) -> Inside:
        """For the exact solver. It raises `Unreadable` for a model that cannot be read."""

    @abstractmethod
    def load(self) -> object:
        """Does the slow work that a first call would do, so that no timeout counts it."""

    def for_rows_of(self, schema: Schema) -> "PointModel":
        """The same model, for the points of other rows."""
        return self


@dataclass(eq=False)
class UserModel(PointModel):
    """The user's own model, which is sent each point as a row of the user's own table."""

    caller: Caller
    schema: Schema
    background: Floats
    _inside: Inside | None = None

    @property
    def goal(self) -> Goal:
        return self.caller.goal

    def predictor(self) -> Predictor:
        caller = self.caller
        score = self._score if caller.has_scores else None
        return Predictor(self._decide, score, caller.labels_follow_scores, caller.batch_size)

    def read_inside(self) -> Inside:
        if self._inside is None:
            of_points = self.caller.inside().behind(self.schema.frame)
            self._inside = with_jumps(of_points, self.schema, self.background)
        return self._inside

    def load(self) -> object:
        return self.caller.model.load()

    def for_rows_of(self, schema: Schema) -> PointModel:
        return UserModel(self.caller, schema, self.background)

    def __getstate__(self) -> dict[str, object]:
        # A worker reads the model's insides for itself, as they may be large.
        return {"caller": self.caller, "schema": self.schema, "background": self.background}

    def _decide(self, points: Floats) -> Output:
        return self.caller.output(self.schema.frame(points))

    def _score(self, points: Floats) -> Output:
        return self.caller.scores(self.schema.frame(points))
