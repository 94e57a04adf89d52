"""Rules between features mean what pandas means by them, and run no code."""

import pytest

from dfest_cli import UserError, explain
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.models.model import Model
from dfest_cli.problems.subject import prepare


def subject_of(table, **settings):
    return prepare(Model(len), table, table, ExplainSettings(**settings), Source())


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("amount <= 5 * income", "amount <= 5 * income"),
        ("-amount / 2 + 1 > -income ** 1.1", "-amount / 2 + 1 > -(income ** 1.1)"),
        ("1 < enquiries <= 3 or not owner", "(1 < enquiries <= 3) | ~owner"),
        ("housing not in ['own', 'free'] and owner == True", "(housing == 'rent') & owner"),
        ("'college' <= degree", "degree != 'school'"),
        ("region == 'north' or `south` == 1", "east == 0"),
        ("north and Income % 2 == 0", "(north == 1) & (income % 2 == 0)"),
    ],
)
def test_rules_agree_with_pandas(applicants, rule, expected):
    schema = subject_of(applicants.table, **applicants.settings | {"require": [rule]}).schema
    holds = schema.conditions[0].holds(schema.points)
    assert holds.tolist() == applicants.table.eval(expected).tolist()


@pytest.mark.parametrize(
    "rule",
    [
        "__import__('os').mkdir('ran') == income",
        "income.real > 1",
        "[x for x in (1,)] == income",
        "(lambda: 1)() < income",
        "@income > 1",
        "f'{income}' == housing",
        "income[0] > 1",
        "(x := 1) < income",
        "income = 1",
        "income",
        "incme > 1",
        "housing == 'ownn'",
        "housing < 'own'",
        "housing * 2 > 1",
        "-" * 1900 + "income > 1",
    ],
)
def test_anything_else_in_a_rule_is_refused(applicants, rule, tmp_path):
    with pytest.raises(UserError, match="require: in `"):
        explain(len, applicants.table[:1], data=applicants.table, require=[rule])
    assert not list(tmp_path.iterdir())
