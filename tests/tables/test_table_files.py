"""Files that pandas or Excel write by default, and lines that are no rows."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from dfest_cli import UserError
from dfest_cli.config.layout import Layout
from dfest_cli.tables import sizes
from dfest_cli.tables.table_file import read_table

HEAD = "id,income,age,rate\nA,45000,30,0.1\nB,38500,40,0.2\nC,120250,41,0.3\nD,52100,50,0.4\n"


def read(text, **layout):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(Path("t.csv"), Layout(**layout))


def workbook(table, name):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(name) as book:
        pd.DataFrame({"Read me": []}).to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Loans", startrow=2, startcol=1, index=False)


def parts(table, name):
    Path(name).mkdir()
    table[:100].to_parquet(f"{name}/0.parquet", index=False)
    table[100:].to_parquet(f"{name}/1.parquet", index=False)


@pytest.mark.parametrize(
    ("name", "save", "flags"),
    [
        ("t.xlsx", workbook, ["--sheet", "loans"]),
        ("parts", parts, []),
        ("t.parquet", lambda t, name: t.set_index("id", drop=False).to_parquet(name), []),
        *((f"t.csv.{kind}", pd.DataFrame.to_csv, []) for kind in ("gz", "bz2", "xz", "zip")),
        (
            "t.csv",
            lambda t, name: t.to_csv(name, header=False, index=False),
            ["--no-header", "--id-column", 0, "--target-column", 8],
        ),
    ],
)
def test_other_files_give_the_clean_result(dfest, loan_files, loans, name, save, flags):
    job = ["explain", *loan_files, "--rows", "1,4", "--id-column", "id", "--max-queries", 400]
    dfest(*job)
    save(loans, name)
    dfest(*job, "--data", name, "--out", "other", *flags)
    assert Path("other/points.csv").read_text() == Path("out/points.csv").read_text()


def test_a_workbook_keeps_its_dates_and_says_which_sheet_was_read():
    table = pd.DataFrame(
        {"day": pd.to_datetime(["2026-01-05", None, "2026-03-01"]), "x": [1, 2, 3]}
    )
    workbook(table, "t.xlsx")
    found = read_table(Path("t.xlsx"), Layout(sheet="Loans")).frame
    assert found.day.tolist() == table.day.tolist()
    with pytest.raises(UserError, match="Did you mean 'Loans'"):
        read_table(Path("t.xlsx"), Layout(sheet="Lons"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings_are_read_and_named(encoding):
    reading = read("Größe,b\n1.5,€\n".encode(encoding))
    assert reading.frame.to_dict("list") == {"Größe": [1.5], "b": ["€"]}
    assert (encoding in str(reading.remarks)) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize(
    ("tail", "rows"),
    [
        ("Total,255850,161,0.25\n", 4),
        ("Sum,255850,,\nAverage,63962.5,40.25,0.25\n\nSource: the bank\n", 4),
        (",255850,161,1.0\n", 4),
        ("Exported by the branch,,,\n", 4),
        ("E,,,\n", 5),
        ("NA,NA,NA,NA\n", 5),
        ("E,255850,33,0.1\n", 5),
    ],
)
def test_totals_and_notes_go_and_rows_stay(tail, rows):
    assert len(read(HEAD + tail).frame) == rows


def test_a_last_row_with_one_number_stays():
    assert len(read("income,age,debt\n45000,30,5\n38500,40,6\n52000,50,7\n39000,,\n").frame) == 4


@pytest.mark.parametrize(
    ("text", "message", "layout", "last"),
    [
        ("id;income\nA;45.000\nB;38.500\n", "'45.000'", {"decimal": ","}, 38_500),
        ("id;income\nA;45.000\nB;38.000\n", "--decimal", {"decimal": "."}, 38),
        (HEAD + "Total,7,8,9\n", "--footer-lines 1", {"footer_lines": 1}, 52_100),
        ("a,1.5\nb,2.5\nc,3.5\n", "--no-header", {"no_header": True}, 3.5),
        ("a,x\nb,y\na,x\n", "--no-header", {"no_header": True}, "x"),
        ("name,2019\nb,2.5\n", "--header-line 1", {"header_line": 1}, 2.5),
    ],
)
def test_what_is_ambiguous_is_refused_with_a_remedy_that_works(text, message, layout, last):
    with pytest.raises(UserError, match=message):
        read(text)
    assert read(text, **layout).frame.iat[-1, 1] == last


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("a;b\n45.000;0,5\n", 45_000),
        ("a;b\n45.000;1.234.567\n", 45_000),
        ("a;b\n45.000;0.5\n", 45),
        ("a,b\n1700000000000000001,x|y\n,x|y\n", 1700000000000000001),
        ("0,1\n2.5,3.5\n", 2.5),
    ],
)
def test_numbers_are_read_exactly(text, first):
    assert read(text).frame.iloc[:, 0].tolist()[0] == first


def test_times_across_summer_time_keep_their_zone(dfest, write):
    days = pd.date_range("2026-03-20", periods=30, tz="Europe/Paris")
    pd.DataFrame({"x": range(30), "day": days}).to_csv("t.csv", index=False)
    write("f.py", "def f(t):\n    return t.x + t.day.dt.hour > 9\n")
    flags = ["explain", "--model", "f.py:f", "--data", "t.csv", "--date-columns", "day"]
    assert "--timezone" in dfest(*flags, status=2).stderr
    assert "x 0 -> 10" in dfest(*flags, "--timezone", "Europe/Paris", "--rows", 0).stdout


def test_repeated_headings_get_the_names_that_pandas_gives():
    text = "a,b,a,a.1,a\n1,2,3,4,5\n6,7,8,9,1\n"
    reading = read(text)
    pd.testing.assert_frame_equal(reading.frame.reset_index(drop=True), pd.read_csv("t.csv"))
    assert "repeated headings were read as a.2, a.3" in reading.remarks[0]


@pytest.mark.parametrize("repeated", ["decision", "income"])
def test_a_repeated_column_that_leaves_no_doubt_is_read(dfest, loan_files, loans, repeated):
    pd.concat([loans, loans[repeated]], axis=1).to_csv("loans.csv", index=False)
    assert "1 row: 1 ok" in dfest("explain", *loan_files, "--rows", 0, "--max-queries", 100).stderr


def test_a_line_may_be_longer_than_a_cell():
    table = pd.DataFrame([[1 / 3] * 1000, [1 / 7] * 1000]).add_prefix("long name " * 15)
    assert read(table.to_csv(index=False)).frame.shape == (2, 1000)


@pytest.mark.parametrize(("sheet", "first"), [(None, 1), ("new", 3)])
def test_a_chart_sheet_does_not_shift_the_others(sheet, first):
    book = pytest.importorskip("openpyxl").Workbook()
    for page, cell in ((book.active, 1), (book.create_sheet("new"), 3)):
        page.append(["a", "b"])
        page.append([cell, 2])
    book.create_chartsheet("Chart", 0).add_chart(pytest.importorskip("openpyxl.chart").BarChart())
    book.save("t.xlsx")
    assert read_table(Path("t.xlsx"), Layout(sheet=sheet)).frame.a.tolist() == [first]


def test_large_whole_numbers_with_gaps_in_parquet_stay_exact():
    parquet.write_table(pa.table({"a": [2**60 + 1, None], "b": [1, None]}), "t.parquet")
    frame = read_table(Path("t.parquet"), Layout()).frame
    assert frame.a[0] == 2**60 + 1
    assert frame.isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.xz", "t.csv.zip", "t.parquet", "t.xlsx"])
def test_a_small_file_that_would_not_fit_in_memory_is_refused(monkeypatch, name):
    table = pd.DataFrame({"a": [0.5] * 8000, "b": 1})
    if name.endswith("xlsx"):
        pytest.importorskip("openpyxl")
        table.to_excel(name, index=False)
    elif name.endswith("parquet"):
        table.to_parquet(name)
    else:
        table.to_csv(name, index=False)
    assert len(read_table(Path(name), Layout()).frame) == 8000
    monkeypatch.setattr(sizes, "memory", lambda: 200_000)
    assert Path(name).stat().st_size < 100_000
    with pytest.raises(UserError, match="would not fit"):
        read_table(Path(name), Layout())
