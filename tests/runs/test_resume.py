"""A second command into a folder loses nothing, and reuses nothing that has gone stale."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dfest_cli.runs.storage.folder import Folder

JOB = ["explain", "--model", "m.py:f", "--data", "d.csv", "--max-queries", "400", "--out", "out"]


@pytest.fixture
def cut(write):
    """Sets a cut-off that no fingerprint sees."""
    table = np.random.default_rng(0).uniform(0, 100, (12, 2))
    pd.DataFrame(table, columns=["a", "b"]).to_csv("d.csv", index=False)
    write("m.py", "def f(t):\n    return t.a > float(open('cut').read())\n")
    write("cut", "50")
    return lambda value: write("cut", str(value))


def lines():
    return Path("out/records.jsonl").read_text().count("\n")


@pytest.mark.parametrize("moved_to", [49, 51, 99, 1000])
def test_a_model_that_changed_unseen_is_noticed(dfest, cut, moved_to):
    flags = [*JOB, "--rows", "1", "--figures", 0]
    dfest(*flags)
    assert "already done" in dfest(*flags).stderr
    cut(moved_to)
    assert "The model has changed" in dfest(*flags).stderr
    assert pd.read_csv("out/points.csv").a[:1].between(moved_to, moved_to + 1).all()


def test_a_plugin_that_changed_unseen_is_noticed(dfest, write):
    write(
        "p.py",
        "from dfest_cli.core import Explanation\ndef explain(problem, rng):\n"
        "    return Explanation.from_weights([float(open('sign').read())] * 4)\n",
    )
    flags = ["sweep", "--dims", 4, "--seeds", 3, "--explainers", "dfest,p.py:explain"]
    write("sign", "1")
    dfest(*flags)
    assert "6 of 6 trials are already done" in dfest(*flags).stderr
    write("sign", "-1")
    said = dfest(*flags).stderr
    assert "no longer repeats" in said
    assert "3 of 6 trials are already done" in said


def test_looking_at_one_row_keeps_the_batch(dfest, cut):
    dfest(*JOB)
    batch = Path("out/points.csv").read_bytes()
    for flags, stored in ((["--rows", 9], 12), (["--rows", 9, "--fresh"], 13)):
        assert dfest(*JOB, *flags).stdout.startswith("Row 9")
        assert (Path("out/points.csv").read_bytes(), lines()) == (batch, stored)
        assert Path("out/figures/clusters_row0.svg").exists()
    for _ in range(2):
        assert dfest(*JOB, "--row", "a=3.5,b=4.5", "--figures", 0).stdout.startswith("Row 12")
    dfest(*JOB, "--rows", 0)
    assert pd.read_csv("out/rows.csv").dfest_row.tolist() == list(range(13))


def test_after_ctrl_c_under_fresh_the_advice_is_true(dfest, command):
    flags = ["sweep", "--dims", "16", "--seeds", "300", "--explainers", "dfest", "--out", "out"]
    with subprocess.Popen([*command, *flags, "--fresh"], stderr=subprocess.PIPE) as process:
        while not Path("out/records.jsonl").exists() or lines() < 5:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"without --fresh" in process.communicate()[1]
    dfest(*flags)
    assert lines() == 300


def test_a_table_too_large_for_memory_is_a_clear_error(dfest, cut, monkeypatch):
    monkeypatch.setattr(pd, "read_csv", lambda *_, **__: np.empty(2**58))
    assert "does not fit in memory" in dfest(*JOB, status=2).stderr


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_piped_output_survives_any_encoding(command, write, encoding):
    write("d.csv", "płaca\n0.5\n1.5\n")
    write("m.py", "def f(t):\n    return t.iloc[:, 0] > 1\n")
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    for flags in ([*JOB, "--figures", "0"], ["sweep", "--dims", "2", "--explainers", "random"]):
        done = subprocess.run([*command, *flags], env=environment, capture_output=True)
        assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


def test_an_edit_to_the_models_file_reuses_no_row_even_if_no_answer_shows_it(dfest, cut, write):
    flags = [*JOB, "--rows", 1, "--figures", 0]
    dfest(*flags)
    write("m.py", "def f(t):\n    return (t.a > 50) | (t.b == 12.345678)\n")
    assert "already done" not in dfest(*flags).stderr


def test_rows_of_a_changed_model_stay_out_of_later_reports(dfest, cut):
    dfest(*JOB, "--rows", "0-5", "--figures", 0)
    cut(70)
    dfest(*JOB, "--rows", 2, "--figures", 0)
    assert set(Folder.open(Path("out")).stored) == set(Folder.open(Path("out")).manifest.planned)
    assert "already done" not in dfest(*JOB, "--rows", 3, "--figures", 0).stderr


def test_limes_panel_is_measured_again_for_a_changed_model(dfest, cut):
    def weight_of_a():
        dfest(*JOB, "--rows", 0)
        return Folder.open(Path("out")).manifest.lime[0][0]

    # The row has a = 63.7, so it must fall to flip under the first cut-off, and then rise.
    assert weight_of_a() < 0
    cut(80)
    assert weight_of_a() > 0


def test_a_manifest_cannot_have_a_file_outside_its_folder_removed(dfest, cut, write):
    dfest(*JOB, "--rows", 0, "--figures", 0)
    mine = write("mine.txt", "mine")
    folder = Folder.open(Path("out"))
    folder.manifest.files.append("../mine.txt")
    folder.save()
    dfest("report", "out")
    assert mine.exists()
