"""The published baselines match the paper, the peers are no straw men, and plug-ins work."""

from importlib.util import find_spec

import pandas as pd
import pytest

from dfest_cli.explainers import EXPLAINERS, PEER_MODULES


def require(name):
    if name in PEER_MODULES and not find_spec(PEER_MODULES[name]):
        pytest.skip("needs the extra `peers`")


def trials(folder="out"):
    return pd.read_csv(f"{folder}/trials.csv")


def test_dim64_reproduces_figure_4(dfest, configs):
    printed = dfest("run", configs / "dim64.yaml").stdout
    losses = trials("results/dim64").groupby("explainer").ranking_loss.mean().to_dict()
    assert losses.pop("dfest") == 0
    published = {"dfest-paper": 0.5351, "lime-paper": 0.648, "random": 0.867}
    assert losses == pytest.approx(published, abs=0.08)
    assert "0.5351" in printed
    assert "190.1" in printed


def test_the_published_search_improves_with_its_budget_as_in_figure_5(dfest, configs):
    flags = ["--explainers", "dfest-paper", "--astar-budget", "50,1500", "--out", "out"]
    dfest("sweep", configs / "figure5.yaml", *flags)
    losses = trials().groupby("astar_budget").ranking_loss.mean()
    assert losses[50] == pytest.approx(0.53, abs=0.04)
    assert losses[1500] < losses[50] - 0.05


FOR_REAL_MODELS = {"treecf", "dfest-inside", "dfest-shared"}


@pytest.mark.parametrize("name", [name for name in EXPLAINERS if name not in FOR_REAL_MODELS])
def test_built_ins_keep_the_contract(dfest, name):
    require(name)
    assert dfest("check-explainer", name).stdout.count("PASS") == 3


@pytest.mark.parametrize("scores", ["true", "false"])
@pytest.mark.parametrize(
    ("name", "least"), [("lime", 0.9), ("hopskipjump", 0.9), ("shap", 0.7), ("shapiq", 0.7)]
)
def test_peers_do_well_on_their_home_ground(dfest, write, name, least, scores):
    require(name)
    text = f"{{model: linear, dims: 16, seeds: 4, scores: {scores}, explainers: {name}}}"
    dfest("run", write("c.yaml", text), "--out", "out")
    assert trials().instability_ratio.mean() > least
    uses_scores = scores == "true" and name != "hopskipjump"
    assert set(trials().saw) == {"scores" if uses_scores else "labels"}


@pytest.mark.parametrize(
    ("name", "models"),
    [
        *((name, "linear,sphere") for name in ("lime", "shap", "gradient")),
        ("hill-climb", "linear,sphere,paper"),
    ],
)
def test_peers_that_read_scores_are_strong_by_default(dfest, name, models):
    require(name)
    flags = ["--dims", "16,32", "--seeds", 8, "--max-queries", 1500, "--out", "out"]
    dfest("sweep", "--model", models, "--explainers", name, *flags)
    assert trials().groupby(["model", "dims"]).precision_at_k.mean().min() >= 0.9


def test_the_budget_binds_every_explainer(dfest):
    require("shap")
    flags = ["--dims", 8, "--seeds", 1, "--max-queries", "1,30,700", "--out", "out"]
    dfest("sweep", "--model", "linear,rules", "--explainers", ",".join(EXPLAINERS), *flags)
    ran = trials().query("status == 'ok'")
    assert (ran.queries <= ran.max_queries).all()
    assert set(ran.query("max_queries == 700").explainer) == set(EXPLAINERS) - FOR_REAL_MODELS
    assert trials().query("status != 'ok'").reason.notna().all()
    assert set(trials().status) == {"ok", "skipped"}


def test_a_method_too_large_for_memory_is_skipped_with_the_reason(dfest):
    require("shapiq")
    result = dfest("sweep", "--dims", 128, "--seeds", 1, "--explainers", "shapiq", "--out", "out")
    assert trials().status.tolist() == ["skipped"]
    assert "gigabytes" in result.stdout


def test_the_shipped_plugin_runs_on_workers(dfest, configs):
    dfest("check-explainer", f"{configs}/my_explainer.py:explain")
    dfest("run", configs / "plugin.yaml", "--jobs", 2, "--out", "out")
    mine = trials().query("explainer == 'mine' and model == 'linear'")
    quality = mine.groupby("rays").instability_ratio.mean()
    assert quality[1000] > quality[100] > 0.5


HEAD = "import numpy as np\nfrom dfest_cli.core import *\ndef explain(problem, rng):\n    "


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [1]", "returned list"),
        ("return Explanation.from_weights([1.0])", "1 weights for 6 features"),
        ("return Explanation.from_flips(np.eye(problem.n_features) * 1e-6)", "do not flip"),
        ("return Explanation.from_weights(np.random.rand(problem.n_features))", "second run"),
        ("while True: problem.oracle.flips(np.ones((10**5, 6))[:, :problem.n_features])", "FAIL"),
        ("return 1 / 0", "ZeroDivisionError: division by zero (mine.py, line 4)"),
    ],
)
def test_the_contract_catches_faults(dfest, write, body, message):
    write("mine.py", HEAD + body)
    assert message in dfest("check-explainer", "mine.py:explain", status=1).stdout


def test_editing_a_plugin_or_its_helper_reruns_only_its_trials(dfest, write):
    write("sub/knob.py", "SIGN = 1")
    body = "return Explanation.from_weights(np.ones(problem.n_features))"
    write("sub/mine.py", "import knob\n" + HEAD + body)
    text = "{dims: 4, seeds: 3, explainers: {dfest: {}, mine: {use: ./mine.py:explain}}}"
    config = write("sub/c.yaml", text)
    dfest("run", config)
    assert "6 of 6 trials are already done" in dfest("run", config).stderr
    write("sub/knob.py", "SIGN = 2")
    assert "3 of 6 trials are already done" in dfest("run", config).stderr
    before = trials("results/c").ranking_loss
    write("sub/mine.py", HEAD + body.replace("np.ones", "-np.ones"))
    assert "3 of 6 trials are already done" in dfest("run", config).stderr
    assert not trials("results/c").ranking_loss.equals(before)


def test_a_plugin_family_needs_only_flips(dfest, write):
    write(
        "corner.py",
        "from dfest_cli.core import GroundTruth\n"
        "class Corner(GroundTruth):\n"
        "    def flips(self, offsets):\n"
        "        return (offsets[:, :2] > self.gap).all(axis=1)\n"
        "def build(n_features, rng, *, gap: float = 0.1):\n"
        "    corner = Corner(n_features, max_radius=4)\n"
        "    corner.gap = gap\n"
        "    return corner\n",
    )
    text = "{model: {use: corner.py:build, gap: 0.2}, dims: 4, seeds: 2, explainers: dfest}"
    dfest("run", write("c.yaml", text), "--out", "out")
    assert trials().ranking_loss.tolist() == [0, 0]
    assert set(trials().model) == {"corner:build(gap=0.2)"}


def test_list_shows_names_and_options(dfest):
    printed = dfest("list").stdout
    assert all(word in printed for word in (*EXPLAINERS, "basins", "astar_budget", "forest"))


def test_a_class_in_a_package_beside_the_config(dfest, write):
    write("sub/own_tools/__init__.py", "")
    write(
        "sub/own_tools/tilt.py",
        "import numpy as np\nfrom dfest_cli.core import Explanation\n"
        "class Tilt:\n"
        "    def __init__(self, sign=1, limit: float = np.inf, base: np.ndarray = np.ones(4)):\n"
        "        self.weights = sign * np.minimum(base, limit)\n"
        "    def __call__(self, problem, rng):\n"
        "        return Explanation.from_weights(self.weights)\n",
    )
    text = "{dims: 4, seeds: 1, explainers: {t: {use: 'own_tools.tilt:Tilt', sign: [1, -1]}}}"
    dfest("run", write("sub/c.yaml", text), "--jobs", 2, "--out", "out")
    assert trials().sign.tolist() == [1, -1]
    assert trials().ranking_loss.nunique() == 2


def test_shap_reads_a_saturated_probability(dfest, write):
    require("shap")
    text = "{model: {trained: {kind: logistic}}, dims: 8, seeds: [0, 3], explainers: shap}"
    dfest("run", write("c.yaml", text), "--out", "out")
    assert trials().precision_at_k.min() == 1


def test_a_fit_that_overshoots_is_given_time_to_come_back(dfest, write):
    model = "{table: {data: breast_cancer, kind: logistic}}"
    text = f"model: {model}\nseeds: [4, 81]\nscores: false\nmax_queries: 2500\nexplainers: dfest"
    dfest("run", write("c.yaml", text), "--out", "out")
    assert trials().nearness.min() > 0.95


def test_scores_do_not_hide_a_steep_basin(dfest, write):
    body = "    return basins.build(n_features, rng, real_weights=True, steepness=0.5)\n"
    write("f.py", f"from dfest_cli.ground_truth import basins\ndef build(n_features, rng):\n{body}")
    # A model is drawn from its name, and these seeds draw hard ones under this name.
    model = "{'basins(real_weights=True, unevenness=0.5)': {use: f.py:build}}"
    text = f"{{model: {model}, dims: 32, seeds: [60, 61, 63, 64], explainers: dfest}}"
    dfest("run", write("c.yaml", text), "--out", "out")
    assert trials().ranking_loss.max() == 0
