"""MLflow's folders, and one of them served by MLflow itself."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from dfest_cli import UserError, explain

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
mlflow = pytest.importorskip("mlflow")
pytestmark = pytest.mark.filterwarnings("ignore")
NOT_FEATURES = ["--id-column", "id", "--target-column", "decision"]


def save(model, table, **options):
    signature = mlflow.models.infer_signature(table.dropna())
    options |= {"pip_requirements": [], "serialization_format": "cloudpickle"}
    mlflow.sklearn.save_model(model, "folder", signature=signature, **options)
    return "folder"


def assert_saved_flips_hold(pipeline, loans, count):
    rows, points = pd.read_csv("out/rows.csv"), pd.read_csv("out/points.csv")
    assert rows.status.tolist() == ["ok"] * count
    assert rows.label.tolist() == pipeline.predict(loans[:count]).tolist()
    assert points.dfest_to.tolist() == pipeline.predict(points).tolist()
    assert (points.dfest_to != rows.label[points.dfest_row].to_numpy()).all()


def test_a_folder_of_a_known_flavour_gives_scores_and_proofs(dfest, loan_files, loans, pipeline):
    place = save(pipeline, loans[pipeline.feature_names_in_])
    before = set(Path().rglob("*"))
    dfest("explain", *loan_files, "--model", place, "--rows", "0-3", "--exact")
    assert_saved_flips_hold(pipeline, loans, 4)
    assert pd.read_csv("out/rows.csv").proved.all()
    assert all(path.parts[0] == "out" for path in set(Path().rglob("*")) - before)


def test_a_folder_that_predicts_probabilities_needs_a_threshold(loans, pipeline):
    table = loans[pipeline.feature_names_in_]
    place = save(pipeline, table, pyfunc_predict_fn="predict_proba")
    with pytest.raises(UserError, match="give a threshold"):
        explain(place, table[:1], data=table)
    results = explain(place, table[:5], data=table, threshold=0.5, max_queries=100)
    assert [each.label for each in results] == (pipeline.predict(table[:5]) == "declined").tolist()


def test_the_signature_gives_the_columns_their_order_and_types(dfest):
    class ByPosition(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            rate, count, code = model_input.to_numpy().T
            return (rate + count / 10 + (code == "007") > 1).astype(int)

    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rate": rng.random(99).round(2), "count": rng.integers(0, 9, 99)})
    table["code"] = rng.choice(["007", "120"], 99)
    signature = mlflow.models.infer_signature(table.astype({"rate": "float32", "count": "int32"}))
    model = ByPosition()
    mlflow.pyfunc.save_model("own", python_model=model, signature=signature, pip_requirements=[])
    table[["code", "count", "rate"]].assign(other=1).to_csv("t.csv", index=False)
    flags = ["--data", "t.csv", "--rows", "0-9", "--max-queries", 200, "--figures", 0]
    dfest("explain", "--model", "own", *flags, "--out", "out")
    as_sent = table.astype({"rate": "float32"})[:10]
    assert pd.read_csv("out/rows.csv").label.tolist() == model.predict(None, as_sent).tolist()


def test_a_folder_of_something_else_is_refused(dfest, loan_files, write):
    write("models/readme.txt", "")
    assert "no MLmodel file" in dfest("explain", *loan_files, "--model", "models", status=2).stderr
    write("models/MLmodel", "flavors: {}")
    assert "did not load" in dfest("explain", *loan_files, "--model", "models", status=2).stderr
    assert "MLflow folder runs code" in " ".join(dfest("explain", "--help").stdout.split())


@pytest.fixture
def address(loans, pipeline):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = save(pipeline, loans[pipeline.feature_names_in_])
    command = [sys.executable, "-m", "mlflow", "models", "serve", "--model-uri", place]
    command += ["--host", "127.0.0.1", "--port", str(port), "--env-manager", "local"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with Path("server.log").open("w") as log:
        server = subprocess.Popen(
            command, env=os.environ | {"PATH": path}, stdout=log, stderr=log, start_new_session=True
        )
    try:
        for _ in range(600):
            assert server.poll() is None, Path("server.log").read_text()
            try:
                requests.get(f"http://127.0.0.1:{port}/ping", timeout=30)
                break
            except requests.ConnectionError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.skipif(os.name != "posix", reason="it stops the server by its process group")
def test_the_flips_of_a_model_that_mlflow_serves_hold(dfest, loan_files, loans, pipeline, address):
    flags = ["explain", *loan_files, "--model", address, *NOT_FEATURES]
    dfest(*flags, "--rows", "0-7", "--max-queries", 600)
    assert_saved_flips_hold(pipeline, loans, 8)

    loans.drop(columns="income").to_csv("loans.csv", index=False)
    dfest(*flags, "--rows", "0-1", "--out", "lacking", status=1)
    assert "missing inputs ['income']" in pd.read_csv("lacking/rows.csv").reason[0]
