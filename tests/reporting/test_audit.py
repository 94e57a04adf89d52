"""A whole model: selections, segments, a second model, the gate, lasting flips and the page."""

import re
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from dfest_cli import explain

rng = np.random.default_rng(0)
NASTY = "=<script>alert(1)</script> $x$"
TABLE = pd.DataFrame(rng.normal(size=(600, 3)).round(3), columns=list("abc"))
LABELS = TABLE.a + TABLE.b + rng.normal(0, 0.3, 600) > 0
PEOPLE = TABLE.assign(
    group=rng.choice(["NA", NASTY], 600),
    age=rng.integers(18, 80, 600),
    day=pd.date_range("2026-01-01", periods=600),
)
LINEAR = LogisticRegression().fit(TABLE, LABELS)


@pytest.fixture
def audit(dfest):
    PEOPLE.to_csv("t.csv", index=False)
    joblib.dump(LINEAR, "m.joblib")

    def run(*flags, model="m.joblib", status=0):
        return dfest(
            "explain", "--model", model, "--data", "t.csv", "--figures", 0, *flags, status=status
        )

    return run


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def test_segments_equal_the_closed_form_also_where_nothing_flips():
    table = TABLE.assign(locked=np.arange(600) % 3 == 0)

    def probability(rows):
        return LINEAR.predict_proba(rows[list("abc")])[:, 1] * ~rows.locked

    settings = {"threshold": 0.5, "fixed": ["locked"], "bounds": None, "max_queries": 150}
    results = explain(probability, table[:150], data=table, **settings)
    exact = np.abs(LINEAR.decision_function(TABLE[:150]))
    exact /= np.linalg.norm(LINEAR.coef_ * 6 * TABLE.std(ddof=0).to_numpy())
    exact[table.locked[:150]] = np.inf
    segments = results.segments("locked", within=0.1)
    assert segments.segment.tolist() == ["all rows", "False", "True"]
    for line, far in zip(
        segments.itertuples(), (exact, exact[exact < np.inf], exact[::3]), strict=True
    ):
        test = binomtest((far <= 0.1).sum(), len(far))
        assert (line.rows, line.fragile_share) == (test.n, test.statistic)
        assert (line.fragile_low, line.fragile_high) == pytest.approx(
            test.proportion_ci(method="wilson")
        )
        assert line.no_flip_share == np.isinf(far).mean()
        assert line.median_distance == pytest.approx(np.median(far), rel=0.01)


def test_rows_that_have_the_target_are_counted_apart():
    results = explain(LINEAR, TABLE[:20], data=TABLE, target_class=True, max_queries=100)
    line, approved = results.segments().iloc[0], LINEAR.predict(TABLE[:20]).sum()
    assert (line.rows, line.already_target, line.no_flip_share) == (20 - approved, approved, 0)


def test_a_selection_and_its_segments(audit):
    audit("--rows", "0-9", "--max-queries", 100)
    flags = ["--where", "age < 50 and day >= '2026-01-11'", "--sample", 30, "--max-queries", 100]
    audit(*flags, "--by", "group")
    said = audit(*flags, "--by", "group", "--by", "Age", "--within", 0.2).stderr
    assert "30 of 30 rows are already done" in said
    rows, segments = read("results/m/rows.csv"), read("results/m/segments.csv")
    chosen = PEOPLE.iloc[rows.dfest_row[10:]]
    assert (len(chosen), chosen.age.max() < 50) == (30, True)
    assert segments.groupby("by").rows.sum().tolist() == [30, 30, 30]
    assert segments.query("by == 'group'").segment.tolist() == [f"'{NASTY}", "NA"]
    assert segments.fragile_share[0] == (rows.nearest_distance[10:] <= 0.2).mean()

    results = explain(LINEAR, chosen, data=PEOPLE, max_queries=100)
    assert results.to_frame().nearest_distance.tolist() == pytest.approx(
        rows.nearest_distance[10:].tolist()
    )
    by_age = results.segments(["age"], 0.2)[1:].reset_index(drop=True)
    pd.testing.assert_frame_equal(by_age, segments[3:].reset_index(drop=True), check_dtype=False)
    assert "is not allowed" in audit("--where", "open('ran') == age", status=2).stderr


def test_the_gate_passes_the_same_model_and_fails_a_rougher_one(audit, dfest):
    tree = ExtraTreesClassifier(15, max_features=None, random_state=0)
    tree.fit(TABLE[200:], LABELS[200:])
    assert (
        abs(tree.score(TABLE[:200], LABELS[:200]) - LINEAR.score(TABLE[:200], LABELS[:200])) < 0.06
    )
    joblib.dump(tree, "tree.joblib")
    audit("--rows", "0-119", "--by", "group", "--max-queries", 300, "--within", 0.1)
    before = {path: path.read_bytes() for path in Path("results/m").rglob("*.*")}
    old = ["--baseline", "results/m"]
    assert "into the baseline" in audit(*old, status=2).stderr
    assert (
        "the baseline has 300" in audit(*old, "--max-queries", 999, "--out", "no", status=2).stderr
    )

    assert "100.0% of its 120 simplest flips still hold" in audit(*old, "--out", "same").stdout
    dfest("check", "same", *old)
    printed = audit(*old, model="tree.joblib").stdout
    changed = (tree.predict(TABLE[:120]) != LINEAR.predict(TABLE[:120])).sum()
    assert f"{changed} decisions differ" in printed
    assert "more rows are fragile" in dfest("check", "results/tree", *old, status=1).stdout
    dfest("check", "results/tree", *old, "--tolerance", 0.9)
    assert {path: path.read_bytes() for path in Path("results/m").rglob("*.*")} == before

    audit("--rows", "0-119", "--max-queries", 100, "--out", "weaker")
    assert "max_queries" in dfest("check", "weaker", *old, status=2).stderr


def test_a_baseline_lends_its_scales_but_needs_its_rows(audit, dfest):
    audit("--rows", "0-4", "--max-queries", 150, "--out", "old")
    pd.concat([PEOPLE, PEOPLE.assign(a=PEOPLE.a * 4)]).to_csv("t.csv", index=False)
    audit("--baseline", "old", "--out", "new")
    old, new = (read(f"{out}/rows.csv").nearest_distance.tolist() for out in ("old", "new"))
    assert new == pytest.approx(old, rel=0.01)
    dfest("check", "new", "--baseline", "old")
    PEOPLE[1:].to_csv("t.csv", index=False)
    assert "row 0 has another" in audit("--baseline", "old", "--out", "new", status=2).stderr


@pytest.mark.parametrize(
    "model", [LINEAR, DecisionTreeClassifier(max_depth=5, random_state=0).fit(TABLE, LABELS)]
)
def test_durable_flips_survive_nudges_and_stay_near(model):
    plain, lasting = (explain(model, TABLE[:8], data=TABLE, durable=each) for each in (None, 0.02))
    nudges = np.random.default_rng(5).normal(size=(2000, 3))
    nudges *= (
        0.02 / np.linalg.norm(nudges, axis=1, keepdims=True) * 6 * TABLE.std(ddof=0).to_numpy()
    )
    for before, result in zip(plain, lasting, strict=True):
        for flip in (result.nearest, *result.simplest):
            points = pd.DataFrame(flip.point.to_numpy() + nudges, columns=TABLE.columns)
            assert (model.predict(points) != result.label).mean() >= 0.94
        if model is LINEAR:
            assert result.nearest.distance <= before.nearest.distance + 0.025


def test_the_share_that_one_category_flips_equals_trying_every_swap():
    bonus = {"north": 0.0, "south": 0.6, "east": 1.5}
    table = TABLE[["a"]].assign(region=np.resize(list(bonus), 600))

    def decide(rows):
        return rows.a + rows.region.map(bonus) > 1

    rows = table[:60]
    swapped = [decide(rows.assign(region=region)) != decide(rows) for region in bonus]
    flips_on_a_swap = np.any(swapped, axis=0)
    assert 0.2 < flips_on_a_swap.mean() < 0.8

    segments = explain(decide, rows, data=table).segments("region").set_index("segment")
    assert segments.one_category_share["all rows"] == flips_on_a_swap.mean()
    for region in bonus:
        expected = flips_on_a_swap[rows.region == region].mean()
        assert segments.one_category_share[region] == expected


def test_one_segment_fails_the_gate_though_the_whole_is_no_worse(dfest, write):
    # Every row has a = 0. The new model moves the near cut-off from one group to the other.
    groups = ["big"] * 50 + ["medium"] * 35 + ["small"] * 10
    table = pd.DataFrame({"a": [0.0] * 95 + [-1.5, 1.5], "group": [*groups, "big", "big"]})
    table.to_csv("t.csv", index=False)
    write(
        "m.py",
        "def old(t):\n    return t.a > (t.group == 'big').map({True: 0.01, False: 1})\n"
        "def new(t):\n    return t.a > (t.group == 'big').map({True: 1, False: 0.01})\n",
    )
    job = ["explain", "--data", "t.csv", "--figures", 0]
    terms = ["--rows", "0-94", "--by", "group", "--fixed", "group", "--max-queries", 100]
    dfest(*job, *terms, "--places", "none", "--model", "m.py:old", "--out", "old")
    dfest(*job, "--model", "m.py:new", "--baseline", "old", "--out", "new")

    assert read("new/comparison.csv").change.tolist() == pytest.approx([-5 / 95, -1, 1, 1])
    printed = dfest("check", "new", "--baseline", "old", status=1).stdout
    assert printed.splitlines()[-1] == "FAIL: more rows are fragile in group: medium."
    assert re.search("group: small .* too few rows to tell", printed)


def test_a_baselines_flip_joins_the_new_runs_where_the_search_misses_it(dfest, write):
    # The new model keeps the old one's flip, in a sliver too thin for any search to meet.
    TABLE.to_csv("t.csv", index=False)
    write("old.py", "def f(t):\n    return t.a > 0.5\n")
    job = ["explain", "--data", "t.csv", "--figures", 0]
    dfest(*job, "--model", "old.py:f", "--rows", 0, "--max-queries", 300, "--out", "old")
    old_flip = read("old/points.csv").query("dfest_kind == 'simplest'").iloc[0]
    write("new.py", f"def f(t):\n    return (t.a > 2) | ((t.a - {old_flip.a}).abs() < 1e-9)\n")

    dfest(*job, "--model", "new.py:f", "--rows", 0, "--max-queries", 300, "--out", "alone")
    dfest(*job, "--model", "new.py:f", "--baseline", "old", "--out", "new")
    assert read("alone/rows.csv").nearest_distance[0] > 4 * old_flip.dfest_distance
    assert read("new/rows.csv").nearest_distance[0] == pytest.approx(old_flip.dfest_distance)


def test_runs_on_other_rows_or_other_values_cannot_be_compared(audit, dfest):
    audit("--rows", "0-4", "--max-queries", 100, "--out", "old")
    audit("--rows", "1-5", "--max-queries", 100, "--out", "others")
    assert "different rows" in dfest("check", "others", "--baseline", "old", status=2).stderr

    # Two rows trade places, which changes no range, and a scale is given for every feature.
    flags = ["--rows", "0-4", "--max-queries", 100, "--scale", 6]
    audit(*flags, "--out", "scaled")
    PEOPLE.iloc[[1, 0, *range(2, 600)]].to_csv("t.csv", index=False)
    audit(*flags, "--out", "swapped")
    assert "different values" in dfest("check", "swapped", "--baseline", "scaled", status=2).stderr


def test_a_failed_row_fails_the_gate(audit, dfest, write):
    write(
        "f.py",
        "def old(t):\n    return t.a > 0\n"
        "def new(t):\n    assert (t.day != '2026-01-03').all()\n    return t.a > 0\n",
    )
    audit("--rows", "0-4", "--max-queries", 100, "--out", "old", model="f.py:old")
    audit("--baseline", "old", "--out", "new", model="f.py:new", status=1)
    assert "1 rows failed" in dfest("check", "new", "--baseline", "old", status=1).stdout


def test_a_sample_is_drawn_by_the_seed_from_all_the_rows(audit):
    samples = []
    for seed in (0, 1):
        audit("--sample", 20, "--seed", seed, "--max-queries", 100, "--out", seed)
        samples.append(set(read(f"{seed}/rows.csv").dfest_row))
    assert len(samples[0] & samples[1]) < 5
    assert all(len(rows) == 20 and max(rows) > 300 for rows in samples)


def test_rows_are_not_reused_once_their_baseline_has_changed(audit):
    audit("--rows", "0-4", "--max-queries", 100, "--out", "old")
    audit("--baseline", "old", "--out", "new")
    assert "already done" in audit("--baseline", "old", "--out", "new").stderr
    joblib.dump(LogisticRegression().fit(TABLE, TABLE.c > 0), "m2.joblib")
    shutil.rmtree("old")
    audit("--rows", "0-4", "--max-queries", 100, "--out", "old", model="m2.joblib")
    assert "already done" not in audit("--baseline", "old", "--out", "new").stderr
