"""What a researcher takes from a run: the winner, ranks, and floats for a paper."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dfest_cli.reporting.standings import Standings

CONFIG = r"""
model: [linear, sphere, rules, {table: {data: wine, name: "50% of_wine & #1 {~^\\}"}}]
dims: 6
seeds: 5
task: nearest
max_queries: [100, 300]
explainers: {dfest: {}, nice: {}, "[my] cgba_2": {use: cgba}, lime: {}, truth: {use: exact}}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder of one run, and what it printed."""
    from click.testing import CliRunner

    from dfest_cli.cli import main

    folder = tmp_path_factory.mktemp("publication")
    (folder / "c.yaml").write_text(CONFIG)
    result = CliRunner().invoke(main, ["run", str(folder / "c.yaml"), "--out", str(folder / "o")])
    assert result.exit_code == 0, result.output
    return folder / "o", result.stdout


def rivals_at_300(folder):
    trials = pd.read_csv(folder / "trials.csv").query("max_queries == 300 and saw != 'inside'")
    return trials.pivot(index=["model", "seed"], columns="explainer", values="nearness")


def test_ranks_and_friedmans_test_agree_with_scipy(run):
    means = rivals_at_300(run[0]).groupby("model").mean().round(3)
    ranks = pd.read_csv(run[0] / "ranks.csv").query("max_queries == 300 and metric == 'nearness'")
    expected = dict(zip(means, stats.rankdata(-means, axis=1).mean(axis=0), strict=True))
    assert dict(zip(ranks.explainer, ranks.mean_rank, strict=True)) == expected
    test = stats.friedmanchisquare(*means.to_numpy().T)
    assert (ranks.friedman.iloc[0], ranks.p.iloc[0]) == pytest.approx(tuple(test))


def test_the_critical_difference_is_demsars():
    # His example has 4 methods on 14 data sets, and a critical difference of 1.25.
    standings = Standings.of(pd.DataFrame(np.tile([4.0, 3, 2, 1], (14, 1))), "model")
    assert standings.critical_difference == pytest.approx(1.25, abs=0.005)
    assert standings.groups() == [(1, 2), (2, 3), (3, 4)]


def test_no_pair_differs_where_friedmans_test_finds_nothing():
    gains = pd.DataFrame([[3.0, 2, 1], [1, 2, 3], [3, 1, 2]])
    assert len(Standings.of(gains, "model").groups()) == 1
    assert np.isnan(Standings.of(gains * 0, "model").friedman[1])


def test_every_metric_has_its_paired_tests(run):
    names = {"nearness", "valid", "changes", "plausibility", "durability", "diversity"}
    assert set(pd.read_csv(run[0] / "comparisons.csv").metric) == names
    assert set(pd.read_csv(run[0] / "ranks.csv").metric) == names


def test_the_page_opens_with_the_winner_and_folds_its_tests(run):
    means = rivals_at_300(run[0]).mean().sort_values(ascending=False)
    page = (run[0] / "report.html").read_text()
    answer = re.search('<p class="answer plain">(.*)</p>', page)[1]
    assert answer.startswith(f"{means.index[0]} wins, over 20 rows of 4 models, at 300 queries.")
    assert f"{means.iloc[0]:.3f}, against {means.iloc[1]:.3f} for {means.index[1]}" in answer
    assert re.findall(r'href="#(.*?)"', page) == re.findall(r'<section id="(.*?)"', page) != []
    assert "<details><summary><h2>Paired tests" in page


def test_a_chart_says_what_is_better_and_what_each_saw(run):
    chart = (run[0] / "figures/nearness_by_max_queries_over_all.svg").read_text()
    texts = re.findall(r">([^<]+)</text>", chart)
    assert "nearness (higher is better)" in texts
    assert texts[texts.index("Saw labels:") + 1] == "[my] cgba_2"
    assert "truth" not in texts


def test_the_terminal_shows_a_summary_in_80_columns(run, dfest):
    assert "Results on all 4 models, at 300 queries" in run[1]
    assert "sphere" not in run[1]
    flags = ["--dims", "4,16", "--seeds", 2, "--max-queries", "500,9000", "--model", "paper,rules"]
    for printed in (run[1], dfest("sweep", *flags).stdout):
        assert max(map(len, printed.splitlines())) <= 80


@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_latex_compiles_as_it_is(run, packages):
    assert shutil.which("pdflatex") or not os.environ.get("CI"), ".ci/run installs LaTeX"
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = (run[0] / "tables.tex").read_text(encoding="utf-8")
    assert body.count(r"\begin{picture}") == 2
    head = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    Path("paper.tex").write_text(f"{head}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    if "graphicx" in packages:
        assert not re.search("Overfull|too large", done.stdout)


def test_the_papers_table_stays_in_one_piece(dfest):
    printed = dfest("sweep", "--dims", "2..4", "--seeds", 2).stdout
    assert re.search(r"ranking loss +published .* nearness +saw", printed)
    assert "n is 2 throughout." in printed


def test_the_opening_counts_the_contests_that_others_win(dfest):
    flags = ["--model", "sphere", "--dims", 16, "--seeds", 3, "--scores", "false"]
    flags += ["--explainers", "dfest,lime", "--max-queries", "60,4000"]
    printed = " ".join(dfest("sweep", *flags).stdout.split())
    assert "Of all 2 contests, lime wins 1, dfest wins 1." in printed
