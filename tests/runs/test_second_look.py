"""An audit measures its own search."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from dfest_cli import explain
from dfest_cli.results.outcome import Outcome, SecondLook
from dfest_cli.results.shares import Misses, fragile_interval


@pytest.fixture(scope="module")
def boosted():
    numbers, labels = make_classification(1500, 12, n_informative=8, flip_y=0.05, random_state=1)
    table = pd.DataFrame(numbers.round(3)).add_prefix("x")
    model = HistGradientBoostingClassifier(max_iter=300, max_depth=2, early_stopping=False)
    return model.fit(table[100:], labels[100:]), table


def test_the_interval_reaches_the_proved_share_and_the_budget_is_called_too_small(boosted, dfest):
    model, table = boosted
    joblib.dump(model, "m.joblib")
    table.to_csv("t.csv", index=False)
    job = ["explain", "--model", "m.joblib", "--data", "t.csv", "--rows", "0-79", "--figures", 0]
    job += ["--max-queries", 100, "--within", 0.08]
    proved = dfest(*job, "--exact", "--out", "exact")
    assert pd.read_csv("exact/rows.csv").proved.all()
    assert "Every distance is proved" in proved.stdout
    truth = pd.read_csv("exact/segments.csv").iloc[0]
    assert truth.looked_again == 0

    job.append("--labels-only")  # A search that reads the trees misses too little.
    short = dfest(*job, "--out", "short")
    found = pd.read_csv("short/segments.csv").iloc[0]
    from_sampling = binomtest(round(80 * found.fragile_share), 80).proportion_ci(method="wilson")
    assert from_sampling.high < truth.fragile_share <= found.fragile_high
    counts = f"{found.looked_again} sturdy .* found {found.fragile_after_all:.0f} fragile after all"
    top = Path("short/report.html").read_text("utf-8").partition("</header>")[0]
    for text in (short.stdout, top):
        assert re.search(f"The budget was too small.*{counts}", text)

    # Every row that it calls fragile after all is so, and its own result stays as it was.
    page = Path("short/report.html").read_text("utf-8")
    listed = re.findall(r"<td>Row (\d+)", page.partition("were fragile after all</h2>")[2])
    first, least = (pd.read_csv(f"{run}/rows.csv").nearest_distance for run in ("short", "exact"))
    assert len(listed) == found.fragile_after_all
    assert all(least[int(row)] <= 0.08 < first[int(row)] for row in listed)

    again = dfest(*job, "--out", "short")
    assert "again, much harder" in short.stderr
    assert "again, much harder" not in again.stderr
    assert again.stdout == short.stdout


def test_under_the_default_budget_it_costs_at_most_a_fifth_more():
    table = np.random.default_rng(0).normal(size=(200, 4))
    sent = []

    def decide(rows):
        sent.append(len(rows))
        return rows.sum(axis=1) > 0

    without = explain(decide, table[:45], data=table, look_again=0)
    n_without = sum(sent)
    sent.clear()
    results = explain(decide, table[:45], data=table)
    assert n_without < sum(sent) <= 1.2 * n_without
    assert results.to_frame().equals(without.to_frame())
    assert results.segments().fragile_after_all[0] == 0
    assert "too small" not in repr(results)
    assert np.isnan(without.segments().fragile_after_all[0])
    assert "was not measured" in repr(without)


def test_a_changed_model_is_looked_at_anew(dfest, write):
    pd.DataFrame({"a": np.linspace(0, 1, 12)}).to_csv("t.csv", index=False)
    write("m.py", "def f(t):\n    return t.a > float(open('cut.txt').read())\n")
    job = ["explain", "--model", "m.py:f", "--data", "t.csv", "--figures", 0, "--max-queries", 100]
    for cut in ("0.2", "0.8"):
        write("cut.txt", cut)
        assert "Searching 12 of" in dfest(*job, "--within", 1e-4, "--look-again", 12).stderr


@pytest.mark.parametrize(("n_sturdy", "share_found"), [(140, 1), (46, 0.7)])
def test_the_interval_covers_the_true_share_whatever_both_searches_miss(n_sturdy, share_found):
    rng, covered = np.random.default_rng(0), []
    fragile = [Outcome("ok", 0, 0.01, [], [])] * 60
    for rate in np.repeat([0.1, 0.3, 0.6], 100):
        is_missed = rng.random(n_sturdy) < rate
        is_found = is_missed[:40] & (rng.random(40) < share_found)
        looks = [SecondLook(0.01 if each else 0.2, 1000) for each in is_found]
        looks += [None] * (n_sturdy - 40)
        outcomes = fragile + [Outcome("ok", 0, 0.2, [], [], second_look=each) for each in looks]
        high = fragile_interval(outcomes, 0.05, Misses.among(outcomes, 0.05))[1]
        truth = (60 + is_missed.sum()) / len(outcomes)
        covered.append(truth <= high < truth + 0.35)
    assert np.mean(covered) >= 0.97
