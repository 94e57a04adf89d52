"""`dfest explain`: model files, saved points, and tables as people save them."""

import copy
import io
import re
import shutil
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import joblib
import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from dfest_cli.tables.text_table import EXACT_FLOATS

MODELS = {
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "forest": lambda: make_pipeline(StandardScaler(), RandomForestClassifier(5, random_state=0)),
    "float32 forest": lambda: RandomForestClassifier(5, random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5),
}
RULES = ["none", "fixed", "up", "down", "range", "whole"]
column = st.tuples(
    st.sampled_from(["float64", "float32", "int64", "int16", "Int64"]),
    st.integers(-9, 9),
    st.sampled_from(RULES),
)


def points(folder="out", **options):
    return pd.read_csv(f"{folder}/points.csv", **options)


def assert_flips(model, table):
    saved = points()
    assert len(saved) > 0
    features = list(model.feature_names_in_)
    before = model.predict(table.iloc[saved.dfest_row][features])
    assert (model.predict(saved[features].astype(table.dtypes[features])) != before).all()


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(MODELS)), st.lists(column, min_size=2, max_size=5), st.booleans())
def test_every_saved_point_flips_and_keeps_every_constraint(dfest, kind, columns, bounded):
    rng = np.random.default_rng(len(columns))
    normal = rng.normal(size=(120, len(columns) + 1))
    table, rules = pd.DataFrame({"free": normal[:, -1]}), {}
    for i, (dtype, power, rule) in enumerate(columns):
        values = (normal[:, i] + 3) * 10.0**power
        if "nt" in dtype:
            values = (
                (normal[:, i] + 3) * 10.0 ** min(abs(power), 3 if "16" in dtype else 9)
            ).round()
        table[f"f{i}"] = pd.Series(values).astype(dtype)
        if rule == "range":
            rules[f"f{i}"] = {"min": float(values.mean() * 0.71), "max": float(values.mean() * 1.3)}
        elif rule != "none":
            rules[f"f{i}"] = rule
    model = MODELS[kind]().fit(table, normal.sum(axis=1) + normal[:, -1] > 0)
    joblib.dump(model, "model.joblib")
    table.to_parquet("table.parquet")
    job = {"model": "model.joblib", "data": "table.parquet", "rows": "0-2", "constraints": rules}
    Path("job.yaml").write_text(yaml.safe_dump(job | {"bounds": "data" if bounded else None}))
    shutil.rmtree("out", ignore_errors=True)
    dfest("explain", "job.yaml", "--figures", 0, "--max-queries", 2500, "--out", "out")

    assert_flips(model, table)
    saved = points(**EXACT_FLOATS)
    after, before = saved[table.columns], table.iloc[saved.dfest_row].astype(float).to_numpy()
    moves = after - before
    assert ((moves != 0).sum(axis=1) == saved.dfest_changes).all()
    distances = np.linalg.norm(moves / (6 * table.astype(float).std(ddof=0)), axis=1)
    assert distances == pytest.approx(saved.dfest_distance.to_numpy())
    for name in table:
        rule, changed = rules.get(name), after[name][moves[name] != 0]
        if isinstance(rule, dict):
            assert changed.between(rule["min"], rule["max"]).all()
        elif bounded:
            assert changed.between(table[name].min(), table[name].max()).all()
        assert rule != "fixed" or changed.empty
        assert rule != "up" or (moves[name] >= 0).all()
        assert rule != "down" or (moves[name] <= 0).all()
        assert not (rule == "whole" or table[name].dtype.kind == "i") or (changed % 1 == 0).all()


def test_an_analysts_job_with_resume_workers_and_report(dfest, loan_files, loans, pipeline):
    flags = [*loan_files, "--id-column", "id"]
    printed = dfest("explain", *flags, "--rows", "1").stdout
    assert "Row 1 (00001)" in printed
    assert "savings (missing)" in printed
    result = dfest("explain", *flags, "--rows", "0-5,42", "--jobs", 2, "--figures", 1)
    assert "1 of 7 rows are already done" in result.stderr
    assert "Recurring combinations" in result.stdout
    assert pd.read_csv("out/rows.csv").dfest_row.tolist() == [0, 1, 2, 3, 4, 5, 42]
    assert set(points().dfest_kind) == {"simplest", "nearest", "interaction"}
    assert_flips(pipeline, loans)
    page = Path("out/report.html").read_bytes()
    Path("out/report.html").unlink()
    dfest("report", "out")
    assert Path("out/report.html").read_bytes() == page
    assert "LIME" in Path("out/figures/importance_row0.svg").read_text()


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_boosters_with_categories_gaps_and_spaces_in_names(dfest, loan_files, loans, library):
    module = pytest.importorskip(library)
    if library == "xgboost":
        model = module.XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1)
    else:
        model = module.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)
    table = loans.drop(columns=["id", "decision"]).astype({"region": "category"})
    joblib.dump(model.fit(table, loans.decision == "approved"), "model.joblib")
    dfest("explain", *loan_files, "--rows", "0-3")
    saved = points()
    fed = saved[table.columns].astype(table.dtypes)
    assert (model.predict(fed) != model.predict(table.iloc[saved.dfest_row])).all()


def test_skops_files_load_only_known_types(dfest, loan_files, loans, pipeline):
    skops = pytest.importorskip("skops.io")
    skops.dump(pipeline, "model.skops")
    dfest("explain", *loan_files, "--model", "model.skops", "--rows", 0)
    assert_flips(pipeline, loans)
    skops.dump(FunctionTransformer(shutil.which), "odd.skops")
    assert "shutil.which" in dfest("explain", *loan_files, "--model", "odd.skops", status=2).stderr

    marked = copy.deepcopy(pipeline)
    marked.note_ = Path  # no type of LightGBM's, though it can be imported from there
    with ZipFile(io.BytesIO(skops.dumps(marked))) as old, ZipFile("renamed.skops", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, re.sub(rb'"pathlib(\._local)?"', b'"lightgbm.basic"', old.read(name))
            )
    flags = ["explain", *loan_files, "--model", "renamed.skops", "--rows", 0, "--out", "renamed"]
    assert "--trust TYPE" in dfest(*flags, status=2).stderr
    if find_spec("lightgbm"):
        dfest(*flags, "--trust", "lightgbm.basic.Path")


def test_a_model_without_names_asks_which_columns_to_leave_out(dfest, loan_files, loans):
    numbers = loans[["id", "utilisation", "late payments", "decision"]]
    numbers.to_csv("loans.csv", index=False)
    joblib.dump(
        LogisticRegression().fit(numbers.iloc[:, 1:3].to_numpy(), loans.decision), "model.joblib"
    )
    assert "--id-column or --target-column" in dfest("explain", *loan_files, status=2).stderr
    dfest("explain", *loan_files, "--id-column", "ID", "--target-column", "decision", "--rows", 0)
    assert points().columns[-2:].tolist() == ["utilisation", "late payments"]


@pytest.mark.parametrize("body", ['rows["a"] + rows["b"] > 10', "rows[:, 0] + rows[:, 1] > 10"])
def test_a_function_and_a_row_by_hand(dfest, write, body):
    write("f.py", f"def predict(rows):\n    print('noise')\n    return {body}\n")
    flags = ["--row", "a=2,b=3.0", "--scale", "a=1", "--scale", "b=0.5", "--figures", 0]
    printed = dfest("explain", "--model", "f.py:predict", *flags).stdout
    assert "a 2 -> 8: False -> True" in printed
    assert "noise" not in printed


def test_a_failing_model_exits_1_and_says_why(dfest, write, loan_files):
    write("f.py", "def predict(rows):\n    raise KeyError('age')\n")
    result = dfest("explain", *loan_files, "--model", "f.py:predict", "--rows", 0, status=1)
    assert "failed: KeyError: 'age' (f.py, line 2)" in result.stdout


def test_names_stay_text_and_an_exact_copy_is_kept(dfest, write):
    name = "=cmd|<script>$x$[/b]"
    pd.DataFrame({name: np.linspace(0, 1, 20), "note": "@x"}).to_csv("t.csv", index=False)
    write(
        "f.py", "def predict(t):\n    return (t.iloc[:, 0] > 0.5).map({True: '=a', False: '<i>'})"
    )
    flags = ["--model", "f.py:predict", "--data", "t.csv", "--rows", "0-4", "--out", "out"]
    assert name in dfest("explain", *flags).stdout
    assert (points().columns[-2], points().note[0], points().dfest_to[0]) == (
        f"'{name}",
        "'@x",
        "'=a",
    )
    assert pd.read_parquet("out/points.parquet")[name].gt(0.5).all()
    assert "<script>" not in Path("out/report.html").read_text()


def saved(table, **options):
    return table.to_csv(index=False, **options)


FORMS = {
    "semicolons": lambda t: saved(t, sep=";", decimal=","),
    "cp1252": lambda t: saved(t).encode("cp1252"),
    "utf-16": lambda t: saved(t, sep="\t").encode("utf-16"),
    "tabs": lambda t: saved(t, sep="\t"),
    "bom and crlf": lambda t: "\ufeff" + saved(t, lineterminator="\r\n"),
    "spaces": lambda t: saved(t).replace(",", " , "),
    "header case": lambda t: saved(t.rename(columns=str.title)),
    "blank rows": lambda t: saved(t).replace("\n00003", "\n\n,,,,,,,,\n00003") + "\n\n",
    "title": lambda t: "Loans, 2026\n\n" + saved(t),
    "padded title": lambda t: "Loans;;;;;;;;\n" + saved(t, sep=";", decimal=","),
    "quoted": lambda t: saved(t, quoting=1),
    "thousands": lambda t: saved(t.assign(income=t.income.map("{:,}".format))),
    "european thousands": lambda t: saved(
        t.assign(income=t.income.map("{:,}".format).str.replace(",", "\u00a0")),
        sep=";",
        decimal=",",
    ),
    "quoted decimal commas": lambda t: saved(t, decimal=","),
    "totals and a note": lambda t: (
        saved(pd.concat([t, t.select_dtypes("number").sum().to_frame().T.astype(object)])).replace(
            ".0,", ","
        )
        + "\nSource: the bank\n"
    ),
    "categories respelt": lambda t: saved(
        t.assign(region=t.region.str.upper().str.normalize("NFD"))
    ),
    "saved index": lambda t: t.to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_of_a_table_give_the_clean_result(dfest, write, loan_files, loans, form):
    flags = [*loan_files, "--rows", "1,4", "--id-column", "id", "--max-queries", 600]
    dfest("explain", *flags)
    write("other.csv", FORMS[form](loans))
    dfest("explain", *flags, "--data", "other.csv", "--out", "other")
    other, clean = (Path(out, "points.csv").read_text().casefold() for out in ("other", "out"))
    assert other == clean


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (lambda t: saved(t).encode("utf-32-le"), "--encoding", ["--encoding", "utf-32-le"]),
        (lambda t: saved(t, header=False), "--no-header", None),
        (lambda t: saved(t, na_rep="?"), "line 3: the column 'savings'", ["--missing", "?"]),
        (
            lambda t: saved(
                t.assign(
                    income=t.income.map("{:,}".format), utilisation=t.utilisation.round(), savings=1
                ),
                sep=";",
            ),
            "--decimal",
            ["--decimal", "."],
        ),
        (lambda t: "a,b,c,d,e,f,g,h,i\n" + saved(t), "--header-line", ["--header-line", 2]),
        (lambda t: saved(t.assign(income="$" + t.income.astype(str))), "plain numbers", None),
        (lambda t: saved(t.rename(columns={"id": "income"})), "two columns", None),
        (lambda t: saved(t) + "1,2,3,4,5,6,7,8,9,10,11\n", "line 302", None),
        (lambda t: saved(t.drop(columns="income")), "named income", None),
        (lambda t: "", "is empty", None),
    ],
)
def test_an_ambiguous_table_names_the_cause_and_the_option(
    dfest, write, loan_files, loans, text, message, remedy
):
    write("loans.csv", text(loans))
    assert message in dfest("explain", *loan_files, status=2).stderr
    if remedy:
        dfest("explain", *loan_files, *remedy, "--rows", 0)
        assert points().income.min() > 1000


@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost"])
def test_categories_are_read_as_the_model_learnt_them(dfest, loan_files, library):
    rng = np.random.default_rng(0)
    choices = {"country": ["NA", "US"], "zip": ["01234", "90210"], "branch": [3, 7, 9]}
    table = pd.DataFrame({name: rng.choice(values, 300) for name, values in choices.items()})
    table["x"] = rng.normal(size=300)
    labels = table.x + (table.country == "NA") - (table.zip == "01234") > 0
    table.to_csv("loans.csv", index=False)
    if library == "sklearn":
        encode = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
        columns = make_column_transformer((encode, list(choices)), remainder="passthrough")
        model = make_pipeline(columns, LogisticRegression())
    else:
        table = table.astype(dict.fromkeys(choices, "category"))
        module = pytest.importorskip(library)
        xgboost = library == "xgboost"
        model = (
            module.XGBClassifier(enable_categorical=True)
            if xgboost
            else module.LGBMClassifier(verbose=-1)
        )
    joblib.dump(model.fit(table, labels), "model.joblib")
    dfest("explain", *loan_files, "--rows", "0-5", "--rows", "6-11", "--max-queries", 200)
    rows = pd.read_csv("out/rows.csv")
    assert rows.label.tolist() == model.predict(table.head(12)).tolist()
    saved = points(dtype=str, keep_default_na=False)
    assert set(saved.branch) <= {"3", "7", "9"}
    assert (set(saved.country), set(saved.zip)) == ({"NA", "US"}, {"01234", "90210"})


def test_dates_reach_the_model_as_dates_when_named(dfest, write):
    write("t.csv", "x,day\n0.1,2026-03-01\n0.9,2026-04-01\n")
    write("f.py", "def predict(t):\n    return t.x * t.day.dt.month > 2\n")
    flags = ["--model", "f.py:predict", "--data", "t.csv", "--figures", 0]
    assert "x 0.1 -> 0.7:" in dfest("explain", *flags, "--date-columns", "day").stdout


def test_class_names_reach_the_terminal_and_leave_the_files_as_they_are(dfest, loan_files):
    job = ["explain", *loan_files, "--decision", "declined", "--sample", 5, "--max-queries", 100]
    dfest(*job)
    before = {path: path.read_bytes() for path in Path("out").glob("*.csv")}
    named = dfest(*job, "--class-names", "declined=No,approved=Yes")
    assert "5 of 5 rows are already done" in named.stderr
    assert "No -> Yes" in named.stdout
    assert "declined" not in named.stdout
    assert {path: path.read_bytes() for path in Path("out").glob("*.csv")} == before
    assert "which are: declined." in dfest(*job, "--class-names", "0=No,1=Yes").stderr
