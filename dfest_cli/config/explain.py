"""The settings that say how a row is explained, from Python, YAML and the command line alike."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from dfest_cli import limits
from dfest_cli.config.about import About, Flag, Topic, declarations
from dfest_cli.config.scales import scale_name
from dfest_cli.config.validation import Settings
from dfest_cli.config.values import (
    Positive,
    Real,
    Seconds,
    Seed,
    TopK,
    Whole,
    as_list,
    split_names,
    usual_word,
)

LEAST_QUERIES = 100  # With fewer, a row's label and checks would leave nothing for the search.


def _bounds(value: Any) -> Any:
    word = usual_word(value)
    return None if word == "none" else word


def _scale(value: Any) -> Any:
    if not isinstance(value, str) or not value.strip()[:1].isalpha():
        return value
    if name := scale_name(usual_word(value)):
        return name
    raise ValueError(f"it must be mad, range, a number, or numbers by column; found '{value}'")


def _some_names(value: Any) -> Any:
    if isinstance(value, list | tuple | str) and not value:
        raise ValueError("name at least one feature, or remove it")
    return split_names(value)


def _formulas(value: Any) -> Any:
    """A mapping, or texts such as `ltv=amount / price`."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        pairs = [str(text).partition("=")[::2] for text in as_list(value)]
        pairs = [(name.strip(), formula) for name, formula in pairs]
    for name, formula in pairs:
        if name == "" or not isinstance(formula, str) or not formula.strip():
            raise ValueError(f"'{name}' needs a formula as text, as in ltv: amount / price")
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a column has two formulas. Keep one")
    return {name: formula.strip() for name, formula in pairs}


Distance = Annotated[Literal["euclidean", "manhattan"], BeforeValidator(usual_word)]
Bounds = Annotated[Literal["data"] | None, BeforeValidator(_bounds)]
Freedom = Annotated[Literal["free", "fixed"], BeforeValidator(usual_word)]
Features = Annotated[list[Any], BeforeValidator(split_names)]
SomeFeatures = Annotated[list[Any], BeforeValidator(_some_names)]
Formulas = Annotated[dict[Any, str], BeforeValidator(_formulas)]
OptionCount = Annotated[Whole, Field(ge=1, le=limits.OPTIONS)]
Rules = Annotated[list[str] | None, BeforeValidator(as_list)]
Probability = Annotated[Real, Field(gt=0, lt=1)]
Changes = Annotated[Whole, Field(ge=1, le=limits.FEATURES)]
RowQueries = Annotated[Whole, Field(ge=LEAST_QUERIES, le=limits.QUERIES)]
BatchSize = Annotated[Whole, Field(ge=1)]

_first_job = partial(About, Topic.FIRST_JOB, in_benchmarks=True)
_goal = partial(About, Topic.GOAL, in_benchmarks=True)
_moves = partial(About, Topic.MOVES, in_benchmarks=True)
_search = partial(About, Topic.SEARCH)
_AT_THE_TOP = "Write `{}` at the top of the config"


class ExplainSettings(Settings):
    id_column: Annotated[Any, _first_job("Names each row in the output.", "NAME")] = None
    target_column: Annotated[
        Any, _first_job("The labels' column, which is no feature.", "NAME")
    ] = None

    target_class: Annotated[Any, _goal("Count only flips to this class.", "LABEL")] = None
    threshold: Annotated[
        Probability | None, _goal("Decide by this cut-off on the probability.", "P")
    ] = None
    positive_class: Annotated[
        Any, _goal("The class whose probability that is.", "LABEL", usual="the second")
    ] = None
    target_min: Annotated[Real | None, _goal("For a regressor: reach at least this.", "X")] = None
    target_max: Annotated[Real | None, _goal("For a regressor: reach at most this.", "X")] = None
    durable: Annotated[
        Positive | None,
        About(
            Topic.GOAL,
            "Only flips that survive nudges of this length.",
            "D",
            instead="Remove it: the reference is the nearest flip, which need not last",
        ),
    ] = None

    vary: Annotated[
        SomeFeatures | None, _moves("Change only these.", "NAMES", Flag.LIST, usual="all")
    ] = None
    fixed: Annotated[Features, _moves("Never change these.", "NAMES", Flag.LIST)] = []
    categories: Annotated[
        Freedom, _moves("May text, yes/no and dummy columns change?", "free|fixed")
    ] = "free"
    bounds: Annotated[Bounds, _moves("Stay in the data's range?", "data|none")] = "data"
    places: Annotated[Bounds, _moves("Keep the data's decimal places?", "data|none")] = "data"
    plausible: Annotated[
        bool,
        About(
            Topic.MOVES,
            "Search only rows that are usual in the data.",
            instead="Remove it: the metric `plausibility` judges every explainer alike",
        ),
    ] = False
    distance: Annotated[
        Distance, _moves("How the features' moves add up.", "euclidean|manhattan")
    ] = "euclidean"
    scale: Annotated[
        Any,
        BeforeValidator(_scale),
        _moves(
            "The move that counts as a distance of 1.",
            "mad|range|A=9,B=5",
            Flag.PAIRS_OR_VALUE,
            usual="six standard deviations",
        ),
    ] = None
    constraints: Annotated[
        Any,
        _moves(
            "By feature, any of fixed, min, max, direction, max_change, whole, scale, step, "
            'special, values, order and cost, as in {"age": {"direction": "up"}, "zip": "fixed"}.',
            flag=Flag.NONE,
        ),
    ] = None
    one_hot: Annotated[
        dict[Any, Features] | None,
        _moves("By a name for each, groups of dummy columns that move as one.", flag=Flag.NONE),
    ] = None
    require: Annotated[
        Rules, _moves('Rules between features, as in "amount <= 5 * income".', flag=Flag.NONE)
    ] = None
    derived: Annotated[
        Formulas | None,
        About(
            Topic.MOVES,
            "A column that follows others. Repeatable.",
            "A=B/C",
            Flag.REPEATED,
            instead="Write it as an equality under `require`",
        ),
    ] = None

    options: Annotated[
        OptionCount | None,
        _search("Give up to N ways to flip.", "N", instead=_AT_THE_TOP.format("top_k")),
    ] = None
    max_queries: Annotated[
        RowQueries | None,
        _search(
            "A row's budget.", "N", usual="8000 or more", instead=_AT_THE_TOP.format("max_queries")
        ),
    ] = None
    exact: Annotated[
        bool,
        _search(
            "Prove the nearest flip of a linear model or trees.",
            instead="Add `exact` to the explainers",
        ),
    ] = False
    exact_seconds: Annotated[
        Seconds, _search("Its time limit for a row.", "S", instead="Write it beside `data`")
    ] = 60.0
    labels_only: Annotated[
        bool, _search("Never use the model's scores.", instead=_AT_THE_TOP.format("scores: false"))
    ] = False
    top_k: Annotated[
        TopK, _search("Interactions to list.", "N", instead=_AT_THE_TOP.format("top_k"))
    ] = 8
    max_changes: Annotated[
        Changes | None,
        _search(
            "The most features in a simplest flip.",
            "N",
            usual="the fewest, plus 4",
            instead="Remove it: it bounds the simplest flips, and a trial is judged on its nearest",
        ),
    ] = None
    max_radius: Annotated[
        Positive | None, _search("How far to look.", "R", usual="10 or more", in_benchmarks=True)
    ] = None
    seed: Annotated[
        Seed, _search("Of every random draw.", "N", instead=_AT_THE_TOP.format("seeds"))
    ] = 0

    batch_size: Annotated[
        BatchSize | None,
        About(
            Topic.RUNNING,
            "The most rows in one call to the model.",
            "N",
            changes_results=False,
            in_benchmarks=True,
        ),
    ] = None


def names_of_result_settings() -> list[str]:
    """Those that a row's result depends on."""
    return [each.name for each in declarations(ExplainSettings) if each.about.changes_results]


def result_settings(settings: ExplainSettings) -> dict[str, Any]:
    """As JSON holds them."""
    return settings.model_dump(mode="json", include=set(names_of_result_settings()))
