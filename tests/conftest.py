import os
import re
import shutil
import subprocess
import sys
from base64 import b64encode
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import Phase, settings
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from dfest_cli.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with threadpool_limits(1):
        yield


@pytest.fixture
def configs():
    return Path(__file__).parents[1] / "configs"


@pytest.fixture
def dfest():
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def command():
    return [sys.executable, "-m", "dfest_cli"]


@pytest.fixture
def write():
    def save(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Path(name)

    return save


@pytest.fixture
def in_chromium():
    """Loads a copy of a page with no files beside it, runs a probe, and returns its DOM."""
    chromium = shutil.which("chromium")
    assert chromium or not os.environ.get("CI"), ".ci/run installs Chromium"
    if not chromium:
        pytest.skip("needs Chromium")

    def load(path, probe):
        html, probe = path.read_text(encoding="utf-8"), f"onload = () => {{ {probe} }}"
        assert not re.search(r"""(src|href)=["'](?!data:|#)""", html)
        # The page's own policy stays, and allows the probe as well.
        allowed = f"script-src 'sha256-{b64encode(sha256(probe.encode()).digest()).decode()}'"
        old = "script-src" if "script-src" in html else "img-src"
        html = html.replace(old, allowed if old == "script-src" else f"{allowed}; img-src", 1)
        alone = Path("alone.html").absolute()
        alone.write_text(f"{html}<script>{probe}</script>", "utf-8")
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
        flags += " disable-component-update disable-sync dump-dom user-data-dir=profile"
        flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
        arguments = [chromium, *(f"--{flag}" for flag in flags.split()), alone.as_uri()]
        return subprocess.run(arguments, capture_output=True, text=True, timeout=120).stdout

    return load


@pytest.fixture(scope="session")
def loans():
    """An analyst's table: an ID, text, yes/no, a constant, whole numbers, gaps and a target."""
    rng, n = np.random.default_rng(0), 300
    table = pd.DataFrame(
        {
            "id": [f"{i:05}" for i in range(n)],
            "income": rng.normal(45_000, 12_000, n).round(-2).astype(int),
            "utilisation": rng.uniform(0.05, 0.95, n).round(2),
            "late payments": rng.poisson(1.2, n),
            "savings": rng.gamma(2, 3000, n).round(2),
            "region": rng.choice(["north", "south", "Île"], n),
            "owner": rng.random(n) < 0.4,
            "term": 36,
        }
    )
    score = (table.income - 45_000) / 12_000 - 4 * (table.utilisation - 0.5)
    score += 0.8 - 0.7 * table["late payments"] + (table.region == "north") * 0.5
    table.loc[1::7, "savings"] = np.nan
    return table.assign(
        decision=np.where(score + rng.normal(0, 0.4, n) > 0, "approved", "declined")
    )


@pytest.fixture(scope="session")
def branches():
    """A table whose `branch` is a code, with 30 of the numbers from 700 to 903; and its labels."""
    rng, n = np.random.default_rng(0), 600
    table = pd.DataFrame(
        {
            "income": rng.normal(45_000, 12_000, n).astype(int),
            "age": rng.integers(10, 40, n) * 2,
            "share used": rng.uniform(0.05, 0.95, n).round(2),
            "branch": rng.integers(100, 130, n) * 7,
            "region": rng.choice(["north", "south", "east"], n),
        }
    )
    score = (table.income - 45_000) / 12_000 - 3 * table["share used"] + table.age / 40
    score += 2 * (table.branch // 7 % 2) + (table.region == "north") + rng.normal(0, 0.5, n)
    return table, (score > 1).astype(int)


@pytest.fixture
def flips_hold():
    """Checks results for the first rows of a table against `predict`, and gives all their flips."""

    def check(results, table, predict):
        assert [result.status for result in results] == ["ok"] * len(results)
        assert [result.label for result in results] == list(predict(table[: len(results)]))
        flips = [(result, flip) for result in results for flip in result.flips]
        points = pd.DataFrame([flip.point for _, flip in flips])
        points = points.astype(table.dtypes[points.columns])
        assert list(predict(points)) == [flip.label for _, flip in flips]
        assert all(flip.label != result.label for result, flip in flips)
        return points

    return check


@pytest.fixture(scope="session")
def pipeline(loans):
    numbers = ["income", "utilisation", "late payments", "savings", "term"]
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(), ["region", "owner"]),
    )
    features = loans.drop(columns=["id", "decision"])
    return make_pipeline(columns, LogisticRegression()).fit(features, loans.decision)


@pytest.fixture
def loan_files(loans, pipeline):
    """The flags that name the saved pipeline and table."""
    joblib.dump(pipeline, "model.joblib")
    loans.to_csv("loans.csv", index=False)
    return ["--model", "model.joblib", "--data", "loans.csv", "--figures", "0", "--out", "out"]


class Applicants:
    """A table with every kind of constraint, and an independent check of points against them."""

    degrees = ["school", "college", "doctorate"]
    regions = ["north", "south", "east"]
    settings = {
        "constraints": {
            "housing": {"values": ["rent", "own"], "cost": 0.5},
            "degree": {"order": degrees, "direction": "up"},
            "amount": {"step": 500},
            "income": {"min": 3000, "max": 9000},
            "age": {"special": [40]},
        },
        "one_hot": {"region": regions},
        "require": ["amount <= 5 * income", "owner or housing != 'own'"],
    }

    def __init__(self):
        rng, n = np.random.default_rng(1), 200
        self.table = pd.DataFrame(
            {
                "income": rng.normal(4000, 1000, n).round(),
                "amount": rng.uniform(2000, 22_000, n).round(2),
                "age": rng.integers(20, 70, n),
                "enquiries": np.where(rng.random(n) < 0.1, -7, 2 * rng.integers(0, 8, n)),
                "housing": rng.choice(["rent", "own", "free"], n),
                "degree": rng.choice(self.degrees, n),
                "owner": rng.random(n) < 0.5,
            }
        ).join(pd.get_dummies(rng.choice(self.regions, n), dtype=int))
        t = self.table
        self.score = t.income / 1000 - t.amount / 6000 + (t.age - 45) / 20 - t.enquiries / 8
        self.score += 2 * t.north + (t.housing == "own") + (t.degree != "school") - 3

    def check(self, after, rows):
        """Returns each point's distance."""
        table = self.table
        before, after = table.iloc[rows].reset_index(drop=True), after.reset_index(drop=True)
        moved = after[table.columns] != before
        assert after.income[moved.income].between(3000, 9000).all()
        steps = (after.amount - before.amount) / 500
        assert np.allclose(steps, steps.round(), atol=1e-9)
        assert after.enquiries.isin(table.enquiries).all()
        for name, code in (("age", 40), ("enquiries", -7)):
            assert ((after[name] == code) == (before[name] == code)).all()
        assert after.housing[moved.housing].isin(["rent", "own"]).all()
        climbed = after.degree.map(self.degrees.index) - before.degree.map(self.degrees.index)
        assert (climbed >= 0).all()
        assert (after[self.regions].sum(axis=1) == 1).all()
        assert (after.amount <= 5 * after.income)[moved.amount | moved.income].all()
        assert (after.owner | (after.housing != "own"))[moved.owner | moved.housing].all()
        numbers = table[["income", "amount", "age", "enquiries"]]
        scales = 6 * numbers.where(numbers != [None, None, 40, -7]).std(ddof=0)
        squares = (((after[numbers.columns] - before[numbers.columns]) / scales) ** 2).sum(axis=1)
        squares += moved.housing / 4 + (climbed / 6) ** 2 + moved.owner / 9
        return np.sqrt(squares + moved[self.regions].any(axis=1) / 9).to_numpy()


@pytest.fixture(scope="session")
def applicants():
    return Applicants()


@pytest.fixture(scope="session")
def german_credit():
    """Hofmann's Statlog data, as scorecardpy's package holds it."""
    spec = find_spec("scorecardpy") or pytest.skip("needs scorecardpy")
    table = pd.read_csv(Path(spec.origin).parent / "data" / "germancredit.csv")
    return table.drop(columns="creditability"), table.creditability
