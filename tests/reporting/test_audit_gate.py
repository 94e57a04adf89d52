"""The gate for a model's CI: worse models that must not pass, and same ones that must not fail."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from dfest_cli import UserError, explain
from dfest_cli.reporting.comparison import SegmentChange

rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "income": rng.integers(10_000, 90_000, 80),
        "util": rng.uniform(0.05, 0.95, 80).round(3),
        "sex": rng.choice(["f", "m"], 80),
        "region": rng.choice(["north", "south", "east"], 80),
    }
)
MODELS = """
import numpy as np
def say(ok): return np.where(ok, "approved", "declined")
def old(t): return say(t.income > 30_000)
def reversed_(t): return say(t.income <= 30_000)
def on_sex(t): return say(t.income > 30_000 + 12_000 * (t.sex == "f") - 12_000 * (t.sex == "m"))
def on_region(t): return say(t.income > 30_000 + 6_000 * (t.region == "east"))
def stripes(t): return say((t.income > 30_000) & ((t.util * 20).astype(int) % 5 != 0))
def renamed(t): return np.where(t.income > 30_000, "accept", "reject")
def shouting(t): return np.char.upper(old(t))
def always(t): return say(t.income > 0)
def down(t): raise ConnectionError("503")
"""
QUICK = {"max_queries": 100, "look_again": 0}


@pytest.fixture
def gate(dfest, write):
    """Explains two of those models, and checks the second against the first."""
    write("m.py", MODELS)
    PEOPLE.to_csv("t.csv", index=False)

    def run(old, new, *terms, status, new_flags=(), check_flags=()):
        job = ["explain", "--data", "t.csv", "--figures", 0]
        quick = ["--max-queries", 100, "--look-again", 0]
        dfest(*job, "--model", f"m.py:{old}", *quick, *terms, "--out", "old", status=old == "down")
        dfest(*job, "--model", f"m.py:{new}", "--baseline", "old", *new_flags, "--out", "new")
        return dfest("check", "new", "--baseline", "old", *check_flags, status=status).output

    return run


def test_all_three_measures_are_printed_on_a_pass(gate):
    said = gate("old", "old", status=0)
    for what, tolerance in (("are fragile", 2), ("any one category", 5), ("another decision", 25)):
        assert re.search(rf"{what} .* \+0\.0 +{tolerance} +within tolerance", said)


def test_a_model_that_began_to_decide_on_sex_fails(gate, dfest):
    share = ((PEOPLE.income > 18_000) & (PEOPLE.income <= 42_000)).mean()
    said = gate("old", "on_sex", "--within", 0.001, status=1)
    assert f"FAIL: more rows flip on sex alone (from 0.0% to {share:.1%})." in said
    dfest("check", "new", "--baseline", "old", "--tolerance", f"one_category_share={share}")


def test_a_rise_in_one_category_fails_though_another_falls(gate):
    said = gate("on_sex", "on_region", "--within", 0.001, status=1)
    assert re.search(r"any one category .* -[\d.]+ +5 +better", said)
    assert "more rows flip on region alone" in said


def test_a_model_that_reverses_every_decision_fails(gate, dfest):
    assert "FAIL: 100.0% of the decisions changed." in gate("old", "reversed_", status=1)
    dfest("check", "new", "--baseline", "old", "--tolerance", "decisions_changed=1")
    said = dfest("check", "new", "--baseline", "old", "--tolerance", "decisions=1", status=2)
    assert "Did you mean 'decisions_changed'" in said.stderr


def test_rows_that_only_the_new_model_declines_count(gate):
    gate("old", "stripes", "--target-class", "approved", status=1)
    whole = pd.read_csv("new/comparison.csv").iloc[0]
    before, after = (pd.read_csv(f"{run}/rows.csv").nearest_distance for run in ("old", "new"))
    assert whole.rows == len(PEOPLE)
    assert whole.fragile_before == (before <= 0.05).sum() / len(PEOPLE)
    assert whole.fragile_after == (after <= 0.05).sum() / len(PEOPLE)
    assert whole.became_fragile == (before.isna() & (after <= 0.05)).sum() > 5


def test_a_smaller_within_or_other_segments_do_not_get_a_model_through(gate):
    own_terms = ["--within", 1e-9, "--by", "region"]
    said = gate("old", "stripes", "--by", "sex", new_flags=own_terms, status=1)
    assert "a flip within 0.05" in said
    assert re.search("sex: f .* worse", said)
    assert "region:" not in said
    assert pd.read_csv("new/comparison.csv").by.tolist() == ["(all)", *["region"] * 3]


@pytest.mark.parametrize(
    ("old", "new", "terms", "cause"),
    [
        ("down", "stripes", [], "80 of the baseline's rows failed"),
        ("old", "renamed", ["--target-class", "approved"], "the new model never gave the target"),
        (
            "renamed",
            "old",
            ["--target-class", "approved"],
            "baseline's model never gave the target",
        ),
        ("old", "old", ["--target-class", "approved", "--decision", "approved"], "no row counts"),
        ("old", "old", ["--fixed", "income,util,sex,region"], "no row counts"),
        ("old", "always", ["--where", "income > 25000"], "one decision to every row"),
    ],
)
def test_a_check_that_compared_nothing_does_not_pass(gate, old, new, terms, cause):
    assert cause in gate(old, new, *terms, status=2)


def test_a_category_that_is_held_fixed_is_not_vouched_for(gate):
    said = gate("old", "old", "--fixed", "sex", status=0)
    assert re.search("flip on sex alone +5 +not compared", said)
    assert "Held fixed, and so not tried: sex." in said


def test_a_feature_cannot_be_frozen_by_calling_it_the_id(dfest, loan_files, loans, pipeline):
    dfest("explain", *loan_files, "--rows", "0-3", "--max-queries", 100)
    dfest("explain", *loan_files[:-1], "new", "--baseline", "out", "--id-column", "utilisation")
    said = dfest("check", "new", "--baseline", "out", status=2).stderr
    assert "'utilisation' may change in the baseline" in said

    # The page and Python say what the command does.
    assert "No verdict on" in Path("new/report.html").read_text("utf-8")
    new = explain(pipeline, loans[:4], data=loans, baseline="out", id_column="utilisation")
    with pytest.raises(UserError, match="'utilisation' may change in the baseline"):
        new.check()


def test_classes_in_another_spelling_are_the_same_decisions(gate):
    gate("old", "shouting", status=0)
    assert pd.read_csv("new/differences.csv").empty

    old = explain(lambda t: (t.income > 30_000) * 1, PEOPLE, data=PEOPLE, **QUICK)
    for spelling in (str, float, bool):

        def new(t, spelling=spelling):
            return [spelling(int(each)) for each in t.income > 30_000]

        assert explain(new, PEOPLE, data=PEOPLE, baseline=old).check()


@pytest.mark.parametrize(
    "coding", [{"f": 1, "m": 2}, {"f": True, "m": False}, {"f": "f", "m": "m"}]
)
def test_a_category_that_only_the_new_model_takes_counts(coding):
    table = PEOPLE.assign(sex=PEOPLE.sex.map(coding))
    without = table[["income"]]
    old = explain(lambda t: t.income > 30_000, without, data=without, within=0.001, **QUICK)

    def new(t):
        return t.income > 22_000 + 16_000 * (t.sex == coding["f"])

    results = explain(new, table, data=table, baseline=old)
    assert not results.check()
    assert results.check(one_category_share=1)


class Scored:
    """A classifier of the user's own, which declines where `margin` is under 0."""

    classes_ = np.array([0, 1])

    def __init__(self, margin, score=None):
        self.margin, self.score = margin, score or margin

    def predict(self, rows):
        return (self.margin(rows) > 0).astype(int)

    def predict_proba(self, rows):
        chance = 1 / (1 + np.exp(-self.score(rows)))
        return np.column_stack([1 - chance, chance])


WIDE = np.random.default_rng(1).normal(size=(300, 12))


def in_steps(rows):
    return np.floor(3 * np.asarray(rows)).sum(axis=1) / 8 + 0.7


def test_scores_or_labels_are_the_baselines():
    model = Scored(in_steps)
    from_labels = explain(model.predict, WIDE[:40], data=WIDE, **QUICK)
    from_scores = explain(model, WIDE[:40], data=WIDE, **QUICK)

    again = explain(model, WIDE[:40], data=WIDE, baseline=from_labels)
    assert again.to_frame().nearest_distance.tolist() == pytest.approx(
        from_labels.to_frame().nearest_distance.tolist(), rel=0.01
    )
    assert again.check()

    # Behind a function, any model would seem sturdier than it is.
    with pytest.raises(UserError, match="the new one had only labels"):
        explain(model.predict, WIDE[:40], data=WIDE, baseline=from_scores).check()
    assert not explain(
        lambda rows: 1 - model.predict(rows), WIDE[:40], data=WIDE, baseline=from_scores
    ).check()


def test_runs_that_were_made_apart_compare_only_if_both_saw_the_same(dfest):
    table = pd.DataFrame(WIDE).add_prefix("x")
    table.to_csv("t.csv", index=False)
    joblib.dump(Scored(in_steps), "m.joblib")
    job = ["explain", "--model", "m.joblib", "--data", "t.csv", "--rows", "0-39", "--figures", 0]
    job += ["--max-queries", 200, "--within", 0.1, "--look-again", 0]
    dfest(*job, "--out", "scores")
    dfest(*job, "--labels-only", "--out", "labels")
    for new, old in (("scores", "labels"), ("labels", "scores")):
        assert "scores" in dfest("check", new, "--baseline", old, status=2).stderr


def test_the_luck_of_a_short_search_does_not_fail_the_same_model():
    # Its labels are the same, and its scores lead the search elsewhere.
    flattened = Scored(in_steps, lambda rows: np.sign(in_steps(rows)))
    old = explain(flattened, WIDE[:40], data=WIDE, max_queries=100, within=0.1)
    new = explain(Scored(in_steps), WIDE[:40], data=WIDE, baseline=old)
    assert new.comparison().change[0] > 0.02
    with pytest.raises(UserError, match="no more than the baseline's search missed"):
        new.check()


def test_a_model_whose_near_flips_a_short_search_misses_does_not_pass():
    def straight(rows):
        return np.asarray(rows)[:, 0] + 1.5

    def with_pockets(rows):
        in_pocket = (np.abs(2 * np.asarray(rows)[:, 1:7] % 1 - 0.5) < 0.3).all(axis=1)
        return np.where(in_pocket, -1, 1) * straight(rows)

    old = explain(Scored(straight), WIDE[:40], data=WIDE, max_queries=100)
    new = explain(Scored(with_pockets), WIDE[:40], data=WIDE, baseline=old)
    assert new.comparison().change[0] < 0.15
    with pytest.raises(UserError, match="the budget hides a rise"):
        new.check(fragile_share=0.15)
    with pytest.raises(UserError, match="look_again: the baseline has none"):
        explain(Scored(with_pockets), WIDE[:40], data=WIDE, baseline=old, look_again=0)


def test_a_regressors_decision_is_whether_it_is_in_range():
    old = explain(lambda t: t.income * 1.0, PEOPLE, data=PEOPLE, target_min=50_000, **QUICK)
    assert explain(lambda t: t.income + 0.25, PEOPLE, data=PEOPLE, baseline=old).check()
    mirrored = explain(lambda t: 100_000.0 - t.income, PEOPLE, data=PEOPLE, baseline=old)
    assert "100.0% of the decisions changed" in repr(mirrored)


@pytest.mark.parametrize(
    ("rows", "one_way", "other_way", "is_beyond_chance"),
    [(40, 5, 0, True), (40, 4, 0, False), (40, 12, 7, False), (29, 20, 0, False), (4, 1, 0, False)],
)
def test_better_takes_the_same_evidence_as_worse(rows, one_way, other_way, is_beyond_chance):
    change = (one_way - other_way) / rows
    rise = SegmentChange("sex", "f", rows, 0, change, change, one_way, other_way)
    fall = SegmentChange("sex", "f", rows, change, 0, -change, other_way, one_way)
    expected = ["worse", "better"] if is_beyond_chance else ["too few rows to tell"] * 2
    assert [rise.verdict(0.02), fall.verdict(0.02)] == expected


def test_runs_on_other_scales_cannot_be_compared(dfest, loan_files, loans):
    job = ["explain", *loan_files[:-1]]
    dfest(*job, "old", "--rows", "0-3", "--max-queries", 100)
    pd.concat([loans, loans.assign(income=3 * loans.income)]).to_csv("loans.csv", index=False)
    dfest(*job, "new", "--rows", "0-3", "--max-queries", 100)
    said = dfest("check", "new", "--baseline", "old", status=2).stderr
    assert "'income' has another scale or range" in said
