"""Statistics, and files that people open."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dfest_cli.reporting.drawing import look
from dfest_cli.reporting.spreadsheet import as_text
from dfest_cli.reporting.statistics import holm
from dfest_cli.reporting.trials import Trials
from dfest_cli.runs.storage.folder import Folder

NASTY = "=<script>alert(1)</script> [bold]$x_1$ | 50% & \\x"


def test_intervals_and_tests_agree_with_scipy(dfest):
    dfest("sweep", "--dims", 8, "--explainers", "dfest,random,lime-paper", "--out", "out")
    losses = pd.read_csv("out/trials.csv").pivot(index="seed", columns="explainer")["ranking_loss"]
    line = pd.read_csv("out/loss.csv").set_index("explainer").loc["random"]
    interval = stats.ttest_1samp(losses["random"], 0).confidence_interval()
    assert (line.ranking_loss_ci_low, line.ranking_loss_ci_high) == pytest.approx(interval)
    tests = pd.read_csv("out/comparisons.csv").query("metric == 'ranking_loss'")
    assert len(tests) == 3
    for test in tests.itertuples():
        signs = np.sign(losses[test.second] - losses[test.first])
        expected = stats.binomtest((signs > 0).sum(), (signs != 0).sum())
        assert (test.wins, test.p) == (expected.k, pytest.approx(expected.pvalue))


def test_holm():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_a_nearer_flip_refutes_a_stored_optimum(dfest):
    dfest("sweep", "--dims", 4, "--seeds", 1, "--explainers", "dfest", "--out", "out")
    (record,) = Folder.open(Path("out")).stored.values()
    assert Trials.of([record]).frame.reference.tolist() == ["exact"]
    too_far = record.model_copy(update={"optimum": 2 * record.distance})
    assert Trials.of([too_far]).frame.reference.tolist() == ["best known"]


def test_report_rebuilds_every_file_from_the_records(dfest):
    flags = ["--explainers", "dfest,lime", "--max-queries", "200..800", "--out", "out"]
    dfest("sweep", "--dims", 6, "--seeds", 2, *flags)
    built = [path for path in Path("out").rglob("*.*") if "json" not in path.name]
    before = {path: path.read_bytes() for path in built}
    assert Path("out/figures/precision_by_max_queries.svg") in before
    for path in built:
        path.unlink()
    dfest("report", "out")
    assert {path: path.read_bytes() for path in built} == before


def test_an_explainers_name_stays_text(dfest, write):
    text = f"dims: [2, 4]\nseeds: 2\nexplainers:\n  '{NASTY}': {{use: random}}\n  dfest: {{}}\n"
    printed = dfest("run", write("c.yaml", text), "--out", "out").stdout
    assert NASTY in " ".join(printed.split())
    assert set(pd.read_csv("out/trials.csv").explainer) == {"dfest", f"'{NASTY}"}
    assert "<script>" not in Path("out/report.html").read_text()
    assert r"&lt;/script&gt; \[bold\]\$x_1\$ \| 50% &amp; \\x" in Path("out/tables.md").read_text()
    assert r"\$x\_1\$ \textbar{} 50\% \& \textbackslash{}x" in Path("out/tables.tex").read_text()
    assert "$x_1$" in Path("out/figures/loss_by_dims.svg").read_text()


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(1)", " =x", "\tx"])
def test_formulas_are_escaped_and_numbers_are_not(text):
    assert as_text(text) == f"'{text}"
    assert [as_text(each) for each in ("-", "-1.5", "a=b", -2)] == ["-", "-1.5", "a=b", -2]


@pytest.mark.parametrize("kind", ["benchmark", "explain"])
def test_the_page_loads_offline_in_chromium(dfest, in_chromium, configs, kind):
    if kind == "benchmark":
        dfest("sweep", "--dims", "2..4", "--seeds", 2, "--out", "out")
    else:
        dfest("explain", configs / "breast_cancer.yaml", "--out", "out")
    probe = "document.title = [...document.images].map(image => image.naturalWidth)"
    page = in_chromium(Path("out/report.html"), probe)
    widths = ",".join([r"[1-9]\d+"] * (3 if kind == "benchmark" else 2))
    assert re.search(f"<title>{widths}</title>", page)
    assert ("Ranking loss" if kind == "benchmark" else "Most fragile rows") in page


def svg_texts(path):
    return re.findall(r">([^<]+)</text>", Path(path).read_text(encoding="utf-8"))


def test_every_curve_has_a_name_and_a_look_of_its_own(dfest, write):
    assert len({look(number)["color"].lower() for number in range(280)}) == 280
    text = "{dims: 4, seeds: 2, explainers: {dfest: {max_queries: [50, 99], precursors: 1..23:1}}}"
    dfest("run", write("c.yaml", text), "--out", "out")
    names = {f"dfest (precursors={count})" for count in range(1, 24)}
    assert names <= set(svg_texts("out/figures/loss_by_max_queries.svg"))


def test_long_names_and_any_script_can_be_told_apart(dfest, write):
    write("m.py", "def f(t):\n    return t.iloc[:, 0] - 2 * t.iloc[:, 1] > 1\n")
    long = [f"number_of_payments_missed_over_the_past_{n}_months" for n in (3, 12)]
    for out, names in enumerate([long, ["收入", "债务"], ["身高", "体重"]]):
        pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=names).to_csv(
            "t.csv", index=False
        )
        dfest("explain", "--model", "m.py:f", "--data", "t.csv", "--rows", 0, "--out", out)
        for figure in ("importance", "clusters"):
            assert all(
                name in "".join(svg_texts(f"{out}/figures/{figure}_row0.svg")) for name in names
            )
    assert len({Path(f"{out}/figures/importance_row0.png").read_bytes() for out in (1, 2)}) == 2
