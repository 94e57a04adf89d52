"""What a model's last step is known to give before it is asked, if it is a library's class."""

from typing import Any

from dfest_cli.models import catboost, lightgbm, xgboost
from dfest_cli.models.native import NativeRegressor
from dfest_cli.models.packaged import Packaged
from dfest_cli.models.parts import is_a


def has_several_outputs(last: Any) -> bool:
    """Whether it is multi-label, or predicts several values."""
    if is_a(last, "CatBoost"):
        loss = catboost.loss_of(last)
        return loss.startswith("Multi") and not loss.startswith("MultiClass")
    if is_a(last, "XGBModel"):
        return last.__sklearn_is_fitted__() and xgboost.n_targets(last.get_booster()) > 1
    if is_a(last, "BaseMultilayerPerceptron"):
        # A softmax has an output for each class, and still gives one label.
        return getattr(last, "n_outputs_", 1) > 1 and last.out_activation_ != "softmax"
    if is_a(last, "OneVsRestClassifier"):
        return bool(getattr(last, "multilabel_", False))
    if is_a(last, "BaseDecisionTree", "BaseForest") or isinstance(last, NativeRegressor | Packaged):
        return bool(getattr(last, "n_outputs_", 1) > 1)
    return is_a(last, "_MultiOutputEstimator", "_BaseChain")


def gives_margins(last: Any) -> bool:
    """Whether its `predict_proba` gives raw scores, though some may lie between 0 and 1."""
    if is_a(last, "XGBClassifier") and last.__sklearn_is_fitted__():
        return not xgboost.gives_probabilities(last)
    if is_a(last, "LGBMClassifier") and hasattr(last, "booster_"):
        return not lightgbm.gives_probabilities(last)
    return False


def gives_no_labels(last: Any) -> bool:
    """Under an objective of the user's own, LightGBM's classifier predicts raw scores."""
    return is_a(last, "LGBMClassifier") and callable(last.objective)


def has_own_cut_off(last: Any) -> bool:
    """Whether its label may be another than the likeliest class."""
    if is_a(last, "CatBoostClassifier") and last.is_fitted():
        return bool(last.get_probability_threshold() != 0.5)
    return is_a(last, "BaseThresholdClassifier")
