"""The pages of explained rows, in a browser: each gives its answer on its first screen."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dfest_cli import explain

rng = np.random.default_rng(0)
NASTY = "=<script>alert(1)</script> $x$"
N = 520
TABLE = pd.DataFrame(
    {
        "income": rng.integers(10_000, 90_000, N),
        "age": rng.integers(20, 70, N),
        "region": np.resize(["north", NASTY], N),
    }
)
QUICK = {"data": TABLE, "max_queries": 100, "look_again": 0}
NAMES = {False: "declined", True: "approved"}

# The page is put in a frame of a phone's size, as a browser's window cannot be so narrow.
ON_A_PHONE = """
    const frame = document.createElement("iframe");
    frame.style = "width: 390px; height: 700px; border: 0";
    const copy = document.documentElement.cloneNode(true);
    copy.querySelectorAll("script").forEach(script => script.remove());
    document.body.append(frame);
    const phone = frame.contentDocument;
    phone.replaceChild(copy, phone.documentElement);
    const all = selector => [...phone.querySelectorAll(selector)];
    const firstScreen = all("header p").filter(p => p.getBoundingClientRect().bottom <= 700);
    const tooWide = [copy, ...all(".scroll:has(table)")].filter(e => e.scrollWidth > e.clientWidth);
    document.title = JSON.stringify({
        first: firstScreen.map(p => p.textContent), tooWide: tooWide.length, width: copy.clientWidth
    });
"""


def smooth(rows):
    return rows.income + 300 * rows.age > 60_000


def rough(rows):
    return smooth(rows) ^ ((rows.region == "north") & (rows.age % 8 == 0))


@pytest.fixture
def probe(in_chromium):
    def run(path, script):
        return json.loads(
            html.unescape(re.search("<title>(.*)</title>", in_chromium(path, script))[1])
        )

    return run


@pytest.fixture
def first_screen(probe):
    """The sentences that a phone shows without scrolling, of a page that fits its width."""

    def read(path):
        seen = probe(path, ON_A_PHONE)
        assert seen["tooWide"] == 0
        assert 370 <= seen["width"] <= 390
        return seen["first"]

    return read


@pytest.fixture(scope="module")
def many():
    return explain(smooth, TABLE, **QUICK, by="region", class_names=NAMES)


def test_an_audit_opens_with_its_share_in_the_tables_own_units(many, first_screen):
    answer, rows, bound, *_ = first_screen(many.report("a.html"))
    share = (many.to_frame().nearest_distance <= 0.05).mean()
    assert answer.startswith(f"{share:.1%} of 520 decisions are fragile")
    income, age = 0.3 * TABLE[["income", "age"]].std(ddof=0)
    assert f"{round(income, -2):,.0f} in income, or {age:.1f} in age" in answer
    assert "520 rows" in rows
    assert "only an upper bound" in bound
    page = Path("a.html").read_text("utf-8")
    assert "=&lt;script&gt;alert(1)&lt;/script&gt; $x$" in page
    assert "paper" not in page


def test_over_500_rows_search_print_and_sort(many, probe):
    ranked = many.to_frame().sort_values(["nearest_distance", "dfest_row"])[:500]
    target = many[ranked.dfest_row.iloc[300]]
    (income,) = [each.before for each in target.nearest.changes if each.feature == "income"]
    script = f"""
        const table = document.querySelector("table.searchable");
        const search = document.querySelector("input"), count = document.querySelector("output");
        const shown = () => [...table.tBodies[0].rows].filter(row => row.offsetHeight);
        const names = () => shown().map(row => row.cells[0].textContent);
        const find = text => {{
            search.value = text;
            search.dispatchEvent(new Event("input"));
            return [names(), count.textContent];
        }};
        const seen = {{note: search.parentNode.previousElementSibling.textContent}};
        seen.found = ["", "row 17", "INCOME {income}", "income {income:_}", "17 row"].map(find);

        find("");
        const button = table.tHead.rows[0].cells[1].firstChild;
        button.focus();
        seen.focused = [document.activeElement.tagName, document.activeElement.tabIndex];
        seen.sorted = [1, 2].map(() => {{ document.activeElement.click(); return names()[0] }});

        for (const rule of document.styleSheets[0].cssRules)
            if (rule.media?.mediaText === "print") rule.media.mediaText = "all";
        seen.printed = [find("row {target.row} "), count.offsetHeight > 0, search.offsetHeight];
        document.title = JSON.stringify(seen);
    """
    seen = probe(many.report("a.html"), script)
    assert "first 500 of 520" in seen["note"]
    everything, seventeens, plain, grouped, backwards = seen["found"]
    names = [f"Row {row}" for row in ranked.dfest_row]
    assert everything == [names, "500 rows are listed."]
    assert seventeens[0] == [name for name in names if name.startswith("Row 17")]
    assert seventeens[1].startswith(f"{len(seventeens[0])} of the 500 rows")
    assert plain[0] == grouped[0]
    assert target.name in plain[0]
    assert len(plain[0]) < 3
    assert backwards[0] == []
    assert (seen["focused"], seen["sorted"]) == (["BUTTON", 0], [names[0], names[-1]])
    (printed, _), shows_count, search_height = seen["printed"]
    assert (target.name in printed, shows_count, search_height) == (True, True, 0)
    assert len(printed) < 12


def test_a_comparison_opens_with_its_verdict_either_way(first_screen):
    rows = TABLE[:120]
    old = explain(smooth, rows, **QUICK, by="region")
    worse = explain(rough, rows, data=TABLE, baseline=old)
    north = worse.comparison().set_index("segment").loc["north"]
    answer, segment, *_ = first_screen(worse.report("worse.html"))
    assert answer.startswith("FAIL: rough is worse than smooth: more rows are fragile overall")
    assert "worsened most is region: north" in segment
    assert f"from {north.fragile_before:.1%} to {north.fragile_after:.1%}" in segment

    better = explain(smooth, rows, data=TABLE, baseline=worse)
    answer, *_ = first_screen(better.report("better.html"))
    assert re.match("PASS: smooth is no worse than rough: .* which is better", answer)


def test_failed_rows_are_told_at_the_top(dfest, write, first_screen):
    TABLE.to_csv("t.csv", index=False)
    write(
        "m.py",
        "def some(t):\n    assert (t.region == 'north').all()\n    return t.income > 50_000\n"
        "def none(t):\n    raise ConnectionError('503')\n",
    )
    job = ["explain", "--data", "t.csv", "--sample", 12, "--fixed", "region", "--max-queries", 100]
    dfest(*job, "--model", "m.py:some", "--out", "some", status=1)
    n_failed = (pd.read_csv("some/rows.csv").status == "failed").sum()
    answer, warning, rows, *_ = first_screen(Path("some/report.html"))
    assert f"of {12 - n_failed} decisions are fragile" in answer
    assert warning == f"{n_failed} of 12 rows failed or were unstable."
    assert "a random sample of 12 rows from t.csv (520 rows)" in rows

    dfest(*job, "--model", "m.py:none", "--out", "none", status=1)
    assert first_screen(Path("none/report.html"))[0] == "None of the 12 rows could be measured."
    assert "ConnectionError: 503" in Path("none/report.html").read_text("utf-8")


def test_a_regressors_pages(first_screen):
    def score(rows):
        return rows.income / 100

    results = explain(score, TABLE[:30], **QUICK, target_min=500)
    n_short = (TABLE.income[:30] < 50_000).sum()
    answer, rows, *_ = first_screen(results.report("a.html"))
    assert f"of {n_short} predictions are fragile, which means that they reach the target" in answer
    assert f"leaves out {30 - n_short} that have the target already" in rows

    row = TABLE[TABLE.income < 40_000][:1]
    income = row.income.item()
    (answer, _) = first_screen(explain(score, row, data=TABLE, target_min=500).report("b.html"))
    assert f"the prediction goes from {income / 100:g} to 500" in answer
    assert f"if income rises from {income:,} to 50,0" in answer


def test_a_row_opens_with_what_must_change_and_has_no_chart_of_one_bar(first_screen):
    row = pd.DataFrame({"income": [30_000], "age": [40], "region": ["north"]})
    results = explain(lambda t: t.income >= 40_000, row, data=TABLE, class_names=NAMES)
    answer, _ = first_screen(results.report("a.html"))
    assert re.fullmatch(
        r"Row 0: the decision goes from declined to approved if income rises from 30,000 to "
        r"40,0\d\d\.",
        answer,
    )
    assert "<img" not in Path("a.html").read_text("utf-8")
    assert "<img" in explain(smooth, row, data=TABLE).report("b.html").read_text("utf-8")


def test_a_line_of_the_most_fragile_rows_is_one_flip():
    def decide(rows):
        return (rows.a > 570) | (rows.b > 500) & (rows.c > 500)

    data = pd.DataFrame(rng.integers(0, 1000, (200, 3)), columns=list("abc"))
    results = explain(decide, pd.DataFrame([[500, 499, 499]] * 4, columns=list("abc")), data=data)
    assert [len(results[0].simplest[0].changes), len(results[0].nearest.changes)] == [1, 2]
    distance = np.hypot(*(2 / (6 * data[["b", "c"]].std(ddof=0))))
    for page, shown in (
        (results.report("a.html").read_text("utf-8"), f"{distance:.4f}"),
        (results._repr_html_(), f"{distance:.4g}"),
    ):
        line = re.search("(?s)<td>Row 0<.*?</tr>", page.partition("Most fragile rows")[2])[0]
        assert shown in line
        assert sorted(re.findall(r"(\w) 499 -&gt; 501", line)) == ["b", "c"]
        assert "a 500" not in line


def test_ties_are_shown_as_ties():
    table = pd.DataFrame({"a": [-0.01, 0.01] * 40, "team": np.repeat(["x", "y"], 40)})
    table = pd.concat([table, pd.DataFrame({"a": [-1.0, 1.0], "team": "x"})], ignore_index=True)
    results = explain(
        lambda t: t.a > 0, table[:80], data=table, max_queries=100, by="team", scale=1
    )
    assert results.segments().tied_combinations[0] == "a up; a down"
    page = results.report("a.html").read_text("utf-8")
    assert "a tie: a up; a down" in page
    assert "team: x, team: y, tied as the most fragile segments" in page
    assert re.search(r"first 5 of 80, and \d+ more tie with the last", results._repr_html_())
