"""Draws a table with awkward columns, and a model of it in some library and some kind of file.

Each column has few enough values that brute force can try every mix of them.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from itertools import product

import joblib
import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

N_ROWS = 300
NUMBERS = ["a", "b", "n"]
CATEGORIES = ["west", "north", "south", "east"]
LIBRARIES = [each for each in ("xgboost", "lightgbm", "catboost") if find_spec(each)]
XGBOOST_STORES_CATEGORIES = "xgboost" in LIBRARIES and hasattr(
    import_module("xgboost").Booster, "get_categories"
)


@dataclass
class Drawn:
    """`predict` and `probabilities` are those of the model as its own library loads it again."""

    table: pd.DataFrame
    place: str
    predict: Callable
    probabilities: Callable | None
    is_regressor: bool
    story: list = field(default_factory=list)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def draw(rng):
    table, score = _table(rng)
    library = pick(rng, "linear", "trees", *LIBRARIES)
    task = pick(rng, "two", "two", "three", "value")
    target = pd.qcut(score, {"two": 2, "three": 3}.get(task, 2), labels=False)
    if task == "value":
        target = pick(rng, score, 500_000 + 300 * score, score / 1000)
    with warnings.catch_warnings(action="ignore"):
        drawn = globals()[f"_{library}"](rng, table, target, task)
    drawn.story += [library, task, drawn.place, table.dtypes.astype(str).to_dict()]
    return drawn


def every_mix(table, row):
    """All rows that are made of the table's values. A gap is neither entered nor left."""
    values = [
        [row[name]] if pd.isna(row[name]) else column.dropna().unique().tolist()
        for name, column in table.items()
    ]
    return pd.DataFrame(product(*values), columns=table.columns).astype(table.dtypes)


def _table(rng):
    unit, shift = pick(rng, (0.37, 0), (0.37, 0), (1e-4, 0), (41.3, 0), (0.37, 200))
    table = pd.DataFrame(
        {
            "a": rng.integers(-6, 7, N_ROWS) * 0.37,
            "b": rng.integers(-6, 7, N_ROWS) * unit + shift,
            "n": rng.integers(-4, 19, N_ROWS) * pick(rng, 1, 1, 3, 10**11),
            "k": rng.choice(CATEGORIES, N_ROWS),
        }
    )
    table.loc[rng.random(N_ROWS) < 0.1, "a"] = 0.0
    standard = (table[NUMBERS] - table[NUMBERS].mean()) / table[NUMBERS].std()
    score = standard @ rng.normal(size=3) + pick(rng, 0, 3, -3) * (table.a == 0)
    score += table.k.map(dict(zip(CATEGORIES, rng.normal(size=4), strict=True)))
    score += rng.normal(0, 0.4, N_ROWS)
    if rng.random() < 0.3:
        table.loc[rng.random(N_ROWS) < 0.1, "b"] = np.nan
    narrow = pick(rng, "float64", "float64", "float32", "float16")
    dtypes = {"a": narrow, "b": pick(rng, narrow, "float64")}
    return table.astype(dtypes | {"k": pd.CategoricalDtype(CATEGORIES)}), score


def _behind_steps(rng, table, last, takes_gaps=False, takes_sparse=True):
    marker = SimpleImputer(missing_values=0, add_indicator=pick(rng, True, False))
    scalers = (preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.RobustScaler)
    encode = pick(rng, "onehot", "ordinal")

    def shaper():
        bins = preprocessing.KBinsDiscretizer(4, encode=encode, strategy="uniform")
        return pick(rng, pick(rng, *scalers)(), pick(rng, *scalers)(), bins, "passthrough")

    for_b = pick(rng, *scalers)() if takes_gaps else make_pipeline(SimpleImputer(), shaper())
    takes_sparse &= table.a.dtype != "float16"  # SciPy has no such matrices.
    columns = make_column_transformer(
        (make_pipeline(pick(rng, marker, "passthrough", "passthrough"), shaper()), ["a"]),
        (for_b, ["b"]),
        (pick(rng, *scalers)(), ["n"]),
        (pick(rng, preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder)(), ["k"]),
        sparse_threshold=pick(rng, 0, 1) if takes_sparse else 0,
    )
    return make_pipeline(columns, last)


def _pickled(model, table, task):
    joblib.dump(model, "model.joblib")
    return _of_estimator(joblib.load("model.joblib"), "model.joblib", table, task)


def _of_estimator(model, place, table, task):
    probabilities = getattr(model, "predict_proba", None)
    story = [repr(model)]
    return Drawn(
        table, place, lambda t: model.predict(t).ravel(), probabilities, task == "value", story
    )


def _linear(rng, table, target, task):
    classifiers = linear_model.LogisticRegression, linear_model.RidgeClassifier, svm.LinearSVC
    last = pick(rng, *classifiers)()
    if task == "value":
        last = pick(rng, linear_model.Ridge, linear_model.LinearRegression)()
    return _pickled(_behind_steps(rng, table, last).fit(table, target), table, task)


def _trees(rng, table, target, task):
    kind = "Regressor" if task == "value" else "Classifier"
    depth = pick(rng, 2, 4, None)
    last = pick(
        rng,
        getattr(tree, f"DecisionTree{kind}")(max_depth=depth),
        getattr(ensemble, f"RandomForest{kind}")(4, max_depth=depth),
        getattr(ensemble, f"ExtraTrees{kind}")(3, max_depth=depth or 5),
        getattr(ensemble, f"GradientBoosting{kind}")(n_estimators=6, learning_rate=0.5),
        getattr(ensemble, f"HistGradientBoosting{kind}")(max_iter=6, learning_rate=0.5),
    ).set_params(random_state=0)
    if type(last).__name__.startswith("Hist"):
        model = _behind_steps(rng, table, last, takes_gaps=True, takes_sparse=False)
        if rng.random() < 0.5:
            model = last.set_params(categorical_features=["k"])
    else:
        model = _behind_steps(rng, table, last)
    return _pickled(model.fit(table, target), table, task)


def _xgboost(rng, table, target, task):
    xgboost = import_module("xgboost")
    objectives = {
        "two": ("binary:logistic", "binary:logistic", "binary:logitraw", "binary:hinge"),
        "three": ("multi:softprob", "multi:softmax"),
        "value": ("reg:squarederror", "reg:squarederror", "reg:absoluteerror", "binary:logistic"),
    }
    objective = pick(rng, *objectives[task])
    if task == "value" and objective.startswith("binary"):
        target = (target > target.median()).astype(float)
    kind = xgboost.XGBRegressor if task == "value" else xgboost.XGBClassifier
    rare = pick(
        rng,
        {},
        {},
        {},
        {},
        {"num_parallel_tree": 1 if "absolute" in objective else 2},
        {"booster": "dart"},
        {"missing": 0.0},
    )
    model = kind(
        objective=objective,
        n_estimators=8,
        max_depth=3,
        learning_rate=pick(rng, 0.3, 1.0),
        max_cat_to_onehot=pick(rng, 1, 8),
        enable_categorical=True,
        n_jobs=1,
        **rare,
    )
    if rng.random() < 0.3:
        return _pickled(
            _behind_steps(rng, table, model, takes_gaps=True).fit(table, target), table, task
        )
    stopping = {}
    if rng.random() < 0.5:
        model.set_params(early_stopping_rounds=1)
        stopping = {"eval_set": [(table[-40:], target[-40:])], "verbose": False}
    model.fit(table[:-40], target[:-40], **stopping)

    place = pick(rng, "model.joblib", "model.json", "model.ubj", "booster.json")
    if place == "model.joblib":
        return _pickled(model, table, task)
    if place.startswith("model"):
        model.save_model(place)
        loaded = kind(enable_categorical=True)
        loaded.load_model(place)
        return _of_estimator(loaded, place, table, task)
    model.get_booster().save_model(place)
    booster = xgboost.Booster(model_file=place)

    def raw(rows):
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        return booster.predict(matrix, output_margin=objective in ("multi:softmax",))

    cut_off = 0 if objective == "binary:logitraw" else 0.5
    return _of_booster(raw, cut_off, place, table, task, model)


def _of_booster(raw, cut_off, place, table, task, model):
    """A booster on its own has no labels. Its classes count as 0, 1 and so on."""
    is_regressor = task == "value" and not model.objective.startswith("binary")

    def predict(rows):
        answer = raw(rows)
        if is_regressor:
            return answer
        return answer.argmax(axis=1) if answer.ndim == 2 else (answer > cut_off).astype(int)

    return Drawn(table, place, predict, None, is_regressor, [repr(model)])


def _lightgbm(rng, table, target, task):
    lightgbm = import_module("lightgbm")
    objectives = {
        "two": ("binary",),
        "three": ("multiclass", "multiclassova"),
        "value": ("regression", "regression", "regression_l1", "huber", "binary"),
    }
    objective = pick(rng, *objectives[task])
    if task == "value" and objective == "binary":
        target = (target > target.median()).astype(float)
    settings = ({"zero_as_missing": True}, {"use_missing": False}, {"reg_sqrt": True})
    settings += (
        {"sigmoid": 2.0},
        {"linear_tree": objective != "regression_l1"},
        {"boosting_type": "dart"},
    )
    model = (lightgbm.LGBMRegressor if task == "value" else lightgbm.LGBMClassifier)(
        objective=objective,
        n_estimators=6,
        num_leaves=7,
        learning_rate=0.5,
        min_child_samples=5,
        min_data_per_group=5,
        max_cat_to_onehot=pick(rng, 1, 8),
        n_jobs=1,
        verbose=-1,
        **pick(rng, {}, {}, {}, {}, *settings),
    )
    if rng.random() < 0.3:
        return _pickled(
            _behind_steps(rng, table, model, takes_gaps=True).fit(table, target), table, task
        )
    stopping = {}
    if rng.random() < 0.4:
        callbacks = [lightgbm.early_stopping(1, verbose=False)]
        stopping = {"eval_set": [(table[-40:], target[-40:])], "callbacks": callbacks}
    model.fit(table[:-40], target[:-40], **stopping)
    if rng.random() < 0.5:
        return _pickled(model, table, task)
    model.booster_.save_model("model.txt")
    booster = lightgbm.Booster(model_file="model.txt")
    return _of_booster(booster.predict, 0.5, "model.txt", table, task, model)


def _catboost(rng, table, target, task):
    catboost = import_module("catboost")
    losses = {
        "two": ("Logloss", "CrossEntropy"),
        "three": ("MultiClass", "MultiClassOneVsAll"),
        "value": ("RMSE", "Poisson"),
    }
    loss = pick(rng, *losses[task])
    if loss == "Poisson":
        target = target.rank() // 50
    elif task != "value" and loss != "CrossEntropy" and rng.random() < 0.5:
        target = target.map({0: "no", 1: "yes", 2: "maybe"})
    kind = catboost.CatBoostRegressor if task == "value" else catboost.CatBoostClassifier
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    model = kind(6, depth=3, learning_rate=0.5, loss_function=loss, cat_features=["k"], **quiet)
    model.fit(table, target)
    if task == "two":
        model.set_probability_threshold(pick(rng, 0.5, 0.3, 0.7))
    if rng.random() < 0.4:
        return _pickled(model, table, task)
    model.save_model("model.cbm")
    return _of_estimator(kind().load_model("model.cbm"), "model.cbm", table, task)
