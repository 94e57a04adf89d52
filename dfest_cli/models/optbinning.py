"""optbinning's scorecard, which is a pipeline of two steps in all but name."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from dfest_cli.models.parts import package


def is_scorecard(model: Any) -> bool:
    is_that_class = (package(type(model)), type(model).__name__) == ("optbinning", "Scorecard")
    return is_that_class and model.estimator_ is not None


@dataclass(frozen=True)
class ScorecardBins:
    """The first of its steps. The scorecard's own `transform` gives points, which are rounded."""

    scorecard: Any

    @property
    def feature_names_in_(self) -> Any:
        return self.scorecard.binning_process_.variable_names

    def transform(self, rows: pd.DataFrame) -> Any:
        return self.scorecard.binning_process_.transform(
            rows,
            metric_special=self.scorecard._metric_special,
            metric_missing=self.scorecard._metric_missing,
        )
