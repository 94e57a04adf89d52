"""Python can do what the command does."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from dfest_cli import UserError, explain


@pytest.fixture(scope="module")
def swayed(pipeline, loans):
    """A second model, which leans on the region."""
    labels = np.where(loans.region == "south", "declined", loans.decision)
    return clone(pipeline).fit(loans.drop(columns=["id", "decision"]), labels)


def assert_same(frame, path):
    stored = pd.read_csv(path, dtype={"dfest_id": str})
    frame.to_csv("python.csv", index=False)
    pd.testing.assert_frame_equal(pd.read_csv("python.csv", dtype={"dfest_id": str}), stored)


def test_a_comparison_gives_the_commands_tables_and_verdict(
    dfest, loan_files, loans, pipeline, swayed
):
    terms = ["--id-column", "id", "--max-queries", 150, "--cross", "owner,region", "--within", 0.1]
    dfest("explain", *loan_files, "--rows", "0-23", *terms)
    joblib.dump(swayed, "swayed.joblib")
    files = ["--model", "swayed.joblib", "--data", "loans.csv", "--figures", 0]
    dfest("explain", *files, "--baseline", "out", "--out", "new")
    assert "flip on region alone" in dfest("check", "new", "--baseline", "out", status=1).stdout

    settings = {"id_column": "id", "max_queries": 150, "cross": ["owner", "region"], "within": 0.1}
    old = explain(pipeline, loans[:24], data=loans, **settings)
    for baseline in (pickle.loads(pickle.dumps(old)), "out"):
        new = explain(swayed, loans[:24], data=loans, baseline=baseline)
        assert_same(new.to_frame(), "new/rows.csv")
        assert_same(new.points(), "new/points.csv")
        assert_same(new.segments(), "new/segments.csv")
        assert_same(new.categories(), "new/categories.csv")
        assert_same(new.comparison(), "new/comparison.csv")
        assert not new.check()
    assert "FAIL: Pipeline is worse than model.joblib" in new.report("a.html").read_text("utf-8")


def test_a_baseline_binds_its_settings_scales_and_rows():
    data = np.random.default_rng(0).normal(size=(200, 3))
    model = LogisticRegression().fit(data, data[:, 0] > 0)
    settings = {"scale": np.array([1.0, 2.0, 3.0]), "max_queries": 100, "target_class": np.True_}
    old = explain(model, data[:6], data=data, **settings)
    for given in ({}, settings):
        new = explain(model, data[:6], data=np.vstack([data, 9 * data]), baseline=old, **given)
        assert new.segments().median_distance[0] == pytest.approx(
            old.segments().median_distance[0], rel=0.01
        )
        assert new.check()

    for rows, more, cause in (
        (data[:6], {"baseline": old, "max_queries": 200}, "the baseline has 100"),
        (data[:5], {"baseline": old}, "there are 5, and the baseline has 6"),
        (data[1:7], {"baseline": old}, "row 0 has another"),
        (data[:2], {"baseline": old[:2]}, "the whole list"),
    ):
        with pytest.raises(UserError, match=cause):
            explain(model, rows, data=data, **more)
    with pytest.raises(UserError, match="have no baseline"):
        old.check()


def test_points_are_what_the_model_was_sent(pipeline, loans):
    points = explain(pipeline, loans[:4], data=loans, max_queries=200).points()
    assert set(points.dfest_row) == {0, 1, 2, 3}
    assert pipeline.predict(points[pipeline.feature_names_in_]).tolist() == points.dfest_to.tolist()

    data = np.random.default_rng(0).normal(size=(50, 2))
    results = explain(lambda rows: rows[:, 0] > 0, data[0], data=data, max_queries=100)
    assert (results.points()[0] > 0).tolist() == results.points().dfest_to.tolist()
    assert " if x0 " in results.report("folder").read_text("utf-8")
    assert Path("folder/report.html").is_file()


def test_class_names_are_shown_and_change_no_table():
    data = np.random.default_rng(0).normal(size=(50, 2))

    def decide(rows):
        return (rows[:, 0] > 0).astype(int)

    names = {0: "declined", 1: "<b>approved</b>"}
    plain = explain(decide, data[:8], data=data, max_queries=100)
    named = explain(decide, data[:8], data=data, max_queries=100, class_names=names)
    assert named.to_frame().equals(plain.to_frame())
    assert named.points().equals(plain.points())
    assert (named[0].label, named[0].title()[:22]) == (1, "Row 0: <b>approved</b>")
    for html in (named._repr_html_(), named.report("a.html").read_text("utf-8")):
        assert "&lt;b&gt;approved&lt;/b&gt; -&gt; declined" in html


def test_a_notebook_shows_a_short_view_however_many_rows():
    data = pd.DataFrame({"a": np.linspace(-1, 1, 300), "b": np.arange(300) % 40})
    results = explain(lambda t: t.a > 0, data, data=data, max_queries=100, look_again=0, by="b")
    share = (data.a.abs() < 0.3 * data.a.std(ddof=0)).mean()
    for view in (repr(results), results._repr_html_()):
        assert f"{share:.1%} of 300 decisions are fragile" in view
        assert len(view) < 5000
