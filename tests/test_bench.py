"""The benchmarks of speed are too slow to run here, but must not fall behind the code."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_every_part_can_be_imported():
    pytest.importorskip("statsmodels")
    # The scripts named run_ belong to other environments.
    parts = [path.stem for path in ROOT.glob("bench/[a-z]*.py") if not path.match("run_*")]
    assert "audit" in parts
    imports = "; ".join(f"import bench.{part}" for part in parts)
    subprocess.run([sys.executable, "-c", imports], cwd=ROOT, check=True)
