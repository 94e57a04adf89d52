"""Choosing rows and sorting them into segments, on a table as people really save it."""

from collections import Counter

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from dfest_cli import UserError
from dfest_cli.config.job import load_job
from dfest_cli.runs.rows.job_files import JobFiles

N, LONG = 60, 2**60
rng = np.random.default_rng(0)
DAYS = pd.date_range("2026-01-01", periods=N, freq="2D")
TABLE = pd.DataFrame(
    {
        "x": rng.normal(size=N).round(3),
        "district": np.resize(np.arange(1, 16), N),
        "age": np.arange(N) + 18,
        "country": ["NA", "DE", " FR", ""] * 15,
        "sex": ["f", "m", "m"] * 20,
        "id": np.arange(N) + LONG,
        "with_gaps": [str(LONG + n) if n % 7 else "" for n in range(N)],
        "longer": [str(10**24 + n) for n in range(N)],
        "zip": [f"{n % 15:05}" for n in range(N)],
        "kids": ["0", "1", "NA", "2"] * 15,
        "enquiries": [n % 17 if n % 10 else -9 for n in range(N)],
        "day": DAYS.strftime("%Y-%m-%d"),
        "due": (DAYS[::-1] + pd.Timedelta(days=1)).strftime("%Y-%m-%d"),
        "day_first": DAYS.strftime("%d/%m/%Y"),
        "either": ["01/02/2026", "01/03/2026"] * 30,
        "zoned": [each.isoformat() for each in DAYS.tz_localize("Europe/Paris")],
        "born": pd.date_range("1960-01-01", periods=N, freq="40D").strftime("%Y-%m-%d %H:%M"),
    }
)
ENCODE = make_column_transformer((OneHotEncoder(), ["district"]), remainder="passthrough")
MODEL = make_pipeline(ENCODE, LogisticRegression()).fit(TABLE[["x", "district"]], TABLE.x > 0)
APPROVED = np.flatnonzero(MODEL.predict(TABLE[["x", "district"]])).tolist()


@pytest.fixture(autouse=True)
def saved(scratch_folder):
    TABLE.to_csv("t.csv", index=False)
    joblib.dump(MODEL, "m.joblib")


def files_of(**flags):
    return JobFiles(*load_job(None, {"model": "m.joblib", "data": "t.csv", **flags}), ())


def chosen(**flags):
    return files_of(**flags).chosen_positions()


def segments(**flags):
    """For each column, the rows of each of its segments."""
    files = files_of(**flags)
    found = files.segmentations(files.table_rows(files.chosen_positions()))
    return {
        column: {
            name: np.flatnonzero(np.equal(codes, at)).tolist() for at, name in enumerate(names)
        }
        for column, (names, codes) in found.items()
    }


@pytest.mark.parametrize("column", ["country", "zip", "id", "longer", "day", "day_first", "born"])
def test_where_picks_the_rows_of_each_segment_by_its_name(column):
    by_name = segments(by=column)[column]
    by_name.pop("(missing)", None)
    assert len(by_name) > 2
    for name, rows in list(by_name.items())[:5]:
        assert chosen(where=f"{column} == '{name}'") == rows


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("country != 'DE'", [n for n in range(N) if n % 4 in (0, 2)]),
        ("kids != 1", [n for n in range(N) if n % 4 in (0, 3)]),
        (f"id == {LONG + 3}", [3]),
        (f"id in [{LONG + 1}, {LONG + 2}] or id > {LONG + 57}", [1, 2, 58, 59]),
        (f"id - {LONG} < 2", [0, 1]),
        ("id % 20 == 3", [n for n in range(N) if (LONG + n) % 20 == 3]),
        (f"with_gaps <= {LONG + 2}", [1, 2]),
        (f"longer == {10**24 + 3}", [3]),
        ("zip == 7", [7, 22, 37, 52]),
        ("day < due", list(range(30))),
        ("day_first < '2026-01-04'", [0, 1]),
        ("zoned < '2026-01-04'", [0, 1]),
        ("zoned <= '2026-01-02T23:00Z'", [0, 1]),
        ("zoned <= '2026-01-03T00:00+02:00'", [0]),
        ("age" + "+1" * 900 + " < 920", [0, 1]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_where_is_exact(rule, rows):
    assert chosen(where=rule) == rows


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("day > '2026-01-20T00:00+02:00'", "have no zone"),
        ("day > 'now'", "is no date"),
        ("day == country", "holds dates"),
        ("either > '2026-01-01'", "has no order"),
        ("x" + "**1" * 300 + " < 9", "nested over"),
        ("not " * 400 + "x > 1", "nested over"),
        ("x < 1" + "0" * 400, "something is amiss"),
        ("x\0 > 1", "something is amiss"),
        ("id % 0 == 1", "no row meets it"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_condition_that_cannot_be_worked_out_is_refused(rule, cause):
    with pytest.raises(UserError, match=f"--where: .*{cause}"):
        chosen(where=rule)


def test_codes_are_never_banded_and_dates_fall_into_months_or_years():
    found = segments(by="district,zip,enquiries,day,born,either")
    assert list(found["district"]) == [str(code) for code in range(1, 16)]
    assert list(found["zip"]) == [f"{code:05}" for code in range(15)]
    assert found["enquiries"]["code -9"] == list(range(0, N, 10))
    sizes = {name: {k: len(rows) for k, rows in each.items()} for name, each in found.items()}
    assert sizes["day"] == Counter(TABLE.day.str[:7])
    assert sizes["born"] == Counter(TABLE.born.str[:4])
    assert list(found["either"]) == ["01/02/2026", "01/03/2026"]


def test_an_amount_typed_in_two_ways_is_one_but_two_versions_are_two():
    amounts = np.resize(np.arange(1, 16) + 0.5, N)
    TABLE.assign(fee=amounts).to_csv("t.csv", index=False)
    clean = segments(by="fee")
    typed = [f"{amount:.{1 + row % 2}f}" for row, amount in enumerate(amounts)]
    TABLE.assign(fee=typed, version=["1.1", "1.10", "2"] * 20).to_csv("t.csv", index=False)
    assert segments(by="fee") == clean
    assert list(segments(by="version")["version"]) == ["1.1", "1.10", "2"]


def test_bands_set_the_cuts():
    found = segments(bands=["Age=60, 25,40", "day=2026-02-01", "due=year"])
    assert found["age"] == {
        "under 25": list(range(7)),
        "25 to under 40": list(range(7, 22)),
        "40 to under 60": list(range(22, 42)),
        "60 and over": list(range(42, N)),
    }
    assert found["day"]["before 2026-02-01"] == list(range(16))
    assert list(found["due"]) == ["2026"]
    assert segments(bands={"age": [25, 40, 60]})["age"] == found["age"]


def test_a_cross_has_a_segment_for_each_pair():
    found = segments(cross=["sex,age"], bands=["age=40"])
    is_young = TABLE.age < 40
    assert found == {
        "sex & age": {
            f"{sex} & {band}": TABLE.index[(TABLE.sex == sex) & rows].tolist()
            for sex in "fm"
            for band, rows in (("under 40", is_young), ("40 and over", ~is_young))
        }
    }
    assert list(segments(cross=["sex", "kids"])) == ["sex & kids"]
    assert list(segments(cross=[["sex", "kids"], "sex,country"])) == ["sex & kids", "sex & country"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"bands": ["district=5"]}, "holds codes or text"),
        ({"bands": ["age=25,000"]}, "is ambiguous"),
        ({"bands": ["25,40"]}, "name the column"),
        ({"bands": ["age=1e999"]}, "no number to cut at"),
        ({"by": {"sex": "f"}}, "list the names"),
        ({"cross": [["sex", ["age"]]]}, "list the names"),
        ({"cross": ["sex"]}, "two or more columns"),
        ({"cross": ["sex,contry"]}, "Did you mean 'country'"),
        ({"class_names": {"0": "no", "1": "no"}}, "a name of its own"),
        ({"decision": "maybe"}, "It gives: False, True"),
    ],
)
def test_a_slip_is_refused_with_its_flag(flags, cause):
    flag = next(iter(flags)).replace("_", "-")
    with pytest.raises(UserError, match=f"--{flag}: .*{cause}"):
        segments(**flags)


def test_decision_picks_rows_before_the_sample():
    assert chosen(decision="true") == APPROVED
    assert chosen(decision="Approved", class_names={"True": "approved"}) == APPROVED
    assert chosen(decision="True", where="age < 40") == [row for row in APPROVED if row < 22]
    samples = [chosen(decision="True", sample=10, seed=seed) for seed in (0, 1)]
    assert all(len(rows) == 10 and set(rows) < set(APPROVED) for rows in samples)
    assert samples[0] != samples[1]
    strict = MODEL.predict_proba(TABLE[["x", "district"]])[:, 1] >= 0.9
    assert chosen(decision="True", threshold=0.9) == np.flatnonzero(strict).tolist()


def test_decision_names_the_row_that_the_model_fails_on(write):
    write("f.py", "def f(t):\n    assert (t.age != 41).all()\n    return t.x > 0\n")
    with pytest.raises(UserError, match="gives row 23 none"):
        chosen(model="f.py:f", decision="True", text_columns="zip,longer,with_gaps")
