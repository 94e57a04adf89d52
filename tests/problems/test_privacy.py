"""A results folder holds no text from rows that were not explained, and no dropped column."""

import json
import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from dfest_cli import explain

rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "email": [f"person{i // 2}@example.org" for i in range(200)],
        "phone": 5_550_000 + rng.permutation(200),
        "x": rng.normal(size=200).round(3),
        "office": np.resize(["Aachen", "Bergen", "Cadiz"], 200),
        "employer": [f"firm{i // 4}@work" for i in range(200)],
    }
)
ENCODE = make_column_transformer((StandardScaler(), ["x"]), (OneHotEncoder(), ["employer"]))
MODEL = make_pipeline(ENCODE, LogisticRegression()).fit(PEOPLE, PEOPLE.x > 0)
JOB = ["explain", "--data", "d.csv", "--max-queries", 400]


@pytest.fixture(autouse=True)
def files(scratch_folder):
    PEOPLE.to_csv("d.csv", index=False)
    joblib.dump(MODEL, "m.joblib")


def found_in(folder, pattern):
    paths = [path for path in Path(folder).rglob("*.*") if path.suffix != ".png"]
    text = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    return set(re.findall(pattern, re.sub(r"base64,[^\"']*", "", text), flags=re.IGNORECASE))


@pytest.mark.parametrize("model", ["m.joblib", "f.py:predict"])
def test_other_rows_text_appears_only_where_a_flip_changes_to_it(dfest, write, model):
    write("f.py", "def predict(t):\n    return (t.x > 9) | (t.employer == 'firm7@work')\n")
    dfest(*JOB, "--model", model, "--rows", "0-3", "--out", "old")
    dfest(*JOB, "--model", model, "--baseline", "old", "--out", "new")
    for folder in ("old", "new"):
        points = pd.read_csv(f"{folder}/points.csv")
        assert found_in(folder, r"firm\d+@work") == {"firm0@work", *points.employer}
        assert found_in(folder, r"person\d+@") <= {"person0@", "person1@"}
    assert model == "m.joblib" or "firm7@work" in set(points.employer)


def test_a_dropped_column_is_no_feature_and_can_be_joined_back(dfest):
    printed = dfest(*JOB, "--model", "m.joblib", "--rows", "4,9", "--out", "out").stdout
    assert not found_in("out", r"email|phone|office|person\d|555\d{4}\b|Bergen")
    assert "Held fixed" not in printed
    assert Path("out/figures/importance_row4.svg").exists()

    points = pd.read_csv("out/points.csv")
    assert points.columns[-2:].tolist() == ["x", "employer"]
    whole = points.join(PEOPLE[PEOPLE.columns.difference(points.columns)], on="dfest_row")
    assert (MODEL.predict(whole[PEOPLE.columns]) == points.dfest_to).all()


def test_a_dropped_column_is_stored_as_the_id_or_for_a_segment(dfest):
    flags = ["--id-column", "email", "--by", "office", "--rows", "0,3,6,7"]
    dfest(*JOB, "--model", "m.joblib", *flags, "--out", "out")
    assert found_in("out", r"person\d+@") == {"person0@", "person1@", "person3@"}
    assert pd.read_csv("out/segments.csv").segment.tolist() == ["all rows", "Aachen", "Bergen"]
    assert not found_in("out", "Cadiz")
    assert "email" not in pd.read_csv("out/points.csv")


def test_a_row_typed_by_hand_is_kept_without_its_dropped_cells(dfest):
    row = "email=me@example.org,phone=5551234,x=0.5,office=Bergen,employer=firm0@work"
    job = [*JOB, "--model", "m.joblib", "--out", "out", "--figures", 0]
    dfest(*job, "--row", row)
    assert not found_in("out", r"me@example|5551234|Bergen")
    dfest(*job, "--rows", 0)
    assert "1 of 1 rows are already done" in dfest(*job, "--row", row).stderr
    assert pd.read_csv("out/rows.csv").dfest_row.tolist() == [0, 200]


def test_in_python_a_point_is_still_the_whole_row():
    (result,) = explain(MODEL, PEOPLE[:1], data=PEOPLE, fixed=["email"], max_queries=200)
    assert MODEL.predict(pd.DataFrame([result.nearest.point]))[0] != result.label
    assert (result.nearest.point.email, result.held) == (PEOPLE.email[0], {})


def test_a_rule_still_reads_a_dropped_column():
    rule = "x <= 0 or office == 'Bergen'"
    rows = PEOPLE[PEOPLE.x < -1].drop_duplicates("office").sort_values("office")
    results = explain(MODEL, rows, data=PEOPLE, require=[rule], fixed=["employer"], max_queries=200)
    assert [result.status for result in results] == ["none found", "ok", "none found"]


def test_a_models_error_does_not_quote_another_rows_value(dfest, write):
    write(
        "f.py",
        "def predict(t):\n    if unknown := sorted(set(t.employer) - {'firm0@work'}):\n"
        "        raise KeyError(f'firm0@work is known, but not {unknown}')\n    return t.x > 9\n",
    )
    dfest(*JOB, "--model", "f.py:predict", "--rows", 0, "--out", "out", status=1)
    assert found_in("out", r"firm\d+") == {"firm0"}
    assert "<another employer>" in pd.read_csv("out/rows.csv").reason[0]


def test_a_baseline_still_lends_its_categories_without_naming_them(dfest, write):
    write("f.py", "def predict(t):\n    return (t.x > 9) | (t.office == 'Delft')\n")
    job = [*JOB, "--model", "f.py:predict", "--fixed", "email,employer", "--figures", 0]
    dfest(*job, "--rows", 0, "--out", "old")
    assert (
        len(json.loads(Path("old/run.json").read_text())["audit"]["terms"]["office"]["values"]) == 3
    )

    pd.concat([PEOPLE, PEOPLE[:1].assign(office="Delft")]).to_csv("d.csv", index=False)
    dfest(*job, "--baseline", "old", "--out", "new")
    assert pd.read_csv("new/rows.csv").status[0] == "none found"
    dfest("check", "new", "--baseline", "old")

    PEOPLE.replace("Cadiz", "Bergen").to_csv("d.csv", index=False)
    dfest(*job, "--baseline", "old", "--out", "new")
    assert "'office' has another" in dfest("check", "new", "--baseline", "old", status=2).stderr


@pytest.mark.parametrize(
    ("said", "stored"),
    [
        ("no 'SOUTH' here, nor south", "no '<another region>' here, nor <another region>"),
        ("Found unknown categories ['unknown']", "Found unknown categories ['<another region>']"),
        ("NORTH EAST is known, and East not", "NORTH EAST is known, and <another region> not"),
        ("South or Another", "<another region> or <another region>"),
        ("it is not in 'IN'", "it is not in '<another region>'"),
    ],
)
def test_only_other_rows_values_are_concealed_and_in_any_letter_case(said, stored):
    def model(rows):
        raise ValueError(said)

    table = pd.DataFrame({"region": ["North East", "East", "South", "unknown", "Another", "IN"]})
    (result,) = explain(model, table[:1], data=table)
    assert result.reason == f"ValueError: {stored}"


def test_no_part_of_a_value_is_left_where_a_long_error_is_cut():
    table = pd.DataFrame({"site": [f"{'far away ' * 9}{i // 2}" for i in range(400)]})

    def model(rows):
        raise ValueError(f"expected one of {sorted(set(table.site[2:]))}")

    (result,) = explain(model, table[:1], data=table)
    assert result.reason.endswith("'<another site>', '<another site>")
    assert "far" not in result.reason


def test_typed_rows_stay_apart_where_a_rule_reads_a_dropped_cell(dfest, write):
    job = [*JOB, "--model", "m.joblib", "--out", "out", "--figures", 0, "--fixed", "employer"]
    job += [write("job.yaml", "require: [\"x <= 0 or office == 'Bergen'\"]")]
    row = "email=me@example.org,phone=5551234,x=-0.5,employer=firm0@work,office="
    dfest(*job, "--row", row + "Bergen")
    dfest(*job, "--row", row + "Cadiz")
    dfest(*job, "--rows", 0)
    rows = pd.read_csv("out/rows.csv", index_col="dfest_row")
    assert rows.status.loc[200:].to_dict() == {200: "ok", 201: "none found"}
    assert not found_in("out", r"me@example|5551234")
