"""Pipelines from other libraries work, and a code that a step encodes moves only to real codes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from dfest_cli import explain
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.models.model import Model
from dfest_cli.problems.subject import prepare

pytestmark = pytest.mark.filterwarnings("ignore")
CODED = ["branch", "region"]
need = pytest.importorskip


def linear(*steps):
    return make_pipeline(*steps, StandardScaler(), LogisticRegression())


class Means(TransformerMixin, BaseEstimator):
    """A target encoder whose attributes have scikit-learn's names, and other meanings."""

    def __init__(self, is_strict=False):
        self.is_strict = is_strict

    def fit(self, rows, labels):
        self.categories_ = {name: labels.groupby(rows[name]).mean().to_dict() for name in CODED}
        self.transformers_ = dict.fromkeys(CODED, "mean")
        self.steps = 3
        self.estimators_features_ = self.statistics_ = self.func = None
        return self

    def transform(self, rows):
        rows = rows.copy()
        for name, means in self.categories_.items():
            rows[name] = [means[c] if self.is_strict else means.get(c, 0.5) for c in rows[name]]
        return rows


def of_imblearn():
    encoder = need("category_encoders").WOEEncoder(cols=CODED)
    steps = encoder, StandardScaler(), need("imblearn.over_sampling").SMOTE(random_state=0)
    return need("imblearn.pipeline").make_pipeline(*steps, LogisticRegression())


def of_optbinning(is_scorecard):
    optbinning = need("optbinning")
    names = ["income", "age", "share used", *CODED]
    bins = optbinning.BinningProcess(names, categorical_variables=CODED)
    return optbinning.Scorecard(bins, LogisticRegression()) if is_scorecard else linear(bins)


def of_interpret():
    kinds = ["continuous"] * 3 + ["nominal"] * 2
    settings = {"interactions": 0, "outer_bags": 1, "max_rounds": 200, "n_jobs": 1}
    return need("interpret.glassbox").ExplainableBoostingClassifier(feature_types=kinds, **settings)


MODELS = {
    "target encoder": lambda: linear(need("category_encoders").TargetEncoder(cols=CODED)),
    "strict one-hot": lambda: linear(
        need("category_encoders").OneHotEncoder(cols=CODED, handle_unknown="error")
    ),
    "binary encoder": lambda: make_pipeline(
        need("category_encoders").BinaryEncoder(cols=CODED), RandomForestClassifier(20)
    ),
    "feature-engine": lambda: linear(
        need("feature_engine.encoding").MeanEncoder(variables=CODED, ignore_format=True)
    ),
    "skrub": lambda: linear(
        need("skrub").TableVectorizer(
            specific_transformers=[(OneHotEncoder(sparse_output=False), ["branch"])]
        )
    ),
    "imbalanced-learn": of_imblearn,
    "optbinning": lambda: of_optbinning(is_scorecard=False),
    "scorecard": lambda: of_optbinning(is_scorecard=True),
    "interpret": of_interpret,
    "own step": lambda: linear(Means()),
    "own strict step": lambda: linear(Means(is_strict=True)),
}


def kinds(model, table, **settings):
    subject = prepare(Model(model), table[:1], table, ExplainSettings(**settings), Source())
    return {feature.name: feature.kind for feature in subject.schema.features}


@pytest.mark.parametrize("name", MODELS)
def test_a_code_moves_only_to_codes_that_exist(branches, flips_hold, name):
    table, labels = branches
    model = MODELS[name]().fit(table, labels)
    given = table[table.columns[::-1]] if "own" not in name else table
    results = explain(model, given[:3], data=given, max_queries=300, top_k=2)
    assert flips_hold(results, table, model.predict).branch.isin(table.branch).all()
    for settings in ({}, {"labels_only": True}):
        found = kinds(model, table, **settings)
        assert [found[each] for each in ("branch", "age", "income")] == [
            "category",
            "whole number",
            "whole number",
        ]


def test_a_formula_takes_the_columns_that_it_names(branches, flips_hold):
    table, labels = branches
    whole = table.assign(y=labels, note="a")
    formula = "y ~ np.log(income + 1e4) + Q('share used') + C(branch) + region"
    model = need("statsmodels.formula.api").logit(formula, whole).fit(disp=0, method="bfgs")
    results = explain(model, whole[:3], data=whole, threshold=0.5, max_queries=200, top_k=1)
    points = flips_hold(results, table, lambda t: (model.predict(t) >= 0.5) * 1)
    assert list(points) == ["income", "share used", "branch", "region"]
    assert points.branch.isin(table.branch).all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("labels_only", [False, True])
def test_no_quantity_is_taken_for_a_code(seed, labels_only):
    """Deep trees on noise give the most ragged answers that a model of quantities can."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"x{n}": rng.integers(0, 25 * n, 400) * 2 for n in range(1, 5)})
    table["rate"] = rng.choice([0.5, 1.25, 2.5, 4.75], 400)
    last = RandomForestClassifier(1 + 4 * seed, random_state=0) if seed else LogisticRegression()
    model = make_pipeline(FunctionTransformer(np.log1p), last).fit(table, rng.random(400) < 0.5)
    assert "category" not in kinds(model, table, labels_only=labels_only).values()


@pytest.mark.parametrize(
    ("codes", "settings"),
    [([1.1, 1.2, 2.1, 2.5, 3.7], {}), (range(1, 31), {"bounds": None}), (range(0, 9000, 300), {})],
)
def test_a_functions_codes(codes, settings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300), "code": rng.choice(codes, 300)})
    effects = {code: 1 + rng.random() for code in codes}
    found = kinds(lambda t: t.x + t.code.map(effects).fillna(0) > 1, table, **settings)
    assert found == {"x": "number", "code": "category"}


@pytest.mark.parametrize("behind", ["own encoder", "own step and one-hot"])
def test_a_constraint_overrides_the_guess_of_a_code(branches, behind):
    table, labels = branches
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), CODED), remainder="passthrough", sparse_threshold=0
    )
    steps = (
        [Means()] if behind == "own encoder" else [FunctionTransformer(pd.DataFrame.copy), columns]
    )
    model = linear(*steps).fit(table, labels)
    assert kinds(model, table)["branch"] == "category"
    for rules in ({"whole": True}, {"min": 700}, {"step": 7}, "up"):
        assert kinds(model, table, constraints={"branch": rules})["branch"] == "whole number"


def test_a_code_with_a_scale_is_a_number_among_the_codes(branches, flips_hold):
    table, labels = branches
    model = linear(Means()).fit(table, labels)
    results = explain(model, table[:4], data=table, scale={"branch": 1000}, max_queries=400)
    moved = flips_hold(results, table, model.predict).branch
    assert moved.isin(table.branch).all()
    assert not moved.isin(table.branch[:4]).all()


@pytest.mark.parametrize("rules", [{"cost": 1}, {"values": [0, 1]}, {"max": 3}, {"step": 1}])
def test_a_constraint_overrides_the_guess_of_dummy_columns(rules):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=60), "rash": rng.integers(0, 2, 60)})
    table["dry"] = 1 - table.rash
    assert "one-hot" in kinds(lambda t: t.x > 0, table).values()
    assert list(kinds(lambda t: t.x > 0, table, constraints={"rash": rules})) == list(table)


def test_listed_values_override_the_guess_of_a_special_code():
    table = pd.DataFrame({"days": [*range(30), 999, 999, 999]})
    rules = {"days": {"values": [10, 999]}}
    (result,) = explain(lambda t: t.days > 500, table[:1], data=table, constraints=rules)
    assert result.nearest.point["days"] == 999
