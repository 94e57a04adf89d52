"""Folders that earlier releases wrote open whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

FORMAT_1 = Path(__file__).parents[1] / "data" / "format1"


@pytest.mark.parametrize("kind", ["benchmark", "explain"])
def test_format_1_opens_whole(dfest, kind):
    """Both folders were written by the first release."""
    shutil.copytree(FORMAT_1 / kind, "out")
    dfest("report", "out")
    for released in (FORMAT_1 / kind).glob("*.csv"):
        old, new = pd.read_csv(released), pd.read_csv(f"out/{released.name}")
        if "metric" in old:
            new = new[new.metric.isin(old.metric)].reset_index(drop=True)
        pd.testing.assert_frame_equal(new[old.columns], old)
    for name in json.loads((FORMAT_1 / kind / "run.json").read_text())["files"]:
        assert Path("out", name).stat().st_size
    if kind == "benchmark":
        assert "32 paired" in dfest("check", "out", "--baseline", FORMAT_1 / kind).stdout
