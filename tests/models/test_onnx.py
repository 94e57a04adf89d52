"""ONNX graphs, against the models that they were exported from."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from dfest_cli import UserError, explain

onnx = pytest.importorskip("onnx")
skl2onnx = pytest.importorskip("skl2onnx")
pytestmark = pytest.mark.filterwarnings("ignore")
NUMBERS = ["income", "age", "share used"]


def export(model, sample, place="m.onnx", **options):
    graph = skl2onnx.to_onnx(model, sample[:1], options=options or None, target_opset=17)
    Path(place).write_bytes(graph.SerializeToString())
    return place


def as_floats(table):
    return table.astype(dict.fromkeys(NUMBERS, "float32"))


def encoded(last):
    steps = (StandardScaler(), NUMBERS), (OneHotEncoder(handle_unknown="ignore"), ["region"])
    codes = OneHotEncoder(handle_unknown="ignore"), ["branch"]
    return make_pipeline(make_column_transformer(*steps, codes, sparse_threshold=0), last)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("last", [LogisticRegression(), MLPClassifier(8, random_state=0)])
def test_a_graph_with_an_input_for_each_column(branches, flips_hold, last, zipmap):
    table, labels = branches
    model = encoded(last).fit(table, labels.map({0: "no", 1: "yes"}))
    place = export(model, as_floats(table), zipmap=zipmap)
    given = table[table.columns[::-1]].assign(note="unused")
    results = explain(place, given[:4], data=given, max_queries=500, top_k=1)
    assert flips_hold(results, table, model.predict).branch.isin(table.branch).all()
    # Synergy is measured only from scores.
    assert all(result.nearest.synergy is not None for result in results)

    at_cut_off = explain(place, table[:9], data=table, threshold=0.9, max_queries=100)
    expected = np.where(model.predict_proba(table[:9])[:, 1] >= 0.9, "yes", "no")
    assert [result.label for result in at_cut_off] == expected.tolist()


def test_a_regressors_graph_with_one_input(branches):
    table, labels = branches
    rows = table[NUMBERS].to_numpy(float)
    model = make_pipeline(StandardScaler(), Ridge()).fit(rows, labels)
    results = explain(export(model, rows), rows[:3], data=rows, target_min=1.05, max_queries=300)
    assert [each.label for each in results] == pytest.approx(model.predict(rows[:3]))
    reached = model.predict(np.array([each.nearest.point for each in results]))
    assert reached == pytest.approx(1.05, abs=0.01)


@pytest.mark.parametrize("n_rows", [None, 1, 5])
def test_a_network_that_ends_in_a_softmax(n_rows):
    helper, kind = onnx.helper, onnx.TensorProto.FLOAT
    weights = np.array([[1, -1, 0], [0, 1, -1]], dtype="float32")
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["z"]), helper.make_node("Softmax", ["z"], ["p"])],
        "network",
        [helper.make_tensor_value_info("x", kind, [n_rows, 2])],
        [helper.make_tensor_value_info("p", kind, [n_rows, 3])],
        [onnx.numpy_helper.from_array(weights, "w")],
    )
    opset = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opset, ir_version=8), "m.onnx")
    rows = np.random.default_rng(0).normal(size=(50, 2))
    results = explain("m.onnx", rows[:7], data=rows, max_queries=200)
    assert [each.label for each in results] == (rows[:7] @ weights).argmax(axis=1).tolist()
    assert all((each.nearest.point @ weights).argmax() != each.label for each in results)


def test_text_that_looks_like_numbers_stays_text(dfest):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "zip": rng.choice(["007", "120", "902"], 200)})
    columns = make_column_transformer((OneHotEncoder(), ["zip"]), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(table, table.zip == "007")
    table.to_csv("t.csv", index=False)
    place = export(model, table.astype({"x": "float32"}))
    dfest("explain", "--model", place, "--data", "t.csv", "--rows", "0-9", "--out", "out")
    assert pd.read_csv("out/rows.csv").label.tolist() == model.predict(table[:10]).tolist()


def test_what_is_refused(branches, write):
    table, labels = branches
    rows = table[NUMBERS].to_numpy("float32")
    several = RandomForestClassifier(2).fit(rows, np.column_stack([labels, rows[:, 1] > 40]))
    with pytest.raises(UserError, match="multi-label"):
        explain(export(several, rows, zipmap=False), rows[:1], data=rows)
    place = export(LogisticRegression().fit(rows, labels), rows, "one.onnx")
    with pytest.raises(UserError, match="cannot read an ONNX graph"):
        explain(place, rows[:1], data=rows, exact=True)
    with pytest.raises(UserError, match="takes 3 features"):
        explain(place, table[:1], data=table)
    # People choose ONNX so that loading runs no code.
    joblib.dump(several, "pickle.onnx")
    with pytest.raises(UserError, match="did not load"):
        explain("pickle.onnx", rows[:1], data=rows)


def test_an_export_is_compared_with_its_original(dfest, branches):
    table, labels = branches
    original = make_pipeline(StandardScaler(), LogisticRegression()).fit(table[NUMBERS], labels)
    joblib.dump(original, "original.joblib")
    table[table.columns[::-1]].to_csv("t.csv", index=False)
    flags = ["explain", "--data", "t.csv", "--figures", 0]
    dfest(*flags, "--model", "original.joblib", "--rows", "0-59", "--out", "old")
    sample = table[NUMBERS].to_numpy("float32")

    said = dfest(*flags, "--model", export(original, sample), "--baseline", "old", "--out", "same")
    assert "0 rows differ" in said.stdout
    assert pd.read_csv("same/differences.csv").empty

    before = original.predict(table[NUMBERS][:60])
    original[0].mean_[0] += 4000
    place = export(original, sample, "faulty.onnx")
    said = dfest(*flags, "--model", place, "--baseline", "old", "--out", "new")
    differing = pd.read_csv("new/differences.csv").groupby("differs_in").row.agg(list)
    changed = np.flatnonzero(original.predict(table[NUMBERS][:60]) != before).tolist()
    assert differing["decision"] == changed
    assert f"Row {changed[0]} " in said.stdout
    # Declines are now harder to leave, so their old flips fall short.
    assert differing["flip"] == [row for row in np.flatnonzero(before == 0) if row not in changed]
    assert "Rows that differ from the baseline" in Path("new/report.html").read_text("utf-8")
