"""Decides whether a batch repays a survey of its model, and has it made."""

from dfest_cli.core import Oracle
from dfest_cli.problems.subject import Subject
from dfest_cli.search.guides.chart import Chart
from dfest_cli.search.guides.survey import survey
from dfest_cli.stages.search import readable_inside

FEWEST_ROWS = 100
SHARE = 0.15  # A survey takes at most this share of all the rows' queries.
LEAST_A_FEATURE, MOST_A_FEATURE = 150, 2000  # With less it sees too little, and more adds nothing.


def survey_size(subject: Subject, n_rows: int, max_queries: int) -> int:
    """The most queries that the survey for so many rows may take, or 0 if they are to have none."""
    if n_rows < FEWEST_ROWS or subject.teachers is None or subject.settings.labels_only:
        return 0
    n_features = sum(not feature.held for feature in subject.schema.kept)
    size = int(min(SHARE * n_rows * max_queries, MOST_A_FEATURE * n_features))
    return size if size >= LEAST_A_FEATURE * n_features else 0


def chart_of(subject: Subject, size: int) -> Chart:
    """It follows from the data and the seed, and not from the rows that are to be explained."""
    if subject.teachers is None or readable_inside(subject.case(0)):
        return Chart(0)
    schema = subject.schema.of_rows(subject.teachers)
    model = subject.model.for_rows_of(schema)
    teachers = [subject.space(schema, row) for row in range(len(schema.rows))]
    oracle = Oracle(model.predictor(), teachers[0], model.goal, size)
    return survey(oracle, teachers, subject.background) if oracle.has_scores else Chart(0)
