"""Runs a command in a process of its own, for its time and its peak memory."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024  # of ru_maxrss
# A child starts with its parent's peak memory, so a small process stands between them.
_GO_BETWEEN = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def python(*arguments: object, folder: Path | str = ".", status: int = 0) -> Cost:
    command = [sys.executable, "-S", "-c", _GO_BETWEEN, sys.executable, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(done.stderr)
    return Cost(time.perf_counter() - start, int(done.stdout) * _BYTES_PER_UNIT / 1e6)


def dfest(*arguments: object, folder: Path | str = ".", status: int = 0) -> Cost:
    return python("-m", "dfest_cli", *arguments, folder=folder, status=status)


def trials(jobs: int = 1, **config: object) -> tuple[pd.DataFrame, Cost]:
    """The trials.csv of `dfest run` on this config."""
    with TemporaryDirectory() as folder:
        Path(folder, "c.yaml").write_text(json.dumps(config))
        cost = dfest("run", "c.yaml", "--jobs", jobs, folder=folder)
        return pd.read_csv(Path(folder, "results/c/trials.csv")), cost
