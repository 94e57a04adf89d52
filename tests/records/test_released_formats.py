"""Folders that earlier releases wrote open whole.

Those in data/format1 were written by commit cfe66ec, and those in data/format2 by 39705a2. Their
pages and pictures are left out, and their CSV files are the values to expect.
"""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

DATA = Path(__file__).parents[1] / "data"
FOLDERS = [
    "format1/benchmark",
    "format1/explain",
    "format2/benchmark",
    "format2/explain",
    "format2/audit",
    "format2/compared",
]


def stored(folder):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


def printed_tables(folder):
    """The lines of each table, by its title."""
    tables = (part for part in stored(folder)["printed"] if isinstance(part, dict))
    # This one mixed two flips in a line. test_pages.py checks what it has now.
    return {each["title"]: each["rows"] for each in tables if each["title"] != "Most fragile rows"}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_report_rebuilds_every_released_file(dfest, folder):
    shutil.copytree(DATA / folder, "out")
    has_failed_trials = folder == "format2/benchmark"
    # The second report reads the manifest that the first has written.
    for _ in range(2):
        for table in Path("out").glob("*.csv"):
            table.unlink()
        dfest("report", "out", status=1 if has_failed_trials else 0)
        for released in (DATA / folder).glob("*.csv"):
            old, new = pd.read_csv(released), pd.read_csv(f"out/{released.name}")
            if "metric" in old:
                new = new[new.metric.isin(old.metric)].reset_index(drop=True)
            pd.testing.assert_frame_equal(new[old.columns], old)
        for name in stored(DATA / folder)["files"]:
            assert Path("out", name).stat().st_size
        if folder.startswith("format2"):
            assert stored("out")["remarks"] == stored(DATA / folder)["remarks"]
            assert printed_tables("out").items() >= printed_tables(DATA / folder).items()


def test_the_synergy_of_format_1_keeps_its_own_meaning(dfest):
    shutil.copytree(DATA / "format1/explain", "out")
    for _ in range(2):
        assert "instability less the sum" in dfest("report", "out").stdout


def test_a_released_benchmark_is_a_baseline_and_can_be_merged(dfest):
    released = DATA / "format1/benchmark"
    dfest("merge", released, "--out", "merged")
    assert "32 paired" in dfest("check", "merged", "--baseline", released).stdout
    assert pd.read_csv("merged/trials.csv").nearness.isna().all()


def test_a_released_audit_is_a_baseline_for_released_and_new_runs(dfest):
    shutil.copytree(DATA / "format2", ".", dirs_exist_ok=True)
    job = ["--model", "models.py:new", "--data", "loans.csv", "--figures", 0]
    dfest("explain", *job, "--baseline", "audit", "--out", "now")
    for run in ("compared", "now"):
        said = dfest("check", run, "--baseline", "audit", status=1).stdout
        assert "FAIL: 37.5% of the decisions changed." in said
        assert "the shares that one category flips are left out" in said
        lenient = ["--tolerance", "decisions_changed=0.4"]
        assert "PASS: 8 rows" in dfest("check", run, "--baseline", "audit", *lenient).stdout
    pd.testing.assert_frame_equal(*map(pd.read_csv, Path().glob("[cn]*/comparison.csv")))
    assert stored("audit") == stored(DATA / "format2/audit")


def test_a_released_run_tells_whether_it_saw_scores(dfest):
    shutil.copytree(DATA / "format2", ".", dirs_exist_ok=True)
    job = ["explain", "--model", "models.py:old", "--data", "loans.csv", "--figures", 0]
    dfest(*job, "--baseline", "audit", "--out", "scores")
    assert not stored("scores")["audit"]["settings"]["labels_only"]

    # From labels alone, format 2 stored no synergy.
    records = Path("audit/records.jsonl")
    records.write_text(re.sub(r'"synergy": ?[-\d.e]+', '"synergy":null', records.read_text()))
    dfest(*job, "--baseline", "audit", "--out", "labels")
    assert stored("labels")["audit"]["settings"]["labels_only"]
