"""From what the user asks for to a `Goal`, checked against the model."""

from typing import Any

import numpy as np

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.core import Goal
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.labels import named_among
from dfest_cli.errors import shortlist, suggest
from dfest_cli.models.answers import ONE_OUTPUT_REMEDY, RANGE_REMEDY, SEVERAL_OUTPUTS
from dfest_cli.models.model import Model
from dfest_cli.models.native import NativeClassifier
from dfest_cli.models.outputs import gives_margins, gives_no_labels, has_several_outputs
from dfest_cli.models.packaged import Packaged
from dfest_cli.models.parts import is_plain
from dfest_cli.models.scikit_learn import votes


def goal_of(model: Model, settings: ExplainSettings, source: Source) -> Goal:
    estimator = model.estimator
    if not hasattr(estimator, "predict") and not callable(estimator):
        message = f"it is a {type(estimator).__name__}, not a fitted model or a function"
        raise source.error(("model",), message)
    if has_several_outputs(model.last_step):
        raise source.error(("model",), f"it gives {SEVERAL_OUTPUTS}. {ONE_OUTPUT_REMEDY}")
    if gives_no_labels(model.last_step):
        fault = "under an objective of your own, it predicts raw scores"
        raise source.error(("model",), f"{fault}. Give a function that returns its labels")
    if settings.target_min is not None or settings.target_max is not None:
        return _range(model, settings, source)
    if model.is_regressor and settings.threshold is None:
        raise source.error(("model",), f"it is a regressor. Say what to reach: {RANGE_REMEDY}")
    target = settings.target_class
    is_listed = target is not None and _must_be_in_classes(model, settings)
    if is_listed and model.classes is not None:
        target = _class_named(model.classes.tolist(), target, source, "target_class")
    return Goal(
        target=target,
        classes=model.classes,
        threshold=settings.threshold,
        positive=_positive(model, settings, source),
        target_is_unseen=target is not None and not is_listed,
        votes=votes(estimator),
    )


def _must_be_in_classes(model: Model, settings: ExplainSettings) -> bool:
    """A class of the user's own may predict names that are not in its `classes_`."""
    if model.classes is None:
        return False
    is_known = is_plain(model.last_step) or isinstance(model.last_step, NativeClassifier | Packaged)
    is_there = bool(named_among(model.classes.tolist(), settings.target_class))
    return is_known or is_there or settings.threshold is not None


def _range(model: Model, settings: ExplainSettings, source: Source) -> Goal:
    key = ("target_min" if settings.target_min is not None else "target_max",)
    for other in ("target_class", "threshold", "positive_class"):
        if getattr(settings, other) is not None:
            raise source.error(key, f"a range is for a regressor, and {other} is not. Keep one")
    if model.classes is not None:
        remedy = "Remove the range"
        if _has_probabilities(model):
            remedy += ". For a probability, give a threshold"
        raise source.error(key, f"the model is a classifier. {remedy}")
    lowest = -np.inf if settings.target_min is None else settings.target_min
    highest = np.inf if settings.target_max is None else settings.target_max
    if lowest > highest:
        raise source.error(key, f"{lowest:g} is above the maximum of {highest:g}. Swap them")
    return RangeGoal(lowest=lowest, highest=highest)


def _positive(model: Model, settings: ExplainSettings, source: Source) -> int:
    """The column of the probability that a threshold applies to."""
    name, key = settings.positive_class, ("positive_class",)
    if settings.threshold is None:
        if name is not None:
            raise source.error(key, "it needs a threshold. Give one, or remove it")
        return 1
    if model.classes is None:
        if name is not None and not str(name).isdigit():
            raise source.error(key, "for a function, give its column's number")
        return 1 if name is None else int(name)
    if not _has_probabilities(model):
        fault = "this model has no predict_proba"
        if gives_margins(model.last_step):
            fault = "this model's scores are raw margins, and a threshold needs probabilities"
        raise source.error(("threshold",), f"{fault}. Remove it")
    classes = model.classes.tolist()
    if name is None and len(classes) > 2:
        raise source.error(("threshold",), "with over two classes, give positive_class too")
    return 1 if name is None else int(classes.index(_class_named(classes, name, source, key[0])))


def _has_probabilities(model: Model) -> bool:
    return hasattr(model.estimator, "predict_proba") and not gives_margins(model.last_step)


def _class_named(classes: list[Any], name: Any, source: Source, key: str) -> Any:
    found = named_among(classes, name)
    if len(found) > 1:
        raise source.error((key,), f"'{name}' could be {shortlist(found)}. Spell it exactly")
    if not found:
        raise source.error((key,), f"the model has no class '{name}'. {suggest(name, classes)}")
    return found[0]
