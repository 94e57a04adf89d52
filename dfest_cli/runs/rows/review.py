"""Decides whether stored rows may be reused. No fingerprint sees all that a model depends on."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from math import ceil

import numpy as np

from dfest_cli.records.row import RowRecord
from dfest_cli.runs.rows import recheck
from dfest_cli.runs.rows.catalogue import Catalogue
from dfest_cli.runs.rows.recheck import Finding
from dfest_cli.runs.workers import Workers

ROWS_TRIED_FIRST = 4
# One stored row in five is searched again, up to this many.
MOST_SEARCHED_AGAIN = 8
SHARE_SEARCHED_AGAIN = 0.2


class NoAnswer(Exception):
    """The model failed where it was asked, which leaves open whether it has changed."""


def first_difference(
    catalogue: Catalogue,
    asked: Sequence[str],
    finished: Mapping[str, RowRecord],
    to_redo: Collection[str],
    workers: Workers,
) -> str | None:
    """How the model now differs from the one that gave the finished rows, if it does."""
    _require_an_answer(
        catalogue, [*asked[:ROWS_TRIED_FIRST], *list(finished)[:ROWS_TRIED_FIRST]], workers
    )
    if all(key in to_redo for key in finished):
        return None

    few = _few_to_search_again(finished, asked)
    for check, keys in ((recheck.stored_points, finished), (recheck.search_again, few)):
        findings = _findings(check, catalogue, {key: finished[key] for key in keys}, workers)
        if differences := [each.difference for each in findings if each.difference]:
            return differences[0]
        if faults := [each.fault for each in findings if each.fault and each.key not in to_redo]:
            raise NoAnswer(faults[0])
    return None


def _require_an_answer(catalogue: Catalogue, keys: Sequence[str], workers: Workers) -> None:
    """A few rows show that a service is down, and spare it the calls for all the others."""
    faults: list[str] = []
    for batch, key_of_row in catalogue.by_batch(keys).items():
        try_rows = partial(recheck.faults_of, batch.subject)
        faults += batch.on_workers(workers, try_rows, list(key_of_row), recheck.lost_fault)
    if all(faults):
        raise NoAnswer(min(faults))


def _few_to_search_again(finished: Mapping[str, RowRecord], asked: Sequence[str]) -> list[str]:
    """The first that was asked for, and others spread over the labels and the distances."""
    searched = {key: record.result for key, record in finished.items() if record.result.trace}
    if not searched:
        return []

    def label_then_sturdiest(key: str) -> tuple[str, float]:
        result = searched[key]
        return str(result.label), -result.nearest.distance if result.nearest else -np.inf

    ranked = sorted(searched, key=label_then_sturdiest)
    count = min(MOST_SEARCHED_AGAIN, ceil(SHARE_SEARCHED_AGAIN * len(ranked)))
    spread = [ranked[place * len(ranked) // count] for place in range(count)]
    first_asked = [key for key in asked if key in searched][:1]
    return list(dict.fromkeys([*first_asked, *spread]))


def _findings(
    check: recheck.Check, catalogue: Catalogue, records: Mapping[str, RowRecord], workers: Workers
) -> list[Finding]:
    """In the order of the rows, however the workers finish."""
    findings: list[Finding] = []
    for batch, key_of_row in catalogue.by_batch(records).items():
        rows = [recheck.StoredRow(row, records[key]) for row, key in key_of_row.items()]
        findings += batch.on_workers(workers, partial(check, batch.subject), rows, Finding.failed)
    return sorted(findings, key=lambda finding: catalogue[finding.key].position)
