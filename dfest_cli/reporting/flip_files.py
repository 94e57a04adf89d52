"""The flips of a benchmark's tables, in each table's own columns."""

import re
from collections.abc import Sequence

import pandas as pd

from dfest_cli.records.trial import TrialRecord
from dfest_cli.reporting.spreadsheet import to_csv
from dfest_cli.reporting.trials import Trials

LONGEST_NAME = 60  # letters, which keeps a file's name within 255 bytes in any script
_ABOUT_A_TRIAL = ["model", "seed", "explainer", "variant", "scores"]
_ABOUT_A_FLIP = ["row", "rank", "distance"]


def flip_files(records: Sequence[TrialRecord], trials: Trials) -> dict[str, bytes]:
    """A file for each model, with a line for each flip."""
    lines: dict[str, list[list[object]]] = {}
    columns: dict[str, list[str]] = {}
    for record, trial in zip(
        records, trials.frame[_ABOUT_A_TRIAL].to_numpy().tolist(), strict=True
    ):
        if record.row is None or record.answer is None:
            continue
        columns[record.model] = list(record.row.cells)
        own = lines.setdefault(record.model, [])
        for rank, flip in enumerate(record.answer.flips, start=1):
            cells = record.row.cells | flip.cells
            own.append([*trial, record.row.position, rank, flip.distance, *cells.values()])

    files: dict[str, bytes] = {}
    about = [f"dfest_{name}" for name in (*_ABOUT_A_TRIAL, *_ABOUT_A_FLIP)]
    for model, own in lines.items():
        frame = pd.DataFrame(own, columns=[*about, *columns[model]], dtype=object)
        files[_free_name(model, files)] = to_csv(frame)
    return files


def _free_name(model: str, taken: dict[str, bytes]) -> str:
    """Some file systems take no notice of letter case."""
    stem = re.sub(r"\W+", "_", model.lower()).strip("_")[:LONGEST_NAME] or "table"
    name, number = f"flips/{stem}.csv", 1
    while name in taken:
        number += 1
        name = f"flips/{stem}_{number}.csv"
    return name
