"""What a batch learns of its model, and what is read of it: nearer flips, for honest counts."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dfest_cli import explain

TABLE, PROGRESS = load_diabetes(return_X_y=True, as_frame=True)
LABELS = (PROGRESS.median() < PROGRESS).astype(int)
BOOSTED = GradientBoostingClassifier(n_estimators=60, random_state=0).fit(TABLE, LABELS)
STEPS = """
from pathlib import Path
import numpy as np

def model(rows):
    with Path("sent").open("a") as sent:
        print(len(rows), file=sent)
    if Path("stop").exists() and len(Path("sent").read_text().split()) > 70:
        raise KeyboardInterrupt
    steps = np.floor(rows[["a", "b", "c"]].to_numpy() * 3) @ [0.3, -0.2, 0.1]
    return 1 / (1 + np.exp(0.05 - steps - 0.4 * (rows.kind == "y").to_numpy()))
"""


def hidden(rows):
    return BOOSTED.predict_proba(rows)[:, 1]


def distances(model, rows, **settings):
    results = explain(model, rows, data=TABLE, look_again=0, **settings)
    return np.array([each.nearest.distance for each in results])


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
def test_a_survey_and_a_reading_come_near_the_optimum_in_few_queries(distance):
    few, settings = TABLE[:20], {"distance": distance, "max_queries": 300}
    exact = distances(BOOSTED, few, distance=distance, exact=True)
    alone = gmean(distances(hidden, few, threshold=0.5, **settings) / exact)
    together = gmean(distances(hidden, TABLE, threshold=0.5, **settings)[:20] / exact)
    assert together <= min(1.15, alone)
    assert gmean(distances(BOOSTED, few, distance=distance) / exact) <= 1.02


def test_the_survey_counts_against_the_batch():
    sent = []

    def spy(rows):
        sent.append(len(rows))
        return hidden(rows)

    results = explain(spy, TABLE[:150], data=TABLE, threshold=0.5, max_queries=200, look_again=0)
    (share,) = {each.survey for each in results}
    assert 10 < share.queries <= 30
    assert max(each.queries for each in results) <= 200
    # Each row's share is rounded up, and a few rows show how the model wants its table.
    assert sum(sent) == pytest.approx(sum(each.queries for each in results), abs=150)


@pytest.mark.parametrize(("count", "settings"), [(120, {"labels_only": True}), (99, {})])
def test_no_survey_where_it_cannot_pay(count, settings):
    settings = {"max_queries": 200, "look_again": 0, "threshold": 0.5} | settings
    assert explain(hidden, TABLE[:count], data=TABLE, **settings)[0].survey is None


@pytest.mark.parametrize(
    ("model", "count", "settings"),
    [
        (BOOSTED, 40, {"max_queries": 2500}),
        (hidden, 110, {"threshold": 0.5, "max_queries": 200}),
        (hidden, 40, {"threshold": 0.5, "max_queries": 2500}),
        (BOOSTED, 12, {"labels_only": True, "max_queries": 1800}),
        (BOOSTED, 8, {"labels_only": True, "max_queries": 4000}),
        (lambda t: np.tanh(9 * t.bmi + 99 * t.bp * t.s1) / 2 + 0.5, 40, {"threshold": 0.7}),
    ],
)
def test_a_rows_result_depends_on_neither_its_place_nor_its_team(model, count, settings):
    def outcomes(rows):
        results = explain(model, rows, data=TABLE, look_again=0, **settings)
        return [(list(map(str, each.flips)), each.queries, each.trace) for each in results]

    rows = TABLE[:count]
    in_order = outcomes(rows)
    assert outcomes(rows[::-1])[::-1] == in_order
    if count < 100:
        assert outcomes(rows[7:8]) == in_order[7:8]


def test_a_resume_reuses_the_survey_which_holds_no_row(dfest, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=[*"abc"])
    table.assign(kind=rng.choice([*"xyz"], 400)).to_csv("data.csv", index=False)
    write("steps.py", STEPS)
    flags = ["--model", "steps.py:model", "--data", "data.csv", "--threshold", "0.5"]
    flags += ["--rows", "0-199", "--max-queries", "150", "--look-again", "0", "--figures", "0"]
    dfest("explain", *flags, "--out", "whole", "--jobs", "2")

    (tmp_path / "sent").write_text("")
    (tmp_path / "stop").touch()
    dfest("explain", *flags, "--out", "parts", status=130)
    (tmp_path / "stop").unlink()
    assert len((tmp_path / "parts/records.jsonl").read_text().splitlines()) == 128
    (chart,) = json.loads((tmp_path / "parts/run.json").read_text())["charts"].values()
    monkeypatch.setattr("dfest_cli.runs.rows.batch.chart_of", None)
    assert "128 of 200 rows are already done" in dfest("explain", *flags, "--out", "parts").output
    for name in ("rows.csv", "points.csv"):
        assert (tmp_path / "parts" / name).read_text() == (tmp_path / "whole" / name).read_text()

    _, thresholds, _ = chart
    for _, below, above, *_ in thresholds:
        assert (np.floor(3 * np.array(below)) < np.floor(3 * np.array(above))).all()
    ends = [[*below, *above] for _, below, above, *_ in thresholds]
    assert not np.all([np.isin(table[name], ends[at]) for at, name in enumerate("abc")], 0).any()


def test_the_model_is_read_unless_labels_or_a_baseline_forbid():
    def run(model, **settings):
        return explain(model, TABLE[:3], data=TABLE, **settings)

    settings = {"threshold": 0.5, "max_queries": 150}
    behind_a_function, read = run(hidden, **settings), run(BOOSTED, **settings)
    assert (read[0].read_model, behind_a_function[0].read_model) == (True, False)
    assert not run(BOOSTED, labels_only=True, **settings)[0].read_model
    assert run(BOOSTED, baseline=read)[0].read_model
    on_its_terms = run(BOOSTED, baseline=behind_a_function)
    assert [each.trace for each in on_its_terms] == [each.trace for each in behind_a_function]


@pytest.mark.parametrize(
    "last", [LogisticRegression(), GradientBoostingClassifier(n_estimators=20, random_state=0)]
)
def test_a_reading_finds_the_nearest_of_several_classes(last):
    rows, labels = load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), last).fit(rows, labels)
    read, exact = (explain(model, rows[::12], data=rows, exact=each) for each in (False, True))
    assert read[0].read_model
    assert (
        gmean([a.nearest.distance / b.nearest.distance for a, b in zip(read, exact, strict=True)])
        <= 1.02
    )


def test_a_reading_follows_a_regressor_down():
    model = GradientBoostingRegressor(n_estimators=40, random_state=0).fit(TABLE, PROGRESS)
    rows = TABLE[model.predict(TABLE) > 160][:12]
    exact = distances(model, rows, target_max=130, exact=True)
    assert gmean(distances(model, rows, target_max=130, max_queries=300) / exact) <= 1.03


def test_a_benchmark_marks_the_variants_and_shows_dfest_nothing(dfest, write, tmp_path):
    config = """
        model: {table: {data: diabetes, kind: boosting, trees: 60}}
        seeds: 6
        max_queries: 150
        explainers: [dfest, dfest-inside, dfest-shared, nice]
    """
    dfest("run", write("c.yaml", config), "--out", tmp_path / "out")
    tables = (tmp_path / "out/tables.md").read_text()
    assert "dfest-inside (sees inside)" in tables
    assert "dfest-shared (shares a survey)" in tables
    trials = pd.read_csv(tmp_path / "out/trials.csv").groupby("explainer")
    assert trials.saw.first()[:3].tolist() == ["scores", "inside", "survey"]
    assert trials.queries.max().max() <= 150
    nearness = trials.nearness.mean()
    assert nearness["dfest"] < min(nearness["dfest-inside"], nearness["dfest-shared"])
