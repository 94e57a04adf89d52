"""A new setting and a new fact each take one declaration and their use."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

import dfest_cli

DATA = Path(__file__).parents[1] / "data"
FROM_PYTHON = """
import dfest_cli
results = dfest_cli.explain(lambda z: z[:, 0] > 1, [0.0], scale=1, shout=4)
print(results[0].echo, results.to_frame().echo[0])
"""


def add_after(path, line, addition):
    text = path.read_text(encoding="utf-8")
    assert text.count(line) == 1
    path.write_text(text.replace(line, f"{line}\n{addition}"), encoding="utf-8")


def test_a_new_setting_and_a_new_fact_reach_every_interface(write):
    package = Path("copy/dfest_cli").absolute()
    shutil.copytree(Path(dfest_cli.__file__).parent, package)
    setting = '    shout: Annotated[Whole, _search("How loud.", "N")] = 1'
    add_after(package / "config/explain.py", "class ExplainSettings(Settings):", setting)
    add_after(
        package / "stages/facts.py", "    proved: bool = False", "    echo: int | None = None"
    )
    use = "    case.facts.echo = 2 * case.settings.shout"
    add_after(package / "stages/label.py", "def _label(case: Case) -> Dialogue[None]:", use)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
        return (done.stdout + done.stderr).decode()

    def dfest(*arguments):
        return python("-m", "dfest_cli", *arguments)

    assert "How loud.  [default: 1]" in dfest("explain", "--help")
    assert python("-c", FROM_PYTHON).split() == ["8", "8"]

    shutil.copytree(DATA / "format2", ".", dirs_exist_ok=True)
    write("job.yaml", "{model: 'models.py:new', data: loans.csv, figures: 0}")
    dfest(
        "explain", "job.yaml", "--threshold", "0.5", "--rows", "0", "--shout", "3", "--out", "out"
    )
    assert json.loads(Path("out/records.jsonl").read_text())["echo"] == 6
    assert pd.read_csv("out/rows.csv").echo.tolist() == [6]

    # A baseline from before the setting has its default, and a benchmark refuses it.
    said = dfest("explain", "job.yaml", "--baseline", "audit", "--shout", "3", "--out", "new")
    assert "the baseline has 1" in said
    write("c.yaml", "model: {table: {data: wine, explain: {shout: 2}}}")
    assert "explain.shout: a benchmark cannot obey this" in dfest("run", "c.yaml")
