"""The tables that speak of the whole selection of rows."""

from typing import Any

import pandas as pd

from dfest_cli.errors import shortlist
from dfest_cli.reporting.audit import Audit
from dfest_cli.reporting.comparison import segment_name
from dfest_cli.reporting.table import MOST_TIED, Table, percent
from dfest_cli.results.findings import Tried
from dfest_cli.results.segments import commonest_combinations, groups
from dfest_cli.stages.swap import MOST_VALUES


def segments_table(audit: Audit, in_full: bool) -> Table:
    header = ["segment", "rows", "fragile", "95% interval", "no flip", "median distance"]
    rows = [_measures(line) for line in audit.segments.to_dict("records")]
    note = f"Fragile: a flip within {audit.within:g}. A row with no flip counts as infinitely far."
    if n_apart := len(audit.results) - audit.findings.n_counted:
        note += f" Left out: {n_apart:,} that failed or have the target already."
    if in_full:
        note = f"A flip is a change to a row that alters its outcome. {note}"
        header += ["commonest combination"]
        rows = [[*row, text] for row, text in zip(rows, _commonest(audit), strict=True)]
        note += (
            " The interval is where the share is likely to lie among all such rows. The median "
            "distance is that of the nearest flip. The commonest combination is what most often "
            "flips the fragile rows, or where there are none, any row."
        )
    if in_full and audit.categories["flipped"].notna().any():
        header += ["one category"]
        shares = audit.segments["one_category_share"]
        rows = [[*row, percent(share)] for row, share in zip(rows, shares, strict=True)]
        note += " One category: the share that a change of any one category flips."
    if in_full and audit.segments["unusual_share"].notna().any():
        header += ["unusual"]
        shares = audit.segments["unusual_share"]
        rows = [[*row, percent(share)] for row, share in zip(rows, shares, strict=True)]
        note += " Unusual: the share of the nearest flips that are unlike the rows of the data."
    return Table("Who is fragile", header, rows, note)


def _measures(line: Any) -> list[str]:
    interval = f"[{percent(line['fragile_low'])}, {percent(line['fragile_high'])}]"
    return [
        segment_name(line["by"], line["segment"]),
        f"{line['rows']:,}",
        percent(line["fragile_share"]),
        interval if line["rows"] else "",
        percent(line["no_flip_share"]),
        f"{line['median_distance']:.3g}".replace("inf", "∞").replace("nan", ""),
    ]


def _commonest(audit: Audit) -> list[str]:
    outcomes = audit.findings.outcomes
    texts = []
    for _, _, rows in groups(len(outcomes), audit.findings.scope.by):
        names = commonest_combinations([outcomes[row] for row in rows], audit.within)
        if len(names) > MOST_TIED:
            texts.append(f"a tie of {len(names):,}, listed in segments.csv")
        else:
            texts.append(f"a tie: {'; '.join(names)}" if len(names) > 1 else "".join(names))
    return texts


def categories_table(audit: Audit) -> Table:
    rows = [
        [
            line["feature"],
            "" if pd.isna(line["flipped"]) else f"{line['flipped']:,}",
            percent(line["one_category_share"]),
            line["values_tried"],
        ]
        for line in audit.categories.to_dict("records")
    ]
    note = (
        f"Of {audit.findings.n_counted:,} rows, those whose decision flips when this feature gets "
        "another value and nothing else changes. A row can count under several features."
    )
    if audit.findings.values_tried is Tried.SAMPLE:
        note += f" A sample has {MOST_VALUES} of the values, so the true share may be higher."
    header = ["feature", "rows", "share", "tried"]
    return Table("Rows that flip on one category alone", header, rows, note)


def misses_table(audit: Audit) -> Table:
    rows = []
    for result, outcome in zip(audit.results, audit.findings.outcomes, strict=True):
        if outcome.second_look and outcome.is_fragile_after_all(audit.within):
            first = "∞" if outcome.distance is None else f"{outcome.distance:.4g}"
            rows.append([result.name, first, f"{outcome.second_look.distance:.4g}"])
    note = (
        "The distance of the nearest flip that each search found. These rows stay among the sturdy "
        "ones in every other table, so that all rows are measured alike."
    )
    header = ["row", "first search", "harder search"]
    return Table("Rows that were fragile after all", header, rows, note)


def provenance_table(audit: Audit) -> Table:
    selection = audit.selection
    given = selection.settings | selection.choice if selection else {}
    rows = [list(pair) for pair in selection.sources.items()] if selection else []
    for name, value in given.items():
        text = shortlist(value) if isinstance(value, list) else str(value)
        if text and value is not None and value is not False:
            rows.append([name, text])
    found = [each for each in audit.results if each.nearest]
    n_proved = sum(each.proved for each in found)
    rows.append(["distances", f"{n_proved:,} of {len(found):,} are proved the nearest."])
    if selection and selection.second_looks:
        queries = sum(look.queries for look in selection.second_looks.values())
        own = sum(each.queries for each in audit.results)
        rows.append(["queries", f"{own:,}, and {queries:,} for the harder search"])
    return Table("Model, data and settings", ["what", "used"], rows)
