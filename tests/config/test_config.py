"""Configs as people type them."""

import re
import subprocess

import pytest

from dfest_cli.config.values import expand
from dfest_cli.errors import UserError
from dfest_cli.runs.benchmark.config import load_config

CLEAN = "model: paper\ndims: 8\nseeds: 2\nexplainers:\n  dfest-paper: {precursors: 100000}\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("100000", "1e5"),
        CLEAN.replace("100000", "100_000"),
        CLEAN.replace("100000", "100000.0"),
        CLEAN.replace("100000", '"100000"'),
        CLEAN.replace("8", "008"),
        CLEAN.upper(),
        CLEAN.replace("dfest-paper", "DFEST_Paper"),
        CLEAN.replace("{precursors: 100000}", "{<<: {precursors: 100000}}"),
    ],
)
def test_other_spellings_give_the_clean_config(write, text):
    assert load_config(write("a.yaml", text)) == load_config(write("b.yaml", CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "dims: 4\n", "line 6: dims: it is also set on line 2"),
        (CLEAN + "Seeds: 4\n", "line 6: Seeds: it is also set on line 3"),
        (CLEAN.replace("seeds", "seds"), "line 3: seds: unknown key. Did you mean 'seeds'?"),
        (CLEAN.replace("precursors", "precursor"), "line 5: explainers.dfest-paper.precursor"),
        (CLEAN.replace("dfest-paper", "dfest-papr"), "Did you mean 'dfest-paper'?"),
        (CLEAN.replace("100000", "100,000"), "Write 100000 for one number"),
        (CLEAN.replace("100000", "[100,000]"), "Write 100000 for one number"),
        (CLEAN.replace("dims: 8", "dims: 1,024"), "line 2: dims: '1,024' is ambiguous"),
        (CLEAN.replace("precursors: 100000", 'step: "0,5"'), "a point for decimals"),
        (CLEAN.replace("seeds: 2", "seeds: yes"), "line 3: seeds: 'yes' is not a number"),
        (CLEAN.replace("dims: 8", "dims: 2.5"), "line 2: dims"),
        (CLEAN.replace("dims: 8", "dims: 8..2"), "runs backwards"),
        (CLEAN.replace("dims: 8\n", ""), "dims: this key is missing"),
        (CLEAN.replace("  dfest", "\tdfest"), "line 5: YAML does not allow a tab"),
        (CLEAN.replace("model: paper", "model: [paper, Paper]"), "listed twice"),
        (CLEAN + "  mine: {use: gone.py:explain}\n", "line 6: explainers.mine.use: there is no"),
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (CLEAN.replace("dims: 8", "dims: 1e9"), "less than or equal to 8192"),
        (CLEAN.replace("seeds: 2", "seeds: 1e12"), "from 1 to 200,000"),
        (CLEAN.replace("100000", "1..1e15:1"), "over 200,000 values"),
        (CLEAN.replace("seeds: 2", "seeds: 1000").replace("8", "1..999:1"), "pass the limit"),
        (CLEAN + "#" * 2_000_000, "may hold 300,000 bytes"),
        (CLEAN.replace("100000", "1..400:1, astar_budget: 1..400:1"), "over 10,000 ways"),
        (BOMB, "aliases expanded"),
        ("a: &a [*a]", "aliases expanded"),
        ("a: " + "[" * 5000, "deeper than"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_faults_are_refused_with_place_and_remedy(write, text, message):
    with pytest.raises(UserError, match=r"^c\.yaml.*" + re.escape(message)):
        load_config(write("c.yaml", text))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("2..128", [2, 4, 8, 16, 32, 64, 128]),
        ("3..20", [3, 6, 12]),
        ("50..200:50", [50, 100, 150, 200]),
        ("0.1..0.3:0.1", [0.1, 0.2, 0.3]),
        ("64,128, 2..4", [64, 128, 2, 4]),
    ],
)
def test_ranges(text, numbers):
    assert expand(text) == numbers


def test_flags_override_the_config_and_are_named_in_errors(dfest, write):
    config = write("c.yaml", CLEAN)
    lines = dfest("sweep", config, "--dims", "2..4", "--precursors", "5,6", "--dry-run").stdout
    assert len(lines.splitlines()) == 8
    assert "dims=4 seed=1 dfest-paper precursors=6" in lines
    assert "--precursors:" in dfest("sweep", config, "--precursors", "x", status=2).stderr
    assert "ambiguous" in dfest("sweep", "--max-queries", "1,500", status=2).stderr
    unused = dfest("sweep", "--explainers", "random", "--astar-budget", 5, status=2)
    assert "--astar-budget: none of the explainers" in unused.stderr


def test_shipped_configs_and_init_are_valid(dfest, configs):
    pytest.importorskip("dice_ml")
    dfest("init")
    assert "exists" in dfest("init", status=2).stderr
    shipped = [path for path in configs.glob("*.yaml") if path.stem != "breast_cancer"]
    assert all(dfest("run", path, "--dry-run").stdout for path in ["dfest.yaml", *shipped])
    assert load_config(configs / "figure5.yaml").n_trials == 2 * 30 * 20


def test_help_imports_no_heavy_library(command):
    timed = [command[0], "-X", "importtime", *command[1:], "--help"]
    imports = subprocess.run(timed, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not re.search("numpy|pandas|sklearn|matplotlib|pydantic", imports)
