"""The model is sent what it was fitted on, whatever wraps it."""

import subprocess
import sys
import warnings
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import calibration, ensemble, feature_selection, model_selection, multiclass
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, TargetEncoder
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import all_estimators

rng = np.random.default_rng(0)
VALUES = {
    "country": ["NA", "US", "EU"],
    "zip": ["007", "012", "902"],
    "job": [" clerk", "boss ", "cook"],
    "branch code": list(range(3, 200, 7)),
}
TABLE = pd.DataFrame({name: rng.choice(values, 400) for name, values in VALUES.items()})
TABLE["x"] = rng.normal(size=400).round(3)
EFFECT = (TABLE.country == "NA") * 2 - (TABLE.zip == "007") * 2 + (TABLE.job == " clerk") * 2
SCORE = TABLE.x + EFFECT - TABLE["branch code"] % 2 * 2
LABELS = (SCORE > 0).astype(int)
JOB = ["explain", "--data", "t.csv", "--rows", "0-29", "--max-queries", 200, "--figures", 0]


def frozen(model):
    return pytest.importorskip("sklearn.frozen").FrozenEstimator(model.fit(TABLE, LABELS))


WRAPPERS = {
    "BaggingClassifier": lambda m: ensemble.BaggingClassifier(m, 2, random_state=0),
    "CalibratedClassifierCV": lambda m: calibration.CalibratedClassifierCV(m, cv=2),
    "FixedThresholdClassifier": lambda m: model_selection.FixedThresholdClassifier(
        m, threshold=0.3
    ),
    "FrozenEstimator": frozen,
    "GridSearchCV": lambda m: model_selection.GridSearchCV(m, {}, cv=2),
    "HalvingGridSearchCV": lambda m: model_selection.HalvingGridSearchCV(m, {}, cv=2),
    "HalvingRandomSearchCV": lambda m: model_selection.HalvingRandomSearchCV(
        m, {}, cv=2, min_resources=400
    ),
    "OneVsRestClassifier": multiclass.OneVsRestClassifier,
    "OutputCodeClassifier": lambda m: multiclass.OutputCodeClassifier(m, random_state=1),
    "Pipeline": make_pipeline,
    "RandomizedSearchCV": lambda m: model_selection.RandomizedSearchCV(m, {}, n_iter=1, cv=2),
    "StackingClassifier": lambda m: ensemble.StackingClassifier([("m", m)], cv=2),
    "TunedThresholdClassifierCV": lambda m: model_selection.TunedThresholdClassifierCV(m, cv=2),
    "VotingClassifier": lambda m: ensemble.VotingClassifier([("m", m)], voting="soft"),
}
# These turn the table into numbers before the model that they wrap sees it.
AFTER_ENCODING = {
    "SelfTrainingClassifier": SelfTrainingClassifier,
    "AdaBoostClassifier": lambda m: ensemble.AdaBoostClassifier(m, n_estimators=2),
    "OneVsOneClassifier": multiclass.OneVsOneClassifier,
    "RFE": lambda m: feature_selection.RFE(m, step=9),
    "RFECV": lambda m: feature_selection.RFECV(m, step=9, cv=2),
}


def pipeline(last=None, encoder=None):
    encoder = encoder or OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, [0, 1, 2, 3]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression() if last is None else last)


def fitted(model):
    with warnings.catch_warnings(action="ignore"):
        return model.fit(TABLE, LABELS)


def assert_own_labels(dfest, predict, place="m.joblib", flags=()):
    TABLE.to_csv("t.csv", index=False)
    dfest(*JOB, "--model", place, "--out", "out", *flags)
    assert pd.read_csv("out/rows.csv").label.tolist() == pytest.approx(predict(TABLE[:30]))
    texts = dict.fromkeys(["country", "zip", "job"], str)
    points = pd.read_csv("out/points.csv", dtype=texts, keep_default_na=False)
    assert all(points[name].isin(values).all() for name, values in VALUES.items())
    assert points.dfest_to.tolist() == pytest.approx(predict(points[TABLE.columns]))


def test_no_wrapper_of_classifiers_is_left_out():
    wrappers = {
        name
        for name, kind in all_estimators()
        if hasattr(kind, "predict") and {"estimator", "estimators"} & set(kind._get_param_names())
    }
    several_outputs = {"ClassifierChain", "MultiOutputClassifier"}
    others = wrappers - {*WRAPPERS, *AFTER_ENCODING, *several_outputs}
    assert all("Regressor" in name for name in others)


@pytest.mark.parametrize(
    ("inner", "outer"),
    [
        *product(WRAPPERS, ["Pipeline"]),
        *product(["CalibratedClassifierCV"], WRAPPERS),
        ("BaggingClassifier", "VotingClassifier"),
        ("GridSearchCV", "StackingClassifier"),
    ],
)
def test_every_wrapper_gets_the_cells_that_it_learnt(dfest, inner, outer):
    model = WRAPPERS[inner](pipeline())
    model = fitted(model if outer == "Pipeline" else WRAPPERS[outer](model))
    joblib.dump(model, "m.joblib")
    assert_own_labels(dfest, model.predict)


@pytest.mark.parametrize("name", AFTER_ENCODING)
def test_wrappers_of_numbers_behind_an_encoder(dfest, name):
    model = fitted(WRAPPERS["GridSearchCV"](pipeline(AFTER_ENCODING[name](LogisticRegression()))))
    joblib.dump(model, "m.joblib")
    assert_own_labels(dfest, model.predict)


@pytest.mark.parametrize(
    "model",
    [
        pipeline(encoder=TargetEncoder()),
        make_pipeline(SimpleImputer(strategy="constant"), pipeline()),
        make_pipeline(FunctionTransformer(pd.DataFrame.copy), pipeline()),
        ensemble.HistGradientBoostingClassifier(max_iter=9, categorical_features=list(VALUES)),
    ],
)
def test_other_encoders(dfest, model):
    joblib.dump(fitted(model), "m.joblib")
    assert_own_labels(dfest, model.predict)


@pytest.mark.parametrize("form", ["native", "file", "wrapped", "regressor"])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_boosters_in_every_form(dfest, library, form):
    module, flags = pytest.importorskip(library), []
    dtypes = {name: pd.CategoricalDtype(v[::-1], name == "job") for name, v in VALUES.items()}

    def typed(table):
        return (table if library == "catboost" else table.astype(dtypes))[TABLE.columns[::-1]]

    kind = "Regressor" if form == "regressor" else "Classifier"
    if library == "lightgbm":
        model = getattr(module, f"LGBM{kind}")(n_estimators=9, verbose=-1, n_jobs=1)
    elif library == "xgboost":
        model = getattr(module, f"XGB{kind}")(n_estimators=9, enable_categorical=True, n_jobs=1)
    else:
        quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
        model = getattr(module, f"CatBoost{kind}")(9, cat_features=tuple(VALUES), **quiet)
        flags = ["--text-columns", "zip,job"]  # it keeps only hashes of its categories
    if form == "wrapped":
        model = WRAPPERS["GridSearchCV"](WRAPPERS["CalibratedClassifierCV"](model))
    model.fit(typed(TABLE), SCORE if form == "regressor" else LABELS)
    native = (
        model.get_booster() if hasattr(model, "get_booster") else getattr(model, "booster_", model)
    )
    place = {"lightgbm": "m.txt", "xgboost": "m.ubj", "catboost": "m.cbm"}[library]
    if form in ("file", "regressor"):
        native.save_model(place)
    else:
        joblib.dump(native, place := "m.joblib")
    flags += ["--target-min", 0.5] * (form == "regressor")
    assert_own_labels(dfest, lambda table: model.predict(typed(table)), place, flags)


@pytest.mark.parametrize(
    ("cell", "test", "option"),
    [
        ("NA", "t.c.isna()", ["--tidy-columns", "c"]),
        ("NA", "t.c == 'NA'", ["--text-columns", "c"]),
        (" a", "t.c == 'a'", ["--tidy-columns", "c"]),
        (" a", "t.c == ' a'", ["--text-columns", "c"]),
        ("007", "t.c == 7", ["--tidy-columns", "c"]),
        ("007", "t.c == '007'", ["--text-columns", "c"]),
        ("?", "t.c.isna()", ["--missing", "?"]),
        ("?", "t.c == '?'", ["--text-columns", "c"]),
        ("007", "t.c.str.startswith('0')", []),
        ("NA", "t.x < 1", []),
    ],
)
def test_two_readings_stop_only_where_the_answers_differ(dfest, write, cell, test, option):
    other = "12" if cell == "007" else "b"
    write("t.csv", f"c,x\n{cell},0.5\n{other},1.5\n{other},2.5\n")
    write("m.py", f"def f(t):\n    return {test}\n")
    flags = ["explain", "--model", "m.py:f", "--data", "t.csv", "--figures", 0, "--out", "out"]
    if option:
        said = dfest(*flags, status=2).stderr
        assert "column 'c'" in said
        assert f"{option[0]} '{option[1]}'" in said
    dfest(*flags, *option)
    assert pd.read_csv("out/rows.csv").label.tolist() == [True, False, False]


STEP = "def ratio(rows):\n    return rows[['x']] / 2\n"
TRAIN = """
import joblib, pandas as pd
from sklearn import linear_model, pipeline, preprocessing
if __name__ == "__main__":
    steps = preprocessing.FunctionTransformer(ratio), linear_model.LogisticRegression()
    table = pd.read_csv("t.csv")[["x"]]
    joblib.dump(pipeline.make_pipeline(*steps).fit(table, table.x > 0), "saved/m.joblib")
"""


@pytest.mark.parametrize("home", ["saved/steps.py", "steps.py", "train.py"])
def test_the_users_own_step_loads(write, home):
    def run(*flags):
        start = "from dfest_cli.cli import main; main()"  # -P: as the installed command starts
        command = [sys.executable, "-P", "-c", start, *map(str, JOB), "--jobs", "2", *flags]
        return subprocess.run(command, capture_output=True, text=True)

    TABLE.to_csv("t.csv", index=False)
    write("saved/empty", "")
    write(home, STEP)
    own = "import sys; sys.path.append('saved')\nfrom steps import ratio"
    write("train.py", (STEP if home == "train.py" else own) + TRAIN)
    subprocess.run([sys.executable, "train.py"], check=True)
    done = run("--model", "saved/m.joblib")
    if home == "train.py":
        write("load.py", "\n".join(done.stderr.split("`")[1::2]))
        done = run("--model", "load.py:model")
    assert done.returncode == 0, done.stderr
