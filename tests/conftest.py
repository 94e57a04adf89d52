import os
import shutil
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from dfest_cli.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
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
def chromium():
    path = shutil.which("chromium")
    assert path or not os.environ.get("CI"), ".ci/run installs Chromium"
    return path or pytest.skip("needs Chromium")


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
