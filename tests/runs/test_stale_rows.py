"""Stored rows are neither lost in an outage, nor redone for noise, nor reused after a change."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

# What the model does is in the file `state`, which no fingerprint sees.
MODEL = """
import numpy as np

def probability(t):
    state = open("state").read().split()
    with open("sent", "a") as log:
        print(len(t), file=log)
    if "down" in state or ("patchy" in state and (t.c == t.c.round(2)).any()):
        raise ConnectionError("503")
    p = 1 / (1 + np.exp(-(t.a + 0.5 * t.b - 75) / 20))
    if "votes" in state:
        p = ((t.a > 30).astype(int) + (t.a > 60) + (t.b > 40) + (t.c > 50)) / 4
    if "island" in state:
        # Declined rows gain flips at the edge of b's range, where no row of the table lies.
        p = np.where(t.b < 0.5, 1, p)
    if "shift" in state:
        p = p - 1e-7
    if "jitter" in state:
        p = p + np.random.default_rng(len(open("sent").read())).normal(0, 1e-7, len(t))
    return np.clip(p, 0, 1)

def label(t):
    if "silent" in open("state").read():
        return [None] * len(t)
    return probability(t) >= 0.5

def value(t):
    return probability(t) - 0.5

def float32(t):
    # Large terms that cancel leave the rounding of their own size in a value near 0.
    rounding = 5e-5 if "shift" in open("state").read() else 0
    return 1000 * value(t) + rounding
"""
GOALS = {
    "probability": ["--model", "m.py:probability", "--threshold", 0.5],
    "label": ["--model", "m.py:label"],
    "value": ["--model", "m.py:value", "--target-min", 0.001],
    "float32": ["--model", "m.py:float32", "--target-min", 0],
}


@pytest.fixture
def explain(dfest, write):
    table = pd.DataFrame(np.random.default_rng(0).uniform(2, 100, (20, 3)), columns=list("abc"))
    table.loc[0, "b"] = 0.6
    table.loc[7, "c"] = 50.25
    table.to_csv("d.csv", index=False)
    write("m.py", MODEL)
    write("job.yaml", "data: d.csv\nfigures: 0\nconstraints: {b: {min: 0}}\n")

    def run(state, *flags, goal="label", out="out", status=0):
        write("state", state)
        write("sent", "")
        return dfest("explain", "job.yaml", *GOALS[goal], "--out", out, *flags, status=status)

    return run


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.*")}


def rows_sent():
    return sum(map(int, Path("sent").read_text().split()))


@pytest.mark.parametrize(
    "flags",
    [[], ["--rows", 3], ["--rows", 15], ["--fresh"], ["--seed", 1], ["--jobs", 2]],
    ids=["all", "stored row", "new row", "fresh", "other settings", "workers"],
)
def test_an_outage_keeps_everything_and_says_so(explain, flags):
    explain("", "--rows", "0-9", "--max-queries", 200)
    before = files_of("out")
    said = explain("down", "--max-queries", 200, *flags, status=1).stderr
    assert "cannot answer: ConnectionError: 503" in said
    assert "has changed" not in said
    assert files_of("out") == before
    assert (
        "10 of 10 rows are already done"
        in explain("", "--rows", "0-9", "--max-queries", 200).stderr
    )


def test_a_service_that_answers_none_is_down(explain):
    explain("", "--max-queries", 200)
    before = files_of("out")
    assert "cannot answer" in explain("silent", "--max-queries", 200, status=1).stderr
    assert files_of("out") == before


def test_a_row_that_the_model_fails_on_is_no_outage_under_other_settings(explain):
    explain("", "--rows", 3, "--max-queries", 200)
    assert "cannot answer" not in explain("patchy", "--rows", 7, status=1).stderr
    assert pd.read_csv("out/rows.csv").status.tolist() == ["failed"]


def test_a_model_that_fails_on_one_stored_row_loses_none_until_that_row_is_redone(explain):
    explain("", "--max-queries", 200, "--fixed", "c")
    before = files_of("out")
    flags = ["--max-queries", 200, "--fixed", "c"]
    assert "on row 7, ConnectionError" in explain("patchy", *flags, status=1).stderr
    assert files_of("out") == before

    explain("patchy", *flags, "--fresh", status=1)
    assert pd.read_csv("out/rows.csv").query("status != 'ok'").dfest_row.tolist() == [7]


@pytest.mark.parametrize("noise", ["shift", "jitter"])
@pytest.mark.parametrize(
    ("goal", "shape"),
    [("probability", ""), ("probability", "votes"), ("label", ""), ("value", ""), ("float32", "")],
)
def test_noise_in_the_scores_is_no_change(explain, goal, shape, noise):
    explain(shape, goal=goal)
    sent_at_first = rows_sent()
    assert "20 of 20 rows are already done" in explain(f"{shape} {noise}", goal=goal).stderr
    assert rows_sent() < sent_at_first


@pytest.mark.parametrize("noise", ["", "jitter"])
@pytest.mark.parametrize("goal", GOALS)
def test_a_model_that_only_gained_flips_elsewhere_is_noticed(explain, goal, noise):
    explain(noise, "--rows", 0, goal=goal)
    before = pd.read_csv("out/rows.csv").nearest_distance[0]
    assert "The model has changed" in explain(f"island {noise}", "--rows", 0, goal=goal).stderr
    assert pd.read_csv("out/rows.csv").nearest_distance[0] < before / 10


def test_a_gain_is_noticed_even_where_it_brings_no_nearer_flip(explain):
    explain("", "--rows", 13)
    before = pd.read_csv("out/rows.csv").nearest_distance[0]
    assert "answers the search around row 13" in explain("island", "--rows", 13).stderr
    assert pd.read_csv("out/rows.csv").nearest_distance[0] == pytest.approx(before, rel=0.02)


def test_under_a_baseline_a_finished_run_on_a_function_is_never_reused(explain):
    explain("", "--max-queries", 200, out="old")
    explain("", "--baseline", "old")
    sent_at_first = rows_sent()
    said = explain("", "--baseline", "old").stderr
    assert "is not reused" in said
    assert "already done" not in said
    assert rows_sent() >= sent_at_first

    before = files_of("out")
    explain("down", "--baseline", "old", status=1)
    assert files_of("out") == before


def test_under_a_baseline_an_unfinished_run_goes_on(explain):
    explain("", "--max-queries", 200, out="old")
    explain("", "--baseline", "old")
    journal = Path("out/records.jsonl")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:12]))
    assert "12 of 20 rows are already done" in explain("", "--baseline", "old").stderr


@pytest.mark.parametrize("flags", [[], ["--fresh"]])
def test_an_outage_keeps_a_benchmarks_trials_too(explain, dfest, write, flags):
    write("state", "")
    model = "{table: {data: d.csv, model: 'm.py:label'}}"
    config = write("c.yaml", f"{{model: {model}, seeds: 3, max_queries: 200, explainers: dfest}}")
    dfest("run", config, "--out", "out")
    before = files_of("out")
    write("state", "down")
    said = dfest("run", config, "--out", "out", *flags, status=1).stderr
    assert "m.py:label cannot answer" in said
    assert files_of("out") == before
