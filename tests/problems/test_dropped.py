"""Which columns a pipeline drops. A column that can matter must never be taken for one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector
from sklearn.compose import make_column_transformer as columns
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder, StandardScaler

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.models.model import Model
from dfest_cli.problems.subject import prepare

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
TABLE["note"] = [*rng.choice(["plain words", "other words"], 299), "vip"]
LABELS = TABLE.b + 0.3 * TABLE.a > 0


def ending(*steps):
    return make_pipeline(*steps, LogisticRegression())


def keep(*names):
    return columns(("passthrough", list(names)))


class Without(TransformerMixin, BaseEstimator):
    def fit(self, rows, labels=None):
        return self

    def transform(self, rows):
        return rows.drop(columns=["note", "c"])


class Shouting(Without):
    def transform(self, rows):
        return rows.rename(columns=str.upper)


def own(function):
    return FunctionTransformer(function)


CASES = {
    "the remainder": (ending(keep("a", "b")), "c note"),
    "by name": (ending(columns(("drop", ["note"]), remainder="passthrough")), "note"),
    "positions": (ending(columns((StandardScaler(), [0, -2]))), "b note"),
    "a slice of names": (ending(columns((StandardScaler(), slice("a", "b")))), "c note"),
    "a mask": (ending(columns((StandardScaler(), [False, True, True, False]))), "a note"),
    "a selector": (ending(columns(("passthrough", make_column_selector("a|c")))), "b note"),
    "one text column": (
        ending(columns((CountVectorizer(), "note"), (StandardScaler(), []))),
        "a b c",
    ),
    "dropped and used": (ending(columns(("drop", ["a"]), ("passthrough", ["a"]))), "b c note"),
    "two in turn": (ending(keep("c", "b", "a"), columns(("passthrough", [0]))), "a b note"),
    "selected": (ending(keep("a", "b", "c"), StandardScaler(), SelectKBest(k=1)), "a c note"),
    "mixed, then selected": (ending(keep("a", "b", "c"), Normalizer(), SelectKBest(k=1)), "note"),
    "a union": (ending(make_union(keep("a"), keep("b"))), "c note"),
    "a search": (GridSearchCV(ending(keep("a")), {}, cv=2), "b c note"),
    "calibrated": (CalibratedClassifierCV(ending(keep("a")), cv=2), "b c note"),
    "a vote": (VotingClassifier([("a", ending(keep("a"))), ("b", ending(keep("b")))]), "c note"),
    "a stack that also sees the table": (
        StackingClassifier([("m", ending(keep("a")))], ending(keep(2, 3)), passthrough=True),
        "",
    ),
    "nothing": (ending(columns((OneHotEncoder(), ["note"]), remainder="passthrough")), ""),
    "an own step": (ending(Without()), "c note"),
    "an own step to an array": (ending(own(lambda t: t[["b", "c"]].to_numpy())), "a note"),
    "a ratio of dropped columns": (
        ending(own(lambda t: t.assign(ratio=t.a / t.b)), keep("ratio")),
        "c note",
    ),
    "only whether it is missing": (
        ending(own(lambda t: t.assign(gap=t.c.isna())), keep("a", "gap")),
        "b note",
    ),
    "a word in one last row": (
        ending(own(lambda t: t.assign(vip=t.note.str.contains("vip", na=False))), keep("a", "vip")),
        "b c",
    ),
    "a value in no row": (
        ending(own(lambda t: t.assign(odd=t.note == "odd")), keep("a", "odd")),
        "b c",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_dropped_columns(name):
    model, expected = CASES[name]
    table = TABLE.drop(columns="note") if "stack" in name else TABLE
    model.fit(table, LABELS)
    features = prepare(Model(model), table[:1], table, ExplainSettings(), Source()).schema.features
    assert [feature.name for feature in features if feature.is_dropped] == expected.split()


def test_a_step_that_drops_nothing_is_sent_no_trial_rows():
    sent = []
    model = ending(own(lambda t: sent.append(len(t)) or t)).fit(TABLE[list("abc")], LABELS)
    sent.clear()
    prepare(Model(model), TABLE[:1], TABLE, ExplainSettings(), Source())
    assert not sent


def dropped_from(model, rows, data, **settings):
    subject = prepare(Model(model), rows, data, ExplainSettings(**settings), Source())
    return {feature.name for feature in subject.schema.features if feature.is_dropped}


def unnamed(model):
    """A pipeline that starts so does not say what its columns are called."""
    return Pipeline([("first", "passthrough"), ("rest", model)])


WITHOUT_NAMES = {
    "passthrough first": unnamed(ending(keep("a", "b"))),
    "a vote": VotingClassifier([(name, unnamed(ending(keep(name)))) for name in "ab"]),
    "an own step that renames": ending(Shouting(), keep("A", "B")),
}


@pytest.mark.parametrize("order", ["a b c note", "note c b a", "extra a b c note", "c a extra b"])
@pytest.mark.parametrize("name", WITHOUT_NAMES)
def test_a_table_in_another_order_loses_no_column_that_the_model_uses(name, order):
    model = WITHOUT_NAMES[name].fit(TABLE, LABELS)
    table = TABLE.assign(extra=TABLE.a * 2)[order.split()]
    dropped = dropped_from(model, table[:1], table)
    assert not dropped & {"a", "b"}
    assert name == "a vote" or dropped == set(table) - {"a", "b"}


def c_where_a_is_huge(rows):
    return np.array([[row.a + (row.c if row.a > 50 else 0)] for row in rows.itertuples()])


def test_the_explained_row_alone_does_not_show_that_an_own_step_drops_a_column():
    model = ending(own(c_where_a_is_huge)).fit(TABLE[["a", "c"]], LABELS)
    assert dropped_from(model, TABLE[:1], None, scale=1) == set()


@pytest.mark.parametrize(
    ("constraint", "expected"), [("fixed", {"c"}), ({"fixed": False}, set()), ({"max": 9}, set())]
)
def test_a_constraint_that_moves_a_column_overrides_a_trial_of_it(constraint, expected):
    model = ending(own(c_where_a_is_huge)).fit(TABLE[["a", "c"]], LABELS)
    assert dropped_from(model, TABLE[:1], TABLE, constraints={"c": constraint}) == expected
